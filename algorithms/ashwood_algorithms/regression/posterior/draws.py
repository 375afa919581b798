"""Joint draws of the coefficients b + u, from the sampler's draws of b, tau and sigma.

With X = U D^(1/2) V' and the weights w = 1 / (1 + tau d), u given b is normal. Its mean is tau X'U w U'(y - Xb), and
sigma tau^(1/2) (I - V (1 - w^(1/2)) V') times standard normals has its covariance.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ashwood.api import Indices, Matrix, Vector
from ashwood_algorithms.regression.posterior.model import Model
from ashwood_algorithms.regression.posterior.sampling import Draws
from ashwood_algorithms.regression.problem import find_twins

CELLS_AT_ONCE, FEWEST_AT_ONCE = 2**15, 12


class Joint(NamedTuple):
    """One draw to a column, with the columns of X in their own order."""

    effects: Matrix  # b
    dense_means: Matrix  # Of u given b, for the draws that have a dense part; NaN where the column is active.
    total: Matrix  # b + u


class Drawing:
    """The noise follows `signs`, which turn over with their columns, so that units cannot change a draw."""

    def __init__(self, model: Model, rounds: list[Draws], signs: Vector, seed: int) -> None:
        self._model, self._signs, self._seed = model, signs, seed
        self.taus, self.sigma2, counts, columns, effects = (np.concatenate(each) for each in zip(*rounds, strict=True))
        shape = len(counts), len(model.order)
        self._effects = sparse.csr_array((effects, model.order[columns], np.r_[0, np.cumsum(counts)]), shape)

    @property
    def active(self) -> Any:
        """A sparse matrix with a row for each sweep."""
        return self._effects.astype(bool)

    def _spaced(self, count: int) -> Indices:
        return np.linspace(0, len(self.taus) - 1, count).astype(np.int64)

    def _sparse_residuals(self, sweeps: Indices) -> Matrix:
        """U'(y - Xb), one to a row."""
        X, data, effects = self._model.X, self._model.data, self._effects[sweeps]
        used = np.unique(effects.indices)
        if not data.spectrum.wide:
            return np.asarray(data.y - effects[:, used] @ data.spectrum.rotate_columns(X, used).T)
        fitted = np.zeros((len(sweeps), X.shape[0]))
        for columns in np.array_split(used, len(used) * X.shape[0] // 2**17 + 1):
            fitted += effects[:, columns] @ X.columns(columns).T
        return data.y - data.spectrum.rotate(X, fitted.T).T

    def _among_twins(self, b: Matrix, rng: np.random.Generator) -> Matrix:
        twins = find_twins(self._model.X)
        by_leader, sizes = np.argsort(twins.leader, kind="stable"), np.bincount(twins.leader, minlength=len(b))
        leader, draw = np.nonzero(b)
        chosen = by_leader[(np.cumsum(sizes) - sizes)[leader] + rng.integers(sizes[leader])]
        shared = np.zeros_like(b)
        shared[chosen, draw] = b[leader, draw] * twins.sign[chosen]
        return shared

    def joint(self, count: int) -> Iterator[Joint]:
        """From evenly spaced sweeps, a few at a time."""
        model, p = self._model, len(self._signs)
        X, spectrum, rng = model.X, model.data.spectrum, np.random.default_rng([self._seed, 1])
        chosen, step = self._spaced(count), max(CELLS_AT_ONCE // max(p, len(model.data.y)), FEWEST_AT_ONCE)
        for some in (chosen[start : start + step] for start in range(0, count, step)):
            b, places = self._effects[some].toarray().T, np.flatnonzero(self.taus[some])
            if model.offsets.min() == -np.inf:  # An effect falls to any one of the identical columns.
                b = self._among_twins(b, rng)
            total, means, dense = b.copy(), np.zeros((p, 0)), some[places]
            if len(dense):
                taus, weights = model.taus[self.taus[dense]], model.weights[self.taus[dense]].T
                noise = np.empty((p, len(dense)))
                noise[model.order] = rng.standard_normal((len(dense), p)).T * np.sqrt(self.sigma2[dense] * taus)
                noise *= self._signs[:, None]
                # The last factor makes (1 - w^(1/2)) / d, without the division.
                shaken = spectrum.rotated_times(X, noise) / (1 + np.sqrt(weights))
                both = np.hstack([taus * weights * each for each in (self._sparse_residuals(dense).T, shaken)])
                means, correction = np.hsplit(spectrum.correlate(X, both), 2)
                total[:, places] += means + noise - correction
            yield Joint(b, np.where(b[:, places] == 0, means, np.nan), total)

    def optimism(self) -> float:
        """How much larger the mean squared error is for new rows, by generalised cross-validation.

        The degrees of freedom are the sum of d(fitted)/dy over the rows. That is the dense part's trace, plus the
        covariance over the draws of the residual r with r / sigma^2, which includes the cost of choosing the columns.
        """
        model = self._model
        some = self._spaced(int(np.clip(2**16 // len(model.data.y), 32, 1000)))
        weights = model.weights[self.taus[some]]
        residuals = weights * self._sparse_residuals(some)
        middle = residuals.mean(axis=0)
        choosing = np.vdot(residuals - middle, residuals / self.sigma2[some, None]) / (len(some) - 1)
        spare = max(1 - float((1 - weights).sum(axis=1).mean() + choosing) / model.dof, 1e-9)
        return float(middle @ middle + model.outside) / model.dof * (spare**-2 - 1)
