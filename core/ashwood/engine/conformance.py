"""The checks of `ashwood plugins check`: shapes, determinism, stopping and a known answer."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from ashwood.api import Table
from ashwood.engine.jobs import Job
from ashwood.engine.plugin_host import Offer
from ashwood.records.requests import ModelText, Request, Roles
from ashwood.records.session import Run

EFFECTS = np.array([3.0, 0.0, -2.0, 0.0, 0.0])
MODEL = ModelText("check", "check", "x[2] ~ Normal(0, 2)\nloglik += -0.5*sum((x - 1)^2)")
LN_Z = -np.log(5) - 0.2
LONGEST_RUN = 120.0


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


def _job(offer: Offer) -> Job:
    if offer.kind == "estimator":
        return Job(offer, Request(offer.id, model=MODEL), None)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, len(EFFECTS)))
    table = Table.from_columns(
        {"y": X @ EFFECTS + rng.standard_normal(len(X))} | {f"x{j}": x for j, x in enumerate(X.T)}
    )
    return Job(offer, Request(offer.id, table="check", roles=Roles("y")), table)


def _run(offer: Offer) -> tuple[Run, int]:
    """The run, and how many reports of its own the method made."""
    job, deadline = _job(offer), time.monotonic() + LONGEST_RUN
    with closing(job.steps()) as steps:
        try:
            while time.monotonic() < deadline:
                next(steps)
        except StopIteration as end:
            return end.value, job.recorder.revision
    return job.stopped(), job.recorder.revision


def _answer(run: Run) -> list[float]:
    return (
        run.regression.mean.tolist()
        if run.regression
        else [run.evidence.ln_z, run.evidence.error]
        if run.evidence
        else []
    )


def _stopping(offer: Offer) -> Check:
    job = _job(offer)
    with closing(job.steps()) as steps:
        for _ in steps:
            if job.recorder.revision:
                break
        asked = time.monotonic()
    seconds = time.monotonic() - asked
    return Check("stopping", seconds < 1, f"It stopped {seconds:.2f} s after it was asked to.")


def check(offer: Offer) -> Iterator[Check]:
    run, reports = _run(offer)
    if not (answer := _answer(run)):
        yield Check(
            "shapes",
            False,
            run.warnings[0] if run.status == "failed" else f"It gave no result within {LONGEST_RUN:g} s.",
        )
        return
    given = {"sd": run.regression.sd, "pip": run.regression.pip} if run.regression else {}
    absent = [name for name, values in given.items() if name in offer.gives and np.isnan(values).all()]
    yield Check(
        "shapes",
        not absent,
        f"It says that it gives {absent[0]}, and gave none."
        if absent
        else f"The result and {reports} reports are well formed.",
    )
    same = bool(np.allclose(answer, _answer(_run(offer)[0]) or np.nan, rtol=1e-9, atol=1e-12))
    yield Check(
        "determinism",
        same,
        "The same seed gave the same result."
        if same
        else "The same seed gave another result. Seed everything from data.seed.",
    )
    yield _stopping(offer)
    gap, allowed = (
        (np.abs(answer - EFFECTS).max(), 0.6) if run.regression else (abs(answer[0] - LN_Z), 4 * answer[1] + 0.01)
    )
    yield Check("known answer", bool(gap <= allowed), f"It is {gap:.3g} from the truth; {allowed:.3g} is allowed.")
