"""The Regression and Evidence tabs: a sentence, plots and tables for the selected runs."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget

from ashwood.engine.sessions import changed_reading
from ashwood.engine.workspace import out_of_date
from ashwood.records.requests import ModelText
from ashwood.records.session import Run
from ashwood.views import evidence_figures, regression_figures, sheets
from ashwood.views.figures import MOST_OVERLAID, Figure, Maker
from ashwood.views.replay import at_frame
from ashwood.views.scene import Scene
from ashwood.views.sentences import comparison_headline, headline
from ashwood_gui import launching, theme
from ashwood_gui.hub import Hub
from ashwood_gui.pages.chain import ChainPage
from ashwood_gui.pages.model import ModelPage
from ashwood_gui.pages.page import Page
from ashwood_gui.pages.plots import PlotArea
from ashwood_gui.pages.replay import Replay
from ashwood_gui.pages.sheets import SheetArea, tab_bar
from ashwood_gui.widgets.layouts import holder, row, stack
from ashwood_gui.widgets.text import button, label, notice, say

MOST_WARNINGS = 2
OUT_OF_DATE = "The roles, the model or the reading have changed since this run. It still shows what it was made from."


class ResultsPage(Page):
    """The first of the selected runs leads, and the others are laid over it."""

    def __init__(self, hub: Hub, regression: bool) -> None:
        super().__init__(hub)
        self._regression, self._runs = regression, list[Run]()
        self._figures = regression_figures.PAGES if regression else evidence_figures.PAGES
        self._kept: dict[Maker, tuple[object, list[Figure]]] = {}
        self._state: tuple[object, ...] = ()
        self.headline, self.warnings, self._empty = label(kind="headline"), notice("warning"), label(kind="hint")
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.mend = button("Apply the fix and run", self._mend, "Change the reading as the warning suggests.")
        self.tabs, self.plots, self.replay, self.tables = tab_bar("Plots"), PlotArea(hub), Replay(), SheetArea(hub)
        for name in [*["Model"] * (not regression), *self._figures]:
            self.tabs.addTab(name)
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
        hub.runner.frame.connect(self._frame)

    @property
    def page(self) -> str:
        return self.tabs.tabText(self.tabs.currentIndex())

    def turn_to(self, page: str) -> None:
        self.tabs.setCurrentIndex([self.tabs.tabText(index) for index in range(self.tabs.count())].index(page))

    def _turned(self) -> None:
        self._state = ()
        self._changed()

    def refresh(self) -> None:
        self._body.setCurrentIndex(0)
        session, ids = self.hub.session, self.hub.shown_runs(self._regression)
        at_hand = self.hub.at_hand(ids, "showing", self._changed)
        runs = [session.runs[key] for key in ids] if at_hand else []
        stale = bool(runs) and out_of_date(session, runs[0])
        state = (*runs, at_hand, session.prior_odds, stale, id(theme.colours()))
        if state == self._state:
            return
        self._state, self._runs, self._kept = state, runs, {}
        scene, live = Scene(session, tuple(runs)), any(run.status == "running" for run in runs)
        chosen = {run.id: run for run in runs}
        ordered = Scene(session, tuple(chosen[key] for key in session.runs if key in chosen))
        self._describe(scene, stale)
        made = [
            make(ordered if make in sheets.OF_ALL_RUNS else scene) for make in (*sheets.SHEETS, sheets.details) if runs
        ]
        self.tables.lead = runs[0].name if len(runs) > 1 else ""
        self.tables.show_sheets([sheet for sheet in made if sheet])
        paths = [run.trace.paths.iterations for run in self._overlaid() if run.trace.paths and not live]
        self.replay.offer(max(paths, key=lambda iterations: iterations[-1], default=None))
        self._draw()
        if not at_hand:
            self._empty.setText("These runs have yet to be read from the session's file.")

    def _describe(self, scene: Scene, stale: bool) -> None:
        lead = scene.runs[0] if scene.runs else None
        sentence = f"{lead.name}. " * (len(scene.runs) > 1) + headline(lead, scene.truth(lead)) if lead else ""
        self.headline.setText(comparison_headline(scene.compared) or sentence)
        warnings = [*lead.warnings, *[OUT_OF_DATE] * stale] if lead else []
        warnings += dict.fromkeys(warning for item in scene.compared for warning in item.warnings)
        others = [run for run in scene.runs[1:] if not run.trusted and run.status != "running"]
        warnings += [f"{run.name}: {headline(run)}" for run in others[:MOST_OVERLAID]]
        more = [f"And {len(warnings) - MOST_WARNINGS} more: see Details."] * (len(warnings) > MOST_WARNINGS)
        say(self.warnings, " ".join(["\n".join(warnings[:MOST_WARNINGS]), *more]))
        self.plots.caption = " ".join(warnings)
        self.mend.setVisible(bool(lead and lead.evidence and lead.evidence.suggested and not stale))

    def _overlaid(self) -> list[Run]:
        if not self._regression:
            return self._runs
        responses = [(run.request.table, run.request.roles and run.request.roles.response) for run in self._runs]
        return [run for run, own in zip(self._runs, responses, strict=True) if own == responses[0]][:MOST_OVERLAID]

    def _frame(self) -> None:
        if self.isVisible() and self.page != "Model" and any(run.status == "running" for run in self._runs):
            self._draw()

    def _draw(self) -> None:
        session, iteration = self.hub.session, self.replay.iteration
        runs = [self.hub.runner.current(run) for run in self._overlaid()]
        if iteration is not None and (data := session.tables.get(runs[0].request.table)):
            runs = [at_frame(run, data.table, iteration) for run in runs]
        scene, live = Scene(session, tuple(runs)), any(run.status == "running" for run in runs)
        figures = [figure for make in self._figures[self.page] for figure in self._made(make, scene)] if runs else []
        self._area.setCurrentIndex(int(not figures))
        self.plots.show_figures(figures, live or iteration is not None)
        nothing = "Working…" if live else "These runs have nothing to show on this page."
        self._empty.setText(nothing if runs else "Choose a method on the right, and press Run.")

    def _made(self, make: Maker, scene: Scene) -> list[Figure]:
        """While a solver runs, most frames bring only longer curves, and the other figures stand."""
        state = [(run.id, run.regression, run.trace.paths) for run in scene.runs]
        if make in regression_figures.OF_CURVES or not self._regression or self._kept.get(make, (None,))[0] != state:
            self._kept[make] = state, make(scene)
        return self._kept[make][1]

    def _point_picked(self, name: str) -> None:
        self.plots.mark(name)
        self.tables.pick_coefficient(name)

    def _mend(self) -> None:
        run = self._runs[0]
        data = self.hub.session.tables[run.request.table]
        if not (run.evidence and data.reading and data.table):
            return self.hub.complain("This copy of the session does not hold the draws.")
        data = replace(data, reading=changed_reading(data.table, data.reading, run.evidence.suggested))
        self.hub.workspace.put(data)
        self.hub.attempt(lambda: launching.run(self.hub, [launching.about(data, run.request)]))


class EvidencePage(ResultsPage):
    """Its first page is the model itself, or the reading of a chain."""

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub, regression=False)
        self.model, self.chain = ModelPage(hub), ChainPage(hub)
        self._none = label("There is no model yet. Make one on the right, from a template or by typing.", "hint")
        self._none.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for page in (self.model, self.chain, self._none):
            self._body.addWidget(page)

    def refresh(self) -> None:
        if self.page != "Model":
            return super().refresh()
        subject = self.hub.subject
        self._runs = []
        self._body.setCurrentWidget(
            self.model if isinstance(subject, ModelText) else self.chain if subject else self._none
        )
