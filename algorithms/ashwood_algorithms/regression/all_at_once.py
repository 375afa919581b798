"""The all-at-once update, made to converge: minimise the objective as a smooth function with L-BFGS.

Each step costs two matrix-vector products, which suits BLAS threads and a GPU.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from ashwood.api import Design, Progress, Steps, Vector
from ashwood_algorithms.regression import mr_ash
from ashwood_algorithms.regression.device import Multiplier, multiplier
from ashwood_algorithms.regression.mr_ash import NULL_BIAS, State
from ashwood_algorithms.regression.problem import Problem
from ashwood_algorithms.regression.teaching.notebook import Iterate, Setting, normal_objective

MEMORY = 20
SKETCH = 40


class Point(NamedTuple):
    x: Vector
    value: float
    gradient: Vector
    b: Vector
    residual: Vector
    sigma2: float
    precondition: Callable[[Vector], Vector]  # A guess at the inverse Hessian.


def descend(evaluate: Callable[[Vector], Point], x: Vector, reach: float = np.inf) -> Iterator[Point]:
    """L-BFGS with backtracking (Nocedal and Wright, 2006, algorithm 7.4). Ends only when no step goes downhill.

    No step moves a coordinate by more than `reach` (more, in proportion, beyond a size of 5).
    """
    point = evaluate(x)
    pairs: deque[tuple[Vector, Vector, float]] = deque(maxlen=MEMORY)
    while True:
        direction, alphas = -point.gradient, []
        for step, change, curvature in reversed(pairs):
            alphas.append(step @ direction / curvature)
            direction = direction - alphas[-1] * change
        direction = point.precondition(direction)
        if pairs:
            _, change, curvature = pairs[-1]
            direction *= curvature / (change @ point.precondition(change))
        for (step, change, curvature), alpha in zip(pairs, reversed(alphas), strict=True):
            direction += (alpha - change @ direction / curvature) * step
        slope = point.gradient @ direction
        length = 1 / max(1.0, float(np.max(np.abs(direction) / np.maximum(np.abs(point.x) / 5, 1))) / reach)
        for _ in range(40):
            moved = evaluate(point.x + length * direction)
            # Near the optimum the gain is lost in rounding, but the slope still shows it.
            level = moved.value <= point.value + 1e-13 * abs(point.value)
            if moved.value <= point.value + 1e-4 * length * slope or (level and moved.gradient @ direction < -slope):
                break
            length *= 0.4
        else:
            return
        step, change = moved.x - point.x, moved.gradient - point.gradient
        if step @ change > 0:
            pairs.append((step, change, float(step @ change)))
        point = moved
        yield point


def _report(count: int, point: Point, before: Vector, **more: float) -> Progress:
    values = {"step": float(np.linalg.norm(point.b - before)), "residual": float(np.sqrt(np.mean(point.residual**2)))}
    return Progress(count, point.value, point.b, values | more)


def _flatten_top_directions(X: Design, times: Multiplier, ridge: float) -> Callable[[Vector], Vector]:
    """A randomised Nystrom preconditioner for X'X + ridge I (Frangella, Tropp and Udell, 2023)."""
    sketch = np.random.default_rng(3).standard_normal((X.shape[0], min(SKETCH, *X.shape)))
    basis = np.linalg.qr(times.transposed(sketch))[0]
    image = times.plain(basis)
    values, rotation = np.linalg.eigh(image.T @ image)
    basis, values = basis @ rotation, np.maximum(values, 0) + ridge
    return lambda v: (v + basis @ ((values[0] / values - 1) * (v @ basis))) / values[0]


