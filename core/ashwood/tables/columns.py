"""One column, with all that is known of it."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ashwood.api import MISSING_WHOLE, DateKind, Indices, Table, Vector
from ashwood.tables.names import row_numbers

type Kind = Literal["number", "yes/no", "date", "time", "text", "ID", "faulty"]


class Text(NamedTuple):
    """Cells as they were written: each is a position in `levels`, or -1 if it is empty."""

    codes: NDArray[np.int32]
    levels: list[str]

    def spread(self, of_levels: Any, empty: Any) -> NDArray[Any]:
        """A value for each row, from one for each level."""
        values = np.asarray(of_levels)
        return np.append(values, np.array(empty, values.dtype if len(values) else None))[self.codes]

    def counts(self) -> Indices:
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def without_unused(self) -> Text:
        """Without the levels that no row has."""
        if (used := self.counts() > 0).all():
            return self
        levels = [level for level, is_used in zip(self.levels, used, strict=True) if is_used]
        return Text(self.spread(np.cumsum(used, dtype=np.int32) - 1, -1), levels)


@dataclass(frozen=True, eq=False)
class Column:
    """Its fields mean what those of a Table do."""

    values: NDArray[Any]
    levels: tuple[str, ...] | None = None
    fault: str = ""
    date: DateKind | None = None
    date_order: str = ""
    is_undecided: bool = False
    truth_words: tuple[str, str] | None = None
    notes: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()


def kind_of(table: Table, name: str) -> Kind:
    if name in table.faults:
        return "faulty"
    if name in table.dates:
        return "time" if table.dates[name] == "time" else "date"
    if name in table.levels:
        return "ID" if name in table.labels else "text"
    return "yes/no" if name in table.truth_words else "number"


def unit_of(table: Table, name: str) -> str:
    """Of the numbers that a fit sees."""
    return "days" if name in table.dates else table.units.get(name, "")


def floats(table: Table, name: str) -> Vector:
    """As `Table.numbers`, but with no copy where none is needed. So it must not be written to."""
    stored = table.stored(name)
    return stored if stored.dtype == np.float64 else table.numbers(name)


def as_written(table: Table, name: str) -> Text:
    """A column of any kind as text. Numbers and dates have their levels in order."""
    if name in table.levels:
        return Text(table.stored(name), list(table.levels[name]))
    values = floats(table, name)
    distinct, first, codes = np.unique(values, return_index=True, return_inverse=True)
    levels = [table.cell(row, name) for row in first[~np.isnan(distinct)]]
    return Text(np.where(np.isnan(values), -1, codes).astype(np.int32), levels)


def whole_columns(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Which columns fit in one byte."""
    with np.errstate(invalid="ignore"):
        head = values[:16]
        fits = (((np.abs(head) <= 126) & (head % 1 == 0)) | (head != head)).all(axis=0)
        for start in range(0, values.shape[1], width := max(2**18 // len(values), 1)):
            if fits[start : start + width].any():
                part = values[:, start : start + width]
                exact = (part.astype(np.int8) == part) & (part >= -126)
                fits[start : start + width] = (exact | (part != part) if part.dtype.kind == "f" else exact).all(axis=0)
    return np.asarray(fits)


def to_bytes(values: NDArray[Any]) -> NDArray[np.int8]:
    return (np.where(values != values, MISSING_WHOLE, values) if values.dtype.kind == "f" else values).astype(
        np.int8, order="F"
    )


def compact(values: NDArray[Any]) -> NDArray[Any]:
    """A vector of numbers in the smallest form that a table has for it."""
    return to_bytes(values) if whole_columns(values[:, None])[0] else values.astype(np.float64, copy=False)


def as_block(values: NDArray[Any]) -> NDArray[Any]:
    """pandas lends its arrays read-only. Nothing writes to a block, but each loop would be compiled again for that."""
    block = values[:, None]
    try:
        block.flags.writeable = True
    except ValueError:
        return block.copy()
    return block


def infinite_faults(table: Table) -> dict[str, str]:
    faults = {}
    for index, block in enumerate(table.blocks):
        if block.dtype != np.float64:
            continue
        with np.errstate(all="ignore"):
            sums = block.sum(axis=0) if block.shape[1] == 1 else np.ones(len(block)) @ block
        for slot in np.flatnonzero(~np.isfinite(sums)):
            if len(rows := np.flatnonzero(np.isinf(block[:, slot]))):
                for position in np.flatnonzero((table.places[0] == index) & (table.places[1] == slot)):
                    faults[table.names[position]] = infinite_fault(table.names[position], table.in_source(rows))
    return faults


def infinite_fault(name: str, rows: Indices) -> str:
    return f"Column {name} has an infinite value in {row_numbers(rows)}. Correct it, or leave the cell empty."
