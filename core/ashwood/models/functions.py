"""The operators and functions of model text, for NumPy and for jax alike.

Every value is two-dimensional: one row for each point in a batch (or one for all), and one column for each element.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

type Array = Any


class Backend(NamedTuple):
    xp: Any
    special: Any


@cache
def numpy_backend() -> Backend:
    from scipy import special

    return Backend(np, special)


def jax_backend() -> Backend:
    import jax.numpy
    import jax.scipy.special

    return Backend(jax.numpy, jax.scipy.special)


class Function(NamedTuple):
    apply: Callable[..., Array]
    reduces: bool = False


def _named(name: str) -> Function:
    return Function(lambda ops, *values: getattr(ops.xp, name)(*values))


def _reduction(name: str, **settings: int) -> Function:
    return Function(lambda ops, value: getattr(ops.xp, name)(value, axis=-1, keepdims=True, **settings), reduces=True)


def _unless(ops: Backend, undefined: Array, values: Array) -> Array:
    if ops.xp is np and not undefined.any():  # That spares a pass over a long column.
        return values
    return ops.xp.where(undefined, np.nan, values)


def _comparison(name: str) -> Function:
    # A comparison with NaN stays undefined, so that `where` cannot hide it.
    return Function(lambda ops, a, b: _unless(ops, (a != a) | (b != b), getattr(ops.xp, name)(a, b) * 1.0))


def _power(ops: Backend, base: Array, exponent: Array) -> Array:
    if isinstance(exponent, np.ndarray) and exponent.size == 1 and exponent.item() in range(-16, 17):
        return base ** int(exponent.item())  # Multiplication is many times faster than a general power.
    return base**exponent


def _where(ops: Backend, condition: Array, yes: Array, no: Array) -> Array:
    return _unless(ops, condition != condition, ops.xp.where(condition != 0, yes, no))


def _logic(decisive: bool) -> Function:
    """`or` is decided by one true side, and `and` by one false side, even if the other is missing."""

    def apply(ops: Backend, a: Array, b: Array) -> Array:
        decided = ((a > 0) | (a < 0) | (b > 0) | (b < 0)) if decisive else ((a == 0) | (b == 0))
        return _unless(ops, ~decided & ((a != a) | (b != b)), (decided if decisive else ~decided) * 1.0)

    return Function(apply)


TRIGONOMETRIC = ("sin", "cos", "tan", "sinh", "cosh", "tanh")

# By name and number of arguments.
FUNCTIONS: dict[tuple[str, int], Function] = {
    **{(name, 1): _named(name) for name in ("exp", "log", "log10", "log1p", "expm1", "sqrt", "abs", *TRIGONOMETRIC)},
    **{(prefix + name, 1): _named("arc" + name) for name in TRIGONOMETRIC for prefix in ("a", "arc")},
    **{(name, 1): _reduction(name) for name in ("sum", "mean", "min", "max")},
    ("sd", 1): _reduction("std", ddof=1),
    ("erf", 1): Function(lambda ops, x: ops.special.erf(x)),
    ("logistic", 1): Function(lambda ops, x: ops.special.expit(x)),
    ("atan2", 2): _named("arctan2"),
    ("logaddexp", 2): _named("logaddexp"),
    ("min", 2): _named("minimum"),
    ("max", 2): _named("maximum"),
    ("where", 3): Function(_where),
    ("+", 1): _named("positive"),
    ("-", 1): _named("negative"),
    ("+", 2): _named("add"),
    ("-", 2): _named("subtract"),
    ("*", 2): _named("multiply"),
    ("/", 2): _named("divide"),
    ("^", 2): Function(_power),
    ("**", 2): Function(_power),
    ("and", 2): _logic(False),
    ("or", 2): _logic(True),
    ("not", 1): Function(lambda ops, x: _unless(ops, x != x, (x == 0) * 1.0)),
    ("<", 2): _comparison("less"),
    (">", 2): _comparison("greater"),
    ("<=", 2): _comparison("less_equal"),
    (">=", 2): _comparison("greater_equal"),
    ("==", 2): _comparison("equal"),
    ("!=", 2): _comparison("not_equal"),
}
FUNCTION_NAMES = sorted({name for name, _ in FUNCTIONS if name.isidentifier()} | {"linspace"})
CONSTANTS = {"pi": np.pi, "inf": np.inf}
