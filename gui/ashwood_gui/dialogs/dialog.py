"""What the dialogs share."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QWidget

from ashwood.api import InputError
from ashwood.system.log import log_failure
from ashwood_gui.widgets.layouts import Part, stack
from ashwood_gui.widgets.text import notice, say


class Dialog(QDialog):
    """It stays open, with a message, if `act` raises InputError."""

    def __init__(self, parent: QWidget, title: str, verb: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.error, standard = notice("error"), QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(standard.Ok | standard.Cancel if verb else standard.Close)
        self.confirm = self.buttons.button(standard.Ok if verb else standard.Close)
        self.confirm.setText(verb or "Close")
        self.buttons.accepted.connect(self._try)
        self.buttons.rejected.connect(self.reject)

    def lay_out(self, *parts: Part, grows: QWidget | None = None) -> None:
        self.setLayout(stack(*parts, self.error, self.buttons, grows=grows, margin=10))

    def _try(self) -> None:
        try:
            self.act()
        except InputError as error:
            log_failure("A dialog", error)
            return say(self.error, str(error))
        self.accept()

    def act(self) -> None:
        pass
