"""The session's file: saving, opening, and asking before anything is lost."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from ashwood.records.merging import merged, with_their_changes
from ashwood.records.session import Session
from ashwood.storage.atomic import Stamp, Target, stamp
from ashwood_gui.hub import Hub
from ashwood_gui.preferences import remember_file
from ashwood_gui.recovery import Recovery
from ashwood_gui.tasks import Task
from ashwood_gui.widgets import prompts

KIND = {".h5": "Ashwood session"}


class Documents(QObject):
    def __init__(self, window: QWidget, hub: Hub) -> None:
        super().__init__(window)
        self._window, self._hub = window, hub
        self.recovery = Recovery(window, hub)

    @property
    def name(self) -> str:
        return self._hub.workspace.path.stem if self._hub.workspace.path else "Untitled"

    def when_safe(self, then: Callable[[], object]) -> None:
        """Go on once the session has been saved, or the user has given it up."""
        answer = "Discard"
        if self._hub.has_unsaved_work:
            answer = prompts.ask(self._window, f"Save the changes to {self.name}?", "Save", "Discard", "Cancel")
        if answer == "Save":
            self.save(lambda: self.when_safe(then))  # More may have been done during the save.
        elif answer == "Discard":
            then()

    def new(self) -> None:
        self.when_safe(lambda: self._begin(Session(), None))

    def _begin(self, session: Session, target: Target | None) -> None:
        self._hub.begin(session, target)
        self.recovery.autosave()

    def open(self, path: Path) -> None:
        def opened(session: Session, on_disk: Stamp | None) -> None:
            def begin() -> None:
                if stamp(path) in (on_disk, None):
                    self._begin(session, Target(path, on_disk))
                else:  # Just saved over, in answer to the question.
                    self._hub.load(path, lambda newer, known: self._begin(newer, Target(path, known)))

            remember_file(path)
            self.when_safe(begin)

        self._hub.load(path, opened)

    def import_runs(self) -> None:
        def merge(theirs: Session, _: object) -> None:
            new = [key for key in theirs.runs if key not in self._hub.session.runs]
            self._hub.workspace.change(merged(self._hub.session, theirs))
            self._hub.select(new) if new else self._hub.complain("That session has no runs that this one lacks.")

        for path in prompts.paths_to_open(self._window, "Import runs from another session", "Sessions (*.h5)"):
            self._hub.load(path, merge)

    def save(self, then: Callable[[], object] = lambda: None) -> None:
        target = self._hub.workspace.target
        _Saving(self._window, self._hub, self.recovery, then).to(target, self.name)

    def save_as(self) -> None:
        _Saving(self._window, self._hub, self.recovery, lambda: None).to(None, self.name)


class _Saving:
    """One wish to save, through whatever questions it raises. The window may go on to another session meanwhile."""

    def __init__(self, window: QWidget, hub: Hub, recovery: Recovery, then: Callable[[], object]) -> None:
        self._window, self._hub, self._recovery, self._then = window, hub, recovery, then
        self._identity, self._own, self._base = hub.workspace.identity, hub.workspace.target, hub.workspace.saved
        self._session, self._keeps_both = hub.runner.settled(hub.session), False

    @property
    def _is_current(self) -> bool:
        return self._hub.workspace.identity is self._identity

    def to(self, target: Target | None, name: str) -> None:
        """Without a target, the user is asked for one."""
        if target is None and (path := prompts.path_to_save(self._window, "Save the session", name, KIND)):
            is_own = self._own and path.resolve() == self._own.path.resolve()
            target = self._own if is_own else Target(path, given_up=stamp(path))  # The file dialog has asked.
        if target:
            self._write(target)

    def _write(self, target: Target) -> None:
        shown = self._hub.session
        if self._is_current:
            self._session = self._hub.runner.settled(shown)

        def write(_: Task) -> bool:
            from ashwood.sessions.writing import ChangedOnDiskError, save_to_target

            try:
                save_to_target(self._session, target)
            except ChangedOnDiskError:
                return False
            return True

        def ended(written: bool) -> None:
            if not written:
                return self._settle_conflict(target)
            remember_file(target.path)
            if self._is_current:
                self._hub.workspace.mark_saved(shown, target)
                self._recovery.autosave()
                self._then()

        self._hub.tasks.start(write, ended, label=f"Saving {target.path.name}", can_stop=False, line="files")

    def _settle_conflict(self, target: Target) -> None:
        found, answer = stamp(target.path), "Keep both"
        if not self._keeps_both:
            question = f"{target.path.name} has changed on the disk. Replacing it loses those changes."
            answer = prompts.ask(self._window, question, "Keep both", "Save under another name", "Replace", "Cancel")
        if answer == "Keep both":
            self._keeps_both = True
            self._hub.load(target.path, lambda theirs, known: self._merge(target, theirs, known), can_stop=False)
        elif answer == "Replace":
            target.given_up = found
            self._write(target)
        elif answer != "Cancel":
            self.to(None, target.path.stem)

    def _merge(self, target: Target, theirs: Session, known: Stamp | None) -> None:
        workspace, is_own = self._hub.workspace, target is self._own
        base = (workspace.saved if self._is_current else self._base) if is_own else Session()
        self._session = with_their_changes(workspace.session if self._is_current else self._session, theirs, base)
        target.known, self._base = known, theirs
        if self._is_current:
            workspace.saved = theirs if is_own else workspace.saved
            workspace.change(self._session)
        self._write(target)
