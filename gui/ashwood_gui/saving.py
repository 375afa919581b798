"""One wish to save, through whatever questions it raises. The window may go on to another session meanwhile."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ashwood.records.merging import reconciled
from ashwood.records.session import Session
from ashwood.storage.atomic import Stamp, Target, stamp
from ashwood_gui.hub import Hub
from ashwood_gui.preferences import remember_file
from ashwood_gui.tasks import Task
from ashwood_gui.widgets import prompts

KIND = {".h5": "Ashwood session"}


class Saving(QObject):
    ended = Signal(bool)  # Whether the session was written.

    def __init__(self, window: QWidget, hub: Hub, own: Target | None) -> None:
        """`own` is the session's file, or the one that an earlier save is about to give it."""
        super().__init__(window)
        self._window, self._hub, self._own = window, hub, own
        self._identity, self._base = hub.workspace.identity, hub.workspace.saved
        self._session, self._keeps_both = hub.runner.settled(hub.session), False
        self.target: Target | None = None

    @property
    def is_current(self) -> bool:
        return self._hub.workspace.identity is self._identity

    def to_chosen_file(self, name: str) -> None:
        if not (path := prompts.path_to_save(self._window, "Save the session", name, KIND)):
            self.ended.emit(False)
        elif self._own and path.resolve() == self._own.path.resolve():
            self.to(self._own)
        else:
            self.to(Target(path, given_up=stamp(path)), is_new=True)  # The file dialog has asked.

    def to(self, target: Target, is_new: bool = False) -> None:
        self.target, shown = target, self._hub.session
        if self.is_current:
            self._session = self._hub.runner.settled(shown)
        session = self._session

        def write(_: Task) -> bool:
            from ashwood.sessions.writing import ChangedOnDiskError, has_further_runs, save_to_target

            if is_new and has_further_runs(target.path, session):  # As when recovered work goes back to its file.
                target.given_up = None
            try:
                save_to_target(session, target)
            except ChangedOnDiskError:
                return False
            return True

        def done(written: bool) -> None:
            if not written:
                return self._settle_conflict(target)
            remember_file(target.path)
            if self.is_current:
                self._hub.workspace.mark_saved(shown, target)
            self.ended.emit(True)

        self._hub.tasks.start(write, done, self._failed, f"Saving {target.path.name}", can_stop=False, line="files")

    def _failed(self, why: str) -> None:
        self._hub.complain(why)
        self.ended.emit(False)

    def _settle_conflict(self, target: Target) -> None:
        found, answer = stamp(target.path), "Keep both"
        if not self._keeps_both:
            question = f"{target.path.name} has changed on the disk. Replacing it loses those changes."
            answer = prompts.ask(self._window, question, "Keep both", "Save under another name", "Replace", "Cancel")
        if answer == "Keep both":
            self._keeps_both = True
            self._hub.load(
                target.path, lambda theirs, known: self._merge(target, theirs, known), self._failed, can_stop=False
            )
        elif answer == "Replace":
            target.given_up = found
            self.to(target)
        elif answer == "Save under another name":
            self.to_chosen_file(target.path.stem)
        else:
            self.ended.emit(False)

    def _merge(self, target: Target, theirs: Session, known: Stamp | None) -> None:
        workspace = self._hub.workspace
        if self.is_current:
            self._session, self._base = workspace.session, workspace.saved
        is_own = target is (workspace.target if self.is_current else self._own)
        self._session = reconciled(self._session, theirs, self._base if is_own else Session())
        target.known, self._base = known, theirs
        if self.is_current:
            workspace.saved = theirs if is_own else workspace.saved
            workspace.change(self._session)
        self.to(target)
