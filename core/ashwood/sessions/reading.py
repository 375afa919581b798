"""Opens a session file. Its tables and runs are read when they are needed."""

import errno
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Self

import h5py
from numpy.typing import NDArray

from ashwood.api import ChainReading, InputError, Notice
from ashwood.records.catalogue import Entry
from ashwood.records.problems import ChainProblem, RegressionProblem, Roles
from ashwood.records.requests import Request
from ashwood.records.session import DataSet, Run, RunEntry, Runs, Session, Tables
from ashwood.sessions.checks import check_session, require
from ashwood.sessions.datasets import read_array
from ashwood.sessions.format_1 import read_format_1
from ashwood.sessions.packing import FORMAT, SLAB_BYTES, Packed, is_shared, unpack, unpack_index
from ashwood.system.atomic import stamp
from ashwood.system.hdf5 import check_declared, declared_bytes, member, open_regular, reading
from ashwood.system.log import log_failure


class LaterFormatError(InputError):
    pass


class DamagedItemError(InputError):
    """One table or run cannot be read. The others may be whole."""


def claims_to_be_session(path: Path) -> bool:
    """An HDF5 file that cannot be opened counts too, since the message for a damaged session suits it."""
    try:
        with reading(path) as file:
            return "ashwood_format" in file.attrs
    except OSError, KeyError, RuntimeError:
        return path.suffix.lower() == ".h5"


def folder_of(entry: Entry) -> str:
    return "runs" if isinstance(entry, RunEntry) else "tables"


def _reason(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".")[:300] or type(error).__name__


def _outline_from(entry: Entry) -> DataSet | Run:
    if not isinstance(entry, RunEntry):
        return DataSet(entry.id, entry.name, None)
    is_regression = entry.question == "regression"
    problem = RegressionProblem(entry.table, Roles()) if is_regression else ChainProblem(entry.table, ChainReading())
    request = Request(problem, entry.method, seed=entry.seed)
    return Run(entry.id, entry.name, request, colour=entry.colour)


def _marked_damaged(outline: DataSet | Run, message: str) -> DataSet | Run:
    if isinstance(outline, DataSet):
        return replace(outline, about=message)
    return replace(outline, status="failed", warnings=(Notice("damaged", text=message),))


