"""The exact posterior for a few dozen columns, by Gibbs sampling with the coefficients integrated out.

Each column has no effect or one from N(0, sigma^2 s_k). The share of columns with an effect, and the weights of the
widths, have Dirichlet priors, also integrated out. The state is the Gram matrix of [X y], swept on the columns that
have an effect (Goodnight, 1979), so a column is judged in constant time and changed in p^2.
"""

from typing import NamedTuple

import numpy as np

from ashwood.api import Covariance, Indices, Matrix, Progress, Steps, Vector
from ashwood_algorithms.compiled import compiled
from ashwood_algorithms.regression.marginals import Marginals

MOST_COLUMNS = 60
ROUNDS, SWEEPS_PER_ROUND = 40, 100
IMAGINED_NULLS, IMAGINED_EFFECTS, IMAGINED_WIDTHS = 3.0, 0.6, 0.5


class Sampled(NamedTuple):
    mean: Vector
    marginals: Marginals
    covariance: Covariance
    sigma2: float
    weights: Vector  # Of the point mass and each width.


@compiled
def _toggle(swept: Matrix, j: int, precision: float, entering: bool) -> None:
    size, sign = len(swept), 1.0 if entering else -1.0
    pivot = swept[j, j] + precision if entering else swept[j, j]
    row = swept[j].copy()
    for a in range(size):
        factor = row[a] / pivot
        for b in range(size):
            swept[a, b] -= factor * row[b]
    for a in range(size):
        swept[a, j] = swept[j, a] = sign * row[a] / pivot
    swept[j, j] = -1 / pivot if entering else -1 / pivot - precision


@compiled
def _sample(
    gram: Matrix, grid: Vector, widths: Indices, uniforms: Matrix, chi_squares: Vector, known_sigma2: float
) -> tuple[Matrix, Matrix, Vector]:
    """Update `widths` (0 is no effect). Returns sums of column moments, of b b' with sigma^2 last, and of counts."""
    p, size = len(widths), len(grid)
    swept, counts = gram.copy(), np.zeros(size)
    for j in range(p):
        counts[widths[j]] += 1
        if widths[j]:
            _toggle(swept, j, 1 / grid[widths[j]], True)
    moments, products, all_counts = np.zeros((4, p)), np.zeros((p + 1, p + 1)), np.zeros(size)
    odds, variances = np.zeros(size), np.zeros(size)
    for sweep in range(len(uniforms)):
        sigma2 = known_sigma2 if known_sigma2 else max(swept[p, p], 1e-15 * gram[p, p]) / chi_squares[sweep]
        products[p, p] += sigma2
        for a in range(p):
            if widths[a]:
                moments[3, a] += swept[a, p]
                for b in range(p):
                    if widths[b]:
                        products[a, b] += swept[a, p] * swept[b, p] - sigma2 * swept[a, b]
        for j in range(p):
            old, norm, score = widths[j], swept[j, j], swept[j, p]
            if old:
                norm, score = -1 / norm - 1 / grid[old], -score / norm
            norm = max(norm, 0.0)
            counts[old] -= 1
            effects = p - 1 - counts[0]
            signal, widest = score**2 / (2 * sigma2), grid[-1] / (1 + grid[-1] * norm)
            total = odds[0] = (counts[0] + IMAGINED_NULLS) * np.exp(-signal * widest)
            for k in range(1, size):
                variances[k] = grid[k] / (1 + grid[k] * norm)
                width_share = (counts[k] + IMAGINED_WIDTHS / (size - 1)) / (effects + IMAGINED_WIDTHS)
                prior = (effects + IMAGINED_EFFECTS) * width_share
                odds[k] = prior * np.sqrt(variances[k] / grid[k]) * np.exp(signal * (variances[k] - widest))
                total += odds[k]
            new, passed = 0, odds[0]
            for k in range(1, size):
                moments[0, j] += odds[k] / total
                moments[1, j] += odds[k] / total * variances[k] * score
                moments[2, j] += odds[k] / total * ((variances[k] * score) ** 2 + sigma2 * variances[k])
                if passed < uniforms[sweep, j] * total:
                    new = k
                passed += odds[k]
            if new != old:
                if old:
                    _toggle(swept, j, 1 / grid[old], False)
                if new:
                    _toggle(swept, j, 1 / grid[new], True)
            widths[j] = new
            counts[new] += 1
        all_counts += counts
    return moments, products, all_counts


def sample_posterior(
    gram: Matrix, order: Indices, start: Indices, slab: Vector, dof: int, known_sigma2: float | None, seed: int
) -> Steps[Sampled]:
    """`gram` is that of [X y]. Columns are visited in `order`, and those in `start` begin with an effect."""
    p, rng, grid = len(order), np.random.default_rng(seed), np.r_[0, slab]
    back, ordered = np.argsort(order), np.ascontiguousarray(gram[np.ix_(np.r_[order, p], np.r_[order, p])])
    widths = np.where(np.isin(order, start), len(slab), 0)
    moments, products, counts = np.zeros((4, p)), np.zeros((p + 1, p + 1)), np.zeros(len(grid))
    for done in range(-1, ROUNDS):  # The first round is burn-in. Each starts from a fresh matrix, against rounding.
        draws = rng.random((SWEEPS_PER_ROUND, p)), rng.chisquare(dof, SWEEPS_PER_ROUND)
        sums = _sample(ordered, grid, widths, *draws, known_sigma2 or 0.0)
        if done >= 0:
            for average, more in zip((moments, products, counts), sums, strict=True):
                average += (more / SWEEPS_PER_ROUND - average) / (done + 1)
            yield Progress(coefficients=moments[3, back], fraction=(done + 1) / ROUNDS)
    pip, first, second, mean = moments[:, back]
    covariance = Covariance(np.zeros(p), np.arange(p), products[np.ix_(back, back)] - np.outer(mean, mean))
    marginals = Marginals(np.minimum(pip, 1), first, second, np.zeros(p), np.zeros(p))
    return Sampled(mean, marginals, covariance, float(products[p, p]), counts / p)
