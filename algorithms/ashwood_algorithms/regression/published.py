"""mr.ash with the grid, start and EM sweeps of the published program, mr.ash.alpha."""

import numpy as np

from ashwood.api import DenseDesign, Fit, Notice, Progress, RegressionData, Steps
from ashwood_algorithms.regression import mr_ash
from ashwood_algorithms.regression.mixture_weights import em_step
from ashwood_algorithms.regression.mr_ash import WEIGHT_FLOOR, State
from ashwood_algorithms.regression.problem import Problem

COMPONENTS = 20
PUBLISHED_SWEEPS = 1000
UNCALIBRATED = Notice(
    "published_probabilities",
    text="These are the published program's inclusion probabilities, which can be high for pure noise and "
    "all-or-nothing for correlated columns. Turn off `published` for calibrated ones.",
)


def _em_sweeps(problem: Problem, state: State, limit: int) -> Steps[State]:
    """The published iteration. It scores each sweep after the weights and sigma^2 have been updated."""
    n, p = problem.X.shape
    while state.sweeps < limit:
        swept = yield from mr_ash.sweep(problem, state)
        weights = em_step(swept.likelihood, state.weights + WEIGHT_FLOOR, 0.0)
        sigma2 = mr_ash.noise_variance(problem, swept.squares)
        gain = 0.5 * (n * np.log(state.sigma2 / sigma2) + swept.squares * (1 / state.sigma2 - 1 / sigma2))
        gain += p * weights @ np.log((weights + WEIGHT_FLOOR) / (state.weights + WEIGHT_FLOOR))
        before = state.objective
        state.weights, state.sigma2, state.objective = weights, sigma2, float(swept.objective - gain)
        yield mr_ash.report(state, swept)
        if swept.change < 1e-8 * p or state.objective > before:
            break
    return state


def fit_published(data: RegressionData, tolerance: float, limit: int) -> Steps[Fit]:
    """Follow the published program to where it stops, then go on to the optimum of its objective."""
    # Its prior is on the coefficients of unscaled columns, and it counts every row.
    X, y = DenseDesign(data.X.dense() * data.column_scales), data.y * data.y_scale
    (n, p), d, to_prepared = X.shape, X.squared_norms, data.column_scales / data.y_scale
    known = data.known_sigma and (data.known_sigma * data.y_scale) ** 2
    problem = Problem(X, y, n, np.arange(p), X.transposed_times(y), known)
    grid = (2 ** (np.arange(COMPONENTS) / COMPONENTS) - 1) ** 2 * n / np.median(d)
    state = State(np.zeros(p), y.copy(), grid, np.full(COMPONENTS, 1 / COMPONENTS), known or float(y @ y / n))
    shift = data.dof * np.log(data.y_scale)
    for stage in (
        _em_sweeps(problem, state, min(limit, PUBLISHED_SWEEPS)),
        mr_ash.converge(problem, state, min(tolerance, 1e-7), limit, null_bias=0.0),
    ):
        for progress in stage:
            yield Progress(progress.iteration, state.objective - shift, state.b * to_prepared, progress.values)

    z = state.b + X.transposed_times(state.residual) / d
    kept, _, likelihood = mr_ash.shrink_all(d * z**2 / (2 * state.sigma2), d, grid, state.weights)
    shares = likelihood * state.weights / (likelihood @ state.weights)[:, None]
    shrinkage = d[:, None] * grid / (1 + d[:, None] * grid)
    variances = (shares * (shrinkage - kept[:, None]) ** 2).sum(axis=1) * z**2 + state.sigma2 * kept / d
    return Fit(
        state.b * to_prepared,
        "converged" if state.converged else "limit",
        sd=np.sqrt(variances) * to_prepared,
        pip=1 - shares[:, 0],
        residual_sd=np.sqrt(state.sigma2) / data.y_scale,
        objective=state.objective - shift,
        iterations=state.sweeps,
        prior=np.c_[state.weights, np.sqrt(state.sigma2 * grid) * np.median(to_prepared)],
        warnings=(UNCALIBRATED,),
    )
