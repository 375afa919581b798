"""A plot as plain data, which the window and the report both draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from ashwood.api import DateKind, Indices, Matrix, Vector
from ashwood.records.session import Run
from ashwood.views.selection import RunSelection

# Okabe and Ito's colours, which stay apart for colour-blind readers, without their black and yellow.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#8E7CC3", "#A6A600")
INK, FAINT = -1, -2  # The theme's own colours.
MOST_OVERLAID = 8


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
    continuous_x: bool = False  # The ticks name stretches of x, as chromosomes do, and not separate places.
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    cell: tuple[int, int] | None = None  # Row and column, in a corner plot.
    x_dates: DateKind | None = None  # If the axis counts days.
    y_dates: DateKind | None = None


type FigureMaker = Callable[[RunSelection], list[Figure]]


class CurveKind(NamedTuple):
    plot: str  # Curves with the same one share a plot.
    is_loss: bool
    is_held_out: bool
    is_size: bool  # It is never negative.


def curve_kind(name: str) -> CurveKind:
    """In the plugin API a curve has only its name. docs/plugins.md says what a name implies, and only this reads it."""
    is_loss = name.endswith(" loss")
    is_size = not is_loss and name.startswith(("step", "residual", "distance", "gradient", "bound on"))
    return CurveKind("loss" if is_loss else name, is_loss, name.startswith("validation"), is_size)


def _wants_log(is_size: bool, values: Vector) -> bool:
    positive = values[np.isfinite(values) & (values > 0)]
    only_positive = is_size or not (values <= 0).any()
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
            kind, label = curve_kind(name), legend_label(run, runs)
            key, label = kind.plot, f"{label} {name}".strip() if kind.is_loss else label
            title = key if key.startswith("ln ") else key[:1].upper() + key[1:]
            figure = figures.setdefault(key, Figure(title, curve.x_label, title, []))
            style: Literal["solid", "dashed"] = "dashed" if kind.is_held_out else "solid"
            figure.layers.append(Layer("line", curve.x, curve.y, selection.colour(run), label, style=style))
    return [
        replace(figure, log_y=_wants_log(curve_kind(key).is_size, np.concatenate([layer.y for layer in figure.layers])))
        for key, figure in figures.items()
    ]
