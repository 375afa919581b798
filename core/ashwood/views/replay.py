"""A regression run as it stood at an earlier iteration."""

from dataclasses import replace

import numpy as np

from ashwood.api import Curve, Table
from ashwood.records.session import Paths, Run

MOST_CELLS = 5_000_000  # For working out the fitted values again.


def at_frame(run: Run, table: Table | None, iteration: float) -> Run:
    if not (paths := run.trace.paths) or iteration >= paths.iterations[-1]:
        return run
    count = max(int(np.searchsorted(paths.iterations, iteration, side="right")), 1)
    curves = {
        name: Curve(c.x[c.x <= iteration], c.y[c.x <= iteration], c.x_label)
        for name, c in run.trace.curves.items()
        if c.x_label == "Iteration"
    }
    shown = Paths(paths.iterations[:count], paths.columns[:count], paths.values[:count])
    run = replace(run, trace=replace(run.trace, curves=curves, paths=shown))
    if not (result := run.regression):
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
    if seen and table and run.request.roles and len(seen.rows) * len(mean) <= MOST_CELLS:
        from ashwood.engine.prediction import predict

        result = replace(
            result,
            observed=replace(seen, fitted=predict(result, run.request.roles, table, seen.rows).values, held_out=None),
        )
    return replace(run, regression=result)
