"""The steps of a table that a copy needs in order to predict, as far as they quote nothing of its rows."""

import re
from itertools import takewhile

import numpy as np

from ashwood.api import Table, TableStep
from ashwood.models.syntax import TOKEN, TYPOGRAPHY
from ashwood.preparation.computing import definition
from ashwood.preparation.kinds import column_made_by
from ashwood.preparation.recoding import code_and_columns, column_and_items
from ashwood.records.results import HIDDEN_STEP, TableFacts
from ashwood.sessions.copies.categories import scant_columns
from ashwood.sessions.copies.model_text import screened_text
from ashwood.sessions.copies.public import public
from ashwood.tables.cells.numbers import to_number
from ashwood.tables.codes import is_customary
from ashwood.tables.names import find_column

PLAIN_SUMMARY = re.compile(r"\b(?:mean|sd)\(\s*(\w+|`[^`]+`)\s*\)")


def _quotes_nothing(step: TableStep, table: Table, may_summarise: bool) -> bool:
    has_text = any(token.lastgroup == "text" for token in TOKEN.finditer(step.text.translate(TYPOGRAPHY)))
    # A mean of all rows is public. One of some rows, as mean(x * (age > 90)) is, need not be.
    summarised = [find_column(table, name.strip("`")) for name in PLAIN_SUMMARY.findall(step.text)]
    is_plain = len(step.constants) == len(summarised) and all(summarised)
    made = {column_made_by(each).casefold() for each in takewhile(lambda each: each != step, table.steps)}
    is_plain &= made.isdisjoint(str(name).casefold() for name in summarised)
    if is_plain and summarised:
        is_plain = may_summarise and not scant_columns(table, list(filter(None, summarised)), np.arange(table.rows))
    unscreened = all(
        screened_text(step.text, each, keep_comments=False) == step.text for each in (table, table.source or table)
    )
    return not has_text and is_plain and unscreened


def _screened(step: TableStep, table: Table, may_summarise: bool) -> TableStep | None:
    match step.kind:
        case "transpose" | "stack" | "date-order":
            return public(step, text=step.text)
        case "missing-code":
            value = code_and_columns(step.text)[0]
            is_safe = value == "none" or is_customary(to_number(value, "point"))
            return public(step, text=step.text) if is_safe else None
        case "compute" if _quotes_nothing(step, table, may_summarise):
            return public(step, text=step.text, constants=step.constants)
        case "compute":
            return TableStep(HIDDEN_STEP, definition(step.text)[0])
        case "recode":
            return TableStep(HIDDEN_STEP, column_and_items(step.text)[0])
        case _:
            return None


def screened_facts(facts: TableFacts, table: Table | None, has_other_rows: bool) -> TableFacts:
    """Without a table, they come from a copy and were screened then.

    An exact mean stays only if it is of the rows that every fit used. Two that differ by a row would give that row.
    """
    if table is None:
        return public(facts, steps=facts.steps)
    may_summarise = not has_other_rows and all(
        step.kind in ("compute", "order", "date-order", "transpose") for step in facts.steps
    )
    return public(facts, steps=tuple(filter(None, (_screened(step, table, may_summarise) for step in facts.steps))))
