"""A grid of plots."""

import math
from collections import Counter
from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtCore import QPoint, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QToolTip, QWidget

from ashwood.views.figures import Figure
from ashwood_gui import theme
from ashwood_gui.plots.canvas import Canvas, Hit
from ashwood_gui.plots.frame import Heading, Plot
from ashwood_gui.widgets.text import tooltip

MOST_PLOTS = 21


def grid_shape(figures: Sequence[Figure]) -> tuple[int, int]:
    """Rows and columns."""
    if figures and (last := [figure.cell for figure in figures if figure.cell]):
        return max(last)[0] + 1, max(last)[0] + 1
    columns = max(math.ceil(math.sqrt(len(figures))), 1)
    return max(math.ceil(len(figures) / columns), 1), columns


class FigureView(pg.GraphicsView):  # type: ignore[misc]
    picked = Signal(str)  # The name of the point that was clicked.

    def __init__(self, for_export: bool = False) -> None:
        self._plots: list[Plot] = []
        self.figures: Sequence[Figure] = ()
        self._for_export, self._colours = for_export, theme.LIGHT if for_export else theme.colours()
        self._legend = Heading(self._colours, for_export)  # For whatever several plots share.
        super().__init__()
        self.scene().addItem(self._legend)
        self._marked, self._pressed = "", QPoint()
        self.setBackground(self._colours.paper)
        self.setAccessibleName("Plots")
        self.setAcceptDrops(False)
        self.setMinimumHeight(140)

    @property
    def canvases(self) -> list[Canvas]:
        return [plot.canvas for plot in self._plots[: len(self.figures)]]

    def show_figures(self, figures: Sequence[Figure], live: bool = False) -> None:
        figures = figures[:MOST_PLOTS]
        if not self._for_export and self._colours is not theme.colours():
            self._colours = theme.colours()
            self.setBackground(self._colours.paper)
            while self._plots:
                self.scene().removeItem(self._plots.pop())
            self.figures, self._legend.colours = (), self._colours
            self._legend.update()
        while len(self._plots) < len(figures):
            self._plots.append(Plot(self._colours, self._for_export))
            self._plots[-1].canvas.marked = self._marked
            self.scene().addItem(self._plots[-1])
        old, self.figures = self.figures, figures
        uses = Counter(key for figure in figures for key in {(item.label, item.colour) for item in figure.layers})
        shared, height = {key for key, count in uses.items() if count > 1}, self._legend.height()
        self._legend.describe(
            "", (item for figure in figures for item in figure.layers if (item.label, item.colour) in shared)
        )
        if [figure.cell for figure in old] != [figure.cell for figure in figures] or height != self._legend.height():
            self._arrange()
        for plot, figure in zip(self._plots, figures, strict=False):
            plot.show_figure(figure, live, shared)
        if [figure.title for figure in old] != (titles := [figure.title for figure in figures]):
            self.setAccessibleDescription(", ".join(filter(None, titles)))

    def _arrange(self) -> None:
        rows, columns = grid_shape(self.figures)
        self._legend.setGeometry(QRectF(12, 2, self.width() - 24, self._legend.height()))
        top = self._legend.height()
        width, height = self.width() / columns, (self.height() - top) / rows
        for index, plot in enumerate(self._plots):
            plot.setVisible(index < len(self.figures))
            if index >= len(self.figures):
                plot.canvas.show_figure(Figure("", "", "", []), False)  # Lets go of its arrays.
                continue
            row, column = self.figures[index].cell or divmod(index, columns)
            spans = columns - column if index == len(self.figures) - 1 and not self.figures[index].cell else 1
            plot.setGeometry(QRectF(column * width, top + row * height, spans * width, height))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        self._arrange()

    def close(self) -> bool:
        return QWidget.close(self)  # pyqtgraph's own clears the scene, which crashes.

    def mark(self, name: str) -> None:
        self._marked = name
        for plot in self._plots:
            plot.canvas.marked = name
            plot.canvas.update()

    def reset_zoom(self) -> None:
        for canvas in self.canvases:
            canvas.fit()

    def canvas_at(self, at: QPoint) -> Canvas | None:
        place = self.mapToScene(at)
        return next((plot.canvas for plot in self._plots if plot.isVisible() and plot.geometry().contains(place)), None)

    def hit(self, at: QPoint) -> Hit | None:
        canvas = self.canvas_at(at)
        return canvas.hit(canvas.mapFromScene(self.mapToScene(at))) if canvas else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        found = None if event.buttons() else self.hit(event.position().toPoint())
        QToolTip.showText(event.globalPosition().toPoint(), tooltip(found.text) if found else "", self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        self._pressed = event.position().toPoint()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        at = event.position().toPoint()
        if event.button() == Qt.MouseButton.LeftButton and (at - self._pressed).manhattanLength() < 4:
            found = self.hit(at)
            self.picked.emit(found.name if found else "")

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if canvas := self.canvas_at(event.position().toPoint()):
            canvas.fit()
