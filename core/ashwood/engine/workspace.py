"""The session that a window edits: its changes, undo, its file, and autosave. It knows nothing of Qt."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ashwood.engine.folders import user_folder
from ashwood.engine.options import as_text
from ashwood.records.requests import ModelText
from ashwood.records.session import DataSet, Run, Session, new_id
from ashwood.records.sharing import merged

if TYPE_CHECKING:
    from filelock import BaseFileLock

MOST_UNDO = 20
type Stamp = tuple[int, int, int] | None


def stamp(path: Path) -> Stamp:
    with suppress(OSError):
        found = path.stat()
        return found.st_mtime_ns, found.st_size, found.st_ino
    return None


class Workspace:
    """For one thread. A session is immutable, so another thread can save it meanwhile."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[], None]] = []
        self.reset(Session())

    def reset(self, session: Session, path: Path | None = None, on_disk: Stamp = None, saved: bool = True) -> None:
        self.path, self._on_disk, self._saved = path, on_disk, session if saved else None
        # The files or pasted cells that tables came from. They are never saved.
        self.origins: dict[str, Path | bytes] = {}
        self._deleted: list[tuple[Session, list[str]]] = []
        self.change(session)

    def change(self, session: Session) -> None:
        self.session = session
        for listener in self.listeners:
            listener()

    def put(self, *items: DataSet | ModelText | Run) -> None:
        """Add items, or replace those with the same ids."""
        kinds: dict[str, type] = {"tables": DataSet, "models": ModelText, "runs": Run}
        parts: dict[str, Any] = {
            name: getattr(self.session, name) | {item.id: item for item in items if isinstance(item, kind)}
            for name, kind in kinds.items()
        }
        self.change(replace(self.session, **parts))

    def add_runs(self, runs: Iterable[Run]) -> None:
        """Each gets a colour and a name of its own."""
        known = {run.name: run for run in self.session.runs.values()}
        used = [place if run.colour is None else run.colour for place, run in enumerate(self.session.runs.values())]
        added = []
        for colour, run in enumerate(runs, max(used, default=-1) + 1):
            added.append(replace(run, colour=colour, name=_distinct_name(run, known)))
            known[added[-1].name] = run
        self.put(*added)

    def item(self, key: str) -> DataSet | ModelText | Run | None:
        return self.session.tables.get(key) or self.session.models.get(key) or self.session.runs.get(key)

    def doomed(self, ids: Iterable[str]) -> set[str]:
        """A table takes its models and runs with it, since a run keeps the data that it was made from."""
        gone = set(ids)
        gone |= {key for key, model in self.session.models.items() if model.table in gone}
        return gone | {key for key, run in self.session.runs.items() if run.request.table in gone}

    def delete(self, ids: Iterable[str]) -> None:
        session, gone = self.session, self.doomed(ids)
        order = [*session.tables, *session.models, *session.runs]
        self._deleted = [*self._deleted[1 - MOST_UNDO :], (_only(session, gone.__contains__), order)]
        self.change(_only(session, lambda key: key not in gone))

    @property
    def can_undo(self) -> bool:
        return bool(self._deleted)

    def undo(self) -> None:
        deleted, order = self._deleted.pop()
        whole, places = (
            merged(self.session, replace(deleted, notes="")),
            {key: place for place, key in enumerate(order)},
        )
        parts: dict[str, Any] = {
            name: dict(sorted(getattr(whole, name).items(), key=lambda item: places.get(item[0], len(order))))
            for name in ("tables", "models", "runs")
        }
        self.change(replace(whole, **parts))

    @property
    def unsaved(self) -> bool:
        return self.session is not self._saved

    def changed_on_disk(self, path: Path) -> bool:
        return path == self.path and stamp(path) not in (None, self._on_disk)

    def mark_saved(self, session: Session, path: Path, on_disk: Stamp) -> None:
        self._saved, self.path, self._on_disk = session, path, on_disk
        self.change(self.session)


def _distinct_name(run: Run, known: dict[str, Run]) -> str:
    """By the first setting in which it differs from its namesake, or else by a number."""
    if run.name not in known:
        return run.name
    own, other = (item.request.options | {"seed": item.request.seed} for item in (run, known[run.name]))
    differences = [f"{run.name}, {key}={as_text(value)}" for key, value in own.items() if other.get(key) != value]
    numbered = (f"{run.name} ({number})" for number in count(2))
    return next(name for name in chain(differences, numbered) if name not in known)


def _only(session: Session, keep: Callable[[str], bool]) -> Session:
    parts: dict[str, Any] = {
        name: {key: item for key, item in getattr(session, name).items() if keep(key)}
        for name in ("tables", "models", "runs")
    }
    return replace(session, **parts)


def out_of_date(session: Session, run: Run) -> bool:
    """Whether the roles, model or reading have changed since the run was made."""
    request, data = run.request, session.tables.get(run.request.table)
    if request.model:
        model = session.models.get(request.model.id)
        return model is not None and (model.text, model.table) != (request.model.text, request.model.table)
    if data is None or request.roles is None:
        return data is not None and data.reading != request.reading
    if request.roles.response in request.roles.ignored:  # One of a batch, which sets these two itself.
        return replace(request.roles, response=data.roles.response, ignored=data.roles.ignored) != data.roles
    return request.roles != data.roles


class Autosave:
    """A file that its window keeps locked. One that can be locked was left by a window that died."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or user_folder("data") / "autosave" / f"{new_id()}.h5"
        self._lock: BaseFileLock | None = None

    def _claim(self) -> None:
        import filelock

        if self._lock is None:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            lock = filelock.FileLock(self.path.with_suffix(".lock"), timeout=0, thread_local=False)
            lock.acquire()
            self._lock = lock

    def write(self, session: Session) -> None:
        from ashwood.storage.session_file import save_session

        self._claim()
        save_session(session, self.path)

    def release(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.release()
        self.path.with_suffix(".lock").unlink(missing_ok=True)

    @staticmethod
    def files() -> list[Path]:
        return list((user_folder("data") / "autosave").glob("[!.]*.h5"))

    @classmethod
    def abandoned(cls) -> Autosave | None:
        """The newest, now claimed."""
        for path in sorted(cls.files(), key=lambda path: stamp(path) or (), reverse=True):
            with suppress(OSError):  # filelock's Timeout is one.
                (found := cls(path))._claim()
                return found
        return None
