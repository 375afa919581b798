"""Rows that belong together: those of one group, and identical ones."""

from typing import NamedTuple

import numpy as np

from ashwood.api import Indices, InputError, Notice, Table, Vector, listing
from ashwood.records.results import LINKED
from ashwood.tables.columns import as_written
from ashwood.tables.names import row_numbers
from ashwood.tables.outcomes import Outcomes
from ashwood.tables.roles import MOST_LEVELS
from ashwood_algorithms.regression.designs import Columns
from ashwood_algorithms.regression.rows.repeats import first_copies, near_copies

FEWEST_MATCHED = 12
MOST_FURTHER_GROUPS = 3000  # In all the groupings but the largest. Their cost grows as the cube.


class Groups(NamedTuple):
    column: str
    levels: tuple[str, ...]
    codes: Indices  # A row without a level is a group of its own, numbered after the levels.
    is_text: bool


def groups_in(table: Table, columns: tuple[str, ...], rows: Indices) -> list[Groups]:
    """Those that divide these rows in some new way, the one with the most levels first."""
    found = list[Groups]()
    for column in columns:
        text = as_written(table, column)
        present, codes = np.unique(text.codes[rows], return_inverse=True)
        if present[0] < 0:
            codes = np.where(codes == 0, len(present) - 2 + np.cumsum(codes == 0), codes - 1)
        count = codes.max() + 1
        is_new = not any(
            count == other.codes.max() + 1 == len(np.unique(codes * count + other.codes)) for other in found
        )
        if 1 < count < len(rows) and is_new:
            found.append(
                Groups(column, tuple(text.levels[code] for code in present if code >= 0), codes, column in table.levels)
            )
    found.sort(key=lambda groups: -groups.codes.max())
    if sum(groups.codes.max() + 1 for groups in found[1:]) > MOST_FURTHER_GROUPS:
        raise InputError(
            f"Beside {found[0].column}, the groupings {listing([groups.column for groups in found[1:]])} have "
            f"over {MOST_FURTHER_GROUPS:,} groups. Name the ones that matter as groups, or ignore the others."
        )
    return found


def levels_within(groups: Groups, response: Vector) -> int:
    """The number of groups, if the response is the same throughout each, and otherwise 0."""
    some = np.empty(groups.codes.max() + 1)
    some[groups.codes] = response
    return len(some) if (some[groups.codes] == response).all() else 0


def refuse_matched(groups: Groups, events: Vector) -> None:
    """Random levels can only make groups differ more than by chance. Where they differ far less, they were matched."""
    from scipy import special

    sizes, counts, share = np.bincount(groups.codes), np.bincount(groups.codes, events), events.mean()
    sizes, counts = sizes[sizes > 1], counts[sizes > 1]
    if len(sizes) < FEWEST_MATCHED or not counts.all():
        return
    is_fixed = not np.ptp(counts) and (counts < sizes).all() and counts[0] == 1
    scatter = ((counts - share * sizes) ** 2 / sizes).sum() / max(share * (1 - share), 1e-300)
    if 0 < share < 1 and (is_fixed or special.chdtr(len(sizes) - 1, scatter) < 1e-8):
        raise InputError(
            f"Each group of {groups.column} has about the same share of events, as matched cases and controls do. That "
            "needs conditional logistic regression, which Ashwood lacks; random levels would understate every effect."
        )


def unlabelled(found: list[Groups]) -> list[Notice]:
    counts = {groups.column: int((groups.codes >= len(groups.levels)).sum()) for groups in found}
    return [Notice("no_group", {"count": count, "column": column}) for column, count in counts.items() if count]


def without_repeats(table: Table, outcomes: Outcomes, stored: Columns) -> tuple[Indices, Indices, list[Notice]]:
    """The rows to fit, and for each the first of them of which it is a copy.

    Where the columns could fit any response, rows that agree would pass for noise of zero.
    """
    rows, response = stored.rows, outcomes.values[stored.rows]
    first, places = first_copies(response, stored), np.arange(len(rows))
    distinct, levels = np.count_nonzero(first == places), len(np.unique(response))
    is_continuous = levels > min(MOST_LEVELS, 0.75 * distinct)
    merged = (
        np.minimum(first, near_copies(response, stored))
        if is_continuous and 2 * len(stored.slot) >= distinct
        else first
    )
    is_merged = (
        is_continuous and outcomes.family not in LINKED and len(stored.slot) >= np.count_nonzero(merged == places) - 1
    )
    is_repeat = (merged if is_merged else first) != places
    if not (count := int(is_repeat.sum())):
        return rows, first, []
    facts: dict[str, str | int | float] = {"count": count, "rows": row_numbers(table.in_source(rows[is_repeat]))}
    if is_merged:
        return rows[~is_repeat], places[: len(rows) - count], [Notice("repeats_merged", facts)]
    # With a few values in every column, rows match by chance. Folds of those would split by the response.
    alike = 0 if is_continuous else np.count_nonzero(first_copies(np.zeros(len(rows)), stored) == places)
    if alike and distinct > 1.1 * alike:
        return rows, places, [Notice("repeats_by_chance", {"count": count})]
    return rows, first, [Notice("repeats_kept", facts)]
