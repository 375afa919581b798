"""Posterior draws from emcee, with a move that mixes differential evolution and independence proposals."""

from typing import Any, NamedTuple

import emcee
import numpy as np
from numpy.typing import NDArray

from ashwood.api import Matrix, Model, Progress, Steps
from ashwood_algorithms.evidence.mixture import Mixture
from ashwood_algorithms.evidence.moves import Cloud, differential_move, independence_move

INDEPENDENCE_SHARE = 0.75
SHOWN_WALKERS = 8


class Walk(NamedTuple):
    points: NDArray[np.float64]  # steps x walkers x dimensions
    log_density: Matrix


class SeededMove(emcee.moves.Move):  # type: ignore[misc]
    """Each step's randomness comes from the seed and the step's number alone.

    So a chain that is extended, even from a saved file, equals one longer run.
    """

    def __init__(self, model: Model, proposal: Mixture, seed: int, step: int) -> None:
        self._model, self._proposal, self._seed, self._step = model, proposal, seed, step

    def propose(self, _: Any, state: Any) -> tuple[Any, NDArray[np.bool_]]:
        rng = np.random.default_rng([self._seed, 1, self._step])
        self._step += 1
        cloud = Cloud(state.coords, state.log_prob, np.zeros(len(state.coords)))
        if rng.random() < INDEPENDENCE_SHARE:
            cloud = independence_move(self._model, cloud, self._proposal, rng)
        else:  # Each half steps along differences within the other, which keeps detailed balance.
            middle = len(cloud.points) // 2
            first = differential_move(self._model, cloud.take(slice(middle)), cloud.points[middle:], rng)
            second = differential_move(self._model, cloud.take(slice(middle, None)), first.points, rng)
            cloud = Cloud.joined([first, second])
        return emcee.State(cloud.points, log_prob=cloud.log_density()), (cloud.points != state.coords).any(axis=1)


def begin(model: Model, starts: Matrix) -> Walk:
    return Walk(starts[None], model.log_density(starts)[None])


def extend(model: Model, proposal: Mixture, walk: Walk, steps: int, seed: int) -> Steps[Walk]:
    """Go on until the walk has `steps` steps."""
    done, walkers, dimension = walk.points.shape
    if steps <= done:
        return Walk(walk.points[:steps], walk.log_density[:steps])
    move = SeededMove(model, proposal, seed, done)
    sampler = emcee.EnsembleSampler(walkers, dimension, model.log_density, moves=move, vectorize=True)
    last = emcee.State(walk.points[-1], log_prob=walk.log_density[-1])
    for step, state in enumerate(
        sampler.sample(last, iterations=steps - done, skip_initial_state_check=True), done + 1
    ):
        yield Progress(step, walkers=state.coords[:SHOWN_WALKERS], fraction=step / steps, stage="Sampling")
    return Walk(
        np.concatenate([walk.points, sampler.get_chain()]), np.concatenate([walk.log_density, sampler.get_log_prob()])
    )
