"""Inclusion probabilities that are honest about correlated columns.

A factorised posterior gives an effect wholly to one of two alike columns. Here the fit's clear effects are integrated
out exactly, and each in turn is offered to every column that could take its place, as in a single-effect regression
(Wang, Sarkar, Carbonetto and Stephens, 2020). What is left in the residual is shared among correlated columns too.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ashwood.api import Covariance, Design, Indices, Matrix, Vector
from ashwood_algorithms.regression.marginals import Marginals
from ashwood_algorithms.regression.mixture_weights import em_step
from ashwood_algorithms.regression.problem import Twins

NARROWEST_EFFECT = 9.0  # Prior variance over sampling variance. Narrower components cannot be told from zero.
MOST_LEADS = 400
IMAGINED_EFFECTS = 0.3
CAUTION = 1.25  # On the odds of no effect. With only a few effects, noise raises their estimated number.
CROWD = 128
COVERAGE, PURITY = 0.95, 0.5


class Products(NamedTuple):
    """Inner products under the whitening H of a dense part with variance tau sigma^2 (H = I for tau = 0)."""

    norms: Vector  # x'Hx
    scores: Vector  # X'Hy
    total: float  # y'Hy
    cross: Callable[[Indices], Matrix]  # X'H X[:, columns]
    among: Callable[[Indices], Matrix]  # Only its rows `columns`.
    tau: float
    dof: int
    known_sigma2: float | None


class Conditioned(NamedTuple):
    """Every column after the lead columns are integrated out."""

    leads: Indices
    inverse: Matrix  # The leads' posterior covariance over sigma^2.
    beta: Vector
    loadings: Matrix  # Of each column on the leads.
    norms: Vector
    scores: Vector
    sigma2: float

    def without(self, place: int, columns: Indices) -> tuple[Vector, Vector]:
        """Norms and scores when one lead is taken out again."""
        loading = self.loadings[columns, place]
        gain = loading / self.inverse[place, place]
        return self.norms[columns] + loading * gain, self.scores[columns] + gain * self.beta[place]


class Slab(NamedTuple):
    """The prior of an effect, given that there is one."""

    grid: Vector
    dof: float  # Behind the estimate of sigma^2; infinite if that is known.
    counts: Vector  # Of the columns with no effect, then of those with each width.
    imagined: float = 0.0  # The part of each width's count that is not from the data.

    @property
    def odds(self) -> float:
        return float(self.counts[1:].sum() / self.counts[0])

    def component_log_factors(self, norms: Vector, scores: Vector, sigma2: Vector | float) -> tuple[Matrix, Matrix]:
        """Log Bayes factors, and posterior variances over sigma^2; one row for each component.

        `sigma2` is the estimate without the effect. Treating it as known would flatter a column that has lowered it.
        """
        inflation = 1 + self.grid[:, None] * norms
        variances = self.grid[:, None] / inflation
        gain = variances * (scores**2 / sigma2)
        if np.isfinite(self.dof):
            gain = -self.dof * np.log1p(-np.minimum(gain / self.dof, 1 - 1e-15))
        return 0.5 * (gain - np.log(inflation)), variances

    def posterior(
        self, norms: Vector, scores: Vector, sigma2: float, regained: float = 0.0
    ) -> tuple[Vector, Vector, Vector]:
        """The log odds of an effect in each column alone, and that effect's mean and variance.

        `regained` is the sum of squares of a lead that has been taken out.
        """
        log_factors, variances = self.component_log_factors(norms, scores, sigma2 + regained / self.dof)
        peak = log_factors.max(axis=0)
        factors, counts = np.exp(log_factors - peak), self.counts[1:, None]
        # A column must not vouch for itself, so its own part in the counts is taken out.
        own = factors * counts / (counts[:, 0] @ factors + self.counts[0] * np.exp(-np.maximum(peak, -300)))
        shares = factors * np.maximum(counts - own, self.imagined) / self.counts[0]
        total = shares.sum(axis=0)
        shares /= total
        kept = (shares * variances).sum(axis=0)
        variance = sigma2 * kept + scores**2 * (shares * (variances - kept) ** 2).sum(axis=0)
        return np.log(total) + peak, kept * scores, variance


class Effect(NamedTuple):
    columns: Indices
    shares: Vector


class Shared(NamedTuple):
    marginals: Marginals
    effects: list[Effect]
    covariance: Covariance
    conditioned: Conditioned
    slab: Slab


def slab_grid(norms: Vector, widest: float, signal_to_noise: float = NARROWEST_EFFECT) -> Vector:
    narrowest = signal_to_noise / float(np.median(norms))
    grid: Vector = narrowest * 4.0 ** np.arange(max(np.ceil(np.log(widest / narrowest) / np.log(4)), 1) + 1)
    return grid


def _condition(products: Products, leads: Indices, prior_variances: Vector, cross: Matrix) -> Conditioned:
    inverse = np.asarray(np.linalg.inv(cross[leads] + np.diag(1 / prior_variances)), np.float64)
    beta, loadings = inverse @ products.scores[leads], cross @ inverse
    norms = np.maximum(products.norms - np.vecdot(loadings, cross), 1e-14 * products.norms)
    squares = max(products.total - float(beta @ products.scores[leads]), 1e-15 * products.total)
    sigma2 = products.known_sigma2 or squares / products.dof
    return Conditioned(leads, inverse, beta, loadings, norms, products.scores - cross @ beta, sigma2)


def _learn_slab(given: Conditioned, prior_variances: Vector, grid: Vector, dof: float) -> Slab:
    norms, scores, precisions = given.norms.copy(), given.scores.copy(), 1 / np.diag(given.inverse)
    norms[given.leads] = np.maximum(precisions - 1 / prior_variances, 0)
    scores[given.leads] = given.beta * precisions
    without = np.full(len(norms), given.sigma2)
    without[given.leads] += given.beta**2 * precisions / dof
    log_factors, _ = Slab(grid, dof, grid).component_log_factors(norms, scores, without)
    log_factors = np.vstack([np.zeros(len(norms)), log_factors])
    likelihood = np.ascontiguousarray(np.exp(log_factors - log_factors.max(axis=0)).T)
    p = len(norms)
    # Part of an imagined effect keeps every width possible. Ending EM early, near the count of clear effects, is a
    # further guard against the many weak ones that noise can suggest.
    imagined = np.r_[0, np.full(len(grid), 1 / len(grid))] / p
    weights = np.r_[1, np.zeros(len(grid))] + imagined * min(len(given.leads) + 1, p)
    for _ in range(8):
        weights = em_step(likelihood, weights, 1.0) + IMAGINED_EFFECTS * imagined
    weights[0] *= CAUTION
    return Slab(grid, dof, p * weights, IMAGINED_EFFECTS / len(grid))


def _crowding(products: Products, given: Conditioned, log_odds: Vector, cross: Matrix) -> Vector:
    """For each column, the summed odds of the columns that would explain the same part of the residual."""
    odds = np.exp(np.minimum(log_odds, 300))
    top = np.argpartition(-odds, min(CROWD, len(odds) - 1))[:CROWD]
    top = top[odds[top] > 0.005]
    partial = products.among(top) - given.loadings[top] @ cross[top].T
    overlap = np.minimum(partial**2 / np.outer(given.norms[top], given.norms[top]), 1)
    rivalry = np.where(overlap > 0.1 + 9 / products.dof, np.sqrt(overlap), 0)
    np.fill_diagonal(rivalry, 1)
    odds[top] = rivalry @ odds[top]
    return odds


def share_effects(products: Products, leads: Indices, sizes: Vector, widest: float) -> Shared:
    """`leads` are the columns with clear effects, and `sizes` those effects' squares over sigma^2."""
    grid, tau = slab_grid(products.norms, widest), products.tau
    prior_variances, cross = np.maximum(sizes, grid[0]), products.cross(leads)
    for promotions_left in range(4, -1, -1):
        given = _condition(products, leads, prior_variances, cross)
        slab = _learn_slab(given, prior_variances, grid, np.inf if products.known_sigma2 else products.dof)
        log_odds, means, variances = slab.posterior(given.norms, given.scores, given.sigma2)
        log_odds[leads] = -np.inf
        crowding = _crowding(products, given, log_odds, cross)
        # An effect that the fit spread thinly over many columns has no lead yet.
        best = int(np.argmax(np.where(crowding > 3, log_odds, -np.inf)))
        if not promotions_left or crowding[best] <= 3:
            break
        leads, cross = np.r_[leads, best], np.c_[cross, products.cross(np.array([best]))]
        prior_variances = np.r_[prior_variances, max(means[best] ** 2 / given.sigma2, grid[0])]

    moments, absent = np.zeros((3, len(log_odds))), np.ones(len(log_odds))

    def add(columns: Indices, shares: Vector, norms: Vector, scores: Vector, mean: Vector, variance: Vector) -> None:
        own = np.maximum(1 - tau * norms, 0)  # The dense part takes the rest of the effect.
        mean, variance = tau * scores + own * mean, given.sigma2 * tau * own + own**2 * variance
        moments[:, columns] += shares, shares * mean, shares * (mean**2 + variance)
        absent[columns] *= 1 - shares

    leftover = np.exp(np.minimum(log_odds, 300)) / (1 + crowding)
    add(np.arange(len(leftover)), leftover, given.norms, given.scores, means, variances)
    diagonal = leftover * (variances + (1 - leftover) * means**2)
    effects, others = [], np.isfinite(log_odds)
    for place, lead in enumerate(leads):
        regained = given.loadings[:, place] ** 2 / given.inverse[place, place]
        rivals = np.flatnonzero(others & (regained > min(0.05 + 9 / products.dof, 0.5) * (given.norms + regained)))
        norms, scores = given.without(place, rivals)
        precision = 1 / given.inverse[place, place]
        norms = np.r_[max(precision - 1 / prior_variances[place], 0), norms]
        scores = np.r_[given.beta[place] * precision, scores]
        instead, mean, variance = slab.posterior(norms, scores, given.sigma2, given.beta[place] ** 2 * precision)
        peak = max(instead.max(), 0)
        weights = np.exp(instead - peak)
        # A rival's odds beside the lead are already in `leftover`; only the excess competes with it.
        weights[1:] *= -np.expm1(np.minimum(log_odds[rivals] - instead[1:], 0)) / (1 + crowding[rivals])
        effects.append(Effect(np.r_[lead, rivals], weights / (weights.sum() + np.exp(-peak))))
        add(*effects[-1], norms, scores, mean, variance)

    pip = 1 - absent
    first, second = moments[1:] * (pip / np.maximum(moments[0], 1e-300))
    background = given.sigma2 * tau * np.maximum(1 - tau * given.norms, 0)
    marginals = Marginals(pip, first, second, tau * given.scores, background)
    return Shared(marginals, effects, Covariance(diagonal, leads, given.sigma2 * given.inverse), given, slab)


def credible_sets(X: Design, effects: list[Effect], twins: Twins) -> tuple[tuple[int, ...], ...]:
    """The fewest columns that hold each effect with probability 0.95, where they are all well correlated."""
    sets: list[tuple[int, ...]] = []
    for columns, shares in sorted(effects, key=lambda effect: -effect.shares.max()):
        ranked = np.argsort(-shares)
        size = int(np.searchsorted(np.cumsum(shares[ranked]), COVERAGE)) + 1
        if size > len(ranked):
            continue
        members = columns[ranked[:size]]
        if size > 1:
            # In a large set, the likeliest and the least likely members decide.
            checked = members if size <= 200 else np.r_[members[:50], members[-150:]]
            unit = X.columns(checked) / np.sqrt(X.squared_norms[checked])
            if np.abs(unit.T @ unit).min() < PURITY:
                continue
        chosen = tuple(np.flatnonzero(np.isin(twins.leader, twins.leader[members])).tolist())
        if chosen not in sets:
            sets.append(chosen)
    return tuple(sets)
