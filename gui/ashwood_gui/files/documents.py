"""The session's file: saving, opening, and asking before anything is lost."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ashwood.records.merging import merged
from ashwood.records.session import Session
from ashwood.system.atomic import Target, stamp
from ashwood_gui.files.recovery import Recovery
from ashwood_gui.files.saving import Saving
from ashwood_gui.preferences import remember_file
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets import prompts

if TYPE_CHECKING:
    from ashwood.sessions.reading import SessionFile


class Documents(QObject):
    told = Signal(str)

    def __init__(self, window: QWidget, state: AppState) -> None:
        super().__init__(window)
        self._window, self._state = window, state
        self.recovery = Recovery(window, state)
        self._under_way: list[Saving] = []
        self._after_saves: Callable[[], object] | None = None

    @property
    def name(self) -> str:
        return self._state.workspace.path.stem if self._state.workspace.path else "Untitled"

    def when_safe(self, then: Callable[[], object]) -> None:
        """Go on once the session has been saved, or the user has given it up."""
        answer = "Discard"
        if self._state.has_unsaved_work:
            answer = prompts.ask(self._window, f"Save the changes to {self.name}?", "Save", "Discard", "Cancel")
        if answer == "Save":
            self.save(lambda: self.when_safe(then))  # More may have been done during the save.
        elif answer == "Discard":
            then()

    def new(self) -> None:
        self.when_safe(lambda: self._begin(Session(), None))

    def _begin(self, session: Session, target: Target | None) -> None:
        self._state.begin(session, target)
        self.recovery.autosave()

    def open(self, path: Path) -> None:
        def opened(session: Session, file: SessionFile) -> None:
            def begin() -> None:
                if stamp(path) in (file.stamp, None):
                    self._begin(session, Target(path, file.stamp))
                else:  # Just saved over, in answer to the question.
                    self._state.load(path, lambda newer, again: self._begin(newer, Target(path, again.stamp)))

            remember_file(path)
            self.when_safe(begin)

        if any(saving.target and saving.target.path.resolve() == path.resolve() for saving in self._under_way):
            self.after_saves(lambda: self._state.load(path, opened))
        else:
            self._state.load(path, opened)

    def import_runs(self) -> None:
        def merge(theirs: Session, _: object) -> None:
            new = [key for key in theirs.runs if key not in self._state.session.runs]
            self._state.workspace.change(merged(self._state.session, theirs))
            if new:
                self._state.select(new)
            else:
                self._state.complain("That session has no runs that this one lacks.")

        for path in prompts.paths_to_open(self._window, "Import runs from another session", "Sessions (*.h5)"):
            self._state.load(path, merge)

    def save(self, then: Callable[[], object] = lambda: None) -> None:
        target, saving = self._target, self._new_saving(then)
        if target:
            saving.to(target)
        else:
            saving.to_chosen_file(self.name)

    def save_as(self) -> None:
        self._new_saving(lambda: None).to_chosen_file(self.name)

    @property
    def _target(self) -> Target | None:
        """During a Save as, the session belongs to its new file already."""
        coming = [saving.target for saving in self._under_way if saving.is_current and saving.target]
        return coming[-1] if coming else self._state.workspace.target

    def _new_saving(self, then: Callable[[], object]) -> Saving:
        def ended(written: bool) -> None:
            self._under_way.remove(saving)
            saving.deleteLater()
            if not written:
                self._after_saves = None
            elif saving.is_current:
                self.recovery.autosave()
                then()
            if self._after_saves and not self._under_way:
                waiting, self._after_saves = self._after_saves, None
                waiting()

        saving = Saving(self._window, self._state, self._target)
        saving.ended.connect(ended)
        self._under_way.append(saving)
        return saving

    def after_saves(self, then: Callable[[], object]) -> None:
        """Go on once every save under way has been written. If one is not, the user must see why."""
        if self._under_way:
            self._after_saves = then
            self.told.emit("Ashwood will go on as soon as the save has ended.")
        else:
            then()
