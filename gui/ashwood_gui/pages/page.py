"""A view that brings itself up to date only while it can be seen."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ashwood_gui.state.app_state import AppState


class Page(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.state = state
        state.changed.connect(self._changed)

    def _changed(self) -> None:
        if self.isVisible():
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        raise NotImplementedError
