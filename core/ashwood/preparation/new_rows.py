"""Prepares a table to predict as the fitted one was."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ashwood.api import InputError, Table, TableStep, listing
from ashwood.models.syntax import parse_expression
from ashwood.preparation import computing, recoding, reshaping
from ashwood.preparation.expressions import columns_in
from ashwood.preparation.kinds import column_made_by, in_words, own_steps
from ashwood.preparation.lists import present_columns
from ashwood.preparation.steps import after_step, with_steps
from ashwood.records.results import HIDDEN_STEP, TableFacts
from ashwood.tables.cells.categories import as_truth
from ashwood.tables.columns import as_written
from ashwood.tables.editing import with_columns, without_columns
from ashwood.tables.names import find_column


def _needs(table: Table, step: TableStep) -> tuple[str, list[str]]:
    """The column that a step makes, and the names that it uses."""
    match step.kind:
        case "filter":
            return "", list(columns_in(parse_expression(step.text), table))
        case "compute":
            name, node = computing.definition(step.text)
            return name, list(columns_in(node, table))
        case "recode" | "order":
            name = recoding.column_and_items(step.text)[0]
            return name, [name]
        case _:
            return "", []


def _has_that_shape(table: Table, step: TableStep, wanted: Sequence[str]) -> bool:
    """New rows may come in the form that the fitted table had only after this step."""
    if step.kind == "stack":
        key, _, listed = reshaping.stack_parts(step.text)
        return bool(find_column(table, key)) or not present_columns(table, listed)
    return step.kind == "transpose" and any(find_column(table, name) for name in wanted)


def _with_truths(table: Table, names: Sequence[str]) -> Table:
    """A few rows may have only Y, which alone could be a category."""
    found = {}
    for own in filter(None, (find_column(table, name) for name in names)):
        if own in table.levels:
            text = as_written(table, own)
            if truth := as_truth(text._replace(levels=[*text.levels, "no", "yes"])):
                found[own] = truth
    return with_columns(table, found) if found else table


def _has(table: Table, name: str, with_values: bool) -> bool:
    """A form for new rows may have the response's column, empty."""
    own = find_column(table, name)
    return bool(own and not (with_values and np.isnan(table.numbers(own)).all()))


def _check_dates(table: Table, names: Sequence[str]) -> None:
    for name in filter(None, (find_column(table, name) for name in names)):
        if name not in table.dates and name not in table.levels and _has(table, name, with_values=True):
            raise InputError(f"In the table to predict, {name} holds plain numbers, but the fit had dates there.")


def like_the_fit(table: Table, fitted: TableFacts, wanted: Sequence[str]) -> Table:
    """`wanted` are the columns that the fit uses. Steps that the table has had already are not repeated."""
    summaries = {(step.kind, step.text): step for step in fitted.steps if step.constants}
    if table.source and any(summaries.get((step.kind, step.text), step) != step for step in own_steps(table)):
        # It was centred on its own mean, say, and not on the fit's.
        steps = [summaries.get((step.kind, step.text), step) for step in own_steps(table)]
        table = with_steps(table.source, steps, to_predict=True)
    done = [(step.kind, step.text) for step in table.steps]
    obstacles: dict[str, str] = {}
    if table.undecided_dates and fitted.date_order:
        note = f"The dates in {listing(table.undecided_dates)} were read {fitted.date_order}, as those of the fit were."
        table = recoding.with_date_order(replace(table, notes=(*table.notes, note)), fitted.date_order)
    table = _with_truths(table, fitted.truths)
    remade = {column_made_by(step) for step in table.steps}
    for step in fitted.steps:
        if (step.kind, step.text) in done:
            done.remove((step.kind, step.text))
        elif step.kind == HIDDEN_STEP:
            obstacles[step.text] = f"This copy of the session does not say how {step.text} was made."
            table = without_columns(table, [find_column(table, step.text) or ""])
        elif not _has_that_shape(table, step, wanted):
            made, used = _needs(table, step)
            absent = [name for name in used if not _has(table, name, with_values=step.kind == "filter")]
            if not absent:
                _check_dates(table, [name for name in used if name in fitted.dates_at_first and name not in remade])
                remade.add(made)
                table = after_step(table, step, to_predict=True)
            elif step.kind == "filter":
                note = f"The step {in_words(step)} was not applied, for want of {listing(absent)}."
                table = replace(table, notes=(*table.notes, note))
            elif step.kind == "compute":
                obstacles[made] = (
                    obstacles.get(absent[0])
                    or f"The table to predict lacks {listing(absent)}, from which {made} is computed."
                )
                if made in used:  # What the table has under that name is only the raw material.
                    table = without_columns(table, [find_column(table, made) or ""])
    if lacked := [name for name in wanted if name in obstacles and not find_column(table, name)]:
        raise InputError(obstacles[lacked[0]])
    return table
