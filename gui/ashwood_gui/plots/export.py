"""Plots as PNG, SVG or PDF, always on white."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QEvent, QMarginsF, QRect, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from ashwood.views.figures import Figure
from ashwood.views.report import Draw
from ashwood_gui import theme
from ashwood_gui.plots.ranges import Range
from ashwood_gui.plots.view import FigureView, grid_shape

FORMATS = {".png": "PNG image", ".svg": "SVG drawing", ".pdf": "PDF document"}
SHARPNESS = 2  # Pixels in an image for each on the screen.


class Picture(NamedTuple):
    figures: Sequence[Figure]
    caption: str = ""  # Warnings, which go wherever their numbers go.
    zooms: Sequence[tuple[Range, Range] | None] = ()


class _Layout:
    def __init__(self, picture: Picture) -> None:
        figures = picture.figures if len(picture.figures) > 1 else [replace(picture.figures[0], cell=None)]
        rows, columns = grid_shape(figures)
        self._view, self._caption = FigureView(for_export=True), picture.caption
        self._view.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        self._view.resize(min(300 + 300 * columns, 1200), min(160 + 240 * rows, 1100))
        self._view.show()
        self._view.show_figures(figures)
        for canvas, zoom in zip(self._view.canvases, picture.zooms, strict=False):
            if zoom:
                canvas.setRange(xRange=zoom[0], yRange=zoom[1], padding=0)
        for _ in range(3):  # Axes and legends make room for themselves, which moves the others.
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        room = QRect(10, self._view.height(), self._view.width() - 20, 0)
        self._below = self._view.fontMetrics().boundingRect(room, Qt.TextFlag.TextWordWrap, self._caption)
        self.size = self._view.size() + QSize(0, self._below.height() + 8 if self._caption else 0)
        self.resolution: int = self._view.logicalDpiX()

    def paint(self, device: QPaintDevice) -> None:
        area = QRectF(self._view.rect())
        with QPainter(device) as painter:
            painter.fillRect(QRect(0, 0, self.size.width(), self.size.height()), theme.LIGHT.paper)
            self._view.scene().render(painter, area, area)
            painter.setClipRect(0, 0, self.size.width(), self.size.height())
            painter.setPen(theme.LIGHT.alarm)
            painter.setFont(self._view.font())
            painter.drawText(self._below.adjusted(0, 0, 9, 8), Qt.TextFlag.TextWordWrap, self._caption)
        self._view.close()
        self._view.deleteLater()


def as_image(picture: Picture) -> QImage:
    layout = _Layout(picture)
    image = QImage(layout.size * SHARPNESS, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(SHARPNESS)
    layout.paint(image)
    return image


def as_bytes(picture: Picture, suffix: str) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if suffix == ".png":
        as_image(picture).save(buffer, "PNG")  # type: ignore[call-overload]
        return bytes(buffer.data().data())
    layout, device = (
        _Layout(picture),
        QSvgGenerator(QSvgGenerator.SvgVersion.Svg11) if suffix == ".svg" else QPdfWriter(buffer),
    )
    device.setResolution(layout.resolution)  # At any other, text and axes change size and misstate the data.
    if isinstance(device, QSvgGenerator):
        device.setOutputDevice(buffer)
        device.setSize(layout.size)
        device.setViewBox(QRect(0, 0, layout.size.width(), layout.size.height()))
    else:
        inches = QSizeF(layout.size) / layout.resolution
        device.setPageSize(QPageSize(inches, QPageSize.Unit.Inch, matchPolicy=QPageSize.SizeMatchPolicy.ExactMatch))
        device.setPageMargins(QMarginsF())
    layout.paint(device)
    return bytes(buffer.data().data())


def draw(figures: list[Figure]) -> bytes:
    return as_bytes(Picture(figures), ".png")


def drawing_offscreen() -> Draw:
    """For a report from the command line, where there may be no screen."""
    if not QApplication.instance():
        QApplication(["ashwood", "-platform", "offscreen"] if os.name == "posix" else ["ashwood"])
    return draw
