"""A job, from its start to a finished run. The host owns the loop, so stopping, tracing and timing are written once."""

import time
from contextlib import closing
from dataclasses import replace
from typing import assert_never

from ashwood.api import InputError, Notice, Steps, finish
from ashwood.engine.execution.executors import ClusterLostError, StoppedError
from ashwood.engine.execution.job import Conclusion, Job
from ashwood.engine.execution.recorder import Recorder
from ashwood.engine.registry.isolation import MethodError, failure_of
from ashwood.records.problems import ChainProblem, ModelProblem, RegressionProblem
from ashwood.records.session import Run
from ashwood.system.log import frames_of, log_failure


def _solve(job: Job, recorder: Recorder) -> Steps[Conclusion]:
    """Each kind of problem has slow imports of its own."""
    match problem := job.request.problem:
        case RegressionProblem():
            from ashwood.engine.regression.solving import solve_regression

            return solve_regression(job, problem, recorder)
        case ModelProblem():
            from ashwood.engine.evidence.of_model import evidence_of_model

            return evidence_of_model(job, problem, recorder)
        case ChainProblem():
            from ashwood.engine.evidence.of_chain import evidence_of_chain

            return evidence_of_chain(job, problem, recorder)
        case _:
            assert_never(problem)


class RunningJob:
    """Any failure becomes a failed run. If it is `live`, `so_far` has the fit so far too."""

    def __init__(self, job: Job, live: bool = False) -> None:
        self.job, self.recorder, self._began = job, Recorder(live), 0.0
        self.frames = ""  # Of its failure.

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began if self._began else 0.0

    def so_far(self) -> Run:
        """For any thread, while it runs."""
        trace = self.recorder.trace(self.recorder.interim_paths)
        return replace(self.job.started, trace=trace, seconds=self.seconds, result=self.recorder.interim)

    def stopped(self) -> Run:
        return self._ended(Conclusion("stopped", (Notice("stopped"),)))

    def _ended(self, conclusion: Conclusion) -> Run:
        trace = self.recorder.trace(self.recorder.paths())
        return replace(self.job.started, trace=trace, seconds=self.seconds, **conclusion._asdict())

    def _failed(self, error: Exception) -> Run:
        log_failure(f"A run of {self.job.method.id}", error)
        self.frames = frames_of(error)
        is_explained = isinstance(error, InputError | ClusterLostError | MethodError)
        message = str(error) if is_explained else failure_of(self.job.method, error)
        run = self._ended(Conclusion("failed", (Notice("failure", text=message),)))
        return replace(run, bad_input=isinstance(error, InputError))

    def steps(self) -> Steps[Run]:
        self._began = time.perf_counter()
        try:
            with closing(_solve(self.job, self.recorder)) as steps:
                while True:
                    self.recorder.add(progress := next(steps))
                    yield progress
        except StopIteration as end:
            return self._ended(end.value)
        except StoppedError:
            raise
        except Exception as error:
            return self._failed(error)


def run_job(job: Job) -> Run:
    return finish(RunningJob(job).steps())
