"""The log of failures."""

from contextlib import suppress

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from ashwood.system.log import log_path
from ashwood_gui.dialogs.dialog import Dialog
from ashwood_gui.widgets.layouts import row
from ashwood_gui.widgets.text import button, described, label

ABOUT = (
    "Where in the code each failure happened, the latest last. It holds no messages, since those may quote your data."
)


class LogDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Log", "")
        path = log_path()
        self.text = QPlainTextEdit(readOnly=True, placeholderText="Nothing has failed.", tabChangesFocus=True)
        described(self.text, "Log")
        self.text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        with suppress(OSError):
            self.text.setPlainText(path.read_text("utf-8", "replace"))
        self.text.moveCursor(QTextCursor.MoveOperation.End)
        place = label(str(path), "hint")
        folder = button("Open its folder", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path.parent)))
        folder.setEnabled(path.parent.is_dir())
        self.lay_out(label(ABOUT), self.text, row(place, folder, grows=place), grows=self.text)
        self.resize(820, 520)
