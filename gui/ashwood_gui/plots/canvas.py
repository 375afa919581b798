"""The inside of one plot: its layers, its zoom, and what lies under the pointer."""

from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from ashwood.api import Vector, date_text
from ashwood.views.figures import Figure, Layer
from ashwood.views.sheets import resolved
from ashwood_gui.plots import painting
from ashwood_gui.plots.painting import FAR, Placed
from ashwood_gui.plots.ranges import Range, extent, on_axis, padded, steady
from ashwood_gui.theme import Colours

REACH = 9  # Pixels.
COMPARED_BY_VALUE = 100_000


class Hit(NamedTuple):
    name: str  # Of a coefficient or a run; empty for any other point.
    text: str


def _same(one: Vector | None, other: Vector | None) -> bool:
    if one is None or other is None or one is other:
        return one is other
    return one.shape == other.shape and one.size <= COMPARED_BY_VALUE and one.tobytes() == other.tobytes()


def _unchanged(old: list[Layer], new: list[Layer]) -> bool:
    return len(old) == len(new) and all(
        (a.kind, a.colour, a.style) == (b.kind, b.colour, b.style)
        and all(map(_same, (a.y, a.x, a.high), (b.y, b.x, b.high), strict=True))
        for a, b in zip(old, new, strict=True)
    )


