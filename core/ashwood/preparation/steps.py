"""Takes a table through its steps. They are kept with it, beside the table that they began with."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ashwood.api import InputError, Table, TableStep
from ashwood.models.syntax import ModelError
from ashwood.preparation import computing, recoding, reshaping
from ashwood.preparation.kinds import TITLES, in_words
from ashwood.preparation.lists import present_columns
from ashwood.tables.codes import UnsettledCodesError

MOST_STEPS = 2000


def _changed(table: Table, step: TableStep, to_predict: bool) -> tuple[Table, TableStep]:
    constants = step.constants if to_predict else None
    match step.kind:
        case "filter":
            return computing.filtered(table, step, constants)
        case "compute":
            return computing.computed(table, step, constants)
        case "missing-code":
            return recoding.with_missing_code(table, step.text, to_predict), step
        case "date-order":
            return recoding.with_date_order(table, step.text), step
        case "recode":
            return recoding.recoded(table, step.text, to_predict), step
        case "order":
            return recoding.ordered(table, step.text, to_predict), step
        case "transpose":
            return reshaping.transposed(table), step
        case "stack":
            return reshaping.stacked(table, step.text), step
        case _:
            raise InputError(f"There is no such step. There are {', '.join(TITLES)}.")


def after_step(table: Table, step: TableStep, to_predict: bool = False) -> Table:
    """A table to predict may lack categories, and takes its summaries from the step."""
    try:
        changed, taken = _changed(table, step, to_predict)
    except UnsettledCodesError:
        raise
    except InputError as error:
        reason = f"{error.reason} (At character {error.place.column}.)" if isinstance(error, ModelError) else error
        raise InputError(f"{in_words(step)[:200]}: {reason}") from error
    return replace(changed, steps=(*table.steps, taken), source=table.source or table)


def _answers_about(step: TableStep, table: Table) -> bool:
    """Whether it says how to read cells that this table has."""
    if step.kind != "missing-code":
        return step.kind == "date-order"
    listed = recoding.code_and_columns(step.text)[1]
    return not listed or bool(present_columns(table, listed))


def with_steps(table: Table, steps: Iterable[TableStep], to_predict: bool = False) -> Table:
    """In the order given, but what says how to read a cell comes before anything that uses it."""
    waiting = [
        replace(step, text="none") if step.kind == "missing-code" and step.text.strip().lower() == "none" else step
        for step in steps
    ]
    if len(waiting) > MOST_STEPS:
        raise InputError(f"There are {len(waiting):,} steps; the limit is {MOST_STEPS:,}.")
    while waiting:
        place = next((index for index, step in enumerate(waiting) if _answers_about(step, table)), 0)
        table = after_step(table, waiting.pop(place), to_predict)
    return table


def with_other_steps(table: Table, steps: Sequence[TableStep]) -> Table:
    return with_steps(table.source or table, steps)
