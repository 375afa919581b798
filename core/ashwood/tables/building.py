"""Turns parsed columns into a Table: names, kinds, compact blocks, and what is wrong with each."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ashwood.api import MISSING_WHOLE, ImportSettings, Indices, InputError, Table, Vector, listing
from ashwood.tables.layout import ambiguity
from ashwood.tables.names import column, row_numbers
from ashwood.tables.numbers import MISSING, Decimal, decimal_evidence, is_missing, is_number, to_number

ROW_LABEL = re.compile(r"(?i)unnamed: ?\d+|\.\.\.1|row\.?_?names?|index|level_0|[fi]?id|(sample|subject|row)[ _.]?id")
COUNTER_NAME = re.compile(r"X(\.\d+)?|(?i:row|obs|no\.?|nr\.?|#)")


class Text(NamedTuple):
    codes: NDArray[np.int32]
    levels: list[str]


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


def whole_columns(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Which columns fit in one byte."""
    with np.errstate(invalid="ignore"):
        head = values[:16]
        fits = (((np.abs(head) <= 126) & (head % 1 == 0)) | (head != head)).all(axis=0)
        for start in range(0, values.shape[1], width := max(2**18 // len(values), 1)):
            if fits[start : start + width].any():
                part = values[:, start : start + width]
                exact = (part.astype(np.int8) == part) & (part >= -126)
                fits[start : start + width] = (exact | (part != part) if part.dtype.kind == "f" else exact).all(axis=0)
    return np.asarray(fits)


def to_bytes(values: NDArray[Any]) -> NDArray[np.int8]:
    return (np.where(values != values, MISSING_WHOLE, values) if values.dtype.kind == "f" else values).astype(
        np.int8, order="F"
    )


def factorise(values: pd.Series[Any]) -> Text:
    codes, found = pd.factorize(values)
    return Text(codes.astype(np.int32), [str(level) for level in found.tolist()])


def _as_text(text: Text) -> Text:
    """Strip padding, merge what is then equal, and sort the levels."""
    stripped = pd.Series(text.levels, dtype="str").str.strip()
    missing = MISSING - {"-", "–"} if (stripped == "+").any() else MISSING  # Beside a plus, a minus is a category.
    codes, levels = pd.factorize(stripped.mask(stripped.str.lower().isin(missing)), sort=True)
    return Text(np.append(codes, -1).astype(np.int32)[text.codes], levels.tolist())


def interpret(name: str, text: Text, decimal: Decimal | None, wanted: str | None) -> tuple[Vector | Text, str]:
    """Numbers if the column holds them, and what is wrong with it. `decimal` is the file's mark, if that is known."""
    sample = [level for level in text.levels[:: max(len(text.levels) // 200, 1)] if not is_missing(level)]
    if wanted == "text" or (wanted is None and len(sample) > 20 and 5 * sum(map(is_number, sample)) < len(sample)):
        return _as_text(text), ""
    proven, ambiguous = decimal_evidence(text.levels)
    if ambiguous and not decimal and not proven and "," in ambiguous:
        raise ambiguity(name, ambiguous)
    mark = proven.pop() if len(proven) == 1 and not (decimal and ambiguous) else decimal or "point"
    parsed = [to_number(level, mark) for level in text.levels]
    values = np.array([*parsed, np.nan], dtype=np.float64)[text.codes]
    wrong = np.flatnonzero(np.array([*(number is None for number in parsed), False])[text.codes])
    good = int(np.count_nonzero(~np.isnan(values)))
    if wanted is None and good < len(wrong):
        return _as_text(text), ""
    if wanted is None and np.nanmax(np.abs(values), initial=0) > 2**53 and all(map(str.isdigit, sample)):
        return _as_text(text), ""  # Long IDs, which floats would run together.
    if not len(wrong):
        percent = {"%" in level for level in sample}
        mixed = f"Column {name} mixes percentages with plain numbers. Write them all one way."
        return (_as_text(text), mixed) if len(percent) == 2 and wanted is None else (values, "")
    if wanted == "number":
        return values, f"In column {name}, text in {row_numbers(wrong)} was taken as missing."
    cells = listing([repr(text.levels[code][:30]) for code in text.codes[wrong[:3]]])
    return _as_text(text), (
        f"Column {name} holds numbers, except in {row_numbers(wrong)} ({cells}). Correct those cells, or set its "
        "type to number (--number) to take them as missing, or to text (--text)."
    )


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
    shell = Table(tuple(names), (), np.arange(0))
    return {shell.positions[column(shell, name)]: kind for name, kind in settings.types.items()}


def build_table(
    raw_names: Sequence[object],
    numeric: list[tuple[Indices, NDArray[Any]]],
    texts: dict[int, Text],
    settings: ImportSettings,
    decimal: Decimal | None = "point",
    units: Sequence[str] = (),
) -> Table:
    """`numeric` holds blocks that are ready, each with the positions of its columns."""
    names, notes = tidy_names(raw_names)
    wanted = wanted_types(names, settings)
    parts, levels, faults = [part for part in numeric if len(part[0])], {}, dict[str, str]()
    converted: dict[type, dict[int, NDArray[Any]]] = {np.float64: {}, np.int8: {}, np.int32: {}}
    for index, text in texts.items():
        result, remark = interpret(names[index], text, decimal, wanted.get(index))
        if isinstance(result, Text):
            converted[np.int32][index], levels[names[index]] = result.codes, tuple(result.levels)
            faults |= {names[index]: remark} if remark else {}
        else:
            values = to_bytes(result) if whole_columns(result[:, None])[0] else result
            converted[values.dtype.type][index] = values
            notes += [remark] if remark else []
    parts += [(np.array(list(group)), np.array(list(group.values())).T) for group in converted.values() if group]
    if not parts or not len(parts[0][1]):
        raise InputError("The table has no rows of data.")
    for positions, block in parts:
        with np.errstate(all="ignore"):
            suspects = np.flatnonzero(~np.isfinite(np.ones(len(block)) @ block)) if block.dtype == np.float64 else ()
        for slot in suspects:
            if len(rows := np.flatnonzero(np.isinf(block[:, slot]))):
                name = names[positions[slot]]
                faults[name] = (
                    f"Column {name} has an infinite value in {row_numbers(rows)}. Correct it, or leave the cell empty."
                )
    order = np.argsort(np.concatenate([positions for positions, _ in parts]))
    given_units = {name: unit.strip(" []()") for name, unit in zip(names, units, strict=False) if not is_missing(unit)}
    table = Table(tuple(names), tuple(block for _, block in parts), order, levels)
    unnamed_first = not str(raw_names[0]).strip() and any(str(name).strip() for name in raw_names)
    labels = _row_labels(table, unnamed_first)
    return Table(table.names, table.blocks, order, levels, labels, faults, given_units, tuple(notes), settings=settings)


def table_from_frame(frame: pd.DataFrame, settings: ImportSettings) -> Table:
    if not frame.size:
        raise InputError("The table is empty.")
    wanted = wanted_types(tidy_names(list(frame.columns))[0], settings)
    is_numeric = np.array([kind.kind in "biuf" for kind in frame.dtypes])
    is_numeric[[index for index, kind in wanted.items() if kind == "text"]] = False
    positions = np.flatnonzero(is_numeric)
    values = frame.iloc[:, positions].to_numpy(np.float64, na_value=np.nan)
    huge = [
        slot for slot in np.flatnonzero(np.abs(values[0]) > 2**53) if frame.dtypes.iloc[positions[slot]].kind in "iu"
    ]
    if huge:
        positions, values = np.delete(positions, huge), np.delete(values, huge, axis=1)
    others = map(int, np.setdiff1d(np.arange(frame.shape[1]), positions))
    texts = {index: factorise(frame.iloc[:, index]) for index in others}
    categories: dict[str, Any] = {
        str(name): "text" for name, kind in frame.dtypes.items() if isinstance(kind, pd.CategoricalDtype)
    }
    settings = ImportSettings(sheet=settings.sheet, types=categories | settings.types)
    whole = whole_columns(values)
    numeric = [
        (positions[whole], to_bytes(values[:, whole])),
        (positions[~whole], values[:, ~whole] if whole.any() else values),
    ]
    return build_table(list(frame.columns), numeric, texts, settings)


def to_frame(table: Table) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: pd.Categorical.from_codes(table.stored(name), pd.Index(table.levels[name]))
            if name in table.levels
            else table.numbers(name)
            for name in table.names
        }
    )
