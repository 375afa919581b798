"""A regression problem from its table to its result."""

from dataclasses import replace

import numpy as np

from ashwood.api import Fit, Indices, Notice, Steps, Table, listing
from ashwood.engine.execution.job import Conclusion, Job
from ashwood.engine.execution.recorder import Recorder
from ashwood.engine.registry.contract import notices_in
from ashwood.engine.regression import units
from ashwood.engine.regression.columns import expand
from ashwood.engine.regression.cross_validation import cross_validate
from ashwood.engine.regression.fitting import fit
from ashwood.engine.regression.preparation import Prepared, prepare
from ashwood.records.problems import RegressionProblem, Roles
from ashwood.records.results import RegressionResult
from ashwood.tables.names import row_numbers


def _of_tails(table: Table, prepared: Prepared, found: Fit) -> list[Notice]:
    """One line for each thing that was done."""
    if not (tails := found.tails):
        return []

    def about(rows: Indices) -> dict[str, str | int | float]:
        return {"count": len(rows), "rows": row_numbers(table.in_source(prepared.rows[rows]))}

    def names(columns: Indices) -> str:
        return listing([prepared.adjustment.predictors.names[index] for index in prepared.kept[columns]])

    notices = [Notice("heavy_tails", {"dof": tails.dof})] if tails.dof < np.inf else []
    notices += [Notice("tail_is_signal")] if tails.is_signal else []
    notices += [Notice("outliers", about(tails.outliers))] if len(tails.outliers) else []
    if len(tails.spurious):
        notices.append(Notice("spurious_calls", {"columns": names(tails.spurious)}))
    if len(tails.fragile):
        notices.append(Notice("fragile_calls", {"columns": names(tails.fragile)} | about(tails.carriers)))
    return notices


def _of_columns(result: RegressionResult) -> list[Notice]:
    terms = result.adjustment.predictors
    notices = [
        Notice("grouped", {"column": own.column, "count": len(own.groups), "sd": own.sd})
        for own in result.adjustment.groupings
    ]
    whole = [name for name in result.term_pip if name not in terms.baselines]
    return [*notices, Notice("categories", {"columns": listing(whole)})] if whole else notices


def _noise_warnings(prepared: Prepared, result: RegressionResult) -> list[Notice]:
    if not (known := prepared.data.known_sigma) or result.link:
        return []
    ratio = float(result.rmse / (known * prepared.data.y_scale))
    # A fifth over the stated errors is allowed, and three standard errors of the ratio.
    is_plausible = ratio < 1.2 + 3 / np.sqrt(2 * prepared.data.dof)
    return [] if is_plausible else [Notice("residuals_exceed_errors", {"ratio": ratio})]


def _of_family(
    table: Table, roles: Roles, prepared: Prepared, result: RegressionResult
) -> tuple[RegressionResult, list[Notice]]:
    from ashwood.engine.regression.families.finishing import about_the_family, about_the_spread, checked_for_proportion

    assert prepared.linearised
    notices = about_the_family(result, roles.response, roles.event)
    notices += about_the_spread(prepared.linearised, result, table.in_source(prepared.rows))
    notices += [
        Notice("one_outcome_a_group", {"column": own.column})
        for own in prepared.groups
        if not any(own is other for other in prepared.with_levels)
    ]
    if result.family != "survival":
        return result, notices
    terms = result.adjustment.predictors, result.adjustment.covariates
    predictors, covariates = (expand(table, own, prepared.rows).columns for own in terms)
    result, doubts = checked_for_proportion(result, predictors.beside(covariates))
    return result, [*doubts, *notices]


def solve_regression(job: Job, problem: RegressionProblem, recorder: Recorder) -> Steps[Conclusion]:
    assert job.table
    prepared = yield from prepare(job.table, problem.roles, job.method, job.request.seed)
    recorder.use_units(prepared.kept, units.to_user_scale(prepared), units.objective_shift(prepared))
    recorder.use_interim(lambda coefficients: units.in_user_units(prepared, Fit(coefficients)))
    found = yield from fit(job, problem, prepared)
    found = replace(found, iterations=recorder.iterations) if found.iterations is None else found
    result = recorder.interim = units.in_user_units(prepared, found)
    warnings = notices_in(found)
    if found.status != "converged" and not warnings:
        warnings.append(Notice("not_converged", {"status": found.status}))
    status = found.status
    if prepared.linearised:
        result, more = _of_family(job.table, problem.roles, prepared, result)
        warnings += more
        if not prepared.linearised.is_settled:
            status, warnings = "limit", [Notice("family_unsettled"), *warnings]
    warnings += [
        *_noise_warnings(prepared, result),
        *prepared.notices,
        *_of_columns(result),
        *_of_tails(job.table, prepared, found),
    ]
    if problem.folds:
        result, more = yield from cross_validate(job, problem, prepared, result)
        warnings += more
    return Conclusion(status, tuple(warnings), result)
