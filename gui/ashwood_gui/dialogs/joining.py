"""Joins two tables of the session by an ID column."""

from contextlib import suppress

from PySide6.QtWidgets import QWidget

from ashwood.api import InputError, Table
from ashwood.records.catalogue import new_id
from ashwood.records.session import DataSet
from ashwood.tables.roles import guessed_roles
from ashwood_gui.dialogs.dialog import Dialog
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.forms import Chooser, add_row, form_layout
from ashwood_gui.widgets.text import label


def _joined(name: str, left: Table, right: Table, keys: tuple[str, str] | None) -> DataSet:
    from ashwood.tables.joining import join_tables

    table = join_tables(left, right, keys)
    return DataSet(new_id(), name, table, guessed_roles(table))


class JoinDialog(Dialog):
    def __init__(self, parent: QWidget, state: AppState) -> None:
        found = [entry for entry in state.session.tables.entries.values() if entry.has_data and not entry.holds_draws]
        if len(found) < 2:
            raise InputError("Open both tables first, then join them.")
        super().__init__(parent, "Join two tables", "Join")
        self._state, self._tables = state, found
        self.tables = [Chooser(f"{side} table") for side in ("First", "Second")]
        self.keys = [Chooser("Its ID column", blank="automatic") for _ in self.tables]
        form = form_layout()
        for side, (table, key) in enumerate(zip(self.tables, self.keys, strict=True)):
            table.set_choices([entry.name for entry in found])
            table.setCurrentIndex(len(found) - 2 + side)
            table.currentIndexChanged.connect(self._list_keys)
            add_row(form, table)
            add_row(form, key)
        self._list_keys()
        self.lay_out(label("The result keeps the rows whose IDs are in both, and reports the others.", "hint"), form)
        self.setMinimumWidth(420)

    def _chosen(self, chooser: Chooser) -> tuple[str, Table]:
        data = self._state.session.tables[self._tables[chooser.currentIndex()].id]
        if data.table is None:
            raise InputError(data.about)  # It is damaged.
        return data.name, data.table

    def _list_keys(self) -> None:
        for table, key in zip(self.tables, self.keys, strict=True):
            with suppress(InputError):  # Joining will say so.
                key.set_choices(self._chosen(table)[1].names, key.value())

    def act(self) -> None:
        (first, left), (second, right) = map(self._chosen, self.tables)
        if left is right:
            raise InputError("Choose two different tables.")
        one, other = (key.value() for key in self.keys)
        keys = (one or other, other or one) if one or other else None
        self._state.tasks.start(
            lambda _: _joined(f"{first} + {second}", left, right, keys), self._state.add_data, label="Joining"
        )
