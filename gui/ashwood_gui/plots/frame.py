"""What surrounds a plot: its axes, title and legend. A user's names are only ever drawn as plain text."""

import html
import math
from collections.abc import Container, Iterable, Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetricsF, QPainter, QPen
from PySide6.QtWidgets import QApplication, QGraphicsGridLayout, QGraphicsItem

from ashwood.api import DateKind
from ashwood.views.figures import Figure, Layer
from ashwood_gui.plots.canvas import Canvas
from ashwood_gui.plots.ranges import date_ticks, ticks
from ashwood_gui.theme import Colours

LONGEST_TICK, LONGEST_LABEL = 80, 40
SLANT = 40  # Degrees.


def _small_font() -> QFont:
    font = QApplication.font()
    font.setPointSizeF(0.9 * font.pointSizeF())
    return font


def _keep_painted(item: QGraphicsItem, exact: bool) -> None:
    """As a bitmap, until it changes. That does not suit an export."""
    item.setCacheMode(QGraphicsItem.CacheMode.NoCache if exact else QGraphicsItem.CacheMode.DeviceCoordinateCache)


class Axis(pg.AxisItem):  # type: ignore[misc]
    """Its ticks are numbers, dates, or names that slant when they would collide."""

    def __init__(self, side: str, colours: Colours) -> None:
        self._names: dict[float, str] = {}
        self._dates: DateKind | None = None
        self._date_names: dict[float, str] = {}
        self._shown: tuple[object, ...] = ()
        super().__init__(side, pen=colours.faint, textPen=colours.ink, maxTickLength=4)
        self._metrics, self._slanted = QFontMetricsF(_small_font()), False
        self.setStyle(tickFont=_small_font(), hideOverlappingLabels=False)
        self.enableAutoSIPrefix(False)
        self.label.setFont(_small_font())

    def describe(self, label: str, log: bool, names: dict[float, str], dates: DateKind | None) -> None:
        if (label, log, names, dates) == self._shown:
            return
        self._shown, self._names, self._dates = (label, log, names, dates), names, dates
        if len(label) > LONGEST_LABEL:
            label = f"{label[: LONGEST_LABEL - 12]}…{label[-12:]}"  # A unit comes last.
        self.setLabel("" if names and label != "Chromosome" else html.escape(label))
        self.logMode = log
        self.setTicks([[(value, "") for value in names]] if names else None)
        self._make_room()

    def _make_room(self) -> None:
        line = self._metrics.height()
        if self.orientation == "left":
            [(spacing, values)] = self.tickValues(self.range[0], self.range[1], max(self.height(), 1))
            widest = max(map(self._metrics.horizontalAdvance, self.tickStrings(values, 1, spacing)), default=0)
            width = line * max(math.ceil(widest / line + 1.9), 4)
            if width != self.fixedWidth:
                self.setWidth(width)
            return
        widest = min(max(map(self._metrics.horizontalAdvance, self._names.values()), default=0), 2 * LONGEST_TICK)
        self._slanted = (widest + 6) * len(self._names) > self.width()
        slant = 0.65 * min(widest, LONGEST_TICK) if self._slanted else 0
        self.setHeight(line * (2.6 if self.labelText else 1.5) + slant)

    def resizeEvent(self, event: Any = None) -> None:
        super().resizeEvent(event)
        if self._names:
            self._make_room()

    def setRange(self, low: float, high: float) -> None:
        super().setRange(low, high)
        if self.orientation == "left" and self._shown:
            self._make_room()

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        count = max(size / (45 if self.orientation == "left" else 130), 2.5)
        self._date_names = date_ticks(low, high, count, self._dates) if self._dates else {}
        if self._date_names:
            return [(1.0, list(self._date_names))]
        return [ticks(low, high, max(size / (45 if self.orientation == "left" else 85), 2.5), self.logMode)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self._date_names:
            return [self._date_names.get(value, "") for value in values]
        if self.logMode:
            return [f"{10.0 ** min(value, 300):.3g}" for value in values]
        digits = max(len(f"{max(map(abs, values), default=0) / spacing:.0f}") + 1, 5)
        return [f"{0 if abs(value) < 1e-6 * spacing else value:.{digits}g}" for value in values]

    def drawPicture(self, painter: QPainter, *specifications: Any) -> None:
        painter.setClipRect(self.boundingRect())  # Qt's SVG writer would keep the last item's.
        super().drawPicture(painter, *specifications)
        (low, high), last = self.range, -1e9
        for value, name in self._names.items():
            x = (value - low) / (high - low) * self.width()
            if 0 <= x <= self.width() and x - last > 0.8 * self._metrics.height():
                name = self._metrics.elidedText(
                    name, Qt.TextElideMode.ElideMiddle, LONGEST_TICK * (2 - self._slanted) + 1
                )
                width, last = self._metrics.horizontalAdvance(name), x
                painter.save()
                painter.translate(x, 5)
                painter.rotate(-SLANT * self._slanted)
                painter.drawText(QPointF(-width if self._slanted else -width / 2, self._metrics.ascent()), name)
                painter.restore()

    def boundingRect(self) -> QRectF:
        """Wide enough for the labels at its ends, and clear of the plot, whose every change would repaint it."""
        left = self.orientation == "left"
        return self.rect().adjusted(0, -8, 0, 8) if left else self.rect().adjusted(-65, 0, 20, 0)  # type: ignore[no-any-return]


class Heading(pg.GraphicsWidget):  # type: ignore[misc]
    """A title, with the legend below it, where it hides no data."""

    def __init__(self, colours: Colours, exact: bool) -> None:
        super().__init__()
        _keep_painted(self, exact)
        self.colours, self._metrics, self._title = colours, QFontMetricsF(_small_font()), ""
        self._entries: Sequence[tuple[str, int, str, str]] = []
        self.setMinimumWidth(0)
        self.setFixedHeight(0)

    def describe(self, title: str, layers: Iterable[Layer]) -> None:
        named = {(item.label, item.colour): (item.kind, item.style) for item in layers if item.label}
        entries = [(*key, *look) for key, look in named.items()]
        if (title, entries) != (self._title, self._entries):
            self._title, self._entries = title, entries
            self.resizeEvent(None)
            self.update()

    def _places(self) -> list[QPointF]:
        places, x, line = [], 0.0, float(bool(self._title))
        for text, *_ in self._entries:
            width = self._metrics.horizontalAdvance(text) + 28
            x, line = (0, line + 1) if x and x + width - 10 > self.width() else (x, line)
            places.append(QPointF(x, (line + 0.6) * self._metrics.height() + 3))
            x += width
        return places

    def resizeEvent(self, _: Any) -> None:
        line, places = self._metrics.height(), self._places()
        self.setFixedHeight(places[-1].y() + 0.7 * line if places else (1.5 * line if self._title else 0))

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setClipRect(self.rect())
        font = QApplication.font()
        font.setWeight(QFont.Weight.DemiBold)
        painter.setFont(font)
        painter.setPen(self.colours.ink)
        title = QFontMetricsF(font).elidedText(self._title, Qt.TextElideMode.ElideRight, self.width())
        painter.drawText(QPointF(0, QFontMetricsF(font).ascent()), title)
        painter.setFont(_small_font())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for (text, index, kind, style), at in zip(self._entries, self._places(), strict=True):
            colour = self.colours.of_run(index)
            painter.setPen(QPen(colour, 2, Qt.PenStyle.DotLine if style == "dashed" else Qt.PenStyle.SolidLine))
            painter.setBrush(colour)
            if kind == "line":
                painter.drawLine(at + QPointF(1, 0), at + QPointF(13, 0))
            else:
                painter.drawEllipse(at + QPointF(8, 0), 2.5, 2.5)
            painter.setPen(self.colours.ink)
            text = self._metrics.elidedText(text, Qt.TextElideMode.ElideRight, self.width() - 18)
            painter.drawText(at + QPointF(18, 0.35 * self._metrics.ascent()), text)


class Plot(pg.GraphicsWidget):  # type: ignore[misc]
    def __init__(self, colours: Colours, exact: bool) -> None:
        super().__init__()
        self.canvas, self._heading = Canvas(colours), Heading(colours, exact)
        self._left, self._bottom = Axis("left", colours), Axis("bottom", colours)
        self.canvas.exact = exact
        grid = QGraphicsGridLayout()
        grid.setContentsMargins(2, 6, 14, 2)
        grid.setSpacing(0)
        for item, row, column in ((self._heading, 0, 1), (self._left, 1, 0), (self.canvas, 1, 1), (self._bottom, 2, 1)):
            grid.addItem(item, row, column)
        grid.setRowStretchFactor(1, 100)
        grid.setColumnStretchFactor(1, 100)
        self.setLayout(grid)
        for axis in (self._left, self._bottom):
            _keep_painted(axis, exact)
            axis.linkToView(self.canvas)

    def show_figure(self, figure: Figure, live: bool, explained: Container[tuple[str, int]]) -> None:
        """`explained` are the labels and colours that a legend elsewhere shows."""
        self._heading.describe(
            figure.title, (item for item in figure.layers if (item.label, item.colour) not in explained)
        )
        self._left.describe(figure.y_label, figure.log_y, {}, figure.y_dates)
        self._bottom.describe(figure.x_label, figure.log_x, figure.ticks, figure.x_dates)
        self.canvas.show_figure(figure, live)
