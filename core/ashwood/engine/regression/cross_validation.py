"""Fits each fold from the table itself, so that no preparation has seen the held-out rows."""

import hashlib
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ashwood.api import Indices, InputError, Notice, Progress, Steps, Table, Vector
from ashwood.engine.execution.job import Job
from ashwood.engine.registry.isolation import MethodError
from ashwood.engine.regression.fitting import fit
from ashwood.engine.regression.prediction import predict
from ashwood.engine.regression.preparation import Prepared, prepare
from ashwood.engine.regression.units import in_user_units
from ashwood.records.problems import RegressionProblem
from ashwood.records.results import CrossValidation, Observed, RegressionResult
from ashwood.tables.outcomes import outcomes_of


class HeldOut(NamedTuple):
    predictions: Vector
    status: str
    failure: str = ""
    chances: Vector | float = np.nan  # That they gave to each observed rating.


def _held_out(job: Job, problem: RegressionProblem, table: Table, split: tuple[Indices, Indices]) -> Steps[HeldOut]:
    try:
        prepared = yield from prepare(table, problem.roles, job.method, job.request.seed, split[0])
        found = yield from fit(job, problem, prepared)
    except (InputError, MethodError) as error:
        return HeldOut(np.full(len(split[1]), np.nan), "failed", str(error))
    result = in_user_units(prepared, found)
    predicted = predict(result, problem.roles, table, split[1])
    if predicted.probabilities is None:
        return HeldOut(predicted.values, found.status)
    # A rating that only the held-out rows have gets the chance of half a row.
    ratings = outcomes_of(table, problem.roles, job.method.families).values
    own, every = np.unique(ratings[split[0]]), np.unique(ratings[np.r_[*split]])
    matches = ratings[split[1], None] == own
    chances = np.where(matches.any(axis=1), np.vecdot(predicted.probabilities, matches), 0.5 / len(split[0]))
    return HeldOut(predicted.probabilities @ (np.searchsorted(every, own) + 1), found.status, chances=chances)


def _joined(one: Indices, other: Indices) -> Indices:
    """The finest division of the rows that splits no part of either."""
    from scipy import sparse
    from scipy.sparse import csgraph

    links = sparse.coo_array((np.ones(len(one)), (one, len(one) + other)), (2 * len(one),) * 2)
    return np.unique(csgraph.connected_components(links, directed=False)[1][one], return_inverse=True)[1]


def _folds(prepared: Prepared, count: int, seed: int) -> Indices:
    """Identical rows stay together, and so do groups. Of crossed groupings, only the one with most levels can."""
    units = np.unique(prepared.first_copies, return_inverse=True)[1]
    for index, groups in enumerate(prepared.groups):
        sizes = np.bincount(joined := _joined(units, groups.codes))
        if not index or (len(sizes) >= count and sizes.max() <= len(units) / 2):
            units = joined
    if count > len(sizes := np.bincount(units)):
        kind = (
            f"groups of {prepared.groups[0].column}"
            if prepared.groups
            else "rows"
            if len(sizes) == len(units)
            else "different rows"
        )
        raise InputError(f"{count:,} folds need at least as many {kind}, and there are {len(sizes):,}.")
    outcomes = prepared.outcomes
    strata = np.bincount(units, outcomes.values if outcomes.events is None else outcomes.events) * bool(
        prepared.linearised
    )
    # Dealt out in this order, the folds get about the same number of rows and of each outcome.
    order = np.lexsort((np.random.default_rng([seed, 5]).permutation(len(sizes)), -sizes, strata / sizes))
    return np.argsort(order)[units] % count


@np.errstate(all="ignore")  # A diverged fit may overflow.
def _scores(fold: Indices, observed: Vector, held_out: Vector, weights: Vector, intercept: bool) -> CrossValidation:
    squares, places = weights * (held_out - observed) ** 2, np.unique(fold, return_inverse=True)[1]
    by_fold, rmse = np.bincount(places, squares) / np.bincount(places), float(np.sqrt(squares.mean()))
    error = float(by_fold.std(ddof=1) / np.sqrt(len(by_fold)) / (2 * rmse))
    about = np.average(observed, weights=weights) if intercept else 0.0
    explained = float(1 - squares.sum() / (weights @ (observed - about) ** 2))
    key = hashlib.sha256(np.r_[fold, observed, weights].tobytes()).hexdigest()[:16]
    return CrossValidation(key, by_fold, rmse, error, explained)


def _with_loss(
    validation: CrossValidation, family: str, fold: Indices, seen: Observed, chances: Vector
) -> CrossValidation:
    from ashwood.engine.regression.families.predicting import held_out_concordance, losses

    own, places = losses(family, seen, chances), np.unique(fold, return_inverse=True)[1]
    by_fold = np.bincount(places, own) / np.bincount(places)
    if family == "survival":  # A hazard is no prediction of a time.
        validation = replace(
            validation, squared_errors=by_fold * np.nan, rmse=np.nan, rmse_error=np.nan, variance_explained=np.nan
        )
    return replace(
        validation,
        key=f"{validation.key} {family}",
        losses=by_fold,
        loss=float(own.mean()),
        loss_error=float(by_fold.std(ddof=1) / np.sqrt(len(by_fold))),
        concordance=np.nan if family == "count" else held_out_concordance(seen),
    )


def cross_validate(
    job: Job, problem: RegressionProblem, prepared: Prepared, result: RegressionResult
) -> Steps[tuple[RegressionResult, list[Notice]]]:
    """The folds depend only on the seed and the rows, so every solver gets the same ones."""
    seen, count = result.observed, problem.folds
    assert seen
    fold = _folds(prepared, count, job.request.seed)
    splits = [(seen.rows[fold != index], seen.rows[fold == index]) for index in range(count)]
    (held_out, chances), endings = np.empty((2, len(fold))), dict[int, HeldOut]()
    # An earlier run saw every row, so starting from it could leak the held-out ones.
    if problem.earlier:
        raise InputError("Cross-validation cannot start from an earlier run, which has seen the held-out rows.")
    with closing(job.executor.map(partial(_held_out, job.on(None), problem), job.table, splits)) as finished:
        for item in finished:
            if item:
                held_out[fold == item[0]], endings[item[0]] = item[1].predictions, item[1]
                chances[fold == item[0]] = item[1].chances
            yield Progress(stage="Cross-validating", fraction=len(endings) / count)
    failed = sorted(index for index, ending in endings.items() if ending.status == "failed")
    unsettled = sum(ending.status not in ("converged", "failed") for ending in endings.values())
    warnings = [Notice("folds_not_converged", {"count": unsettled, "folds": count})] if unsettled else []
    if failed:
        warnings.append(
            Notice("folds_failed", {"count": len(failed), "folds": count, "cause": endings[failed[0]].failure})
        )
    if count - len(failed) < 2:
        return result, warnings
    scored = ~np.isin(fold, failed)
    validation = _scores(
        fold[scored], seen.observed[scored], held_out[scored], prepared.weights[scored], result.adjustment.intercept
    )
    if result.link:
        events = None if seen.events is None else seen.events[scored]
        part = replace(
            seen, rows=seen.rows[scored], observed=seen.observed[scored], held_out=held_out[scored], events=events
        )
        validation = _with_loss(validation, result.family, fold[scored], part, chances[scored])
    result = replace(result, observed=replace(seen, held_out=held_out), cross_validation=validation)
    if np.isnan(result.variance_explained) and not result.link:  # The solver had no estimate of its own.
        result = replace(result, variance_explained=max(validation.variance_explained, 0.0))
    return result, warnings
