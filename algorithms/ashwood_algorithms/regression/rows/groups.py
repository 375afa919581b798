"""Random levels for groups of rows, integrated out.

With Z_g the indicators of a grouping, the rows' covariance is sigma^2 V, where V = I + sum_g ratio_g Z_g Z_g'. Any W
with W'W = V^-1 makes them independent. For the grouping with the most levels, that takes a share of its mean from each
row. Any others are a correction of low rank to that.
"""

from typing import Any

import numpy as np
from scipy import optimize, sparse

from ashwood.api import Indices, Matrix, Vector

LOG_RATIOS = (-9.0, 12.0)


def indicators(codes: Indices, roots: Vector) -> Any:
    """Weighted as the rows are."""
    return sparse.csr_array((roots, codes, np.arange(len(codes) + 1)), (len(codes), codes.max() + 1))


class Whitening:
    """`groupings` are from `indicators`, the one with the most levels first."""

    def __init__(self, groupings: list[Any], ratios: Vector) -> None:
        self.groupings, self.ratios = groupings, ratios
        self._first, sizes = groupings[0], groupings[0].power(2).sum(axis=0)
        self._shares = (1 - (1 + ratios[0] * sizes) ** -0.5) / sizes
        self._others = None
        if len(groupings) > 1:
            self._others = sparse.hstack(
                [own * np.sqrt(ratio) for own, ratio in zip(groupings, ratios, strict=True)][1:]
            )
            crossed = self._first.T @ self._others
            gram = self._others.T @ self._others - crossed.T * (ratios[0] / (1 + ratios[0] * sizes)) @ crossed
            values, vectors = np.linalg.eigh(gram.toarray())
            roots = np.sqrt(1 + np.maximum(values, 0))
            self._root = vectors / roots
            self._correction = vectors / (roots * (1 + roots)) @ vectors.T

    def _within(self, values: Matrix) -> Matrix:
        whitened: Matrix = values - self._first @ ((self._first.T @ values).T * self._shares).T
        return whitened

    def _across(self, values: Matrix) -> Matrix:
        if self._others is None:
            return values
        return values - self._within(self._others @ (self._correction @ (self._others.T @ self._within(values))))

    def times(self, values: Matrix) -> Matrix:
        return self._across(self._within(values))

    def transposed_times(self, values: Matrix) -> Matrix:
        return self._within(self._across(values))

    def leverages(self) -> Vector:
        """The diagonal of I - V^-1."""
        sizes = self._first.power(2).sum(axis=0)
        found: Vector = self._first.power(2) @ (self.ratios[0] / (1 + self.ratios[0] * sizes))
        if self._others is not None:
            for start in range(0, len(self._root), 64):
                part = self._within(self._within(self._others @ self._root[:, start : start + 64]))
                found += np.vecdot(part, part)
        return found

    def undone(self, values: Matrix) -> Matrix:
        """W^-1 = V W'."""
        pull = self.transposed_times(values)
        return pull + sum(
            ratio * (own @ (own.T @ pull)) for own, ratio in zip(self.groupings, self.ratios, strict=True)
        )

    def levels(self, whitened_residual: Vector) -> list[tuple[Vector, Vector]]:
        """For each grouping, the posterior means of its levels, and about their variances over sigma^2."""
        pull = self.transposed_times(whitened_residual)
        return [
            (ratio * (own.T @ pull), ratio / (1 + ratio * own.power(2).sum(axis=0)))
            for own, ratio in zip(self.groupings, self.ratios, strict=True)
        ]


def likeliest_ratios(groupings: list[Any], fixed: Matrix, y: Vector, sigma2: float | None) -> Vector:
    """By restricted maximum likelihood beside the `fixed` columns, which must be independent.

    A weak prior keeps a ratio off zero, where few groups would often put it (Chung and others, 2013).
    """
    first, counts = groupings[0], [own.shape[1] for own in groupings[1:]]
    fixed = np.linalg.qr(fixed)[0]
    y = y - fixed @ (y @ fixed)
    rest, random = sparse.hstack([*groupings[1:], sparse.csr_array(np.c_[fixed, y])], "csr"), np.arange(sum(counts))
    plain, crossed, sizes = (rest.T @ rest).toarray(), first.T @ rest, first.power(2).sum(axis=0)
    is_small = crossed.shape[0] * crossed.shape[1] < 2**24
    crossed, dof = crossed.toarray() if is_small else crossed, len(y) - fixed.shape[1]

    def deviance(log_ratios: Vector) -> float:
        ratios = np.exp(log_ratios)
        gram = plain - crossed.T * (ratios[0] / (1 + ratios[0] * sizes)) @ crossed
        gram[random, random] += np.repeat(1 / ratios[1:], counts)
        pivots = np.diag(np.linalg.cholesky(gram + 1e-13 * np.diag(np.diag(plain)) + 1e-300 * np.eye(len(gram)))) ** 2
        misfit = pivots[-1] / sigma2 if sigma2 else dof * np.log(pivots[-1])
        spread = np.log1p(ratios[0] * sizes).sum() + log_ratios[1:] @ counts + np.log(pivots[:-1]).sum()
        return float(misfit + spread - np.log(ratios / (1 + ratios)).sum())

    found = np.zeros(len(groupings))
    for index in np.tile(np.arange(len(found)), 3 if counts else 1):

        def along(value: float, index: int = index) -> float:
            found[index] = value
            return deviance(found)

        found[index] = optimize.minimize_scalar(along, bounds=LOG_RATIOS, options={"xatol": 0.01}).x
    return np.exp(found)
