"""Tests a stored log posterior against the density of the draws themselves.

If the draws come from exp(lp), then weighting them by q / exp(lp) must reproduce q, for any density q inside the
support. So the test is exact however roughly q fits, and its power is highest when q fits well.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ashwood.api import Chain, Indices, Matrix, Vector
from ashwood_algorithms.evidence.checks.edges import log_jacobian
from ashwood_algorithms.evidence.mixture import Mixture

MASS = 0.9
REFERENCE_DRAWS = 40_000
LEAST_SHIFT = 0.04  # In sds. Anything smaller moves ln Z by too little to matter.


class Mismatch(NamedTuple):
    score: float  # The largest shift in standard errors, over what chance allows; above 1 is a failure.
    parameter: int | None  # Where it shows, or None for the spread as a whole.


class MomentTest:
    """`chain` holds draws that the target was not fitted to, and `drawn` are the target's own, from within MASS."""

    def __init__(self, proposal: dict[str, NDArray[Any]], drawn: Matrix, chain: Chain) -> None:
        target = self._target = Mixture.of(**proposal)
        mean, sd = drawn.mean(axis=0), drawn.std(axis=0)

        def features(points: Matrix) -> Matrix:
            z = (points - mean) / sd
            return np.column_stack([z, z * z, target.log_density(points)])

        reference, log_target = features(drawn), target.log_density_within(chain.points, MASS)
        self._inside, self._chain = np.flatnonzero(np.isfinite(log_target)), chain
        self._features = (features(chain.points[self._inside]) - reference.mean(axis=0)) / reference.std(axis=0)
        self._log_target = log_target[self._inside]

    def mismatch(self, log_density: Vector) -> Mismatch:
        """`log_density` is a candidate for the draws' own, up to a constant."""
        chain, inside = self._chain, self._inside
        blocks, starts = np.unique(chain.chain[inside], return_index=True)
        if len(blocks) < 3:
            return Mismatch(np.inf, None)
        log_ratios = self._log_target - log_density[inside]
        weights = np.exp(log_ratios - log_ratios.max()) * (1 if chain.weights is None else chain.weights[inside])
        sums, totals = np.add.reduceat(self._features * weights[:, None], starts), np.add.reduceat(weights, starts)
        shifts = sums.sum(axis=0) / totals.sum()
        variances = (
            np.square(sums - np.outer(totals, shifts)).sum(axis=0) / totals.sum() ** 2 * len(blocks) / (len(blocks) - 1)
        )
        allowed = special.stdtrit(len(blocks) - 1, 1 - 0.002 / len(shifts)) * np.sqrt(variances + 1 / REFERENCE_DRAWS)
        scores = np.abs(shifts) / np.maximum(allowed, LEAST_SHIFT)
        worst = int(np.argmax(scores))
        return Mismatch(float(scores[worst]), None if worst == len(scores) - 1 else worst % chain.points.shape[1])

    def slope(self, stored: Vector, log_slope: Vector) -> tuple[float, float]:
        """As `best_factor` gives. `log_slope` leads from the chain's coordinates to those of the stored density."""
        log_fitted = self._target.log_heavy_density(self._chain.points, share=1e-3) - log_slope
        return best_factor(log_fitted, stored, self._chain.weights)

    def hidden_jacobian(self, values: Matrix, score: float) -> tuple[int, float] | None:
        """A positive parameter and its upper bound, if taking out their Jacobian mends a mismatch of this score.

        `values` are the chain's draws as they were stored.
        """
        suspects = np.flatnonzero(values.min(axis=0) > 0)[:30]
        trials = [(int(j), high) for j in suspects for high in (np.inf, 1.0) if values[:, j].max() < high]
        log_density = self._chain.log_density
        scores = [self.mismatch(log_density - log_jacobian(values[:, j], 0, high)).score for j, high in trials]
        return trials[int(np.argmin(scores))] if scores and min(scores) < min(1, 0.5 * score) else None


def best_factor(log_fitted: Vector, stored: Vector, weights: Vector | None) -> tuple[float, float]:
    """The slope of the draws' own log density on the stored one, and the usual slip that explains it (1 for none)."""
    factors = np.array([1, -1, 2, 0.5, -0.5, -2])
    covariance = np.cov(log_fitted, stored, aweights=weights)
    if not covariance[1, 1] > 1e-12:  # A flat posterior reads the same under every factor.
        return 1.0, 1.0
    residuals = covariance[0, 0] - 2 * factors * covariance[0, 1] + factors**2 * covariance[1, 1]
    best = int(np.argmin(residuals))
    # A rough fit flattens the slope by itself, so a slip must explain the draws far better than no slip does.
    return float(covariance[0, 1] / covariance[1, 1]), float(
        factors[best] if residuals[best] < 0.35 * residuals[0] else 1
    )


def unexplained_shares(typical: Matrix) -> Vector:
    """For each column, the share of its variance that the columns before it leave: near zero for a derived one."""
    distinct, width = np.unique(typical[:: len(typical) // 3000 + 1], axis=0), typical.shape[1]
    shares, varying = np.zeros(width), np.ptp(distinct, axis=0) > 0
    if varying.any():
        shares[varying] = _left_by_regression(distinct[:, varying]) if len(distinct) > 4 * width and width <= 100 else 1
    return shares


def _left_by_regression(values: Matrix) -> Vector:
    z = (values - values.mean(axis=0)) / values.std(axis=0)
    ranks: Indices = z.argsort(axis=0).argsort(axis=0)
    shares = np.ones(z.shape[1])
    for j in range(1, z.shape[1]):
        pairs = np.triu_indices(j if (j + 1) * (j + 2) < min(len(z) / 4, 400) else 0)
        features = np.c_[np.ones(len(z)), z[:, :j], z[:, pairs[0]] * z[:, pairs[1]]]
        left = z[:, j] - features @ np.linalg.lstsq(features, z[:, j])[0]
        agreement = np.atleast_2d(np.corrcoef(ranks[:, : j + 1].T))[j, :j]
        shares[j] = min(left.var(), 1 - np.square(agreement).max())
    return shares
