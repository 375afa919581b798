"""What can be made from a session or a run: a report, a chain's files, predictions, and text that reproduces it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from ashwood.api import ImportSettings, InputError
from ashwood.engine import warming
from ashwood.engine.files import open_table
from ashwood.records.results import Prediction
from ashwood.records.session import Run
from ashwood.storage.atomic import write_text
from ashwood.views import reproduce
from ashwood.views.chain_export import export_chain
from ashwood.views.report import report
from ashwood_gui.dialogs.sharing import SharingDialog
from ashwood_gui.documents import Documents
from ashwood_gui.hub import Hub
from ashwood_gui.opening import KINDS
from ashwood_gui.plots.export import draw
from ashwood_gui.tasks import Task
from ashwood_gui.widgets import prompts

if TYPE_CHECKING:
    from ashwood.sessions.copies.account import Copy


class Outputs(QObject):
    told = Signal(str)
    predicted = Signal()

    def __init__(self, window: QWidget, hub: Hub, documents: Documents) -> None:
        super().__init__(window)
        self._window, self._hub, self._documents = window, hub, documents

    def report(self) -> None:
        session, name = self._hub.runner.settled(self._hub.session), self._documents.name
        if path := prompts.path_to_save(self._window, "Write a report", name, {".html": "Web page"}):

            def write(task: Task) -> None:
                write_text(path, report(session, name, lambda figures: task.on_window_thread(lambda: draw(figures))))

            self._hub.tasks.start(
                write, lambda _: self.told.emit(f"Wrote {path.name}."), label="Writing the report", needs=()
            )

    def copy_without_data(self) -> None:
        own = self._hub.workspace.path

        def save(copy: Copy, path: Path) -> None:
            def write(_: Task) -> None:
                from ashwood.sessions.copies.session import check_apart
                from ashwood.sessions.writing import save_copy

                check_apart(own, path)
                save_copy(copy.session, path)

            self._hub.tasks.start(
                write, lambda _: self.told.emit(f"Wrote {path.name}."), label=f"Saving {path.name}", can_stop=False
            )

        dialog = SharingDialog(self._window, self._hub, self._documents.name)
        dialog.chosen.connect(save)
        dialog.open()

    def chain(self, run: Run) -> None:
        if not (run.evidence and run.evidence.chain):
            raise InputError("Select a run that has a chain sampled by Ashwood.")
        data = self._hub.session.tables.get(run.request.table)
        if path := prompts.path_to_save(self._window, "Export the chain", run.name, {".txt": "GetDist chain"}):
            self._hub.tasks.start(
                lambda _: export_chain(run, data.table if data else None, path),
                lambda _: self.told.emit(f"Wrote {path.name}, with its names beside it."),
                label="Writing the chain",
                needs=warming.FOR_MODELS,
            )

    def predict(self, run: Run) -> None:
        result, roles, registry = run.regression, run.request.roles, self._hub.registry
        if not (result and roles):
            raise InputError("Select a finished regression run.")
        if not (paths := prompts.paths_to_open(self._window, "Rows to predict", KINDS)):
            return

        def work(task: Task) -> Prediction:
            from ashwood.engine.prediction import predict

            return predict(
                result, roles, open_table(registry, paths[0], ImportSettings(), task.report, to_predict=True)
            )

        def done(prediction: Prediction) -> None:
            if current := self._hub.session.runs.get(run.id):
                self._hub.workspace.put(current.with_prediction(prediction))
                self._hub.select([run.id])
                self.predicted.emit()

        self._hub.tasks.start(work, done, label="Predicting", needs=(*warming.FOR_FILES, *warming.FOR_REGRESSION))

    def copy(self, run: Run, write: Callable[..., str]) -> None:
        """`write` is `as_command` or `as_python`."""
        workspace = self._hub.workspace
        origin = workspace.origins.get(run.request.table)
        file = origin if isinstance(origin, Path) else None

        def copy() -> None:
            data = workspace.session.tables.get(run.request.table)
            QGuiApplication.clipboard().setText(write(run, data, file, workspace.path))
            self.told.emit("Copied to the clipboard.")

        if not reproduce.needs_session(run, file) or (workspace.path and not workspace.unsaved):
            return copy()
        question = "What this run was made from is only in the session, so the text will refer to the session's file."
        if prompts.ask(self._window, question, "Save the session", "Cancel") != "Cancel":
            self._documents.save(copy)
