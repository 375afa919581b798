"""The plots of regression runs."""

from collections.abc import Callable, Iterator
from statistics import NormalDist

import numpy as np

from ashwood.api import Indices, Vector
from ashwood.records.problems import RegressionProblem
from ashwood.records.results import Observed, RegressionResult
from ashwood.records.session import Run
from ashwood.views.data.reading import titled
from ashwood.views.figures import FAINT, INK, MOST_OVERLAID, Figure, FigureMaker, Layer, curves, legend_label
from ashwood.views.regression.families import WORDS, ratios
from ashwood.views.regression.family_figures import (
    by_outcome,
    calibration,
    predictive_power,
    risk_groups,
    roc,
    survival_curves,
)
from ashwood.views.regression.loci import loci
from ashwood.views.regression.sheets import importance
from ashwood.views.selection import RunSelection

MOST_EFFECTS, MOST_PATHS, MOST_QUANTILES = 20, 30, 1000


def _has_blown_up(run: Run) -> bool:
    result = run.result_if(RegressionResult)
    return bool(run.status == "diverged" and result and not np.abs(result.mean * result.scales).max(initial=0) < 30)


def _results(selection: RunSelection) -> Iterator[tuple[Run, RegressionResult, str]]:
    """Each run that has a result, with its label in a legend."""
    runs = selection.runs[:MOST_OVERLAID]
    tame = [run for run in runs if not _has_blown_up(run)] or runs  # One that has would flatten the others.
    return ((run, run.result, legend_label(run, runs)) for run in tame if isinstance(run.result, RegressionResult))


def _each(
    selection: RunSelection, place: Callable[[Run, RegressionResult], tuple[Vector, Vector] | None]
) -> list[Layer]:
    """A point for each coefficient of each run."""
    return [
        Layer("points", *found, selection.colour(run), label, names=result.names, keys=np.arange(len(result.mean)))
        for run, result, label in _results(selection)
        if (found := place(run, result)) is not None and np.isfinite(found[1]).any()
    ]


def _figure(title: str, x_label: str, y_label: str, layers: list[Layer], **more: object) -> list[Figure]:
    return [Figure(title, x_label, y_label, layers, **more)] if layers else []  # type: ignore[arg-type]


def _aligned(result: RegressionResult, other: RegressionResult, values: Vector) -> Vector:
    """Values that belong to `other`'s coefficients, in the order of `result`'s."""
    if result.names == other.names:
        return values
    known = dict(zip(other.names, values.tolist(), strict=True))
    return np.array([known.get(name, np.nan) for name in result.names])


def effects(selection: RunSelection) -> list[Figure]:
    if not (shown := list(_results(selection))) or not shown[0][1].names:
        return []
    run, first, _ = shown[0]
    p = len(first.mean)
    top = (
        np.arange(p)
        if p <= MOST_EFFECTS
        else np.sort(
            np.argpartition(-np.nan_to_num(np.abs(first.mean * first.scales)), MOST_EFFECTS)[:MOST_EFFECTS]
            if run.status == "running"
            else importance(first)[:MOST_EFFECTS]
        )
    )
    # On one scale, since the predictors' own units may differ by many orders.
    scales, places, layers = first.scales[top], np.arange(float(len(top))), []
    for index, (run, result, label) in enumerate(shown):
        x, colour = places + 0.6 * ((index + 0.5) / len(shown) - 0.5), selection.colour(run)
        mean, low, high = (
            _aligned(first, result, values)[top] * scales for values in (result.mean, *result.interval.T)
        )
        layers += [
            Layer("intervals", x, low, colour, high=high),
            Layer("points", x, mean, colour, label, names=first.names, keys=top),
        ]
    ticks = {float(place): first.names[j] for place, j in zip(places, top, strict=True)}
    title = (
        "Effects, with 95% intervals"
        if p <= MOST_EFFECTS
        else f"The {MOST_EFFECTS} leading effects, with 95% intervals"
    )
    unit = f"ln {WORDS[first.family].ratio}" if first.link else "sds"
    return [Figure(title, "Predictor", f"Effect ({unit} per sd)", layers, reference="zero", ticks=ticks)]