def solve_normal(setting: Setting, tolerance: float, limit: int) -> Steps[tuple[Iterate, int, bool]]:
    """Under a fixed normal prior. Stops when the gradient proves b within `tolerance` posterior sds of the optimum."""
    times, sigma2, variance = multiplier(setting.X), setting.sigma**2, setting.prior_sd**2
    flatten = _flatten_top_directions(setting.X, times, sigma2 / variance)

    def evaluate(b: Vector) -> Point:
        residual = setting.y - times.plain(b)
        gradient = b / variance - times.transposed(residual) / sigma2
        value = normal_objective(setting, b, residual, setting.prior_sd)
        return Point(b, value, gradient, b, residual, sigma2, lambda v: sigma2 * flatten(v))

    point, count, distance = evaluate(np.zeros(setting.X.shape[1])), 0, np.inf
    for count, moved in enumerate(descend(evaluate, point.x), 1):
        distance = float(np.linalg.norm(moved.gradient)) * setting.prior_sd
        yield _report(count, moved, point.b, **{"bound on the distance": distance})
        point = moved
        if distance < tolerance or count >= limit:
            break
    return Iterate(point.b, point.residual, objective=point.value), count, distance < tolerance


def solve_learned(problem: Problem, state: State, tolerance: float, limit: int) -> Steps[State]:
    """Under the adaptive prior. The variables are each z in standard errors and the logits of the weights."""
    times, order = multiplier(problem.X), problem.order
    p, n, y, grid = len(order), problem.dof, problem.y, state.grid
    d = problem.X.squared_norms[order]
    root, shrinkage = np.sqrt(d), d[:, None] * grid / (1 + d[:, None] * grid)

    def evaluate(x: Vector) -> Point:
        u, log_weights = x[:p], special.log_softmax(x[p:])
        weights = np.exp(log_weights)
        kept, log_m, shares = mr_ash.shrink_all(u**2 / 2, d, grid, weights)
        shares *= weights + mr_ash.WEIGHT_FLOOR
        shares /= (shares @ np.ones(len(grid)))[:, None]
        beta = np.zeros(problem.X.shape[1])  # b / sigma
        beta[order] = u * kept / root
        fitted = times.plain(beta)
        overlap = float(y @ fitted)
        best_sigma = 2 * (y @ y) / (np.sqrt(overlap**2 + 4 * n * (y @ y)) + overlap)
        sigma = np.sqrt(problem.sigma2) if problem.sigma2 else best_sigma
        residual, shortfall = y / sigma - fitted, u * (1 - kept)
        value = 0.5 * (n * np.log(2 * np.pi * sigma**2) + residual @ residual - shortfall @ shortfall) - log_m.sum()
        pull = shortfall - times.transposed(residual)[order] / root  # The derivative by each u * kept.
        deviations = shares * (shrinkage - kept[:, None])
        slope = kept + u**2 * np.vecdot(deviations, shrinkage)
        counts = np.ones(p) @ shares
        counts[0] += NULL_BIAS
        gradient = np.r_[pull * slope, (p + NULL_BIAS) * weights - counts + (pull * u) @ deviations]
        scales = np.r_[1 / np.maximum(slope, 1e-3), 1 / (np.minimum(counts, p + NULL_BIAS - counts) * 0.3 + 1)]
        value -= NULL_BIAS * log_weights[0]
        return Point(x, float(value), gradient, sigma * beta, sigma * residual, float(sigma**2), lambda v: v * scales)

    z = (state.b + problem.X.transposed_times(state.residual) / problem.X.squared_norms)[order]
    point = evaluate(np.r_[z * root / np.sqrt(state.sigma2), np.log(state.weights)])
    values, count, converged = deque([point.value], maxlen=11), 0, True
    # Long steps would leap out of the start's basin, into the one where every coefficient is zero.
    for count, moved in enumerate(descend(evaluate, point.x, reach=0.5), 1):
        yield _report(count, moved, point.b)
        point = moved
        values.append(point.value)
        converged = len(values) > 10 and values[0] - values[-1] < tolerance
        if converged or count >= limit:
            break
    else:
        converged = True
    weights = special.softmax(point.x[p:])
    return State(point.b, point.residual, grid, weights, point.sigma2, point.value, count, converged)
