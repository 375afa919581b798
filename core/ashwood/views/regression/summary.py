"""The JSON keys of a regression."""

from itertools import pairwise
from typing import Any

import numpy as np

from ashwood.api import Genome
from ashwood.records.problems import RegressionProblem
from ashwood.records.results import Link, RegressionResult
from ashwood.views.json_values import Record, plain, records
from ashwood.views.regression.families import WORDS, ratios, round_times, surviving


def _with_link(found: dict[str, Any], result: RegressionResult, link: Link) -> dict[str, Any]:
    ratio, cv, new = WORDS[result.family].ratio.replace(" ", "_"), result.cross_validation, result.prediction
    for key, means, ends in (
        ("coefficients", result.mean, result.interval),
        ("covariates", result.covariate_mean, result.covariate_interval),
    ):
        for record, numbers in zip(found[key], plain(np.c_[ends, ratios(means, ends).T]), strict=True):
            record |= dict(zip(("low", "high", ratio, f"{ratio}_low", f"{ratio}_high"), numbers, strict=True))
    found["residual_sd"] = None
    if cv:
        found["cross_validation"] |= {name: plain(getattr(cv, name)) for name in ("loss", "loss_error", "concordance")}
    if result.family == "binary":
        return found | {"positive": link.levels[-1]}
    if result.family == "count":
        return found | {"dispersion": plain(link.dispersion)}
    found |= {"intercept": None, "intercept_sd": None}
    if result.family == "ordinal":
        names = [f"{low}|{high}" for low, high in pairwise(link.levels)]
        found |= {
            "levels": list(link.levels),
            "thresholds": records(names, mean=link.thresholds, sd=link.threshold_sds),
        }
        return found | ({"predictions": plain(new.probabilities)} if new and new.probabilities is not None else {})
    checks = [Record(name=name or None, p=plain(p)) for name, p in link.proportionality.items()]
    found |= {"positive": link.levels[-1], "proportionality": checks}
    found["baseline"] = Record(times=plain(link.times), survival=plain(np.exp(-link.hazards)))
    if new:
        times = round_times(link)
        found["survival_curves"] = Record(times=plain(times), survival=plain(surviving(link, new.values, times)))
    return found


def _of_result(result: RegressionResult) -> dict[str, Any]:
    numbers = ("intercept", "intercept_sd", "residual_sd", "objective", "rmse", "variance_explained")
    low, high = result.interval.T
    found: dict[str, Any] = {
        "n": result.adjustment.rows,
        "iterations": result.iterations,
        **{name: plain(getattr(result, name)) for name in numbers},
        "coefficients": records(
            result.names, mean=result.mean, sd=result.sd, pip=result.pip, lfsr=result.lfsr, low=low, high=high
        ),
        "covariates": records(result.adjustment.covariates.names, mean=result.covariate_mean, sd=result.covariate_sd),
        "variance_explained_in_sample": plain(result.fitted_explained),
        "family": result.family,
        "terms": records(tuple(result.term_pip), pip=np.array(list(result.term_pip.values()))),
        "groups": [Record(name=own.column, sd=plain(own.sd)) for own in result.adjustment.groupings],
        "credible_sets": [[result.names[index] for index in members] for members in result.credible_sets],
        "values": {name: plain(value) for name, value in result.values.items()},
    }
    for key, terms in (("coefficients", result.adjustment.predictors), ("covariates", result.adjustment.covariates)):
        for word, known in zip(("unit", "label"), result.table.about(terms), strict=True):
            for record in found[key] if known else ():
                record |= {word: known[record.name]} if record.name in known else {}
    if cv := result.cross_validation:
        scores = {name: plain(getattr(cv, name)) for name in ("rmse", "rmse_error", "variance_explained")}
        found["cross_validation"] = Record(folds=cv.folds, **scores)
    if result.prediction:
        found |= {
            "predictions": plain(result.prediction.values),
            "prediction_intervals": plain(result.prediction.intervals),
        }
    return _with_link(found, result, result.link) if result.link else found


def regression_keys(
    problem: RegressionProblem, result: RegressionResult | None, genome: Genome | None
) -> dict[str, Any]:
    found: dict[str, Any] = dict.fromkeys(("n", "iterations", "intercept", "residual_sd", "objective"))
    found |= {"coefficients": [], "credible_sets": []}
    found |= _of_result(result) if result else {}
    if genome:
        places = dict(zip(genome.names, zip(genome.chromosomes, genome.positions.tolist(), strict=True), strict=True))
        for coefficient in found["coefficients"]:
            coefficient["chromosome"], coefficient["position"] = places.get(coefficient["name"], (None, None))
    return found | {"response": problem.roles.response}