def covariates(selection: RunSelection) -> list[Figure]:
    """As ratios, which need no common scale."""
    run = selection.runs[0]
    result = run.result_if(RegressionResult)
    if not (
        result
        and result.link
        and run.status != "running"
        and (names := result.adjustment.covariates.names[:MOST_EFFECTS])
    ):
        return []
    x, (middle, low, high) = (
        np.arange(float(len(names))),
        ratios(result.covariate_mean, result.covariate_interval)[:, : len(names)],
    )
    layers = [
        Layer("line", np.array([-0.5, len(x) - 0.5]), np.ones(2), FAINT, style="dashed"),
        Layer("intervals", x, low, selection.colour(run), high=high),
        Layer("points", x, middle, selection.colour(run), names=names, keys=np.arange(len(x))),
    ]
    ratio, ticks = WORDS[result.family].ratio.capitalize(), dict(zip(x.tolist(), names, strict=True))
    return [Figure("Covariates, with 95% intervals", "Covariate", ratio, layers, log_y=True, ticks=ticks)]


def inclusion(selection: RunSelection) -> list[Figure]:
    x_label, ticks, along = "Column", {}, None
    lead, first = selection.runs[0], selection.runs[0].result_if(RegressionResult)
    if first and lead.status != "running" and (found := loci(selection.data(lead), first)):
        (genome, places), start = found, 0.0
        along, chromosomes, x_label = np.zeros(len(genome.names)), np.array(genome.chromosomes), "Chromosome"
        for name in dict.fromkeys(genome.chromosomes):
            own = genome.positions[chromosomes == name]
            along[chromosomes == name], ticks[start + own.max() / 2] = start + own, name
            start += 1.05 * own.max() + 1
        along = np.where(places >= 0, along[places], np.nan)
        if len(ticks) == 1:
            x_label, ticks = f"Position on chromosome {genome.chromosomes[0]}", {}
    elif first and len(first.names) <= MOST_EFFECTS:
        ticks = {place + 1.0: name for place, name in enumerate(first.names)}

    def x(result: RegressionResult) -> Vector:
        return along if along is not None and len(along) == len(result.mean) else np.arange(1.0, len(result.mean) + 1)

    axes = {"ticks": ticks, "continuous_x": along is not None, "y_range": (0, 1)}
    if layers := _each(selection, lambda _, result: (x(result), result.pip)):
        return _figure("Inclusion probability", x_label, "Probability", layers, **axes)
    layers = _each(selection, lambda _, result: (x(result), 1 - result.lfsr))
    return _figure("Confidence in the sign", x_label, "1 - lfsr", layers, **axes)


def paths(selection: RunSelection) -> list[Figure]:
    layers, runs = [], [run for run in selection.runs[:MOST_OVERLAID] if run.trace.paths]
    for run in runs:
        found = run.trace.paths
        assert found
        leading = np.sort(np.argsort(-np.nan_to_num(np.abs(found.values[-1])))[:MOST_PATHS])
        values = found.values[:, leading].T
        if len(found.columns) > 1:  # Each frame holds its own largest coefficients; the others were near zero.
            wanted = found.columns[-1][leading]
            frame, slot = np.nonzero(np.isin(found.columns, wanted))
            values = np.zeros_like(values)
            values[np.searchsorted(wanted, found.columns[frame, slot]), frame] = found.values[frame, slot]
        layers.append(
            Layer("line", found.iterations, values, selection.colour(run), legend_label(run, runs), style="faint")
        )
    return _figure("Coefficient paths", "Iteration", "Coefficient", layers, reference="zero")


def _numbers(selection: RunSelection, run: Run, seen: Observed) -> Indices:
    """The places in their file of the rows that a run used."""
    data = selection.data(run)
    return data.table.in_source(seen.rows) if data and data.table else seen.rows


def _counted(rows: Indices) -> Vector:
    return (rows + 1).astype(np.float64)


