"""Calls a solver on prepared data."""

from dataclasses import replace

import numpy as np

from ashwood.api import Covariance, Fit, Steps
from ashwood.engine.execution.job import Job
from ashwood.engine.registry import isolation
from ashwood.engine.regression.preparation import Prepared
from ashwood.engine.regression.units import to_user_scale
from ashwood.records.problems import RegressionProblem


def fit(job: Job, problem: RegressionProblem, prepared: Prepared) -> Steps[Fit]:
    names, starts = prepared.adjustment.predictors.names, dict(prepared.data.starts)
    for key, known in (("truth", job.truth.coefficients if job.truth else {}), ("earlier", problem.earlier)):
        if known and not known.keys().isdisjoint(names):
            starts[key] = np.array([known.get(names[index], 0.0) for index in prepared.kept]) / to_user_scale(prepared)
    if not len(prepared.kept):  # The covariates alone need no solver.
        return Fit(np.zeros(0), covariance=Covariance(np.zeros(0)))
    found: Fit = yield from isolation.call(job.method, replace(prepared.data, starts=starts), job.request.options)
    return found
