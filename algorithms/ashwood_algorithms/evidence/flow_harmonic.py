"""The learned harmonic mean with a flow as its target (Polanska and others, 2024).

A temperature below 1 narrows the flow's Gaussian base, which concentrates the target inside the posterior.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from ashwood.api import Chain, Curve, Estimate, Matrix, Progress, Steps, Vector
from ashwood_algorithms.evidence import harmonic, spline_flow
from ashwood_algorithms.evidence.mixture import Mixture

BATCH = 2048  # For evaluation; one size, so that it compiles once.
MOST_TRAINING_DRAWS = 20_000
ADVICE = "Lower the temperature or the learning rate, or train for more epochs."


class Training(NamedTuple):
    """Everything that the trained flow depends on."""

    standardize: bool
    layers: int
    bins: int
    spline_range: float
    learning_rate: float
    epochs: int
    batch_size: int
    training_share: float
    seed: int
    hidden: tuple[int, ...]


class Flow(NamedTuple):
    weights: spline_flow.Weights
    frame: Mixture  # One Gaussian, which standardises the draws.
    bound: np.float32

    def standardised(self, points: Matrix) -> NDArray[np.float32]:
        result: NDArray[np.float32] = ((points - self.frame.means[0]) @ self.frame.whiteners[0].T).astype(np.float32)
        return result

    def log_density(self, points: Matrix, temperature: float) -> Vector:
        padded = np.resize(self.standardised(points), (-(-len(points) // BATCH), BATCH, points.shape[1]))
        parts = [spline_flow.log_density(self.weights, batch, self.bound, np.float32(temperature)) for batch in padded]
        log_volume = np.log(np.diag(self.frame.factors[0])).sum()
        result: Vector = np.concatenate(parts).astype(np.float64)[: len(points)] - log_volume
        return result

    def draw(self, temperature: float, rng: np.random.Generator) -> Matrix:
        z = (np.sqrt(temperature) * rng.standard_normal((BATCH, self.frame.means.shape[1]))).astype(np.float32)
        points: Matrix = np.asarray(spline_flow.from_base(self.weights, z, self.bound)) @ self.frame.factors[0].T
        points += self.frame.means[0]
        return points


def _train(flow: Flow, points: Matrix, settings: Training, rng: np.random.Generator) -> Steps[tuple[Flow, Matrix]]:
    """Returns the flow of the epoch with the lowest validation loss, and both losses for every epoch."""
    cut = max(len(points) - min(len(points) // 8, BATCH), 1)
    data, validation = flow.standardised(points[:cut]), points[min(cut, len(points) - 1) :]
    log_volume = np.log(np.diag(flow.frame.factors[0])).sum()
    state = jax.device_put((flow.weights, *(jax.tree.map(np.zeros_like, flow.weights) for _ in range(2))))
    steps = max(len(data) // settings.batch_size, 1)
    losses, best = np.zeros((0, 2)), flow
    for epoch in range(settings.epochs):
        batches, total = np.resize(rng.permutation(len(data)), (steps, settings.batch_size)), 0.0
        for count, rows in enumerate(batches, epoch * steps + 1):
            rate = settings.learning_rate * (1 - (count - 1) / (steps * settings.epochs))
            state, loss = spline_flow.train_step(state, data[rows], flow.bound, np.float32(rate), np.float32(count))
            total += float(loss)
            yield Progress(fraction=count / (steps * settings.epochs), stage="Training the flow")
        flow = flow._replace(weights=jax.tree.map(np.array, state[0]))
        losses = np.r_[losses, [[total / steps + log_volume, -flow.log_density(validation, 1.0).mean()]]]
        if not losses[-1, 1] > losses[:, 1].min():
            best = flow
        yield Progress(epoch + 1, values={"training loss": losses[-1, 0], "validation loss": losses[-1, 1]})
    return best, losses


def harmonic_flow(
    chain: Chain, settings: Training, temperature: float, earlier: dict[str, NDArray[Any]]
) -> Steps[Estimate]:
    """`earlier` is the state of a run on the same chain. Its flow is used again if it was trained the same way."""
    rng, dimension = np.random.default_rng([settings.seed, 3]), chain.points.shape[1]
    training, others = harmonic.split(chain, settings.training_share, MOST_TRAINING_DRAWS)
    unit = Mixture.of(np.ones(1), np.zeros((1, dimension)), np.eye(dimension)[None])
    weights = spline_flow.initial_weights(dimension, settings.layers, settings.bins, settings.hidden, rng)
    flow = Flow(
        weights, Mixture.around(training.points) if settings.standardize else unit, np.float32(settings.spline_range)
    )
    key = np.array([*settings[:-1], *settings.hidden], dtype=np.float64)
    if reused := np.array_equal(earlier.get("settings", ()), key):
        kept = [(earlier[f"matrix{depth}"], earlier[f"bias{depth}"]) for depth in range(len(weights))]
        flow, losses = flow._replace(weights=kept), earlier["losses"]
    else:
        flow, losses = yield from _train(flow, training.points, settings, rng)
    state = {"settings": key, "losses": losses}
    for depth, (matrix, bias) in enumerate(flow.weights):
        state |= {f"matrix{depth}": matrix, f"bias{depth}": bias}

    pieces = []
    for start in range(0, len(others.points), 8 * BATCH):
        pieces.append(flow.log_density(others.points[start : start + 8 * BATCH], temperature))
        yield Progress(stage="Evaluating the harmonic mean")
    target = flow.draw(temperature, np.random.default_rng([settings.seed, 4]))
    result = harmonic.estimate(np.concatenate(pieces), others, target, ADVICE)
    epochs = np.arange(1.0, len(losses) + 1)
    curves = {
        f"{name} loss": Curve(epochs, losses[:, side], "Epoch", "epochs")
        for side, name in enumerate(("training", "validation"))
    }
    values = result.values | {"epochs trained in this run": 0 if reused else len(losses)}
    return replace(result, state=state, curves=result.curves | curves, values=values)
