"""Turns parsed columns into a Table: its names, its blocks, and the columns that label its rows."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ashwood.api import ImportSettings, Indices, InputError, Table, listing
from ashwood.tables.cells.interpreting import Conventions, interpret
from ashwood.tables.columns import Column, Text, infinite_faults
from ashwood.tables.editing import with_facts
from ashwood.tables.names import find_column

type Blocks = list[tuple[Indices, NDArray[Any]]]  # Each with the positions of its columns.
MOST_APART = 300  # More columns than this are gathered into blocks.
ROW_LABEL = re.compile(r"(?i)unnamed: ?\d+|\.\.\.1|row\.?_?names?|index|level_0|[fi]?id|(sample|subject|row)[ _.]?id")
COUNTER_NAME = re.compile(r"X(\.\d+)?|(?i:row|obs|no\.?|nr\.?|#)")


def tidy_names(raw: Sequence[object]) -> tuple[list[str], list[str]]:
    """Names without padding, each different, and a note on any that were repeated."""
    names = [" ".join(str(name).replace("\u200b", "").replace("\ufeff", "").split()) for name in raw]
    names = [name or f"column {index + 1}" for index, name in enumerate(names)]
    taken, seen = set(names), Counter[str]()
    if len(taken) == len(names):
        return names, []
    for index, name in enumerate(names):
        seen[name] += 1
        number = seen[name]
        while number > 1 and f"{name} ({number})" in taken:
            number += 1
        names[index] = name if number == 1 else f"{name} ({number})"
        taken.add(names[index])
    repeated = [name for name, count in seen.items() if count > 1]
    return names, [f"Repeated column names were numbered, as in {repeated[0]} (2): {listing(repeated)}."]


def factorise(values: pd.Series[Any]) -> Text:
    codes, found = pd.factorize(values)
    levels = found.tolist()
    return Text(codes.astype(np.int32), levels if isinstance(found.dtype, pd.StringDtype) else list(map(str, levels)))


def _row_labels(table: Table, unnamed_first: bool) -> tuple[str, ...]:
    """R's row names, pandas' index, and columns that call themselves IDs."""
    labels = [table.names[0]] if unnamed_first else []
    for name in table.names[:3]:
        if ROW_LABEL.fullmatch(name) or COUNTER_NAME.fullmatch(name):
            values = table.numbers(name)
            counts = values[0] in (0, 1) and bool((np.diff(values) == 1).all()) and len(table.names) > 2
            distinct = not (values % 1).any() and len(np.unique(values)) == len(values)
            if counts or (ROW_LABEL.fullmatch(name) and distinct) or name.lower().startswith("unnamed"):
                labels.append(name)
    return tuple(dict.fromkeys(labels))


def wanted_types(names: list[str], settings: ImportSettings) -> dict[int, str]:
    """By position. Whoever opens the file decides whether a name that it lacks is a fault."""
    shell = Table(tuple(names), (), np.arange(0))
    return {shell.positions[own]: kind for name, kind in settings.types.items() if (own := find_column(shell, name))}


def _interpreted(
    names: list[str], texts: Mapping[int, Text], wanted: Mapping[int, str], known: Conventions
) -> dict[int, Column]:
    """Dates that could be read in two ways follow the other dates of their table."""
    found = {index: interpret(names[index], text, wanted.get(index), known) for index, text in texts.items()}
    if len(orders := {column.date_order for column in found.values()} - {""}) == 1:
        known = replace(known, date_order=orders.pop())
        undecided = [index for index, column in found.items() if column.is_undecided]
        found |= {index: interpret(names[index], texts[index], wanted.get(index), known) for index in undecided}
    return found


def _blocks(columns: Mapping[int, Column]) -> Blocks:
    if len(columns) <= MOST_APART:
        return [(np.array([index]), column.values[:, None]) for index, column in columns.items()]
    by_type: dict[Any, dict[int, NDArray[Any]]] = {}
    for index, column in columns.items():
        by_type.setdefault(column.values.dtype, {})[index] = column.values
    return [(np.array(list(group)), np.array(list(group.values())).T) for group in by_type.values()]


def build_table(
    raw_names: Sequence[object],
    numeric: Blocks,
    others: Mapping[int, Text | Column],
    settings: ImportSettings,
    known: Conventions = Conventions(),
    declared: Mapping[int, str] | None = None,
) -> Table:
    """`declared` has the types that the file itself gives to columns of text."""
    names, notes = tidy_names(raw_names)
    texts = {index: text for index, text in others.items() if isinstance(text, Text)}
    columns = {index: column for index, column in others.items() if isinstance(column, Column)}
    columns |= _interpreted(names, texts, {**(declared or {}), **wanted_types(names, settings)}, known)
    parts = [*(part for part in numeric if len(part[0])), *_blocks(columns)]
    if not parts or not len(parts[0][1]):
        raise InputError("The table has no rows of data.")
    order = np.argsort(np.concatenate([positions for positions, _ in parts]))
    blocks = tuple(block for _, block in parts)
    table = Table(tuple(names), blocks, order, notes=tuple(notes), settings=settings, source_rows=known.source_rows)
    table = with_facts(table, {names[index]: columns[index] for index in sorted(columns)})
    unnamed_first = not str(raw_names[0]).strip() and any(str(name).strip() for name in raw_names)
    table = replace(table, ordered=tuple(names[index] for index, kind in (declared or {}).items() if kind == "ordered"))
    return replace(table, labels=_row_labels(table, unnamed_first), faults=table.faults | infinite_faults(table))
