"""Posterior draws from emcee, with a move that mixes differential evolution and independence proposals."""

from typing import Any

import emcee
import numpy as np
from numpy.typing import NDArray

from ashwood.api import Model, Progress, Samples, SamplingData, Steps
from ashwood_algorithms.evidence.mixture import Mixture
from ashwood_algorithms.evidence.moves import Cloud, differential_move, independence_move

INDEPENDENCE_SHARE = 0.75
SHOWN_WALKERS = 8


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


def sample_ensemble(data: SamplingData) -> Steps[Samples]:
    """The first step is the start. An earlier chain is cut short, or carried on."""
    model, steps, earlier = data.model, data.steps, data.earlier
    if earlier and earlier.log_density is not None:
        points, log_density = earlier.points[:steps], earlier.log_density[:steps]
    else:
        points, log_density = data.starts[None], model.log_density(data.starts)[None]
    done, walkers, dimension = points.shape
    if done == steps:
        return Samples(points, log_density)
    move = SeededMove(model, Mixture.of(**data.proposal), data.seed, done)
    sampler = emcee.EnsembleSampler(walkers, dimension, model.log_density, moves=move, vectorize=True)
    states = sampler.sample(
        emcee.State(points[-1], log_prob=log_density[-1]), iterations=steps - done, skip_initial_state_check=True
    )
    for step, state in enumerate(states, done + 1):
        yield Progress(step, walkers=state.coords[:SHOWN_WALKERS], fraction=step / steps)
    return Samples(np.concatenate([points, sampler.get_chain()]), np.concatenate([log_density, sampler.get_log_prob()]))
