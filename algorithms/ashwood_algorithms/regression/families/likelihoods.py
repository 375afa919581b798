"""Yes or no, counts and ratings, as expectation propagation sees them."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy import optimize, special

from ashwood.api import Indices, Matrix, Vector
from ashwood_algorithms.regression.families.rows import Cavity, Rows, tilt

FARTHEST = 4.0  # A working residual, in sds.
START = 0.01  # The variance of a first cavity.
LOG_DISPERSIONS = (-16.0, 5.0)
CLEAR_DISPERSION = 2.5  # As a gain in ln likelihood.


class Sites(NamedTuple):
    """Each row says that eta + nuisance @ phi is near its target, and phi is normal with mean 0 and this precision.

    The family's own parameters, such as thresholds, then move by `drift` + phi. So their doubt enters every interval.
    """

    weights: Vector
    targets: Vector
    nuisance: Matrix
    precision: Matrix
    drift: Vector
    weakening: float = 1.0  # By which the weights have been divided.

    @classmethod
    def of(cls, weights: Vector, targets: Vector, nuisance: Matrix, precision: Matrix, slopes: Vector) -> Self:
        """The first parameter is left out, since the intercept stands for it."""
        precision = precision[1:, 1:] + 1e-6 * np.eye(len(slopes) - 1)
        drift = np.linalg.solve(precision, slopes[1:])
        return cls(weights, targets - nuisance[:, 1:] @ drift, nuisance[:, 1:], precision, drift)

    @classmethod
    def plain(cls, rows: Rows, cavity: Cavity) -> Self:
        return cls(*tilt(rows, cavity)[:2], np.zeros((len(rows.slopes), 0)), np.zeros((0, 0)), np.zeros(0))

    def tamed(self, fitted: Vector) -> Self:
        """With the same slopes at the fit, and the same total weight, but no row that would pay to be fitted alone.

        An event that was most unlikely has almost no weight, so its residual is far beyond what it could truly gain.
        """
        slopes = self.weights * (self.targets - fitted)
        weights = np.maximum(self.weights, slopes**2 / FARTHEST**2)
        weights *= self.weights.sum() / weights.sum()
        return self._replace(weights=weights, targets=fitted + slopes / weights)

    def firmed(self, fitted: Vector, extra: float) -> Self:
        """With the same slopes at the fit, and more weight in every row."""
        weights = self.weights + extra
        return self._replace(weights=weights, targets=fitted + (self.targets - fitted) * self.weights / weights)

    def weakened(self, factor: float) -> Self:
        return self._replace(
            weights=self.weights / factor, precision=self.precision / factor, weakening=self.weakening * factor
        )


class Likelihood(Protocol):
    @property
    def rows(self) -> Rows: ...

    def start(self) -> Cavity: ...

    def sites(self, cavity: Cavity) -> Sites: ...

    def advanced(self, step: Vector, cavity: Cavity) -> Self:
        """With its own parameters moved by the step, and then fitted to the cavity."""


@dataclass(frozen=True, eq=False)
class Binary:
    y: Vector

    @property
    def rows(self) -> Rows:
        return Rows(self.y, np.ones((1, len(self.y))), np.zeros((1, len(self.y))))

    def start(self) -> Cavity:
        return Cavity(np.full(len(self.y), special.logit(self.y.mean())), np.full(len(self.y), START))

    def sites(self, cavity: Cavity) -> Sites:
        return Sites.plain(self.rows, cavity)

    def advanced(self, step: Vector, cavity: Cavity) -> Self:
        return self


def count_moments(etas: Vector, variances: Vector, dispersion: float) -> tuple[Vector, Vector]:
    """The mean and dispersion of a count whose ln mean is normal."""
    variances = np.minimum(variances, 4.0)  # Beyond this, a mean would say more about the tail than about the row.
    return np.exp(etas + variances / 2), dispersion + (1 + dispersion) * np.expm1(variances)


@dataclass(frozen=True, eq=False)
class Counts:
    """Negative binomial, with the variance mean + dispersion mean^2."""

    y: Vector
    offsets: Vector  # ln exposure
    dispersion: float = 1.0
    inflation: float = 1.0  # How much more the scores vary than even that allows.

    @property
    def rows(self) -> Rows:
        return Rows(self.y, (self.y + 1 / self.dispersion)[None], (self.offsets + np.log(self.dispersion))[None])

    def start(self) -> Cavity:
        rate = self.y.sum() / np.exp(self.offsets).sum()
        return Cavity(np.full(len(self.y), np.log(rate)), np.full(len(self.y), START))

    def sites(self, cavity: Cavity) -> Sites:
        return Sites.plain(self.rows, cavity).weakened(self.inflation)

    def advanced(self, step: Vector, cavity: Cavity) -> Self:
        """A cavity has not seen its own row, so many predictors do not make the counts seem less dispersed."""
        y, etas = self.y, np.clip(cavity.means + self.offsets, -60, 60)
        means, of_doubt = count_moments(etas, cavity.variances, 0.0)
        some = np.flatnonzero(y)

        def loss(log_dispersion: float) -> float:
            spread = of_doubt + (1 + of_doubt) * np.exp(log_dispersion)
            gains = y[some] @ np.log(spread[some]) - special.betaln(y[some], 1 / spread[some]).sum()
            return float((y + 1 / spread) @ np.log1p(spread * means) - gains)

        best = optimize.minimize_scalar(loss, bounds=LOG_DISPERSIONS, options={"xatol": 0.01})
        # It counts as far as the data show it. What they only hint at is left to the inflation.
        shown = special.expit(loss(LOG_DISPERSIONS[0]) - best.fun - CLEAR_DISPERSION)
        dispersion = float(np.exp(LOG_DISPERSIONS[0]) + shown * np.exp(best.x))
        damping = 1 + count_moments(etas, cavity.variances, dispersion)[1] * means
        inflation = np.square((y - means) / damping).sum() / (means / damping).sum()
        return replace(self, dispersion=dispersion, inflation=max(float(inflation), 1.0) * (1 + 2 / len(y)))


@dataclass(frozen=True, eq=False)
class Ratings:
    """Cumulative logits: P(y <= k) = logistic(threshold_k - eta). Every rating from 0 up has a row.

    With u and l the distances from eta to the thresholds above and below, a row's likelihood is
    logistic(u) logistic(l) (1 - e^-(u + l)), and the last factor is free of eta.
    """

    y: Indices
    thresholds: Vector

    @classmethod
    def of(cls, y: Indices) -> Self:
        return cls(y, special.logit(np.cumsum(np.bincount(y))[:-1] / len(y)))

    @property
    def _around(self) -> Indices:
        """The thresholds above and below each row. At either end, both are the one that there is."""
        return np.array([np.minimum(self.y, len(self.thresholds) - 1), np.maximum(self.y - 1, 0)])

    @property
    def rows(self) -> Rows:
        sizes = np.array([self.y < len(self.thresholds), self.y > 0], np.float64)
        return Rows(sizes[1], sizes, -self.thresholds[self._around])

    def start(self) -> Cavity:
        return Cavity(np.zeros(len(self.y)), np.full(len(self.y), START))

    def sites(self, cavity: Cavity) -> Sites:
        """phi lowers the thresholds."""
        rows, count = self.rows, len(self.thresholds)
        weights, targets, pulls, bends = tilt(rows, cavity, by_term=True)
        upper = (bends[0] + 1e-300) / (bends.sum(axis=0) + 2e-300)
        nuisance = np.eye(count)[self._around[0]] * upper[:, None] + np.eye(count)[self._around[1]] * (
            1 - upper[:, None]
        )

        def within(values: Vector) -> Vector:
            """Summed over each rating that lies between two thresholds."""
            return np.bincount(self.y, values)[1:-1]

        # What is left concerns only the gaps between the thresholds.
        sizes, odds = within(np.ones(len(self.y))), 1 / np.expm1(np.minimum(np.diff(self.thresholds), 500))
        slopes = sizes * odds + within(pulls[0] + upper * (rows.slopes - pulls.sum(axis=0)))
        curvatures, gaps = sizes * odds * (1 + odds) + within(upper * bends[1]), np.diff(np.eye(count), axis=0)
        return Sites.of(weights, targets, nuisance, gaps.T * curvatures @ gaps, -slopes @ gaps)

    def advanced(self, step: Vector, cavity: Cavity) -> Self:
        gaps = np.maximum(np.diff(self.thresholds - np.r_[0, step]), np.diff(self.thresholds) / 3)
        return replace(self, thresholds=self.thresholds[0] + np.r_[0, np.cumsum(gaps)])
