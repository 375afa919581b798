"""The tables of a result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ashwood.api import Indices
from ashwood.engine.options import as_text
from ashwood.records.results import RegressionResult
from ashwood.records.session import Run
from ashwood.views.comparison import model_key, model_name
from ashwood.views.scene import Scene
from ashwood.views.sentences import true_ln_z

MEANINGS = {
    "Mean": "The posterior mean, in your units.",
    "sd": "The posterior standard deviation.",
    "2.5%": "The lower end of the 95% interval.",
    "97.5%": "The upper end of the 95% interval.",
    "Inclusion probability": "The chance that this predictor has an effect of its own.",
    "lfsr": "Local false sign rate: the chance that the effect is zero or has the other sign.",
    "Set": "Columns with the same number hold one effect between them, with probability 95%.",
    "Distance in sds": "How far the estimate is from the truth, in its own standard errors.",
    "ln Z": "The log of the evidence: the likelihood averaged over the prior.",
    "Error": "One standard deviation.",
    "ln Bayes factor": "Against the model with the highest evidence. Beyond -5 is strong evidence against.",
    "Prior odds": "Your weight for each model before the data. Double-click to change it.",
    "Probability": "The chance of each model, if one of those compared is right.",
    "Held-out RMSE": "The prediction error on rows that the fit did not see.",
    "Above the best": "The difference from the best run on the same folds, with its standard error beside it.",
}


@dataclass(frozen=True, eq=False)
class Sheet:
    """A column is an array of numbers or a sequence of strings."""

    title: str
    columns: dict[str, Any]
    order: Indices | None = None  # The rows that matter most first.
    keys: Sequence[str] = ()  # For each row, the id of its run or model.
    warnings: tuple[str, ...] = ()
    exact: frozenset[str] = field(default=frozenset({"ln Z", "Truth ln Z", "Objective"}))  # Shown to four decimals.

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def rows(self) -> Indices:
        return np.arange(len(self)) if self.order is None else self.order

    def text(self, header: str, row: int) -> str:
        value = self.columns[header][row]
        if isinstance(value, str):
            return value
        if np.isnan(value):
            return ""
        if header in ("Inclusion probability", "lfsr", "Probability"):
            return f"{value:.3f}" if value >= 0.001 or value == 0 else f"{value:.0e}"
        if header in ("Error", "Its error", "Distance in sds", "Seconds") and abs(value) < 100:
            return f"{value:.2g}"
        if header in self.exact and abs(value) < 1e10:
            return f"{value:.4f}"
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e10 else f"{value + 0.0:.4g}"


def _filled(columns: dict[str, Any]) -> dict[str, Any]:
    """Without the columns that are empty."""
    return {
        name: values
        for name, values in columns.items()
        if (not np.isnan(values).all() if isinstance(values, np.ndarray) else any(values))
    }


def _by_row(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return _filled(
        {
            name: values if isinstance(values[0], str) else np.array(values, dtype=np.float64)
            for name, values in columns.items()
        }
    )


def _beside_truth(names: Sequence[str], mean: Any, sd: Any, known: dict[str, float]) -> dict[str, Any]:
    truth = np.array([known.get(name, np.nan) for name in names]) if known else np.full(len(names), np.nan)
    with np.errstate(all="ignore"):
        return {"Truth": truth, "Distance in sds": np.abs(mean - truth) / sd}


def importance(result: RegressionResult) -> Indices:
    """Coefficients from the likeliest to matter to the least."""
    with np.errstate(all="ignore"):
        sizes = np.nan_to_num(np.abs(result.mean * result.scales))
    return np.lexsort((-sizes, np.nan_to_num(result.lfsr, nan=1).round(3), -np.nan_to_num(result.pip).round(3)))


def coefficients(scene: Scene) -> Sheet | None:
    run = scene.runs[0]
    if not (result := run.regression) or not result.names:
        return None
    sets, truth = np.full(len(result.mean), np.nan), scene.truth(run)
    for number, members in reversed(list(enumerate(result.credible_sets, 1))):
        sets[list(members)] = number
    columns: dict[str, Any] = {"Predictor": result.names}
    if loci := scene.loci(run):
        genome, places = loci
        chromosomes = [genome.chromosomes[place] if place >= 0 else "" for place in places.tolist()]
        columns |= {"Chromosome": chromosomes, "Position": np.where(places >= 0, genome.positions[places], np.nan)}
    columns |= {"Mean": result.mean, "sd": result.sd, "2.5%": result.interval[:, 0], "97.5%": result.interval[:, 1]}
    columns |= {"Inclusion probability": result.pip, "lfsr": result.lfsr, "Set": sets}
    columns |= _beside_truth(result.names, result.mean, result.sd, truth.coefficients if truth else {})
    return Sheet("Coefficients", _filled(columns), importance(result), warnings=run.warnings)


def credible_sets(scene: Scene) -> Sheet | None:
    if not (result := scene.runs[0].regression) or not result.credible_sets:
        return None
    rows = [
        {
            "Set": number,
            "Columns": len(members),
            "Summed effect": result.mean[list(members)].sum(),
            "Members": ", ".join(result.names[j] for j in members),
        }
        for number, members in enumerate(result.credible_sets, 1)
    ]
    return Sheet("Credible sets", _by_row(rows), warnings=scene.runs[0].warnings)


def other_terms(scene: Scene) -> Sheet | None:
    if not (result := scene.runs[0].regression):
        return None
    rows = [("Intercept", result.intercept, result.intercept_sd)] * result.adjustment.intercept
    rows += zip(result.adjustment.covariates.names, result.covariate_mean, result.covariate_sd, strict=True)
    numbers = {
        "Residual sd": result.residual_sd,
        "Variance explained": result.variance_explained,
        "Rows": result.adjustment.rows,
    }
    rows += [(name[0].upper() + name[1:], value, np.nan) for name, value in (numbers | result.values).items() if name]
    return Sheet(
        "Fit and covariates",
        _by_row([dict(zip(("Term", "Value", "sd"), row, strict=True)) for row in rows]),
        warnings=scene.runs[0].warnings,
    )


def predictions(scene: Scene) -> Sheet | None:
    if not (result := scene.runs[0].regression) or not (found := result.prediction):
        return None
    columns = {
        "Row": np.arange(1.0, len(found.values) + 1),
        "Prediction": found.values,
        "2.5%": found.intervals[:, 0],
        "97.5%": found.intervals[:, 1],
    }
    return Sheet("Predictions", _filled(columns), warnings=scene.runs[0].warnings)


def _warnings(runs: Sequence[Run]) -> tuple[str, ...]:
    return tuple(f"{run.name}: {warning}" for run in runs for warning in run.warnings)


def regression_runs(scene: Scene) -> Sheet | None:
    runs = [run for run in scene.runs if run.request.roles]
    validated = [cv for run in runs if run.regression and (cv := run.regression.cross_validation)]
    if len(runs) < 2 and not validated:
        return None
    rows = []
    for run in runs:
        result = run.regression if run.status != "running" else None
        row: dict[str, Any] = {"Run": run.name, "Status": run.status, "Top predictors": ""}
        row |= dict.fromkeys(
            (
                "Held-out RMSE",
                "Error",
                "Above the best",
                "Its error",
                "In-sample RMSE",
                "Variance explained",
                "Iterations",
                "Objective",
            ),
            np.nan,
        )
        if result:
            row |= {
                "In-sample RMSE": result.rmse,
                "Variance explained": result.variance_explained,
                "Iterations": result.iterations,
                "Objective": result.objective,
            }
            clear = np.flatnonzero((result.pip > 0.5) | (result.lfsr < 0.05))
            row["Top predictors"] = ", ".join(result.names[j] for j in clear[np.argsort(result.lfsr[clear])[:3]])
        if result and (cv := result.cross_validation):
            row |= {"Held-out RMSE": cv.rmse, "Error": cv.rmse_error}
            rivals = [other for other in validated if other.key == cv.key and other.folds == cv.folds]
            if len(rivals) > 1:
                best = min(rivals, key=lambda other: np.nan_to_num(other.rmse, nan=np.inf))
                with np.errstate(all="ignore"):
                    paired = (cv.squared_errors - best.squared_errors) / (cv.rmse + best.rmse)
                    row |= {
                        "Above the best": cv.rmse - best.rmse,
                        "Its error": paired.std(ddof=1) / np.sqrt(len(paired)),
                    }
        rows.append(row | {"Seconds": run.seconds, "Warnings": len(run.warnings) or np.nan})
    return Sheet("Runs", _by_row(rows), keys=[run.id for run in runs], warnings=_warnings(runs))


def comparison(scene: Scene) -> Sheet | None:
    if not scene.compared:
        return None
    methods = {row.run.request.method for row in scene.compared}
    rows, varied = [], len({row.run.request.prior_width for row in scene.compared}) > 1
    for run, result, words, ln_b, error, probability, _ in scene.compared:
        truth, uneven = true_ln_z(run, scene.truth(run)), not np.isclose(*result.error_range, rtol=0.02)
        rows.append(
            {
                "Model": model_name(run),
                "Estimator": run.request.method if len(methods) > 1 else "",
                "Prior width": run.request.prior_width if varied else np.nan,
                "ln Z": result.ln_z,
                "Error": result.error,
                "Below, above": "-{:.2g}, +{:.2g}".format(*result.error_range) if uneven and result.error > 0 else "",
                "Verdict": result.verdict,
                "Truth ln Z": truth,
                "Distance in sds": abs(result.ln_z - truth) / (result.error or np.nan),
                "ln Bayes factor": ln_b,
                "Its error": error,
                "Probability": probability,
                "In words": words,
                "Prior odds": scene.session.prior_odds.get(model_key(run), 1.0) if probability >= 0 else np.nan,
            }
        )
    shared = dict.fromkeys(warning for row in scene.compared for warning in row.warnings)
    return Sheet(
        "Evidence",
        _by_row(rows),
        keys=[row.run.id for row in scene.compared],
        warnings=(*shared, *_warnings(scene.runs)),
    )


def parameters(scene: Scene) -> Sheet | None:
    run = scene.runs[0]
    if not (result := run.evidence) or result.summary is None:
        return None
    truth = scene.truth(run)
    columns = {"Parameter": result.names} | dict(
        zip(("Mean", "sd", "2.5%", "Median", "97.5%"), result.summary.T, strict=True)
    )
    columns |= _beside_truth(result.names, *result.summary.T[:2], truth.coefficients if truth else {})  # type: ignore[call-arg]
    return Sheet("Parameters", _filled(columns), warnings=run.warnings)


def diagnostics(scene: Scene) -> Sheet | None:
    if not (result := scene.runs[0].evidence) or not result.diagnostics:
        return None
    rows = [
        {
            "Check": item.name,
            "Value": item.value,
            "Result": "pass" if item.passed else "note" if item.advisory else "warning",
            "Next step": "" if item.passed else item.advice,
            "Meaning": item.meaning,
        }
        for item in sorted(result.diagnostics, key=lambda item: (item.passed, item.advisory))
    ]
    rows += [
        {"Check": name, "Value": value, "Result": "", "Next step": "", "Meaning": ""}
        for name, value in result.values.items()
    ]
    return Sheet("Checks", _by_row(rows))


def details(scene: Scene) -> Sheet:
    run, request = scene.runs[0], scene.runs[0].request
    rows = [("Warning", warning) for warning in run.warnings]
    rows += [("Method", request.method), ("Seed", str(request.seed)), ("Seconds", f"{run.seconds:.2f}")]
    rows += [(f"Option {name}", as_text(value) or "automatic") for name, value in request.options.items()]
    rows += [("Plugin", f"{run.plugin} {run.versions.get('plugin', '')}"), ("Ashwood", run.versions.get("ashwood", ""))]
    rows += [("Cite", run.citation)] * bool(run.citation)
    rows += [("Model", line) for line in request.model.text.splitlines()] if request.model else []
    return Sheet("Details", {"Item": [item for item, _ in rows], "Value": [value for _, value in rows]})


SHEETS: tuple[Callable[[Scene], Sheet | None], ...] = (
    regression_runs,
    coefficients,
    credible_sets,
    other_terms,
    predictions,
    comparison,
    parameters,
    diagnostics,
)
OF_ALL_RUNS = (regression_runs, comparison)
