"""Matrix-vector products, on a GPU when jax has one."""

from collections.abc import Callable
from importlib.metadata import entry_points
from typing import NamedTuple

import numpy as np

from ashwood.api import DenseDesign, Design, Matrix

LEAST_CELLS = 2**21  # Below this, a round trip to the device costs more than the product.


class Multiplier(NamedTuple):
    plain: Callable[[Matrix], Matrix]
    transposed: Callable[[Matrix], Matrix]


def on_device(matrix: Matrix) -> Multiplier:
    """Keep the matrix on jax's default device."""
    import jax

    with jax.enable_x64(True):
        held = jax.device_put(matrix.T)

    def product(subscripts: str) -> Callable[[Matrix], Matrix]:
        def multiply(values: Matrix) -> Matrix:
            with jax.enable_x64(True):
                return np.asarray(jax.numpy.einsum(subscripts, held, values))

        return multiply

    return Multiplier(product("pn,p...->n..."), product("pn,n...->p..."))


def multiplier(X: Design) -> Multiplier:
    # jax reaches a GPU through a plugin, so without one its slow import can be skipped.
    if isinstance(X, DenseDesign) and X.dense().size >= LEAST_CELLS and entry_points(group="jax_plugins"):
        import jax

        if jax.default_backend() != "cpu":
            return X.shared("device", lambda: on_device(X.dense()))
    return Multiplier(X.times, X.transposed_times)
