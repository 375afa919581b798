"""Maximum-likelihood weights of a mixture, by sequential quadratic programming.

The objective is sum_j log (L pi)_j + null_count log pi_0. Dropping the constraint that the weights sum to one, and
subtracting the total count times their sum, leaves the optimum where it is (Kim, Carbonetto, Stephens and Anitescu,
2020).
"""

import numpy as np

from ashwood.api import Matrix, Vector
from ashwood_algorithms.compiled import compiled

TINY = 1e-300


@compiled
def _solve_free(hessian: Matrix, target: Vector, free: Vector) -> Vector:
    """Solve hessian x = target on the free coordinates by elimination; the others are zero."""
    size = len(target)
    work, x = hessian.copy(), target * free
    for k in range(size):
        for i in range(k + 1, size):
            if free[k] and free[i]:
                ratio = work[i, k] / work[k, k]
                x[i] -= ratio * x[k]
                for j in range(k, size):
                    work[i, j] -= ratio * work[k, j]
    for k in range(size - 1, -1, -1):
        if free[k]:
            for j in range(k + 1, size):
                x[k] -= work[k, j] * x[j]
            x[k] /= work[k, k]
    return x


@compiled
def _nonnegative_minimum(hessian: Matrix, target: Vector) -> Vector:
    """Minimise x'Hx/2 - target'x over x >= 0, by Lawson and Hanson's active-set method."""
    size = len(target)
    x, free = np.zeros(size), np.zeros(size)
    for _ in range(4 * size):
        entering, steepest = -1, 1e-11
        for k in range(size):
            slope = target[k]
            for j in range(size):
                slope -= hessian[k, j] * x[j]
            if not free[k] and slope > steepest * np.sqrt(hessian[k, k]):
                entering, steepest = k, slope / np.sqrt(hessian[k, k])
        if entering < 0:
            break
        free[entering] = 1.0
        while True:
            goal = _solve_free(hessian, target, free)
            share, leaving = 1.0, -1
            for k in range(size):
                if goal[k] < 0 and x[k] / (x[k] - goal[k]) < share:
                    share, leaving = x[k] / (x[k] - goal[k]), k
            for k in range(size):
                x[k] = max(x[k] + share * (goal[k] - x[k]), 0.0)
            if leaving < 0:
                break
            x[leaving] = free[leaving] = 0.0
    return x


@compiled
def _objective(likelihood: Matrix, weights: Vector, null_count: float) -> float:
    total = null_count * np.log(weights[0] + TINY) - (len(likelihood) + null_count) * weights.sum()
    for j in range(len(likelihood)):
        mixed = TINY
        for k in range(len(weights)):
            mixed += likelihood[j, k] * weights[k]
        total += np.log(mixed)
    return float(total)


@compiled
def em_step(likelihood: Matrix, weights: Vector, null_count: float) -> Vector:
    """The mean responsibilities. `likelihood` has one row for each observation; rows may be scaled freely."""
    counts = np.zeros(len(weights))
    counts[0] = null_count
    for j in range(len(likelihood)):
        mixed = TINY
        for k in range(len(weights)):
            mixed += likelihood[j, k] * weights[k]
        for k in range(len(weights)):
            counts[k] += likelihood[j, k] * weights[k] / mixed
    return counts / (len(likelihood) + null_count)


@compiled
def newton_step(likelihood: Matrix, weights: Vector, null_count: float) -> tuple[Vector, float]:
    """One step that cannot lower the objective, and a bound on how far the old weights were from its maximum."""
    size, count = len(weights), len(likelihood) + null_count
    gradient, hessian, row = np.zeros(size), np.zeros((size, size)), np.zeros(size)
    for j in range(len(likelihood)):
        mixed = 1e-100
        for k in range(size):
            mixed += likelihood[j, k] * weights[k]
        for k in range(size):
            row[k] = likelihood[j, k] / mixed
            gradient[k] += row[k]
        for k in range(size):
            for i in range(size):
                hessian[k, i] += row[k] * row[i]
    gradient[0] += null_count / (weights[0] + 1e-100)
    hessian[0, 0] += null_count / (weights[0] + 1e-100) ** 2
    target, gap = gradient - count, 0.0
    for k in range(size):
        gap = max(gap, target[k])
        hessian[k, k] = hessian[k, k] * (1 + 1e-10) + 1e-12  # Neighbouring components are nearly collinear.
        for i in range(size):
            target[k] += hessian[k, i] * weights[i]
    goal = _nonnegative_minimum(hessian, target)
    before, share = _objective(likelihood, weights, null_count), 0.999  # A weight of exactly zero is slow to return.
    for _ in range(30):
        moved = weights + share * (goal - weights)
        if _objective(likelihood, moved, null_count) >= before:
            return moved / moved.sum(), gap
        share /= 2
    return weights.copy(), gap


def fit_weights(likelihood: Matrix, null_count: float) -> Vector:
    """The weights that maximise the objective."""
    weights = np.full(likelihood.shape[1], 1 / likelihood.shape[1])
    for _ in range(10):
        weights = em_step(likelihood, weights, null_count)
    for _ in range(60):
        weights, gap = newton_step(likelihood, em_step(likelihood, weights, null_count), null_count)
        if gap < 1e-8 * len(likelihood):
            break
    return weights
