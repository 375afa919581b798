"""Decides whether the noise is normal, and if not, gives the solvers a problem that they can treat as if it were."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ashwood.api import Fit, Indices, RegressionData, Steps, Tails, Vector
from ashwood_algorithms.regression.problem import Problem, pose
from ashwood_algorithms.regression.selection import SparseFit, sparse_start
from ashwood_algorithms.regression.tails.handicaps import handicaps
from ashwood_algorithms.regression.tails.pilot import Pilot, departures, projected, robust_pilot
from ashwood_algorithms.regression.tails.student import PULLED_IN_AT, fit_student, tie_counts

DECISIVE = 3.5  # A gain in ln likelihood that normal noise gives to a Student-t in about 1 data set of 250.
FEW_ROWS = 6
LEANING = 3.3  # In standard errors.
NONE = np.zeros(0, np.int64)


class Allowance(NamedTuple):
    problem: Problem
    start: SparseFit
    tails: Tails | None = None  # Its columns are only suspects, until there is a posterior.


def _rests_on(data: RegressionData, columns: Indices) -> Vector:
    """In effect, the number of rows that hold each column's variance."""
    squares = np.square(departures(data, columns))
    return np.asarray(squares.sum(axis=0) ** 2 / np.square(squares).sum(axis=0))


def _looks_normal(residual: Vector) -> bool:
    """By its skewness and kurtosis, each within about three standard errors."""
    z, n = residual / residual.std(), len(residual)
    squares = z * z
    return bool(abs(squares @ z) < 3 * np.sqrt(6 * n) and squares @ squares - 3 * n < 2 * np.sqrt(24 * n))


def _tail_is_signal(data: RegressionData, pilot: Pilot, columns: Indices) -> bool:
    """Whether the rows in one tail have other predictors than the rest, as with a skewed trait or a few responders.

    Discounting them would then give the effects on the centre, and not on the mean.
    """
    assert data.basis is not None
    sides = projected(
        data.basis, np.sign(pilot.residual) * (np.abs(pilot.residual) > PULLED_IN_AT * pilot.noise.spread)
    )
    tested = np.c_[data.X.columns(columns), data.X.columns(pilot.columns) @ pilot.b]
    # The first variance holds if the spread is uneven, and the second if few rows are in the tails.
    variances = np.maximum(sides**2 @ tested**2, np.square(tested).sum(axis=0) * np.mean(sides**2))
    return bool(((sides @ tested) ** 2 > LEANING**2 * variances).any())


def _outliers(pilot: Pilot) -> Indices:
    """Rows farther out than normal noise with the same middle would put any, the farthest first."""
    distances, noise = np.abs(pilot.residual), pilot.noise
    limit = -special.ndtri(0.025 / len(distances)) * noise.spread
    return np.argsort(-distances)[: np.count_nonzero(distances > limit)]


def allow_for_tails(data: RegressionData) -> Steps[Allowance]:
    problem = pose(data)
    b = data.starts.get("stepwise")
    plain = sparse_start(problem) if b is None else SparseFit(b, data.y - data.X.columns(np.flatnonzero(b)) @ b[b != 0])
    chosen, is_exact = np.flatnonzero(plain.b), plain.residual @ plain.residual < 1e-12 * (data.y @ data.y)
    if data.family not in ("auto", "student") or data.known_sigma or data.basis is None or data.observed is None:
        return Allowance(problem, plain)
    # A column with few carriers can hide outliers from the residuals.
    may_hide = (_rests_on(data, chosen) < min(2 * FEW_ROWS, data.dof / 8)).any()
    if data.family == "auto" and not may_hide and (is_exact or _looks_normal(plain.residual)):
        return Allowance(problem, plain)

    counts = tie_counts(data.observed)
    pilot = yield from robust_pilot(data, data.basis, counts)
    suspects = np.union1d(chosen, pilot.columns)
    is_heavy = data.family == "student" or fit_student(pilot.residual, counts)[1] > DECISIVE
    is_signal = is_heavy and data.family == "auto" and _tail_is_signal(data, pilot, suspects)
    raw_scores = data.X.columns(chosen).T @ projected(data.basis, pilot.residual)
    spurious = chosen[raw_scores**2 > 9 * data.X.squared_norms[chosen] * pilot.residual.var()]
    tails = Tails(np.inf, NONE, spurious, suspects[_rests_on(data, suspects) <= FEW_ROWS + 0.5], NONE, is_signal)
    residual, start = pilot.residual, plain
    if is_heavy and not is_signal:
        residual = pilot.noise.working_residual(pilot.residual)
        problem = pose(replace(data, y=data.X.columns(pilot.columns) @ pilot.b + projected(data.basis, residual)))
        start, tails = sparse_start(problem), replace(tails, dof=pilot.noise.dof, outliers=_outliers(pilot))
    if _looks_normal(residual - residual.mean()):
        return Allowance(problem, start, tails)
    if np.unique(data.observed, return_counts=True)[1].max() > 0.75 * len(counts):
        # Where most rows share a value, columns that pick out the others would take the noise to zero. So it is held.
        chosen_columns = data.X.columns(pilot.columns)
        left = problem.y - chosen_columns @ np.linalg.lstsq(chosen_columns, problem.y)[0]
        problem = problem._replace(sigma2=float(left @ left) / (data.dof - len(pilot.columns)))
    offsets = handicaps(data.X, problem.scores, residual) + (0.0 if problem.offsets is None else problem.offsets)
    return Allowance(problem._replace(offsets=offsets), start, tails)


def for_the_response(fit: Fit, data: RegressionData, allowance: Allowance) -> Fit:
    """From a fit to the working response."""
    if not (tails := allowance.tails):
        return fit
    assert fit.lfsr is not None
    is_called = (fit.lfsr < 0.05) | (fit.pip is not None and fit.pip > 0.9)
    is_likely = (fit.lfsr < 0.5) if fit.pip is None else fit.pip > 0.5
    spurious, fragile = tails.spurious[~is_likely[tails.spurious]], tails.fragile[is_called[tails.fragile]]
    distances = np.abs(departures(data, fragile))
    carriers = np.flatnonzero((distances > 0.4 * distances.max(axis=0)).any(axis=1))
    fit = replace(fit, tails=replace(tails, spurious=spurious, fragile=fragile, carriers=carriers))
    if tails.dof == np.inf:
        return fit
    fitted = data.X.times(fit.mean)
    # A new row has all the noise, which the working response leaves out.
    raw, working = (float(np.square(y - fitted).sum()) / data.dof for y in (data.y, allowance.problem.y))
    overfit = np.clip((fit.residual_sd or 0) ** 2 - working, 0, max(fit.optimism or 0, 0))
    return replace(fit, residual_sd=float(np.sqrt(raw + overfit)))
