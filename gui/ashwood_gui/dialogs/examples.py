"""The gallery, and simulated data."""

from typing import Any

from PySide6.QtWidgets import QListWidget, QStackedWidget, QWidget

from ashwood.engine.inputs.examples import open_example
from ashwood.engine.registry.hosting import PluginItem
from ashwood.engine.running import preloading
from ashwood_gui.dialogs.dialog import Dialog
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.forms import Chooser, OptionsForm
from ashwood_gui.widgets.layouts import holder, row, stack
from ashwood_gui.widgets.text import button, label


def start_example(state: AppState, item: PluginItem, options: dict[str, Any] | None = None) -> None:
    state.tasks.start(
        lambda task: open_example(item, options or {}, task.report),
        state.add_example,
        label=f"Opening {item.label}",
        needs=preloading.FOR_FILES,
    )


class Gallery(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._items = state, list[PluginItem]()
        self.list, self.summary = QListWidget(), label()
        self.list.setSpacing(3)
        self.list.setAccessibleName("Examples")
        self.summary.setMinimumHeight(4 * self.fontMetrics().height())
        self.open = button("Open the example", self._open)
        self.list.currentRowChanged.connect(self._describe)
        self.list.itemActivated.connect(self._open)
        self.setLayout(stack(self.list, self.summary, row(self.open, None), grows=self.list))
        state.plugins_changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        if (items := self._state.registry.items("example", wait=False)) != self._items:
            self.list.clear()
            self._items = items
            self.list.addItems([item.label for item in items])
            self.list.setCurrentRow(0)

    def _describe(self, place: int) -> None:
        self.summary.setText(self._items[place].summary if place >= 0 else "")

    def _open(self) -> None:
        start_example(self._state, self._items[self.list.currentRow()])


class SimulateDialog(Dialog):
    def __init__(self, parent: QWidget, state: AppState) -> None:
        super().__init__(parent, "Simulate data", "Simulate")
        self._state, self._items = state, state.registry.items("simulator", wait=False)
        self.kind, pages = Chooser("Kind of data"), QStackedWidget()
        self.kind.set_choices([item.label for item in self._items])
        self.forms = [OptionsForm(item.options) for item in self._items]
        for item, form in zip(self._items, self.forms, strict=True):
            pages.addWidget(holder(stack(label(item.summary, "hint"), form, None)))
        self.kind.currentIndexChanged.connect(pages.setCurrentIndex)
        self.lay_out(self.kind, pages, label("The truth is kept, and drawn beside the estimates.", "hint"))
        self.setMinimumWidth(400)

    def act(self) -> None:
        place = self.kind.currentIndex()
        start_example(self._state, self._items[place], self.forms[place].values())