def _response(selection: RunSelection, role: str) -> str:
    """An axis names the response if the file gave it a label or a unit."""
    run = selection.runs[0]
    if not (isinstance(run.result, RegressionResult) and isinstance(run.problem, RegressionProblem)):
        return role
    name, facts = run.problem.roles.response, run.result.table
    title = titled(name, facts.units | dict.fromkeys(facts.dates, "days"), facts.descriptions)
    return role if title == name else f"{role}: {title}"


def _is_measured(result: RegressionResult) -> bool:
    """Whether its fitted values are on the scale of the observed ones."""
    return not result.link or result.family == "count"


def _rows(selection: RunSelection, place: Callable[[RegressionResult, Observed], tuple[Vector, Vector]]) -> list[Layer]:
    return [
        Layer(
            "points",
            *place(result, result.observed),
            selection.colour(run),
            label,
            keys=_numbers(selection, run, result.observed),
        )
        for run, result, label in _results(selection)
        if result.observed and _is_measured(result)
    ]


def fitted(selection: RunSelection) -> list[Figure]:
    layers = _rows(selection, lambda _, seen: (seen.observed, seen.fitted))
    return _figure(
        "Fitted against observed",
        _response(selection, "Observed"),
        _response(selection, "Fitted"),
        layers,
        reference="diagonal",
    )


def held_out(selection: RunSelection) -> list[Figure]:
    layers = _rows(
        selection, lambda _, seen: (seen.observed, seen.observed * np.nan if seen.held_out is None else seen.held_out)
    )
    layers = [layer for layer in layers if np.isfinite(layer.y).any()]
    return _figure(
        "Held-out against observed",
        _response(selection, "Observed"),
        "Predicted when held out",
        layers,
        reference="diagonal",
    )


def residuals(selection: RunSelection) -> list[Figure]:
    layers = _rows(selection, lambda _, seen: (seen.fitted, seen.observed - seen.fitted))
    return _figure("Residuals", _response(selection, "Fitted"), "Observed - fitted", layers, reference="zero")


