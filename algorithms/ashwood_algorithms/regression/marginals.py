"""Each coefficient's posterior as a mixture of two normals: with an effect of its own, and without."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ashwood.api import Matrix, Vector
from ashwood_algorithms.regression.problem import Twins

TAILS = np.array([0.025, 0.975])


class Marginals(NamedTuple):
    pip: Vector
    first: Vector  # The mean given inclusion, times pip.
    second: Vector  # The mean square given inclusion, times pip.
    background_mean: Vector
    background_variance: Vector  # Zero is a point mass.

    def equalised(self, twins: Twins) -> Marginals:
        return Marginals(
            twins.average(self.pip),
            twins.split(self.first),
            twins.average(self.second),
            twins.split(self.background_mean),
            twins.average(self.background_variance),
        )

    def _parts(self) -> tuple[Matrix, Matrix, Matrix]:
        """Weights, means and sds; one row for each part."""
        mean = self.first / np.maximum(self.pip, 1e-300)
        variance = np.maximum(self.second / np.maximum(self.pip, 1e-300) - mean**2, 1e-15 * mean**2)
        sds = np.sqrt(np.maximum([variance, self.background_variance], 1e-300))
        return np.array([self.pip, 1 - self.pip]), np.array([mean, self.background_mean]), sds

    def sd(self) -> Vector:
        weights, means, sds = self._parts()
        between = weights[0] * weights[1] * (means[0] - means[1]) ** 2
        sd: Vector = np.sqrt((weights * sds**2).sum(axis=0) + between)
        return sd

    def lfsr(self) -> Vector:
        """The smaller of P(b <= 0) and P(b >= 0)."""
        weights, means, sds = self._parts()
        tails = special.ndtr(np.array([-means / sds, means / sds]))
        tails[:, 1, self.background_variance == 0] = 1.0
        rates: Vector = np.clip((weights * tails).sum(axis=1).min(axis=0), 0, 1)
        return rates

    def interval(self) -> Matrix:
        """The central 95%."""
        weights, means, sds = self._parts()
        if not self.background_variance.any():
            pip, mean, sd = weights[0][:, None], means[0][:, None], sds[0][:, None]
            with np.errstate(divide="ignore"):
                below = mean + sd * special.ndtri(np.clip(TAILS / pip, 0, 1))
                above = mean - sd * special.ndtri(np.clip((1 - TAILS) / pip, 0, 1))
            ends: Matrix = np.where(below < 0, below, np.maximum(above, 0))
            return ends
        each = means[..., None] + sds[..., None] * special.ndtri(TAILS)
        interval: Matrix = each[1].copy()
        mixed = np.flatnonzero(self.pip > 0.005)
        low, high = each[:, mixed].min(axis=0), each[:, mixed].max(axis=0)
        weights, means, sds = (part[:, mixed, None] for part in (weights, means, sds))
        for _ in range(30):
            middle = (low + high) / 2
            short = (weights * special.ndtr((middle - means) / sds)).sum(axis=0) < TAILS
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        interval[mixed] = (low + high) / 2
        return interval
