"""Paints a layer in pixels. Points that are not finite, far outside the view or hidden under others cost nothing."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
import shiboken6
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap

from ashwood.api import Indices, Vector
from ashwood.views.figures import Layer

FAR = 30_000  # Pixels. Qt's painter loses its way with much larger coordinates.
CROWD = 1500  # More points than this are thinned to those that show.
CHUNK = 2**15  # Points at a time, which stay in the cache.
DASH = [4.0, 3.0]


class Placed(NamedTuple):
    """A layer in pixels."""

    layer: Layer
    x: Vector
    y: Vector
    high: Vector | None
    kept: Indices | None = None  # Which of its points are drawn.


def visible_points(
    x: Vector, y: Vector, place: Callable[[Vector, int], Vector], width: float, height: float
) -> Indices:
    """Those in view, and of a crowd just one for each small square. `place` gives pixels along an axis."""
    across = int(width) // 2 + 5
    owners = np.full((across * (int(height) // 2 + 5) if len(x) > CROWD else 0), -1)
    for start in range(0, max(len(x), 1), CHUNK):
        own_x, own_y = place(x[start : start + CHUNK], 0), place(y[start : start + CHUNK], 1)
        inside = np.flatnonzero((own_x > -4) & (own_x < width + 4) & (own_y > -4) & (own_y < height + 4))
        if len(x) <= CROWD:
            return inside
        rows, columns = ((values[inside] + 4).astype(np.int32) >> 1 for values in (own_y, own_x))
        owners[rows * across + columns] = start + inside
    return owners[owners >= 0]


def envelope(x: Vector, y: Vector, width: float) -> tuple[Vector, Vector]:
    """Long lines as the lowest and highest value of each run of points that share a column of pixels."""
    if len(x) < 2 * width:
        return x, y
    starts = np.flatnonzero(np.diff(np.floor(np.clip(x, -1, width + 1)), prepend=-2))
    ends = np.stack([np.fmin.reduceat(y, starts, axis=-1), np.fmax.reduceat(y, starts, axis=-1)], axis=-1)
    return np.repeat(x[starts], 2), ends.reshape(*y.shape[:-1], -1)


def _pen(colour: QColor, width: float) -> QPen:
    pen = QPen(colour, width)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    return pen


def _faded(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)


@lru_cache(256)
def _marker(rgba: int, size: int) -> QPixmap:
    marker = QPixmap(size, size)
    marker.fill(Qt.GlobalColor.transparent)
    with QPainter(marker) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor.fromRgba(rgba))
        painter.drawEllipse(0, 0, size, size)
    return marker


def _points(painter: QPainter, placed: Placed, colour: QColor, exact: bool) -> None:
    count = len(placed.x)
    size, alpha = (
        (3, 110) if placed.layer.kind == "dots" else (7, 230) if count < 120 else (5, 170) if count < 1000 else (4, 170)
    )
    colour = _faded(colour, alpha)
    if exact:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        for x, y in zip(placed.x.tolist(), placed.y.tolist(), strict=True):
            painter.drawEllipse(QRectF(x - size / 2, y - size / 2, size, size))
    elif count:
        ratio = painter.device().devicePixelRatioF()
        pixels = round(size * ratio)
        # Laid out as Qt's PixmapFragment: centre, source rectangle, scales, rotation and opacity.
        fragments = np.tile([0, 0, 0, 0, pixels, pixels, 1 / ratio, 1 / ratio, 0, 1.0], (count, 1))
        fragments[:, 0], fragments[:, 1] = placed.x, placed.y
        first: Any = shiboken6.Shiboken.wrapInstance(fragments.ctypes.data, QPainter.PixmapFragment)
        painter.drawPixmapFragments(first, count, _marker(colour.rgba(), pixels))


def _lines(painter: QPainter, placed: Placed, colour: QColor, quick: bool, exact: bool) -> None:
    x, lines, style = placed.x, np.atleast_2d(placed.y), placed.layer.style
    if len(x) == 1:
        return _points(painter, placed._replace(x=np.repeat(x, len(lines)), y=lines[:, 0]), colour, exact)
    # Qt draws a hairline many times faster than any other.
    thin = quick or style == "faint" or len(x) > 400
    pen = _pen(_faded(colour, 130) if style == "faint" else colour, 0.8 * exact if thin else 1.8)
    if style == "dashed":
        pen.setDashPattern(DASH)
    painter.setPen(pen)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    gaps = np.full((len(lines), 1), np.nan)
    joined = np.tile(np.append(x, np.nan), len(lines)), np.hstack([lines, gaps]).ravel()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, not quick or lines.size < 500)
    painter.drawPath(pg.arrayToQPath(*joined, connect="finite"))


def paint(painter: QPainter, placed: Placed, colour: QColor, quick: bool, exact: bool) -> None:
    """`quick` is for a plot that is changing; `exact` draws shapes in place of bitmaps, for export."""
    kind, (_, x, y, high, _) = placed.layer.kind, placed
    if kind in ("points", "dots"):
        return _points(painter, placed, colour, exact)
    if kind == "line":
        return _lines(painter, placed, colour, quick, exact)
    assert high is not None
    finite = np.isfinite(x + y + high)
    x, y, high = x[finite], y[finite], high[finite]
    if kind == "band":
        painter.fillPath(pg.arrayToQPath(np.r_[x, x[::-1]], np.r_[y, high[::-1]]), _faded(colour, 50))
    elif len(x):
        painter.setPen(_pen(colour, 36 if kind == "bars" else 1.5 if len(x) < 100 else 0.8 * exact))
        painter.drawLines(
            [QLineF(at, low, at, top) for at, low, top in zip(x.tolist(), y.tolist(), high.tolist(), strict=True)]
        )
