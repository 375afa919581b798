"""Types that every kind of method shares."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

type Vector = NDArray[np.float64]
type Matrix = NDArray[np.float64]
type Indices = NDArray[np.int64]


class InputError(ValueError):
    """The user's input cannot be used. The message names the cause and is shown as it stands."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A line to plot and save."""

    x: Vector
    y: Vector
    x_label: str = ""
    along: Literal["", "iterations", "epochs", "draws"] = ""  # What x counts, if this is a history of the method.


@dataclass(frozen=True)
class Notice:
    """A warning as data. Code looks only at its `kind` and `facts`.

    Ashwood words its own kinds when it shows them. Any other kind brings its `text`, which is shown as it stands.
    """

    kind: str = "text"
    facts: dict[str, str | int | float] = field(default_factory=dict)
    text: str = ""


@dataclass(frozen=True, eq=False)
class Progress:
    """What a method yields as it works. Every field is optional: `Progress()` only lets the host stop the run.

    Each named number in `values` is plotted against `iteration`; the newest of each named curve is plotted whole.
    """

    iteration: int | None = None
    objective: float | None = None
    coefficients: Vector | None = None
    values: dict[str, float] = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    walkers: Matrix | None = None  # Positions of a few walkers, in the model's free coordinates.
    fraction: float | None = None
    stage: str = ""


type Steps[Result] = Generator[Progress, None, Result]


def finish[Result](steps: Steps[Result], listen: Callable[[Progress], object] = lambda _: None) -> Result:
    """Run a method to its end. `listen` hears its progress, and may raise to stop it."""
    with closing(steps):
        while True:
            try:
                progress = next(steps)
            except StopIteration as end:
                result: Result = end.value
                return result
            listen(progress)


def listing(items: Sequence[object], most: int = 6) -> str:
    """The first few items, for a message: "a, b and 7 more"."""
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
