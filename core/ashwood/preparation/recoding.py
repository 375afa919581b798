"""Steps that change what cells mean: missing codes, the order of dates, and categories."""

import math
from dataclasses import replace

import numpy as np

from ashwood.api import InputError, Notice, Table, listing
from ashwood.preparation.lists import bare, listed_columns, present_columns, split
from ashwood.tables.cells.categories import note_on_category, relabelled
from ashwood.tables.cells.dates import ORDERS, day_of
from ashwood.tables.cells.interpreting import Conventions, interpret
from ashwood.tables.cells.numbers import to_number
from ashwood.tables.codes import columns_holding, matches
from ashwood.tables.columns import Column, Text, as_written, compact
from ashwood.tables.editing import with_columns
from ashwood.tables.names import column, loose
from ashwood.tables.notes import with_notices


def conventions_of(table: Table) -> Conventions:
    decimal = table.settings.decimal if table.settings else None
    return Conventions(decimal or "point", table.date_order, source_rows=table.source_rows)


def read_again(table: Table, name: str, text: Text) -> Column:
    """Edited text may now be numbers or dates. If it is still text, its categories stay as they are."""
    present = [level if count else "" for level, count in zip(text.levels, text.counts(), strict=True)]
    kept = relabelled(text, present, in_order=True)
    types = table.settings.types if table.settings else {}
    if any(loose(key) == loose(name) and kind in ("text", "verbatim") for key, kind in types.items()):
        return kept
    found = interpret(name, Text(kept.values, list(kept.levels or ())), None, conventions_of(table))
    return found if found.levels is None else replace(kept, fault=found.fault, is_undecided=found.is_undecided)


def code_and_columns(text: str) -> tuple[str, str]:
    """Of VALUE or NAMES=VALUE."""
    *names, value = split(text, "=")
    return bare(value), "=".join(names)


def _blanked(table: Table, name: str, value: str, number: float | None) -> tuple[Column, int]:
    """And how many cells held the value."""
    if name in table.levels:
        text = as_written(table, name)
        hits = [loose(level) == loose(value) for level in text.levels]
        left = Text(text.codes, ["" if hit else level for hit, level in zip(hits, text.levels, strict=True)])
        if not (count := int(text.counts()[np.array(hits, bool)].sum())):
            return Column(text.codes), 0
        may_change_kind = number is None or name in table.faults
        return read_again(table, name, left) if may_change_kind else relabelled(left, left.levels, in_order=True), count
    values, code = table.numbers(name), day_of(value) if name in table.dates else number
    found = matches(values, math.nan if code is None else code)
    values[found] = np.nan
    fault = table.faults.get(name, "") if np.isinf(values).any() else ""
    if name in table.dates:
        return Column(values, date=table.dates[name]), int(found.sum())
    return Column(compact(values), fault=fault, truth_words=table.truth_words.get(name)), int(found.sum())


def with_missing_code(table: Table, text: str, lenient: bool) -> Table:
    value, listed = code_and_columns(text)
    if not value:
        raise InputError("Give the value that means missing, as in -999 or age=-9, or else none.")
    names = (present_columns if lenient else listed_columns)(table, listed) if listed else ()
    if value.lower() == "none":
        return replace(table, settled=(*table.settled, *names))
    number = to_number(value, "point")
    if not listed:  # An ID of 999 is an ID.
        numeric = columns_holding(table, number) if number is not None else []
        names = tuple(name for name in (*numeric, *table.levels, *table.dates) if name not in table.labels)
    found = {name: _blanked(table, name, value, number) for name in dict.fromkeys(names)}
    if not (found := {name: each for name, each in found.items() if each[1]}):
        return table
    count = sum(cells for _, cells in found.values())
    notice = Notice(
        "coded_missing", {"count": count}, f"Took {value} as missing in {count:,} cell(s) of {listing(list(found))}."
    )
    answered = {note_on_category(name, value) for name in found}
    table = replace(table, notes=tuple(note for note in table.notes if note not in answered))
    return with_notices(with_columns(table, {name: each for name, (each, _) in found.items()}), [notice])


def with_date_order(table: Table, order: str) -> Table:
    if order not in ORDERS:
        raise InputError(f"The order must be {' or '.join(ORDERS)}.")
    table = replace(table, date_order=order)
    return with_columns(
        table, {name: read_again(table, name, as_written(table, name)) for name in table.undecided_dates}
    )


def column_and_items(text: str) -> tuple[str, list[str]]:
    """Of NAME: ITEM, ITEM."""
    name, *rest = split(text, ":", 1)
    if not rest or not rest[0]:
        raise InputError("Write the column's name, a colon, and then its categories.")
    return bare(name), [item for item in split(rest[0], ",") if item]


def _places(name: str, text: Text, wanted: list[str], lenient: bool) -> dict[str, int]:
    """Of categories among the levels, whatever their case."""
    exact, roughly = ({key(level): index for index, level in enumerate(text.levels)} for key in (str, loose))
    found = {item: exact.get(item, roughly.get(loose(item), -1)) for item in wanted}
    if (absent := [item for item, place in found.items() if place < 0]) and not lenient:
        raise InputError(f"{name} has no category {absent[0]!r}. It has {listing(text.levels, 12)}.")
    return {item: place for item, place in found.items() if place >= 0}


def recoded(table: Table, text: str, lenient: bool) -> Table:
    """NAME: OLD=NEW, OLD=NEW. Categories with one new name merge, and with none they are missing."""
    name, items = column_and_items(text)
    if wrong := [item for item in items if len(split(item, "=")) != 2]:
        raise InputError(f"Write OLD=NEW for each category, not {wrong[0]!r}.")
    changes = {bare(old): bare(new) for old, new in (split(item, "=") for item in items)}
    written = as_written(table, name := column(table, name))
    levels = list(written.levels)
    for old, place in _places(name, written, list(changes), lenient).items():
        levels[place] = changes[old]
    return with_columns(table, {name: read_again(table, name, Text(written.codes, levels))})


def ordered(table: Table, text: str, lenient: bool) -> Table:
    """NAME: FIRST, SECOND. Any others follow. A column of numbers becomes categories."""
    name, items = column_and_items(text)
    written = as_written(table, name := column(table, name))
    first = _places(name, written, list(map(bare, items)), lenient).values()
    order = list(dict.fromkeys([*first, *range(len(written.levels))]))
    codes = written.spread(np.argsort(order), -1).astype(np.int32)
    return with_columns(table, {name: Column(codes, tuple(written.levels[place] for place in order))})
