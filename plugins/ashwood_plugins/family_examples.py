"""A simulated study for each family of response. Each has the same 20 markers of pure noise."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ashwood.api import Example, ExampleData, ExampleRun, Table, TableReader, Truth, Vector

ROWS = 400
RATINGS = ("none", "mild", "moderate", "severe")
EFFECTS = {"age": 0.05, "smoker": 0.9, "dose": -0.03}

type Response = Callable[[Vector, np.random.Generator], tuple[dict[str, Any], ExampleData]]


def _binary(eta: Vector, rng: np.random.Generator) -> tuple[dict[str, Any], ExampleData]:
    return {"status": np.where(eta + rng.logistic(size=ROWS) > 0.7, "case", "control")}, ExampleData()


def _ordinal(eta: Vector, rng: np.random.Generator) -> tuple[dict[str, Any], ExampleData]:
    pain = np.array(RATINGS)[np.digitize(eta + rng.logistic(size=ROWS), [-1.2, 0.3, 1.8])]
    return {"pain": pain}, ExampleData(family="ordinal")


def _counts(eta: Vector, rng: np.random.Generator) -> tuple[dict[str, Any], ExampleData]:
    years = rng.uniform(0.5, 4, ROWS).round(1)
    visits = rng.poisson(years * np.exp(eta) * rng.gamma(2, 0.5, ROWS))
    return {"visits": visits, "years": years}, ExampleData(family="count", exposure="years")


def _survival(eta: Vector, rng: np.random.Generator) -> tuple[dict[str, Any], ExampleData]:
    relapse, end = 40 * (rng.exponential(size=ROWS) / np.exp(eta)) ** 0.8, rng.uniform(12, 72, ROWS)
    columns = {"months": np.ceil(np.minimum(relapse, end)), "relapsed": relapse < end}
    return columns, ExampleData(family="survival", event="relapsed")


def _study(respond: Response, _: TableReader) -> ExampleData:
    rng = np.random.default_rng(3)
    predictors = {
        "age": rng.normal(55, 12, ROWS).round(),
        "smoker": rng.random(ROWS) < 0.35,
        "dose": rng.integers(0, 60, ROWS),
    }
    eta = np.sum([effect * (predictors[name] - predictors[name].mean()) for name, effect in EFFECTS.items()], axis=0)
    markers = {f"marker{number}": rng.standard_normal(ROWS).round(2) for number in range(1, 21)}
    columns, data = respond(eta, rng)
    table, truth = Table.from_columns(columns | predictors | markers), Truth(EFFECTS | dict.fromkeys(markers, 0.0))
    return replace(data, table=table, response=table.names[0], runs=(ExampleRun("auto", folds=5),), truth=truth)


def family_examples() -> list[Example]:
    about = f"{ROWS} simulated patients. Age, smoking and the dose matter, and 20 markers do not."
    return [
        Example(key, label, f"{about} {hint}", partial(_study, respond))
        for key, label, hint, respond in (
            ("binary", "Yes or no: who is a case?", "The Fit page has the ROC curve and the calibration.", _binary),
            ("ordinal", "Ratings: how bad is the pain?", "An odds ratio above 1 means worse pain.", _ordinal),
            ("count", "Counts: visits in a year", "The years observed are the exposure.", _counts),
            ("survival", "Survival: months to a relapse", "The Fit page has the survival curves.", _survival),
        )
    ]
