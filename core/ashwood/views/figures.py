"""A plot as plain data, which the window and the report both draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ashwood.api import Indices, Matrix, Vector
from ashwood.records.session import Run
from ashwood.views.selection import RunSelection

# Okabe and Ito's colours, which stay apart for colour-blind readers, without their black and yellow.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#8E7CC3", "#A6A600")
INK, FAINT = -1, -2  # The theme's own colours.
MOST_OVERLAID = 8
NEVER_NEGATIVE = ("step", "residual", "distance", "gradient", "bound on")


@dataclass(frozen=True, eq=False)
class Layer:
    """`y` may hold several lines, one to a row. An interval or band runs from `y` to `high`."""

    kind: Literal["line", "points", "dots", "intervals", "band", "bars"]
    x: Vector
    y: Vector | Matrix
    colour: int = INK
    label: str = ""
    high: Vector | None = None
    style: Literal["solid", "dashed", "faint"] = "solid"
    names: Sequence[str] = ()  # With `keys`, what each point is.
    keys: Indices | None = None  # Positions in `names`; without names, rows of the table.


@dataclass(frozen=True, eq=False)
class Figure:
    title: str
    x_label: str
    y_label: str
    layers: list[Layer]
    log_x: bool = False
    log_y: bool = False
    reference: Literal["", "zero", "diagonal"] = ""
    ticks: dict[float, str] = field(default_factory=dict)  # Along x, in place of numbers.
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    cell: tuple[int, int] | None = None  # Row and column, in a corner plot.


type FigureMaker = Callable[[RunSelection], list[Figure]]


def _wants_log(name: str, values: Vector) -> bool:
    positive = values[np.isfinite(values) & (values > 0)]
    only_positive = name.startswith(NEVER_NEGATIVE) or not (values <= 0).any()
    return bool(only_positive and len(positive) and positive.max() > 50 * positive.min())


def legend_label(run: Run, among: Sequence[Run]) -> str:
    """A run that is shown alone needs none."""
    return run.name if len(among) > 1 else ""


def curves(selection: RunSelection, wanted: Callable[[str], bool] = lambda _: True) -> list[Figure]:
    """Every named number and curve, with the runs laid over each other. Losses share a plot."""
    figures: dict[str, Figure] = {}
    runs = selection.runs[:MOST_OVERLAID]
    for run in runs:
        for name, curve in (run.trace.curves | (run.result.curves if run.result else {})).items():
            if not wanted(name):
                continue
            key, label = name, legend_label(run, runs)
            if name.endswith(" loss"):
                key, label = "loss", f"{label} {name}".strip()
            title = key if key.startswith("ln ") else key[:1].upper() + key[1:]
            figure = figures.setdefault(key, Figure(title, curve.x_label, title, []))
            style: Literal["solid", "dashed"] = "dashed" if name.startswith("validation") else "solid"
            figure.layers.append(Layer("line", curve.x, curve.y, selection.colour(run), label, style=style))
    return [
        replace(figure, log_y=_wants_log(key, np.concatenate([layer.y for layer in figure.layers])))
        for key, figure in figures.items()
    ]
