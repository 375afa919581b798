"""The session that a window edits: its changes, undo, and its file. It knows nothing of Qt."""

from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from pathlib import Path

from ashwood.api import TableStep
from ashwood.records.catalogue import free_name
from ashwood.records.merging import merged
from ashwood.records.options import as_text
from ashwood.records.problems import ModelText
from ashwood.records.requests import Request
from ashwood.records.session import DataSet, Run, Runs, Session, Tables
from ashwood.system.atomic import Target

MOST_UNDO = 20


class Workspace:
    """For one thread. A session is immutable, so another thread can save it meanwhile."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[], None]] = []
        self.reset(Session())

    def reset(self, session: Session, target: Target | None = None, saved: bool = True) -> None:
        self.identity = object()  # Slow work that began under another one has no say about this session.
        self.target, self.saved = target, session if saved else Session()
        # The files or pasted cells that tables came from. They are never saved.
        self.origins: dict[str, Path | bytes] = {}
        self.earlier_steps: dict[str, tuple[tuple[TableStep, ...], ...]] = {}  # By table, before each change to them.
        self.last_edit_was_a_step = False  # And not a deletion.
        self._deleted: list[tuple[Session, list[str]]] = []
        self.change(session)

    def change(self, session: Session) -> None:
        self.session = session
        for listener in self.listeners:
            listener()

    def put(self, *items: DataSet | ModelText | Run) -> None:
        """Add items, or replace those with the same ids."""
        session = self.session
        self.change(
            replace(
                session,
                tables=session.tables | Tables(item for item in items if isinstance(item, DataSet)),
                models=session.models | {item.id: item for item in items if isinstance(item, ModelText)},
                runs=session.runs | Runs(item for item in items if isinstance(item, Run)),
            )
        )

    def add_runs(self, runs: Iterable[Run]) -> None:
        """Each gets a colour and a name of its own."""
        old, added = self.session.runs, dict[str, Run]()
        known = {entry.name: key for key, entry in old.entries.items()}
        used = [place if entry.colour is None else entry.colour for place, entry in enumerate(old.entries.values())]
        for colour, run in enumerate(runs, max(used, default=-1) + 1):
            name = run.name
            if key := known.get(name):
                name = _distinct_name(run, (added.get(key) or old.outline(key)).request, known)
            added[run.id], known[name] = replace(run, colour=colour, name=name), run.id
        self.put(*added.values())

    def holds(self, key: str) -> bool:
        return key in self.session.tables or key in self.session.models or key in self.session.runs

    def item(self, key: str) -> DataSet | ModelText | Run | None:
        return self.session.tables.get(key) or self.session.models.get(key) or self.session.runs.get(key)

    def with_dependents(self, ids: Iterable[str]) -> set[str]:
        """A table takes its models and runs with it, since a run keeps the data that it was made from."""
        gone = set(ids)
        gone |= {key for key, model in self.session.models.items() if model.table in gone}
        return gone | {key for key, entry in self.session.runs.entries.items() if entry.table in gone}

    def delete(self, ids: Iterable[str]) -> None:
        session, gone = self.session, self.with_dependents(ids)
        order = [*session.tables, *session.models, *session.runs]
        # Their tables are remembered too, since reading a table again drops one that nothing uses.
        tables = {item.table for key, item in (session.models | session.runs.entries).items() if key in gone}
        deleted = _only(session, [key for key in order if key in gone or key in tables])
        self._deleted = [*self._deleted[1 - MOST_UNDO :], (deleted, order)]
        self.last_edit_was_a_step = False
        self.change(_only(session, [key for key in order if key not in gone]))

    @property
    def can_undo(self) -> bool:
        return bool(self._deleted)

    def undo(self) -> None:
        deleted, order = self._deleted.pop()
        whole = merged(self.session, replace(deleted, notes=""))
        self.change(_only(whole, [*order, *whole.tables, *whole.models, *whole.runs]))

    @property
    def path(self) -> Path | None:
        return self.target.path if self.target else None

    @property
    def unsaved(self) -> bool:
        return self.session is not self.saved

    def mark_saved(self, session: Session, target: Target) -> None:
        self.saved, self.target = session, target
        self.change(self.session)


def _distinct_name(run: Run, namesake: Request, known: Container[str]) -> str:
    """By the first setting in which it differs from its namesake, or else by a number."""
    own, other = (request.options | {"seed": request.seed} for request in (run.request, namesake))
    differences = [
        f"{run.name}, {key}={as_text(value) or 'automatic'}" for key, value in own.items() if other.get(key) != value
    ]
    return free_name(known, differences, lambda number: f"{run.name} ({number})")


def _only(session: Session, keys: list[str]) -> Session:
    """In the order given."""
    models = {key: session.models[key] for key in keys if key in session.models}
    return replace(session, tables=session.tables.only(keys), models=models, runs=session.runs.only(keys))
