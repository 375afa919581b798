"""A small session with every kind of run."""

from dataclasses import replace

import numpy as np
import pandas as pd

import ashwood
import problems
from ashwood.api import Notice
from ashwood.records.session import Runs
from ashwood.sessions.reading import load_session
from ashwood.sessions.writing import save_session
from support import POLYNOMIAL, frame, running, sparse_problem


def write(path):
    table = frame(*sparse_problem(30, 5)[:2]).assign(site=list("abc") * 10, ID=[f"p{i}" for i in range(30)])
    ashwood.fit(table, "y", covariates="site", cv=3, predict=table.head(2), seed=4, save=path)
    ashwood.fit(table.assign(x6=table.x1, x7=table.x1), "y", "parallel-fixed-g", truth={"x1": 1.0}, save=path)
    short = {"walkers": 8, "steps": 40, "save": path}
    ashwood.evidence(problems.polynomial(1, 4), POLYNOMIAL, name="line", **short)
    ashwood.evidence(
        problems.polynomial(0, 4), POLYNOMIAL, "harmonic-flow", name="level", layers=1, hidden=(4,), epochs=2, **short
    )
    ashwood.evidence("y ~ Normal(0, sigma)", POLYNOMIAL, name="nothing", save=path)
    x = np.random.default_rng(1).standard_normal(600)
    for sign in (1, -1):
        ashwood.evidence_from_chain(pd.DataFrame({"x": x, "lp": -sign * x**2 / 2}), normalized=True, save=path)
    session = load_session(path)
    first = next(iter(session.runs.values()))
    job = running(session, first.request)
    more = [
        job.stopped(),
        replace(job.job.started, id="failed", status="failed", warnings=(Notice("failure", text="It broke."),)),
        replace(
            first,
            id="absent",
            name="theirs",
            notes="Try again ✓",
            colour=5,
            plugin="their-plugin",
            request=replace(first.request, method="theirs"),
        ),
    ]
    odds = {next(iter(session.models)): 2.0}
    save_session(replace(session, runs=session.runs | Runs(more), prior_odds=odds, notes="Größe"), path)
