"""Plots with their export menu."""

from functools import partial

from PySide6.QtGui import QContextMenuEvent, QGuiApplication
from PySide6.QtWidgets import QMenu

from ashwood.api import InputError
from ashwood.system.atomic import write_bytes
from ashwood_gui.plots import export
from ashwood_gui.plots.canvas import Canvas
from ashwood_gui.plots.view import FigureView
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets import prompts


class PlotArea(FigureView):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self.caption = state, ""

    def _picture(self, only: Canvas | None) -> export.Picture:
        canvases = [only] if only else self.canvases
        zooms = [tuple(canvas.viewRange()) if canvas.zoomed else None for canvas in canvases]
        return export.Picture([canvas.figure for canvas in canvases], self.caption, zooms)

    def copy(self, only: Canvas | None = None) -> None:
        if self.figures:
            QGuiApplication.clipboard().setImage(export.as_image(self._picture(only)))

    def export(self, only: Canvas | None = None) -> None:
        picture = self._picture(only)
        if not picture.figures:
            return self._state.complain("There is no plot to export.")
        if path := prompts.path_to_save(self, "Export", (only and only.figure.title) or "plots", export.FORMATS):
            try:
                write_bytes(path, export.as_bytes(picture, path.suffix.lower()))
            except InputError as error:
                self._state.complain(str(error))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        if canvas := self.canvas_at(event.pos()):
            menu.addAction("Copy this plot", partial(self.copy, canvas))
            menu.addAction("Export this plot…", partial(self.export, canvas))
        menu.addAction("Copy all plots", partial(self.copy, None))
        menu.addAction("Export all plots…", partial(self.export, None))
        menu.addAction("Reset zoom", self.reset_zoom)
        menu.exec(event.globalPos())
        menu.deleteLater()