class Canvas(pg.ViewBox):  # type: ignore[misc]
    def __init__(self, colours: Colours) -> None:
        super().__init__(enableMenu=False, defaultPadding=0)
        self.figure, self.colours = Figure("", "", "", []), colours
        self.marked, self.hidden = "", 0
        self.live = self.exact = self.zoomed = False
        self._scaled: list[Placed] = []
        self._placed: list[Placed] | None = None
        self._ranges: tuple[Range | None, Range | None] = None, None
        self.disableAutoRange()
        self.sigRangeChanged.connect(self._moved)
        self.sigResized.connect(self._moved)
        self.sigRangeChangedManually.connect(self._zoomed)

    def show_figure(self, figure: Figure, live: bool) -> None:
        old, was_live = self.figure, self.live
        if figure is old and live == was_live:
            return
        self.figure, self.live = figure, live
        axes = [(each.title, each.x_label, each.y_label, each.log_x, each.log_y) for each in (old, figure)]
        if axes[0] != axes[1]:
            self.zoomed, self._ranges = False, (None, None)
        elif live == was_live and _unchanged(old.layers, figure.layers):
            self._scaled = [item._replace(layer=layer) for item, layer in zip(self._scaled, figure.layers, strict=True)]
            return
        self._scaled = [self._scale(layer) for layer in figure.layers]
        drawn = [item for item in self._scaled if item.layer.kind in ("points", "line")]
        # A layer whose arrays were left as they are fits whole.
        drawn = [item for item in drawn if item.x is not item.layer.x or item.y is not item.layer.y]
        self.hidden = sum(int(np.count_nonzero(np.isnan(item.x + item.y) & ~np.isnan(item.layer.y))) for item in drawn)
        self._moved()
        if not self.zoomed:
            self.fit()

    def _scale(self, layer: Layer) -> Placed:
        high = np.zeros(len(layer.x)) if layer.kind == "bars" else layer.high
        log_x, log_y = self.figure.log_x, self.figure.log_y
        return Placed(
            layer, on_axis(layer.x, log_x), on_axis(layer.y, log_y), None if high is None else on_axis(high, log_y)
        )

    def fit(self) -> None:
        figure, self.zoomed = self.figure, False
        # Draws from a wide prior would flatten the data.
        leading = [item for item in self._scaled if item.layer.style != "faint"] or self._scaled
        x = extent(item.x for item in self._scaled)
        leading = self._scaled if all(item.layer.kind == "line" for item in self._scaled) else leading
        y = extent(values for item in leading for values in (item.y, item.high) if values is not None)
        if figure.reference == "zero":
            y = min(y[0], 0), max(y[1], 0)
        wanted = [
            steady(shown, data) if self.live else padded(data) for shown, data in zip(self._ranges, (x, y), strict=True)
        ]
        if figure.ticks and not figure.continuous_x:
            wanted[0] = min(figure.ticks) - 0.6, max(figure.ticks) + 0.6
        wanted = [
            padded(given) if given else own for given, own in zip((figure.x_range, figure.y_range), wanted, strict=True)
        ]
        self._ranges = wanted[0], wanted[1]
        if [tuple(ends) for ends in self.viewRange()] != wanted:
            self.setRange(xRange=wanted[0], yRange=wanted[1], padding=0)

    def _zoomed(self, *_: object) -> None:
        self.zoomed = True

    def _moved(self, *_: object) -> None:
        self._placed = None
        self.update()

    def _pixels(self, values: Vector, axis: int) -> Vector:
        low, high = self.viewRange()[axis]
        with np.errstate(all="ignore"):
            pixels: Vector = (
                (values - high) * (self.height() / (low - high))
                if axis
                else (values - low) * (self.width() / (high - low))
            )
        return np.clip(pixels, -FAR, FAR, out=pixels)

    def placed(self) -> list[Placed]:
        if self._placed is None:
            self._placed = []
            for layer, x, y, high, _ in self._scaled:
                kept = None
                if layer.kind in ("points", "dots"):
                    kept = painting.visible_points(x, y, self._pixels, self.width(), self.height())
                    x, y = x[kept], y[kept]
                x, y = self._pixels(x, 0), self._pixels(y, 1)
                x, y = painting.envelope(x, y, self.width()) if layer.kind == "line" else (x, y)
                self._placed.append(Placed(layer, x, y, None if high is None else self._pixels(high, 1), kept))
        return self._placed

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.save()
        painter.setClipRect(QRectF(0, 0, self.width(), self.height()), Qt.ClipOperation.IntersectClip)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._paint_reference(painter)
        for placed in self.placed():
            painting.paint(painter, placed, self.colours.of_run(placed.layer.colour), self.live, self.exact)
        painter.setPen(QPen(self.colours.alarm, 2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for point in self.marks():
            painter.drawEllipse(point, 7, 7)
        if self.hidden:
            corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop
            painter.drawText(self.rect(), corner, f"{self.hidden:,} off the scale")
        painter.restore()

    def _paint_reference(self, painter: QPainter) -> None:
        if reference := self.figure.reference:
            (left, right), (bottom, top) = self.viewRange()
            x = np.array([left, right] if reference == "zero" else [max(left, bottom), min(right, top)], np.float64)
            across, up = self._pixels(x, 0), self._pixels(x if reference == "diagonal" else np.zeros_like(x), 1)
            painter.setPen(QPen(self.colours.faint, 0, Qt.PenStyle.DashLine))
            painter.drawLine(QLineF(across[0], up[0], across[1], up[1]))

    def marks(self) -> list[QPointF]:
        found = []
        for layer, x, y, *_ in self._scaled if self.marked else ():
            if layer.keys is not None and self.marked in layer.names:
                own = (layer.keys == layer.names.index(self.marked)) & np.isfinite(x + y)
                found += list(map(QPointF, self._pixels(x[own], 0), self._pixels(y[own], 1), strict=True))
        return found

    def _read(self, value: float, axis: int) -> str:
        """A value as finely as the plot shows it."""
        if dates := (self.figure.x_dates, self.figure.y_dates)[axis]:
            return date_text(value, dates)
        (low, high), is_log = self.viewRange()[axis], (self.figure.log_x, self.figure.log_y)[axis]
        return f"{value:.6g}" if is_log or high - low > 0.01 * abs(value) else resolved(value, (high - low) / 1e4)

    def hit(self, at: QPointF) -> Hit | None:
        """The nearest point, if one is within reach of this place in the canvas."""
        best, least = None, float(REACH)
        for layer, x, y, _, kept in self.placed():
            if kept is not None and len(kept) and layer.kind == "points":
                distances = np.hypot(x - at.x(), y - at.y())
                if distances.min() < least:
                    best, least = (layer, int(kept[distances.argmin()])), distances.min()
        if best is None:
            return None
        layer, index = best
        name = layer.names[layer.keys[index]] if layer.keys is not None and len(layer.names) else ""
        title = name or (f"Row {layer.keys[index] + 1:,}" if layer.keys is not None else "")
        across = "" if self.figure.ticks else f"{self.figure.x_label}: {self._read(layer.x[index], 0)}"
        lines = (title, layer.label, across, f"{self.figure.y_label}: {self._read(layer.y[index], 1)}")
        return Hit(name, "\n".join(filter(None, lines)))
