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
from ashwood_algorithms.regression.tails.student import DOFS, fit_student, tie_counts

DECISIVE = 3.5  # A gain in ln likelihood that normal noise gives to a Student-t in about 1 data set of 250.
FEW_ROWS = 6
MOST_WILD, INCREDIBLE = 5, 1e-4
NONE = np.zeros(0, np.int64)


class Allowance(NamedTuple):
    problem: Problem
    start: SparseFit
    offsets: Vector | None = None  # To each column's ln prior odds.
    tails: Tails | None = None  # Its columns are only suspects, until there is a posterior.
    stretch_error: float = 0.0  # The relative error of a factor that all the effects share.


def _rests_on(data: RegressionData, columns: Indices) -> Vector:
    """In effect, the number of rows that hold each column's variance."""
    squares = np.square(departures(data, columns))
    return np.asarray(squares.sum(axis=0) ** 2 / np.square(squares).sum(axis=0))


def _looks_normal(residual: Vector) -> bool:
    """By its skewness and kurtosis, each within about three standard errors."""
    z, n = residual / residual.std(), len(residual)
    squares = z * z
    return bool(abs(squares @ z) < 3 * np.sqrt(6 * n) and squares @ squares - 3 * n < 2 * np.sqrt(24 * n))


def _wild(residual: Vector, counts: Vector) -> Indices:
    """The handful of rows, if any, that the tails of all the others make incredible."""
    farthest = np.argsort(-np.abs(residual))
    for count in range(min(MOST_WILD, int(counts.sum() / 50 + 0.8)), 0, -1):
        # Only a row that stands well clear of the next can pass, which saves most of these fits.
        if abs(residual[farthest[count - 1]]) > 1.5 * abs(residual[farthest[count]]):
            rest = fit_student(residual[farthest[count:]], counts[farthest[count:]], DOFS[:-1])[0]
            if (
                2 * len(residual) * special.stdtr(rest.dof, -abs(residual[farthest[count - 1]]) / rest.scale)
                < INCREDIBLE
            ):
                return farthest[:count]
    return NONE


def _stretch(fitted: Vector, working: Vector, removed: Vector) -> tuple[float, float]:
    """Where the tail grows with the fit, effects on the mean exceed those on the centre, by about one factor (Li and
    Duan, 1989). That factor, shrunken to 1 unless it is clear, and its relative error.
    """
    slope, variance = float(fitted @ removed), float(np.square(fitted * removed).sum())
    if slope**2 <= 4 * variance or fitted @ working <= 0:
        return 1.0, 0.0
    share = (1 - 4 * variance / slope**2) / float(fitted @ working)
    factor = max(1 + share * slope, 0.25)
    return factor, share * float(np.sqrt(variance)) / factor


def _outliers(pilot: Pilot) -> Indices:
    """Rows farther out than normal noise with the same middle would put any, the farthest first."""
    distances, noise = np.abs(pilot.residual), pilot.noise
    limit = -special.ndtri(0.025 / len(distances)) * noise.spread
    return np.argsort(-distances)[: np.count_nonzero(distances > limit)]


def allow_for_tails(data: RegressionData) -> Steps[Allowance]:
    problem = pose(data)
    plain = sparse_start(problem)
    chosen, is_exact = np.flatnonzero(plain.b), plain.residual @ plain.residual < 1e-12 * (data.y @ data.y)
    if data.family == "normal" or data.known_sigma or data.basis is None or data.observed is None:
        return Allowance(problem, plain)
    # A column with few carriers can hide outliers from the residuals.
    may_hide = (_rests_on(data, chosen) < min(2 * FEW_ROWS, data.dof / 8)).any()
    if data.family == "auto" and not may_hide and (is_exact or _looks_normal(plain.residual)):
        return Allowance(problem, plain)

    counts = tie_counts(data.observed)
    pilot = yield from robust_pilot(data, data.basis, counts)
    is_heavy = data.family == "student" or fit_student(pilot.residual, counts)[1] > DECISIVE
    suspects = np.union1d(chosen, pilot.columns)
    raw_scores = data.X.columns(chosen).T @ projected(data.basis, pilot.residual)
    spurious = chosen[raw_scores**2 > 9 * data.X.squared_norms[chosen] * pilot.residual.var()]
    tails = Tails(
        np.inf, NONE, NONE, np.zeros(0), spurious, suspects[_rests_on(data, suspects) <= FEW_ROWS + 0.5], NONE
    )
    residual, start, factor, error = pilot.residual, plain, 1.0, 0.0
    if is_heavy:
        wild, residual = _wild(pilot.residual, counts), pilot.noise.working_residual(pilot.residual)
        removed = pilot.residual - residual
        removed[wild] = residual[wild] = 0
        fitted = data.X.columns(pilot.columns) @ pilot.b
        working = fitted + projected(data.basis, residual)
        factor, error = _stretch(fitted, working, projected(data.basis, removed))
        problem = pose(replace(data, y=factor * working))
        start = sparse_start(problem)
        tails = replace(
            tails,
            dof=pilot.noise.dof,
            outliers=np.r_[wild, _outliers(pilot)[len(wild) :]],
            wild=wild,
            errors=pilot.residual[wild],
        )
    offsets = None if _looks_normal(residual - residual.mean()) else handicaps(data.X, problem.scores, residual)
    if np.unique(data.observed, return_counts=True)[1].max() > 0.75 * len(counts) and offsets is not None:
        # Where most rows share a value, columns that pick out the others would take the noise to zero. So it is held.
        left = projected(data.basis, residual)
        problem = problem._replace(sigma2=factor**2 * float(left @ left) / (data.dof - len(pilot.columns)))
    return Allowance(problem, start, offsets, tails, error)


def for_the_response(fit: Fit, data: RegressionData, allowance: Allowance) -> Fit:
    """From a fit to the working response."""
    if not (tails := allowance.tails):
        return fit
    assert fit.lfsr is not None and fit.sd is not None and fit.interval is not None and fit.residual_sd
    is_called = (fit.lfsr < 0.05) | (fit.pip is not None and fit.pip > 0.9)
    is_likely = (fit.lfsr < 0.5) if fit.pip is None else fit.pip > 0.5
    spurious, fragile = tails.spurious[~is_likely[tails.spurious]], tails.fragile[is_called[tails.fragile]]
    distances = np.abs(departures(data, fragile))
    carriers = np.flatnonzero((distances > 0.4 * distances.max(axis=0)).any(axis=1))
    fit = replace(fit, tails=replace(tails, spurious=spurious, fragile=fragile, carriers=carriers))
    if tails.dof == np.inf:
        return fit
    assert data.basis is not None and fit.residual_sd and fit.interval is not None and fit.sd is not None
    fitted, tamed = data.X.times(fit.mean), data.y.copy()
    tamed[tails.wild] -= tails.errors
    # A new row has all the noise, which the working response leaves out.
    raw, working = projected(data.basis, tamed - fitted), allowance.problem.y - fitted
    overfit = np.clip(fit.residual_sd**2 - working @ working / data.dof, 0, max(fit.optimism or 0, 0))
    variance = raw @ raw / data.dof + overfit
    more = allowance.stretch_error * np.abs(fit.mean) * is_called
    reach = fit.interval - fit.mean[:, None]
    interval = np.where(
        more[:, None] > 0, fit.mean[:, None] + np.sign(reach) * np.hypot(reach, 1.96 * more[:, None]), fit.interval
    )
    return replace(fit, residual_sd=float(np.sqrt(variance)), sd=np.hypot(fit.sd, more), interval=interval)
