"""Lines of text as rows of cells, and which of them are comments."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ashwood.api import InputError
from ashwood.tables.cells.numbers import is_number

SAMPLE_ROWS, SAMPLE_CELLS = 60, 120
MARK = re.compile(r"\s*(#(?![A-Z/]+[0!?]*$)|//|%\s)")  # But #N/A is a value.
REMARK = re.compile(r"\s*(//.*|%\s.*|#+\s+\D.*|#\s*[-+]?\d*[.,]\d+\s*|#+\s*)")  # Or a number that was struck out.


class Row(NamedTuple):
    line: int  # Where it starts, from 1.
    cells: list[str]
    lines: int = 1
    is_comment: bool = False

    @property
    def used(self) -> int:
        """The cells up to the last that is not empty."""
        return next((len(self.cells) - back for back, cell in enumerate(reversed(self.cells)) if cell.strip()), 0)

    @property
    def sample(self) -> list[str]:
        return self.cells[:SAMPLE_CELLS]

    @property
    def has_numbers(self) -> bool:
        return any(map(is_number, self.sample))

    def in_table(self, width: int) -> Row:
        """Among rows of data, one that begins like a comment is a row if it has their shape. #3 is an ID."""
        if not self.is_comment or not self.used <= width <= len(self.cells) or REMARK.fullmatch(self.cells[0]):
            return self
        return self._replace(is_comment=self.used == 1 and not re.fullmatch(r"\s*#\S*\d\S*\s*", self.cells[0]))


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Blank ones too."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield Row(line, cells, reader.line_num + 1 - line, bool(cells and MARK.match(cells[0])))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} opens a quotation mark that is never closed, or holds an enormous cell."
        ) from error
