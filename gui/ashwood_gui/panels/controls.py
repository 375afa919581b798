"""The right column: what to run, how, and the Run and Stop buttons."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtWidgets import QWidget

from ashwood.api import InputError
from ashwood.records.problems import Question, RegressionProblem
from ashwood.records.requests import Request
from ashwood.records.results import LINKED
from ashwood.records.session import DataSet
from ashwood.system.log import log_failure
from ashwood.tables.outcomes import family_of
from ashwood.tables.roles import chosen_columns
from ashwood_gui.pages.page import Page
from ashwood_gui.panels.methods import MethodPanel
from ashwood_gui.panels.roles import RolesPanel
from ashwood_gui.panels.subjects import SubjectsPanel
from ashwood_gui.state import launching
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.layouts import holder, row, scrolling, stack
from ashwood_gui.widgets.text import button, notice, say

type Launch = Callable[[AppState, Sequence[Request]], None]


FOLDS_FOR_PLOTS, FEWEST_ROWS, MOST_CELLS = 5, 50, 200_000


def _needs_folds(data: DataSet) -> bool:
    """ROC curves and risk groups come from held-out predictions, which are quick for a small table."""
    table, roles = data.table, data.roles
    if not (table and roles.response and FEWEST_ROWS <= table.rows <= MOST_CELLS / len(table.names)):
        return False
    groups = chosen_columns(table, roles).groups
    return family_of(table, roles) in LINKED and all(
        len(np.unique(table.stored(name))) > FOLDS_FOR_PLOTS for name in groups
    )


class Controls(Page):
    def __init__(self, state: AppState, question: Question, top: QWidget) -> None:
        super().__init__(state)
        self.methods, self.error = MethodPanel(state, question), notice("error")
        self.run = button("Run", self.launch, "Run the chosen methods (Ctrl+R).")
        self.run.setProperty("kind", "main")
        self.stop = button("Stop", state.stop, "Stop the selected runs, or else all of them (Esc).")
        self.more = stack()
        area = scrolling()
        area.setWidget(holder(stack(top, self.methods, self.more, None, margin=2)))
        self.setLayout(stack(area, self.error, row(self.run, self.stop, grows=self.run), grows=area, margin=4))
        state.tasks.changed.connect(self._enable)

    def _enable(self) -> None:
        self.stop.setEnabled(self.state.runner.busy)

    def refresh(self) -> None:
        self._enable()
        say(self.error, "")

    def requests(self) -> list[Request]:
        raise NotImplementedError

    def launch(self, how: Launch = launching.run) -> None:
        self.refresh()
        try:
            how(self.state, self.requests())
        except InputError as error:
            log_failure("Starting a run", error)
            say(self.error, str(error))


class RegressionControls(Controls):
    def __init__(self, state: AppState) -> None:
        super().__init__(state, "regression", roles := RolesPanel(state))
        self.roles = roles

    def refresh(self) -> None:
        super().refresh()
        self.roles.refresh()
        if data := self.state.data:
            self.methods.suggest_folds(FOLDS_FOR_PLOTS if _needs_folds(data) else 0)
            self.methods.use(RegressionProblem(data.id, data.roles))

    def commit(self) -> None:
        """Have the methods' requests use the roles as they are typed now."""
        self.roles.commit()
        self.refresh()

    def requests(self) -> list[Request]:
        if not self.state.data:
            raise InputError("Open a table first.")
        self.commit()
        return self.methods.requests()


class EvidenceControls(Controls):
    def __init__(self, state: AppState) -> None:
        super().__init__(state, "evidence", subjects := SubjectsPanel(state))
        self.subjects = subjects
        self.widths = button(
            "Prior sensitivity",
            lambda: self.launch(launching.run_widths),
            "Run the models with priors from a quarter to ten times as wide, and plot whether the ranking holds.",
        )
        self.seeds = button(
            "New seeds",
            lambda: self.launch(launching.run_seeds),
            f"Repeat with {launching.REPEATS} new seeds, to see the real scatter beside the quoted errors.",
        )
        self.more.addLayout(row(self.widths, self.seeds))

    def refresh(self) -> None:
        super().refresh()
        self.subjects.refresh()
        if subject := self.state.subject:
            self.methods.use(launching.problem_of(subject))

    def requests(self) -> list[Request]:
        if not (subjects := self.subjects.ticked):
            raise InputError("Make a model, or tick one, first.")
        return [
            replace(request, problem=launching.problem_of(subject))
            for subject in subjects
            for request in self.methods.requests()
        ]
