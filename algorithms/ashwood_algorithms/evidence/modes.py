"""Finds the posterior's peaks: many climbs at once, then scans along each parameter for narrow peaks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ashwood.api import Matrix, Model, Progress, Steps, Vector
from ashwood_algorithms.evidence.mixture import Mixture, cholesky, log_sum
from ashwood_algorithms.evidence.moves import evaluate

MOST_MODES = 48
NEGLIGIBLE = 14.0  # In log mass, below the best mode.


class Peaks(NamedTuple):
    points: Matrix
    values: Vector
    scales: Matrix  # A rough sd along each coordinate.


def climb(model: Model, starts: Matrix, scales: Vector, limit: int) -> Steps[Peaks]:
    """BFGS from every start in one batch. Each start keeps its own step length, so none waits for another."""
    x, values, gradients = starts.copy(), model.log_density(starts), model.gradient(starts)
    active = np.isfinite(values) & np.isfinite(gradients).all(axis=1)
    inverse = np.repeat(np.diag(scales**2)[None], len(x), axis=0)
    lengths, gains = np.ones(len(x)), np.full(len(x), np.inf)
    for count in range(1, limit + 1):
        if not len(rows := np.flatnonzero(active)):
            break
        with np.errstate(all="ignore"):
            direction = np.matvec(inverse[rows], gradients[rows])
            promise = np.vecdot(direction, gradients[rows])
            reach = np.abs(direction / (1 + 0.3 * np.abs(x[rows]))).max(axis=1)
            step = np.nan_to_num(direction * (lengths[rows] / np.maximum(reach, 1))[:, None])
            new_values, new_gradients = model.log_density(x[rows] + step), model.gradient(x[rows] + step)
            rise, expected = new_values - values[rows], np.vecdot(step, gradients[rows])
            better = (rise >= 1e-4 * expected) & np.isfinite(new_gradients).all(axis=1)
            change = gradients[rows] - new_gradients
            curvature = np.vecdot(step, change)
            curved = better & (curvature > 1e-12 * np.abs(expected))
            s, y, rho = step[curved], change[curved], 1 / curvature[curved, None]
            hy = np.matvec(inverse[rows[curved]], y)
            lead = rho * ((1 + rho * np.vecdot(y, hy)[:, None]) * s / 2 - hy)
            update = lead[:, :, None] * s[:, None, :]
            inverse[rows[curved]] += update + update.swapaxes(1, 2)
            inverse[rows[better & ~curved]] *= 2
            shrink = np.clip(np.nan_to_num(expected / (2 * (expected - rise))), 0.02, 0.5)
        moved = rows[better]
        x[moved], values[moved], gradients[moved] = x[moved] + step[better], new_values[better], new_gradients[better]
        lengths[rows] = np.where(better, np.minimum(lengths[rows] * 10, 1), lengths[rows] * shrink)
        active[rows] = ~(better & (promise < 1e-5) & (rise < 1e-5)) & (lengths[rows] > 1e-14) & (promise > 0)
        if count % 20 == 0:  # Give up on a climb that could not catch up at its present pace.
            with np.errstate(invalid="ignore"):
                active &= values + 10 * (values - gains) > values.max() - 30 if count > 20 else True
            gains = values.copy()
        yield Progress(stage="Looking for peaks")
    return Peaks(x, values, np.sqrt(np.abs(np.nan_to_num(np.diagonal(inverse, axis1=1, axis2=2), nan=1.0))))


def _curvature(model: Model, point: Vector, scales: Vector, widest: Vector) -> NDArray[np.float64] | None:
    """The Cholesky factor of the Laplace covariance, by differences of the gradient."""
    steps = 1e-3 * np.clip(scales, 1e-10, widest)
    gradients = model.gradient(np.concatenate([point + np.diag(steps), point - np.diag(steps)]))
    hessian = (gradients[len(point) :] - gradients[: len(point)]) / (2 * steps[:, None])
    if not np.isfinite(hessian).all():
        return None
    # At a saddle, or on a flat, no direction may be much wider than the prior.
    unit = 1 / np.sqrt(np.abs(np.diag(hessian)) + widest**-2)
    values, vectors = np.linalg.eigh((hessian + hessian.T) / 2 * np.outer(unit, unit))
    values = np.maximum(np.abs(values), 0.1 * np.square(vectors.T * unit / widest).sum(axis=1))
    factor: Matrix = cholesky(((vectors / values) @ vectors.T * np.outer(unit, unit))[None])[0]
    return factor


class Modes(NamedTuple):
    mixture: Mixture  # Laplace approximations, weighted by their mass.
    ln_z: float


def laplace_modes(model: Model, peaks: Peaks, widest: Vector) -> Steps[Modes | None]:
    left = np.isfinite(peaks.values)
    means, factors, masses = [], [], []
    for _ in range(3 * MOST_MODES):
        best = int(np.argmax(np.where(left, peaks.values, -np.inf)))
        if not left[best] or peaks.values[best] < peaks.values.max() - NEGLIGIBLE - 4 * len(widest):
            break
        left[best] = False
        if (factor := _curvature(model, peaks.points[best], peaks.scales[best], widest)) is None:
            continue
        mode = Mixture.of(np.ones(1), peaks.points[best][None], factor[None])
        # The same peak, or a point on its slope that is about as high as the approximation expects.
        distances = mode.distances(peaks.points)[0]
        left &= (distances > 1) & ~((distances < 25) & (peaks.values < peaks.values[best] - 0.4 * distances))
        means.append(peaks.points[best])
        factors.append(factor)
        masses.append(peaks.values[best] - mode.log_peaks[0, 0])
        yield Progress()
    if not masses:
        return None
    mass = np.array(masses)
    kept = np.argsort(-mass)[: min(MOST_MODES, int((mass > mass.max() - NEGLIGIBLE).sum()))]
    mixture = Mixture.of(np.exp(mass[kept] - mass.max()), np.array(means)[kept], np.array(factors)[kept])
    return Modes(mixture, float(log_sum(mass[kept])))


class Scanned(NamedTuple):
    starts: Matrix
    unresolved: list[str]  # Parameters along which the density is rougher than the finest scan.


def scan(
    model: Model, bases: Matrix, prior: Matrix, coarse: int, finest: int, rng: np.random.Generator
) -> Steps[Scanned]:
    """Sweep each coordinate across its prior from each base point, more finely where the density is rough.

    Frequencies and the positions of narrow lines give peaks that random draws and gradients rarely find.
    """
    found: list[tuple[float, Vector]] = []
    unresolved, ordered = [], np.sort(prior, axis=0)
    for axis, name in enumerate(model.names):
        count = coarse
        while True:
            quantiles = (np.arange(count) + rng.random((len(bases), 1))) / count
            points = np.repeat(bases[:, None], count, axis=1)
            points[:, :, axis] = np.interp(quantiles, np.linspace(0, 1, len(prior)), ordered[:, axis])
            cloud = yield from evaluate(model, points.reshape(-1, bases.shape[1]))
            # The likelihood alone: a faint bump would not be a peak on the prior's slope.
            heights = np.maximum(cloud.likelihood.reshape(len(bases), count), -1e300)
            above = np.minimum(heights[:, 1:-1] - heights[:, :-2], heights[:, 1:-1] - heights[:, 2:])
            summits = above > 1e-12 * np.abs(heights[:, 1:-1])
            rough = np.median(summits.sum(axis=1)) > count / 8
            if not (rough or (count == coarse and summits.sum(axis=1).max() > 2)) or count >= finest:
                break
            count = min(8 * count, finest)
        if rough:
            unresolved.append(name)
        for line, line_heights, line_summits, base in zip(points, heights, summits, bases, strict=True):
            places = np.flatnonzero(line_summits) + 1
            places = places[np.abs(places - np.searchsorted(line[:, axis], base[axis])) > 1]
            for rank, place in enumerate(places[np.argsort(-line_heights[places])][:12]):
                found.append((rank + rng.random(), line[place]))
        yield Progress(stage="Scanning for narrow peaks")
    found.sort(key=lambda pair: pair[0])
    return Scanned(np.array([point for _, point in found]).reshape(-1, bases.shape[1]), unresolved)
