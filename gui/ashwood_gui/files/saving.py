"""One wish to save, through whatever questions it raises. The window may go on to another session meanwhile."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ashwood.api import listing
from ashwood.records.reconciling import reconciled
from ashwood.records.session import Session
from ashwood.system.atomic import Target, stamp
from ashwood_gui.preferences import remember_file
from ashwood_gui.state.app_state import AppState
from ashwood_gui.state.tasks import Task
from ashwood_gui.widgets import prompts

if TYPE_CHECKING:
    from ashwood.sessions.reading import SessionFile


class Saving(QObject):
    ended = Signal(bool)  # Whether the session was written.

    def __init__(self, window: QWidget, state: AppState, own: Target | None) -> None:
        """`own` is the session's file, or the one that an earlier save is about to give it."""
        super().__init__(window)
        self._window, self._state, self._own = window, state, own
        self._identity, self._base = state.workspace.identity, state.workspace.saved
        self._session, self._keeps_both = state.runner.settled(state.session), False
        self.target: Target | None = None

    @property
    def is_current(self) -> bool:
        return self._state.workspace.identity is self._identity

    def to_chosen_file(self, name: str) -> None:
        if not (path := prompts.path_to_save(self._window, "Save the session", name, prompts.SESSION_FILES)):
            self.ended.emit(False)
        elif self._own and path.resolve() == self._own.path.resolve():
            self.to(self._own)
        else:
            self.to(Target(path, given_up=stamp(path)), is_new=True)  # The file dialog has asked.

    def to(self, target: Target, is_new: bool = False) -> None:
        self.target, shown = target, self._state.session
        if self.is_current:
            self._session = self._state.runner.settled(shown)
        session, lacked = self._session, list[str]()

        def write(_: Task) -> bool:
            from ashwood.sessions.writing import ChangedOnDiskError, further_work, save_to_target

            lacked.extend(further_work(target.path, session) if is_new else [])
            if lacked:  # As when recovered work goes back to a file that has grown meanwhile.
                target.given_up = None
            try:
                save_to_target(session, target)
            except ChangedOnDiskError:
                return False
            return True

        def done(written: bool) -> None:
            if not written:
                return self._settle_conflict(target, lacked)
            remember_file(target.path)
            if self.is_current:
                self._state.workspace.mark_saved(shown, target)
            self.ended.emit(True)

        self._state.tasks.start(write, done, self._failed, f"Saving {target.path.name}", can_stop=False, line="files")

    def _failed(self, why: str) -> None:
        self._state.complain(why)
        self.ended.emit(False)

    def _ask(self, name: str, lacked: list[str]) -> str:
        if lacked:
            question = f"{name} holds work that this session lacks ({listing(lacked, 3)}). Replacing it loses that."
            return prompts.ask(self._window, question, "Replace", "Keep both", "Save under another name", "Cancel")
        question = f"{name} has changed on the disk. Replacing it loses those changes."
        return prompts.ask(self._window, question, "Keep both", "Save under another name", "Replace", "Cancel")

    def _settle_conflict(self, target: Target, lacked: list[str]) -> None:
        found = stamp(target.path)
        answer = "Keep both" if self._keeps_both else self._ask(target.path.name, lacked)
        if answer == "Keep both":
            self._keeps_both = True
            self._state.load(
                target.path, lambda theirs, file: self._merge(target, theirs, file), self._failed, can_stop=False
            )
        elif answer == "Replace":
            target.given_up = found
            self.to(target)
        elif answer == "Save under another name":
            self.to_chosen_file(target.path.stem)
        else:
            self.ended.emit(False)

    def _merge(self, target: Target, theirs: Session, file: SessionFile) -> None:
        workspace = self._state.workspace
        if self.is_current:
            self._session, self._base = workspace.session, workspace.saved
        is_own = target is (workspace.target if self.is_current else self._own)
        follows_base = target.known is not None and target.known.modified in file.follows
        self._session = reconciled(self._session, theirs, self._base if is_own else Session(), follows_base)
        target.known, target.is_strange, self._base = file.stamp, not follows_base, theirs
        if self.is_current:
            workspace.saved = theirs if is_own else workspace.saved
            workspace.change(self._session)
        self.to(target)
