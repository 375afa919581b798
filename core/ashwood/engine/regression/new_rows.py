"""Predicts a user's table: prepared as the fitted one was, and with no row out of its place."""

from dataclasses import replace
from typing import Any

import numpy as np

from ashwood.api import ImportSettings, InputError, Matrix, Notice, Table, listing
from ashwood.engine.regression.prediction import predict
from ashwood.records.problems import Roles
from ashwood.records.results import Prediction, RegressionResult, TableFacts
from ashwood.tables.codes import refuse_codes
from ashwood.tables.names import find_column, row_numbers


def _check_kinds(table: Table, fitted: TableFacts, numeric: list[str]) -> None:
    """A date's number of days means nothing as a plain number."""
    own = {name: match for name in numeric if (match := find_column(table, name))}
    for name, match in own.items() if table.dates or fitted.dates else ():
        if (
            (name in fitted.dates) != (match in table.dates)
            and match not in table.levels
            and not np.isnan(table.numbers(match)).all()
        ):
            kinds = ("plain numbers", "dates") if name in fitted.dates else ("dates", "plain numbers")
            raise InputError(f"In the table to predict, {name} holds {kinds[0]}, but the fit had {kinds[1]} there.")
    refuse_codes(table, list(own.values()))


def settings_to_predict(result: RegressionResult, settings: ImportSettings) -> ImportSettings:
    """A few new rows cannot show that NA or 007 is a category, so the fit's categories are read as they stand."""
    both = result.adjustment.predictors, result.adjustment.covariates
    names = result.table.verbatim if result.table.steps else [name for terms in both for name in terms.levels]
    names = [*names, *(own.column for own in result.adjustment.groupings if own.is_text)]
    verbatim: dict[str, Any] = dict.fromkeys(names, "verbatim")
    return replace(settings, types=settings.types | verbatim)


def _with_empty(table: Table, names: list[str]) -> Table:
    if not names:
        return table
    width = sum(block.shape[1] for block in table.blocks)
    return replace(
        table,
        names=(*table.names, *names),
        blocks=(*table.blocks, np.full((table.rows, len(names)), -1, np.int32)),
        order=np.r_[table.order, width + np.arange(len(names))],
        levels=table.levels | dict.fromkeys(names, ()),
    )


def predict_table(result: RegressionResult, roles: Roles, table: Table) -> Prediction:
    """One prediction for each row of the file, in its order. That of a blank or filtered row is empty."""
    both = result.adjustment.predictors, result.adjustment.covariates
    if result.table.steps or table.levels:  # Plain arrays need not wait for pandas to load.
        from ashwood.preparation.new_rows import like_the_fit

        table = like_the_fit(table, result.table, [name for terms in both for name in terms.columns])
    _check_kinds(table, result.table, [name for terms in both for name in terms.columns if name not in terms.levels])
    # The user never asked for these categories, so new rows need not have them.
    absent = [name for name in both[0].levels if roles.predictors is None and not find_column(table, name)]
    found = predict(result, roles, _with_empty(table, absent))
    if absent:
        found = replace(found, warnings=(Notice("absent_categories", {"columns": listing(absent)}), *found.warnings))
    other_units = [name for name, unit in result.table.units.items() if table.units.get(name, unit) != unit]
    warnings = (*found.warnings, *([Notice("other_units", {"columns": listing(other_units)})] if other_units else []))
    if table.source_rows is None:
        return replace(found, warnings=warnings)

    def in_place(values: Matrix) -> Matrix:
        placed = np.full((table.source_length, *values.shape[1:]), np.nan)
        placed[table.source_rows] = values
        return placed

    empty = np.setdiff1d(np.arange(table.source_length), table.source_rows)
    warnings = (*warnings, Notice("not_predicted", {"rows": row_numbers(empty)}))
    chances = None if found.probabilities is None else in_place(found.probabilities)
    return Prediction(in_place(found.values), in_place(found.intervals), warnings, chances)
