"""Steps that change what cells mean: missing codes, the order of dates, and categories."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from ashwood.api import InputError, Notice, Table, listing
from ashwood.preparation.lists import bare, listed_columns, present_columns, split
from ashwood.tables.cells.categories import note_on_category, relabelled
from ashwood.tables.cells.dates import ORDERS, day_of
from ashwood.tables.cells.interpreting import Conventions, interpret
from ashwood.tables.cells.numbers import TRUTH_OF_WORD, to_number
from ashwood.tables.codes import columns_holding, matches
from ashwood.tables.columns import Column, Text, as_written, compact
from ashwood.tables.editing import with_columns
from ashwood.tables.names import column, loose
from ashwood.tables.notes import with_notices


def conventions_of(table: Table) -> Conventions:
    decimal = table.settings.decimal if table.settings else None
    return Conventions(decimal or "point", table.date_order, source_rows=table.source_rows)


def in_the_files_marks(table: Table, cells: Iterable[str]) -> list[str]:
    """Numbers that Ashwood or the user wrote have points, and must be read beside text that has decimal commas."""
    if conventions_of(table).decimal != "comma":
        return list(cells)
    return [
        cell.replace(".", ",") if "," not in cell and to_number(cell, "point") is not None else cell for cell in cells
    ]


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
        names = tuple(
            name
            for name in (*numeric, *table.levels, *table.dates)
            if name not in table.labels and name not in table.truth_words
        )
    found = {name: _blanked(table, name, value, number) for name in dict.fromkeys(names)}
    if not (found := {name: each for name, each in found.items() if each[1]}):
        notes = (
            () if lenient else (f"No cell{f' of {listed}' if listed else ''} holds {value}, so it changed nothing.",)
        )
        return replace(table, notes=(*table.notes, *notes))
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
    overruled = (
        f"Some dates can only be {table.date_order}, and were read so." if table.date_order not in ("", order) else ""
    )
    table = replace(table, date_order=order, notes=(*table.notes, *filter(None, [overruled])))
    return with_columns(
        table, {name: read_again(table, name, as_written(table, name)) for name in table.undecided_dates}
    )


def column_and_items(text: str) -> tuple[str, list[str]]:
    """Of NAME: ITEM, ITEM."""
    name, *rest = split(text, ":", 1)
    if not rest or not rest[0]:
        raise InputError("Write the column's name, a colon, and then its categories.")
    return bare(name), [item for item in split(rest[0], ",") if item]


def _places(table: Table, name: str, text: Text, wanted: list[str], lenient: bool) -> dict[str, list[int]]:
    """Of categories among the levels. Letter case does not matter, nor how a number or a yes is written."""
    is_text = name in table.levels

    def key(item: str) -> object:
        if is_text or name in table.dates:
            return loose(item)
        number = TRUTH_OF_WORD.get(loose(item), to_number(item, "point"))
        return loose(item) if number is None else f"{number:.7g}" if number % 1 and abs(number) < 1e4 else number

    alike: dict[object, list[int]] = {}
    for index, level in enumerate(text.levels):
        alike.setdefault(key(level), []).append(index)
    exact = {level: [index] for index, level in enumerate(text.levels)}
    found = {item: exact.get(item, []) or alike.get(key(item), []) for item in wanted}
    if lenient and len(set(map(key, wanted))) == len(wanted):  # New rows were read verbatim, with every spelling.
        found = {item: alike.get(key(item), []) for item in wanted}
    if (absent := [item for item, places in found.items() if not places]) and not lenient:
        raise InputError(f"{name} has no category {absent[0]!r}. It has {listing(text.levels, 12)}.")
    return found


def recoded(table: Table, text: str, lenient: bool) -> Table:
    """NAME: OLD=NEW, OLD=NEW. Categories with one new name merge, and with none they are missing."""
    name, items = column_and_items(text)
    if wrong := [item for item in items if len(split(item, "=")) != 2]:
        raise InputError(f"Write OLD=NEW for each category, not {wrong[0]!r}.")
    changes = {bare(old): bare(new) for old, new in (split(item, "=") for item in items)}
    written = as_written(table, name := column(table, name))
    levels = list(written.levels) if name in table.levels else in_the_files_marks(table, written.levels)
    places = _places(table, name, written, list(changes), lenient)
    changed = {place for own in places.values() for place in own}
    spellings = {loose(level): level for place, level in enumerate(levels) if place not in changed}
    for old, new in zip(changes, in_the_files_marks(table, changes.values()), strict=True):
        for place in places[old]:
            levels[place] = new if new in written.levels else spellings.setdefault(loose(new), new)
    return with_columns(table, {name: read_again(table, name, Text(written.codes, levels))})


def ordered(table: Table, text: str, lenient: bool) -> Table:
    """NAME: FIRST, SECOND. Any others follow. A column of numbers becomes categories."""
    name, items = column_and_items(text)
    written = as_written(table, name := column(table, name))
    first = chain.from_iterable(_places(table, name, written, list(map(bare, items)), lenient).values())
    order = list(dict.fromkeys([*first, *range(len(written.levels))]))
    codes = written.spread(np.argsort(order), -1).astype(np.int32)
    return with_columns(table, {name: Column(codes, tuple(written.levels[place] for place in order))})
