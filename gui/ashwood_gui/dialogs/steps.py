"""Dialogs that add or edit steps. Each tries them on the table as they are typed."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QAbstractItemView, QLineEdit, QTableWidget, QTableWidgetItem, QWidget

from ashwood.api import Table, TableStep
from ashwood.models.syntax import quoted
from ashwood.preparation.kinds import TITLES, own_steps
from ashwood.preparation.lists import joined, protected
from ashwood.tables.columns import Text, as_written
from ashwood.views.data.reading import warnings_about
from ashwood_gui.dialogs.dialog import Dialog
from ashwood_gui.state import preparing
from ashwood_gui.state.app_state import AppState
from ashwood_gui.state.tasks import Task
from ashwood_gui.widgets.forms import Chooser, add_row, form_layout
from ashwood_gui.widgets.layouts import Part, row
from ashwood_gui.widgets.table_view import TableView
from ashwood_gui.widgets.text import PATTERNS, button, described, label, say

MOST_CATEGORIES = 1000
HINTS = {
    "filter": 'Keep the rows where this holds, as in: age >= 18 and arm == "drug", or visit < "2026-07-01".',
    "compute": 'As in: bmi = weight / height^2, or day = visit - min(visit), or c = where(x > 0, "up", "down").',
    "missing-code": "What means missing: -999 in every column, age=-9 in one, or age=none to keep its numbers.",
    "date-order": "day-first, month-first or year-first.",
    "stack": "The two new columns, and then the old ones: week, score = week1:week4.",
    "recode": "As in: side: N = North, S = South. Equal names merge, and an empty one is missing.",
    "order": "As in: dose: none, low, high. The first is the baseline of a regression.",
}


class StepDialog(Dialog):
    """`place` is that of the step to edit. Without one, the steps are added at the end."""

    def __init__(self, parent: QWidget, state: AppState, title: str, place: int | None = None) -> None:
        self._data, self.table = preparing.current_table(state)
        super().__init__(parent, title, "Apply")
        self._state, self._place = state, place
        self._trying: Task | None = None
        self._result: Table | None = None
        self._is_wanted = False  # Apply was pressed before the trial had ended.
        self.summary, self.preview = label(kind="hint"), TableView()
        self._pause = QTimer(self, singleShot=True, interval=300)
        self._pause.timeout.connect(self._try_steps)
        self._show(self.table)
        self.resize(760, 500)

    def steps(self) -> Sequence[TableStep]:
        raise NotImplementedError

    def lay_out_above_preview(self, *parts: Part) -> None:
        self.lay_out(*parts, self.summary, self.preview, grows=self.preview)

    def edited(self, *_: object) -> None:
        self._forget()
        self._pause.start()

    def _forget(self) -> None:
        self._result, self._is_wanted = None, False
        self._pause.stop()
        if self._trying:
            self._trying.cancel()

    def _try_steps(self) -> None:
        steps, table = list(own_steps(self.table)), self.table
        place = len(steps) if self._place is None else self._place
        steps[place : place + 1] = self.steps()
        self._trying = self._state.tasks.start(
            lambda _: preparing.with_new_steps(table, steps), self._tried, self._failed
        )

    def _show(self, table: Table) -> None:
        self.preview.show_table(table, {})
        known = set(warnings_about(self.table))
        news = [text for text in warnings_about(table) if text not in known]
        say(self.summary, " ".join([f"{table.rows:,} rows, {len(table.names):,} columns.", *news]))
        if len(table.names) == len(self.table.names) + 1:
            self.preview.scrollTo(self.preview.cells.index(0, len(table.names) - 1))

    def _tried(self, table: Table) -> None:
        self._result = table
        self._show(table)
        say(self.error, "")
        if self._is_wanted:
            self._try()

    def _failed(self, message: str) -> None:
        self._is_wanted = False
        say(self.error, message)

    def _try(self) -> None:
        if self._result:
            return super()._try()
        self._forget()
        self._is_wanted = True
        self._try_steps()

    def act(self) -> None:
        if self._result and self._result is not self.table:
            preparing.adopt(self._state, self._data, self._result)

    def done(self, result: int) -> None:
        self._forget()
        super().done(result)


class TextDialog(StepDialog):
    """One step, as its text."""

    def __init__(self, parent: QWidget, state: AppState, kind: str, place: int | None = None) -> None:
        super().__init__(parent, state, TITLES[kind], place)
        self._kind, self.text = kind, QLineEdit(maxLength=2**24)
        self.text.setText("" if place is None else own_steps(self.table)[place].text)
        described(self.text, TITLES[kind], HINTS[kind])
        self.text.textChanged.connect(self.edited)
        self.columns = Chooser("Insert a column", blank="Insert a column…")
        self.columns.set_choices(self.table.names)
        self.columns.setMinimumContentsLength(16)
        self.columns.activated.connect(self._insert)
        self.lay_out_above_preview(label(HINTS[kind], "hint"), row(self.text, self.columns, grows=self.text))
        self.text.setFocus()

    def _insert(self) -> None:
        if name := self.columns.value():
            self.text.insert(quoted(name) if self._kind in ("filter", "compute") else protected(name))
        self.columns.choose(None)
        self.text.setFocus()

    def steps(self) -> list[TableStep]:
        return [TableStep(self._kind, text)] if (text := self.text.text().strip()) else []


class StackDialog(StepDialog):
    def __init__(self, parent: QWidget, state: AppState, selected: Sequence[str]) -> None:
        super().__init__(parent, state, "Stack columns into long form")
        self.columns, self.key, self.value = (QLineEdit(maxLength=2**24) for _ in range(3))
        form = form_layout()
        for field, text, name, help in (
            (self.columns, joined(selected), "Columns to stack", PATTERNS),
            (self.key, "variable", "Their names go to", "A new column, such as week."),
            (self.value, "value", "Their values go to", "A new column, such as score."),
        ):
            field.setText(text)
            described(field, name, help)
            field.textChanged.connect(self.edited)
            add_row(form, field)
        self.lay_out_above_preview(form)
        self.edited()

    def steps(self) -> list[TableStep]:
        names, listed = joined(field.text().strip() for field in (self.key, self.value)), self.columns.text().strip()
        return [TableStep("stack", f"{names} = {listed}")] if listed else []


class CategoriesDialog(StepDialog):
    def __init__(self, parent: QWidget, state: AppState, selected: Sequence[str]) -> None:
        super().__init__(parent, state, "Recode, merge or order categories")
        texts = (name for name in self.table.names if name in self.table.levels and name not in self.table.labels)
        self.column, self.grid = Chooser("Column"), QTableWidget(0, 3)
        self.column.set_choices(self.table.names, next(iter(selected), None) or next(texts, None))
        self.column.activated.connect(self._count)
        self._levels: list[str] = []
        self._counting: Task | None = None
        self.grid.setAccessibleName("Categories")
        self.grid.setHorizontalHeaderLabels(["Category", "Rows", "New name"])
        self.grid.horizontalHeader().setStretchLastSection(True)
        self.grid.horizontalHeader().setDefaultSectionSize(160)
        self.grid.verticalHeader().hide()
        self.grid.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.grid.setEditTriggers(QAbstractItemView.EditTrigger.AllEditTriggers)
        self.grid.itemChanged.connect(self.edited)
        self.up, self.down = button("Move up", lambda: self._move(-1)), button("Move down", lambda: self._move(1))
        hint = "Those with the same new name merge, and one with none is missing. The first is the baseline."
        self.lay_out_above_preview(
            row(self.column, self.up, self.down, grows=self.column), label(hint, "hint"), self.grid
        )
        self.resize(760, 600)
        self._count()

    def _count(self) -> None:
        if self._counting:
            self._counting.cancel()
        self._list(Text(np.zeros(0, np.int32), []))
        table, name = self.table, self.column.value()
        self._counting = self._state.tasks.start(lambda _: as_written(table, name), self._list)

    def _list(self, text: Text) -> None:
        too_many = len(text.levels) > MOST_CATEGORIES
        counted = (
            [] if too_many else [pair for pair in zip(text.levels, text.counts().tolist(), strict=True) if pair[1]]
        )
        self._levels = [level for level, _ in counted]
        self.grid.setRowCount(len(counted))
        for place, (level, count) in enumerate(counted):
            for column, cell in enumerate((level, f"{count:,}", level)):
                item = QTableWidgetItem(cell)
                if column < 2:
                    item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                self.grid.setItem(place, column, item)
        self._forget()
        say(self.error, f"{self.column.value()} has more than {MOST_CATEGORIES:,} values." if too_many else "")

    def _move(self, by: int) -> None:
        here = self.grid.currentRow()
        if here >= 0 and 0 <= here + by < self.grid.rowCount():
            for column in range(3):
                one, other = self.grid.takeItem(here, column), self.grid.takeItem(here + by, column)
                self.grid.setItem(here + by, column, one)
                self.grid.setItem(here, column, other)
            self.grid.setCurrentCell(here + by, 0)

    def _cells(self, column: int) -> list[str]:
        items = (self.grid.item(place, column) for place in range(self.grid.rowCount()))
        return [item.text().strip() if item else "" for item in items]

    def steps(self) -> list[TableStep]:
        name, old, new = protected(self.column.value()), self._cells(0), self._cells(2)
        changes = [
            f"{protected(one)} = {protected(other)}" for one, other in zip(old, new, strict=True) if one != other
        ]
        steps = [TableStep("recode", f"{name}: {', '.join(changes)}")] if changes else []
        order = joined(dict.fromkeys(filter(None, new)))
        return [*steps, TableStep("order", f"{name}: {order}")] if old != self._levels and order else steps

    def done(self, result: int) -> None:
        if self._counting:
            self._counting.cancel()
        super().done(result)
