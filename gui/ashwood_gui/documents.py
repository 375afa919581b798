"""The session's file: saving, opening, autosave, and asking before anything is lost."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from ashwood.engine.workspace import Autosave, Stamp, stamp
from ashwood.records.session import Session
from ashwood.records.sharing import merged, without_data
from ashwood_gui.hub import Hub
from ashwood_gui.preferences import remember_file
from ashwood_gui.widgets import prompts

KIND = {".h5": "Ashwood session"}
AUTOSAVE_SECONDS = 15
AUTOSAVE_PATIENCE = 20  # A slow autosave waits this many times its own length for the next.


def _load(path: Path) -> tuple[Session, Stamp]:
    from ashwood.storage.session_file import load_session

    before = stamp(path)
    return load_session(path), before


class Documents(QObject):
    def __init__(self, window: QWidget, hub: Hub) -> None:
        super().__init__(window)
        self._window, self._hub = window, hub
        self._autosave, self._writing = Autosave(), threading.Lock()
        self._autosaved: Session | None = None
        self._due, self._saving = 0.0, False
        self._timer = QTimer(self, interval=1000 * AUTOSAVE_SECONDS)
        self._timer.timeout.connect(self.autosave)
        self._timer.start()

    @property
    def name(self) -> str:
        return self._hub.workspace.path.stem if self._hub.workspace.path else "Untitled"

    def when_safe(self, then: Callable[[], object]) -> None:
        """Go on once the session has been saved, or the user has given it up."""
        answer = "Discard"
        if self._hub.workspace.unsaved and not self._hub.is_empty:
            answer = prompts.ask(self._window, f"Save the changes to {self.name}?", "Save", "Discard", "Cancel")
        if answer != "Cancel":
            self.save(then) if answer == "Save" else then()

    def new(self) -> None:
        self.when_safe(lambda: self._begin(Session(), None, None))

    def _begin(self, session: Session, path: Path | None, on_disk: Stamp, saved: bool = True) -> None:
        self._hub.runner.stop_all()
        self._hub.showcases.clear()
        self._hub.workspace.reset(session, path, on_disk, saved)
        last = next(reversed(session.runs.values()), None)
        self._hub.select([last.id] if last else [*session.tables, *session.models][:1])
        if last and not last.request.is_regression:
            self._hub.select([run.id for run in self._hub.latest_runs(False)] or [last.id])
        if saved:
            self.autosave()

    def open(self, path: Path) -> None:
        def opened(found: tuple[Session, Stamp]) -> None:
            remember_file(path)
            self.when_safe(lambda: self._reopen(path, *found))

        self._hub.tasks.start(lambda _: _load(path), opened, label=f"Opening {path.name}")

    def _reopen(self, path: Path, session: Session, on_disk: Stamp) -> None:
        if stamp(path) != on_disk:  # Just saved over, in answer to the question.
            return self.open(path)
        self._begin(session, path, on_disk)

    def import_runs(self) -> None:
        def merge(found: tuple[Session, Stamp]) -> None:
            new = [key for key in found[0].runs if key not in self._hub.session.runs]
            self._hub.workspace.change(merged(self._hub.session, found[0]))
            self._hub.select(new) if new else self._hub.complain("That session has no runs that this one lacks.")

        for path in prompts.paths_to_open(self._window, "Import runs from another session", "Sessions (*.h5)"):
            self._hub.tasks.start(lambda _, path=path: _load(path), merge, label=f"Opening {path.name}")  # type: ignore[misc]

    def _write(self, session: Session, path: Path, done: Callable[[Stamp], object]) -> None:
        def write(_: object) -> Stamp:
            from ashwood.storage.session_file import save_session

            with self._writing:
                save_session(session, path)
                return stamp(path)

        def ended(finish: Callable[[], object]) -> None:
            self._saving = False
            finish()

        if self._saving:  # A second save must not overtake the first.
            return QTimer.singleShot(50, self, lambda: self._write(session, path, done))
        self._saving = True
        self._hub.tasks.start(
            write,
            lambda on_disk: ended(lambda: done(on_disk)),
            lambda message: ended(lambda: self._hub.complain(message)),
            f"Saving {path.name}",
            can_stop=False,
        )

    def save(self, then: Callable[[], object] = lambda: None, path: Path | None = None) -> None:
        workspace = self._hub.workspace
        if not (path := path or workspace.path):
            return self.save_as(then)
        if not self._saving and workspace.changed_on_disk(path):
            question = f"{path.name} has changed on the disk since you opened it. Replacing it loses those changes."
            answer = prompts.ask(self._window, question, "Save under another name", "Replace", "Cancel")
            if answer != "Replace":
                return self.save_as(then) if answer != "Cancel" else None
        session = workspace.session

        def saved(on_disk: Stamp) -> None:
            workspace.mark_saved(session, path, on_disk)
            remember_file(path)
            self.autosave()
            then()

        self._write(self._hub.runner.settled(session), path, saved)

    def save_as(self, then: Callable[[], object] = lambda: None) -> None:
        if path := prompts.path_to_save(self._window, "Save the session", self.name, KIND):
            self.save(then, path)

    def save_without_data(self) -> None:
        path = prompts.path_to_save(self._window, "Save a copy without the data", f"{self.name} without data", KIND)
        own = self._hub.workspace.path
        if path and own and path.resolve() == own.resolve():
            self._hub.complain("That is the session's own file, which would lose its data. Choose another name.")
        elif path:
            self._write(without_data(self._hub.runner.settled(self._hub.session)), path, lambda _: None)

    def autosave(self, now: bool = False) -> None:
        wanted = self._hub.session if self._hub.workspace.unsaved and not self._hub.is_empty else None
        if wanted is self._autosaved or (wanted and not now and time.monotonic() < self._due):
            return
        self._autosaved, session = wanted, wanted and self._hub.runner.settled(wanted)

        def write(_: object) -> None:
            with self._writing:
                if wanted is self._autosaved:  # Or else a newer one is on its way.
                    began = time.monotonic()
                    self._autosave.write(session) if session else self._autosave.discard()
                    self._due = began + AUTOSAVE_PATIENCE * (time.monotonic() - began) if session else 0.0

        self._hub.tasks.start(write, failed=lambda why: self._hub.complain(f"Autosave failed. {why}"), can_stop=False)

    def offer_recovery(self) -> None:
        if Autosave.files():
            self._hub.tasks.start(lambda _: Autosave.abandoned(), self._recover)

    def _recover(self, found: Autosave | None) -> None:
        def restore(loaded: tuple[Session, Stamp]) -> None:
            assert found
            if self._hub.is_empty:
                self._begin(loaded[0], None, None, saved=False)
            else:
                self._hub.workspace.change(merged(self._hub.session, loaded[0]))
            with self._writing:  # Its file stays until the work is saved.
                self._autosave.discard()
                self._autosave, self._autosaved = found, loaded[0]

        if found:
            question = "Ashwood did not close properly, and has unsaved work from that time."
            answer = prompts.ask(self._window, question, "Recover", "Discard", "Decide later")
            if answer == "Recover":
                self._hub.tasks.start(lambda _: _load(found.path), restore, label="Recovering", can_stop=False)
            else:
                found.discard() if answer == "Discard" else found.release()

    def close(self) -> None:
        self._timer.stop()
        with self._writing:
            self._autosaved = None
            self._autosave.discard()
