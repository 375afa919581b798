"""The one way in which Ashwood writes a file: whole or not at all, and one writer at a time."""

import glob
import logging
import os
import stat
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ashwood.api import InputError
from ashwood.system import signals

LOCK_SECONDS = 600  # For a living writer. The system frees the lock of a dead one at once.
QUIET_SECONDS = 3  # A longer wait for a lock is mentioned.
COPIED_AT_ONCE = 2**21


class Stamp(NamedTuple):
    """Tells one state of a file from another."""

    modified: int
    size: int
    inode: int


def stamp(file: Path | int) -> Stamp | None:
    with suppress(OSError):
        found = os.stat(file)
        return Stamp(found.st_mtime_ns, found.st_size, found.st_ino)
    return None


@dataclass
class Target:
    """A file that is saved again and again, and the states of it that may be replaced without asking."""

    path: Path
    known: Stamp | None = None  # As this program last read or wrote it.
    given_up: Stamp | None = None  # As it was when the user agreed to replace it.
    is_strange: bool = False  # The known state did not grow out of ours by saves, so it may be damaged anywhere.


@dataclass
class Draft:
    path: Path  # An empty file, to be written.
    give_up_if_asked: Callable[[], None]  # For long work to call now and then.
    in_place: Stamp | None = None  # Set once it has taken the file's place.

    def copy_from(self, old: Path) -> None:
        """The old file is about to go, so its pages are given up as they are copied, and serve for the draft's.

        Unlike `shutil.copyfile`, that needs no fresh memory for a large file, and it can be interrupted.
        """
        slab = memoryview(bytearray(COPIED_AT_ONCE))
        with old.open("rb", buffering=0) as source, self.path.open("r+b") as draft:
            while size := source.readinto(slab):
                draft.write(slab[:size])
                if sys.platform == "linux":
                    os.posix_fadvise(source.fileno(), 0, source.tell(), os.POSIX_FADV_DONTNEED)
                self.give_up_if_asked()


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"Could not write {path.name or path}: {error.strerror or error}. Nothing was changed.")


def check_writable(path: Path) -> None:
    folder = Path(os.path.realpath(path)).parent
    try:
        if not folder.is_dir():
            raise OSError(f"there is no folder {folder}")
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(mode := path.stat().st_mode):
                raise OSError(
                    "it is a folder" if stat.S_ISDIR(mode) else "it is a pipe or a device, not a regular file"
                )
            if not os.access(path, os.W_OK):
                raise OSError("the file is read-only")
        if not os.access(folder, os.W_OK):
            raise OSError("its folder is read-only")
    except OSError as error:
        raise _unwritable(path, error) from error


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".{path.name[:56]}.{suffix}")  # At four bytes a letter, that is still a valid name.


@contextmanager
def locked(path: Path, give_up_if_asked: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Keep other writers away from a file, and clear up after any that died."""
    import filelock

    marker, began, is_quiet = _beside(path, "lock"), time.monotonic(), True
    was_there = marker.exists()
    lock = filelock.FileLock(marker, mode=0o666)  # So that a colleague can take over from a writer that died.
    while True:
        with suppress(filelock.Timeout):
            lock.acquire(timeout=0.1, poll_interval=0.01)
            break
        give_up_if_asked()
        waited = time.monotonic() - began
        if waited > LOCK_SECONDS or signals.ending.is_set():
            raise OSError(f"another program is still writing it after {waited:.0f} seconds")
        if waited > QUIET_SECONDS and is_quiet:
            logging.getLogger("ashwood").warning("Waiting for another program to finish writing %r.", path.name)
            is_quiet = False
    try:
        if was_there:
            for left in path.parent.glob(f"{glob.escape(_beside(path, '').name)}{'?' * 8}.partial"):
                with suppress(OSError):
                    left.unlink()
        yield
    finally:
        with suppress(OSError):  # Before it is released: filelock then sees that the file it waited for is gone.
            marker.unlink()
        lock.release()


def _create_like(path: Path, sibling: Path) -> None:
    """At no moment may more people read it than may read the file that it replaces."""
    if not path.exists():
        return sibling.touch(exist_ok=False)
    sibling.touch(0o600, exist_ok=False)
    old = path.stat()
    mode = stat.S_IMODE(old.st_mode)
    if sys.platform != "win32" and sibling.stat().st_gid != old.st_gid:
        try:
            os.chown(sibling, -1, old.st_gid)
        except OSError:  # Our group is another, and gets what everyone had.
            mode = mode & ~0o070 | (mode & 0o007) << 3
    with suppress(OSError):  # Some drives have no modes.
        sibling.chmod(mode)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Draft]:
    """The draft takes the file's place once it is complete and on the disk. Until then the file is locked."""
    check_writable(path)
    real = Path(os.path.realpath(path))  # Write through a link, and keep the link.
    sibling = _beside(real, f"{uuid.uuid4().hex[:8]}.partial")
    try:
        with signals.held() as give_up_if_asked, locked(real, give_up_if_asked):
            try:
                before = stamp(real)
                _create_like(real, sibling)
                yield (draft := Draft(sibling, give_up_if_asked))
                _sync(sibling, os.O_RDWR)
                if stamp(real) != before:
                    raise OSError("another program changed it meanwhile")
                os.replace(sibling, real)
                draft.in_place = stamp(real)
                with suppress(OSError):  # Not every system can sync a folder.
                    _sync(real.parent, os.O_RDONLY)
            finally:
                sibling.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.path.write_bytes(content)


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    write_bytes(path, text.encode(encoding, "replace"))
