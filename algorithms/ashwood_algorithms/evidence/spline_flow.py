"""A coupling flow of rational-quadratic splines (Durkan, Bekasov, Murray and Papamakarios, 2019), in jax.

Layers are stacked along a leading axis and scanned, so that compiling takes no longer for ten than for one. Arrays
hold one draw to a column: the bins then lie along a short leading axis, and the work vectorises across draws.
"""

from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

type Array = Any
type Weights = list[tuple[Array, Array]]  # A matrix and a bias for each layer of the conditioning network.

SMALLEST = 1e-3  # Of a bin's share and of a slope.


def initial_weights(
    dimension: int, layers: int, bins: int, hidden: tuple[int, ...], rng: np.random.Generator
) -> Weights:
    """The last matrix is zero, so the flow starts as the identity."""
    sizes = [dimension, *hidden, (dimension + 1) // 2 * (3 * bins - 1)]
    weights = [
        (rng.standard_normal((layers, after, before)) / np.sqrt(before), np.zeros((layers, after, 1)))
        for before, after in pairwise(sizes)
    ]
    weights[-1][0][:] = 0
    return [(matrix.astype(np.float32), bias.astype(np.float32)) for matrix, bias in weights]


def _spline(x: Array, raw: Array, bound: Array, inverse: bool) -> tuple[Array, Array]:
    """Map x inside +-bound and leave it alone outside. Returns the image and the log slope of the forward map."""
    bins = (len(raw) + 1) // 3
    shares = jnp.exp(3 * jnp.tanh(raw[: 2 * bins].reshape(2, bins, *x.shape) / 3))
    sizes = 2 * bound * (SMALLEST + (1 - bins * SMALLEST) * shares / shares.sum(axis=1, keepdims=True))
    starts = jnp.einsum("kj,sj...->sk...", np.tri(bins, k=-1, dtype=np.float32), sizes) - bound
    slopes = jnp.pad(jnp.exp(3 * jnp.tanh(raw[2 * bins :] / 3)), ((1, 1), (0, 0), (0, 0)), constant_values=1)
    inside, clipped = jnp.abs(x) < bound, jnp.clip(x, -bound, bound)
    place = (clipped >= starts[int(inverse), 1:]).sum(axis=0)
    chosen = (jnp.arange(bins)[:, None, None] == place).astype(x.dtype)
    (left, bottom), (width, height) = (starts * chosen).sum(axis=1), (sizes * chosen).sum(axis=1)
    first, last, mean = (slopes[:-1] * chosen).sum(axis=0), (slopes[1:] * chosen).sum(axis=0), height / width
    bend = first + last - 2 * mean
    if inverse:
        rise = clipped - bottom
        a, b, c = height * (mean - first) + rise * bend, height * first - rise * bend, mean * rise
        t = 2 * c / (b + jnp.sqrt(jnp.maximum(b * b + 4 * a * c, 0)))
    else:
        t = jnp.clip((clipped - left) / width, 0, 1)
    denominator = mean + bend * t * (1 - t)
    image = left + t * width if inverse else bottom + height * (mean * t * t + first * t * (1 - t)) / denominator
    slope = mean**2 * (last * t * t + 2 * mean * t * (1 - t) + first * (1 - t) ** 2) / denominator**2
    return jnp.where(inside, image, x), jnp.where(inside, jnp.log(slope), 0)


def _couple(x: Array, layer: Weights, bound: Array, inverse: bool) -> tuple[Array, Array]:
    """Move the first half of the coordinates, given the rest."""
    moved = (len(x) + 1) // 2
    hidden = x * (np.arange(len(x)) >= moved)[:, None]
    for matrix, bias in layer[:-1]:
        hidden = jnp.tanh(matrix @ hidden + bias)
    raw = (layer[-1][0] @ hidden + layer[-1][1]).reshape(-1, moved, x.shape[1])
    image, log_slope = _spline(x[:moved], raw, bound, inverse)
    return jnp.concatenate([image, x[moved:]]), log_slope.sum(axis=0)


def _shuffle(dimension: int) -> Array:
    """Between layers. Each coordinate is moved at least every second layer, beside changing company."""
    moved = (dimension + 1) // 2
    return np.r_[np.arange(moved, dimension), np.arange(moved)]


def _log_density(weights: Weights, points: Array, bound: Array, temperature: Array) -> Array:
    def forward(x: Array, layer: Weights) -> tuple[Array, Array]:
        x, log_slope = _couple(x, layer, bound, inverse=False)
        return x[_shuffle(len(x))], log_slope

    z, log_slopes = jax.lax.scan(forward, points.T, weights)
    return log_slopes.sum(axis=0) - 0.5 * (
        (z * z).sum(axis=0) / temperature + len(z) * jnp.log(2 * np.pi * temperature)
    )


log_density = jax.jit(_log_density)


@partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})  # It runs once.
def from_base(weights: Weights, z: Array, bound: Array) -> Array:
    def backward(x: Array, layer: Weights) -> tuple[Array, None]:
        return _couple(x[np.argsort(_shuffle(len(x)))], layer, bound, inverse=True)[0], None

    return jax.lax.scan(backward, z.T, weights, reverse=True)[0].T


@partial(jax.jit, donate_argnums=0)
def train_step(state: tuple[Weights, Weights, Weights], batch: Array, bound: Array, rate: Array, count: Array) -> Any:
    """One step of Adam (Kingma and Ba, 2015). The state is the weights and their two moments."""
    weights, first, second = state
    loss, gradient = jax.value_and_grad(lambda w: -_log_density(w, batch, bound, np.float32(1)).mean())(weights)
    gradient = jax.tree.map(jnp.nan_to_num, gradient)
    first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
    second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
    size = rate * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
    weights = jax.tree.map(lambda w, m, v: w - size * m / (jnp.sqrt(v) + 1e-8), weights, first, second)
    return (weights, first, second), loss
