"""Many requests on one table: responses and solvers, seeds, or prior widths. Finished runs go to a journal."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace

from ashwood.api import InputError, Progress, Steps, Table
from ashwood.engine.execution.executors import Executor
from ashwood.engine.execution.job import Job
from ashwood.engine.registry.plugins import Registry
from ashwood.engine.running.jobs import make_job
from ashwood.engine.running.journal import Journal
from ashwood.engine.running.running_job import RunningJob
from ashwood.records.problems import ModelProblem, RegressionProblem
from ashwood.records.requests import Request
from ashwood.records.session import Run, Session
from ashwood.system.log import ChildError, log_failure
from ashwood.tables.names import select_columns

PRIOR_WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0, 10.0)


def for_responses(table: Table, responses: str | Iterable[str], requests: Sequence[Request]) -> list[Request]:
    """Each request for each response. They share one regression problem. No response is a predictor of another."""
    problem = requests[0].problem
    assert isinstance(problem, RegressionProblem)
    roles = problem.roles
    otherwise = {
        *select_columns(
            table,
            [
                *roles.covariates,
                *(roles.groups or ()),
                *filter(None, (roles.errors, roles.weights, roles.id, roles.event, roles.exposure)),
            ],
        )
    }
    if not (names := [name for name in select_columns(table, responses) if name not in otherwise]):
        raise InputError("Name at least one response.")
    shared = replace(roles, ignored=tuple(dict.fromkeys((*roles.ignored, *names))))
    problems = [replace(problem, roles=replace(shared, response=name)) for name in names]
    return [replace(request, problem=own) for own in problems for request in requests]


def for_seeds(requests: Sequence[Request], count: int, first: int) -> list[Request]:
    return [replace(request, seed=first + step) for request in requests for step in range(count)]


def for_prior_widths(requests: Sequence[Request], widths: Sequence[float] = PRIOR_WIDTHS) -> list[Request]:
    def widened(request: Request, width: float) -> Request:
        if not isinstance(request.problem, ModelProblem):
            raise InputError("Only the priors of a typed model can be widened.")
        return replace(request, problem=replace(request.problem, prior_width=width))

    return [widened(request, width) for width in widths for request in requests]


def _run_one(table: Table | None, job: Job) -> Steps[tuple[Run, str]]:
    """With the frames of its failure."""
    running = RunningJob(job.on(table))
    return (yield from running.steps()), running.frames


class Batch:
    """Raises InputError at once if any request cannot run. Call `forget` once the runs are safely on the disk."""

    def __init__(self, registry: Registry, session: Session, requests: Sequence[Request], executor: Executor) -> None:
        if len({request.problem.table for request in requests}) != 1:
            raise InputError("Choose runs or models that share one table.")
        # The runs are spread over the cores, so each keeps its folds to one.
        self.jobs = [make_job(registry, session, request, Executor(jobs=1), afresh=True) for request in requests]
        self._executor = executor
        self._journal: Journal | None = None
        self._done: dict[int, Run] = {}
        self._seeds_differ = len({job.request.seed for job in self.jobs}) > 1
        self.resumed = 0

    @property
    def requests(self) -> list[Request]:
        return [job.request for job in self.jobs]

    @property
    def runs(self) -> list[Run]:
        """Those that have finished, in order. For any thread."""
        return [run for _, run in sorted(self._done.copy().items())]

    def _keep(self, index: int, run: Run) -> None:
        started = self.jobs[index].started
        name = f"{started.name}, seed {started.request.seed}" if self._seeds_differ else started.name
        self._done[index] = replace(run, request=started.request, name=name)

    def steps(self) -> Steps[list[Run]]:
        journal = self._journal = Journal(self.jobs)
        for index in range(len(self.jobs)):
            if run := journal.read(index):
                self._keep(index, run)
                yield Progress(stage="Resuming")
        self.resumed = len(self._done)
        left = [index for index in range(len(self.jobs)) if index not in self._done]
        jobs = [self.jobs[index].on(None) for index in left]
        with closing(self._executor.map(_run_one, self.jobs[0].table, jobs)) as finished:
            for result in finished:
                if result:
                    index, (run, frames) = left[result[0]], result[1]
                    self._keep(index, run)
                    if run.status != "failed":
                        journal.write(index, run)
                    elif self._executor.scheduler:  # So far only the worker's log has it.
                        log_failure(f"A run of {run.request.method} on a cluster", ChildError(frames=frames))
                yield Progress(
                    stage=f"{len(self._done):,} of {len(self.jobs):,} runs", fraction=len(self._done) / len(self.jobs)
                )
        return self.runs

    @property
    def has_journal(self) -> bool:
        return self._journal is not None

    def forget(self) -> None:
        journal, self._journal = self._journal, None
        if journal:
            journal.clear()
