"""What each column holds, in numbers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ashwood.api import Indices, InputError, Table, Vector
from ashwood.tables.codes import matches, suspected_codes
from ashwood.tables.columns import Text, as_written, floats

MOST_GROUPS = 200
NO_GROUP = "(missing)"
STATISTICS = ("mean", "sd", "min", "q1", "median", "q3", "max")


class Description(NamedTuple):
    """Of one column in one group."""

    name: str
    group: str
    present: int
    missing: int
    statistics: Vector  # As STATISTICS names them. NaN for text.
    categories: dict[str, int]  # In their own order.


def without_codes(table: Table, name: str) -> Vector:
    """A number that may be a missing code, and has not been settled, would spoil every summary."""
    values = floats(table, name)
    for code in suspected_codes(table, [name]).get(name, ()):
        values = np.where(matches(values, code), np.nan, values)
    return values


def groups_of(table: Table, name: str) -> Text:
    """Rows that have no value are a group too."""
    text = as_written(table, name)
    if (text.codes < 0).any():
        text = Text(np.where(text.codes < 0, len(text.levels), text.codes).astype(np.int32), [*text.levels, NO_GROUP])
    text = text.without_unused()
    if (count := len(text.levels)) > MOST_GROUPS:
        raise InputError(f"{name} has {count:,} different values, and there may be {MOST_GROUPS} groups at most.")
    return text


@np.errstate(all="ignore")
def statistics_of(values: Vector) -> Vector:
    """Of values that are all present. The quartiles are interpolated, as R's and NumPy's are."""
    if not len(values):
        return np.full(len(STATISTICS), np.nan)
    ordered = np.sort(values)
    quartiles = np.interp(np.arange(5) / 4 * (len(values) - 1), np.arange(len(values)), ordered)
    offsets = ordered - quartiles[2]  # So that a large offset costs no digits.
    return np.array([quartiles[2] + offsets.mean(), offsets.std(ddof=1) if len(values) > 1 else np.nan, *quartiles])


def _described(table: Table, name: str, groups: dict[str, Indices | slice]) -> list[Description]:
    values, found = without_codes(table, name), []
    levels = table.levels.get(name) or table.truth_words.get(name, ())
    for group, rows in groups.items():
        own = values[rows]
        present = own[~np.isnan(own)]
        counts = np.bincount(present.astype(np.int64), minlength=len(levels)).tolist() if levels else []
        categories = {level: count for level, count in zip(levels, counts, strict=True) if count}
        statistics = statistics_of(present[:0] if name in table.levels else present)
        found.append(Description(name, group, len(present), len(own) - len(present), statistics, categories))
    return found


def descriptions(
    table: Table, names: Sequence[str], by: str = "", report: Callable[[float], None] = lambda _: None
) -> list[Description]:
    groups: dict[str, Indices | slice] = {"": slice(None)}
    if by:
        text = groups_of(table, by)
        groups = {level: np.flatnonzero(text.codes == code) for code, level in enumerate(text.levels)}
    suspected_codes(table, names)  # All at once is quicker.
    found = []
    for done, name in enumerate(names):
        report(done / len(names))
        found += _described(table, name, groups) if name != by else []
    return found
