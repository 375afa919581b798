"""Autosaves the window's unsaved work, and offers what other windows left behind."""

import time
from datetime import datetime

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from ashwood.api import InputError, listing
from ashwood.records.reconciling import reconciled
from ashwood.records.session import Session
from ashwood.sessions.autosave import Autosave, abandoned
from ashwood.system.folders import user_folder
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets import prompts

AUTOSAVE_SECONDS = 15
AUTOSAVE_PATIENCE = 20  # A slow autosave waits this many times its own length for the next,
LONGEST_PAUSE = 60  # but no more seconds than this.


def _described(found: Autosave) -> str:
    from ashwood.sessions.reading import SessionFile

    when = f"{datetime.fromtimestamp(found.path.stat().st_mtime):%Y-%m-%d %H:%M}"
    try:
        with SessionFile(found.path) as file:
            session = file.session()
    except InputError as error:
        return f"{when}. {error}"
    names = [item.name for item in (session.tables.entries | session.models).values()]
    return f"{when}: {len(session.runs):,} run(s), with {listing(names, 3) or 'no table'}."


class Recovery(QObject):
    def __init__(self, window: QWidget, state: AppState) -> None:
        super().__init__(window)
        self._window, self._state, self._folder = window, state, user_folder("data") / "autosave"
        self._autosave, self._due = Autosave(self._folder), 0.0
        self._autosaved: Session | None = None  # What the file holds, or is about to.
        self._recovered: list[Autosave] = []  # Their work is in the session, and nowhere else yet.
        self._offered: list[tuple[Autosave, str]] = []
        self._has_failed = False
        self._timer = QTimer(self, interval=1000 * AUTOSAVE_SECONDS)
        self._timer.timeout.connect(self.autosave)
        self._timer.start()

    def autosave(self, now: bool = False) -> None:
        """With no unsaved work, the autosave goes."""
        wanted = self._state.session if self._state.has_unsaved_work else None
        is_needed = wanted is not self._autosaved or self._has_failed or self._state.runner.journalled
        if not now and (not is_needed or (wanted and time.monotonic() < self._due)):
            return
        self._autosaved, session = wanted, wanted and self._state.runner.settled(wanted)
        recovered, batches = list(self._recovered), list(self._state.runner.journalled)

        def write(_: object) -> None:
            if wanted is not self._autosaved:  # A newer one is on its way.
                return
            began = time.monotonic()
            if session:
                self._autosave.write(session)
            else:
                self._autosave.discard()
            pause = min(AUTOSAVE_PATIENCE * (time.monotonic() - began), LONGEST_PAUSE)
            self._due = time.monotonic() + pause if session else 0.0
            self._has_failed = False
            for found in recovered:
                found.discard()
            for batch in batches:
                batch.forget()

        def failed(why: str) -> None:
            if not self._has_failed:
                self._state.complain(f"Autosave failed, and will be tried again. {why}")
            self._has_failed = True

        self._state.tasks.start(write, failed=failed, can_stop=False, line="autosave")

    def offer(self) -> None:
        def found(autosaves: list[tuple[Autosave, str]]) -> None:
            self._offered = autosaves
            self._offer_next()

        if any(self._folder.glob("*")):
            self._state.tasks.start(lambda _: [(each, _described(each)) for each in abandoned(self._folder)], found)

    def _offer_next(self) -> None:
        while self._offered:
            found, description = self._offered.pop(0)
            more = f" {len(self._offered)} more will follow." if self._offered else ""
            question = f"Ashwood did not close properly, and has unsaved work from {description}{more}"
            answer = prompts.ask(self._window, question, "Recover", "Discard", "Decide later")
            if answer == "Recover":
                return self._recover(found)
            if answer == "Discard":
                found.discard()
            else:
                found.release()

    def _recover(self, found: Autosave) -> None:
        def restore(session: Session, _: object) -> None:
            if self._state.is_empty:
                self._state.begin(session, None, saved=False)
            else:
                self._state.workspace.change(reconciled(session, self._state.session, Session(), follows_base=False))
            self._recovered.append(found)
            self.autosave(now=True)
            self._offer_next()

        def failed(why: str) -> None:
            found.release()
            self._state.complain(why)
            self._offer_next()

        self._state.load(found.path, restore, failed, can_stop=False)

    def close(self) -> None:
        """The work has been saved or given up, and no task is running."""
        self._timer.stop()
        self._autosaved = None
        for found in (self._autosave, *self._recovered):
            found.discard()
        for batch in self._state.runner.journalled:
            batch.forget()
