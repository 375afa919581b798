"""From a variational fit to what a user reads: intervals, inclusion probabilities and credible sets."""

from dataclasses import replace

import numpy as np

from ashwood.api import Design, Fit, Indices, Matrix, Notice, Progress, RegressionData, Steps, Vector
from ashwood_algorithms.regression import gibbs
from ashwood_algorithms.regression.inclusion import (
    MOST_LEADS,
    NARROWEST_EFFECT,
    Products,
    Shared,
    credible_sets,
    share_effects,
    slab_grid,
)
from ashwood_algorithms.regression.marginals import Marginals
from ashwood_algorithms.regression.mr_ash import State, shrink_all
from ashwood_algorithms.regression.problem import Problem, find_twins, strongest_first

DENSE = Notice(
    "dense_signal",
    text="The signal is spread over many predictors, so asking which are exactly zero has no useful answer: "
    "inclusion probabilities are left out. Rank the predictors by lfsr, the chance that the sign is wrong.",
)
BACKGROUND = "score for many small effects, in sds"
PROBES = 12


def clear_effects(problem: Problem, state: State) -> Indices:
    """The columns that the fit more likely than not includes with a width that noise could not explain."""
    d = problem.X.squared_norms[problem.order]
    z = (state.b + problem.X.transposed_times(state.residual) / problem.X.squared_norms)[problem.order]
    signals = d * z**2 / (2 * state.sigma2)
    shares = shrink_all(signals, d, state.grid, state.weights)[2] * (state.weights + 1e-12)
    clear = np.flatnonzero((shares[:, 0] < 0.5 * shares.sum(axis=1)) & (signals > 4))
    return problem.order[clear[np.argsort(-signals[clear])[: min(MOST_LEADS, problem.dof // 2 + 1)]]]


def plain_products(problem: Problem) -> Products:
    X = problem.X

    def among(columns: Indices) -> Matrix:
        chosen = X.columns(columns)
        return chosen.T @ chosen

    def cross(columns: Indices) -> Matrix:
        return X.transposed_times(X.columns(columns))

    total = float(problem.y @ problem.y)
    return Products(X.squared_norms, problem.scores, total, cross, among, 0.0, problem.dof, problem.sigma2)


def background_score(X: Design, dof: int, shared: Shared) -> float:
    """The score statistic, in standard deviations, for many small effects beyond the clear ones."""

    def fourth_moment() -> float:
        """tr (XX')^2, by random probes (Hutchinson, 1989)."""
        probed = X.transposed_times(np.random.default_rng(2).standard_normal((PROBES, X.shape[0])).T)
        products = probed.T @ probed
        return float((np.square(products).sum() - np.square(np.diag(products)).sum()) / (PROBES * (PROBES - 1)))

    given = shared.conditioned
    excess = (given.scores**2 / given.sigma2 - given.norms).sum()
    squares = X.shared("fourth moment", fourth_moment)
    # Estimating sigma^2 removes part of the variance. The floor is the value for independent columns.
    variance = max(squares - X.squared_norms.sum() ** 2 / dof, 0.0 if X.shape[1] > dof else 0.5 * squares)
    return float(excess / np.sqrt(2 * max(variance, np.square(X.squared_norms).sum())))


def describe(X: Design, fit: Fit, marginals: Marginals, shared: Shared, dense: bool) -> Fit:
    twins = find_twins(X)
    marginals = marginals.equalised(twins)
    sets = credible_sets(X, shared.effects, twins)
    return replace(
        fit,
        mean=twins.split(fit.mean),
        sd=marginals.sd(),
        pip=None if dense else marginals.pip,
        lfsr=marginals.lfsr(),
        interval=marginals.interval(),
        credible_sets=tuple(members for members in sets if marginals.pip[list(members)].sum() > 0.9),
        warnings=(*fit.warnings, DENSE) if dense else fit.warnings,
    )


def variational_fit(mean: Vector, state: State, shared: Shared) -> Fit:
    return Fit(
        mean,
        "converged" if state.converged else "limit",
        residual_sd=float(np.sqrt(state.sigma2)),
        objective=state.objective,
        iterations=state.sweeps,
        covariance=shared.covariance,
        prior=np.c_[state.weights, np.sqrt(state.sigma2 * state.grid)],
    )


def summarise(data: RegressionData, problem: Problem, state: State, exact_mean: bool = False) -> Steps[Fit]:
    """Describe a fit that has no dense part. With few columns, the exact posterior gives the uncertainty."""
    X, p = data.X, data.X.shape[1]
    leads = clear_effects(problem, state)
    yield Progress(stage="Sharing out the effects")
    shared = share_effects(plain_products(problem), leads, state.b[leads] ** 2 / state.sigma2, state.grid[-1])
    fit = variational_fit(state.b, state, shared)
    if p > gibbs.MOST_COLUMNS:
        score = background_score(X, data.dof, shared)
        dense = shared.slab.odds > 1 or score > 3
        return describe(X, replace(fit, values={BACKGROUND: score}), shared.marginals, shared, dense)

    gram = np.empty((p + 1, p + 1))
    gram[:p, :p] = X.shared("gram", lambda: X.transposed_times(X.dense()))
    gram[p], gram[:p, p] = np.r_[problem.scores, data.y @ data.y], problem.scores
    order = strongest_first(X, problem.scores, np.arange(p))
    # Widths far below the effects that are seen would pass noise off as small effects.
    signals = shared.conditioned.beta**2 / np.diag(shared.conditioned.inverse) / shared.conditioned.sigma2
    narrowest = float(np.clip(np.median(signals) / 2.5, 4, 25)) if len(signals) else NARROWEST_EFFECT
    slab = slab_grid(X.squared_norms, state.grid[-1], narrowest)
    sampled = yield from gibbs.sample_posterior(gram, order, leads, slab, data.dof, problem.sigma2, data.seed)
    fit = replace(fit, covariance=sampled.covariance)
    # A factorised fit that is stuck far from the exact posterior must not stand beside that posterior's intervals.
    twins = find_twins(X)
    gaps = np.abs(twins.split(fit.mean - sampled.mean)) / (
        sampled.marginals.equalised(twins).sd() + 1e-3 * np.sqrt(sampled.sigma2 / X.squared_norms)
    )
    if exact_mean or gaps.max() > 3:
        prior = np.c_[sampled.weights, np.sqrt(sampled.sigma2 * np.r_[0, slab])]
        fit = replace(fit, mean=sampled.mean, status="converged", residual_sd=np.sqrt(sampled.sigma2), prior=prior)
    yield Progress(coefficients=fit.mean)
    return describe(X, fit, sampled.marginals, shared, dense=p >= 15 and sampled.weights[0] < 0.28)
