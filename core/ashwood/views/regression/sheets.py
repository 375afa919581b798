"""The tables of regression runs."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ashwood.api import Indices, Matrix, Truth, Vector
from ashwood.records.problems import RegressionProblem
from ashwood.records.results import CrossValidation, Link, Prediction, RegressionResult, Terms
from ashwood.records.session import DataSet
from ashwood.views.regression.families import WORDS, ratios, round_times, surviving
from ashwood.views.regression.loci import loci
from ashwood.views.selection import RunSelection
from ashwood.views.sheets import (
    ERROR,
    HIGH,
    ITS_ERROR,
    LOW,
    MEAN,
    SD,
    VALUE,
    Columns,
    Heading,
    Sheet,
    beside_truth,
    by_row,
    filled,
    warnings_of_each,
)

INCLUSION = Heading("Inclusion probability", "The chance that this predictor has an effect of its own.", "probability")
LFSR = Heading(
    "lfsr", "Local false sign rate: the chance that the effect is zero or has the other sign.", "probability"
)
SET = Heading("Set", "Columns with the same number hold one effect between them, with probability 95%.")
PER, LABEL = Heading("Per", "The predictor's unit: the effect is that of one more of it."), Heading("Label")
STATUS, TOP = Heading("Status"), Heading("Top predictors")
HELD_OUT = Heading("Held-out RMSE", "The prediction error on rows that the fit did not see.")
LOSS = Heading("Held-out loss", "The log loss; for counts the Poisson deviance, and for survival the partial log loss.")
CONCORDANCE = Heading("Concordance", "The share of held-out pairs in the right order. For a binary response, the AUC.")
LN_RATIO = Heading("Its ln", "The coefficient: the posterior mean of the ratio's logarithm.", "location")
ABOVE_BEST = Heading(
    "Above the best", "The difference from the best run on the same folds, with its standard error beside it."
)
IN_SAMPLE, EXPLAINED = Heading("In-sample RMSE"), Heading("Variance explained", "An estimate for new rows.")
ITERATIONS, OBJECTIVE = Heading("Iterations"), Heading("Objective", digits="exact")


def importance(result: RegressionResult) -> Indices:
    """Coefficients from the likeliest to matter to the least."""
    with np.errstate(all="ignore"):
        sizes = np.nan_to_num(np.abs(result.mean * result.scales))
    return np.lexsort((-sizes, np.nan_to_num(result.lfsr, nan=1).round(3), -np.nan_to_num(result.pip).round(3)))


def _about(result: RegressionResult, terms: Terms, before: int = 0, after: int = 0) -> Columns:
    """The units and labels of some terms, among other rows that have none."""
    units, labels = result.table.about(terms)
    blanks = [""] * before, [""] * after
    if not (units or labels):
        return {}
    return {
        heading: [*blanks[0], *(own.get(name, "") for name in terms.names), *blanks[1]]
        for heading, own in ((PER, units), (LABEL, labels))
    }


def _ratios(result: RegressionResult, means: Vector, intervals: Matrix) -> Columns:
    ratio = Heading(
        WORDS[result.family].ratio.capitalize(), "For one more unit of it, with the others held.", "location"
    )
    return dict(zip((ratio, LOW, HIGH), ratios(means, intervals), strict=True))


def _covariates(result: RegressionResult) -> Sheet:
    columns: Columns = {Heading("Covariate"): result.adjustment.covariates.names}
    columns |= _ratios(result, result.covariate_mean, result.covariate_interval)
    columns |= {LN_RATIO: result.covariate_mean, SD: result.covariate_sd} | _about(result, result.adjustment.covariates)
    return Sheet("covariates", "Covariates", filled(columns), spreads=result.covariate_sd)


def _baseline(result: RegressionResult, link: Link) -> Sheet:
    has_intercept = result.adjustment.intercept and result.family in ("binary", "count")
    rows = [("Intercept", result.intercept, result.intercept_sd)] if has_intercept else []
    between = (f"Threshold {low} | {high}" for low, high in pairwise(link.levels))
    rows += zip(between, link.thresholds, link.threshold_sds, strict=False)
    numbers = {
        **({"Dispersion": link.dispersion} if result.family == "count" else {}),
        **{f"Sd between the groups of {own.column}": own.sd for own in result.adjustment.groupings},
        "Rows": result.adjustment.rows,
    }
    rows += [(name[0].upper() + name[1:], value, np.nan) for name, value in (numbers | result.values).items() if name]
    columns = by_row([{Heading("Term"): term, VALUE: value, SD: sd} for term, value, sd in rows])
    return Sheet("other_terms", "Fit", columns, spreads=np.array([sd for *_, sd in rows]))


def _proportionality(link: Link) -> Sheet:
    chance = Heading(
        "p for a constant hazard ratio", "A small one says that this hazard ratio changes with time.", "probability"
    )
    rows = [{Heading("Term"): name or "The whole risk", chance: p} for name, p in link.proportionality.items()]
    return Sheet("proportionality", "Proportional hazards", by_row(rows))


def _coefficients(result: RegressionResult, data: DataSet | None, truth: Truth | None) -> Sheet:
    sets = np.full(len(result.mean), np.nan)
    for number, members in reversed(list(enumerate(result.credible_sets, 1))):
        sets[list(members)] = number
    columns: Columns = {Heading("Predictor"): result.names}
    if found := loci(data, result):
        genome, places = found
        columns[Heading("Chromosome")] = [genome.chromosomes[place] if place >= 0 else "" for place in places.tolist()]
        columns[Heading("Position")] = np.where(places >= 0, genome.positions[places], np.nan)
    estimates = {MEAN: result.mean, SD: result.sd, LOW: result.interval[:, 0], HIGH: result.interval[:, 1]}
    columns |= _ratios(result, result.mean, result.interval) if result.link else estimates
    columns |= {INCLUSION: result.pip, LFSR: result.lfsr, SET: sets}
    columns |= {LN_RATIO: result.mean, SD: result.sd} if result.link else {}
    columns |= beside_truth(result.names, result.mean, result.sd, truth)
    columns |= _about(result, result.adjustment.predictors)
    order = importance(result)
    return Sheet("coefficients", "Coefficients", filled(columns), order, coefficients=result.names, spreads=result.sd)


def _categories(result: RegressionResult) -> Sheet:
    levels = result.adjustment.predictors.categories
    rows = [
        {Heading("Predictor"): name, INCLUSION: pip, Heading("Levels"): ", ".join(levels(name))}
        for name, pip in result.term_pip.items()
    ]
    return Sheet("terms", "Categories", by_row(rows))


def _credible_sets(result: RegressionResult) -> Sheet:
    rows = [
        {
            SET: number,
            Heading("Columns"): len(members),
            Heading("Summed effect"): result.mean[list(members)].sum(),
            Heading("Members"): ", ".join(result.names[j] for j in members),
        }
        for number, members in enumerate(result.credible_sets, 1)
    ]
    return Sheet("credible_sets", "Credible sets", by_row(rows))


def _other_terms(result: RegressionResult) -> Sheet:
    rows = [("Intercept", result.intercept, result.intercept_sd)] if result.adjustment.intercept else []
    rows += zip(result.adjustment.covariates.names, result.covariate_mean, result.covariate_sd, strict=True)
    numbers = {
        "Residual sd": result.residual_sd,
        **{f"Sd between the groups of {own.column}": own.sd for own in result.adjustment.groupings},
        **({"Degrees of freedom of the noise": result.noise_dof} if result.noise_dof else {}),
        **({"Variance explained in new rows": result.variance_explained} if result.explains_new_rows else {}),
        "Variance explained in the fitted rows": result.fitted_explained,
        "Rows": result.adjustment.rows,
    }
    rows += [(name[0].upper() + name[1:], value, np.nan) for name, value in (numbers | result.values).items() if name]
    columns = by_row([{Heading("Term"): term, VALUE: value, SD: sd} for term, value, sd in rows])
    first, covariates = int(result.adjustment.intercept), result.adjustment.covariates
    columns |= filled(_about(result, covariates, first, len(rows) - first - len(covariates.names)))
    return Sheet("other_terms", "Fit and covariates", columns, spreads=np.array([sd for *_, sd in rows]))


def _predictions(result: RegressionResult, found: Prediction) -> Sheet:
    link, title = result.link or Link(), WORDS[result.family].prediction if result.link else "Prediction"
    columns: Columns = {
        Heading("Row"): np.arange(1.0, len(found.values) + 1),
        Heading(title, digits="location"): found.values,
        LOW: found.intervals[:, 0],
        HIGH: found.intervals[:, 1],
    }
    if found.probabilities is not None:
        chances = zip(link.levels, found.probabilities.T, strict=True)
        columns = dict([next(iter(columns.items()))]) | {
            Heading(f"P({level})", digits="probability"): own for level, own in chances
        }
    for time, own in zip(times := round_times(link), surviving(link, found.values, times).T, strict=True):
        columns[Heading(f"Survival at {time:g}", digits="probability")] = own
    return Sheet("predictions", "Predictions", filled(columns), spreads=np.ptp(found.intervals, axis=1) / 4)


def regression_sheets(result: RegressionResult, data: DataSet | None, truth: Truth | None) -> Iterator[Sheet]:
    if result.names:
        yield _coefficients(result, data, truth)
    if result.link and result.adjustment.covariates.names:
        yield _covariates(result)
    if not np.isnan(list(result.term_pip.values())).all():
        yield _categories(result)
    if result.credible_sets:
        yield _credible_sets(result)
    yield _baseline(result, result.link) if result.link else _other_terms(result)
    if result.link and result.link.proportionality:
        yield _proportionality(result.link)
    if result.prediction:
        yield _predictions(result, result.prediction)


def _scores(result: RegressionResult, validated: list[CrossValidation]) -> dict[Heading, Any]:
    clear = np.flatnonzero((result.pip > 0.5) | (result.lfsr < 0.05))
    scores: dict[Heading, Any] = {
        TOP: ", ".join(result.names[j] for j in clear[np.argsort(result.lfsr[clear])[:3]]),
        IN_SAMPLE: np.nan if result.link else result.rmse,
        EXPLAINED: result.variance_explained if result.explains_new_rows else np.nan,
        ITERATIONS: result.iterations,
        OBJECTIVE: result.objective,
    }
    if not (cv := result.cross_validation):
        return scores
    rivals = [other for other in validated if other.key == cv.key and other.folds == cv.folds]
    if cv.losses is not None:
        scores |= {LOSS: cv.loss, ERROR: cv.loss_error, CONCORDANCE: cv.concordance}
        best = min(rivals, key=lambda other: other.loss, default=cv)
        if len(rivals) > 1 and best.losses is not None:
            scores |= {
                ABOVE_BEST: cv.loss - best.loss,
                ITS_ERROR: (cv.losses - best.losses).std(ddof=1) / cv.folds**0.5,
            }
        return scores
    scores |= {HELD_OUT: cv.rmse, ERROR: cv.rmse_error}
    if len(rivals) > 1:
        best = min(rivals, key=lambda other: np.nan_to_num(other.rmse, nan=np.inf))
        with np.errstate(all="ignore"):
            paired = (cv.squared_errors - best.squared_errors) / (cv.rmse + best.rmse)
            scores |= {ABOVE_BEST: cv.rmse - best.rmse, ITS_ERROR: paired.std(ddof=1) / np.sqrt(len(paired))}
    return scores


def regression_runs(selection: RunSelection) -> Sheet | None:
    runs = [run for run in selection.runs if isinstance(run.problem, RegressionProblem)]
    results = [run.result_if(RegressionResult) for run in runs]
    validated = [result.cross_validation for result in results if result and result.cross_validation]
    if len(runs) < 2 and not validated:
        return None
    blank = dict.fromkeys(
        (HELD_OUT, LOSS, ERROR, ABOVE_BEST, ITS_ERROR, CONCORDANCE, IN_SAMPLE, EXPLAINED, ITERATIONS, OBJECTIVE), np.nan
    )
    rows = []
    for run, result in zip(runs, results, strict=True):
        row: dict[Heading, Any] = {Heading("Run"): run.name, STATUS: run.status, TOP: "", **blank}
        if result and run.status != "running":
            row |= _scores(result, validated)
        rows.append(
            row | {Heading("Seconds", digits="rough"): run.seconds, Heading("Warnings"): len(run.warnings) or np.nan}
        )
    return Sheet(
        "runs",
        "Runs",
        by_row(rows),
        warnings=warnings_of_each(runs),
        keys=[run.id for run in runs],
        alarms={STATUS: [run.status not in ("converged", "running", "stopped") for run in runs]},
    )
