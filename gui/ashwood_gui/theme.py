"""Light and dark colours."""

from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from ashwood.views.figures import FAINT, INK, PALETTE
from ashwood_gui.preferences import preferences

CHOICES = ("System", "Light", "Dark")


class Colours(NamedTuple):
    window: QColor
    paper: QColor
    stripe: QColor
    ink: QColor
    faint: QColor
    accent: QColor
    good: QColor
    alarm: QColor
    alarm_ground: QColor
    note_ground: QColor

    def of_run(self, index: int) -> QColor:
        return QColor({INK: self.ink, FAINT: self.faint}.get(index, PALETTE[index % len(PALETTE)]))


def _colours(names: str) -> Colours:
    return Colours(*map(QColor, names.split()))


LIGHT = _colours("#f3f4f6 #ffffff #f6f8fa #1c1f23 #6b727c #0067a3 #007a59 #b34700 #fdeee2 #e5f0f8")
DARK = _colours("#26292e #1b1d21 #22252a #e6e8eb #9aa1ab #56b4e9 #3cc79e #ffa05c #44301f #20364a")
_current = LIGHT


def colours() -> Colours:
    return _current


def _palette(chosen: Colours) -> QPalette:
    palette, role = QPalette(chosen.window, chosen.window), QPalette.ColorRole
    for roles, colour in (
        ((role.Base, role.ToolTipBase, role.HighlightedText), chosen.paper),
        ((role.AlternateBase,), chosen.stripe),
        ((role.Text, role.WindowText, role.ButtonText, role.ToolTipText), chosen.ink),
        ((role.PlaceholderText,), chosen.faint),
        ((role.Highlight, role.Accent, role.Link), chosen.accent),
    ):
        for each in roles:
            palette.setColor(each, colour)
    dimmed = QColor(chosen.faint)
    dimmed.setAlpha(170)
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, dimmed)
    return palette


def _style(chosen: Colours) -> str:
    accent, paper = chosen.accent.name(), chosen.paper.name()
    return f"""
    QLabel[kind=title] {{ font-size: 26px; }}
    QLabel[kind=heading], QLabel[kind=headline] {{ font-weight: 600; }}
    QLabel[kind=hint] {{ color: {chosen.faint.name()}; }}
    QLabel[kind=warning], QLabel[kind=error] {{ background: {chosen.alarm_ground.name()}; padding: 4px;
        border-left: 3px solid {chosen.alarm.name()}; }}
    QLabel[kind=note] {{ background: {chosen.note_ground.name()}; padding: 4px; border-left: 3px solid {accent}; }}
    QPushButton[kind=main]:enabled {{ background: {accent}; color: {paper}; font-weight: 600; padding: 4px 12px;
        border: 1px solid {accent}; border-radius: 3px; }}
    QPushButton[kind=main]:focus, QPushButton[kind=main]:pressed {{ border-color: {chosen.ink.name()}; }}
    """


def apply(choice: str | None = None) -> None:
    """Without a choice, the one that is remembered."""
    global _current
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if choice:
        preferences().setValue("theme", choice)
    choice = str(preferences().value("theme", "System"))
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    _current = DARK if choice == "Dark" or (choice == "System" and system_is_dark) else LIGHT
    application.setPalette(_palette(_current))
    application.setStyleSheet(_style(_current))
