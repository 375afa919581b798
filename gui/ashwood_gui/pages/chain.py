"""How a table of posterior draws is read."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from PySide6.QtWidgets import QHeaderView, QLineEdit, QTableWidget, QTableWidgetItem

from ashwood.api import ChainReading, InputError, Table
from ashwood.engine.running import preloading
from ashwood.records.options import describe
from ashwood.records.session import DataSet
from ashwood.tables.names import as_ranges, select_columns
from ashwood_gui.pages.page import Page
from ashwood_gui.state.app_state import AppState
from ashwood_gui.state.tasks import Task
from ashwood_gui.widgets.forms import OptionsForm
from ashwood_gui.widgets.layouts import holder, row, scrolling, stack
from ashwood_gui.widgets.text import PATTERNS, described, label, notice, say

COLUMN_SETTINGS = ("log_posterior", "weight", "chain")
MOST_BOUNDS = 500
CONFIRM = (
    "The draws cannot show whether constants were dropped from the likelihood or the prior, as Stan's ~ and most emcee "
    "scripts do. If the prior is a box that was stored as 0, enter its bounds and tick Box prior. Then tick "
    "Normalized. "
    "Until then the result is doubtful, and stays out of Bayes factors."
)


def _summary(table: Table, reading: ChainReading) -> str:
    from ashwood.engine.evidence.draws import read_draws

    draws = read_draws(table, reading)
    is_suggested = reading.burn_in is None and not reading.nested
    cut = f"{draws.burn_in:.0%} is cut as burn-in{' (suggested)' if is_suggested else ''}"
    return (
        f"{reading.source} format. {cut}, which leaves {len(draws.values):,} draws in "
        f"{draws.chain[-1] + 1:,} chain(s), "
        f"taken as {draws.block[-1] + 1:,} blocks. R-hat {draws.mixing.r_hat:.3f}; effective sample size "
        f"{draws.effective_size:,.0f}."
    )


class ChainPage(Page):
    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._data: DataSet | None = None
        self._check: Task | None = None
        self.summary, self.error, self.confirm = label(kind="headline"), notice("error"), notice("note")
        self._area = scrolling()
        self.parameters, self.bounds = QLineEdit(), QTableWidget(0, 2)
        described(self.parameters, "Parameters", f"The sampled parameters, without derived ones. {PATTERNS}")
        described(self.bounds, "Bounds", "The ends of each parameter's prior. Leave an open end empty.")
        self.bounds.setHorizontalHeaderLabels(["Lower bound", "Upper bound"])
        self.bounds.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.parameters.editingFinished.connect(self._edited)
        self.bounds.itemChanged.connect(self._edited)
        parts = row(self._area, stack(label("Parameters"), self.parameters, self.bounds))
        self.setLayout(stack(self.summary, self.confirm, self.error, body := holder(parts), grows=body))

    def refresh(self) -> None:
        data = self.state.subject
        if data is self._data or not isinstance(data, DataSet) or not (reading := data.reading):
            return
        self._data, names = data, data.table.names if data.table else ()
        options = [
            replace(item, kind="choice", choices=names) if item.name in COLUMN_SETTINGS and names else item
            for item in describe(ChainReading, only_documented=True)
        ]
        self.form = OptionsForm(options, asdict(reading), blank="not set")
        self.form.edited.connect(self._edited)
        self._area.setWidget(holder(stack(self.form, None)))
        self.parameters.setText(as_ranges(data.table, reading.parameters) if data.table else "")
        self._show_bounds(reading)
        self._start_check(data)

    def _show_bounds(self, reading: ChainReading) -> None:
        self._bounded = reading.parameters[:MOST_BOUNDS]
        self.bounds.blockSignals(True)
        self.bounds.setRowCount(len(self._bounded))
        self.bounds.setVerticalHeaderLabels(list(self._bounded))
        for place, name in enumerate(self._bounded):
            for side, end in enumerate(reading.bounds.get(name, (-np.inf, np.inf))):
                self.bounds.setItem(place, side, QTableWidgetItem(repr(end) if np.isfinite(end) else ""))
        self.bounds.blockSignals(False)

    def _typed_bounds(self) -> dict[str, tuple[float, float]]:
        bounds: dict[str, tuple[float, float]] = {}
        for place, name in enumerate(self._bounded):
            low, high = (str(self.bounds.model().index(place, side).data() or "").strip() for side in (0, 1))
            try:
                bounds |= {name: (float(low or "-inf"), float(high or "inf"))} if low or high else {}
            except ValueError:
                raise InputError(f"The bounds of {name} must be numbers, with a point as the decimal mark.") from None
        return bounds

    def _edited(self) -> None:
        if not ((data := self._data) and data.table and data.reading):
            return
        try:
            changes: dict[str, Any] = self.form.values() | {"bounds": self._typed_bounds()}
            if self.parameters.isModified():
                changes["parameters"] = select_columns(data.table, self.parameters.text())
        except InputError as error:
            return say(self.error, str(error))
        reading = replace(data.reading, **changes)
        self._data = replace(self.state.session.tables[data.id], reading=reading)
        if reading.parameters != data.reading.parameters:
            self._show_bounds(reading)
        self.state.workspace.put(self._data)
        self._start_check(self._data)

    def _start_check(self, data: DataSet) -> None:
        table, reading = data.table, data.reading
        if self._check:
            self._check.cancel()
        say(self.error, "")
        say(self.confirm, "" if reading and reading.normalized else CONFIRM)
        self.summary.setText("Reading the draws…" if table else "This copy of the session does not hold the draws.")
        if table and reading:
            self._check = self.state.tasks.start(
                lambda _: _summary(table, reading), self.summary.setText, self._failed, needs=preloading.FOR_EVIDENCE
            )

    def _failed(self, message: str) -> None:
        self.summary.clear()
        say(self.error, message)