def quantiles(selection: RunSelection) -> list[Figure]:
    layers = []
    for run, result, label in _results(selection):
        if (seen := result.observed) and not result.link:
            n, ordered = len(seen.rows), np.sort((seen.observed - seen.fitted) / (seen.noise * result.residual_sd))
            tail = np.unique(np.geomspace(1, (n + 1) / 2, MOST_QUANTILES // 2).astype(int)) - 1
            ranks = np.arange(n) if n <= MOST_QUANTILES else np.r_[tail, n - 1 - tail]
            normal = np.array([NormalDist().inv_cdf((rank + 0.5) / n) for rank in ranks.tolist()])
            layers.append(Layer("points", normal, ordered[ranks], selection.colour(run), label))
    return _figure("Normal Q-Q plot", "Normal quantile", "Residual, in sds", layers, reference="diagonal")


def along_rows(selection: RunSelection) -> list[Figure]:
    """For data in an order that means something, such as a trend."""
    shown = [(run, result.observed) for run, result, _ in _results(selection) if result.observed and not result.link]
    if not shown:
        return []

    (lead, seen), truth = shown[0], selection.truth(shown[0][0])
    rows = _numbers(selection, lead, seen)
    layers = [Layer("points", _counted(rows), seen.observed, FAINT, "Data", keys=rows)]
    if truth and truth.mean is not None:
        layers.append(Layer("line", _counted(rows), truth.mean[seen.rows], INK, "Truth", style="dashed"))
    layers += [
        Layer("line", _counted(_numbers(selection, run, own)), own.fitted, selection.colour(run), run.name)
        for run, own in shown
    ]
    return [Figure("Data and fit by row", "Row", _response(selection, "Response"), layers)]


def _true_coefficients(selection: RunSelection, run: Run, result: RegressionResult) -> Vector | None:
    truth = selection.truth(run)
    return (
        np.array([truth.coefficients.get(name, np.nan) for name in result.names])
        if truth and truth.coefficients
        else None
    )


def against_truth(selection: RunSelection) -> list[Figure]:
    layers = _each(
        selection,
        lambda run, result: (
            None if (true := _true_coefficients(selection, run, result)) is None else (true, result.mean)
        ),
    )
    return _figure("Estimate against truth", "True coefficient", "Estimate", layers, reference="diagonal")


def summed_pairs(selection: RunSelection) -> list[Figure]:
    """Where the second half of the columns repeats the first, the data tell only each pair's sum."""
    layers = []
    for run, result, label in _results(selection):
        data, half, true = selection.data(run), len(result.mean) // 2, _true_coefficients(selection, run, result)
        means = result.adjustment.x_means
        if data and true is not None and half and np.array_equal(means[:half], means[half:]):
            names = [f"{result.names[j]} + {result.names[half + j]}" for j in range(half)]
            sums = (values[:half] + values[half:] for values in (true, result.mean))
            layers.append(
                Layer("points", next(sums), next(sums), selection.colour(run), label, names=names, keys=np.arange(half))
            )
    return _figure("Sums of the duplicated pairs", "True sum", "Estimated sum", layers, reference="diagonal")


def against_ridge(selection: RunSelection) -> list[Figure]:
    layers = _each(selection, lambda _, result: None if result.ridge is None else (result.ridge, result.mean))
    return _figure("Estimate against ridge", "Exact ridge coefficient", "Estimate", layers, reference="diagonal")


def against_first(selection: RunSelection) -> list[Figure]:
    lead = selection.runs[0]
    if not (first := lead.result_if(RegressionResult)):
        return []
    layers = _each(
        selection, lambda run, result: None if run is lead else (_aligned(result, first, first.mean), result.mean)
    )
    return _figure("Run against run", lead.name, "Estimate", layers, reference="diagonal")


def prior(selection: RunSelection) -> list[Figure]:
    layers = []
    for run, result, label in _results(selection):
        if result.prior is not None and len(
            slab := result.prior[(result.prior[:, 1] > 0) & (result.prior[:, 0] > 1e-6)]
        ):
            colour, zero = selection.colour(run), 1 - slab[:, 0].sum()
            layers.append(
                Layer("points", slab[:, 1], slab[:, 0], colour, f"{label or 'Prior'}: {max(zero, 0):.1%} at zero")
            )
    return _figure(
        "The prior's components", "sd of the effect (prepared units)", "Weight", layers, log_x=True, log_y=True
    )


def shrinkage(selection: RunSelection) -> list[Figure]:
    layers = _each(selection, lambda _, result: (result.raw * result.scales, result.mean * result.scales))
    return _figure("Shrinkage", "Raw estimate (standardised)", "Shrunken estimate", layers, reference="diagonal")


def first_curve(selection: RunSelection) -> list[Figure]:
    names = [name for run in selection.runs for name in run.trace.curves]
    return curves(selection, lambda name: name == ("objective" if "objective" in names else next(iter(names), "")))


def findings(selection: RunSelection) -> list[Figure]:
    return against_truth(selection) or inclusion(selection) or paths(selection)


def leading(selection: RunSelection) -> list[Figure]:
    return effects(selection) or covariates(selection)


def agreement(selection: RunSelection) -> list[Figure]:
    return predictive_power(selection) or fitted(selection)


OF_CURVES = (curves, first_curve)
IN_A_REPORT = (
    (effects, covariates, inclusion, fitted, quantiles, roc, calibration, risk_groups, survival_curves),
    (curves,),
)
PAGES: dict[str, tuple[FigureMaker, ...]] = {
    "overview": (leading, findings, first_curve, agreement),
    "effects": (effects, covariates, inclusion),
    "convergence": (curves, paths),
    "fit": (
        roc,
        calibration,
        risk_groups,
        survival_curves,
        by_outcome,
        fitted,
        held_out,
        residuals,
        quantiles,
        along_rows,
    ),
    "compare": (against_truth, summed_pairs, against_ridge, against_first),
    "prior": (prior, shrinkage),
}
