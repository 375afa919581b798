"""Qt reads markup in labels and tooltips. Everything that may hold a user's text goes through these."""

import html
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QLabel, QPushButton, QWidget

LONGEST_NOTICE = 700
PATTERNS = "Names with commas between them. * stands for any text, and first:last for a range of columns."


def tooltip(text: str) -> str:
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def menu_text(text: str) -> str:
    return text.replace("&", "&&")


def label(text: str = "", kind: str = "", wrap: bool = True) -> QLabel:
    """`kind` is a look that the theme defines: heading, headline, hint, warning or error."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(wrap)
    made.setProperty("kind", kind)
    made.setText(text)
    if wrap:
        made.setMinimumWidth(40)  # One long word must not widen the window.
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made


def notice(kind: str) -> QLabel:
    """A label that takes no room until `say` gives it text."""
    made = label(kind=kind)
    made.hide()
    return made


def say(target: QLabel, text: str) -> None:
    target.setText(text if len(text) <= LONGEST_NOTICE else f"{text[:LONGEST_NOTICE]}…")
    target.setVisible(bool(text))


class _Button(QPushButton):
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """A double click is one wish. Qt would take its second half for another press."""


def button(text: str, action: Callable[[], object], help: str = "") -> QPushButton:
    made = _Button(text)
    made.setAutoDefault(False)
    made.setToolTip(tooltip(help))
    made.clicked.connect(lambda: action())
    return made


def described(widget: QWidget, name: str, help: str = "") -> None:
    widget.setAccessibleName(name)
    widget.setAccessibleDescription(help)
    widget.setToolTip(tooltip(help))
