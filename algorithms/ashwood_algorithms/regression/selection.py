"""A sparse least-squares start, by adding, dropping and swapping columns.

The criterion is n log RSS + k (log n + 2 log p). The search runs on the Gram matrix of a pool of promising columns,
and the pool is renewed from the residual until the choice stands.
"""

from typing import NamedTuple

import numpy as np

from ashwood.api import Indices, Matrix, Vector
from ashwood_algorithms.compiled import compiled
from ashwood_algorithms.regression.pairs import telling_pairs
from ashwood_algorithms.regression.problem import Problem

POOL = 128
MOST_EFFECTS = 200
PATIENCE = 6  # Correlated columns can help only together, so look past the first useless addition.


@compiled
def _pivot(gram: Matrix, rows: Matrix, unexplained: Vector, chosen: Indices, count: int, column: int) -> int:
    """Add `column` to the chosen ones or drop it, and return their new count.

    For the l-th chosen column, rows[l, j] is its coefficient in the regression of column j on the chosen ones, or,
    where j is chosen too, an entry of their inverse Gram matrix. The last column is the response.
    """
    size, place = len(gram), count
    for index in range(count):
        if chosen[index] == column:
            place = index
    if place == count:
        fresh = gram[column].copy()
        for index in range(count):
            for j in range(size):
                fresh[j] -= gram[column, chosen[index]] * rows[index, j]
        pivot = unexplained[column]
        for index in range(count):
            fresh[chosen[index]] = -rows[index, column]
        fresh[column] = 1.0
        for index in range(count):
            factor, rows[index, column] = rows[index, column] / pivot, 0.0
            for j in range(size):
                rows[index, j] -= factor * fresh[j]
        for j in range(size):
            rows[count, j] = fresh[j] / pivot
            unexplained[j] -= fresh[j] ** 2 / pivot
        chosen[count] = column
        return count + 1
    leaving, pivot = rows[place].copy(), rows[place, column]
    for index in range(count):
        factor = rows[index, column] / pivot
        for j in range(size):
            rows[index, j] -= factor * leaving[j]
        rows[index, column] = -factor
    for j in range(size):
        unexplained[j] += leaving[j] ** 2 / pivot
        rows[place, j] = rows[count - 1, j]
    unexplained[column] = 1 / pivot
    chosen[place] = chosen[count - 1]
    return count - 1


@compiled
def _best_moves(
    gram: Matrix, rows: Matrix, unexplained: Vector, chosen: Indices, count: int, swaps: bool
) -> tuple[Vector, Indices]:
    """The RSS after the best addition, drop and swap, and the columns (added, dropped, swapped in, swapped out)."""
    last = len(gram) - 1
    score, usable = gram[last].copy(), np.ones(last)
    for index in range(count):
        usable[chosen[index]] = 0.0
        for j in range(last):
            score[j] -= rows[index, last] * gram[chosen[index], j]
    rss, best, columns = unexplained[last], np.full(3, np.inf), np.zeros(4, np.int64)
    for j in range(last):
        if usable[j] and unexplained[j] > 1e-9 * gram[j, j] and rss - score[j] ** 2 / unexplained[j] < best[0]:
            best[0], columns[0] = rss - score[j] ** 2 / unexplained[j], j
    for index in range(count):
        beta, precision = rows[index, last], 1 / rows[index, chosen[index]]
        without = rss + beta**2 * precision
        if without < best[1]:
            best[1], columns[1] = without, chosen[index]
        for j in range(last if swaps else 0):
            norm = unexplained[j] + rows[index, j] ** 2 * precision
            after = without - (score[j] + rows[index, j] * beta * precision) ** 2 / norm
            if after < best[2] and usable[j] and norm > 1e-9 * gram[j, j]:
                best[2], columns[2], columns[3] = after, j, chosen[index]
    return best, columns


@compiled
def _search(gram: Matrix, given: int, dof: int, penalty: float, sigma2: float, most: int) -> tuple[Indices, Vector]:
    """Start from the first `given` columns; return the chosen ones and their coefficients. sigma2 = 0 is unknown."""
    last = len(gram) - 1
    rows, chosen, unexplained = np.zeros((most + 1, last + 1)), np.zeros(most + 1, np.int64), np.zeros(last + 1)
    for j in range(last + 1):
        unexplained[j] = gram[j, j]
    floor, count = 1e-13 * gram[last, last], len(chosen[:0])  # A literal 0 would compile every callee twice.

    def misfit(rss: float) -> float:
        return rss / sigma2 if sigma2 else float(dof * np.log(max(rss, floor)))

    for column in range(given):
        count = _pivot(gram, rows, unexplained, chosen, count, column)
    best_count, best_value = count, misfit(unexplained[last]) + penalty * count
    while count < min(most, best_count + PATIENCE):
        after, columns = _best_moves(gram, rows, unexplained, chosen, count, False)
        if after[0] == np.inf:
            break
        count = _pivot(gram, rows, unexplained, chosen, count, columns[0])
        if misfit(after[0]) + penalty * count < best_value:
            best_count, best_value = count, misfit(after[0]) + penalty * count
    while count > best_count:
        count = _pivot(gram, rows, unexplained, chosen, count, chosen[count - 1])
    for _ in range(4 * most):
        after, columns = _best_moves(gram, rows, unexplained, chosen, count, True)
        add = misfit(after[0]) + penalty if count < most else np.inf
        drop, swap = misfit(after[1]) - penalty, misfit(after[2])
        if min(add, drop, swap) > misfit(unexplained[last]) - 1e-6:
            break
        if swap < min(add, drop):
            count = _pivot(gram, rows, unexplained, chosen, count, columns[3])
        column = columns[2] if swap < min(add, drop) else columns[0] if add < drop else columns[1]
        count = _pivot(gram, rows, unexplained, chosen, count, column)
    return chosen[:count].copy(), rows[:count, last].copy()


