"""Rows of totals and averages at the foot of a table, which are no observations."""

import re

import numpy as np
import pandas as pd

from ashwood.api import MISSING_WHOLE, Notice, listing
from ashwood.tables.building import Blocks

CLEAR = re.compile(
    r"(?i)(grand )?(totals?|sum(me)?|gesamt|mean|average|mittelwert|median|st(an)?d(ard)?[. ]*dev\w*)[.: ]*"
)
# Each of these may also be an ID. SD is a state.
VAGUE = re.compile(r"(?i)(s\.?[de]\.?m?|std|avg|min(imum)?|max(imum)?|n|count|var(iance)?|range|cv)[.: ]*")
MOST_ROWS = 12


def _labels(strings: pd.DataFrame) -> list[str]:
    """Of the last rows, as far up as each has a summary's label that no other row shares."""
    labels: list[str] = []
    for back in range(1, min(MOST_ROWS, len(strings) - 2) + 1):
        cells = [(name, cell) for name, cell in strings.iloc[-back, :50].items() if isinstance(cell, str)]
        named = [(name, cell) for name, cell in cells if CLEAR.fullmatch(cell.strip()) or VAGUE.fullmatch(cell.strip())]
        if not (own := [cell.strip() for name, cell in named if (strings[name] == cell).sum() == 1]):
            break
        labels.insert(0, own[0])
    return labels if any(map(CLEAR.fullmatch, labels)) else []


def _last_row_sums_the_others(numeric: Blocks) -> bool:
    matched = 0
    for column in (column for _, block in numeric for column in block.T):
        last = column[-1]
        if last != last or (column.dtype == np.int8 and last == MISSING_WHOLE):
            continue
        others = np.where(column[:-1] == MISSING_WHOLE, 0, column[:-1]) if column.dtype == np.int8 else column[:-1]
        if not np.isclose(np.nansum(others), last, rtol=1e-4, atol=0):
            return False
        matched += bool(np.count_nonzero(others) > 3)
    return matched > 1


def without_totals(numeric: Blocks, strings: pd.DataFrame) -> tuple[Blocks, pd.DataFrame, list[Notice]]:
    """Also a note on what was left out."""
    if labels := _labels(strings):
        count, note = (
            len(labels),
            f"The last {f'{len(labels)} rows' if len(labels) > 1 else 'row'}, labelled {listing(labels)},",
        )
    elif _last_row_sums_the_others(numeric):
        count, note = 1, "The last row, which holds the sums of the others,"
    else:
        return numeric, strings, []
    shorter = [(positions, np.asfortranarray(block[:-count])) for positions, block in numeric]
    return (
        shorter,
        strings.iloc[:-count],
        [Notice("totals", {"count": count}, f"{note} {'were' if count > 1 else 'was'} left out.")],
    )
