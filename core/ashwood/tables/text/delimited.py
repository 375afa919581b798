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
from ashwood.tables.building import Blocks, build_table, factorise, tidy_names, wanted_types
from ashwood.tables.cells.interpreting import Conventions
from ashwood.tables.cells.numbers import is_missing
from ashwood.tables.columns import as_block, compact, to_bytes
from ashwood.tables.limits import check_size
from ashwood.tables.notes import with_notices
from ashwood.tables.text.layout import Layout, find_layout
from ashwood.tables.text.parsing import WIDE, ParsedChunk, Passed, RaggedError, parse, parse_file, parse_wide
from ashwood.tables.text.passed import account_for
from ashwood.tables.text.source import TextSource
from ashwood.tables.text.totals import without_totals

type Parsed = tuple[Blocks, pd.DataFrame, list[Passed]]  # Blocks of numbers, columns of text, and what was neither.
CHUNK_BYTES, MOST_AT_ONCE = 2**21, 2**29
ROWS_IN_A_WIDE_CHUNK = 1000  # Where each of many columns must be parsed on its own.
WORKERS = min(os.cpu_count() or 1, 8)


def _data_chunks(source: TextSource, size: int, first_line: int) -> Iterator[tuple[bytes, bool]]:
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
    size, [(first, _)] = CHUNK_BYTES, islice(_data_chunks(source, 2**16, layout.header.first_line), 1)
    if not parse_wide(first.partition(b"\n")[0], layout, texts):
        size = int(np.clip(ROWS_IN_A_WIDE_CHUNK * first.find(b"\n"), CHUNK_BYTES, 2**26))
    done = list[ParsedChunk]()
    with ThreadPoolExecutor(WORKERS, "ashwood-read") as pool:
        waiting: deque[Future[ParsedChunk]] = deque()
        try:
            for chunk, is_last in _data_chunks(source, size, layout.header.first_line):
                waiting.append(pool.submit(parse, chunk, layout, texts, is_last))
                while len(waiting) > (0 if is_last else WORKERS):
                    done.append(waiting.popleft().result())
                    report(min(len(done) * size / source.size, 1.0))
        except RaggedError as error:
            line, found = error.args
            before = (
                chunk for (chunk, _), _ in zip(_data_chunks(source, size, layout.header.first_line), done, strict=False)
            )
            line += layout.header.first_line - 1 + sum(chunk.count(b"\n") for chunk in before)
            raise InputError(
                f"Line {line:,} has {found:,} field(s), but the table has {len(layout.names):,} columns. "
                "Rows must not be ragged: check that line for a missing or extra separator."
            ) from None
    return done


def _stack(chunks: list[ParsedChunk], columns: NDArray[np.bool_], as_bytes: bool) -> NDArray[Any]:
    block = np.empty(
        (sum(chunk.rows for chunk in chunks), int(columns.sum())), np.int8 if as_bytes else np.float64, "F"
    )
    starts = np.cumsum([0] + [chunk.rows for chunk in chunks])

    def place(chunk: ParsedChunk, start: int) -> None:
        values = chunk.numbers if columns.all() else chunk.numbers[:, columns]
        if values.dtype == np.int8 and not as_bytes:
            values = np.where(values == MISSING_WHOLE, np.nan, values)
        block[start : start + chunk.rows] = to_bytes(values) if as_bytes and values.dtype != np.int8 else values

    with ThreadPoolExecutor(WORKERS, "ashwood-read") as pool:
        list(pool.map(place, chunks, starts))
    return block


def _text_columns(layout: Layout) -> set[int]:
    """The columns that pandas should leave as text, as far as the first rows show."""
    wanted = wanted_types(tidy_names(layout.names)[0], layout.settings)
    plain = re.compile(r"\s*[-+]?(?!\d{16,}\s*$)[\d.,]*\d[.,]?(?:[eE][-+]?\d+)?\s*")
    cells = layout.header.data[0].cells[: len(layout.names)]
    found = {
        index
        for index, cell in enumerate(cells)
        if len(cell) > 1 and not plain.fullmatch(cell) and not is_missing(cell)
    }
    if layout.settings.separator == "comma" and layout.settings.decimal == "comma":  # A point then groups thousands.
        found = set(range(len(layout.names)))
    return found | {index for index, kind in wanted.items() if kind != "number"}


