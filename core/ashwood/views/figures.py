"""A plot as plain data, which the window and the report both draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ashwood.api import Indices, Matrix, Vector
from ashwood.views.scene import Scene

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


type Maker = Callable[[Scene], list[Figure]]


def _wants_log(name: str, values: Vector) -> bool:
    positive = values[np.isfinite(values) & (values > 0)]
    only_positive = name.startswith(NEVER_NEGATIVE) or not (values <= 0).any()
    return bool(only_positive and len(positive) and positive.max() > 50 * positive.min())


def curves(scene: Scene, wanted: Callable[[str], bool] = lambda _: True) -> list[Figure]:
    """Every named number and curve, with the runs laid over each other. Losses share a plot."""
    figures: dict[str, Figure] = {}
    runs = scene.runs[:MOST_OVERLAID]
    for run in runs:
        result: Any = run.regression or run.evidence
        for name, curve in (run.trace.curves | (result.curves if result else {})).items():
            if wanted(name):
                title, is_loss = ("loss", True) if name.endswith(" loss") else (name, False)
                shown = title if title.startswith("ln ") else title[:1].upper() + title[1:]
                figure = figures.setdefault(title, Figure(shown, curve.x_label, shown, []))
                label = (f"{run.name} " * (len(runs) > 1) + name * is_loss).strip()
                figure.layers.append(
                    Layer(
                        "line",
                        curve.x,
                        curve.y,
                        scene.colour(run),
                        label,
                        style="dashed" if name.startswith("validation") else "solid",
                    )
                )
    return [
        Figure(
            f.title,
            f.x_label,
            f.y_label,
            f.layers,
            log_y=_wants_log(name, np.concatenate([layer.y for layer in f.layers])),
        )
        for name, f in figures.items()
    ]
