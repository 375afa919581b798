"""Metropolis moves on a cloud of points, for the density prior * likelihood^beta."""

from typing import NamedTuple, Self

import numpy as np

from ashwood.api import Indices, Matrix, Model, Progress, Steps, Vector
from ashwood_algorithms.evidence.mixture import Mixture

CELLS_BETWEEN_YIELDS = 2**23


class Cloud(NamedTuple):
    points: Matrix
    prior: Vector
    likelihood: Vector

    @classmethod
    def at(cls, model: Model, points: Matrix) -> Self:
        return cls(points, *model.log_terms(points))

    @classmethod
    def joined(cls, clouds: list[Self]) -> Self:
        return cls(*(np.concatenate(parts) for parts in zip(*clouds, strict=True)))

    def take(self, indices: Indices | slice) -> Cloud:
        return Cloud(self.points[indices], self.prior[indices], self.likelihood[indices])

    def log_density(self, beta: float = 1.0) -> Vector:
        return self.prior + beta * self.likelihood


def evaluate(model: Model, points: Matrix) -> Steps[Cloud]:
    """In pieces, so that a run on a large table can still be stopped."""
    size, pieces = max(CELLS_BETWEEN_YIELDS // model.cost // 128 * 128, 128), []
    for start in range(0, len(points), size):
        pieces.append(Cloud.at(model, points[start : start + size]))
        yield Progress()
    return Cloud.joined(pieces)


def prior_draws(model: Model, rng: np.random.Generator, count: int) -> Matrix:
    return model.from_unit_cube(rng.random((count, len(model.names))) + 2.0**-54)


def resample(log_weights: Vector, count: int, rng: np.random.Generator) -> Indices:
    """Systematic resampling; copies of a point stay side by side."""
    cumulative = np.cumsum(np.exp(log_weights - log_weights.max()))
    chosen: Indices = np.searchsorted(
        cumulative, (np.arange(count) + 1 - rng.random()) / count * cumulative[-1] * (1 - 1e-15)
    )
    return chosen


def _accept(cloud: Cloud, proposed: Cloud, correction: Vector | float, beta: float, rng: np.random.Generator) -> Cloud:
    with np.errstate(invalid="ignore", over="ignore"):
        gain = proposed.log_density(beta) - cloud.log_density(beta) + correction
    taken = gain > -rng.standard_exponential(len(gain))
    return Cloud(
        np.where(taken[:, None], proposed.points, cloud.points),
        np.where(taken, proposed.prior, cloud.prior),
        np.where(taken, proposed.likelihood, cloud.likelihood),
    )


def differential_move(model: Model, cloud: Cloud, pool: Matrix, rng: np.random.Generator, beta: float = 1.0) -> Cloud:
    """Step along the difference of two points of `pool` (ter Braak, 2006). A whole difference hops between modes."""
    count, dimension = cloud.points.shape
    first, second = rng.integers(len(pool), size=(2, count))
    size = rng.random(count)
    scale = np.where(size > 0.9, 1.0, 2.38 / np.sqrt(2 * dimension) * np.exp(-2.5 * size**2))
    return _accept(cloud, Cloud.at(model, cloud.points + scale[:, None] * (pool[first] - pool[second])), 0.0, beta, rng)


def independence_move(
    model: Model, cloud: Cloud, mixture: Mixture, rng: np.random.Generator, beta: float = 1.0
) -> Cloud:
    count = len(cloud.points)
    points = mixture.draw_heavy(rng, count)
    log_proposal = mixture.log_heavy_density(np.concatenate([cloud.points, points]))
    return _accept(cloud, Cloud.at(model, points), log_proposal[:count] - log_proposal[count:], beta, rng)
