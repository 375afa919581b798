"""A table before anything is fitted: its descriptives, and plots of its columns."""

from collections.abc import Sequence

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ashwood.api import Table
from ashwood.views.data.descriptives import described, descriptives_sheet
from ashwood.views.data.figures import figure_of
from ashwood_gui.pages.plots import PlotArea
from ashwood_gui.pages.sheets import SheetArea
from ashwood_gui.state.app_state import AppState
from ashwood_gui.state.tasks import Task
from ashwood_gui.widgets.forms import Chooser
from ashwood_gui.widgets.layouts import Part, row, stack
from ashwood_gui.widgets.text import label, notice, say


class Explorer(QWidget):
    """It works in the background, and only while it can be seen."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self.error = state, notice("error")
        self._table: Table | None = None
        self._task: Task | None = None
        self._is_stale = True
        self.choosers: list[Chooser] = []

    def _chooser(self, name: str, help: str, blank: str | None = "none") -> Chooser:
        self.choosers.append(chooser := Chooser(name, help, blank))
        chooser.setMinimumContentsLength(14)
        chooser.activated.connect(self.refresh)
        return chooser

    def _lay_out(self, body: QWidget) -> None:
        parts: list[Part] = [
            part for each in self.choosers for part in (label(each.accessibleName(), wrap=False), each)
        ]
        self.setLayout(stack(row(*parts, None), self.error, body, grows=body))

    def show_table(self, table: Table | None) -> None:
        if table is not self._table:
            self._table = table
            for chooser in self.choosers:
                chooser.set_choices(table.names if table else (), chooser.value() if chooser.names else None)
            self._clear()
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self.refresh()

    def refresh(self, *_: object) -> None:
        if self._task:
            self._task.cancel()
        self._is_stale = not self.isVisible()
        if self._table and not self._is_stale:
            say(self.error, "")
            self._task = self._start(self._table)

    def _failed(self, message: str) -> None:
        self._clear()
        say(self.error, message)

    def _start(self, table: Table) -> Task:
        raise NotImplementedError

    def _clear(self) -> None:
        raise NotImplementedError


class Descriptives(Explorer):
    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.by, self.sheets = self._chooser("By group", "Describe each group of this column."), SheetArea(state)
        self.sheets.tabs.setFixedHeight(0)
        self._lay_out(self.sheets)

    def _start(self, table: Table) -> Task:
        by = self.by.value()
        return self._state.tasks.start(
            lambda task: [descriptives_sheet(described(table, (), by, task.report))],
            self.sheets.show_sheets,
            self._failed,
            "Describing the columns",
        )

    def _clear(self) -> None:
        self.sheets.show_sheets([])


class ColumnPlot(Explorer):
    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self.across = self._chooser("Across", "Alone, it gives a histogram.", None)
        self.up = self._chooser("Up", "With numbers across, a scatter. With categories, points by group.")
        self.by, self.plots = self._chooser("Colour", "A colour for each group of this column."), PlotArea(state)
        self._lay_out(self.plots)

    def choose(self, names: Sequence[str]) -> None:
        """The columns that are selected among the rows."""
        for chooser, name in zip(self.choosers, [*names, None, None, None], strict=False):
            chooser.choose(name)
        self.refresh()

    def _start(self, table: Table) -> Task:
        names = [chooser.value() for chooser in self.choosers]
        return self._state.tasks.start(lambda _: [figure_of(table, *names)], self.plots.show_figures, self._failed)

    def _clear(self) -> None:
        self.plots.show_figures([])
