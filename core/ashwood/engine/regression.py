"""Runs a solver on a table, with cross-validation if it is asked for."""

import hashlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ashwood.api import Fit, Indices, InputError, Progress, Steps, Table, Truth, Vector
from ashwood.engine import isolation, units
from ashwood.engine.executors import Executor
from ashwood.engine.plugin_host import Offer
from ashwood.engine.prediction import predict
from ashwood.engine.preparation import Prepared, prepare
from ashwood.records.requests import Request
from ashwood.records.results import CrossValidation, RegressionResult


class Task(NamedTuple):
    offer: Offer
    request: Request
    truth: Truth | None


def fit(
    table: Table, task: Task, rows: Indices | None = None, on_prepared: Callable[[Prepared], None] = lambda _: None
) -> Steps[tuple[Fit, Prepared]]:
    request = task.request
    assert request.roles
    prepared = yield from prepare(table, request.roles, task.offer, request.seed, rows)
    names, starts = prepared.adjustment.predictors.names, {}
    for key, known in (("truth", task.truth.coefficients if task.truth else {}), ("earlier", request.earlier)):
        if known and not known.keys().isdisjoint(names):
            starts[key] = np.array([known.get(names[index], 0.0) for index in prepared.kept]) / units.to_user_scale(
                prepared
            )
    on_prepared(prepared)
    found: Fit = yield from isolation.call(task.offer, replace(prepared.data, starts=starts), request.options)
    return found, prepared


def noise_warnings(prepared: Prepared, result: RegressionResult) -> list[str]:
    if not (known := prepared.data.known_sigma):
        return []
    ratio = result.rmse / (known * prepared.data.y_scale)
    if ratio < 1.2 + 3 / np.sqrt(2 * prepared.data.dof):
        return []
    return [
        f"The residuals are {ratio:.2g} times the stated errors, so the uncertainties are too small. If the "
        "errors are only relative, give 1/error^2 as weights instead."
    ]


def _held_out(task: Task, table: Table, split: tuple[Indices, Indices]) -> Steps[tuple[Vector, str]]:
    assert task.request.roles
    try:
        found, prepared = yield from fit(table, task, split[0])
    except InputError as error:
        raise InputError(f"In a fold of the cross-validation: {error}") from error
    return predict(units.in_user_units(prepared, found), task.request.roles, table, split[1]).values, found.status


def cross_validate(
    table: Table, task: Task, result: RegressionResult, executor: Executor
) -> Steps[tuple[RegressionResult, list[str]]]:
    """The folds depend only on the seed and the rows, so every solver gets the same ones."""
    seen, count = result.observed, task.request.folds
    assert seen
    if count > len(seen.rows):
        raise InputError(f"{count:,} folds need at least as many rows, and there are {len(seen.rows):,}.")
    fold = np.random.default_rng([task.request.seed, 5]).permutation(len(seen.rows)) % count
    splits = [(seen.rows[fold != index], seen.rows[fold == index]) for index in range(count)]
    held_out, statuses = np.empty(len(fold)), []
    # An earlier run saw every row, so starting from it could leak the held-out ones.
    if task.request.earlier:
        raise InputError("Cross-validation cannot start from an earlier run, which has seen the held-out rows.")
    with closing(executor.map(partial(_held_out, task), table, splits)) as finished:
        for item in finished:
            if item:
                held_out[fold == item[0]], status = item[1]
                statuses.append(status)
            yield Progress(stage="Cross-validating", fraction=len(statuses) / count)
    with np.errstate(all="ignore"):
        weights = seen.noise**-2
        squares = weights * (held_out - seen.observed) ** 2
        by_fold, rmse = np.bincount(fold, squares) / np.bincount(fold), float(np.sqrt(squares.mean()))
        error = float(by_fold.std(ddof=1) / np.sqrt(count) / (2 * rmse))
        about = np.average(seen.observed, weights=weights) * result.adjustment.intercept
        explained = float(1 - squares.sum() / (weights @ (seen.observed - about) ** 2))
    key = hashlib.sha256(np.r_[fold, seen.observed, weights].tobytes()).hexdigest()[:16]
    unsettled = sum(status != "converged" for status in statuses)
    warnings = [f"The fit did not converge in {unsettled} of the {count} folds."] * bool(unsettled)
    validation = CrossValidation(key, by_fold, rmse, error, explained)
    return replace(result, observed=replace(seen, held_out=held_out), cross_validation=validation), warnings
