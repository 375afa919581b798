"""A run as the strict JSON of the public contract."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ashwood.api import Genome
from ashwood.records.results import RegressionResult
from ashwood.records.session import Run
from ashwood.views.comparison import Compared, compare, model_name
from ashwood.views.sentences import headline


class Record(dict[str, Any]):
    """A dictionary whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def _plain(values: ArrayLike) -> Any:
    """Numbers or lists of them, with None for whatever is not finite."""
    array = np.asarray(values, dtype=np.float64)
    return np.where(np.isfinite(array), array, None).tolist()  # type: ignore[call-overload]


def _records(names: Sequence[str], **columns: ArrayLike) -> list[Record]:
    keys = ("name", *columns)
    return [Record(zip(keys, row, strict=True)) for row in zip(names, *map(_plain, columns.values()), strict=True)]


def _regression(result: RegressionResult) -> dict[str, Any]:
    numbers = ("intercept", "intercept_sd", "residual_sd", "objective", "rmse", "variance_explained")
    low, high = result.interval.T
    found = {
        "n": result.adjustment.rows,
        "iterations": result.iterations,
        **{name: _plain(getattr(result, name)) for name in numbers},
        "coefficients": _records(
            result.names, mean=result.mean, sd=result.sd, pip=result.pip, lfsr=result.lfsr, low=low, high=high
        ),
        "covariates": _records(result.adjustment.covariates.names, mean=result.covariate_mean, sd=result.covariate_sd),
        "credible_sets": [[result.names[index] for index in members] for members in result.credible_sets],
        "values": {name: _plain(value) for name, value in result.values.items()},
    }
    if cv := result.cross_validation:
        scores = {name: _plain(getattr(cv, name)) for name in ("rmse", "rmse_error", "variance_explained")}
        found["cross_validation"] = Record(folds=cv.folds, **scores)
    if result.prediction:
        found |= {
            "predictions": _plain(result.prediction.values),
            "prediction_intervals": _plain(result.prediction.intervals),
        }
    return found


def _evidence(row: Compared) -> dict[str, Any]:
    result = row.result
    summary = np.full((len(result.names), 5), np.nan) if result.summary is None else result.summary
    return {
        "ln_z": _plain(result.ln_z),
        "ln_z_error": _plain(result.error),
        "ln_z_error_range": _plain(result.error_range),
        "verdict": result.verdict,
        "parameters": _records(
            result.names, **dict(zip(("mean", "sd", "low", "median", "high"), summary.T, strict=True))
        ),
        "diagnostics": [
            Record(name=item.name, value=_plain(item.value), passed=item.passed) for item in result.diagnostics
        ],
        "values": {name: _plain(value) for name, value in result.values.items()},
        "probability": _plain(row.probability),
        "ln_bayes_factor": _plain(row.ln_bayes_factor),
        "ln_bayes_factor_error": _plain(row.error),
        "comparison": row.words,
    }


def summarise(
    runs: Sequence[Run], odds: Mapping[str, float], genomes: Mapping[str, Genome] | None = None
) -> list[Record]:
    """A run without a result has the same keys, with nothing in them. `genomes` are by table."""
    compared, found = {row.run.id: row for row in compare(runs, odds)}, []
    for run in runs:
        request, row = run.request, compared.get(run.id)
        record = Record(
            id=run.id,
            name=run.name,
            method=request.method,
            status=run.status,
            summary=headline(run),
            warnings=[*run.warnings, *(row.warnings if row else ())],
            seconds=run.seconds,
            seed=request.seed,
            options=dict(request.options),
            plugin=run.plugin,
            versions=run.versions,
            notes=run.notes,
        )
        if request.roles:
            record.update(
                dict.fromkeys(("n", "iterations", "intercept", "residual_sd", "objective")),
                coefficients=[],
                credible_sets=[],
            )
            record.update(_regression(run.regression) if run.regression else {}, response=request.roles.response)
            if genome := (genomes or {}).get(request.table):
                places = dict(
                    zip(genome.names, zip(genome.chromosomes, genome.positions.tolist(), strict=True), strict=True)
                )
                for coefficient in record["coefficients"]:
                    coefficient["chromosome"], coefficient["position"] = places.get(coefficient["name"], (None, None))
        else:
            record.update(
                model=model_name(run),
                prior_width=request.prior_width,
                ln_z=None,
                ln_z_error=None,
                verdict="refused",
                parameters=[],
            )
            record.update(_evidence(row) if row else {})
        found.append(record)
    return found
