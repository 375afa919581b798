"""Fits each fold from the table itself, so that no preparation has seen the held-out rows."""

import hashlib
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from ashwood.api import Indices, InputError, Notice, Progress, Steps, Table, Vector
from ashwood.engine.execution.job import Job
from ashwood.engine.regression.fitting import fit
from ashwood.engine.regression.prediction import predict
from ashwood.engine.regression.preparation import prepare
from ashwood.engine.regression.units import in_user_units
from ashwood.records.problems import RegressionProblem
from ashwood.records.results import CrossValidation, RegressionResult


def _held_out(
    job: Job, problem: RegressionProblem, table: Table, split: tuple[Indices, Indices]
) -> Steps[tuple[Vector, str]]:
    try:
        prepared = yield from prepare(table, problem.roles, job.method, job.request.seed, split[0])
        found = yield from fit(job, problem, prepared)
    except InputError as error:
        raise InputError(f"In a fold of the cross-validation: {error}") from error
    return predict(in_user_units(prepared, found), problem.roles, table, split[1]).values, found.status


def cross_validate(
    job: Job, problem: RegressionProblem, result: RegressionResult
) -> Steps[tuple[RegressionResult, list[Notice]]]:
    """The folds depend only on the seed and the rows, so every solver gets the same ones."""
    seen, count = result.observed, problem.folds
    assert seen
    if count > len(seen.rows):
        raise InputError(f"{count:,} folds need at least as many rows, and there are {len(seen.rows):,}.")
    fold = np.random.default_rng([job.request.seed, 5]).permutation(len(seen.rows)) % count
    splits = [(seen.rows[fold != index], seen.rows[fold == index]) for index in range(count)]
    held_out, statuses = np.empty(len(fold)), []
    # An earlier run saw every row, so starting from it could leak the held-out ones.
    if problem.earlier:
        raise InputError("Cross-validation cannot start from an earlier run, which has seen the held-out rows.")
    with closing(job.executor.map(partial(_held_out, job.on(None), problem), job.table, splits)) as finished:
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
        about = np.average(seen.observed, weights=weights) if result.adjustment.intercept else 0.0
        explained = float(1 - squares.sum() / (weights @ (seen.observed - about) ** 2))
    key = hashlib.sha256(np.r_[fold, seen.observed, weights].tobytes()).hexdigest()[:16]
    unsettled = sum(status != "converged" for status in statuses)
    warnings = [Notice("folds_not_converged", {"count": unsettled, "folds": count})] if unsettled else []
    validation = CrossValidation(key, by_fold, rmse, error, explained)
    return replace(result, observed=replace(seen, held_out=held_out), cross_validation=validation), warnings
