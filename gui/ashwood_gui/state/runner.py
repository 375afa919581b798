"""Starts and stops runs, and keeps the session in step with them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from ashwood.api import Notice, finish
from ashwood.engine.execution.executors import cores
from ashwood.engine.execution.job import Job
from ashwood.engine.running import preloading
from ashwood.engine.running.batch import Batch
from ashwood.engine.running.running_job import RunningJob
from ashwood.records.requests import Request
from ashwood.records.session import Run, Runs, Session
from ashwood.sessions.workspace import Workspace
from ashwood_gui.state.tasks import Task, Tasks

FRAME_MILLISECONDS = 45
LEAST_AT_ONCE = 4


@dataclass
class _Live:
    running: RunningJob
    conclude: Callable[[Run], Run]
    task: Task | None = None  # None while it waits its turn.


class Runner(QObject):
    frame = Signal()  # Time to draw the runs that are under way.

    def __init__(self, workspace: Workspace, tasks: Tasks) -> None:
        super().__init__(tasks)
        self._workspace, self._tasks = workspace, tasks
        self._live: dict[str, _Live] = {}
        self._batches: dict[Task, Batch] = {}
        self._finished_batches: list[Batch] = []
        self._timer = QTimer(self, interval=FRAME_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.frame)

    @property
    def running(self) -> list[str]:
        return list(self._live)

    @property
    def busy(self) -> bool:
        return bool(self._live) or any(task in self._tasks.active for task in self._batches)

    @property
    def journalled(self) -> list[Batch]:
        """Batches whose runs are in the session. Each must keep its journal until that is on the disk."""
        self._finished_batches = [batch for batch in self._finished_batches if batch.has_journal]
        return self._finished_batches

    def is_running(self, request: Request) -> bool:
        return any(live.running.job.request == request for live in self._live.values())

    def progress(self, run_id: str) -> tuple[str, float | None]:
        if not (live := self._live.get(run_id)) or not live.task:
            return "Waiting", 0.0
        recorder = live.running.recorder
        return recorder.stage or f"Iteration {recorder.iterations:,}", recorder.fraction

    def seconds(self, run_id: str) -> float:
        return self._live[run_id].running.seconds if run_id in self._live else 0.0

    def current(self, run: Run) -> Run:
        """With its trace so far, if it is under way."""
        return self._as_named(self._live[run.id].running.so_far()) if run.id in self._live else run

    def settled(self, session: Session) -> Session:
        """To save: whatever is under way counts as stopped."""
        stopped = Runs(
            self._as_named(live.running.stopped()) for key, live in self._live.items() if key in session.runs
        )
        return replace(session, runs=session.runs | stopped)

    def _as_named(self, run: Run) -> Run:
        known = self._workspace.session.runs.get(run.id, run)
        return replace(run, name=known.name, renamed=known.renamed, notes=known.notes or run.notes, colour=known.colour)

    def start(self, jobs: Sequence[Job], conclude: Callable[[Run], Run] = lambda run: run) -> list[str]:
        self._live |= {job.started.id: _Live(RunningJob(job, live=True), conclude) for job in jobs}
        self._workspace.add_runs([job.started for job in jobs])
        self._admit()
        return [job.started.id for job in jobs]

    def _admit(self) -> None:
        for live in list(self._live.values())[: max(cores(), LEAST_AT_ONCE)]:
            live.task = live.task or self._begin(live.running)
        if self._live and not self._timer.isActive():
            self._timer.start()
        elif not self._live:
            self._timer.stop()

    def _begin(self, running: RunningJob) -> Task:
        started = running.job.started
        return self._tasks.start(
            lambda task: finish(running.steps(), task.listen),
            self._finished,
            lambda message: self._finished(
                replace(started, status="failed", warnings=(Notice("failure", text=message),))
            ),
            needs=preloading.FOR_QUESTIONS[started.problem.question],
        )

    def _finished(self, run: Run) -> None:
        live = self._live.pop(run.id)
        self._admit()
        self._workspace.put(self._as_named(live.conclude(run)))

    def stop(self, ids: Iterable[str]) -> None:
        ended = [self._live.pop(key) for key in list(ids) if key in self._live]
        for live in ended:
            if live.task:
                live.task.cancel()
        self._admit()
        if ended:
            self._workspace.put(*(self._as_named(live.running.stopped()) for live in ended))

    def stop_all(self) -> None:
        self.stop(self.running)
        for task in list(self._batches):
            task.cancel()

    def start_batch(self, batch: Batch, label: str, show: Callable[[list[str]], object]) -> None:
        """The runs join the session together, when it ends or is stopped."""
        if any(other.requests == batch.requests for other in self._batches.values()):
            return

        def keep(*_: object) -> None:
            del self._batches[task]
            known = self._workspace.session
            runs = [run for run in batch.runs if not run.problem.table or run.problem.table in known.tables]
            self._workspace.add_runs([run for run in runs if run.id not in known.runs])
            if len(runs) == len(batch.jobs):
                self._finished_batches.append(batch)
            show([run.id for run in runs])

        def failed(message: str) -> None:
            keep()
            self._tasks.failed.emit(message)

        needs = (*preloading.FOR_FILES, *preloading.FOR_QUESTIONS[batch.requests[0].problem.question])
        task = self._tasks.start(lambda task: finish(batch.steps(), task.listen), keep, failed, label, needs)
        task.on_stop = keep
        self._batches[task] = batch
        self._tasks.changed.emit()
