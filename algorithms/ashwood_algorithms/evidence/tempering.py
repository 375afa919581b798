"""Sequential Monte Carlo from the prior to the posterior (Del Moral, Doucet and Jasra, 2006)."""

from typing import NamedTuple

import numpy as np

from ashwood.api import InputError, Matrix, Model, Progress, Steps, Vector
from ashwood_algorithms.evidence.mixture import Mixture, fit_mixture, log_sum
from ashwood_algorithms.evidence.moves import (
    Cloud,
    differential_move,
    evaluate,
    independence_move,
    prior_draws,
    resample,
)

MOST_STAGES = 300


class Stage(NamedTuple):
    beta: float
    cloud: Cloud
    mixture: Mixture


def _next_increment(likelihood: Vector, room: float, kept_share: float) -> float:
    """The largest rise in beta that keeps this share of the effective sample size."""
    below_peak = np.maximum(likelihood[np.isfinite(likelihood)] - likelihood.max(), -1e200)

    def enough(increment: float) -> bool:
        weights = np.exp(increment * below_peak)
        return bool(weights.sum() ** 2 >= kept_share * len(weights) * (weights @ weights))

    if enough(room):
        return room
    low, high = np.log(0.01 / -below_peak.min()), np.log(room)
    while high - low > 0.05:
        middle = (low + high) / 2
        low, high = (middle, high) if enough(np.exp(middle)) else (low, middle)
    return float(np.exp(low))


def _move(model: Model, cloud: Cloud, stage: Stage, rounds: int, rng: np.random.Generator) -> Steps[Cloud]:
    for _ in range(rounds):
        cloud = independence_move(model, cloud, stage.mixture, rng, stage.beta)
        cloud = differential_move(model, cloud, stage.cloud.points, rng, stage.beta)
        yield Progress()
    return cloud


def temper(
    model: Model, start: Cloud, particles: int, rng: np.random.Generator, careful: bool = False
) -> Steps[tuple[list[Stage], float]]:
    """Choose the temperatures on the way. Returns the stages and a rough ln Z."""
    cloud = start._replace(likelihood=np.where(np.isfinite(start.prior), start.likelihood, -np.inf))
    if not np.isfinite(cloud.likelihood).any():
        raise InputError(
            f"The likelihood is zero or undefined at all of {len(cloud.points):,} draws from the prior. "
            "Check that the priors allow the data."
        )
    stages: list[Stage] = []
    beta, ln_z = 0.0, 0.0
    while beta < 1:
        increment = _next_increment(cloud.likelihood, 1 - beta, 0.7 if careful else 0.35)
        # While the likelihood spans hundreds of orders of magnitude, small steps would never arrive.
        increment = 1 - beta if len(stages) == MOST_STAGES else min(max(increment, 0.02 * beta), 1 - beta)
        beta = 1.0 if increment == 1 - beta else beta + increment
        ln_z += float(log_sum(increment * cloud.likelihood)) - np.log(len(cloud.points))
        cloud = cloud.take(resample(increment * cloud.likelihood, particles, rng))
        mixture = (yield from fit_mixture(cloud.points, rng, steps=3)) if careful else Mixture.around(cloud.points)
        cloud = yield from _move(model, cloud, Stage(beta, cloud, mixture), 4 if careful else 2, rng)
        stages.append(Stage(beta, cloud, mixture))
        yield Progress(
            len(stages), values={"share of the likelihood switched on": beta}, stage="Exploring from the prior"
        )
    return stages, ln_z


def repeat(model: Model, stages: list[Stage], particles: int, rng: np.random.Generator) -> Steps[tuple[float, Matrix]]:
    """Follow a pilot's temperatures and proposals. With those fixed, the estimate of Z is unbiased."""
    cloud, beta, ln_z = (yield from evaluate(model, prior_draws(model, rng, particles))), 0.0, 0.0
    for stage in stages:
        log_weights = np.where(np.isfinite(cloud.prior), (stage.beta - beta) * cloud.likelihood, -np.inf)
        if not np.isfinite(log_weights).any():
            return -np.inf, cloud.points[:0]
        ln_z, beta = ln_z + float(log_sum(log_weights)) - np.log(particles), stage.beta
        cloud = yield from _move(model, cloud.take(resample(log_weights, particles, rng)), stage, 2, rng)
    return ln_z, cloud.points
