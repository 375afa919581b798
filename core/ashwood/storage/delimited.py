"""Reads delimited text with pandas, a piece at a time: for progress, Cancel, both cores and compact memory."""

import csv
import io
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ashwood.api import MISSING_WHOLE, ImportSettings, InputError, Table
from ashwood.storage.building import build_table, factorise, tidy_names, to_bytes, wanted_types, whole_columns
from ashwood.storage.layout import SEPARATORS, Layout, Row, find_layout, split_rows
from ashwood.storage.limits import check_size
from ashwood.storage.numbers import MISSING, is_missing
from ashwood.storage.text_source import TextSource

PIECE_BYTES = 2**22
ROWS_IN_A_WIDE_PIECE = 1000  # pandas spends as long on starting a column as on a thousand of its cells.
COMMON_MISSING = sorted({*MISSING, "NA", "N/A", "NaN", "NULL", "#N/A"})
SUMMARY_ROW = re.compile(r"(?i)\s*(grand )?(totals?|sum(me)?|gesamt|mean|average)\s*:?\s*")


class Piece(NamedTuple):
    rows: int
    numbers: NDArray[Any]  # Of the columns that were expected to hold them.
    whole: NDArray[np.bool_]
    texts: pd.DataFrame
    surprises: set[int]  # Columns that turned out to hold text.


class _RaggedError(Exception):
    """Carries the line within a piece."""


def _tidy(piece: bytes, layout: Layout, is_last: bool) -> bytes:
    """Without comments, blank rows, trailing separators or a footer, and with every row checked for its length."""
    separator, width = SEPARATORS[layout.settings.separator], len(layout.names)
    rows = [
        row for row in split_rows(io.StringIO(piece.decode()), separator) if not row.is_comment or _is_data(row, width)
    ]

    def is_note(row: Row) -> bool:
        return not row.numbers and row.used == 1 and width > 1

    while is_last and rows and is_note(rows[-1]):
        rows.pop()
    out = io.StringIO()
    writer = csv.writer(out, delimiter="\t" if separator == " " else separator, lineterminator="\n")
    for row in rows:
        if len(row.cells) < width or row.used > width:
            raise _RaggedError(row.line, max(row.used, min(len(row.cells), width)))
        if [cell.strip() for cell in row.cells[:width]] != [
            name.strip() for name in layout.names
        ]:  # A repeated header.
            writer.writerow(row.cells[:width])
    return out.getvalue().encode()


def _is_data(row: Row, width: int) -> bool:
    """A row whose label merely begins with #."""
    return (
        row.used == width > 1
        and 2 * row.numbers >= width - 1
        and bool(re.match(r"#[\w-]+$", row.cells[0]))
        and not row.cells[0][1:].isdigit()
    )


def _frame(piece: bytes, separator: str, layout: Layout, texts: set[int]) -> pd.DataFrame:
    return pd.read_csv(
        io.BytesIO(piece),
        sep=r"\s+" if separator == " " else separator,
        header=None,
        decimal="," if layout.settings.decimal == "comma" and separator != "," else ".",
        dtype=dict.fromkeys(texts, "str") or None,
        keep_default_na=False,
        na_values=COMMON_MISSING,
        skipinitialspace=True,
        low_memory=False,
    )


def _parse(piece: bytes, layout: Layout, texts: set[int], is_last: bool) -> Piece | None:
    separator, width = SEPARATORS[layout.settings.separator], len(layout.names)
    try:
        frame = _frame(piece, separator, layout, texts)
        # pandas pads a short row, so gaps at the end of rows call for a count of the separators.
        regular = frame.shape[1] == width or (frame.shape[1] > width and frame.iloc[:, width:].isna().all(axis=None))
        if regular and frame.iloc[:, width - 1].isna().any():
            regular = piece.count(separator.encode()) == len(frame) * (frame.shape[1] - 1) and separator != " "
            regular = (
                regular
                and b'"' not in piece
                and not frame.isna().all(axis=1).any()
                and not (is_last and frame.iloc[-1, 1:].isna().all())
            )
        first = frame.iloc[:, 0]
        if regular and first.dtype.kind not in "biuf":
            regular = not (first.astype("str").str.match(r"\s*(#|//|% )") | (first == layout.names[0])).any()
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        regular = False
    if not regular:
        if not (piece := _tidy(piece, layout, is_last)):
            return None
        frame = _frame(piece, "\t" if separator == " " else separator, layout, texts)
    expected = np.setdiff1d(np.arange(width), list(texts))
    kinds = frame.dtypes.to_numpy()[expected]
    surprises = {int(index) for index, kind in zip(expected, kinds, strict=True) if kind.kind not in "if"}
    if surprises:
        return Piece(len(frame), np.zeros((0, 0)), np.zeros(0, bool), frame, surprises)
    numbers = (frame if len(expected) == frame.shape[1] else frame.iloc[:, expected]).to_numpy()
    whole = whole_columns(numbers)
    return Piece(len(frame), to_bytes(numbers) if whole.all() else numbers, whole, frame.iloc[:, sorted(texts)], set())


def _data_pieces(source: TextSource, size: int, first_line: int) -> Iterator[tuple[bytes, bool]]:
    """The pieces from the first line of data on, each with whether it is the last."""
    pieces = source.pieces(size)
    piece, skip = next(pieces), first_line - 1
    while (lines := piece.count(b"\n", 0, 2**16)) < skip and (lines := piece.count(b"\n")) < skip:
        piece, skip = next(pieces), skip - lines
    piece = piece.split(b"\n", skip)[-1]
    for following in pieces:
        yield piece, False
        piece = following
    yield piece.removesuffix(b"\x1a"), True


