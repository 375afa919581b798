"""Columns for the first pilot, which the sites of a fit with no predictors would hide."""

import numpy as np

from ashwood.api import Design, Indices, RegressionData, Vector
from ashwood_algorithms.regression.families.propagation import typical_departures
from ashwood_algorithms.regression.rows.pilot import quick_fit
from ashwood_algorithms.regression.selection import penalty_of

MOST_CELLS = 2**21
BULK = 5.0  # In typical departures from the median.


def of_counts(data: RegressionData) -> Indices:
    """`data` has their logarithms. Until a strong effect is fitted, it passes for a dispersion that drowns it."""
    return np.flatnonzero(quick_fit(data).b) if data.y.any() else np.zeros(0, np.int64)


def with_long_tails(X: Design, peaks: Vector, scores: Vector) -> Indices:
    """Those whose bulk goes with the rows' scores. Their few huge values count for nothing once they are fitted.

    `peaks` are the shares of the columns' sums of squares that their farthest rows have.
    """
    n, p = X.shape
    suspects = np.argsort(-peaks)[: min(np.count_nonzero(peaks > min(30 / n, 0.4)), MOST_CELLS // n + 8)]
    values = X.columns(suspects)
    middles, departures = typical_departures(values)
    bulk = np.clip(values - middles, -BULK * departures, BULK * departures)
    bulk -= bulk.mean(axis=0)
    norms = np.vecdot(bulk.T, bulk.T)
    strengths = (scores @ bulk) ** 2 / np.maximum(np.maximum(scores**2 @ bulk**2, norms * scores.var()), 1e-300)
    return suspects.compress((norms < X.squared_norms[suspects] / 2) & (strengths > penalty_of(n, max(p, 1)) - 4))
