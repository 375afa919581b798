"""Parses some whole rows of delimited text with pandas."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ashwood.tables.cells.numbers import MISSING, is_missing, is_number
from ashwood.tables.columns import to_bytes, whole_columns
from ashwood.tables.text.layout import SEPARATORS, Layout
from ashwood.tables.text.rows import SAMPLE_ROWS, Row, split_rows

COMMON_MISSING = sorted({*MISSING - {"-", "–"}, "NA", "N/A", "NaN", "NULL", "#N/A"})
WIDE, MOST_LEADING = 300, 50  # Columns.


class Passed(NamedTuple):
    """A line among the data that is no row of them."""

    place: int  # How many rows come before it.
    cells: list[str]
    kind: Literal["blank", "comment", "text"]


class ParsedChunk(NamedTuple):
    rows: int
    numbers: NDArray[Any]  # Of the columns that were expected to hold them.
    whole: NDArray[np.bool_]
    texts: pd.DataFrame
    surprises: set[int]  # Columns that turned out to hold text.
    passed: Sequence[Passed] = ()


class RaggedError(Exception):
    """Carries the line within a chunk."""


def _footer(rows: list[Row], layout: Layout) -> int:
    """Where the notes at the foot begin. A last row that has only its ID is no note."""
    start, width = len(rows), len(layout.names)
    has_ids = not any(is_number(row.cells[0]) for row in layout.header.data[:SAMPLE_ROWS])
    for index in reversed(range(len(rows) if width > 1 else 0)):
        row = rows[index]
        if row.used and not row.is_comment:
            is_a_row = has_ids and len(row.cells) >= width and len(row.cells[0].split()) < 3
            is_apart = index > 0 and not rows[index - 1].used
            if row.has_numbers or row.used > 1 or (is_a_row and not is_apart) or is_missing(row.cells[0]):
                break
            start = index
    return start


def _tidy(chunk: bytes, layout: Layout, is_last: bool) -> tuple[bytes, list[Passed]]:
    """Only the rows of data, each checked for its length and without trailing separators. Also what else there was."""
    separator, width = SEPARATORS[layout.settings.separator], len(layout.names)
    rows = [row.in_table(width) for row in split_rows(io.StringIO(chunk.decode()), separator)]
    footer, names = _footer(rows, layout) if is_last else len(rows), [name.strip() for name in layout.names]
    out, passed = io.StringIO(), list[Passed]()
    writer = csv.writer(out, delimiter="\t" if separator == " " else separator, lineterminator="\n")
    for index, row in enumerate(rows):
        used, place = row.used, index - len(passed)
        if not used or row.is_comment:
            passed.append(Passed(place, row.cells, "comment" if used else "blank"))
        elif index >= footer or [cell.strip() for cell in row.cells[:width]] == names:
            passed.append(Passed(place, row.cells, "text"))
        elif len(row.cells) < width or used > width:
            raise RaggedError(row.line, max(used, min(len(row.cells), width)))
        else:
            writer.writerow(row.cells[:width])
    return out.getvalue().encode(), passed


def _without_empty_lines(chunk: bytes) -> tuple[bytes, list[Passed]]:
    """Many times quicker than tidying, where that is all that it would do."""
    lines = chunk.removesuffix(b"\n").split(b"\n")
    if b'"' in chunk and any(line.count(b'"') % 2 for line in lines):
        return chunk, []
    empty = [index for index, line in enumerate(lines) if not line]
    passed = [Passed(index - before, [], "blank") for before, index in enumerate(empty)]
    return b"\n".join(filter(None, lines)), passed


def _frame(
    chunk: bytes | Path, separator: str, layout: Layout, texts: set[int], width: int, **more: Any
) -> pd.DataFrame:
    settings: dict[str, Any] = {
        "sep": r"\s+" if separator == " " else separator,
        "header": None,
        "decimal": "," if layout.settings.decimal == "comma" and separator != "," else ".",
        "dtype": dict.fromkeys(texts, "str") or None,
        "keep_default_na": False,
        # What means missing in a column of text is decided later, from all of that column.
        "na_values": {index: [""] if index in texts else COMMON_MISSING for index in range(width)}
        if texts
        else COMMON_MISSING,
        "skip_blank_lines": False,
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
        and (first.astype("str").str.match(r"[ \t]*(#|//|% )") | (first == layout.names[0])).any()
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
            layout.fields,
            skiprows=layout.header.first_line - 1,
            dtype=kinds,
            low_memory=True,
            compression=None,
        )
    except ValueError:
        return None

    def count(mark: bytes) -> int:
        with path.open("rb") as file:
            for _ in range(layout.header.first_line - 1):
                file.readline()
            return sum(block.count(mark) for block in iter(lambda: file.read(2**20), b""))

    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 64, 0))
        tail = file.read()
    frame = frame.iloc[: len(frame) - max(tail[len(tail.rstrip(b"\r\n")) :].count(b"\n") - 1, 0)]  # Empty lines.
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
            b"\n".join(line[: end - 1] for line, end in zip(lines, ends, strict=True)),
            separator,
            layout,
            texts,
            leading,
        )
        rest = _frame(cells, ";" if separator == " " else separator, layout, set(), 1, names=[0], dtype="f8")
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


def _regular(chunk: bytes, layout: Layout, texts: set[int], is_last: bool) -> ParsedChunk | None:
    if wide := parse_wide(chunk, layout, texts):
        return wide
    try:
        frame = _frame(chunk, SEPARATORS[layout.settings.separator], layout, texts, layout.fields)
    except pd.errors.ParserError, pd.errors.EmptyDataError:
        return None
    return _sorted_out(frame, layout, texts) if _is_regular(frame, layout, chunk.count, is_last) else None


def parse(chunk: bytes, layout: Layout, texts: set[int], is_last: bool) -> ParsedChunk:
    if found := _regular(chunk, layout, texts, is_last):
        return found
    rows, passed = _without_empty_lines(chunk)
    found = _regular(rows, layout, texts, is_last) if passed and rows else None
    if not found:
        rows, passed = _tidy(chunk, layout, is_last)
        if not rows:
            return ParsedChunk(0, np.zeros((0, 0)), np.zeros(0, bool), pd.DataFrame(), set(), passed)
        separator = SEPARATORS[layout.settings.separator].replace(" ", "\t")
        found = _sorted_out(_frame(rows, separator, layout, texts, layout.fields), layout, texts)
    return found._replace(passed=passed)


def _sorted_out(frame: pd.DataFrame, layout: Layout, texts: set[int]) -> ParsedChunk:
    width = len(layout.names)
    expected = np.setdiff1d(np.arange(width), list(texts))
    kinds = frame.dtypes.to_numpy()[expected]
    surprises = {int(index) for index, kind in zip(expected, kinds, strict=True) if kind.kind not in "if"}
    if surprises:
        return ParsedChunk(len(frame), np.zeros((0, 0)), np.zeros(0, bool), frame, surprises)
    numbers = (frame if len(expected) == frame.shape[1] else frame.iloc[:, expected]).to_numpy()
    return _parsed_chunk(numbers, frame.iloc[:, sorted(texts)])
