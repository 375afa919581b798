"""The coordinate updates of Matthew Stephens' 2019 notebook, with the noise sd held fixed.

Each update shrinks z = b + X'r / d, whose standard error is sigma / sqrt(d).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ashwood.api import Design, Indices, Matrix, Vector
from ashwood_algorithms.compiled import compiled
from ashwood_algorithms.regression.teaching.ash import Family, Shrunken, ash, default_components


class Iterate(NamedTuple):
    b: Vector
    residual: Vector
    c: float = 1.0  # The last rescaling constant; it multiplies the next prior sd.
    objective: float = np.nan
    squared_step: float = np.nan  # As the notebook's stopping rule measures it.
    shrunken: Shrunken | None = None


class Setting(NamedTuple):
    X: Design
    y: Vector
    dof: int
    sigma: float
    prior_sd: float


type Update = Callable[[Setting, Iterate], Iterate]


def normal_objective(setting: Setting, b: Vector, residual: Vector, prior_sd: float) -> float:
    """The negative evidence lower bound under the prior N(0, prior_sd^2), at the best factorised variances."""
    sigma2 = setting.sigma**2
    complexity = np.log1p(setting.X.squared_norms * prior_sd**2 / sigma2).sum()
    misfit = residual @ residual / sigma2 + b @ b / prior_sd**2
    return 0.5 * float(setting.dof * np.log(2 * np.pi * sigma2) + misfit + complexity)


def _unshrunken(setting: Setting, state: Iterate) -> Vector:
    return state.b + setting.X.transposed_times(state.residual) / setting.X.squared_norms


def parallel_ash(setting: Setting, state: Iterate, family: Family, null_bias: float) -> Iterate:
    """Every coefficient at once, under a prior that ash refits."""
    z, errors = _unshrunken(setting, state), setting.sigma / np.sqrt(setting.X.squared_norms)
    shrunken = ash(z, errors, default_components(z, errors, family), null_bias)
    residual = setting.y - setting.X.times(shrunken.mean)
    # The divergence of each posterior from the prior, plus its variance term, follows from ash's marginal likelihood.
    log_densities = -0.5 * (((z - shrunken.mean) / errors) ** 2 + np.log(2 * np.pi * errors**2))
    noise = 0.5 * (setting.dof * np.log(2 * np.pi * setting.sigma**2) + residual @ residual / setting.sigma**2)
    objective = float(noise + log_densities.sum() - shrunken.log_likelihood)
    return Iterate(shrunken.mean, residual, 1.0, objective, float(np.square(shrunken.mean - state.b).sum()), shrunken)


def _shrinkage(setting: Setting, state: Iterate) -> Vector:
    variance = (setting.prior_sd * state.c) ** 2
    return variance / (variance + setting.sigma**2 / setting.X.squared_norms)


def _settle(setting: Setting, before: Iterate, b: Vector, residual: Vector, rescale: bool) -> Iterate:
    """Scale b by the constant that best fits y, if asked, and score it."""
    fitted, c = setting.y - residual, 1.0
    if rescale and fitted @ setting.y:
        c = float(fitted @ setting.y / (fitted @ fitted))
        b, residual = c * b, setting.y - c * fitted
    objective = normal_objective(setting, b, residual, setting.prior_sd * before.c)
    return Iterate(b, residual, c, objective, float(np.square(b - before.b).sum()))


def parallel_normal(setting: Setting, state: Iterate, rescale: bool) -> Iterate:
    """Every coefficient at once, under a normal prior."""
    b = _unshrunken(setting, state) * _shrinkage(setting, state)
    return _settle(setting, state, b, setting.y - setting.X.times(b), rescale)


@compiled
def _sweep(X: Matrix, slots: Indices, columns: Indices, d: Vector, shrinkage: Vector, b: Vector, r: Vector) -> None:
    for index in range(len(columns)):
        j, slot = columns[index], slots[index]
        score = 0.0
        for i in range(len(r)):
            score += X[i, slot] * r[i]
        change = (b[j] + score / d[j]) * shrinkage[j] - b[j]
        b[j] += change
        for i in range(len(r)):
            r[i] -= change * X[i, slot]


def serial_normal(setting: Setting, state: Iterate, rescale: bool) -> Iterate:
    """One coefficient at a time, first to last, under a normal prior."""
    b, residual, shrinkage = state.b.copy(), state.residual.copy(), _shrinkage(setting, state)
    for columns, block, slots in setting.X.blocks(np.arange(len(b))):
        _sweep(block, slots, columns, setting.X.squared_norms, shrinkage, b, residual)
    return _settle(setting, state, b, residual, rescale)._replace(squared_step=float(np.square(b - state.b).sum()))
