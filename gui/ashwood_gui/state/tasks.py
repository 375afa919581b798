"""Work on background threads. The threads never touch Qt: the window's own thread collects their results."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from ashwood.api import InputError, Progress
from ashwood.engine.execution.executors import ClusterLostError, StoppedError
from ashwood.engine.running import preloading
from ashwood.system.log import log_failure

POLL_MILLISECONDS = 20


@dataclass(eq=False)
class Task:
    done: Callable[[Any], object]
    failed: Callable[[str], object]
    label: str  # A task with a label shows in the status bar.
    can_stop: bool
    fraction: float | None = None
    stage: str = ""
    stop: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)
    outcome: tuple[Any, str | None] | None = None  # A result, or a message.
    errand: tuple[Callable[[], Any], Future[Any]] | None = None
    on_stop: Callable[[], object] = lambda: None

    def report(self, fraction: float | None) -> None:
        """For the work to call. It raises once the task has been stopped."""
        self.fraction = fraction or self.fraction
        if self.stop.is_set():
            raise StoppedError

    def listen(self, progress: Progress) -> None:
        self.stage = progress.stage or self.stage
        self.report(progress.fraction)

    def on_window_thread[Result](self, call: Callable[[], Result]) -> Result:
        """For the work to call, where it needs Qt."""
        answer: Future[Result] = Future()
        self.errand = call, answer
        while not wait([answer], 0.02).done:
            self.report(None)
        return answer.result()

    def cancel(self) -> None:
        """Its result is never delivered. A thread that is inside a long call ends when that returns."""
        if self.can_stop and not self.stop.is_set():
            self.stop.set()
            self.on_stop()


def _perform(task: Task, work: Callable[[Task], object], needs: Sequence[str], turn: threading.Event | None) -> None:
    try:
        if turn:
            turn.wait()
        preloading.load(needs)
        task.report(None)
        task.outcome = work(task), None
    except StoppedError:
        pass
    except (InputError, ClusterLostError) as error:
        log_failure("Work in the background", error)
        task.outcome = None, str(error)
    except Exception as error:
        log_failure("Work in the background", error)
        task.outcome = None, f"{type(error).__name__}: {error}"
    finally:
        task.ended.set()


class Tasks(QObject):
    changed = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._threads: dict[Task, threading.Thread] = {}
        self._last_in_line: dict[str, threading.Event] = {}
        self._timer = QTimer(self, interval=POLL_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._collect)

    @property
    def active(self) -> list[Task]:
        return [task for task in self._threads if not task.stop.is_set()]

    @property
    def idle(self) -> bool:
        return not self._threads

    def start[Result](
        self,
        work: Callable[[Task], Result],
        done: Callable[[Result], object] = lambda _: None,
        failed: Callable[[str], object] | None = None,
        label: str = "",
        needs: Sequence[str] = preloading.FOR_FILES,
        can_stop: bool = True,
        line: str = "",
    ) -> Task:
        """`done` or `failed` is called on the window's thread. `needs` are the modules to load first.

        Tasks that name the same `line` run one after another, in the order in which they were started.
        """
        task, turn = Task(done, failed or self.failed.emit, label, can_stop), self._last_in_line.get(line)
        if line:
            self._last_in_line[line] = task.ended
        self._threads[task] = threading.Thread(
            target=_perform, args=(task, work, needs, turn), name="ashwood-task", daemon=True
        )
        self._threads[task].start()
        if not self._timer.isActive():
            self._timer.start()
        self.changed.emit()
        return task

    def _collect(self) -> None:
        for busy in self.active:
            if busy.errand:
                (call, answer), busy.errand = busy.errand, None
                try:
                    answer.set_result(call())
                except Exception as error:
                    answer.set_exception(error)
        # One at a time, since a result may open a dialog, during which this is called again.
        task = next((task for task, thread in self._threads.items() if not thread.is_alive()), None)
        if task is None:
            return
        del self._threads[task]
        if not self._threads:
            self._timer.stop()
        outcome, task.outcome = task.outcome, None
        if outcome and not task.stop.is_set():
            if outcome[1] is None:
                task.done(outcome[0])
            else:
                task.failed(outcome[1])
        self.changed.emit()

    def drain(self, seconds: float) -> bool:
        """Stop everything, and say whether every thread ended in time. What cannot be stopped is waited for."""
        for task in self._threads:
            if task.can_stop:
                task.stop.set()
        self._timer.stop()
        deadline = time.monotonic() + seconds
        for task, thread in self._threads.items():
            thread.join(max(deadline - time.monotonic(), 0) if task.can_stop else None)
        self._threads = {task: thread for task, thread in self._threads.items() if thread.is_alive()}
        return self.idle