class SessionFile:
    """An open file, for any thread. It closes when no session needs it any more.

    If it is `forgiving`, a damaged table or run reads as an empty one that says so, and the others can be used.
    """

    def __init__(self, path: Path, forgiving: bool = False) -> None:
        self._name, self._forgiving, self._lock = path.name, forgiving, threading.RLock()
        self._items: dict[str, Any] = {}
        self._outlines: dict[str, Any] = {}
        self._shared: weakref.WeakValueDictionary[str, NDArray[Any]] = weakref.WeakValueDictionary()
        self._damaged: set[str] = set()
        self._declared: set[str] = set()
        self._declared_bytes = 0
        if not path.is_file():
            raise InputError(f"{path} is not a regular file." if path.exists() else f"There is no file {path}.")
        with self._explained():
            raw = open_regular(path)
            self.stamp, self._size = stamp(raw.fileno()), os.fstat(raw.fileno()).st_size
            try:
                self._use(raw)
            except OSError as error:
                raise error if h5py.is_hdf5(path) else OSError("it is not an HDF5 file") from None
            found = self._file.attrs.get("ashwood_format")
            self.format = 0 if found is None else int(found)
            # The earlier states of this file that it grew out of, by the time of their modification.
            self.follows = [int(time) for time in self._file.attrs.get("follows", ()) if time]
        if self.format not in (1, FORMAT):
            self.close()
            if self.format > FORMAT:
                known = f"this Ashwood knows only formats up to {FORMAT}"
                raise LaterFormatError(f"{self._name} has session format {self.format}, and {known}. Upgrade Ashwood.")
            raise InputError(f"{self._name} is an HDF5 file from another program, not an Ashwood session.")

    def _use(self, raw: IO[bytes]) -> None:
        with ExitStack() as opened:
            self._raw, self._file = opened.enter_context(raw), opened.enter_context(h5py.File(raw, "r"))
            self._folders: dict[str, h5py.Group] = {}
            self._closing = weakref.finalize(self, opened.pop_all().close)

    def close(self) -> None:
        with self._lock:
            self._closing()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _explained(self, entry: Entry | None = None) -> Iterator[None]:
        """A damaged file can make HDF5 or a decoder raise almost anything."""
        try:
            with self._lock:
                yield
        except MemoryError:
            raise InputError(f"There is not enough memory to read {self._name}. The file is not damaged.") from None
        except Exception as error:
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # That is a seek gone astray.
                raise InputError(f"{self._name} cannot be read: {os.strerror(error.errno).lower()}.") from error
            if entry:
                what = f"{folder_of(entry)[:-1]} {entry.name!r}"
                raise DamagedItemError(f"The {what} in {self._name} is damaged ({_reason(error)}).") from error
            message = f"{self._name} is damaged, cut short, or not an Ashwood session ({_reason(error)})."
            raise InputError(message) from error

    def session(self) -> Session:
        """Of format 1 everything is read now, and the file is not needed again."""
        with self._explained():
            session = read_format_1(self._file) if self.format == 1 else self._listed()
            check_session(session)
            return session

    def _listed(self) -> Session:
        for name in self._file:
            if isinstance(item := member(self._file, name), h5py.Dataset):
                check_declared(declared_bytes(item), self._size)
        index = unpack_index(self._array(self._file, "session", "session").tobytes())
        tables, runs = Tables.stored(index.tables, self), Runs.stored(index.runs, self)
        revisions = {entry.revision for entry in (*index.tables, *index.runs)}
        require(len(revisions) == len(tables) + len(runs) == len(index.tables) + len(index.runs), "its ids")
        require(all(revision.isascii() and revision.isalnum() for revision in revisions), "its ids")
        return Session(tables, index.models, runs, index.prior_odds, index.truths, index.notes)

    def _array(self, group: h5py.Group, name: str, place: str) -> NDArray[Any]:
        dataset = member(group, name)
        if place not in self._declared:
            check_declared(total := self._declared_bytes + declared_bytes(dataset), self._size)
            self._declared.add(place)
            self._declared_bytes = total
        return read_array(dataset)

    def packed(self, entry: Entry, names: tuple[str, ...] | None = None) -> Packed:
        with self._explained(entry):
            if (folder := folder_of(entry)) not in self._folders:
                self._folders[folder] = member(self._file, folder)
            group, packed = member(self._folders[folder], entry.revision), {}
            for name in names or group:
                if not is_shared(name):
                    packed[name] = self._array(group, name, f"{entry.revision}/{name}")
                elif (known := self._shared.get(name)) is not None:
                    packed[name] = known
                else:
                    packed[name] = self._shared[name] = self._array(group, name, name)
            return packed

    def _unpacked(self, entry: Entry, names: tuple[str, ...] | None = None) -> DataSet | Run:
        try:
            packed = self.packed(entry, names)
            with self._explained(entry):
                item = unpack(Run if isinstance(entry, RunEntry) else DataSet, packed)
                require(item.id == entry.id, "its ids")
                return item
        except DamagedItemError as error:
            if not self._forgiving:
                raise DamagedItemError(f"{error} The window opens the rest of the session.") from error
            log_failure("Reading a session", error)
            self._damaged.add(entry.revision)
            return _marked_damaged(_outline_from(entry) if names else self.outline(entry), str(error))

    def proved_damaged(self, entry: Entry) -> bool:
        return entry.revision in self._damaged

    def has_read(self, entry: Entry) -> bool:
        return entry.revision in self._items

    def read(self, entry: Entry, keep: bool = True) -> Any:
        if self.has_read(entry):
            return self._items[entry.revision]
        item = self._unpacked(entry)
        return self._items.setdefault(entry.revision, item) if keep else item

    def outline(self, entry: Entry) -> Any:
        if self.has_read(entry):
            return self._items[entry.revision]
        if entry.revision not in self._outlines:
            self._outlines[entry.revision] = self._unpacked(entry, ("outline",))
        return self._outlines[entry.revision]

    def detach(self, folder: Path, report: Callable[[float], None]) -> None:
        """Go over to a private, nameless copy, so that the file may be overwritten or its drive taken away.

        Where there is no room for one, the open file goes on serving.
        """
        if self.format == 1:
            return self.close()
        with suppress(OSError), ExitStack() as unused:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            copy = unused.enter_context(tempfile.TemporaryFile(dir=folder))
            for start in range(0, self._size, SLAB_BYTES):
                with self._lock:
                    self._raw.seek(start)
                    slab = self._raw.read(SLAB_BYTES)
                copy.write(slab)
                report(start / self._size)
            copy.flush()
            with self._lock:
                close_original = self._closing
                self._use(copy)
                unused.pop_all()
                close_original()


def load_session(path: Path, lighten: Callable[[Run], Run] = lambda run: run) -> Session:
    """Read and check everything now. `lighten` may drop from each run what will not be needed."""
    with SessionFile(path) as file:
        session = file.session()
        return replace(
            session, tables=Tables(session.tables.values()), runs=Runs(map(lighten, session.runs.one_by_one()))
        )
