"""Sparse plus dense: y = X(b + u) + e, with an adaptive-shrinkage prior on b and u ~ N(0, sigma^2 tau I).

A factorised posterior cannot hold many small correlated effects, so u is integrated out exactly. Whitening by
(I + tau XX')^(-1/2) leaves an mr.ash problem for b, whose objective gains (1/2) log det(I + tau XX'). Only promising
columns are whitened; the others have b = 0, which keeps the objective a valid bound.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ashwood.api import DenseDesign, Fit, Indices, Matrix, Progress, RegressionData, Steps, Vector
from ashwood_algorithms.regression import gibbs, mr_ash, ridge, summary
from ashwood_algorithms.regression.inclusion import Products, share_effects
from ashwood_algorithms.regression.mr_ash import State
from ashwood_algorithms.regression.problem import Problem, find_twins, pose, strongest_first

SHARES_OF_RIDGE = (0.03, 0.1, 0.3, 0.6, 1.0)
CANDIDATES = 256  # From each of two rankings.
# Gains in the objective from the dense part. A factorised posterior undervalues an effect that could sit in any of
# several columns, so a small gain is believed only where the sparse fit has little to show.
DECISIVE, SUGGESTIVE = 5.0, 1.0
HOPELESS = 6.0


class Trial(NamedTuple):
    tau: float
    problem: Problem
    state: State
    objective: float


def _candidates(problem: Problem, sparse: State, rotated: ridge.Rotated, tau: float) -> Indices:
    """The columns that look strongest beside the sparse fit, or under the ridge fit."""
    X, order = problem.X, problem.order
    count = max(CANDIDATES, len(order) // 50)
    if len(order) <= 2 * count:
        return order
    beside_sparse = sparse.b * X.squared_norms + X.transposed_times(sparse.residual)
    rankings = [strongest_first(X, scores, order)[:count] for scores in (beside_sparse, rotated.mean(X, tau))]
    return order[np.isin(order, np.concatenate(rankings))]


def _whiten(problem: Problem, rotated: ridge.Rotated, columns: Matrix, tau: float) -> Problem:
    root = np.sqrt(rotated.weights(tau))
    X, y = DenseDesign(columns * root[:, None]), rotated.y * root
    scores, count = X.transposed_times(y), columns.shape[1]
    order = strongest_first(X, scores, np.arange(count))
    return Problem(X, y, problem.dof, order, scores, problem.sigma2, rotated.outside, len(problem.order) - count)


def _whitened_products(problem: Problem, rotated: ridge.Rotated, tau: float) -> Products:
    X, basis, weights = problem.X, rotated.spectrum, rotated.weights(tau)

    def among(columns: Indices) -> Matrix:
        chosen = basis.rotate_columns(X, columns)
        return chosen.T @ (chosen * weights[:, None])

    def cross(columns: Indices) -> Matrix:
        return basis.correlate(X, basis.rotate_columns(X, columns) * weights[:, None])

    norms, scores = basis.whitened_norms(X, tau), rotated.mean(X, tau) / tau
    return Products(norms, scores, rotated.sum_of_squares(tau), cross, among, tau, problem.dof, problem.sigma2)


def _total_effect(problem: Problem, rotated: ridge.Rotated, candidates: Indices, trial: Trial) -> Vector:
    """b + u, where u = tau X'(I + tau XX')^-1 (y - Xb)."""
    whitened_twice = trial.state.residual * np.sqrt(rotated.weights(trial.tau))
    total = trial.tau * rotated.spectrum.correlate(problem.X, whitened_twice)
    total[candidates] += trial.state.b
    return total


def _dense_variances(problem: Problem, sparse: State, rotated: ridge.Rotated) -> list[float]:
    """The values of tau to try, smallest first."""
    most, _ = rotated.empirical_bayes(problem.sigma2)
    taus = [share * most for share in SHARES_OF_RIDGE]
    # A few huge effects inflate the ridge value, and would hide a background far below it.
    if sparse.sigma2 * problem.dof < 0.03 * (problem.y @ problem.y):
        typical = problem.dof / rotated.spectrum.values.sum()
        taus += [share * typical for share in (0.1, 0.4, 1.6, 6.4) if share * typical < taus[0] / 2]
    return sorted(taus)


def _describe_dense(problem: Problem, rotated: ridge.Rotated, candidates: Indices, trial: Trial) -> Fit:
    state, leads = trial.state, summary.clear_effects(trial.problem, trial.state)
    products = _whitened_products(problem, rotated, trial.tau)
    shared = share_effects(products, candidates[leads], state.b[leads] ** 2 / state.sigma2, state.grid[-1])
    background = ridge.prediction_variances(problem.X, problem.dof, trial.tau, state.sigma2)
    fit = replace(
        summary.variational_fit(_total_effect(problem, rotated, candidates, trial), state, shared),
        covariance=replace(shared.covariance, diagonal=shared.covariance.diagonal + background),
        prior=np.c_[state.weights, np.sqrt(state.sigma2 * (state.grid + trial.tau))],
    )
    return summary.describe(problem.X, fit, shared.marginals, shared, dense=True)


def fit_sparse_dense(data: RegressionData, tolerance: float, limit: int) -> Steps[Fit]:
    problem, X = pose(data), data.X
    sparse = yield from mr_ash.converge(problem, mr_ash.start(problem), tolerance, limit)
    if X.shape[1] <= gibbs.MOST_COLUMNS:  # The exact posterior needs no help with correlated effects.
        return (yield from summary.summarise(data, problem, sparse, exact_mean=True))

    yield Progress(stage="Decomposing the predictors", fraction=0.3)
    rotated = ridge.rotate(X, data.y, data.dof)
    taus = _dense_variances(problem, sparse, rotated)
    candidates = _candidates(problem, sparse, rotated, taus[-2])
    columns = rotated.spectrum.rotate_columns(X, candidates)
    pure_ridge = rotated.objective(*rotated.empirical_bayes(problem.sigma2))
    best: Trial | None = None
    objectives: list[float] = []
    for index, tau in enumerate(taus):
        whitened = _whiten(problem, rotated, columns, tau)
        state = mr_ash.start(whitened)
        for _ in mr_ash.converge(whitened, state, tolerance, limit):
            yield Progress(stage="Adding a dense part", fraction=0.5 + 0.4 * index / len(taus))
        objective = state.objective + 0.5 * float(np.log1p(tau * rotated.spectrum.values).sum())
        best = best if best and best.objective <= objective else Trial(tau, whitened, state, objective)
        objectives.append(objective)
        lowest = min(sparse.objective, best.objective)
        yield Progress(sparse.sweeps + index + 1, lowest)
        if min(objective, pure_ridge) > lowest + HOPELESS and index and objective > objectives[-2]:
            break

    assert best
    gain = sparse.objective - best.objective
    share = float(special.expit(gain))
    mean = (1 - share) * sparse.b + share * _total_effect(problem, rotated, candidates, best)
    iterations = sparse.sweeps + len(objectives) + 1
    yield Progress(iterations, lowest, mean, stage="Sharing out the effects")
    fit = None if gain > DECISIVE else (yield from summary.summarise(data, problem, sparse))
    if fit is None or (gain > SUGGESTIVE and (fit.values[summary.BACKGROUND] > 2 or not fit.credible_sets)):
        fit = _describe_dense(problem, rotated, candidates, best)
    values = {"weight of the dense part": share}
    return replace(fit, mean=find_twins(X).split(mean), objective=lowest, iterations=iterations, values=values)
