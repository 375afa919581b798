"""Gaussian mixtures: their densities, draws, and fitting by EM."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ashwood.api import Matrix, Progress, Steps, Vector
from ashwood_algorithms.compiled import compiled

HEAVY_SHARE = 0.2  # Of a proposal's draws are Student-t with two degrees of freedom, which bounds importance weights.
MOST_COMPONENTS = 64
CHUNK = 256


@compiled
def _distances(points: Matrix, means: Matrix, whiteners: NDArray[np.float64]) -> Matrix:
    """Squared Mahalanobis distances, one row for each component. Works along chunks of points, which vectorises."""
    count, dimension = points.shape
    result, chunk, z = np.zeros((len(means), count)), np.empty((dimension, CHUNK)), np.empty(CHUNK)
    for start in range(0, count, CHUNK):
        size = min(CHUNK, count - start)
        for i in range(size):
            for a in range(dimension):
                chunk[a, i] = points[start + i, a]
        for k in range(len(means)):
            distance = result[k, start : start + size]
            for a in range(dimension):
                z[:] = 0.0
                for b in range(a + 1):
                    factor, centre = whiteners[k, a, b], means[k, b]
                    for i in range(size):
                        z[i] += factor * (chunk[b, i] - centre)
                for i in range(size):
                    distance[i] += z[i] * z[i]
    return result


@compiled
def _transform(z: Matrix, components: NDArray[np.int64], means: Matrix, factors: NDArray[np.float64]) -> Matrix:
    points = np.empty_like(z)
    for i in range(len(z)):
        for a in range(z.shape[1]):
            total = means[components[i], a]
            for b in range(a + 1):
                total += factors[components[i], a, b] * z[i, b]
            points[i, a] = total
    return points


def log_sum(terms: Matrix) -> Vector:
    """log sum exp down the first axis; several times faster than SciPy's."""
    peak = np.maximum(terms.max(axis=0), -1e300)
    with np.errstate(divide="ignore"):
        total: Vector = peak + np.log(np.exp(terms - peak).sum(axis=0))
    return total


class Mixture(NamedTuple):
    weights: Vector
    means: Matrix
    factors: NDArray[np.float64]  # Lower Cholesky factors of the covariances.
    whiteners: NDArray[np.float64]  # Their inverses.
    log_peaks: Matrix  # Each component's weighted log density at its mean, as a column.

    @classmethod
    def of(cls, weights: Vector, means: Matrix, factors: NDArray[np.float64]) -> Self:
        weights = weights / weights.sum()
        log_volumes = np.log(np.diagonal(factors, axis1=1, axis2=2) * np.sqrt(2 * np.pi)).sum(axis=1)
        log_peaks = (np.log(weights + 1e-300) - log_volumes)[:, None]
        whiteners = np.asarray(np.linalg.inv(factors), np.float64)
        return cls(weights, np.array(means, order="C"), np.array(factors, order="C"), whiteners, log_peaks)

    @classmethod
    def around(cls, points: Matrix, weights: Vector | None = None) -> Self:
        """One Gaussian with these points' mean and covariance."""
        covariance = np.atleast_2d(np.cov(points.T, aweights=weights, ddof=0))
        return cls.of(np.ones(1), np.average(points, axis=0, weights=weights)[None], cholesky(covariance[None]))

    def joined(self, other: Mixture, share: float) -> Mixture:
        weights = np.r_[(1 - share) * self.weights, share * other.weights]
        return Mixture.of(weights, np.r_[self.means, other.means], np.r_[self.factors, other.factors])

    def arrays(self) -> dict[str, NDArray[np.float64]]:
        return {"weights": self.weights, "means": self.means, "factors": self.factors}

    def distances(self, points: Matrix) -> Matrix:
        return _distances(np.array(points, order="C"), self.means, self.whiteners)

    def log_density(self, points: Matrix) -> Vector:
        return log_sum(self.log_peaks - 0.5 * self.distances(points))

    def log_density_within(self, points: Matrix, mass: float) -> Vector:
        """With each component cut at the ellipsoid that holds this much of it, and renormalised."""
        distances, edge = self.distances(points), special.chdtri(points.shape[1], 1 - mass)
        return log_sum(np.where(distances < edge, self.log_peaks - 0.5 * distances, -np.inf)) - float(np.log(mass))

    def log_heavy_density(self, points: Matrix, share: float = HEAVY_SHARE) -> Vector:
        distances, half = self.distances(points), points.shape[1] / 2
        gaussian = np.log1p(-share) - 0.5 * distances
        student = np.log(share) + special.gammaln(half + 1) - (half + 1) * np.log1p(distances / 2)
        return log_sum(np.concatenate([self.log_peaks + gaussian, self.log_peaks + student]))

    def place(self, z: Matrix, choice: Vector) -> Matrix:
        """Carry standard draws to the components that the uniform `choice` picks."""
        components = np.minimum(np.searchsorted(np.cumsum(self.weights), choice), len(self.weights) - 1)
        return _transform(np.array(z, order="C"), components, self.means, self.factors)

    def place_heavy(self, z: Matrix, choice: Vector, tail: Vector) -> Matrix:
        """`tail` is uniform too."""
        stretch = np.where(tail < HEAVY_SHARE, -np.log(np.clip(tail / HEAVY_SHARE, 1e-300, 1 - 1e-16)), 1) ** -0.5
        return self.place(z * stretch[:, None], choice)

    def draw_heavy(self, rng: np.random.Generator, count: int) -> Matrix:
        return self.place_heavy(rng.standard_normal((count, self.means.shape[1])), *rng.random((2, count)))

    def draw_within(self, rng: np.random.Generator, count: int, mass: float) -> Matrix:
        z = rng.standard_normal((count, self.means.shape[1]))
        z = z[np.square(z).sum(axis=1) < special.chdtri(z.shape[1], 1 - mass)]
        return self.place(z, rng.random(len(z)))


