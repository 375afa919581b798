"""Parses some whole rows of delimited text with pandas."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ashwood.tables.building import to_bytes, whole_columns
from ashwood.tables.layout import SEPARATORS, Layout, Row, split_rows
from ashwood.tables.numbers import MISSING

COMMON_MISSING = sorted({*MISSING - {"-", "–"}, "NA", "N/A", "NaN", "NULL", "#N/A"})
WIDE, MOST_LEADING = 300, 50  # Columns.


class ParsedChunk(NamedTuple):
    rows: int
    numbers: NDArray[Any]  # Of the columns that were expected to hold them.
    whole: NDArray[np.bool_]
    texts: pd.DataFrame
    surprises: set[int]  # Columns that turned out to hold text.


class RaggedError(Exception):
    """Carries the line within a chunk."""


def _tidy(chunk: bytes, layout: Layout, is_last: bool) -> bytes:
    """Without comments, blank rows, trailing separators or a footer, and with every row checked for its length."""
    separator, width = SEPARATORS[layout.settings.separator], len(layout.names)
    found = (
        row._replace(hash_labels=layout.rows[0].hash_labels)
        for row in split_rows(io.StringIO(chunk.decode()), separator)
    )
    rows = [row for row in found if not row.is_comment]

    def is_note(row: Row) -> bool:
        return not row.numbers and row.used == 1 and width > 1

    while is_last and rows and is_note(rows[-1]):
        rows.pop()
    out = io.StringIO()
    writer = csv.writer(out, delimiter="\t" if separator == " " else separator, lineterminator="\n")
    for row in rows:
        if len(row.cells) < width or row.used > width:
            raise RaggedError(row.line, max(row.used, min(len(row.cells), width)))
        if [cell.strip() for cell in row.cells[:width]] != [
            name.strip() for name in layout.names
        ]:  # A repeated header.
            writer.writerow(row.cells[:width])
    return out.getvalue().encode()


def _frame(chunk: bytes | Path, separator: str, layout: Layout, texts: set[int], **more: Any) -> pd.DataFrame:
    settings: dict[str, Any] = {
        "sep": r"\s+" if separator == " " else separator,
        "header": None,
        "decimal": "," if layout.settings.decimal == "comma" and separator != "," else ".",
        "dtype": dict.fromkeys(texts, "str") or None,
        "keep_default_na": False,
        "na_values": COMMON_MISSING,
        "skipinitialspace": isinstance(chunk, bytes) and b" " in chunk,  # It slows the parser by a third.
        "low_memory": False,
    }
    frame: pd.DataFrame = pd.read_csv(io.BytesIO(chunk) if isinstance(chunk, bytes) else chunk, **settings | more)
    return frame


def _is_regular(frame: pd.DataFrame, layout: Layout, count: Callable[[bytes], int], is_last: bool) -> bool:
    """Whether pandas met only rows of data. `count` counts a character in the text behind the frame."""
    separator, width, first = SEPARATORS[layout.settings.separator], len(layout.names), frame.iloc[:, 0]
    if frame.shape[1] < width or not frame.iloc[:, width:].isna().all(axis=None):
        return False
    if (
        first.dtype.kind not in "biuf"
        and (first.astype("str").str.match(r"\s*(#|//|% )") | (first == layout.names[0])).any()
    ):
        return False
    if not frame.iloc[:, width - 1].hasnans:
        return True
    # pandas pads a short row, so gaps at the end of rows call for a count of the separators.
    quoted = sum(
        frame[name].astype("str").str.count(re.escape(separator)).sum()
        for name in frame.select_dtypes(exclude="number")
    )
    blank = frame[first.isna()].isna().all(axis=1).any() or (is_last and frame.iloc[-1, 1:].isna().all())
    return separator != " " and not blank and count(separator.encode()) - quoted == len(frame) * (frame.shape[1] - 1)


def parse_file(path: Path, layout: Layout, texts: set[int]) -> pd.DataFrame | None:
    """A whole file of regular rows, which pandas reads on every core without a copy. None for any other."""
    separator, width = SEPARATORS[layout.settings.separator], len(layout.names)
    kinds = dict.fromkeys(range(width), "f8") | dict.fromkeys(texts, "str")
    try:
        frame = _frame(
            path,
            separator,
            layout,
            texts,
            skiprows=layout.first_line - 1,
            dtype=kinds,
            low_memory=True,
            compression=None,
        )
    except ValueError:
        return None

    def count(mark: bytes) -> int:
        with path.open("rb") as file:
            for _ in range(layout.first_line - 1):
                file.readline()
            return sum(block.count(mark) for block in iter(lambda: file.read(2**20), b""))

    return frame if _is_regular(frame, layout, count, is_last=True) else None


def _parsed_chunk(numbers: NDArray[Any], texts: pd.DataFrame) -> ParsedChunk:
    whole = whole_columns(numbers)
    return ParsedChunk(len(numbers), to_bytes(numbers) if whole.all() else numbers, whole, texts, set())


def parse_wide(chunk: bytes, layout: Layout, texts: set[int]) -> ParsedChunk | None:
    """Regular rows of many numbers, after a few leading cells of text. None for anything else.

    pandas spends as long on starting a column as on a thousand of its cells, so the numbers go to it as one column.
    """
    separator, width, leading = SEPARATORS[layout.settings.separator], len(layout.names), max(texts, default=0) + 1
    mark = separator.encode()
    if width < WIDE or leading > MOST_LEADING or (separator == " " and (b"  " in chunk or b" \n" in chunk)):
        return None
    start = re.compile(
        rb'(?![ \t]*(?:#|//|%% ))(?:(?:"[^"]*")*+[^"%s]*+%s){%d}' % (re.escape(mark), re.escape(mark), leading)
    )
    lines = chunk.removesuffix(b"\n").split(b"\n")
    ends = [match.end() for match in map(start.match, lines) if match]
    if len(ends) < len(lines) or any(
        line.count(mark, end) != width - leading - 1 for line, end in zip(lines, ends, strict=True)
    ):
        return None
    cells = mark.join(line[end:] for line, end in zip(lines, ends, strict=True)).replace(mark, b"\n") + b"\n"
    try:
        heads = _frame(
            b"\n".join(line[: end - 1] for line, end in zip(lines, ends, strict=True)), separator, layout, texts
        )
        rest = _frame(
            cells, ";" if separator == " " else separator, layout, set(), names=[0], dtype="f8", skip_blank_lines=False
        )
        first = heads.drop(columns=list(texts)).to_numpy()
        numbers = rest.to_numpy().reshape(len(lines), width - leading)
    except ValueError, KeyError:  # pandas' own errors are ValueErrors.
        return None
    if (
        heads.shape != (len(lines), leading)
        or (first.size and first.dtype.kind not in "if")
        or np.isnan(numbers).all(axis=1).any()
    ):
        return None
    return _parsed_chunk(np.hstack([first.astype(np.float64), numbers]), heads[sorted(texts)])


def parse(chunk: bytes, layout: Layout, texts: set[int], is_last: bool) -> ParsedChunk | None:
    if wide := parse_wide(chunk, layout, texts):
        return wide
    separator, width = SEPARATORS[layout.settings.separator], len(layout.names)
    try:
        frame = _frame(chunk, separator, layout, texts)
        regular = _is_regular(frame, layout, chunk.count, is_last)
    except pd.errors.ParserError, pd.errors.EmptyDataError:
        regular = False
    if not regular:
        if not (chunk := _tidy(chunk, layout, is_last)):
            return None
        frame = _frame(chunk, "\t" if separator == " " else separator, layout, texts)
    expected = np.setdiff1d(np.arange(width), list(texts))
    kinds = frame.dtypes.to_numpy()[expected]
    surprises = {int(index) for index, kind in zip(expected, kinds, strict=True) if kind.kind not in "if"}
    if surprises:
        return ParsedChunk(len(frame), np.zeros((0, 0)), np.zeros(0, bool), frame, surprises)
    numbers = (frame if len(expected) == frame.shape[1] else frame.iloc[:, expected]).to_numpy()
    return _parsed_chunk(numbers, frame.iloc[:, sorted(texts)])
