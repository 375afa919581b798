"""The solvers for real work: allow for the tails, perhaps make a variational fit, and sample the posterior."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np

from ashwood.api import Fit, InputError, Notice, Progress, RegressionData, Steps, Vector
from ashwood_algorithms.regression import mr_ash
from ashwood_algorithms.regression.mr_ash import State
from ashwood_algorithms.regression.pairs import promising_pairs
from ashwood_algorithms.regression.posterior.categories import levels_against_median
from ashwood_algorithms.regression.posterior.model import model_of
from ashwood_algorithms.regression.posterior.sampling import Effort, sample
from ashwood_algorithms.regression.posterior.summary import summarise, without_inclusion
from ashwood_algorithms.regression.problem import Problem, find_twins
from ashwood_algorithms.regression.ridge import background_score
from ashwood_algorithms.regression.tails.allowance import Allowance, allow_for_tails, for_the_response

FULL_RUN = Effort(precision=0.014, rounds=2000, work=2e10, most_work=6e10, sweeps=128)
SHORT_RUN = FULL_RUN._replace(work=1.5e8, most_work=1e10, sweeps=64)
QUICK_DECOMPOSITION, BEARABLE_DECOMPOSITION = 2e8, 4e10  # Multiplications.
WIDEST_SCALES = 1e7
CLEAR_BACKGROUND = 4.0  # In standard deviations.
AT_LIMIT = Notice("limit", text="The objective was still falling at the iteration limit. Raise max_iterations.")
STUCK = Notice(
    "variational_stuck",
    text="The variational fit lay outside the sampler's intervals, so the means are the sampler's.",
)


def _posterior(data: RegressionData, allowance: Allowance, dense: bool, effort: Effort) -> Steps[Fit]:
    if data.X.squared_norms.max() > WIDEST_SCALES**2 * data.X.squared_norms.min():
        raise InputError(
            "The predictors' scales differ by over ten million times, which needs standardising. Turn it on."
        )
    if dense:
        yield Progress(stage="Decomposing the predictors")
    model, (b, residual) = model_of(allowance.problem, dense), allowance.start
    pairs = np.argsort(model.order)[promising_pairs(data.X, b, residual)]
    sampled = yield from sample(model, b[model.order], pairs, data.seed, effort)
    yield Progress(stage="Summarising the draws")
    return summarise(data, model, sampled, allowance.problem.scores)


def fit_sampled(data: RegressionData, precision: float, rounds: int) -> Steps[Fit]:
    allowance = yield from allow_for_tails(data)
    fit = yield from _posterior(data, allowance, True, FULL_RUN._replace(precision=precision, rounds=rounds))
    return for_the_response(fit, data, allowance)


def _untraced(steps: Steps[Fit]) -> Steps[Fit]:
    """The traces are the variational fit's."""
    with closing(steps):
        while True:
            try:
                yield Progress(stage=next(steps).stage)
            except StopIteration as end:
                fit: Fit = end.value
                return fit


def _short_run(data: RegressionData, allowance: Allowance) -> Steps[Fit]:
    """It has the dense part where the decomposition is quick, or where the residuals ask for it."""
    n, p = data.X.shape
    cost = n * p * min(n, p)
    # With many more rows than columns, the decomposition saves more than it costs.
    dense = cost < QUICK_DECOMPOSITION or p <= min(n / 4, 600)
    fit = yield from _posterior(data, allowance, dense, SHORT_RUN)
    if dense or background_score(data.X, allowance.problem.y - data.X.times(fit.mean), data.dof) < CLEAR_BACKGROUND:
        return fit
    if cost > BEARABLE_DECOMPOSITION:
        return without_inclusion(fit)
    return (yield from _posterior(data, allowance, True, SHORT_RUN))


def _with_mean(fit: Fit, mean: Vector, problem: Problem) -> Fit:
    """Unless it contradicts the intervals by half a standard error."""
    assert fit.interval is not None and fit.covariance and fit.covariance.factor is not None and fit.residual_sd
    beyond = np.maximum(fit.interval[:, 0] - mean, mean - fit.interval[:, 1]) * np.sqrt(problem.X.squared_norms)
    own, other = (problem.y - problem.X.times(each) for each in (fit.mean, mean))
    # This is what the variational mean would lose for new rows.
    gap = float(np.square(own - other).sum()) / problem.dof
    if beyond.max() > 0.5 * fit.residual_sd or gap > 0.25 * fit.residual_sd**2:
        return replace(fit, warnings=(*fit.warnings, STUCK))
    covariance = replace(fit.covariance, factor=np.c_[fit.covariance.factor, mean - fit.mean])
    optimism = (fit.optimism or 0.0) + gap + float(own @ own - other @ other) / problem.dof
    return replace(fit, mean=mean, covariance=covariance, optimism=optimism)


def fit_variational(data: RegressionData, converge: Callable[[Problem, State], Steps[State]]) -> Steps[Fit]:
    """The mean is the variational fit's, and the uncertainty that of a short run of the sampler."""
    allowance = yield from allow_for_tails(data)
    state = yield from converge(allowance.problem, mr_ash.start(allowance.problem, allowance.start))
    fit = yield from _untraced(_short_run(data, allowance))
    fit = _with_mean(fit, levels_against_median(data, find_twins(data.X).split(state.b)), allowance.problem)
    prior = np.c_[state.weights, np.sqrt(state.sigma2 * state.grid)]
    fit = replace(fit, objective=state.objective, iterations=state.sweeps, prior=prior)
    if not state.converged:
        fit = replace(fit, status="limit", warnings=(AT_LIMIT, *fit.warnings))
    return for_the_response(fit, data, allowance)
