"""Accounts for the lines among the data that were not rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ashwood.api import Indices, Notice, listing
from ashwood.tables.names import row_numbers
from ashwood.tables.text.parsing import Passed

LEAST_DOUBLE_SPACED = 6  # Rows. Among fewer, a blank after each may be chance.


class Account(NamedTuple):
    source_rows: Indices | None
    source_length: int
    notices: list[Notice]
    remarks: list[str]


def _quoted(lines: list[Passed]) -> str:
    return listing([repr(" ".join(filter(None, line.cells))[:40]) for line in lines], 3)


def account_for(passed: Sequence[Passed], rows: int, width: int) -> Account:
    """A blank row keeps its number, so that no other shifts. `rows` does not count a foot of totals."""
    blanks = [line for line in passed if line.kind == "blank"]
    empty = [line.place for line in blanks if not line.cells]
    is_double_spaced = LEAST_DOUBLE_SPACED <= rows <= len(empty) + 1 and set(range(1, rows)) <= set(empty)
    if width > 1 and is_double_spaced:
        blanks = [line for line in blanks if line.cells]
    has_foot = any(line.place > rows or (line.place == rows and line.kind == "text") for line in passed)
    gaps = np.array([line.place for line in blanks if line.place < rows or (line.cells and not has_foot)], np.int64)
    comments = [line for line in passed if line.kind == "comment" and len(line.cells) < max(width, 2)]
    others = [
        line for line in passed if line.kind == "text" or (line.kind == "comment" and len(line.cells) >= max(width, 2))
    ]
    notices = []
    # A row that was commented out keeps its number too.
    struck = [line.place for line in others if line.kind == "comment" and line.place < rows]
    places = np.sort(np.r_[gaps, np.array(struck, np.int64)])
    if len(inner := gaps[gaps < rows]):
        text = f"Passed over the blank {row_numbers(inner + np.arange(len(inner)) + np.searchsorted(struck, inner))}."
        notices.append(Notice("blank_rows", {"count": len(inner)}, text))
    if others:
        notices.append(Notice(text=f"Passed over {len(others):,} line(s) that are not data: {_quoted(others)}."))
    remarks = [f"Passed over {len(comments):,} comment(s) among the data: {_quoted(comments)}."] if comments else []
    if not len(places):
        return Account(None, 0, notices, remarks)
    return Account(
        np.arange(rows) + np.searchsorted(places, np.arange(rows), "right"), rows + len(places), notices, remarks
    )
