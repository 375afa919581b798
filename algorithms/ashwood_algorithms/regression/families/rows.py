"""One form for the likelihood of a row in every family, and the loops that integrate it.

With softplus(x) = ln(1 + e^x), the ln likelihood of the linear predictor is a eta - sum_k b_k softplus(eta + c_k).
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ashwood.api import Matrix, Vector
from ashwood_algorithms.compiled import compiled, inner_loop

FEW_NODES, MANY_NODES = np.array(hermegauss(4)), np.array(hermegauss(24))
NARROW = 0.04  # A variance over which every likelihood is nearly normal.
LEAST_WEIGHT = 1e-6


class Rows(NamedTuple):
    slopes: Vector  # a
    sizes: Matrix  # b, with a row for each k.
    shifts: Matrix  # c


class Cavity(NamedTuple):
    """What all the other rows say about each row's linear predictor."""

    means: Vector
    variances: Vector


class Tilted(NamedTuple):
    """The normal likelihood that would move each cavity to the same mean and variance as the true one does."""

    weights: Vector
    targets: Vector
    pulls: Matrix  # The mean slope of each b softplus,
    bends: Matrix  # and its mean curvature.


@inner_loop
def _at(rows: Rows, i: int, eta: float) -> tuple[float, float, float]:
    """The ln likelihood, its slope, and minus its curvature."""
    value, slope, bend = rows.slopes[i] * eta, rows.slopes[i], 0.0
    for k in range(len(rows.sizes)):
        size = rows.sizes[k, i]
        if size > 0:
            x = eta + rows.shifts[k, i]
            small = np.exp(-abs(x))
            value -= size * (max(x, 0.0) + np.log1p(small))
            slope -= size * (1.0 if x > 0 else small) / (1 + small)
            bend += size * small / (1 + small) ** 2
    return value, slope, bend


@inner_loop
def _mode(rows: Rows, i: int, mean: float, variance: float) -> tuple[float, float]:
    """Its distance from the cavity's mean, and the precision there. By Newton's method within a bracket."""
    away, low, high, precision = 0.0, -np.inf, np.inf, 0.0
    for _ in range(200):
        _, slope, bend = _at(rows, i, mean + away)
        precision = bend + 1 / variance
        step, reach = (slope - away / variance) / precision, 2 + abs(away)
        if step * step * precision < 1e-3:
            return away + step, precision
        low, high = (away, high) if step > 0 else (low, away)
        away += max(min(step, reach), -reach)
        away = away if low < away < high else (low + high) / 2
    return away, precision


@compiled
def _tilt(rows: Rows, cavity: Cavity, few: Matrix, many: Matrix, out: Tilted) -> None:
    for i in range(len(rows.slopes)):
        mean, variance = cavity.means[i], cavity.variances[i]
        away, precision = _mode(rows, i, mean, variance)
        nodes, sd = few if precision * NARROW > 1 else many, precision**-0.5
        total = first = second = peak = 0.0
        middle = nodes.shape[1] // 2
        for turn in range(nodes.shape[1]):
            x, weight = nodes[0, middle - turn], nodes[1, middle - turn]
            eta = mean + away + sd * x
            log = _at(rows, i, eta)[0] + (x * x - (away + sd * x) ** 2 / variance) / 2
            peak = peak if turn else log
            weight *= np.exp(log - peak)
            total, first, second = total + weight, first + weight * x, second + weight * x * x
            for k in range(len(out.pulls)):
                share = 1 / (1 + np.exp(-eta - rows.shifts[k, i]))
                out.pulls[k, i] += weight * rows.sizes[k, i] * share
                out.bends[k, i] += weight * rows.sizes[k, i] * share * (1 - share)
        for k in range(len(out.pulls)):
            out.pulls[k, i] /= total
            out.bends[k, i] /= total
        first /= total
        out.weights[i] = max(precision / (second / total - first**2) - 1 / variance, LEAST_WEIGHT / (1 + variance))
        out.targets[i] = mean + (away + sd * first) * (1 + 1 / (out.weights[i] * variance))


def tilt(rows: Rows, cavity: Cavity, by_term: bool = False) -> Tilted:
    """By adaptive Gauss-Hermite quadrature. Only `by_term` are there any pulls and bends."""
    n, terms = len(rows.slopes), len(rows.sizes) * by_term
    out = Tilted(np.empty(n), np.empty(n), np.zeros((terms, n)), np.zeros((terms, n)))
    _tilt(rows, cavity, FEW_NODES, MANY_NODES, out)
    return out


@inner_loop
def _along(rows: Rows, etas: Vector, direction: Vector, b: float) -> tuple[float, float, float]:
    value = slope = bend = 0.0
    for i in range(len(etas)):
        own = _at(rows, i, etas[i] + b * direction[i])
        value, slope, bend = value + own[0], slope + own[1] * direction[i], bend + own[2] * direction[i] ** 2
    return value, slope, bend


@compiled
def climb(rows: Rows, etas: Vector, directions: Matrix, scores: Vector, norms: Vector, variance: float) -> Matrix:
    """For each direction, under a normal prior on its effect: the best effect, the gain, and the precision there.

    The likelihood starts with the given slope and curvature, and has the true one's shape.
    """
    found = np.empty((3, len(scores)))
    for j in range(len(scores)):
        value, slope, bend = start = _along(rows, etas, directions[j], 0.0)
        # With less, the gain of a column that separates the outcomes would have no bound.
        factor = max(norms[j] / max(bend, 1e-300), min(abs(scores[j]) / max(abs(slope), 1e-300), 1.0))
        b, low, high, precision, step = 0.0, -np.inf, np.inf, 0.0, 0.0
        for _ in range(60):
            precision = factor * bend + 1 / variance
            step = (scores[j] + factor * (slope - start[1]) - b / variance) / precision
            if step * step * precision < 0.01:
                break
            low, high = (b, high) if step > 0 else (low, b)
            b = b + step if low < b + step < high and high - low > 2 * abs(step) else (low + high) / 2
            (value, slope, bend), step = _along(rows, etas, directions[j], b), 0.0
        gain = scores[j] * b + factor * (value - start[0] - start[1] * b) - b * b / (2 * variance)
        found[0, j], found[1, j], found[2, j] = b + step, gain + step * step * precision / 2, precision
    return found


@compiled
def fall(rows: Rows, etas: Vector, change: Vector) -> float:
    """How far the ln likelihood falls below its tangent when the linear predictors change."""
    value, slope, _ = _along(rows, etas, change, 0.0)
    return value + slope - _along(rows, etas, change, 1.0)[0]


@compiled
def mean_logistic(means: Vector, variances: Vector) -> Vector:
    """Of normal variables, by the trapezoid rule."""
    found = np.empty(len(means))
    for i in range(len(means)):
        sd, total, weights = np.sqrt(variances[i]) if variances[i] > 0 else 0.0, 0.0, 0.0
        count = int(7 * min(max(sd, 1.0), 100.0))
        for x in range(-count, count + 1):
            weight = np.exp(-((7 * x / count) ** 2) / 2)
            total += weight / (1 + np.exp(-means[i] - sd * 7 * x / count))
            weights += weight
        found[i] = total / weights
    return found
