"""Joins two tables by an ID column."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ashwood.api import InputError, Notice, Table, listing
from ashwood.tables.editing import only_columns, only_rows, renumbered, side_by_side
from ashwood.tables.names import column, find_column, row_numbers
from ashwood.tables.notes import with_notices

ID_NAMES = ("IID", "ID", "sample", "sample_id", "subject", "subject_id", "name")


def _ids(table: Table, name: str, as_numbers: bool) -> pd.Index[Any]:
    """Text is compared as it stands, unless the other table's IDs were read as numbers: then 007 matches 7."""
    cells = [table.cell(row, name) for row in range(table.rows)]
    return pd.Index([(cell.lstrip("0") or "0") if as_numbers and cell.isdigit() else cell for cell in cells])


def _keys(left: Table, right: Table, given: str | tuple[str, str] | None) -> tuple[str, str]:
    if isinstance(given, tuple):
        return column(left, given[0]), column(right, given[1])
    if given:
        first, equals, second = given.partition("=") if not find_column(left, given) else (given, "", "")
        return column(left, first), column(right, second if equals else first)
    own = [[found for name in ID_NAMES if (found := find_column(table, name))] for table in (left, right)]
    shared = [name for name in right.names if find_column(left, name)]
    if named := [name for name in own[1] if name in shared]:
        return column(left, named[0]), named[0]
    if len(shared) == 1:
        return column(left, shared[0]), shared[0]
    if own[0] and own[1]:
        return own[0][0], own[1][0]
    raise InputError("Name the ID column that joins the two tables (--id NAME, or --id LEFT=RIGHT).")


def _unmatched(side: str, table: Table, ids: Any, matched: NDArray[np.bool_]) -> Notice:
    rows = table.in_source(np.flatnonzero(~matched))
    text = (
        f"The {side} table's {row_numbers(rows)} ({len(rows):,} in all) had no match and "
        f"{'was' if len(rows) == 1 else 'were'} left out. Their IDs: {listing(list(ids[~matched]))}."
    )
    return Notice("unmatched_rows", {"side": side, "count": len(rows)}, text)


def join_tables(left: Table, right: Table, key: str | tuple[str, str] | None = None) -> Table:
    """Keep the rows that are in both. The larger table is not copied unless it loses rows."""
    keys = _keys(left, right, key)
    as_numbers = keys[0] not in left.levels or keys[1] not in right.levels
    ids = [_ids(table, name, as_numbers) for table, name in zip((left, right), keys, strict=True)]
    for side, own in zip(("first", "second"), ids, strict=True):
        if len(repeated := own[own.duplicated() & (own != "")]):
            raise InputError(
                f"The {side} table repeats the ID {listing(list(dict.fromkeys(repeated)))}, so rows cannot be matched."
            )
    found = [np.asarray(own.isin(other) & (own != "")) for own, other in (ids, ids[::-1])]
    if found[0].sum() < 2:
        raise InputError(
            f"The tables share {found[0].sum()} ID(s) in {keys[0]}: one has {listing(list(ids[0]), 3)}; the other "
            f"{listing(list(ids[1]), 3)}."
        )
    notices = [
        _unmatched(side, table, own, matched)
        for side, table, own, matched in zip(("first", "second"), (left, right), ids, found, strict=True)
        if not matched.all()
    ]
    lead = int(len(right.names) > len(left.names))
    wanted = ids[lead][found[lead]]
    rows = [np.flatnonzero(matched)[own[matched].get_indexer(wanted)] for own, matched in zip(ids, found, strict=True)]
    left, right = (
        table if np.array_equal(taken, np.arange(table.rows)) else only_rows(table, taken)
        for table, taken in zip((left, right), rows, strict=True)
    )
    # PLINK's family ID comes with both tables, and is needed once.
    dropped = {keys[1]} | {name for name in right.names if name.upper() == "FID" and find_column(left, name)}
    renamed = {name: f"{name} (2)" if name in left.positions else name for name in right.names if name not in dropped}
    if clashes := [name for name, new in renamed.items() if name != new]:
        clash = f"Both tables have {listing(clashes)}; the second table's became {clashes[0]} (2), and so on."
        notices.append(Notice(text=clash))
    joined = renumbered(side_by_side(left, only_columns(right, renamed)))
    return with_notices(replace(joined, labels=tuple(dict.fromkeys((*joined.labels, keys[0])))), notices)
