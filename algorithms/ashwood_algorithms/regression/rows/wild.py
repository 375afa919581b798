"""Finds the handful of rows, if any, that hold a mistyped value. They would wreck any mean."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ashwood.api import Indices, RegressionData, Steps, Vector
from ashwood_algorithms.regression.selection import SparseFit
from ashwood_algorithms.regression.tails.pilot import robust_pilot
from ashwood_algorithms.regression.tails.student import DOFS, fit_student, tie_counts

MOST_WILD = 5  # More are part of the distribution.
INCREDIBLE = 1e-4
SUSPICIOUS = 8.0  # In median absolute deviations.
MOST_SUSPECTS = 200


class Wild(NamedTuple):
    rows: Indices
    distances: Vector  # Of those, in sds of the noise.
    excess: Vector  # For every row, the part of its residual that lies beyond 4 sds.


def _has_far_value(values: Vector) -> bool:
    distances = np.abs(values - np.median(values))
    return bool(distances.max() > SUSPICIOUS * np.median(distances))


def _in_the_response(residual: Vector, counts: Vector) -> Indices:
    """Those that the tails of all the others make incredible."""
    farthest, distances = np.argsort(-np.abs(residual)), -np.sort(-np.abs(residual))
    for count in range(min(MOST_WILD, int(counts.sum() / 8)), 0, -1):
        # Only a row that stands well clear of the next can pass, which saves most of these fits.
        if distances[count - 1] > 1.5 * distances[count]:
            rest = fit_student(residual[farthest[count:]], counts[farthest[count:]], DOFS[:-1])[0]
            if 2 * len(residual) * special.stdtr(rest.dof, -distances[count - 1] / rest.scale) < INCREDIBLE:
                return farthest[:count]
    return farthest[:0]


def _in_the_predictors(data: RegressionData, fit: SparseFit, peaks: Vector) -> dict[int, float]:
    """A row that holds much of a column's variance decides that column's slope alone, and so has no large residual.

    It is wild if the other rows have a clear slope, which misses it by far. `peaks` are the largest rows' shares.
    """
    found, suspects = dict[int, float](), np.flatnonzero(peaks > 0.3)
    for column in suspects[np.argsort(-peaks[suspects])][:MOST_SUSPECTS] if data.dof >= 20 else ():
        x = data.X.columns(np.array([column]))[:, 0]
        r, x = fit.residual + fit.b[column] * x, x - np.median(x)
        is_far = np.abs(x) > 2 * SUSPICIOUS * np.median(np.abs(x))
        if not 0 < is_far.sum() <= MOST_WILD or np.median(np.abs(x)) < 1e-9 * np.abs(x).max():
            continue
        x, r = x - x[~is_far].mean(), r - r[~is_far].mean()
        norm = x[~is_far] @ x[~is_far]
        left = r - x * (slope := x[~is_far] @ r[~is_far] / norm)
        noise = max(float(left[~is_far].std()), 1e-9 * float(r.std()))
        is_wild = (
            is_far & (np.abs(left) > 6 * noise * np.sqrt(1 + x**2 / norm)) & (abs(slope) * np.sqrt(norm) > 4 * noise)
        )
        found |= {int(row): abs(float(left[row])) / noise for row in np.flatnonzero(is_wild)}
    return found


def wild_rows(data: RegressionData, plain: SparseFit, peaks: Vector) -> Steps[Wild]:
    assert data.observed is not None and data.basis is not None
    found, excess, fit = dict[int, float](), np.zeros(len(data.y)), plain
    # A column with few carriers can hide a far row from the residuals.
    if _has_far_value(plain.residual) or (_has_far_value(data.y) and peaks[plain.b != 0].max(initial=0) > 0.1):
        pilot = yield from robust_pilot(data, data.basis, counts := tie_counts(data.observed))
        if (spread := pilot.noise.spread) > 1e-9 * np.median(np.abs(data.y)):  # Otherwise there is only rounding.
            found = {
                int(row): abs(float(pilot.residual[row])) / spread for row in _in_the_response(pilot.residual, counts)
            }
            excess = pilot.residual - np.clip(pilot.residual, -4 * spread, 4 * spread)
        fit = SparseFit(np.bincount(pilot.columns, pilot.b, len(plain.b)), pilot.residual - excess)
    found = _in_the_predictors(data, fit, peaks) | found
    rows = sorted(found, key=found.__getitem__, reverse=True)[:MOST_WILD]
    return Wild(np.array(rows, np.int64), np.array([found[row] for row in rows]), excess)
