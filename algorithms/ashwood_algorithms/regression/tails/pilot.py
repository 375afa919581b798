"""A sparse fit that outliers cannot steer, and that still finds a large effect with only a few carriers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ashwood.api import Indices, Matrix, Progress, RegressionData, Steps, Vector
from ashwood_algorithms.regression.problem import pose
from ashwood_algorithms.regression.selection import penalty_of, sparse_start
from ashwood_algorithms.regression.tails.student import Student, regress

MOST_PASSES = 5
SUSPECTS = 24
DOUBTING_DOF = 6.0  # The rival of a rare effect is that its carriers are outliers, so the tails are never lighter.


class Pilot(NamedTuple):
    columns: Indices
    b: Vector  # For those.
    residual: Vector
    noise: Student


def projected(basis: Matrix, values: Vector) -> Vector:
    return values - basis @ (values @ basis)


def departures(data: RegressionData, columns: Indices) -> Matrix:
    """From each column's median, so that only the carriers of a rare one differ from zero."""
    values = data.X.columns(columns)
    return values - np.median(values, axis=0)


def _gains(pilot: Pilot, without: Matrix, with_it: Matrix) -> Matrix:
    """What each row gains in ln likelihood from each of some effects, given its residuals without and with them.

    A symmetric t can understate one tail, so no row gains more than the surprise of its rank among the residuals.
    """
    doubting, n = Student(min(pilot.noise.dof, DOUBTING_DOF), pilot.noise.scale), len(pilot.residual)
    gained = doubting.log_density(with_it) - doubting.log_density(without)
    far = np.broadcast_to(without, gained.shape)[large := gained > 1]
    below = np.searchsorted(np.sort(pilot.residual), far)
    gained[large] = np.minimum(gained[large], np.log(n / (np.where(far > 0, n - below, below) + 0.5)))
    return gained


def _stands(data: RegressionData, gained: Matrix) -> Indices:
    """The effects that pay their penalty without their best row."""
    return np.flatnonzero(2 * (gained.sum(axis=0) - gained.max(axis=0)) > penalty_of(data.dof, data.X.shape[1]))


def _rare_effect(data: RegressionData, pilot: Pilot) -> tuple[Indices, Vector]:
    """The best column, if any, that explains rows which now pass for outliers, and the residual with it."""
    residual, noise = pilot.residual, pilot.noise
    far = np.clip(residual * (1 - np.minimum(noise.weights(residual), 1)), -4 * noise.scale, 4 * noise.scale)
    suspects = np.argsort(-(data.X.transposed_times(far) ** 2) / data.X.squared_norms)[:SUSPECTS]
    suspects = np.setdiff1d(suspects, pilot.columns)
    if not len(suspects):
        return suspects, residual
    x = departures(data, suspects)
    ratios = np.divide(residual[:, None], x, np.zeros_like(x), where=x != 0)
    slopes = np.quantile(ratios, 0.5, axis=0, weights=x**2, method="inverted_cdf")
    for _ in range(3):
        weighted = x * noise.weights(residual[:, None] - x * slopes)
        slopes = residual @ weighted / (weighted * x).sum(axis=0)
    left = residual[:, None] - x * slopes
    gained = _gains(pilot, residual[:, None], left)
    standing = _stands(data, gained)
    best = standing[np.argsort(-gained.sum(axis=0)[standing])[:1]]
    return suspects[best], left[:, best[0]] if len(best) else residual


def robust_pilot(data: RegressionData, basis: Matrix, counts: Vector) -> Steps[Pilot]:
    """It begins with no column, so every far row is an outlier until some column explains it."""

    def refit(columns: Indices, residual: Vector) -> Pilot:
        coefficients, residual, noise = regress(np.c_[data.X.columns(columns), basis], data.y, residual, counts)
        return Pilot(columns, coefficients[: len(columns)], residual, noise)

    pilot = refit(np.zeros(0, np.int64), data.y - np.median(data.y))
    for _ in range(MOST_PASSES):
        yield Progress(stage="Looking at the tails")
        before, fitted = pilot.columns, data.y - pilot.residual
        working = fitted + pilot.noise.working_residual(pilot.residual)
        found = sparse_start(pose(replace(data, y=projected(basis, working))))
        pilot = refit(np.flatnonzero(found.b), data.y - working + found.residual)
        while len(pilot.columns) < data.dof // 2 and len((rare := _rare_effect(data, pilot))[0]):
            pilot = refit(np.r_[pilot.columns, rare[0]], rare[1])
            yield Progress()
        effects = departures(data, pilot.columns) * pilot.b
        kept = _stands(data, _gains(pilot, pilot.residual[:, None] + effects, pilot.residual[:, None]))
        if len(kept) < len(pilot.columns):
            pilot = refit(pilot.columns[kept], pilot.residual + np.delete(effects, kept, axis=1).sum(axis=1))
        if set(pilot.columns) == set(before):
            break
    return pilot
