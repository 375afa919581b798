"""The Regression and Evidence tabs: a sentence, plots and tables for the selected runs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget

from ashwood.engine.inputs.places import changed_reading
from ashwood.records.problems import ModelText, Question, RegressionProblem
from ashwood.records.provenance import out_of_date
from ashwood.records.results import EvidenceResult
from ashwood.records.session import Run
from ashwood.views.evidence.sentences import comparison_headline, comparison_warnings
from ashwood.views.figures import MOST_OVERLAID, Figure, FigureMaker
from ashwood.views.regression import figures as regression_figures
from ashwood.views.regression.replay import at_frame
from ashwood.views.results import PAGES, headline, sheets_of_all, sheets_of_run
from ashwood.views.selection import RunSelection
from ashwood.views.sheets import details
from ashwood.wording import sentences
from ashwood_gui import theme
from ashwood_gui.pages.chain import ChainPage
from ashwood_gui.pages.model import ModelPage
from ashwood_gui.pages.page import Page
from ashwood_gui.pages.plots import PlotArea
from ashwood_gui.pages.replay import Replay
from ashwood_gui.pages.sheets import SheetArea, tab_bar
from ashwood_gui.state import launching
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.layouts import holder, row, stack
from ashwood_gui.widgets.text import button, label, notice, say

MOST_WARNINGS = 2
MODEL_PAGE = "model"
OUT_OF_DATE = "The roles, the model or the reading have changed since this run. It still shows what it was made from."


def _response(run: Run) -> tuple[str, str] | None:
    return (run.problem.table, run.problem.roles.response) if isinstance(run.problem, RegressionProblem) else None


def _suggested(run: Run) -> dict[str, Any]:
    return run.result.suggested if isinstance(run.result, EvidenceResult) else {}


class ResultsPage(Page):
    """The first of the selected runs leads, and the others are laid over it."""

    def __init__(self, state: AppState, question: Question, first_pages: Sequence[str] = ()) -> None:
        """`first_pages` come before those of the figures, and are for a subclass to fill."""
        super().__init__(state)
        self.question, self._runs = question, list[Run]()
        self._figures = PAGES[question]
        self._pages = [*first_pages, *self._figures]
        self._kept: dict[FigureMaker, tuple[object, list[Figure]]] = {}
        self._showing: tuple[object, ...] = ()
        self.headline, self.warnings, self._empty = label(kind="headline"), notice("warning"), label(kind="hint")
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.mend = button("Apply the fix and run", self._mend, "Change the reading as the warning suggests.")
        self.tabs, self.plots, self.replay, self.tables = tab_bar("Plots"), PlotArea(state), Replay(), SheetArea(state)
        for page in self._pages:
            self.tabs.addTab(page.capitalize())
        self._area = QStackedWidget()
        self._area.addWidget(self.plots)
        self._area.addWidget(self._empty)
        self.parts = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.parts.addWidget(holder(stack(self._area, self.replay, grows=self._area)))
        self.parts.addWidget(self.tables)
        self.parts.setSizes([2500, 1000])
        warnings = row(self.warnings, self.mend, grows=self.warnings)
        self._body = QStackedWidget()
        self._body.addWidget(holder(stack(self.headline, warnings, self.parts, grows=self.parts)))
        self.setLayout(stack(self.tabs, self._body, grows=self._body, margin=6))
        self.tabs.currentChanged.connect(self._turned)
        self.replay.moved.connect(self._draw)
        self.plots.picked.connect(self._point_picked)
        self.tables.coefficient_picked.connect(self.plots.mark)
        state.runner.frame.connect(self._frame)

    @property
    def page(self) -> str:
        return self._pages[self.tabs.currentIndex()]

    def turn_to(self, page: str) -> None:
        self.tabs.setCurrentIndex(self._pages.index(page))

    def _turned(self) -> None:
        self._showing = ()
        self._changed()

    def refresh(self) -> None:
        self._body.setCurrentIndex(0)
        session, ids = self.state.session, self.state.shown_runs(self.question)
        are_read = self.state.ensure_read(ids, "showing", self._changed)
        runs = [session.runs[key] for key in ids] if are_read else []
        stale = bool(runs) and out_of_date(session, runs[0].problem)
        showing = (*runs, are_read, session.prior_odds, stale, id(theme.colours()))
        if showing == self._showing:
            return
        self._showing, self._runs, self._kept = showing, runs, {}
        selection, live = RunSelection(session, tuple(runs)), any(run.status == "running" for run in runs)
        chosen = {run.id: run for run in runs}
        ordered = RunSelection(session, tuple(chosen[key] for key in session.runs if key in chosen))
        self._describe(selection, stale)
        sheets = [*sheets_of_all(ordered), *sheets_of_run(selection, runs[0]), details(runs[0])] if runs else []
        self.tables.lead = runs[0].name if len(runs) > 1 else ""
        self.tables.show_sheets(sheets)
        paths = [run.trace.paths.iterations for run in self._overlaid() if run.trace.paths and not live]
        self.replay.set_iterations(max(paths, key=lambda iterations: iterations[-1], default=None))
        self._draw()
        if not are_read:
            self._empty.setText("These runs have yet to be read from the session's file.")

    def _describe(self, selection: RunSelection, stale: bool) -> None:
        lead = selection.runs[0] if selection.runs else None
        opening = headline(lead, selection.truth(lead)) if lead else ""
        if lead and len(selection.runs) > 1:
            opening = f"{lead.name}. {opening}"
        self.headline.setText(comparison_headline(selection.compared) or opening)
        warnings = [OUT_OF_DATE] if stale else []
        warnings += sentences(lead.warnings) if lead else []
        warnings += comparison_warnings(selection.compared)
        others = [run for run in selection.runs[1:] if not run.trusted and run.status != "running"]
        warnings += [f"{run.name}: {headline(run)}" for run in others[:MOST_OVERLAID]]
        more = [f"And {len(warnings) - MOST_WARNINGS} more: see Details."] if len(warnings) > MOST_WARNINGS else []
        say(self.warnings, " ".join(["\n".join(warnings[:MOST_WARNINGS]), *more]))
        self.plots.caption = " ".join(warnings)
        self.mend.setVisible(bool(lead and _suggested(lead) and not stale))

    def _overlaid(self) -> list[Run]:
        """Regressions share their plots only if they explain one response."""
        if self.question != "regression":
            return self._runs
        return [run for run in self._runs if _response(run) == _response(self._runs[0])][:MOST_OVERLAID]

    def _frame(self) -> None:
        if self.isVisible() and self.page in self._figures and any(run.status == "running" for run in self._runs):
            self._draw()

    def _draw(self) -> None:
        session, iteration = self.state.session, self.replay.iteration
        runs = [self.state.runner.current(run) for run in self._overlaid()]
        if iteration is not None and (data := session.tables.get(runs[0].problem.table)):
            runs = [at_frame(run, data.table, iteration) for run in runs]
        selection, live = RunSelection(session, tuple(runs)), any(run.status == "running" for run in runs)
        figures = (
            [figure for make in self._figures[self.page] for figure in self._made(make, selection)] if runs else []
        )
        self._area.setCurrentIndex(int(not figures))
        self.plots.show_figures(figures, live or iteration is not None)
        nothing = "Working…" if live else "These runs have nothing to show on this page."
        self._empty.setText(nothing if runs else "Choose a method on the right, and press Run.")

    def _made(self, make: FigureMaker, selection: RunSelection) -> list[Figure]:
        """While a solver runs, most frames bring only longer curves, and the other figures stand."""
        drawn_from = [(run.id, run.result, run.trace.paths) for run in selection.runs]
        if (
            make in regression_figures.OF_CURVES
            or self.question != "regression"
            or self._kept.get(make, (None,))[0] != drawn_from
        ):
            self._kept[make] = drawn_from, make(selection)
        return self._kept[make][1]

    def _point_picked(self, name: str) -> None:
        self.plots.mark(name)
        self.tables.pick_coefficient(name)

    def _mend(self) -> None:
        run = self._runs[0]
        data = self.state.session.tables[run.problem.table]
        if not (data.reading and data.table):
            return self.state.complain("This copy of the session does not hold the draws.")
        data = replace(data, reading=changed_reading(data.table, data.reading, _suggested(run)))
        self.state.workspace.put(data)
        self.state.attempt(
            lambda: launching.run(self.state, [replace(run.request, problem=launching.problem_of(data))])
        )


class EvidencePage(ResultsPage):
    """Its first page is the model itself, or the reading of a chain."""

    def __init__(self, state: AppState) -> None:
        super().__init__(state, "evidence", [MODEL_PAGE])
        self.model, self.chain = ModelPage(state), ChainPage(state)
        self._none = label("There is no model yet. Make one on the right, from a template or by typing.", "hint")
        self._none.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for page in (self.model, self.chain, self._none):
            self._body.addWidget(page)

    def refresh(self) -> None:
        if self.page != MODEL_PAGE:
            return super().refresh()
        subject = self.state.subject
        self._runs = []
        self._body.setCurrentWidget(
            self.model if isinstance(subject, ModelText) else self.chain if subject else self._none
        )
