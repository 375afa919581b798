"""A table in memory, and how it was read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ashwood.api.basics import Indices, Notice, Vector
from ashwood.api.options import option

MISSING_WHOLE = -127
MILLISECONDS_A_DAY = 86_400_000

type DateKind = Literal["date", "datetime", "time"]
type ColumnType = Literal["number", "date", "text", "verbatim"]


def date_text(days: float, kind: DateKind) -> str:
    """In ISO 8601, to the millisecond. Dates count from 1970-01-01, and times from midnight."""
    if not abs(days) < 1e8:
        return "" if days != days else repr(float(days))
    count = round(days * MILLISECONDS_A_DAY)
    if kind == "time":
        minutes, rest = divmod(abs(count), 60_000)
        text = f"{'-' if count < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}"
    else:
        text = str(np.datetime64(count, "ms")).replace("T", " ")
    return text.removesuffix(" 00:00:00.000" if kind == "date" else "").removesuffix(".000")


@dataclass(frozen=True)
class ImportSettings:
    """How to read a file. Whatever is left as None is worked out from the file."""

    separator: Literal["comma", "semicolon", "tab", "bar", "spaces"] | None = option(None, "What divides the cells.")
    decimal: Literal["point", "comma"] | None = option(None, "The decimal mark. The other mark groups thousands.")
    encoding: str | None = option(None, "The character encoding, such as utf-8, cp1252 or shift_jis.")
    header_row: int | None = option(None, "The line that holds the column names; 0 if there is none.", minimum=0)
    units_row: bool | None = option(None, "Whether the line below the names holds units.")
    sheet: str | None = option(None, "The sheet of a workbook, or the table in a file that holds several.")
    types: dict[str, ColumnType] = field(default_factory=dict)


@dataclass(frozen=True)
class TableStep:
    """One step of a table's preparation. On the command line it is --KIND TEXT."""

    kind: str
    text: str = ""
    constants: tuple[float, ...] = ()  # What mean(x) and the like came to. A table to predict uses these again.


@dataclass(frozen=True, eq=False)
class Genome:
    """Where the genotype columns of a table lie."""

    names: tuple[str, ...]
    chromosomes: tuple[str, ...]
    positions: Indices


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, stored in a few two-dimensional blocks so that very wide tables stay cheap.

    A block's dtype gives its kind: float64 for numbers (NaN is missing), int8 for small whole numbers
    (MISSING_WHOLE is missing), int32 for text, as positions in the column's `levels` (-1 is missing).
    """

    names: tuple[str, ...]
    blocks: tuple[NDArray[Any], ...]
    order: Indices  # Each column's position when the blocks are laid side by side.
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    labels: tuple[str, ...] = ()  # Columns that name or describe rows; never predictors by default.
    faults: dict[str, str] = field(default_factory=dict)  # Columns that cannot be used as they stand, and why.
    units: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # Warnings for every result that is made from this table.
    genome: Genome | None = None
    settings: ImportSettings | None = None
    sheets: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()  # For those of the notes that have a kind. Each has its note as its text.
    descriptions: dict[str, str] = field(default_factory=dict)  # What SPSS and Stata call variable labels.
    dates: dict[str, DateKind] = field(default_factory=dict)  # Columns of numbers that count days.
    date_order: str = ""  # In which the day, month and year were written, if that had to be decided.
    undecided_dates: tuple[str, ...] = ()  # Text with a fault, until that order is given.
    truth_words: dict[str, tuple[str, str]] = field(default_factory=dict)  # What a column's 0 and 1 were written as.
    doubted_codes: dict[str, tuple[float, ...]] = field(default_factory=dict)  # Their labels suggest missing.
    settled: tuple[str, ...] = ()  # Columns in which a number such as -999 is known to be a number.
    ordered: tuple[str, ...] = ()  # Text whose levels the file itself puts in order.
    remarks: tuple[str, ...] = ()  # On how it was read. They are shown with the table, and not with results.
    source_rows: Indices | None = None  # If rows were left out: the place of each of the others in the file.
    source_length: int = 0  # And how many there were.
    steps: tuple[TableStep, ...] = ()
    source: Table | None = None  # What the steps began with.

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any], **details: Any) -> Self:
        """A table of numeric columns and columns of strings."""
        blocks, levels = list[NDArray[Any]](), {}
        for name, values in columns.items():
            array = np.asarray(values)
            if array.dtype.kind in "biuf":
                blocks.append(array.astype(np.float64)[:, None])
            else:
                found, codes = np.unique(array.astype(str), return_inverse=True)
                levels[name] = tuple(found.tolist())
                blocks.append(codes.astype(np.int32)[:, None])
        return cls(tuple(columns), tuple(blocks), np.arange(len(blocks)), levels, **details)

    @property
    def rows(self) -> int:
        return len(self.blocks[0])

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def places(self) -> tuple[Indices, Indices]:
        """For each column, its block and its place in that block."""
        starts = np.cumsum([0] + [block.shape[1] for block in self.blocks])
        block = np.searchsorted(starts, self.order, side="right") - 1
        return block, self.order - starts[block]

    def stored(self, name: str) -> NDArray[Any]:
        """A column as its block holds it."""
        block, slot = self.places
        index = self.positions[name]
        column: NDArray[Any] = self.blocks[block[index]][:, slot[index]]
        return column

    def numbers(self, name: str) -> Vector:
        """A column as floats, with NaN where it is missing. Text gives the positions of its levels."""
        stored = self.stored(name)
        values = stored.astype(np.float64)
        if stored.dtype != np.float64:
            values[stored == (-1 if name in self.levels else MISSING_WHOLE)] = np.nan
        return values

    def in_source(self, rows: Indices) -> Indices:
        """The places of these rows in the file, by which people know them."""
        return rows if self.source_rows is None else self.source_rows[rows]

    def cell(self, row: int, name: str) -> str:
        """One value as text; empty if it is missing."""
        value = self.stored(name)[row]
        if name in self.levels:
            return str(self.levels[name][value]) if value >= 0 else ""
        missing = value == MISSING_WHOLE if value.dtype == np.int8 else np.isnan(value)
        if missing:
            return ""
        if name in self.truth_words:
            return self.truth_words[name][bool(value)]
        return date_text(value, self.dates[name]) if name in self.dates else repr(float(value)).removesuffix(".0")


@dataclass(frozen=True)
class PackedFile:
    """A file within a compressed one. The host unpacks it within its limits, and reads it as its name suggests."""

    name: str
    open: Callable[[], Any]  # Gives a binary stream. It must be picklable, as a functools.partial is.
    members: tuple[str, ...] = ()  # If the archive holds several, which the setting `sheet` chooses among.


class TableReader(Protocol):
    """The host's own reading, which it hands to a reader plugin."""

    def text(self, path: Path | bytes, settings: ImportSettings) -> Table:
        """Read delimited text in any of the forms that Ashwood knows."""

    def cells(self, rows: Iterable[Sequence[object]], settings: ImportSettings) -> Table:
        """Read the cells of a sheet, which may have titles, units and blank rows."""

    def frame(self, frame: Any, settings: ImportSettings) -> Table:
        """Convert a pandas DataFrame, with its dates and categories."""

    def datasets(self, path: Path) -> AbstractContextManager[dict[str, Any]]:
        """The h5py datasets of an HDF5 file, by name. Takes no lock, and refuses a file that reaches outside itself."""

    def check_size(self, rows: int, columns: int, bytes_per_cell: int = 8) -> None:
        """Refuse a table that is past Ashwood's limits or this machine's memory."""
