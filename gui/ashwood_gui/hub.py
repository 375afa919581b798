"""What every part of the window shares: the session, what is selected in it, and the means to run things."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from ashwood.api import InputError
from ashwood.engine.examples import Showcase
from ashwood.engine.registry import Registry
from ashwood.engine.workspace import Workspace, out_of_date
from ashwood.records.requests import ModelText, Roles
from ashwood.records.session import DataSet, Run, Session
from ashwood.records.sharing import merged
from ashwood.views.comparison import model_key
from ashwood_gui.runner import Runner
from ashwood_gui.tasks import Tasks

type Subject = ModelText | DataSet  # What has an evidence: a model, or a table of draws.
type Remedy = tuple[str, Callable[[], object]]  # A button's text and its action.


class Hub(QObject):
    changed = Signal()  # The session or the selection.
    plugins_changed = Signal()
    complained = Signal(str, object)
    page_wanted = Signal(str)  # data, regression, model or evidence

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.workspace, self.registry, self.tasks = Workspace(), Registry(), Tasks(self)
        self.runner = Runner(self.workspace, self.tasks)
        self.selection: tuple[str, ...] = ()  # The first leads.
        self.showcases: dict[str, Showcase] = {}  # By table; "" for an example that has none.
        self._table = self._subject = ""
        self.workspace.listeners.append(self._settle)
        self.tasks.failed.connect(self.complain)

    @property
    def session(self) -> Session:
        return self.workspace.session

    @property
    def is_empty(self) -> bool:
        return not (self.session.tables or self.session.models or self.session.runs)

    @property
    def data(self) -> DataSet | None:
        return self.session.tables.get(self._table)

    @property
    def table_id(self) -> str:
        return self._table

    @property
    def subjects(self) -> list[Subject]:
        """Those that belong with the current table."""
        if self.data and self.data.reading:
            return [data for data in self.session.tables.values() if data.reading]
        return [model for model in self.session.models.values() if model.table == self._table]

    @property
    def subject(self) -> Subject | None:
        return next((item for item in self.subjects if item.id == self._subject), next(iter(self.subjects), None))

    @property
    def selected_runs(self) -> list[Run]:
        return [self.session.runs[key] for key in self.selection if key in self.session.runs]

    def latest_runs(self, regression: bool) -> list[Run]:
        """The current table's last regression, or the last run of each of its models."""
        runs = [run for run in self.session.runs.values() if run.request.is_regression == regression]
        if regression:
            return [run for run in runs if run.request.table == self._table][-1:]
        last = {model_key(run): run for run in runs if run.request.prior_width == 1 and run.status != "stopped"}
        runs = [
            last[item.id] for item in self.subjects if item.id in last and not out_of_date(self.session, last[item.id])
        ]
        return sorted(runs, key=lambda run: model_key(run) != self._subject)

    def shown_runs(self, regression: bool) -> list[Run]:
        chosen = [run for run in self.selected_runs if run.request.is_regression == regression]
        return chosen or self.latest_runs(regression)

    def select(self, ids: Sequence[str]) -> None:
        self.selection = tuple(dict.fromkeys(ids))
        lead, page = self.workspace.item(ids[0]) if ids else None, ""
        if isinstance(lead, DataSet):
            self._table, self._subject, page = lead.id, lead.id, "model" if lead.reading else "data"
        elif isinstance(lead, ModelText):
            self._table, self._subject, page = lead.table, lead.id, "model"
        elif lead:
            self._table, self._subject = lead.request.table, model_key(lead)
            page = "regression" if lead.request.is_regression else "evidence"
        self._settle()
        if page:
            self.page_wanted.emit(page)

    def _settle(self) -> None:
        session = self.session
        self.selection = tuple(key for key in self.selection if self.workspace.item(key))
        if model := session.models.get(self._subject):
            self._table = model.table
        elif self._table not in session.tables and (self._table or not (self.subjects or self.selection)):
            self._table = next(reversed(session.tables), "")
        self.changed.emit()

    def complain(self, message: str, remedy: Remedy | None = None) -> None:
        self.complained.emit(message, remedy)

    def attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except InputError as error:
            self.complain(str(error))

    def stop(self) -> None:
        """The selected runs that are under way, or else everything."""
        chosen = [key for key in self.selection if key in self.runner.running]
        self.runner.stop(chosen) if chosen else self.runner.stop_all()
        self.tasks.changed.emit()

    def add_data(self, data: DataSet) -> None:
        self.workspace.put(data)
        self.select([data.id])

    def set_roles(self, roles: Roles) -> None:
        if self.data and roles != self.data.roles:
            self.workspace.put(replace(self.data, roles=roles))

    def add_showcase(self, showcase: Showcase) -> None:
        session = showcase.session
        self.showcases[next(iter(session.tables), "")] = showcase._replace(session=Session())
        self.workspace.change(merged(self.session, session))
        self.select([*session.models, *session.tables][:1])

    def delete(self, ids: Sequence[str]) -> None:
        if ids:
            self.runner.stop(self.workspace.doomed(ids))
            self.workspace.delete(ids)

    def reload_plugins(self) -> None:
        self.tasks.start(
            lambda task: self.registry.reload(task.report), lambda _: self.plugins_changed.emit(), needs=()
        )
