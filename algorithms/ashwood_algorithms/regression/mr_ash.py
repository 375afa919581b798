"""Variational empirical Bayes under the prior b_j ~ sum_k pi_k N(0, sigma^2 s_k), with s_0 = 0.

The model is that of Kim, Wang, Carbonetto and Stephens (2024). Write z_j = b_j + x_j'r / d_j and
m_j = sum_k pi_k (1 + d_j s_k)^(-1/2) exp(-d_j z_j^2 / (2 sigma^2 (1 + d_j s_k))). At the end of a sweep the negative
evidence lower bound is

    F = (n/2) log(2 pi sigma^2) + r'r / (2 sigma^2) - sum_j [log m_j + d_j (z_j - b_j)^2 / (2 sigma^2)].
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ashwood.api import Indices, Matrix, Progress, Steps, Vector
from ashwood_algorithms.compiled import compiled
from ashwood_algorithms.regression.mixture_weights import em_step, newton_step
from ashwood_algorithms.regression.problem import Problem
from ashwood_algorithms.regression.selection import SparseFit

WEIGHT_FLOOR = 1e-12
NULL_BIAS = 1.0  # Adds -log pi_0 to F. ash's 9 gives too many false signs here.
PLAIN_SWEEPS = 2


@dataclass(eq=False)
class State:
    """Sweeps change the arrays in place."""

    b: Vector
    residual: Vector
    grid: Vector
    weights: Vector
    sigma2: float
    objective: float = np.inf
    sweeps: int = 0
    converged: bool = False


class Swept(NamedTuple):
    likelihood: Matrix  # Of each column under each component; rows are scaled freely.
    squares: float  # The expected sum of squares, whose mean is the next sigma^2.
    objective: float  # F, under the prior and sigma^2 that the sweep used.
    change: float


@compiled
def _shrink(signal: float, d: float, grid: Vector, weights: Vector, likelihood: Vector) -> tuple[float, float]:
    """Given signal = d z^2 / (2 sigma^2), fill `likelihood` and return b / z and log m."""
    widest = 1 / (1 + d * grid[-1])
    mixed = kept = 0.0
    for k in range(len(grid)):
        noise_share = 1 / (1 + d * grid[k])
        likelihood[k] = np.sqrt(noise_share) * np.exp(signal * (widest - noise_share))
        mixed += (weights[k] + WEIGHT_FLOOR) * likelihood[k]
        kept += (weights[k] + WEIGHT_FLOOR) * likelihood[k] * d * grid[k] * noise_share
    return kept / mixed, np.log(mixed) - signal * widest


@compiled
def _sweep_block(
    X: Matrix,
    slots: Indices,
    columns: Indices,
    d: Vector,
    b: Vector,
    r: Vector,
    grid: Vector,
    weights: Vector,
    sigma2: float,
    likelihood: Matrix,
    sums: Vector,
) -> None:
    """The dot product, the posterior mean and the residual update, while each column is in cache."""
    for index in range(len(columns)):
        j, slot = columns[index], slots[index]
        score = 0.0
        for i in range(len(r)):
            score += X[i, slot] * r[i]
        z = b[j] + score / d[j]
        kept, log_m = _shrink(d[j] * z * z / (2 * sigma2), d[j], grid, weights, likelihood[index])
        change, b[j] = kept * z - b[j], kept * z
        for i in range(len(r)):
            r[i] -= change * X[i, slot]
        sums[0] += log_m + d[j] * (z - b[j]) ** 2 / (2 * sigma2)
        sums[1] += d[j] * b[j] * (z - b[j])
        sums[2] += change**2


@compiled
def shrink_all(signals: Vector, d: Vector, grid: Vector, weights: Vector) -> tuple[Vector, Vector, Matrix]:
    """b / z, log m and the component likelihoods of every column."""
    kept, log_m, likelihood = np.empty(len(d)), np.empty(len(d)), np.empty((len(d), len(grid)))
    for j in range(len(d)):
        kept[j], log_m[j] = _shrink(signals[j], d[j], grid, weights, likelihood[j])
    return kept, log_m, likelihood


def sweep(problem: Problem, state: State) -> Generator[Progress, None, Swept]:
    likelihood, sums, done = np.empty((len(problem.order), len(state.grid))), np.zeros(3), 0
    arrays = (problem.X.squared_norms, state.b, state.residual, state.grid, state.weights)
    for columns, block, slots in problem.X.blocks(problem.order):
        if done:
            yield Progress()
        _sweep_block(block, slots, columns, *arrays, state.sigma2, likelihood[done:], sums)
        done += len(columns)
    state.sweeps += 1
    rss = float(state.residual @ state.residual)
    objective = 0.5 * (problem.dof * np.log(2 * np.pi * state.sigma2) + rss / state.sigma2) - sums[0]
    return Swept(likelihood, rss + sums[1], float(objective), float(np.sqrt(sums[2])))


def noise_variance(problem: Problem, squares: float) -> float:
    """The known variance, or the estimate, kept above rounding error where the fit is perfect."""
    return problem.sigma2 or max(squares, 1e-20 * float(problem.y @ problem.y)) / problem.dof


def start(problem: Problem, sparse: SparseFit) -> State:
    """Sparse least squares, with a grid that reaches past its largest effect."""
    b, residual = sparse.b.copy(), sparse.residual.copy()
    sigma2 = noise_variance(problem, float(residual @ residual))
    d = problem.X.squared_norms[problem.order]
    typical = float(np.median(d))
    widest = 4 * max(np.square(b).max() * typical, (problem.scores[problem.order] ** 2 / d).max()) / sigma2
    grid = np.r_[0, 4.0 ** np.arange(max(np.ceil(np.log(max(widest, 1)) / np.log(4)), 1) + 1) / typical]
    share = min(max(int(np.count_nonzero(b)), 1) / len(problem.order), 0.5)
    return State(b, residual, grid, np.r_[1 - share, np.full(len(grid) - 1, share / (len(grid) - 1))], sigma2)


def report(state: State, swept: Swept) -> Progress:
    values = {"step": swept.change, "residual": float(np.sqrt(state.residual @ state.residual / len(state.residual)))}
    return Progress(state.sweeps, state.objective, state.b, values)


def converge(
    problem: Problem, state: State, tolerance: float, limit: int, null_bias: float = NULL_BIAS
) -> Steps[State]:
    """Sweep until F settles. EM alone moves the weights very slowly, so a Newton step follows each EM step."""
    retreat: tuple[Vector, Vector, Vector] | None = None
    while state.sweeps < limit and not state.converged:
        swept = yield from sweep(problem, state)
        objective = swept.objective - null_bias * float(np.log(state.weights[0] + WEIGHT_FLOOR))
        if objective > state.objective + tolerance and retreat:
            (state.b, state.residual, state.weights), retreat = retreat, None
            continue
        state.converged = state.objective - objective < tolerance and state.sweeps > PLAIN_SWEEPS + 1
        state.objective, state.sigma2 = objective, noise_variance(problem, swept.squares)
        state.weights = em_step(swept.likelihood, state.weights + WEIGHT_FLOOR, null_bias)
        if state.sweeps > PLAIN_SWEEPS and not state.converged:
            retreat = (state.b.copy(), state.residual.copy(), state.weights)
            state.weights, _ = newton_step(swept.likelihood, state.weights, null_bias)
        yield report(state, swept)
    return state
