"""Unsaved work, kept in the user's data folder against a crash."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ashwood.api import InputError
from ashwood.records.catalogue import new_id
from ashwood.records.session import Session
from ashwood.system.atomic import Target, locked, stamp

if TYPE_CHECKING:
    from filelock import BaseFileLock


class Autosave:
    """A file that its window keeps claimed. One that can be claimed was left by a window that died."""

    def __init__(self, folder: Path, name: str = "") -> None:
        self.path = folder / f"{name or new_id()}.h5"
        self._target, self._marker = Target(self.path), self.path.with_suffix(".lock")
        self._claim: BaseFileLock | None = None

    def claim(self) -> None:
        import filelock

        if self._claim is None:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            claim = filelock.FileLock(self._marker, timeout=0, thread_local=False)
            claim.acquire()
            self._claim = claim

    def write(self, session: Session) -> None:
        from ashwood.sessions.writing import save_to_target

        try:
            self.claim()
        except OSError as error:
            raise InputError(f"Could not write in {self.path.parent}: {error.strerror or error}.") from error
        self._target.given_up = stamp(self.path)
        save_to_target(session, self._target)

    def release(self) -> None:
        if self._claim:
            self._claim.release()
            self._claim = None

    def discard(self) -> None:
        if self._claim:
            with suppress(OSError), locked(self.path):  # Which also removes the draft of a write that was killed.
                self.path.unlink(missing_ok=True)
                self._marker.unlink()
            self.release()


def abandoned(folder: Path) -> list[Autosave]:
    """All of them, now claimed, the newest first."""
    found = []
    for name in {path.stem for path in folder.glob("[!.]*") if path.suffix in (".h5", ".lock")}:
        with suppress(OSError):  # filelock's Timeout is one.
            (autosave := Autosave(folder, name)).claim()
            if autosave.path.exists():
                found.append(autosave)
            else:
                autosave.discard()
    return sorted(found, key=lambda autosave: stamp(autosave.path) or (), reverse=True)
