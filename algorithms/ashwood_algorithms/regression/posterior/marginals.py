"""Each coefficient's posterior as a mixture: an effect of its own, its share of the dense part, or exactly zero."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ashwood.api import Matrix, Vector
from ashwood_algorithms.compiled import compiled

TAIL = 0.025


def clarity(wrong_sign: Vector) -> Vector:
    """How far a column's share of the dense part counts as an effect of its own: not at all, until its sign is clear.

    Otherwise an inclusion probability could be low beside an interval that excludes zero.
    """
    return np.maximum(1 - wrong_sign / 0.05, 0)


class Marginals(NamedTuple):
    """Two rows, for the two normal parts. What their weights leave is at zero."""

    weights: Matrix
    means: Matrix
    sds: Matrix

    @classmethod
    def from_moments(cls, weights: Matrix, means: Matrix, squares: Matrix) -> Marginals:
        return cls(weights, means, np.sqrt(np.maximum(squares - means**2, 1e-15 * means**2 + 1e-300)))

    @property
    def at_zero(self) -> Vector:
        return np.maximum(1 - self.weights.sum(axis=0), 0)

    def inclusion(self) -> Vector:
        wrong_sign = special.ndtr(-np.abs(self.means[1]) / self.sds[1])
        return np.asarray(self.weights[0] + self.weights[1] * clarity(wrong_sign))

    def sd(self) -> Vector:
        mean = (self.weights * self.means).sum(axis=0)
        return np.sqrt((self.weights * (self.sds**2 + (self.means - mean) ** 2)).sum(axis=0) + self.at_zero * mean**2)

    def lfsr(self) -> Vector:
        """The smaller of P(b <= 0) and P(b >= 0)."""
        below = special.ndtr(-self.means / self.sds)
        tails = np.minimum((self.weights * below).sum(axis=0), (self.weights * (1 - below)).sum(axis=0))
        return np.asarray(np.clip(tails + self.at_zero, 0, 1))

    def interval(self) -> Matrix:
        """The central 95%."""
        weights, means, sds = self
        return np.column_stack([_lower_end(weights, means, sds), 0.0 - _lower_end(weights, -means, sds)])


@compiled
def _lower_end(weights: Matrix, means: Matrix, sds: Matrix) -> Vector:
    """The 2.5% point, by Newton's method within a bracket."""
    ends = np.zeros(weights.shape[1])
    for j in range(len(ends)):
        at_zero, below = max(1 - weights[0, j] - weights[1, j], 0.0), 0.0
        for part in range(2):
            below += weights[part, j] * math.erfc(means[part, j] / (sds[part, j] * 2**0.5)) / 2
        if below < TAIL <= below + at_zero:
            continue
        wanted = TAIL if below >= TAIL else TAIL - at_zero
        low = min(means[0, j] - 9 * sds[0, j], means[1, j] - 9 * sds[1, j])
        high = max(means[0, j] + 9 * sds[0, j], means[1, j] + 9 * sds[1, j])
        main = 0 if weights[0, j] > weights[1, j] else 1
        x = means[main, j] - 1.7 * sds[main, j]
        for _ in range(100):
            excess, density = -wanted, 1e-300
            for part in range(2):
                z = (x - means[part, j]) / sds[part, j]
                excess += weights[part, j] * math.erfc(-z / 2**0.5) / 2
                density += weights[part, j] * np.exp(-z * z / 2) / (sds[part, j] * (2 * np.pi) ** 0.5)
            low, high = (low, x) if excess > 0 else (x, high)
            x = x - excess / density if low <= x - excess / density <= high else (low + high) / 2
            if abs(excess) < 1e-5:
                break
        ends[j] = x
    return ends
