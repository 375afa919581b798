"""A table with other columns or fewer rows. Whatever is known of a column goes with it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ashwood.api import Indices, Table
from ashwood.tables.columns import Column

BY_COLUMN = ("levels", "faults", "dates", "truth_words", "units", "descriptions", "doubted_codes")
LISTS_OF_COLUMNS = ("labels", "undecided_dates", "settled", "ordered")


def with_facts(table: Table, columns: Mapping[str, Column]) -> Table:
    """For a table that holds the values of these columns already."""

    def updated(old: dict[str, Any], field: str) -> dict[str, Any]:
        new = {name: getattr(column, field) for name, column in columns.items()}
        return {name: fact for name, fact in (old | new).items() if fact not in (None, "")}

    undecided = [name for name in table.undecided_dates if name not in columns]
    return replace(
        table,
        levels=updated(table.levels, "levels"),
        faults=updated(table.faults, "fault"),
        dates=updated(table.dates, "date"),
        truth_words=updated(table.truth_words, "truth_words"),
        undecided_dates=(*undecided, *(name for name, column in columns.items() if column.is_undecided)),
        date_order=table.date_order
        or next((column.date_order for column in columns.values() if column.date_order), ""),
        notes=(*table.notes, *(note for column in columns.values() for note in column.notes)),
        remarks=(*table.remarks, *(remark for column in columns.values() for remark in column.remarks)),
    )


def _width(table: Table) -> int:
    return sum(block.shape[1] for block in table.blocks)


def with_columns(table: Table, columns: Mapping[str, Column]) -> Table:
    """Each takes the place of its namesake, or else comes last. The others are not copied."""
    names = (*table.names, *(name for name in columns if name not in table.positions))
    order = np.r_[table.order, np.zeros(len(names) - len(table.names), np.int64)]
    blocks, start, added = (
        list(table.blocks),
        _width(table),
        {name: i for i, name in enumerate(names) if name in columns},
    )
    for kind in dict.fromkeys(column.values.dtype for column in columns.values()):
        own = [name for name, column in columns.items() if column.values.dtype == kind]
        values = [columns[name].values for name in own]
        blocks.append(values[0][:, None] if len(own) == 1 else np.array(values).T)
        order[[added[name] for name in own]] = start + np.arange(len(own))
        start += len(own)
    return with_facts(replace(table, names=names, blocks=tuple(blocks), order=order), columns)


def only_columns(table: Table, names: Mapping[str, str]) -> Table:
    """From each column that stays to its new name."""
    facts: dict[str, Any] = {
        field: {names[name]: fact for name, fact in getattr(table, field).items() if name in names}
        for field in BY_COLUMN
    }
    facts |= {
        field: tuple(names[name] for name in getattr(table, field) if name in names) for field in LISTS_OF_COLUMNS
    }
    order = table.order[[table.positions[name] for name in names]]
    return replace(table, names=tuple(names.values()), order=order, **facts)


def without_columns(table: Table, names: Collection[str]) -> Table:
    return only_columns(table, {name: name for name in table.names if name not in names})


def side_by_side(left: Table, right: Table) -> Table:
    """They have the same rows, and no name in common. The steps that made them can no longer be undone."""
    facts: dict[str, Any] = {field: getattr(left, field) | getattr(right, field) for field in BY_COLUMN}
    for field in (*LISTS_OF_COLUMNS, "names", "blocks", "notes", "notices", "remarks", "steps"):
        facts[field] = (*getattr(left, field), *getattr(right, field))
    order = np.r_[left.order, _width(left) + right.order]
    date_order = left.date_order or right.date_order
    return replace(left, order=order, genome=left.genome or right.genome, date_order=date_order, source=None, **facts)


def _taken(block: NDArray[Any], rows: Indices) -> NDArray[Any]:
    if not block.flags.f_contiguous:
        return block.take(rows, axis=0)
    taken = np.empty((len(rows), block.shape[1]), block.dtype, "F")
    block.T.take(rows, axis=1, out=taken.T, mode="clip")  # In this mode it fills `out` directly.
    return taken


def only_rows(table: Table, rows: Indices) -> Table:
    """Each keeps the number that it had in the file."""
    return replace(
        table,
        blocks=tuple(_taken(block, rows) for block in table.blocks),
        source_rows=table.in_source(rows),
        source_length=table.source_length or table.rows,
    )


def renumbered(table: Table) -> Table:
    """For rows that are no longer those of one file."""
    return replace(table, source_rows=None, source_length=0)
