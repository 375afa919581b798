"""What can be made from a session or a run: a report, a chain's files, predictions, and text that reproduces it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from ashwood.api import ImportSettings, InputError, TableStep
from ashwood.engine.inputs.files import open_table
from ashwood.engine.registry.plugins import Registry
from ashwood.engine.running import preloading
from ashwood.records.problems import RegressionProblem
from ashwood.records.results import Prediction, RegressionResult
from ashwood.records.session import Run
from ashwood.system.atomic import write_text
from ashwood.tables.codes import UnsettledCodesError
from ashwood.views import reproduce
from ashwood.views.evidence.chain_export import export_chain, sampled_chain
from ashwood.views.report import report
from ashwood_gui.dialogs.copy_without_data import CopyDialog
from ashwood_gui.files.documents import Documents
from ashwood_gui.files.opening import KINDS
from ashwood_gui.plots.export import draw
from ashwood_gui.state.app_state import AppState
from ashwood_gui.state.tasks import Task
from ashwood_gui.widgets import prompts

if TYPE_CHECKING:
    from ashwood.preparation.questions import Query
    from ashwood.sessions.copies.account import Copy


def _predicted(registry: Registry, run: Run, path: Path, answers: list[TableStep], task: Task) -> Prediction | Query:
    """Or what must be asked about the new rows first."""
    from ashwood.engine.regression.new_rows import predict_table, settings_to_predict
    from ashwood.preparation import questions
    from ashwood.preparation.steps import with_steps

    assert isinstance(run.result, RegressionResult) and isinstance(run.problem, RegressionProblem)
    settings = settings_to_predict(run.result, ImportSettings())
    table = with_steps(open_table(registry, path, settings, task.report, to_predict=True), answers, to_predict=True)
    try:
        return predict_table(run.result, run.problem.roles, table)
    except UnsettledCodesError as error:
        query = questions.about_codes(error.suspects)
        if any(steps[0] in answers for steps in query.answers.values()):  # They are in columns that a step makes.
            raise
        return query
    except InputError:
        if table.undecided_dates and not run.result.table.date_order:
            return questions.about_dates(table)
        raise


class Outputs(QObject):
    told = Signal(str)
    predicted = Signal()

    def __init__(self, window: QWidget, state: AppState, documents: Documents) -> None:
        super().__init__(window)
        self._window, self._state, self._documents = window, state, documents

    def report(self) -> None:
        session, name = self._state.runner.settled(self._state.session), self._documents.name
        if path := prompts.path_to_save(self._window, "Write a report", name, {".html": "Web page"}):

            def write(task: Task) -> None:
                write_text(path, report(session, name, lambda figures: task.on_window_thread(lambda: draw(figures))))

            self._state.tasks.start(
                write, lambda _: self.told.emit(f"Wrote {path.name}."), label="Writing the report", needs=()
            )

    def copy_without_data(self) -> None:
        own = self._state.workspace.path

        def save(copy: Copy, path: Path) -> None:
            def write(_: Task) -> None:
                from ashwood.sessions.copies.session import check_apart
                from ashwood.sessions.writing import save_copy

                check_apart(own, path)
                save_copy(copy.session, path)

            self._state.tasks.start(
                write, lambda _: self.told.emit(f"Wrote {path.name}."), label=f"Saving {path.name}", can_stop=False
            )

        dialog = CopyDialog(self._window, self._state, self._documents.name)
        dialog.chosen.connect(save)
        dialog.open()

    def chain(self, run: Run) -> None:
        sampled_chain(run)  # Without one, no file name is asked for.
        data = self._state.session.tables.get(run.problem.table)
        if path := prompts.path_to_save(self._window, "Export the chain", run.name, {".txt": "GetDist chain"}):
            self._state.tasks.start(
                lambda _: export_chain(run, data.table if data else None, path),
                lambda _: self.told.emit(f"Wrote {path.name}, with its names beside it."),
                label="Writing the chain",
                needs=preloading.FOR_MODELS,
            )

    def predict(self, run: Run) -> None:
        if not (run.result_if(RegressionResult) and isinstance(run.problem, RegressionProblem)):
            raise InputError("Select a finished regression run.")
        if paths := prompts.paths_to_open(self._window, "Rows to predict", KINDS):
            self._predict(run, paths[0], [])

    def _predict(self, run: Run, path: Path, answers: list[TableStep]) -> None:
        def done(found: Prediction | Query) -> None:
            if not isinstance(found, Prediction):
                answer = prompts.ask(self._window, f"{path.name}: {found.text}", *found.answers, "Cancel")
                if answer in found.answers:
                    self._predict(run, path, [*answers, *found.answers[answer]])
            elif current := self._state.session.runs.get(run.id):
                self._state.workspace.put(current.with_prediction(found))
                self._state.select([run.id])
                self.predicted.emit()

        work = partial(_predicted, self._state.registry, run, path, answers)
        self._state.tasks.start(
            work, done, label="Predicting", needs=(*preloading.FOR_FILES, *preloading.FOR_REGRESSION)
        )

    def copy(self, run: Run, write: Callable[..., str]) -> None:
        """`write` is `as_command` or `as_python`."""
        workspace = self._state.workspace
        origin = workspace.origins.get(run.problem.table)
        file = origin if isinstance(origin, Path) else None

        def copy() -> None:
            QGuiApplication.clipboard().setText(write(workspace.session, run, file, workspace.path))
            self.told.emit("Copied to the clipboard.")

        if not reproduce.needs_session(run, file) or (workspace.path and not workspace.unsaved):
            return copy()
        question = "What this run was made from is only in the session, so the text will refer to the session's file."
        if prompts.ask(self._window, question, "Save the session", "Cancel") != "Cancel":
            self._documents.save(copy)
