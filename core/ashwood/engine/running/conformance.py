"""The checks of `ashwood plugins check`: shapes, determinism, stopping and a known answer."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple, assert_never

import numpy as np

from ashwood.api import Table
from ashwood.engine.registry.hosting import PluginItem
from ashwood.engine.registry.plugins import Registry
from ashwood.engine.running.jobs import make_job
from ashwood.engine.running.running_job import RunningJob
from ashwood.records.problems import ModelProblem, ModelText, RegressionProblem, Roles
from ashwood.records.requests import Request
from ashwood.records.results import EvidenceResult, RegressionResult, Result
from ashwood.records.session import DataSet, Run, Session, Tables
from ashwood.wording import sentence

EFFECTS = np.array([3.0, 0.0, -2.0, 0.0, 0.0])
MODEL = ModelText("check", "check", "x[2] ~ Normal(0, 2)\nloglik += -0.5*sum((x - 1)^2)")
LN_Z = -np.log(5) - 0.2
LONGEST_RUN = 120.0


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


def _job(registry: Registry, method: PluginItem) -> RunningJob:
    if method.kind == "solver":
        rng = np.random.default_rng(0)
        X = rng.standard_normal((400, len(EFFECTS)))
        columns = {"y": X @ EFFECTS + rng.standard_normal(len(X))} | {f"x{j}": x for j, x in enumerate(X.T)}
        session = Session(Tables([DataSet("check", "check", Table.from_columns(columns))]))
        request = Request(RegressionProblem("check", Roles("y")), method.id)
    elif method.kind == "sampler":  # This estimator's answer rests on the draws alone.
        session, request = Session(), Request(ModelProblem(MODEL), "harmonic-mixture", {"sampler": method.id})
    else:
        session, request = Session(), Request(ModelProblem(MODEL), method.id)
    return RunningJob(make_job(registry, session, request))


def _run(job: RunningJob) -> Run:
    deadline = time.monotonic() + LONGEST_RUN
    with closing(job.steps()) as steps:
        try:
            while time.monotonic() < deadline:
                next(steps)
        except StopIteration as end:
            run: Run = end.value
            return run
    return job.stopped()


class _Answer(NamedTuple):
    numbers: list[float]
    gap: float  # From the truth.
    allowed: float
    lacks: list[str]


def _answer(result: Result) -> _Answer:
    match result:
        case RegressionResult():
            lacks = [name for name, values in (("sd", result.sd), ("pip", result.pip)) if np.isnan(values).all()]
            return _Answer(result.mean.tolist(), np.abs(result.mean - EFFECTS).max(), 0.6, lacks)
        case EvidenceResult():
            return _Answer([result.ln_z, result.error], abs(result.ln_z - LN_Z), 4 * result.error + 0.01, [])
        case _:
            assert_never(result)


def _stopping(job: RunningJob) -> Check:
    with closing(job.steps()) as steps:
        for _ in steps:
            if job.recorder.revision:
                break
        asked = time.monotonic()
    seconds = time.monotonic() - asked
    return Check("stopping", seconds < 1, f"It stopped {seconds:.2f} s after it was asked to.")


def check(registry: Registry, method: PluginItem) -> Iterator[Check]:
    run = _run(job := _job(registry, method))
    if run.result is None:
        late = f"It gave no result within {LONGEST_RUN:g} s."
        yield Check("shapes", False, sentence(run.warnings[0]) if run.status == "failed" else late)
        return
    answer = _answer(run.result)
    if absent := [name for name in answer.lacks if name in method.gives]:
        yield Check("shapes", False, f"It says that it gives {absent[0]}, and gave none.")
    else:
        yield Check("shapes", True, f"The result and {job.recorder.revision} reports are well formed.")
    again = _run(_job(registry, method)).result
    if again and np.allclose(answer.numbers, _answer(again).numbers, rtol=1e-9, atol=1e-12):
        yield Check("determinism", True, "The same seed gave the same result.")
    else:
        yield Check("determinism", False, "The same seed gave another result. Seed everything from data.seed.")
    yield _stopping(_job(registry, method))
    detail = f"It is {answer.gap:.3g} from the truth; {answer.allowed:.3g} is allowed."
    yield Check("known answer", bool(answer.gap <= answer.allowed), detail)
