"""Which categories and columns describe so few rows that they must be hidden."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ashwood.api import Indices, Matrix, Table
from ashwood.tables.names import loose
from ashwood_algorithms.regression.designs import Columns

LEAST_ROWS = 5
MOST_CATEGORIES = 12  # With more, a column is a grouping.
FIRST_ROWS = 200  # These settle most columns.
WORD_START = r"(?:^|[\W_\d]|(?<=[a-z])(?=[A-Z]))"
WORD_END = r"(?i:s?[\W_]?(?:id|no|nr|num|number|code|key|name|initials)?)[\W_]*$"
NAMES_PEOPLE = re.compile(
    rf"{WORD_START}(?i:patient|pat|pt|subject|u?subj|participant|person|individual|respondent|volunteer|mrn|surname)"
    rf"{WORD_END}|^(?i:[ip]?id|initials|(?:(?:first|last|full|family)[\W_]?)?name)$"
)
# These also name ordinary categories, such as arm_id or student, which have few.
MAY_NAME_A_GROUPING = re.compile(
    rf"{WORD_START}(?i:[ifps]?id|donor|child|pupil|student|employee|customer|client|user|household|family|animal|mouse"
    rf"|rat|sample|specimen){WORD_END}"
)

_people: WeakKeyDictionary[Table, list[str]] = WeakKeyDictionary()


class Use(NamedTuple):
    """A column as one run divides its rows by it."""

    column: str
    counts: dict[str, int]  # Of rows. A category that only one person has counts as one row.
    is_grouping: bool

    @property
    def may_show_spread(self) -> bool:
        """The spread of a few categories would give away the odd one."""
        many = len(self.counts) >= LEAST_ROWS
        return many or (len(self.counts) > 1 and min(self.counts.values()) >= LEAST_ROWS)


def identifies(table: Table, column: str) -> bool:
    """By its name, or its place among the row labels."""
    if column in table.labels or NAMES_PEOPLE.search(column):
        return True
    return bool(MAY_NAME_A_GROUPING.search(column)) and len(np.unique(table.numbers(column))) >= LEAST_ROWS


def use_of(table: Table, column: str, rows: Indices) -> Use:
    values = table.numbers(column)
    rows = rows[~np.isnan(values[rows])]
    _, first, level, sizes = np.unique(values[rows], return_index=True, return_inverse=True, return_counts=True)
    for people in (table.numbers(name)[rows] for name in _columns_of_people(table) if name != column):
        has_others = np.bincount(level, people != people[first][level], len(sizes)) > 0
        sizes = np.where(has_others, sizes, 1)
    counts = {table.cell(row, column): int(size) for row, size in zip(rows[first], sizes, strict=True)}
    return Use(column, counts, identifies(table, column) or len(counts) > MOST_CATEGORIES)


def _columns_of_people(table: Table) -> list[str]:
    if table not in _people:
        named = (name for name in table.names if NAMES_PEOPLE.search(name))
        _people[table] = [name for name in named if len(np.unique(table.numbers(name))) > 2]
    return _people[table]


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


def rows_that_differ(values: Matrix) -> Indices:
    """From each column's commonest value, and counted only as far as LEAST_ROWS. With too few values, 1."""
    ordered, present = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    commonest = np.ones(values.shape[1], np.int64)
    # A value that all but a few rows share comes within the first few in order.
    for candidate in ordered[:LEAST_ROWS]:
        commonest = np.maximum(commonest, np.count_nonzero(values == candidate, axis=0))
    differing = np.where(commonest > 1, np.minimum(present - commonest, LEAST_ROWS), LEAST_ROWS)
    return np.where(present < LEAST_ROWS, 1, differing)


def scant_columns(table: Table, names: list[str], rows: Indices) -> set[str]:
    """Numeric columns in which only a few rows have a value, or differ from the rest, as with a rare variant.

    Such a column's mean, and its effect, belong to those few rows.
    """
    for some in (rows[:FIRST_ROWS], rows):
        indices = [table.positions[name] for name in names]
        stored = Columns(table.blocks, table.places[0][indices], table.places[1][indices], some)
        counts = (count for group in stored.column_groups() for count in rows_that_differ(stored.raw(group)))
        names = [name for name, count in zip(names, counts, strict=True) if count < LEAST_ROWS]
    return set(names)
