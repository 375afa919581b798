"""Adaptive shrinkage (Stephens, 2017): estimate_j ~ N(b_j, se_j^2), with b_j from a learned unimodal mixture."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from ashwood.api import Matrix, Vector
from ashwood_algorithms.regression.mixture_weights import fit_weights

type Family = Literal["uniform", "halfuniform", "normal"]
NULL_BIAS = 9.0
LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)


class Components(NamedTuple):
    """Uniforms on [low, high], or normals with sd `high`. The first is the point mass at zero."""

    low: Vector
    high: Vector
    normal: bool

    @property
    def sd(self) -> Vector:
        """Root mean square about zero."""
        return self.high if self.normal else np.sqrt((self.low**2 + self.low * self.high + self.high**2) / 3)


class Shrunken(NamedTuple):
    components: Components
    weights: Vector
    log_likelihood: float
    mean: Vector
    sd: Vector
    lfdr: Vector
    lfsr: Vector


def default_components(estimates: Vector, errors: Vector, family: Family) -> Components:
    """Widths that fall by factors of sqrt(2) from twice the largest excess to a tenth of the smallest error."""
    smallest, excess = errors.min() / 10, (estimates**2 - errors**2).max()
    largest = 2 * np.sqrt(excess) if excess > 0 else 8 * smallest
    count = max(int(np.ceil(2 * np.log2(largest / smallest) - 1e-12)), 0)
    widths = largest * np.sqrt(2) ** np.arange(-count, 1)
    if family == "halfuniform":
        zeros = np.zeros_like(widths)
        return Components(np.r_[0, -widths, zeros], np.r_[0, zeros, widths], normal=False)
    return Components(np.r_[0, -widths], np.r_[0, widths], normal=family == "normal")


def _log_normal_mass(low: Matrix, high: Matrix) -> Matrix:
    """log P(low < Z < high), taken in the lower tail, where it is accurate."""
    flip = low + high > 0
    upper, lower = special.log_ndtr(np.where(flip, -low, high)), special.log_ndtr(np.where(flip, -high, low))
    mass: Matrix = upper + np.log(-np.expm1(lower - upper))
    return mass


def _component_posteriors(x: Matrix, se: Matrix, components: Components) -> tuple[Matrix, Matrix, Matrix, Matrix]:
    """For each estimate and non-null component: log likelihood, posterior mean, variance and P(b < 0)."""
    low, high = components.low[1:], components.high[1:]
    if components.normal:
        total = high**2 + se**2
        mean, variance = x * high**2 / total, (se * high) ** 2 / total
        log_likelihood = -0.5 * (x**2 / total + np.log(total)) - LOG_ROOT_2PI
        return log_likelihood, mean, variance, special.ndtr(-mean / np.sqrt(variance))
    alpha, beta = (low - x) / se, (high - x) / se
    log_mass = _log_normal_mass(alpha, beta)
    at_low, at_high = (np.exp(-0.5 * edge**2 - LOG_ROOT_2PI - log_mass) for edge in (alpha, beta))
    # Far outside a component these differences lose their digits, but its weight is then nil.
    mean = np.clip(np.nan_to_num(x + se * (at_low - at_high)), low, high)
    spread = np.clip(np.nan_to_num(1 + alpha * at_low - beta * at_high - (at_low - at_high) ** 2), 0, 1)
    negative = np.clip(np.nan_to_num(np.exp(_log_normal_mass(alpha, -x / se) - log_mass)), 0, 1)
    return np.where(np.isnan(log_mass), -np.inf, log_mass) - np.log(high - low), mean, se**2 * spread, negative


def ash(
    estimates: Vector,
    errors: Vector,
    components: Components,
    null_bias: float = NULL_BIAS,
    weights: Vector | None = None,
) -> Shrunken:
    """Fit the weights, unless they are given, and summarise each posterior."""
    x, se = estimates[:, None], errors[:, None]
    with np.errstate(all="ignore"):
        log_slab, means, variances, negative = _component_posteriors(x, se, components)
    log_likelihood = np.hstack([-0.5 * (x / se) ** 2 - np.log(se) - LOG_ROOT_2PI, log_slab])
    peak = log_likelihood.max(axis=1, keepdims=True)
    likelihood = np.exp(log_likelihood - peak)
    if weights is None:
        weights = fit_weights(likelihood, null_bias)
    mixed = likelihood @ weights
    shares = likelihood * weights / mixed[:, None]
    null, slab = shares[:, 0], shares[:, 1:]
    mean = (slab * means).sum(axis=1)
    variance = (slab * (variances + (means - mean[:, None]) ** 2)).sum(axis=1) + null * mean**2
    below = (slab * negative).sum(axis=1)
    lfsr = np.clip(null + np.minimum(below, 1 - null - below), 0, 1)
    return Shrunken(components, weights, float(np.log(mixed).sum() + peak.sum()), mean, np.sqrt(variance), null, lfsr)
