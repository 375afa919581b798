"""The roles of a table's columns, by name."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QLineEdit, QWidget

from ashwood.api import Family, InputError, Table, listing
from ashwood.records.options import describe
from ashwood.records.problems import Roles
from ashwood.records.session import DataSet
from ashwood.tables.names import as_ranges, select_columns
from ashwood.tables.outcomes import asked_family, event_choices, looks_like_counts, with_family
from ashwood.tables.roles import chosen_columns, named_groups, with_role
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.forms import Chooser, Fold, OptionsForm, add_row, form_layout
from ashwood_gui.widgets.layouts import holder, stack
from ashwood_gui.widgets.text import PATTERNS, button, described, label, notice, say

SINGLE = {
    "response": ("Response", "The column to explain."),
    "event": ("Status", "1 where the time ended in the event, and 0 where it was censored."),
    "exposure": ("Exposure", "The time, area or size that each count is in proportion to."),
    "errors": ("Errors", "Each row's known noise sd. The noise is then held at these values."),
    "weights": ("Weights", "Each row's relative precision. The overall noise level is still estimated."),
    "id": ("ID", "Names the rows, and is never a predictor."),
}
FAMILIES: dict[Family, str] = {
    "auto": "Automatic",
    "normal": "Normal",
    "student": "Normal, with outliers",
    "binary": "Yes or no",
    "ordinal": "Ordered ratings",
    "count": "Counts",
    "survival": "Survival times",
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
        options = {option.name: option for option in describe(Roles, only_documented=True)}
        self.family = Chooser("Family", options.pop("family").help)
        self.family.set_choices(list(FAMILIES.values()))
        self.family.activated.connect(lambda index: self._set_family(list(FAMILIES)[index]))
        self.positive = Chooser("Event", "The value that is the event.", "automatic")
        self.positive.activated.connect(self._set_positive)
        self.suggestion = button("These look like counts: fit them so", lambda: self._set_family("count"))
        self.interactions, self.switches = (
            OptionsForm([options.pop("interactions")]),
            OptionsForm(list(options.values())),
        )
        for form in (self.interactions, self.switches):
            form.edited.connect(self._switched)
        self.count, self.error = label(kind="hint"), notice("error")
        usual, rare = form_layout(), form_layout()
        fields: dict[str, QWidget] = {**self.choosers, **self.lists, "family": self.family, "positive": self.positive}
        for role in ("response", "family", "event", "positive", "exposure", "predictors", "covariates", "groups"):
            add_row(usual, fields[role])
        for role in ("errors", "weights", "id", "ignored"):
            add_row(rare, fields[role])
        usual.insertRow(2, self.suggestion)
        self._usual = usual
        self._show_family(None, Roles())
        more = Fold("More roles", holder(stack(rare, self.switches)))
        self.setLayout(stack(label("Roles", "heading"), usual, self.interactions, self.error, self.count, more))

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
        for form in (self.interactions, self.switches):
            form.set_values({name: getattr(data.roles, name) for name in form.fields})
        self._show_family(table, data.roles)
        chosen = chosen_columns(table, data.roles)
        grouped = f", grouped by {listing(chosen.groups, 2)}" if chosen.groups else ""
        self.count.setText(f"{len(chosen.predictors):,} predictors, {table.rows:,} rows{grouped}")
        say(self.error, "")

    def _show_family(self, table: Table | None, roles: Roles) -> None:
        """Each family's own roles show only with it."""
        family, is_known = asked_family(roles), bool(table and roles.response)
        self.family.choose(FAMILIES[family if roles.event or roles.exposure else roles.family])
        self.positive.set_choices(event_choices(table, roles) if table and is_known else [], roles.positive)
        for field, is_shown in (
            (self.choosers["event"], family == "survival"),
            (self.choosers["exposure"], family == "count"),
            (self.positive, bool(self.positive.names)),
            (
                self.suggestion,
                bool(table and is_known and family == "auto" and looks_like_counts(table, roles.response)),
            ),
        ):
            self._usual.setRowVisible(field, is_shown)

    def _set_family(self, family: Family) -> None:
        if data := self._state.data:
            self._state.set_roles(with_family(data.roles, family))

    def _set_positive(self, _: int) -> None:
        if data := self._state.data:
            self._state.set_roles(replace(data.roles, positive=self.positive.value()))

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
            self._state.set_roles(replace(data.roles, **self.switches.values(), **self.interactions.values()))
