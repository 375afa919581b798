"""A table in memory, and how it was read."""

from collections.abc import Iterable, Mapping, Sequence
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


@dataclass(frozen=True)
class ImportSettings:
    """How to read a file. Whatever is left as None is worked out from the file."""

    separator: Literal["comma", "semicolon", "tab", "bar", "spaces"] | None = option(None, "What divides the cells.")
    decimal: Literal["point", "comma"] | None = option(None, "The decimal mark. The other mark groups thousands.")
    encoding: str | None = option(None, "The character encoding, such as utf-8, cp1252 or shift_jis.")
    header_row: int | None = option(None, "The line that holds the column names; 0 if there is none.", minimum=0)
    units_row: bool | None = option(None, "Whether the line below the names holds units.")
    sheet: str | None = option(None, "The sheet of a workbook.")
    types: dict[str, Literal["number", "text"]] = field(default_factory=dict)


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

    def cell(self, row: int, name: str) -> str:
        """One value as text; empty if it is missing."""
        value = self.stored(name)[row]
        if name in self.levels:
            return str(self.levels[name][value]) if value >= 0 else ""
        missing = value == MISSING_WHOLE if value.dtype == np.int8 else np.isnan(value)
        return "" if missing else repr(float(value)).removesuffix(".0")


class TableReader(Protocol):
    """The host's own reading, which it hands to a reader plugin."""

    def text(self, path: Path, settings: ImportSettings) -> Table:
        """Read delimited text in any of the forms that Ashwood knows."""

    def cells(self, rows: Iterable[Sequence[object]], settings: ImportSettings) -> Table:
        """Read the cells of a sheet, which may have titles, units and blank rows."""

    def frame(self, frame: Any, settings: ImportSettings) -> Table:
        """Convert a pandas DataFrame."""

    def datasets(self, path: Path) -> AbstractContextManager[dict[str, Any]]:
        """The h5py datasets of an HDF5 file, by name. Takes no lock, and refuses a file that reaches outside itself."""

    def check_size(self, rows: int, columns: int, bytes_per_cell: int = 8) -> None:
        """Refuse a table that is past Ashwood's limits or this machine's memory."""
