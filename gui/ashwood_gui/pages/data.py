"""The Data tab: the table, how it was read and prepared, and the roles of its columns."""

from collections.abc import Callable
from functools import cached_property, partial

from PySide6.QtWidgets import QLabel, QLineEdit, QTabWidget

from ashwood.api import InputError
from ashwood.records.session import DataSet
from ashwood.tables.names import select_columns
from ashwood.tables.roles import role_of_each, with_role
from ashwood.views.data.reading import how_it_was_read, warnings_about
from ashwood_gui.pages.exploring import ColumnPlot, Descriptives
from ashwood_gui.pages.page import Page
from ashwood_gui.pages.steps import StepsPanel
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.layouts import holder, row, stack
from ashwood_gui.widgets.table_view import TableView
from ashwood_gui.widgets.text import LONGEST_NOTICE, PATTERNS, button, described, label, notice, say, tooltip

MOST_SAID = 4
ROLES = {
    "response": ("Response", "The column to explain."),
    "added": ("Predictor", "Add these to the predictors. Text becomes one indicator for each category."),
    "predictors": ("Only these", "Make these the only predictors."),
    "covariates": ("Covariate", "Adjust for these, without shrinkage."),
    "groups": ("Group", "Rows with the same value share a random level, and stay in one fold."),
    "errors": ("Error", "Each row's known noise sd."),
    "id": ("ID", "Names the rows, and is never a predictor."),
    "ignored": ("Ignore", "Leave these out."),
}


def _say_some(target: QLabel, sentences: list[str], between: str) -> None:
    """The first few. The others show under the pointer."""
    more = len(sentences) - MOST_SAID
    say(target, between.join([*sentences[:MOST_SAID], *([f"And {more:,} more: point here."] if more > 0 else [])]))
    target.setToolTip(tooltip("\n".join(sentences[:40])) if more > 0 or len(target.text()) > LONGEST_NOTICE else "")


class DataPage(Page):
    def __init__(self, state: AppState, change_reading: Callable[[], None]) -> None:
        super().__init__(state)
        self._shown: DataSet | None = None
        self.reading, self.warnings, self.error = label(kind="hint"), notice("warning"), notice("error")
        self.change = button("Change…", change_reading, "Read the file with other settings, or change a column's type.")
        self.view, self.pattern = (
            TableView(),
            QLineEdit(placeholderText="Click columns, or select them by name: x1:x20, snp*"),
        )
        described(self.pattern, "Select columns", PATTERNS)
        self.pattern.textChanged.connect(self._select)
        self._count = label(kind="hint", wrap=False)
        self.buttons = {role: button(text, partial(self._assign, role), help) for role, (text, help) in ROLES.items()}
        for each in self.buttons.values():
            each.setMinimumWidth(50)
        self._roles = holder(stack(row(self.pattern, self._count), row(*self.buttons.values())))
        self.view.selected.connect(self._selected)
        self.view.selected.connect(self._plot_selected)
        top = row(self.reading, self.change, grows=self.reading)
        self.steps = StepsPanel(state, self.view.names)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Rows, descriptives or a plot")
        self.tabs.addTab(holder(stack(self._roles, self.error, self.view, grows=self.view, margin=2)), "Rows")
        self.setLayout(stack(top, self.warnings, self.steps, self.tabs, grows=self.tabs, margin=6))

    # These two are made when a table is first shown, so that the window's start does not wait for them.
    @cached_property
    def descriptives(self) -> Descriptives:
        self.tabs.insertTab(1, made := Descriptives(self.state), "Descriptives")
        return made

    @cached_property
    def plot(self) -> ColumnPlot:
        self.tabs.addTab(made := ColumnPlot(self.state), "Plot")
        return made

    def refresh(self) -> None:
        data = self.state.data
        table = data.table if data else None
        self.change.setVisible(bool(table and table.settings and self.state.table_id in self.state.workspace.origins))
        if data is self._shown and data:
            return
        self._shown = data
        self._roles.setVisible(bool(table and data and not data.reading))
        absent = f"This copy of the session does not hold the data. {data.about}" if data else "There is no table here."
        _say_some(self.reading, [how_it_was_read(table), *table.remarks] if table else [absent], " ")
        _say_some(self.warnings, warnings_about(table) if table else [], "\n")
        self.steps.setVisible(bool(table and data and not data.reading))
        self.steps.show_steps(table)
        self.descriptives.show_table(table)
        self.plot.show_table(table)
        self.view.show_table(table, role_of_each(table, data.roles) if table and data and not data.reading else {})
        self._selected()

    def _select(self, text: str) -> None:
        if table := self.view.cells.table:
            try:
                columns = [table.positions[name] for name in select_columns(table, text)]
            except InputError as error:
                self.view.select(())
                return say(self.error, str(error))
            self.view.select(columns)
            if columns:
                self.view.scrollTo(self.view.cells.index(max(self.view.rowAt(0), 0), columns[0]))

    def _selected(self) -> None:
        count = len(self.view.cells.selected)
        self._count.setText(f"{count:,} selected")
        say(self.error, "")
        for each in self.buttons.values():
            each.setEnabled(bool(count))

    def _plot_selected(self) -> None:
        if 0 < len(self.view.cells.selected) < 3:
            self.plot.choose(self.view.names())

    def _assign(self, role: str) -> None:
        if (data := self.state.data) and data.table:
            try:
                self.state.set_roles(with_role(data.table, data.roles, self.view.names(), role))
            except InputError as error:
                say(self.error, str(error))
