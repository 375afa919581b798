"""Finds alike columns whose difference may matter, though neither does alone, without comparing every pair.

Two columns at an angle a fall on the same side of a random plane with probability 1 - a / pi (Charikar, 2002).
"""

import numpy as np

from ashwood.api import Design, Indices, Matrix, Vector
from ashwood_algorithms.compiled import compiled
from ashwood_algorithms.regression.problem import PROBES, find_twins, sketch

BANDS, BITS, NEIGHBOURS = 12, 13, 3
LEAST_ALIKE = 0.8
MOST_PAIRS = 8
LEAST_GAIN = 14.0  # As a squared z. A weaker pair has no chance to speak of.


@compiled
def _neighbours(unit: Matrix, bands: Indices) -> tuple[Indices, Vector]:
    """Pairs that share their sides of a band's planes, with the cosine between their sketches."""
    p = len(unit)
    pairs, cosines, count = np.empty((2 * p, 2), np.int64), np.empty(2 * p), 0
    sides, before = np.zeros(p, np.int64), np.empty(p, np.int64)
    for j in range(p):
        for plane in range(unit.shape[1]):
            sides[j] |= np.int64(unit[j, plane] > 0) << plane
    partner, nearest = np.full(p, -1), np.full(p, LEAST_ALIKE)
    for band in bands:
        latest = np.full(2 ** len(band), -1)
        for j in range(p):
            own, key = (~sides[j] if sides[j] >> band[0] & 1 else sides[j]), 0  # A column and its negative are alike.
            for plane in band:
                key = 2 * key + (own >> plane & 1)
            other = before[j] = latest[key]
            latest[key] = j
            for _ in range(NEIGHBOURS):
                if other < 0:
                    break
                cosine = 0.0
                for plane in range(unit.shape[1]):
                    cosine += unit[j, plane] * unit[other, plane]
                for one, two in ((j, other), (other, j)):
                    if abs(cosine) > abs(nearest[one]):
                        partner[one], nearest[one] = two, cosine
                other = before[other]
    for j in range(p):
        if partner[j] > j or (partner[j] >= 0 and partner[partner[j]] != j):
            pairs[count, 0], pairs[count, 1], cosines[count], count = j, partner[j], nearest[j], count + 1
    return pairs[:count].copy(), cosines[:count].copy()


def _alike(X: Design) -> tuple[Indices, Vector]:
    def search() -> tuple[Indices, Vector]:
        rng, probed = np.random.default_rng(4), sketch(X)
        bands = np.array([rng.permutation(PROBES)[:BITS] for _ in range(BANDS)])
        distinct = np.unique(find_twins(X).leader)
        pairs, cosines = _neighbours(probed[distinct] / np.linalg.norm(probed[distinct], axis=1)[:, None], bands)
        return distinct[pairs], cosines

    return X.shared("alike pairs", search)


def telling_pairs(X: Design, scores: Vector, noise_variance: float) -> Indices:
    """The few pairs whose difference explains most of a residual, given its `scores` X'r."""
    pairs, cosines = _alike(X)
    roots = np.sqrt(X.squared_norms)
    z = scores[pairs] / roots[pairs]
    rough = np.argsort(-((z[:, 0] - np.sign(cosines) * z[:, 1]) ** 2) / np.maximum(1 - np.abs(cosines), 1e-14))[
        : 4 * MOST_PAIRS
    ]
    pairs, z = pairs[rough], z[rough]
    r = np.vecdot(X.columns(pairs[:, 0]).T, X.columns(pairs[:, 1]).T) / roots[pairs].prod(axis=1)
    gains = (z[:, 0] - np.sign(r) * z[:, 1]) ** 2 / np.maximum(2 - 2 * np.abs(r), 1e-12)
    best = np.argsort(-gains)[:MOST_PAIRS]
    telling: Indices = pairs[best[gains[best] > LEAST_GAIN * noise_variance]]
    return telling


def promising_pairs(X: Design, b: Vector, residual: Vector) -> Indices:
    """Those that a sparse fit has, and those that it nearly took."""
    chosen = np.flatnonzero(b)
    chosen = chosen[np.argsort(-np.abs(b[chosen]))]
    unit = X.columns(chosen) / np.sqrt(X.squared_norms[chosen])
    opposed = unit.T @ unit * np.outer(np.sign(b[chosen]), np.sign(b[chosen])) < -0.7
    own = chosen[np.argwhere(np.triu(opposed))[:MOST_PAIRS]]
    return np.vstack([own, telling_pairs(X, X.transposed_times(residual), float(np.mean(residual**2)))])
