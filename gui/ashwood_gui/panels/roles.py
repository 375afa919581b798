"""The roles of a table's columns, by name."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QLineEdit, QWidget

from ashwood.api import InputError, listing
from ashwood.records.options import describe
from ashwood.records.problems import Roles
from ashwood.records.session import DataSet
from ashwood.tables.names import as_ranges, select_columns
from ashwood.tables.roles import chosen_columns, named_groups, with_role
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.forms import Chooser, Fold, OptionsForm, add_row, form_layout
from ashwood_gui.widgets.layouts import holder, stack
from ashwood_gui.widgets.text import PATTERNS, described, label, notice, say

SINGLE = {
    "response": ("Response", "The column to explain."),
    "errors": ("Errors", "Each row's known noise sd. The noise is then held at these values."),
    "weights": ("Weights", "Each row's relative precision. The overall noise level is still estimated."),
    "id": ("ID", "Names the rows, and is never a predictor."),
}
SEVERAL = {
    "predictors": (
        "Predictors",
        "Left empty: every column of numbers or categories with no other role.",
        "all other columns",
    ),
    "covariates": ("Covariates", "Adjusted for, without shrinkage. They may be text.", "none"),
    "groups": (
        "Groups",
        "Their rows share a random level. Left empty: any repeated IDs. Or type none.",
        "repeated IDs",
    ),
    "ignored": ("Ignore", "Columns to leave out.", "none"),
}


class RolesPanel(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._shown: DataSet | None = None
        self.choosers = {
            role: Chooser(name, help, "Choose…" if role == "response" else "none")
            for role, (name, help) in SINGLE.items()
        }
        self.lists = {role: QLineEdit(placeholderText=empty, maxLength=2**26) for role, (*_, empty) in SEVERAL.items()}
        for role, chooser in self.choosers.items():
            chooser.activated.connect(partial(self._chosen, role))
        for role, (name, help, _) in SEVERAL.items():
            described(self.lists[role], name, f"{help} {PATTERNS}")
            self.lists[role].editingFinished.connect(self._typed)
        self.switches = OptionsForm(describe(Roles, only_documented=True))
        self.switches.edited.connect(self._switched)
        self.count, self.error = label(kind="hint"), notice("error")
        usual, rare = form_layout(), form_layout()
        for role in ("response", "predictors", "covariates", "groups", "errors", "weights", "id", "ignored"):
            add_row(usual if usual.rowCount() < 4 else rare, self.choosers.get(role) or self.lists[role])
        more = Fold("More roles", holder(stack(rare, self.switches)))
        self.setLayout(stack(label("Roles", "heading"), usual, self.error, self.count, more))

    def refresh(self) -> None:
        data, old = self._state.data, self._shown
        self.setEnabled(bool(data and data.table))
        if data is old or not data or not (table := data.table):
            return
        self._shown = data
        if not old or old.table is not table:  # Genotypes come last, since no one looks for a response among them.
            genotypes = set(table.genome.names if table.genome else ())
            self._names = sorted(table.names, key=genotypes.__contains__)
        for role, chooser in self.choosers.items():
            chooser.set_choices(self._names, getattr(data.roles, role))
        for role, field in self.lists.items():
            field.setText(as_ranges(table, getattr(data.roles, role) or ()))
        if data.roles.groups == ():
            self.lists["groups"].setText("none")
        self.switches.set_values(asdict(replace(data.roles, predictors=None, ignored=())))
        chosen = chosen_columns(table, data.roles)
        grouped = f", grouped by {listing(chosen.groups, 2)}" if chosen.groups else ""
        self.count.setText(f"{len(chosen.predictors):,} predictors, {table.rows:,} rows{grouped}")
        say(self.error, "")

    def _chosen(self, role: str, _: int) -> None:
        if (data := self._state.data) and data.table:
            name = self.choosers[role].value()
            self._state.set_roles(with_role(data.table, data.roles, [name] if name else [], role))

    def commit(self) -> None:
        """Take in whatever has been typed. Raises InputError if it names no column."""
        data = self._state.data
        typed = {role: field.text() for role, field in self.lists.items() if field.isModified()}
        if not (data and data.table and typed):
            return
        roles = data.roles
        for role, text in typed.items():
            if role == "groups":
                names = named_groups(data.table, text)
                roles = replace(with_role(data.table, roles, names, role), groups=names if text.strip() else None)
                continue
            names = select_columns(data.table, text)
            cleared: dict[str, Any] = {role: (names or None) if role == "predictors" else ()}
            roles = replace(roles, **cleared)
            roles = roles if role == "predictors" else with_role(data.table, roles, names, role)
        self._shown = replace(data)  # So that the fields are written afresh.
        self._state.set_roles(roles)
        self.refresh()

    def _typed(self) -> None:
        try:
            self.commit()
        except InputError as error:
            say(self.error, str(error))

    def _switched(self) -> None:
        if data := self._state.data:
            self._state.set_roles(replace(data.roles, **self.switches.values()))
