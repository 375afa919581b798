"""Importance sampling from a heavy-tailed mixture, defended by draws from the prior."""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.stats import qmc

from ashwood.api import Diagnostic, Model, Progress, Steps, Vector
from ashwood_algorithms.evidence.mixture import Mixture, log_sum
from ashwood_algorithms.evidence.moves import Cloud, evaluate

PRIOR_SHARE = 1 / 32
REPLICATES = 32
BITS = 30


class Weighted(NamedTuple):
    """Draws in REPLICATES independent blocks of equal size."""

    cloud: Cloud
    log_weights: Vector

    @property
    def ln_z(self) -> float:
        return float(log_sum(self.log_weights) - np.log(len(self.log_weights)))

    @property
    def relative(self) -> Vector:
        """Weights with mean 1."""
        return np.exp(self.log_weights - max(self.ln_z, -1e300))

    @property
    def efficiency(self) -> float:
        """The effective sample size as a share of the draws."""
        return float(1 / np.mean(self.relative**2)) if np.isfinite(self.ln_z) else 0.0

    @property
    def largest_share(self) -> float:
        return float(self.relative.max() / len(self.log_weights))

    @property
    def error(self) -> float:
        """From the blocks' scatter, with an allowance for a large weight that this sample happened to miss."""
        blocks = self.relative.reshape(REPLICATES, -1).mean(axis=1)
        return float(np.hypot(1.1 * blocks.std(ddof=1) / np.sqrt(REPLICATES), 0.7 * self.largest_share))

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        shape = pareto_shape(self.relative)
        advice = "The proposal fits the posterior poorly. Narrow the priors, or reparameterise to remove curved ridges."
        return (
            Diagnostic(
                "Importance efficiency",
                self.efficiency,
                self.efficiency > 0.1,
                "The effective share of the importance draws; it should be above 0.1.",
                advice,
                kind="importance_efficiency",
            ),
            Diagnostic(
                "Pareto k of the weights",
                shape,
                shape < 0.7 or self.largest_share < 0.002,
                "How heavy the weights' tail is; it should be under 0.7, unless no weight is above 0.2% of the total.",
                advice,
                kind="pareto_k",
            ),
        )


def pareto_shape(weights: Vector) -> float:
    """The shape of a generalised Pareto fit to the largest weights (Zhang and Stephens, 2009)."""
    size = int(min(len(weights) / 5, 3 * np.sqrt(len(weights))))
    threshold, *tail = np.sort(np.partition(weights, -size - 1)[-size - 1 :])
    excess = np.array(tail) - threshold
    if size < 5 or not excess[size // 4] > 0:
        return 0.0
    count = 30 + int(np.sqrt(size))
    thetas = 1 / excess[-1] + (1 - np.sqrt(count / (np.arange(count) + 0.5))) / (3 * excess[size // 4])
    shapes = np.log1p(-thetas[:, None] * excess).mean(axis=1)
    theta = special.softmax(size * (np.log(-thetas / shapes) - shapes - 1)) @ thetas
    return float(np.log1p(-theta * excess).mean())


def importance_sample(
    model: Model, proposal: Mixture, count: int, rng: np.random.Generator, live: bool = False
) -> Steps[Weighted]:
    """Each block is one Sobol set under its own random digital shift. `count` is a power of two."""
    dimension, size = len(model.names), count // REPLICATES
    digits = (qmc.Sobol(dimension + 2, bits=BITS, rng=rng).random(size) * 2**BITS).astype(np.int64)
    clouds, log_weights = [], []
    group = int(np.clip(2**14 // size, 1, REPLICATES // 4 if live else REPLICATES))
    for done in range(0, REPLICATES, group):
        shifts = rng.integers(2**BITS, size=(group, 1, dimension + 2))
        cube = ((digits ^ shifts).reshape(-1, dimension + 2) + 0.5) / 2**BITS
        choice, tail, cube = cube[:, 0], cube[:, 1], cube[:, 2:]
        points = proposal.place_heavy(special.ndtri(cube), (choice - PRIOR_SHARE) / (1 - PRIOR_SHARE), tail)
        points[choice < PRIOR_SHARE] = model.from_unit_cube(cube[choice < PRIOR_SHARE])
        cloud = yield from evaluate(model, points)
        with np.errstate(all="ignore"):
            mixed = np.array(
                [np.log1p(-PRIOR_SHARE) + proposal.log_heavy_density(points), np.log(PRIOR_SHARE) + cloud.prior]
            )
            log_weights.append(np.nan_to_num(cloud.log_density() - log_sum(mixed), nan=-np.inf, neginf=-np.inf))
        clouds.append(cloud)
        if live:
            so_far = Weighted(cloud, np.concatenate(log_weights))
            yield Progress(len(so_far.log_weights), values={"ln Z": so_far.ln_z}, fraction=(done + group) / REPLICATES)
    return Weighted(Cloud.joined(clouds), np.concatenate(log_weights))
