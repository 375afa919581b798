"""Reads delimited text with pandas, a piece at a time: for progress, Cancel, both cores and compact memory."""

import io
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ashwood.api import MISSING_WHOLE, ImportSettings, InputError, Table
from ashwood.storage.building import build_table, factorise, tidy_names, to_bytes, wanted_types, whole_columns
from ashwood.storage.layout import Layout, find_layout
from ashwood.storage.limits import check_size
from ashwood.storage.numbers import is_missing
from ashwood.storage.pieces import WIDE, Piece, RaggedError, parse, parse_file, parse_wide
from ashwood.storage.summaries import Blocks, without_summaries
from ashwood.storage.text_source import TextSource

type Parsed = tuple[Blocks, pd.DataFrame]  # Blocks, and text columns.
PIECE_BYTES, MOST_AT_ONCE = 2**21, 2**29
ROWS_IN_A_WIDE_PIECE = 1000  # Where each of many columns must be parsed on its own.
WORKERS = min(os.cpu_count() or 1, 8)


def _data_pieces(source: TextSource, size: int, first_line: int) -> Iterator[tuple[bytes, bool]]:
    """The pieces from the first line of data on, each with whether it is the last."""
    pieces = source.pieces(size)
    piece, skip = next(pieces), first_line - 1
    while (lines := piece.count(b"\n", 0, 2**16)) < skip and (lines := piece.count(b"\n")) < skip:
        piece, skip = next(pieces), skip - lines
    piece = piece.split(b"\n", skip)[-1] or next(pieces, b"")
    for following in pieces:
        yield piece, False
        piece = following
    yield piece.removesuffix(b"\x1a"), True


def _parse_all(source: TextSource, layout: Layout, texts: set[int], report: Callable[[float], None]) -> list[Piece]:
    size, [(first, _)] = PIECE_BYTES, islice(_data_pieces(source, 2**16, layout.first_line), 1)
    if not parse_wide(first.partition(b"\n")[0], layout, texts):
        size = int(np.clip(ROWS_IN_A_WIDE_PIECE * first.find(b"\n"), PIECE_BYTES, 2**26))
    done = list[Piece | None]()
    with ThreadPoolExecutor(WORKERS, "ashwood-read") as pool:
        waiting: deque[Future[Piece | None]] = deque()
        try:
            for piece, is_last in _data_pieces(source, size, layout.first_line):
                waiting.append(pool.submit(parse, piece, layout, texts, is_last))
                while len(waiting) > (0 if is_last else WORKERS):
                    done.append(waiting.popleft().result())
                    report(min(len(done) * size / source.size, 1.0))
        except RaggedError as error:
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

    with ThreadPoolExecutor(WORKERS, "ashwood-read") as pool:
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


def _in_pieces(source: TextSource, layout: Layout, texts: set[int], report: Callable[[float], None]) -> Parsed:
    pieces = _parse_all(source, layout, texts, report)
    if surprises := set().union(*(piece.surprises for piece in pieces)):
        texts = texts | surprises
        pieces = _parse_all(source, layout, texts, report)
    if not pieces:
        raise InputError("The file has a header but no rows of data.")
    positions = np.setdiff1d(np.arange(len(layout.names)), list(texts))
    whole = np.all([piece.whole for piece in pieces], axis=0)
    numeric = [
        (positions[chosen], _stack(pieces, chosen, chosen is whole)) for chosen in (whole, ~whole) if chosen.any()
    ]
    return numeric, pd.concat([piece.texts for piece in pieces]) if texts else pd.DataFrame()


def _at_once(source: TextSource, layout: Layout, texts: set[int]) -> Parsed | None:
    """For a plain, narrow file that takes a second or two at most. Each column is a block of its own."""
    suits = len(layout.names) < WIDE and PIECE_BYTES < source.size < MOST_AT_ONCE and layout.first_line <= 2
    frame = parse_file(path, layout, texts) if suits and (path := source.plain) else None
    if frame is None:
        return None
    blocks = {index: frame[index].to_numpy()[:, None] for index in range(len(layout.names)) if index not in texts}
    for block in blocks.values():
        block.flags.writeable = True  # As every other block is, so that no loop is compiled twice.
    numeric = [
        (np.array([index]), to_bytes(block) if whole_columns(block)[0] else block) for index, block in blocks.items()
    ]
    return numeric, frame[sorted(texts)]


def read_delimited(origin: Path | bytes, settings: ImportSettings, report: Callable[[float], None]) -> Table:
    """`report` hears the share that is done, and may raise to cancel."""
    source = TextSource(origin, settings.encoding)
    layout = find_layout(_head(source), replace(settings, encoding=source.encoding))
    line_bytes = np.mean([sum(map(len, row.cells)) + len(row.cells) for row in layout.rows[:8]])
    check_size(int(source.size / line_bytes), len(layout.names), 2 if line_bytes < 3 * len(layout.names) else 16)
    texts = _text_columns(layout)
    numeric, strings, notes = without_summaries(
        *_at_once(source, layout, texts) or _in_pieces(source, layout, texts, report)
    )
    decimal = layout.settings.decimal if layout.decimal_proven else None
    table = build_table(
        layout.names,
        numeric,
        {int(index): factorise(strings[index]) for index in strings.columns},
        layout.settings,
        decimal,
        layout.units,
    )
    return replace(table, notes=(*table.notes, *notes)) if notes else table
