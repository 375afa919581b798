"""How large an input may be."""

from ashwood.api import InputError
from ashwood.system.memory import check_memory

MOST_COLUMNS = 2_000_000
MOST_CELLS = 10_000_000_000
MOST_TEXT_BYTES = 8 * 2**30  # After decompression.
MOST_LINE_BYTES = 64 * 2**20
MOST_COMPRESSION = 500  # Tables compress 3 to 30 times.


def check_expansion(size: int, stored: int) -> None:
    """`size` bytes have come out of `stored` ones."""
    if size > MOST_TEXT_BYTES:
        raise InputError(f"The file holds more than the limit of {MOST_TEXT_BYTES >> 30} GB.")
    if size > max(MOST_COMPRESSION * stored, 2**27):
        raise InputError(f"The file expands more than {MOST_COMPRESSION} times, which is past the limit.")


def check_size(rows: int, columns: int, bytes_per_cell: int = 8) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"The table has {columns:,} columns; the limit is {MOST_COLUMNS:,}.")
    if rows * columns > MOST_CELLS:
        raise InputError(f"The table has about {rows * columns:,} cells; the limit is {MOST_CELLS:,}.")
    check_memory(rows * columns * bytes_per_cell, "The table", "Use fewer rows or columns.")
