"""A regression as the fast solvers see it: one of each set of identical columns, strongest first."""

from typing import NamedTuple

import numpy as np

from ashwood.api import Design, Indices, Matrix, RegressionData, Vector

PROBES = 24


class Twins(NamedTuple):
    """Column j equals sign[j] times column leader[j]."""

    leader: Indices
    sign: Vector

    def average(self, values: Vector) -> Vector:
        """Give each column the mean over its set."""
        mean: Vector = np.bincount(self.leader, values)[self.leader] / np.bincount(self.leader)[self.leader]
        return mean

    def split(self, coefficients: Vector) -> Vector:
        """Share each set's total effect equally."""
        return self.sign * self.average(self.sign * coefficients)


def sketch(X: Design) -> Matrix:
    """A few random projections of each column."""
    return X.shared(
        "sketch", lambda: X.transposed_times(np.random.default_rng(1).standard_normal((PROBES, X.shape[0])).T)
    )


def find_twins(X: Design) -> Twins:
    def compare() -> Twins:
        # Columns that agree on two random projections agree everywhere.
        probes = sketch(X)[:, :2]
        sign = np.where(probes[:, 0] < 0, -1.0, 1.0)
        order = np.argsort(probes[:, 0] * sign, kind="stable")
        gaps = np.abs(np.diff((probes * sign[:, None])[order], axis=0)).max(axis=1, initial=0)
        starts = np.r_[True, gaps > 1e-6 * np.sqrt(X.squared_norms[order][1:])]
        leader = np.empty_like(order)
        leader[order] = np.minimum.reduceat(order, np.flatnonzero(starts))[np.cumsum(starts) - 1]
        return Twins(leader, sign * sign[leader])

    return X.shared("twins", compare)


class Problem(NamedTuple):
    X: Design
    y: Vector
    dof: int
    order: Indices  # The columns that may have an effect, in the order of a sweep.
    scores: Vector  # X'y.
    sigma2: float | None = None  # If it is known.
    offsets: Vector | None = None  # To each column's ln prior odds.
    stiffness: Vector | None = None  # Added to each column's x'x.


def strongest_first(X: Design, scores: Vector, columns: Indices) -> Indices:
    """An order that depends on the data alone, so that the order of the table's columns cannot change a result."""
    strength = (scores**2 / X.squared_norms)[columns]
    # Rounded, so that exact ties, as among counts, are broken the same way in any units.
    return columns[np.argsort(-(strength / (strength.max() or 1)).astype(np.float32), kind="stable")]


def pose(data: RegressionData) -> Problem:
    scores, leader = data.X.transposed_times(data.y), find_twins(data.X).leader
    order = strongest_first(data.X, scores, np.flatnonzero(leader == np.arange(len(leader))))
    sigma2 = data.known_sigma and data.known_sigma**2
    return Problem(data.X, data.y, data.dof, order, scores, sigma2, data.prior_offsets, data.extra_precisions)