def _useful_pair(gram: Matrix, picked: Indices, problem: Problem, penalty: float) -> Indices:
    """Two alike columns whose difference matters, though neither does alone. Empty if there are none."""
    left = gram[picked].T @ -np.linalg.solve(gram[np.ix_(picked, picked)], gram[picked])
    left += gram
    norms, rss = np.diag(left)[:-1], left[-1, -1]
    unit = np.where(norms > 1e-9 * np.diag(gram)[:-1], norms, np.inf) ** -0.5
    scores, correlations = left[-1, :-1] * unit, left[:-1, :-1]
    correlations *= unit
    correlations *= unit[:, None]
    first, second = np.nonzero(np.triu((correlations > 0.7) | (correlations < -0.7), 1))
    r = correlations[first, second]
    gains = scores[first] ** 2 + (scores[second] - r * scores[first]) ** 2 / np.where(
        r * r < 1 - 1e-8, 1 - r * r, np.inf
    )
    needed = 2 * penalty * problem.sigma2 if problem.sigma2 else -rss * np.expm1(-2 * penalty / problem.dof)
    if (
        not len(gains)
        or rss < 1e-12 * gram[-1, -1]
        or abs(r[best := int(np.argmax(gains))]) > 1 - 1e-8
        or gains[best] < needed
    ):
        return picked[:0]
    return np.array([first[best], second[best]])


def _choose(gram: Matrix, given: int, problem: Problem, penalty: float, most: int) -> tuple[Indices, Vector]:
    search = (problem.dof, penalty, problem.sigma2 or 0.0, most)
    picked, coefficients = _search(gram, given, *search)
    for _ in range(most):
        if len(picked) + 2 > most or not len(pair := _useful_pair(gram, picked, problem, penalty)):
            break
        leading = np.r_[picked, pair]
        order = np.r_[leading, np.setdiff1d(np.arange(len(gram)), leading)]
        again, coefficients = _search(gram[np.ix_(order, order)], len(leading), *search)
        picked, before = order[again], picked
        if set(picked) == set(before):
            break
    return picked, coefficients


class SparseFit(NamedTuple):
    b: Vector
    residual: Vector


def penalty_of(dof: int, p: int) -> float:
    """What a column must gain in twice the log likelihood."""
    return float(np.log(dof) + 2 * np.log(p))


def _pool(problem: Problem, chosen: Indices, scores: Vector, rss: float, size: int) -> Indices:
    """The chosen columns, and those that a residual with these scores points to, alone or in pairs."""
    X, order = problem.X, problem.order
    if len(order) <= POOL:
        fresh = order
    else:
        strong = order[np.sort(np.argpartition(-(scores**2 / X.squared_norms)[order], size)[:size])]
        fresh = np.r_[strong, order[: POOL // 4], telling_pairs(X, scores, rss / problem.dof).ravel()]
    pool: Indices = np.r_[chosen, fresh]
    return pool.take(np.sort(np.unique(pool, return_index=True)[1]))


def sparse_start(problem: Problem, penalty: float | None = None) -> SparseFit:
    X, y, order = problem.X, problem.y, problem.order
    penalty = penalty or penalty_of(problem.dof, len(order))
    most = min(len(order), problem.dof // 2, MOST_EFFECTS)
    chosen, pool = order[:0], _pool(problem, order[:0], problem.scores, float(y @ y), POOL)
    for _ in range(8):
        columns, gram = X.columns(pool), np.empty((len(pool) + 1, len(pool) + 1))
        gram[:-1, :-1] = columns.T @ columns
        gram[-1, :-1] = gram[:-1, -1] = y @ columns
        gram[-1, -1] = y @ y
        if problem.stiffness is not None:
            gram[np.diag_indices(len(pool))] += problem.stiffness[pool]
        picked, coefficients = _choose(gram, len(chosen), problem, penalty, most)
        residual = y - columns[:, picked] @ coefficients
        settled = set(pool[picked]) == set(chosen) or len(pool) == len(order)
        chosen = pool[picked]
        if settled:
            break
        pool = _pool(problem, chosen, X.transposed_times(residual), float(residual @ residual), POOL // 2)
    b = np.zeros(X.shape[1])
    b[chosen] = coefficients
    return SparseFit(b, residual)
