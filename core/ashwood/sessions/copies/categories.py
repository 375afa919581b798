"""Which categories and columns describe so few rows that they must be hidden."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ashwood.api import Indices, Matrix, Table
from ashwood.records.names import loose
from ashwood_algorithms.regression.designs import Columns

LEAST_ROWS = 5
MOST_CATEGORIES = 12  # With more, a column is a grouping.
FIRST_ROWS = 200  # These settle most columns.
NAMES_A_GROUPING = re.compile(
    r"(?:^|[\W_\d]|(?<=[a-z])(?=[A-Z]))(?i:[ifps]?id|mrn|name|(?:patient|pat|subject|subj|participant|person|individual"
    r"|respondent|volunteer|donor|child|pupil|student|employee|customer|client|user|household|family|animal|mouse|rat"
    r"|sample|specimen)s?(?:[\W_]?id)?)(?i:[\W_]?(?:no|nr|num|number|code|key))?[\W_]*$"
)


class Use(NamedTuple):
    """A column as one run divides its rows by it."""

    column: str
    counts: dict[str, int]
    is_grouping: bool

    @property
    def may_show_spread(self) -> bool:
        """The spread of a few categories would give away the odd one."""
        many = len(self.counts) >= LEAST_ROWS
        return many or (len(self.counts) > 1 and min(self.counts.values()) >= LEAST_ROWS)


def use_of(table: Table, column: str, rows: Indices, is_grouping: bool = False) -> Use:
    values = table.numbers(column)
    rows = rows[~np.isnan(values[rows])]
    _, first, sizes = np.unique(values[rows], return_index=True, return_counts=True)
    counts = {table.cell(row, column): int(size) for row, size in zip(rows[first], sizes, strict=True)}
    named_so = column in table.labels or bool(NAMES_A_GROUPING.search(column))
    return Use(column, counts, is_grouping or named_so or len(counts) > MOST_CATEGORIES)


def _hidden(uses: list[Use]) -> set[str]:
    """The rare categories, and then the next smallest, until in every run the hidden ones are at least two and
    have enough rows between them. One alone would follow from the totals and the others.
    """
    hidden = {level for use in uses for level, count in use.counts.items() if count < LEAST_ROWS or use.is_grouping}
    while True:
        for use in uses:
            own = [count for level, count in use.counts.items() if level in hidden]
            others = [level for level in use.counts if level not in hidden]
            if own and others and (len(own) < 2 or sum(own) < LEAST_ROWS):
                hidden.add(min(others, key=use.counts.__getitem__))
                break
        else:
            return hidden


def shown_categories(uses: Iterable[Use], groupings: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """By column name, and the same for all runs and tables, since one could otherwise show what another hides."""
    by_column: dict[str, list[Use]] = {}
    for use in uses:
        if use not in (own := by_column.setdefault(use.column, [])):
            own.append(use)
    named, shown = set(map(loose, groupings)), {}
    for column, own in by_column.items():
        is_grouping = loose(column) in named or any(use.is_grouping for use in own)
        levels = dict.fromkeys(level for use in own for level in use.counts)
        hidden = set(levels) if is_grouping else _hidden(own)
        shown[column] = tuple(level for level in levels if level not in hidden)
    return shown


type Shown = Mapping[str, tuple[str, ...]]


def _rows_that_differ(values: Matrix) -> Indices:
    """From each column's commonest value, and counted only as far as LEAST_ROWS. With too few values, 1."""
    ordered, present = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    commonest = np.ones(values.shape[1], np.int64)
    # A value that all but a few rows share comes within the first few in order.
    for candidate in ordered[:LEAST_ROWS]:
        commonest = np.maximum(commonest, np.count_nonzero(values == candidate, axis=0))
    differing = np.where(commonest > 1, np.minimum(present - commonest, LEAST_ROWS), LEAST_ROWS)
    return np.where(present < LEAST_ROWS, 1, differing)


def stored_columns(table: Table, names: Iterable[str], rows: Indices) -> Columns:
    indices = [table.positions[name] for name in names]
    return Columns(table.blocks, table.places[0][indices], table.places[1][indices], rows)


def scant_columns(table: Table, names: list[str], rows: Indices, constant_too: bool) -> set[str]:
    """Numeric columns in which only a few rows have a value, or differ from the rest, as with a rare variant.

    Such a column's mean, and its effect, belong to those few rows.
    """
    for some in (rows[:FIRST_ROWS], rows):
        stored = stored_columns(table, names, some)
        counts = np.concatenate([np.zeros(0), *(_rows_that_differ(stored.raw(piece)) for piece in stored.pieces())])
        few = {name: count for name, count in zip(names, counts, strict=True) if count < LEAST_ROWS}
        names = list(few)
    return {name for name, count in few.items() if count or constant_too}
