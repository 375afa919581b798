"""Reads delimited text with pandas, a chunk at a time: for progress, Cancel, both cores and compact memory."""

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
from ashwood.tables.building import build_table, factorise, tidy_names, to_bytes, wanted_types, whole_columns
from ashwood.tables.layout import Layout, find_layout
from ashwood.tables.limits import check_size
from ashwood.tables.notes import with_notices
from ashwood.tables.numbers import is_missing
from ashwood.tables.parsing import WIDE, ParsedChunk, RaggedError, parse, parse_file, parse_wide
from ashwood.tables.text_source import TextSource
from ashwood.tables.totals import Blocks, without_totals

type Parsed = tuple[Blocks, pd.DataFrame]  # Blocks, and text columns.
CHUNK_BYTES, MOST_AT_ONCE = 2**21, 2**29
ROWS_IN_A_WIDE_CHUNK = 1000  # Where each of many columns must be parsed on its own.
WORKERS = min(os.cpu_count() or 1, 8)


def _data_pieces(source: TextSource, size: int, first_line: int) -> Iterator[tuple[bytes, bool]]:
    """The chunks from the first line of data on, each with whether it is the last."""
    chunks = source.chunks(size)
    chunk, skip = next(chunks), first_line - 1
    while (lines := chunk.count(b"\n", 0, 2**16)) < skip and (lines := chunk.count(b"\n")) < skip:
        chunk, skip = next(chunks), skip - lines
    chunk = chunk.split(b"\n", skip)[-1] or next(chunks, b"")
    for following in chunks:
        yield chunk, False
        chunk = following
    yield chunk.removesuffix(b"\x1a"), True


def _parse_all(
    source: TextSource, layout: Layout, texts: set[int], report: Callable[[float], None]
) -> list[ParsedChunk]:
    size, [(first, _)] = CHUNK_BYTES, islice(_data_pieces(source, 2**16, layout.first_line), 1)
    if not parse_wide(first.partition(b"\n")[0], layout, texts):
        size = int(np.clip(ROWS_IN_A_WIDE_CHUNK * first.find(b"\n"), CHUNK_BYTES, 2**26))
    done = list[ParsedChunk | None]()
    with ThreadPoolExecutor(WORKERS, "ashwood-read") as pool:
        waiting: deque[Future[ParsedChunk | None]] = deque()
        try:
            for chunk, is_last in _data_pieces(source, size, layout.first_line):
                waiting.append(pool.submit(parse, chunk, layout, texts, is_last))
                while len(waiting) > (0 if is_last else WORKERS):
                    done.append(waiting.popleft().result())
                    report(min(len(done) * size / source.size, 1.0))
        except RaggedError as error:
            line, found = error.args
            before = (chunk for (chunk, _), _ in zip(_data_pieces(source, size, layout.first_line), done, strict=False))
            line += layout.first_line - 1 + sum(chunk.count(b"\n") for chunk in before)
            raise InputError(
                f"Line {line:,} has {found:,} field(s), but the table has {len(layout.names):,} columns. "
                "Rows must not be ragged: check that line for a missing or extra separator."
            ) from None
    return [chunk for chunk in done if chunk]


def _stack(chunks: list[ParsedChunk], columns: NDArray[np.bool_], compact: bool) -> NDArray[Any]:
    block = np.empty((sum(chunk.rows for chunk in chunks), int(columns.sum())), np.int8 if compact else np.float64, "F")
    starts = np.cumsum([0] + [chunk.rows for chunk in chunks])

    def place(chunk: ParsedChunk, start: int) -> None:
        values = chunk.numbers if columns.all() else chunk.numbers[:, columns]
        if values.dtype == np.int8 and not compact:
            values = np.where(values == MISSING_WHOLE, np.nan, values)
        block[start : start + chunk.rows] = to_bytes(values) if compact and values.dtype != np.int8 else values

    with ThreadPoolExecutor(WORKERS, "ashwood-read") as pool:
        list(pool.map(place, chunks, starts))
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
    for chunk in source.chunks(2**16):
        lines += io.StringIO(chunk.decode()).readlines()
        plain = sum(not line.startswith("#") for line in lines)
        if plain > 400 or (plain > 8 and sum(map(len, lines)) > 2**18):
            break
    return lines


def _in_pieces(source: TextSource, layout: Layout, texts: set[int], report: Callable[[float], None]) -> Parsed:
    chunks = _parse_all(source, layout, texts, report)
    if surprises := set().union(*(chunk.surprises for chunk in chunks)):
        texts = texts | surprises
        chunks = _parse_all(source, layout, texts, report)
    if not chunks:
        raise InputError("The file has a header but no rows of data.")
    positions = np.setdiff1d(np.arange(len(layout.names)), list(texts))
    whole = np.all([chunk.whole for chunk in chunks], axis=0)
    numeric = [
        (positions[chosen], _stack(chunks, chosen, chosen is whole)) for chosen in (whole, ~whole) if chosen.any()
    ]
    return numeric, pd.concat([chunk.texts for chunk in chunks]) if texts else pd.DataFrame()


def _at_once(source: TextSource, layout: Layout, texts: set[int]) -> Parsed | None:
    """For a plain, narrow file that takes a second or two at most. Each column is a block of its own."""
    suits = len(layout.names) < WIDE and CHUNK_BYTES < source.size < MOST_AT_ONCE and layout.first_line <= 2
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
    numeric, strings, notes = without_totals(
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
    return with_notices(table, notes) if notes else table
