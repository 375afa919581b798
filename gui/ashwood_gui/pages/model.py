"""A model's text, with what Ashwood reads in it and curves drawn from its prior."""

from dataclasses import replace

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QSplitter

from ashwood.api import InputError, Table, listing
from ashwood.engine.running import preloading
from ashwood.models.preview import Preview, preview
from ashwood.models.syntax import ModelError
from ashwood.records.problems import ModelText
from ashwood.views.evidence.figures import curve_figure
from ashwood.wording import sentences
from ashwood_gui.pages.page import Page
from ashwood_gui.pages.plots import PlotArea
from ashwood_gui.state.app_state import AppState
from ashwood_gui.state.tasks import Task
from ashwood_gui.widgets.code_editor import CodeEditor
from ashwood_gui.widgets.forms import Chooser
from ashwood_gui.widgets.layouts import holder, row, stack
from ashwood_gui.widgets.text import label, notice, say

PAUSE_MILLISECONDS = 300


def _checked(text: str, table: Table | None) -> Preview | InputError:
    try:
        return preview(text, table)
    except InputError as error:
        return error


class ModelPage(Page):
    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._model: ModelText | None = None
        self._loaded = ""
        self._check: Task | None = None
        self.editor, self.plots = CodeEditor(), PlotArea(state)
        self.name, self.outline = label(kind="heading"), label(kind="hint")
        self.error, self.warnings = notice("error"), notice("warning")
        self.table = Chooser("Table", "The table whose columns this model uses.", "No table")
        self.table.setMinimumContentsLength(22)
        self.table.activated.connect(self._edited)
        self.editor.textChanged.connect(self._edited)
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._start_check)
        top = row(self.name, label("Table", wrap=False), self.table, grows=self.name)
        parts = QSplitter(Qt.Orientation.Vertical)
        parts.addWidget(holder(stack(top, self.editor, self.error, self.warnings, self.outline, grows=self.editor)))
        parts.addWidget(self.plots)
        parts.setSizes([1000, 1000])
        self.setLayout(stack(parts))

    def refresh(self) -> None:
        model, old = self.state.subject, self._model
        if not isinstance(model, ModelText):
            return
        tables = {key: entry.name for key, entry in self.state.session.tables.entries.items() if not entry.holds_draws}
        self._tables = ["", *tables]
        self.table.set_choices(list(tables.values()))
        self.table.setCurrentIndex(self._tables.index(model.table) if model.table in tables else 0)
        self.name.setText(model.name)
        self._model = None  # Loading and highlighting the text signal a change, and are no edit.
        self.editor.use_columns(self.state.data.table.names if self.state.data and self.state.data.table else ())
        if is_new := old is None or (old.id, old.text) != (model.id, model.text):
            self.editor.setPlainText(model.text)
        self._model, self._loaded = model, self.editor.toPlainText() if is_new else self._loaded
        if is_new or (old and old.table != model.table):
            self._start_check()

    def _edited(self) -> None:
        if old := self._model:
            typed, before = self.editor.toPlainText(), self._loaded  # Qt changes some spaces and line ends as it loads.
            self._loaded = typed
            model = replace(
                old, text=old.text if typed == before else typed, table=self._tables[self.table.currentIndex()]
            )
            if model != old:
                self._model = model
                self.state.workspace.put(model)
                self._pause.start()

    def _start_check(self) -> None:
        if self._check:
            self._check.cancel()
        if not (model := self._model) or not model.text.strip():
            return self._show(None)
        data = self.state.session.tables.get(model.table)
        if data and data.table is None:
            return self._show(None)
        table = data.table if data else None
        self._check = self.state.tasks.start(
            lambda _: _checked(model.text, table), self._show, needs=preloading.FOR_MODELS
        )

    def _show(self, found: Preview | InputError | None) -> None:
        read = found if isinstance(found, Preview) else None
        self.editor.mark(found.place if isinstance(found, ModelError) else None)
        say(self.error, str(found) if isinstance(found, InputError) else "")
        say(self.warnings, "\n".join(sentences(read.warnings)) if read else "")
        lists = (("Data", read.columns), ("Parameters", read.parameters)) if read else ()
        self.outline.setText("\n".join(f"{kind}: {listing(names, 20) or 'none'}" for kind, names in lists))
        curves, data = read.prior_curves if read else None, self.state.data
        self.plots.show_figures(
            [curve_figure("Curves drawn from the prior", curves, 0, data.table if data else None)] if curves else []
        )