def _head(source: TextSource) -> list[str]:
    lines: list[str] = []
    for chunk in source.chunks(2**16):
        lines += io.StringIO(chunk.decode()).readlines()
        plain = sum(not line.startswith("#") for line in lines)
        if plain > 400 or (plain > 8 and sum(map(len, lines)) > 2**18):
            break
    return lines


def _in_chunks(source: TextSource, layout: Layout, texts: set[int], report: Callable[[float], None]) -> Parsed:
    chunks = _parse_all(source, layout, texts, report)
    if surprises := set().union(*(chunk.surprises for chunk in chunks)):
        texts = texts | surprises
        chunks = _parse_all(source, layout, texts, report)
    starts = np.cumsum([0, *(chunk.rows for chunk in chunks)]).tolist()
    passed = [
        line._replace(place=start + line.place)
        for chunk, start in zip(chunks, starts, strict=False)
        for line in chunk.passed
    ]
    if not (chunks := [chunk for chunk in chunks if chunk.rows]):
        raise InputError("The file has a header but no rows of data.")
    positions = np.setdiff1d(np.arange(len(layout.names)), list(texts))
    whole = np.all([chunk.whole for chunk in chunks], axis=0)
    numeric = [
        (positions[chosen], _stack(chunks, chosen, chosen is whole)) for chosen in (whole, ~whole) if chosen.any()
    ]
    return numeric, pd.concat([chunk.texts for chunk in chunks]) if texts else pd.DataFrame(), passed


def _at_once(source: TextSource, layout: Layout, texts: set[int]) -> Parsed | None:
    """For a plain, narrow file that takes a second or two at most. Each column is a block of its own."""
    suits = len(layout.names) < WIDE and CHUNK_BYTES < source.size < MOST_AT_ONCE and layout.can_skip_header
    frame = parse_file(path, layout, texts) if suits and (path := source.plain) else None
    if frame is None:
        return None
    numbers = [index for index in range(len(layout.names)) if index not in texts]
    numeric = [(np.array([index]), as_block(compact(frame[index].to_numpy()))) for index in numbers]
    return numeric, frame[sorted(texts)], []


def _by_name(table: Table, cells: list[str]) -> dict[str, str]:
    pairs = zip(table.names, cells, strict=False)
    return {name: " ".join(cell.split()) for name, cell in pairs if not is_missing(cell) and cell != name}


def read_delimited(origin: Path | bytes, settings: ImportSettings, report: Callable[[float], None]) -> Table:
    """`report` hears the share that is done, and may raise to cancel."""
    source = TextSource(origin, settings.encoding)
    layout = find_layout(_head(source), replace(settings, encoding=source.encoding))
    line_bytes = np.mean([sum(map(len, row.cells)) + len(row.cells) for row in layout.header.data[:8]])
    check_size(int(source.size / line_bytes), len(layout.names), 2 if line_bytes < 3 * len(layout.names) else 16)
    texts = _text_columns(layout)
    numeric, strings, passed = _at_once(source, layout, texts) or _in_chunks(source, layout, texts, report)
    numeric, strings, totals = without_totals(numeric, strings)
    account = account_for(passed, len(numeric[0][1] if numeric else strings), len(layout.names))
    decimal = layout.settings.decimal if layout.decimal_proven else None
    known = Conventions(decimal, "", layout.na_is_missing, account.source_rows)
    written = {int(index): factorise(strings[index]) for index in strings.columns}
    table = build_table(layout.names, numeric, written, layout.settings, known)
    table = replace(
        table,
        units={name: unit.strip("[]()") for name, unit in _by_name(table, layout.header.units).items()},
        descriptions=_by_name(table, layout.header.descriptions),
        notes=(*table.notes, *layout.header.notes),
        remarks=(*table.remarks, *account.remarks),
        source_length=account.source_length,
    )
    return with_notices(table, [*account.notices, *totals])
