"""The plots that show how well a binary, ordinal, count or survival response is predicted."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ashwood.api import Vector
from ashwood.records.results import Z_95, Observed, RegressionResult
from ashwood.views.figures import MOST_OVERLAID, Figure, Layer, legend_label
from ashwood.views.regression.families import surviving
from ashwood.views.selection import RunSelection

MOST_POINTS, MOST_BINS, MOST_CURVES = 1000, 10, 8
RISK_GROUPS = ("Low risk", "Middle risk", "High risk")


def _held_out(selection: RunSelection, *families: str) -> Iterator[tuple[int, str, RegressionResult, Observed, Vector]]:
    """Each cross-validated run's colour, label and result, and its rows that have a held-out prediction."""
    runs = selection.runs[:MOST_OVERLAID]
    for run in runs:
        result = run.result_if(RegressionResult)
        if result and result.family in families and (seen := result.observed) and seen.held_out is not None:
            own = np.isfinite(seen.held_out)
            part = replace(seen, observed=seen.observed[own], events=None if seen.events is None else seen.events[own])
            yield selection.colour(run), legend_label(run, runs), result, part, seen.held_out[own]


def _thinned(line: Vector) -> Vector:
    return line[np.unique(np.linspace(0, len(line) - 1, MOST_POINTS).round().astype(np.int64))]


def roc(selection: RunSelection) -> list[Figure]:
    layers = []
    for colour, label, result, seen, chances in _held_out(selection, "binary"):
        ranks = np.unique(-chances, return_inverse=True)[1]
        false, true = (
            np.r_[0, np.cumsum(np.bincount(ranks, own))] / own.sum() for own in (1 - seen.observed, seen.observed)
        )
        area = f"AUC {result.cross_validation.concordance:.2f}" if result.cross_validation else ""
        layers.append(Layer("line", _thinned(false), _thinned(true), colour, f"{label} {area}".strip()))
    title, axes = "ROC curve of held-out predictions", ("1 - specificity", "Sensitivity")
    return [Figure(title, *axes, layers, reference="diagonal", x_range=(0, 1), y_range=(0, 1))] if layers else []


def calibration(selection: RunSelection) -> list[Figure]:
    layers, what = [], ""
    for colour, label, result, seen, predicted in _held_out(selection, "binary", "ordinal", "count"):
        bins = np.array_split(np.argsort(predicted, kind="stable"), int(np.clip(len(predicted) // 20, 2, MOST_BINS)))
        x, y, sds, sizes = np.transpose(
            [(predicted[own].mean(), seen.observed[own].mean(), seen.observed[own].std(), len(own)) for own in bins]
        )
        middle, reach = y, Z_95 * sds / np.sqrt(sizes)
        if result.family == "binary":  # Wilson's interval.
            added = Z_95**2 / sizes
            middle, reach = (y + added / 2) / (1 + added), np.hypot(reach, added / 2) / (1 + added)
        layers += [
            Layer("intervals", x, middle - reach, colour, high=middle + reach),
            Layer("points", x, y, colour, label),
        ]
        what = {"binary": "share of events", "ordinal": "mean place of the rating", "count": "mean count"}[
            result.family
        ]
    title = "Calibration when held out, with 95% intervals"
    return [Figure(title, f"Predicted {what}", f"Observed {what}", layers, reference="diagonal")] if layers else []


def _steps(times: Vector, shares: Vector, end: float, colour: int, label: str) -> Layer:
    x, y = _thinned(np.r_[0, times]), _thinned(np.r_[1, shares])
    return Layer("line", np.r_[np.repeat(x, 2)[1:], end], np.repeat(y, 2), colour, label)


def risk_groups(selection: RunSelection) -> list[Figure]:
    for _, _, _, seen, risks in _held_out(selection, "survival"):
        from ashwood_algorithms.regression.families.survival import kaplan_meier

        assert seen.events is not None
        thirds = np.array_split(np.argsort(risks, kind="stable"), len(RISK_GROUPS))
        layers = [
            _steps(*kaplan_meier(seen.observed[own], seen.events[own]), seen.observed[own].max(), colour, name)
            for own, colour, name in zip(thirds, (0, 1, 5), RISK_GROUPS, strict=True)
            if len(own)
        ]
        return [Figure("Kaplan-Meier curves by held-out risk", "Time", "Survival", layers, y_range=(0, 1))]
    return []


def survival_curves(selection: RunSelection) -> list[Figure]:
    """Of the first new rows, or else of typical fitted ones."""
    result = selection.runs[0].result_if(RegressionResult)
    if not (result and (link := result.link) and len(link.times)):
        return []
    if result.prediction:
        rows = np.flatnonzero(np.isfinite(result.prediction.values))[:MOST_CURVES]
        etas, names = result.prediction.values[rows], [f"New row {row + 1}" for row in rows]
    elif result.observed:
        etas, names = np.percentile(result.observed.fitted, [10, 50, 90]), ["10th percentile of risk", "Median", "90th"]
    else:
        return []
    layers = [
        _steps(link.times, shares, link.times[-1], colour, name)
        for colour, (shares, name) in enumerate(zip(surviving(link, etas, link.times), names, strict=True))
    ]
    return [Figure("Predicted survival", "Time", "Survival", layers, y_range=(0, 1))] if layers else []


def by_outcome(selection: RunSelection) -> list[Figure]:
    """It needs no folds."""
    run = selection.runs[0]
    result = run.result_if(RegressionResult)
    if not (result and result.link and result.family in ("binary", "ordinal") and (seen := result.observed)):
        return []
    data, is_binary = selection.data(run), result.family == "binary"
    keys = data.table.in_source(seen.rows) if data and data.table else seen.rows
    x = seen.observed + 0.5 * (seen.rows * 0.618034 % 1 - 0.5)
    ticks = {float(place): level for place, level in enumerate(result.link.levels, 0 if is_binary else 1)}
    y_label = f"Probability of {result.link.levels[-1]}" if is_binary else "Mean place of the rating"
    return [
        Figure(
            "Fitted by outcome",
            "Observed",
            y_label,
            [Layer("points", x, seen.fitted, selection.colour(run), keys=keys)],
            ticks=ticks,
        )
    ]


def predictive_power(selection: RunSelection) -> list[Figure]:
    """The best that the run can show."""
    return (
        roc(selection)
        or risk_groups(selection)
        or calibration(selection)
        or survival_curves(selection)
        or by_outcome(selection)
    )