def _parse_all(source: TextSource, layout: Layout, texts: set[int], report: Callable[[float], None]) -> list[Piece]:
    size = int(np.clip(ROWS_IN_A_WIDE_PIECE * sum(len(cell) + 1 for cell in layout.rows[0].cells), PIECE_BYTES, 2**26))
    workers, done = min(os.cpu_count() or 1, 8), list[Piece | None]()
    with ThreadPoolExecutor(workers, "ashwood-read") as pool:
        waiting: deque[Future[Piece | None]] = deque()
        try:
            for piece, is_last in _data_pieces(source, size, layout.first_line):
                waiting.append(pool.submit(_parse, piece, layout, texts, is_last))
                while len(waiting) > (0 if is_last else workers):
                    done.append(waiting.popleft().result())
                    report(min(len(done) * size / source.size, 1.0))
        except _RaggedError as error:
            line, found = error.args
            before = (piece for (piece, _), _ in zip(_data_pieces(source, size, layout.first_line), done, strict=False))
            line += layout.first_line - 1 + sum(piece.count(b"\n") for piece in before)
            raise InputError(
                f"Line {line:,} has {found:,} field(s), but the table has {len(layout.names):,} columns. "
                "Rows must not be ragged: check that line for a missing or extra separator."
            ) from None
    return [piece for piece in done if piece]


def _stack(pieces: list[Piece], columns: NDArray[np.bool_], compact: bool) -> NDArray[Any]:
    block = np.empty((sum(piece.rows for piece in pieces), int(columns.sum())), np.int8 if compact else np.float64, "F")
    starts = np.cumsum([0] + [piece.rows for piece in pieces])

    def place(piece: Piece, start: int) -> None:
        values = piece.numbers if columns.all() else piece.numbers[:, columns]
        if values.dtype == np.int8 and not compact:
            values = np.where(values == MISSING_WHOLE, np.nan, values)
        block[start : start + piece.rows] = to_bytes(values) if compact and values.dtype != np.int8 else values

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "ashwood-read") as pool:
        list(pool.map(place, pieces, starts))
    return block


def _text_columns(layout: Layout) -> set[int]:
    """The columns that pandas should leave as text, as far as the first rows show."""
    wanted = wanted_types(tidy_names(layout.names)[0], layout.settings)
    plain = re.compile(r"\s*[-+]?(?!\d{16,}\s*$)[\d.,]*\d[.,]?(?:[eE][-+]?\d+)?\s*")
    cells = layout.rows[0].cells[: len(layout.names)]
    found = {
        index
        for index, cell in enumerate(cells)
        if len(cell) > 1 and not plain.fullmatch(cell) and not is_missing(cell)
    }
    if layout.settings.separator == "comma" and layout.settings.decimal == "comma":  # A point then groups thousands.
        found = set(range(len(layout.names)))
    return found | {index for index, kind in wanted.items() if kind == "text"}


def _head(source: TextSource) -> list[str]:
    lines: list[str] = []
    for piece in source.pieces(2**16):
        lines += io.StringIO(piece.decode()).readlines()
        plain = sum(not line.startswith("#") for line in lines)
        if plain > 400 or (plain > 8 and sum(map(len, lines)) > 2**18):
            break
    return lines


def _drop_summary_row(pieces: list[Piece], texts: set[int]) -> list[str]:
    """A last row that is labelled Total is no observation."""
    last = pieces[-1]
    if 0 not in texts or not SUMMARY_ROW.fullmatch(label := str(last.texts.iloc[-1, 0])):
        return []
    if sum(int((piece.texts.iloc[:, 0] == label).sum()) for piece in pieces) > 1:
        return []
    pieces[-1] = last._replace(rows=last.rows - 1, numbers=last.numbers[:-1], texts=last.texts.iloc[:-1])
    return [f"The last row, labelled {label.strip()}, was left out."]


def read_delimited(origin: Path | bytes, settings: ImportSettings, report: Callable[[float], None]) -> Table:
    """`report` hears the share that is done, and may raise to cancel."""
    source = TextSource(origin, settings.encoding)
    layout = find_layout(_head(source), replace(settings, encoding=source.encoding))
    line_bytes = np.mean([sum(len(cell) + 1 for cell in row.cells) for row in layout.rows[:8]])
    check_size(int(source.size / line_bytes), len(layout.names), 2 if line_bytes < 3 * len(layout.names) else 16)
    texts = _text_columns(layout)
    pieces = _parse_all(source, layout, texts, report)
    if surprises := set().union(*(piece.surprises for piece in pieces)):
        texts |= surprises
        pieces = _parse_all(source, layout, texts, report)
    if not pieces:
        raise InputError("The file has a header but no rows of data.")
    notes = _drop_summary_row(pieces, texts)
    positions = np.setdiff1d(np.arange(len(layout.names)), list(texts))
    whole = np.all([piece.whole for piece in pieces], axis=0)
    numeric = [
        (positions[chosen], _stack(pieces, chosen, chosen is whole)) for chosen in (whole, ~whole) if chosen.any()
    ]
    strings = pd.concat([piece.texts for piece in pieces]) if texts else pd.DataFrame()
    decimal = layout.settings.decimal if layout.decimal_proven else None
    table = build_table(
        layout.names,
        numeric,
        {index: factorise(strings[index]) for index in sorted(texts)},
        layout.settings,
        decimal,
        layout.units,
    )
    return replace(table, notes=(*table.notes, *notes)) if notes else table
