"""The one writer of sessions, for the window, the command line, Python, autosaves and journals.

It writes a draft beside the file, reads back what it wrote, and only then moves the draft into place. Where the file
already holds most of the session, the draft starts as a copy of it.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import msgspec
import numpy as np
from numpy.typing import NDArray

from ashwood.api import InputError
from ashwood.records.catalogue import Catalogue, Entry
from ashwood.records.digests import table_digest
from ashwood.records.merging import with_new_runs
from ashwood.records.reconciling import lacked_work
from ashwood.records.session import DataSet, Session
from ashwood.sessions.checks import check_session
from ashwood.sessions.datasets import checksum, write_array, write_zeros
from ashwood.sessions.packing import FORMAT, Index, Packed, is_shared, pack, pack_index, unpack
from ashwood.sessions.reading import DamagedItemError, LaterFormatError, SessionFile, folder_of
from ashwood.system.atomic import Draft, Target, check_writable, replacing, stamp
from ashwood.system.hdf5 import declared_bytes, member, reading, writing

INDEX_CHUNK = 2**13
MOST_FOLLOWED = 500  # A window that is further behind than this many saves takes the file for a stranger.
MOST_ERASED = 0.1  # The share of a file that may be erased items, before it is built afresh.


class ChangedOnDiskError(InputError):
    pass


def _catalogues(session: Session) -> tuple[Catalogue[Any, Any], ...]:
    return session.tables, session.runs


def _entries(session: Session) -> dict[str, Any]:
    return {entry.revision: entry for catalogue in _catalogues(session) for entry in catalogue.entries.values()}


def _packed(catalogue: Catalogue[Any, Any], key: str) -> tuple[Entry, Packed]:
    """An item that lies in a file is carried over as it is. Any other must prove that it can be read again."""
    if isinstance(store := catalogue.store_of(key), SessionFile):
        with suppress(DamagedItemError):  # Then what can be read of it is saved, which says that it was damaged.
            return catalogue.entries[key], store.packed(catalogue.entries[key])
    item, entry = catalogue.with_entry(key)
    try:
        unpack(type(item), packed := pack(item))
    except (InputError, TypeError, msgspec.MsgspecError) as error:
        raise InputError(f"{item.name} cannot be saved ({error}). Nothing was changed.") from error
    if isinstance(item, DataSet) and item.table:
        entry = replace(entry, digest=table_digest(item.table))
    return replace(entry, size=sum(array.nbytes for array in packed.values())), packed


def _write_index(file: h5py.File, text: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """In its old place, and padded to cover the old text, of which no trace may stay. Returns what it wrote."""
    if "session" not in file:
        file.create_dataset("session", (0,), "u1", maxshape=(None,), chunks=(INDEX_CHUNK,), fletcher32=True)
    dataset = file["session"]
    text = np.pad(text, (0, max(len(dataset) - len(text), 0)), constant_values=ord(" "))
    dataset.resize(text.shape)
    dataset[:] = text
    return text


def _write_item(group: h5py.Group, arrays: h5py.Group, packed: Packed, between: Callable[[], None]) -> None:
    for name, array in packed.items():
        if not is_shared(name):
            write_array(group, name, array, between)
            continue
        if name not in arrays:
            write_array(arrays, name, array, between)
        group[name] = member(arrays, name)


def _erase(file: h5py.File, entries: list[Entry], between: Callable[[], None]) -> None:
    """HDF5 leaves the bytes of what it deletes, so they are overwritten first."""
    erased, arrays = int(file.attrs.get("erased_bytes", 0)), member(file, "arrays")
    for entry in entries:
        folder = member(file, folder_of(entry))
        group = member(folder, entry.revision)
        for name in list(group):
            dataset = member(group, name)
            links = [group, arrays] if is_shared(name) else [group]
            if h5py.h5o.get_info(dataset.id).rc > len(links):  # Another item uses it.
                del group[name]
                continue
            erased += declared_bytes(dataset)
            if erased > MOST_ERASED * file.id.get_filesize():
                raise OSError("too much of it would be empty")
            write_zeros(dataset, between)
            for holder in links:
                del holder[name]
        del folder[entry.revision]
    file.attrs.modify("erased_bytes", erased)


def _fill(draft: Draft, session: Session, held: dict[str, Any], follows: list[int]) -> dict[str, object]:
    """Make the draft hold the session. `held` are the entries that it has. Returns a checksum for each new dataset."""
    entries, written = dict(held), dict[str, object]()
    with writing(draft.path, extend=bool(held)) as file:
        file.attrs["ashwood_format"] = FORMAT
        if follows:  # Always of one size, so that it keeps its place.
            file.attrs.modify("follows", np.array(([0] * MOST_FOLLOWED + follows)[-MOST_FOLLOWED:]))
        folders = {name: file.require_group(name) for name in ("arrays", "tables", "runs")}
        for catalogue in _catalogues(session):
            for key in [key for key, entry in catalogue.entries.items() if entry.revision not in held]:
                entry, packed = _packed(catalogue, key)
                group = folders[folder_of(entry)].create_group(entry.revision)
                _write_item(group, folders["arrays"], packed, draft.give_up_if_asked)
                written |= {f"{group.name}/{name}": checksum(array) for name, array in packed.items()}
                entries[catalogue.entries[key].revision] = entry
        if gone := held.keys() - _entries(session).keys():
            _erase(file, [held[revision] for revision in gone], draft.give_up_if_asked)
        tables, runs = ([entries[entry.revision] for entry in own.entries.values()] for own in _catalogues(session))
        index = Index(tables, session.models, runs, session.prior_odds, session.truths, session.notes)
        return written | {"session": checksum(_write_index(file, pack_index(index)))}


def _fill_and_check(draft: Draft, session: Session, held: dict[str, Any], follows: list[int]) -> None:
    try:
        written = _fill(draft, session, held, follows)
        with reading(draft.path) as file:
            for name, wanted in written.items():
                draft.give_up_if_asked()
                if checksum(file[name]) != wanted:
                    raise OSError("what was written could not be read back")
    except (KeyError, RuntimeError, ValueError) as error:
        raise error if isinstance(error, InputError) else OSError(f"HDF5 failed on it ({error})") from error


def _write(draft: Draft, session: Session, path: Path, old: Session | None, follows: list[int]) -> None:
    """`old` is what the file holds. A copy of it is amended, unless that is damaged or would be mostly waste."""
    check_session(session := session.as_read())
    held = _entries(old) if old else {}
    is_current_format = all(entry.size for entry in held.values())
    if is_current_format and held.keys() & _entries(session).keys():
        with suppress(OSError, InputError):
            draft.copy_from(path)
            return _fill_and_check(draft, session, held, follows)
        os.truncate(draft.path, 0)
    _fill_and_check(draft, session, {}, follows)


def _history(path: Path) -> list[int]:
    """The states of a file that a save follows, if it builds on the present one."""
    with suppress(InputError), SessionFile(path) as file:
        return [*file.follows, file.stamp.modified] if file.stamp else []
    return []


def _to_amend(target: Target, session: Session) -> Session | None:
    """What the file holds, unless it must be built afresh, since it has damaged something that we may have whole."""
    with suppress(InputError), SessionFile(target.path) as file:
        if file.format == FORMAT:
            old, ours = file.session(), _entries(session)
            for revision, entry in _entries(old).items():
                is_table_at_hand = entry.id in session.tables and not session.tables.unread([entry.id])
                if revision in ours and (target.is_strange or is_table_at_hand):
                    file.packed(entry)
            return old
    return None


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _refuse_later_format(path: Path) -> None:
    try:
        SessionFile(path).close()
    except LaterFormatError:
        raise
    except InputError:
        return


def save_session(session: Session, path: Path) -> None:
    """In place of whatever is there, unless that is of a later format."""
    with replacing(path) as draft:
        _refuse_later_format(path)
        _write(draft, session, path, None, [])


def save_to_target(session: Session, target: Target) -> None:
    """Raises ChangedOnDiskError if someone else has written the file meanwhile."""
    path, session = target.path, session.as_read()
    with replacing(path) as draft:
        _refuse_later_format(path)
        if (found := stamp(path)) not in (None, target.known, target.given_up):
            raise ChangedOnDiskError(f"{path.name} has changed on the disk since you opened it.")
        if found and found == target.known:
            _write(draft, session, path, _to_amend(target, session), _history(path))
        else:
            _write(draft, session, path, None, [])
    target.known, target.is_strange = draft.in_place, False


def further_work(path: Path, session: Session) -> list[str]:
    """What would be lost if the session replaced another state of itself."""
    with suppress(InputError), SessionFile(path) as file:
        return lacked_work(session, file.session())
    return []


@contextmanager
def existing_session(path: Path) -> Iterator[Session]:
    """Empty if there is no file yet. A file that is no session is refused, so that it is not lost."""
    with ExitStack() as opened:
        try:
            session = opened.enter_context(SessionFile(path)).session() if _has_content(path) else Session()
        except InputError as error:
            raise InputError(f"{error} It was left as it is: save under another name.") from error
        yield session


def check_target(path: Path) -> None:
    """Before the work, so that none is wasted."""
    check_writable(path)
    with existing_session(path):
        pass


def add_to_file(path: Path, new: Session) -> None:
    """Several programs may add to one file at once. None of its runs is read, unless it is of an older format."""
    with replacing(path) as draft, existing_session(path) as old:
        _write(draft, with_new_runs(old, new), path, old, _history(path))


def save_copy(copy: Session, path: Path) -> None:
    """A copy without the data replaces only another such copy."""
    with replacing(path) as draft, existing_session(path) as old:
        has_data = any(entry.has_data for entry in old.tables.entries.values())
        if has_data or not all(entry.screened for entry in old.runs.entries.values()):
            raise InputError(f"{path.name} is a whole session, which would lose its data. Choose another name.")
        _write(draft, copy, path, None, [])