def cholesky(covariances: NDArray[np.float64]) -> NDArray[np.float64]:
    """With a relative jitter, since coordinates may differ in scale by many orders."""
    diagonal = np.diagonal(covariances, axis1=1, axis2=2)[:, None, :]
    floor = (1e-11 * diagonal + 1e-200) * np.eye(covariances.shape[1])
    return np.asarray(np.linalg.cholesky(covariances + floor), np.float64)


def _refine(mixture: Mixture, points: Matrix, weights: Vector, steps: int) -> Mixture:
    """EM. Each covariance is pulled towards its last value by a few imagined points, so none can collapse."""
    imagined, across = points.shape[1] + 2, np.ascontiguousarray(points.T)
    for _ in range(steps):
        shares = mixture.log_peaks - 0.5 * mixture.distances(points)
        shares = np.exp(shares - shares.max(axis=0))
        shares *= weights / shares.sum(axis=0)
        counts = shares.sum(axis=1)
        kept = counts >= min(2, counts.max())
        shares, counts, factors = shares[kept], counts[kept], mixture.factors[kept]
        means = (shares @ points + mixture.means[kept]) / (counts[:, None] + 1)
        scatter = imagined * factors @ factors.swapaxes(1, 2)
        for k, mean in enumerate(means):
            centred = across - mean[:, None]
            scatter[k] += (centred * shares[k]) @ centred.T
        mixture = Mixture.of(counts, means, cholesky(scatter / (counts + imagined)[:, None, None]))
    return mixture


def _split(mixture: Mixture, points: Matrix, weights: Vector, rng: np.random.Generator) -> Mixture:
    """Halve the heavier components, each along the direction in which its points look least Gaussian."""
    dimension = points.shape[1]
    owner = np.argmax(mixture.log_peaks - 0.5 * mixture.distances(points), axis=0)
    room, parts = MOST_COMPONENTS - len(mixture.weights), []
    for rank, k in enumerate(np.argsort(-mixture.weights)):
        weight, mean, factor, own = mixture.weights[k], mixture.means[k], mixture.factors[k], owner == k
        if rank >= room or weights[own].sum() < 20 * (dimension + 1):
            parts.append((weight, mean, factor))
            continue
        z = (points[own] - mean) @ mixture.whiteners[k].T
        # A bend along v shows in the third moments E[z v'z v'z]; separate clumps show in the fourth.
        directions = np.r_[np.eye(dimension), z[rng.integers(len(z), size=24)] + 1e-9]
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        squares = (z @ directions.T) ** 2
        bend = np.linalg.norm((weights[own] * z.T) @ squares / weights[own].sum(), axis=0)
        clumping = np.maximum(3 - np.average(squares**2, axis=0, weights=weights[own]), 0)
        shift = 0.8 * factor @ directions[np.argmax(bend + clumping)]
        narrower = cholesky((factor @ factor.T - np.outer(shift, shift))[None])[0]
        parts += [(weight / 2, mean + shift, narrower), (weight / 2, mean - shift, narrower)]
    return Mixture.of(*(np.array(column) for column in zip(*parts, strict=True)))


def fit_mixture(
    points: Matrix,
    rng: np.random.Generator,
    weights: Vector | None = None,
    start: Mixture | None = None,
    patience: int = 0,
    steps: int = 6,
) -> Steps[Mixture]:
    """Double the components while that helps on the last quarter of the points, which should be independent."""
    weights = np.ones(len(points)) if weights is None else weights * weights.sum() / (weights @ weights)
    cut = 3 * len(points) // 4
    training, held_out = (points[:cut], weights[:cut]), (points[cut:], weights[cut:] + 1e-300)

    def score(mixture: Mixture) -> float:
        # The heavy tails keep one stray point from deciding.
        return float(np.average(mixture.log_heavy_density(held_out[0]), weights=held_out[1]))

    starts = [Mixture.around(*training), *([_refine(start, *training, steps)] if start else [])]
    best_score, best = max(((score(mixture), mixture) for mixture in starts), key=lambda pair: pair[0])
    current, failures = best, 0
    for _ in range(7):
        yield Progress()
        halved = _split(current, *training, rng)
        if len(halved.weights) == len(current.weights):
            break
        current = _refine(halved, *training, steps)
        if (current_score := score(current)) > best_score + 0.005:
            best, best_score, failures = current, current_score, 0
        elif (failures := failures + 1) > patience:
            break
    return _refine(best, points, weights, 2)
