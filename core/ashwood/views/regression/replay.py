"""A regression run as it stood at an earlier iteration."""

from dataclasses import replace

import numpy as np

from ashwood.api import Table
from ashwood.records.problems import RegressionProblem
from ashwood.records.results import RegressionResult
from ashwood.records.session import Paths, Run

MOST_CELLS = 5_000_000  # For working out the fitted values again.


def at_frame(run: Run, table: Table | None, iteration: float) -> Run:
    if not (paths := run.trace.paths) or iteration >= paths.iterations[-1]:
        return run
    count = max(int(np.searchsorted(paths.iterations, iteration, side="right")), 1)
    curves = {
        name: replace(curve, x=curve.x[curve.x <= iteration], y=curve.y[curve.x <= iteration])
        for name, curve in run.trace.curves.items()
        if curve.along == "iterations"
    }
    shown = Paths(paths.iterations[:count], paths.columns[:count], paths.values[:count])
    run = replace(run, trace=replace(run.trace, curves=curves, paths=shown))
    if not (result := run.result_if(RegressionResult)):
        return run
    mean, unknown = np.zeros(len(result.mean)), np.full(len(result.mean), np.nan)
    mean[shown.columns[-1]] = shown.values[-1]
    seen = result.observed
    result = replace(
        result,
        mean=mean,
        sd=unknown,
        pip=unknown,
        lfsr=unknown,
        raw=unknown,
        interval=np.c_[unknown, unknown],
        covariance=None,
        observed=None,
        prior=None,
    )
    if seen and table and isinstance(run.problem, RegressionProblem) and len(seen.rows) * len(mean) <= MOST_CELLS:
        from ashwood.engine.regression.prediction import predict

        result = replace(
            result,
            observed=replace(seen, fitted=predict(result, run.problem.roles, table, seen.rows).values, held_out=None),
        )
    return replace(run, result=result)
