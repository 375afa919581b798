"""Rows and columns of widgets."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QLayout, QScrollArea, QVBoxLayout, QWidget

type Part = QWidget | QLayout | None  # None is a stretch.


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], grows: QWidget | None, margin: int) -> None:
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part, int(part is grows))


def row(*parts: Part, grows: QWidget | None = None, margin: int = 0) -> QHBoxLayout:
    _filled(layout := QHBoxLayout(), parts, grows, margin)
    return layout


def stack(*parts: Part, grows: QWidget | None = None, margin: int = 0) -> QVBoxLayout:
    _filled(layout := QVBoxLayout(), parts, grows, margin)
    return layout


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling() -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area
