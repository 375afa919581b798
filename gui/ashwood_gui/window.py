"""The window: the session on the left, results in the middle, and what to run on the right."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QMimeData, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QSplitter, QStackedWidget, QTabWidget

from ashwood_gui import theme
from ashwood_gui.bars import ExampleBar, MessageBar, QueryBar, TaskBar
from ashwood_gui.files.documents import Documents
from ashwood_gui.files.opening import Opener
from ashwood_gui.files.outputs import Outputs
from ashwood_gui.pages.data import DataPage
from ashwood_gui.pages.plots import PlotArea
from ashwood_gui.pages.results import MODEL_PAGE, EvidencePage, ResultsPage
from ashwood_gui.pages.sheets import SheetArea
from ashwood_gui.pages.welcome import Welcome
from ashwood_gui.panels.controls import Controls, EvidenceControls, RegressionControls
from ashwood_gui.panels.session_list import SessionPanel
from ashwood_gui.preferences import preferences
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.layouts import holder, stack

MODEL_SUFFIX = ".model"
DRAIN_SECONDS = 3


def _paths(dropped: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in dropped.urls() if url.isLocalFile()]


class Window(QMainWindow):
    closed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.state = state = AppState(self)
        self._may_close = self._asking = False
        self.documents = Documents(self, state)
        self.opener, self.outputs = Opener(self, state, self.documents.open), Outputs(self, state, self.documents)
        self.messages, self.example_bar, self.task_bar = MessageBar(state), ExampleBar(state), TaskBar(state)
        self.query_bar = QueryBar(state)
        self.welcome, self.session_panel = Welcome(state, self.opener.choose, self.open), SessionPanel(state)
        self.data_page = DataPage(state, lambda: state.attempt(self.opener.change_reading))
        self.regression, self.evidence = ResultsPage(state, "regression"), EvidencePage(state)
        self.regression_controls, self.evidence_controls = RegressionControls(state), EvidenceControls(state)
        self._lay_out()
        self.setAcceptDrops(True)
        state.changed.connect(self._refresh)
        state.page_wanted.connect(self._turn_to)
        self.tabs.currentChanged.connect(self._refresh)
        self.documents.told.connect(self._tell)
        self.outputs.told.connect(self._tell)
        self.outputs.predicted.connect(lambda: self.regression.tables.turn_to("predictions"))
        self._refresh()

    def _lay_out(self) -> None:
        self.tabs, self._right, self._body = QTabWidget(documentMode=True), QStackedWidget(), QStackedWidget()
        self.tabs.setAccessibleName("Data, regression or evidence")
        for page, name in ((self.data_page, "Data"), (self.regression, "Regression"), (self.evidence, "Evidence")):
            self.tabs.addTab(page, name)
        self._right.addWidget(self.regression_controls)
        self._right.addWidget(self.evidence_controls)
        self._right.setMinimumWidth(18 * self.fontMetrics().height())
        self._columns = QSplitter(childrenCollapsible=False)
        for column in (self.session_panel, self.tabs, self._right):
            self._columns.addWidget(column)
        self._columns.setStretchFactor(1, 1)
        self._columns.setSizes([200, 800, 280])
        self._body.addWidget(self.welcome)
        self._body.addWidget(self._columns)
        layout = stack(self.messages, self.query_bar, self.example_bar, self._body, grows=self._body)
        layout.setSpacing(0)
        self.setCentralWidget(holder(layout))
        self.statusBar().addPermanentWidget(self.task_bar)
        self.statusBar().setFixedHeight(self.fontMetrics().height() + 10)
        self.resize(1280, 720)
        self._splitters = {
            "columns": self._columns,
            "regression": self.regression.parts,
            "evidence": self.evidence.parts,
        }
        for name, restore in (
            ("geometry", self.restoreGeometry),
            *((n, s.restoreState) for n, s in self._splitters.items()),
        ):
            if isinstance(saved := preferences().value(name), QByteArray):
                restore(saved)

    @property
    def controls(self) -> Controls:
        for_draws = self.tabs.currentWidget() is self.data_page and self.state.data and self.state.data.reading
        return (
            self.evidence_controls
            if self.tabs.currentWidget() is self.evidence or for_draws
            else self.regression_controls
        )

    @property
    def results(self) -> ResultsPage:
        return self.evidence if self.controls is self.evidence_controls else self.regression

    @property
    def plots(self) -> PlotArea:
        return self.data_page.plot.plots if self.data_page.plot.isVisible() else self.results.plots

    @property
    def sheets(self) -> SheetArea:
        return self.data_page.descriptives.sheets if self.data_page.descriptives.isVisible() else self.results.tables

    def open(self, paths: list[Path]) -> None:
        if models := [path for path in paths if path.suffix == MODEL_SUFFIX]:
            self.evidence_controls.subjects.open_paths(models)
        self.opener.open([path for path in paths if path not in models])

    def apply_theme(self, choice: str | None = None) -> None:
        theme.apply(choice)
        self.state.changed.emit()

    def follow_system(self) -> None:
        self.apply_theme()

    def _tell(self, text: str) -> None:
        self.statusBar().showMessage(text, 6000)

    def _refresh(self) -> None:
        self._body.setCurrentIndex(int(not self.state.is_empty))
        self._right.setCurrentWidget(self.controls)
        self.setWindowTitle(f"{self.documents.name.replace('[*]', '')}[*] – Ashwood")
        self.setWindowModified(self.state.workspace.unsaved)

    def _turn_to(self, page: str) -> None:
        self.messages.hide()
        if page == "model" or (page == "evidence" and self.evidence.page == MODEL_PAGE):
            self.evidence.turn_to(MODEL_PAGE if page == "model" else "overview")
        self.tabs.setCurrentWidget({"data": self.data_page, "regression": self.regression}.get(page, self.evidence))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _paths(event.mimeData()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open(_paths(event.mimeData()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_close:
            self._asking = True
            self.documents.after_saves(lambda: self.documents.when_safe(self._allow_closing))
            self._asking = False
        event.setAccepted(self._may_close)
        if self._may_close:
            preferences().setValue("geometry", self.saveGeometry())
            for name, splitter in self._splitters.items():
                preferences().setValue(name, splitter.saveState())
            preferences().sync()
            self.hide()
            self.state.runner.stop_all()
            self.state.tasks.drain(DRAIN_SECONDS)
            self.documents.recovery.close()
            self.closed.emit()

    def _allow_closing(self) -> None:
        self._may_close = True
        if not self._asking:  # A save has ended since the question was answered.
            self.close()
