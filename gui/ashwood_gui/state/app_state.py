"""What every part of the window shares: the session, what is selected in it, and the means to run things."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from ashwood.api import InputError
from ashwood.engine.inputs.examples import OpenedExample
from ashwood.engine.registry.plugins import Registry
from ashwood.records.merging import merged
from ashwood.records.problems import ModelText, Question, Roles
from ashwood.records.provenance import out_of_date
from ashwood.records.session import DataSet, Session
from ashwood.sessions.workspace import Workspace
from ashwood.system.atomic import Target
from ashwood.system.folders import user_folder
from ashwood.system.log import log_failure
from ashwood_gui.state.runner import Runner
from ashwood_gui.state.tasks import Task, Tasks

if TYPE_CHECKING:
    from ashwood.sessions.reading import SessionFile

type Subject = ModelText | DataSet  # What has an evidence: a model, or a table of draws.
type Remedy = tuple[str, Callable[[], object]]  # A button's text and its action.

QUICK_BYTES, QUICK_ITEMS = 2**23, 12  # So much can be read from a session's file within a frame.
MOST_COMPARED_AT_FIRST = 100


def _opened(path: Path) -> tuple[SessionFile, Session]:
    """With the tables that are shown first."""
    from ashwood.sessions.reading import SessionFile

    session = (file := SessionFile(path, forgiving=True)).session()
    last = next(reversed(session.runs.entries.values()), None)
    for key in (*list(session.tables)[-1:], last.table if last else ""):
        session.tables.get(key)
    return file, session


class AppState(QObject):
    changed = Signal()  # The session or the selection.
    plugins_changed = Signal()
    complained = Signal(str, object)
    page_wanted = Signal(str)  # data, regression, model or evidence

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.workspace, self.registry, self.tasks = Workspace(), Registry(), Tasks(self)
        self.runner = Runner(self.workspace, self.tasks)
        self.selection: tuple[str, ...] = ()  # The first leads.
        self.examples: dict[str, OpenedExample] = {}  # By table; "" for an example that has none.
        self._table = self._subject = ""
        self._reading: dict[str, Task] = {}
        self.workspace.listeners.append(self._settle)
        self.tasks.failed.connect(self.complain)

    @property
    def session(self) -> Session:
        return self.workspace.session

    @property
    def is_empty(self) -> bool:
        return not (self.session.tables or self.session.models or self.session.runs)

    @property
    def has_unsaved_work(self) -> bool:
        return self.workspace.unsaved and not self.is_empty

    @property
    def data(self) -> DataSet | None:
        return self.session.tables.get(self._table)

    @property
    def table_id(self) -> str:
        return self._table

    @property
    def subjects(self) -> list[Subject]:
        """Those that belong with the current table. Draws may come without their table."""
        tables = self.session.tables
        if self._table in tables and tables.entries[self._table].holds_draws:
            return [tables.outline(key) for key, entry in tables.entries.items() if entry.holds_draws]
        return [model for model in self.session.models.values() if model.table == self._table]

    @property
    def subject(self) -> Subject | None:
        subjects = self.subjects
        found = next((item for item in subjects if item.id == self._subject), next(iter(subjects), None))
        return self.session.tables[found.id] if isinstance(found, DataSet) else found

    @property
    def selected_run_ids(self) -> list[str]:
        return [key for key in self.selection if key in self.session.runs]

    def latest_runs(self, question: Question) -> list[str]:
        """The ids of the current table's last regression, or of the last run of each of its models."""
        runs = self.session.runs
        entries = [entry for entry in runs.entries.values() if entry.question == question]
        if question == "regression":
            return [entry.id for entry in entries if entry.table == self._table][-1:]
        last = {entry.subject: entry.id for entry in entries if entry.prior_width == 1 and entry.status != "stopped"}
        ids = [last[item.id] for item in self.subjects if item.id in last]
        ids = [key for key in ids if not out_of_date(self.session, runs.outline(key).problem)]
        return sorted(ids, key=lambda key: runs.entries[key].subject != self._subject)

    def shown_runs(self, question: Question) -> list[str]:
        entries = self.session.runs.entries
        chosen = [key for key in self.selected_run_ids if entries[key].question == question]
        return chosen or self.latest_runs(question)

    def ensure_read(self, ids: Iterable[str], purpose: str, then: Callable[[], object]) -> bool:
        """Whether these runs and tables can be had without a wait. If not, they are read, and `then` is called.

        A later call for the same purpose takes the place of this one.
        """
        session, ids = self.session, list(ids)
        if earlier := self._reading.pop(purpose, None):
            earlier.cancel()
        tables = {session.runs.entries[key].table if key in session.runs else key for key in ids}
        unread = [*session.tables.unread(tables), *session.runs.unread(ids)]
        if len(unread) <= QUICK_ITEMS and sum(entry.size for entry in unread) <= QUICK_BYTES:
            return True

        def read(task: Task) -> None:
            for done, entry in enumerate(unread):
                task.report(done / len(unread))
                session.tables.get(entry.id) or session.runs.get(entry.id)

        self._reading[purpose] = self.tasks.start(read, lambda _: then(), label="Reading from the session's file")
        return False

    def select(self, ids: Sequence[str]) -> None:
        session, page = self.session, ""
        lead, table, subject = next(iter(ids), ""), self._table, self._subject
        if data := session.tables.entries.get(lead):
            table, subject, page = lead, lead, "model" if data.holds_draws else "data"
        elif model := session.models.get(lead):
            table, subject, page = model.table, lead, "model"
        elif run := session.runs.entries.get(lead):
            table, subject, page = run.table, run.subject, run.question
        if not self.ensure_read([table], "selecting", lambda: self.select(ids)):
            return
        self.selection, self._table, self._subject = tuple(dict.fromkeys(ids)), table, subject
        self._settle()
        if page:
            self.page_wanted.emit(page)

    def load(
        self,
        path: Path,
        then: Callable[[Session, SessionFile], object],
        failed: Callable[[str], object] | None = None,
        can_stop: bool = True,
    ) -> None:
        """Open a session file in the background. Its runs are read when they are needed, from a private copy."""

        def opened(found: tuple[SessionFile, Session]) -> None:
            file, session = found
            self.tasks.start(lambda task: file.detach(user_folder("cache"), task.report), line="files")
            then(session, file)

        self.tasks.start(lambda _: _opened(path), opened, failed, f"Opening {path.name}", can_stop=can_stop)

    def begin(self, session: Session, target: Target | None, saved: bool = True) -> None:
        """Go over to another session, and show its last run."""
        self.runner.stop_all()
        self.examples.clear()
        self.workspace.reset(session, target, saved)
        last = next(reversed(session.runs.entries.values()), None)
        self.select([last.id] if last else [*session.tables, *session.models][:1])
        if last and last.question == "evidence" and len(self.subjects) <= MOST_COMPARED_AT_FIRST:
            self.select(self.latest_runs("evidence") or [last.id])

    def _settle(self) -> None:
        session = self.session
        self.selection = tuple(key for key in self.selection if self.workspace.holds(key))
        if model := session.models.get(self._subject):
            self._table = model.table
        elif self._table not in session.tables and (self._table or not (self.subjects or self.selection)):
            self._table = next(reversed(session.tables.entries), "")
        self.changed.emit()

    def complain(self, message: str, remedy: Remedy | None = None) -> None:
        self.complained.emit(message, remedy)

    def attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except InputError as error:
            log_failure("An action in the window", error)
            self.complain(str(error))

    def stop(self) -> None:
        """The selected runs that are under way, or else everything."""
        chosen = [key for key in self.selection if key in self.runner.running]
        if chosen:
            self.runner.stop(chosen)
        else:
            self.runner.stop_all()
        self.tasks.changed.emit()

    def add_data(self, data: DataSet) -> None:
        self.workspace.put(data)
        self.select([data.id])

    def set_roles(self, roles: Roles) -> None:
        if self.data and roles != self.data.roles:
            self.workspace.put(replace(self.data, roles=roles))

    def add_example(self, example: OpenedExample) -> None:
        session = example.session
        self.examples[next(iter(session.tables), "")] = example._replace(session=Session())
        self.workspace.change(merged(self.session, session))
        self.select([*session.models, *session.tables][:1])

    def delete(self, ids: Sequence[str]) -> None:
        if ids:
            self.runner.stop(self.workspace.with_dependents(ids))
            self.workspace.delete(ids)

    def reload_plugins(self) -> None:
        self.tasks.start(
            lambda task: self.registry.reload(task.report), lambda _: self.plugins_changed.emit(), needs=()
        )
