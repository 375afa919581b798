"""Plots of a table's columns. Their kinds decide which plot it is."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ashwood.api import InputError, Table, Vector
from ashwood.tables.columns import Text
from ashwood.tables.descriptives import groups_of, statistics_of, without_codes
from ashwood.tables.values import refuse_faults
from ashwood.views.data.reading import axis_title
from ashwood.views.figures import INK, MOST_OVERLAID, Figure, Layer

MOST_BINS = 60
JITTER = 0.22


def _is_category(table: Table, name: str) -> bool:
    return name in table.levels or name in table.truth_words


def _finite(table: Table, name: str) -> Vector:
    values = without_codes(table, name)
    return np.where(np.isinf(values), np.nan, values)


def _series(table: Table, by: str) -> list[tuple[int, str, NDArray[np.bool_]]]:
    """The colour, the label and the rows of each group."""
    groups = groups_of(table, by) if by else Text(np.zeros(table.rows, np.int32), [""])
    if len(groups.levels) > MOST_OVERLAID:
        raise InputError(
            f"{by} has {len(groups.levels):,} groups, and there are {MOST_OVERLAID} colours. Put it on an axis."
        )
    return [(code, level, groups.codes == code) for code, level in enumerate(groups.levels)]


def _bar_layers(left: Vector, right: Vector, heights: Vector, colour: int, label: str) -> list[Layer]:
    x = np.column_stack([left, left, right, right]).ravel()
    y = np.column_stack([0 * heights, heights, heights, 0 * heights]).ravel()
    return [Layer("band", x, np.zeros(len(x)), colour, high=y), Layer("line", x, y, colour, label)]


def _edges(values: Vector) -> Vector:
    """Whole numbers get bins of whole widths, so that none is fuller by chance."""
    low, high, count = values.min(), values.max(), min(max(round(2 * len(values) ** (1 / 3)), 5), MOST_BINS)
    if low == high or (np.floor(values) == values).all():
        width = 1 if high - low < 16 else np.ceil((high - low + 1) / count)
        return np.asarray(low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1))
    return np.linspace(low, high, count + 1)


def histogram(table: Table, name: str, by: str) -> Figure:
    values, layers = _finite(table, name), []
    if len(present := values[~np.isnan(values)]):
        edges = _edges(present)
        for colour, label, rows in _series(table, by):
            counts = np.histogram(values[rows & ~np.isnan(values)], edges)[0].astype(np.float64)
            layers += _bar_layers(edges[:-1], edges[1:], counts, colour, label)
    title = f"{name}: {len(present):,} of {table.rows:,} rows"
    return Figure(title, axis_title(table, name), "Rows", layers, x_dates=table.dates.get(name))


def counts(table: Table, name: str, by: str) -> Figure:
    categories, series, layers = groups_of(table, name), _series(table, by), []
    width = 0.7 / len(series)
    for colour, label, rows in series:
        left = np.arange(len(categories.levels)) - 0.35 + colour * width
        heights = np.bincount(categories.codes[rows], minlength=len(left)).astype(np.float64)
        layers += _bar_layers(left, left + width, heights, colour, label)
    ticks = {float(place): level for place, level in enumerate(categories.levels)}
    return Figure(f"Rows by {axis_title(table, name)}", name, "Rows", layers, ticks=ticks)


def scatter(table: Table, x: str, y: str, by: str) -> Figure:
    across, up, layers = _finite(table, x), _finite(table, y), []
    present = ~np.isnan(across + up)
    for colour, label, own in _series(table, by):
        rows = np.flatnonzero(own & present)
        layers.append(Layer("points", across[rows], up[rows], colour, label, keys=table.in_source(rows)))
    title = f"{y} against {x}: {present.sum():,} of {table.rows:,} rows"
    figure = Figure(title, axis_title(table, x), axis_title(table, y), layers)
    return replace(figure, x_dates=table.dates.get(x), y_dates=table.dates.get(y))


def points_by_group(table: Table, group: str, y: str, by: str) -> Figure:
    categories, values, layers = groups_of(table, group), _finite(table, y), []
    places = categories.codes + np.random.default_rng(0).uniform(-JITTER, JITTER, table.rows)
    present = ~np.isnan(values)
    for colour, label, own in _series(table, by):
        rows = np.flatnonzero(own & present)
        layers.append(Layer("points", places[rows], values[rows], colour, label, keys=table.in_source(rows)))
    x = np.arange(float(len(categories.levels)))
    low, median, high = np.array([statistics_of(values[present & (categories.codes == code)])[3:6] for code in x]).T
    marks = np.column_stack([x - 1.4 * JITTER, x + 1.4 * JITTER, x * np.nan]).ravel()
    layers.append(Layer("intervals", x, low, INK, high=high))
    layers.append(
        Layer("line", marks, np.column_stack([median, median, x * np.nan]).ravel(), INK, "Median and quartiles")
    )
    title = f"{y} by {axis_title(table, group)}: {present.sum():,} of {table.rows:,} rows"
    ticks = dict(zip(x.tolist(), categories.levels, strict=True))
    return Figure(title, group, axis_title(table, y), layers, ticks=ticks, y_dates=table.dates.get(y))


def figure_of(table: Table, x: str, y: str = "", by: str = "") -> Figure:
    """`y` and `by` may be empty."""
    refuse_faults(table, [name for name in (x, y) if name in table.levels])
    if not y:
        return counts(table, x, by) if _is_category(table, x) else histogram(table, x, by)
    if _is_category(table, x) and _is_category(table, y):
        return counts(table, x, y)
    if _is_category(table, x) or y in table.levels:
        return points_by_group(table, *((x, y) if _is_category(table, x) else (y, x)), by)
    return scatter(table, x, y, by)
