"""Column names as users give them."""

import difflib
import re
from collections.abc import Iterable
from itertools import groupby
from weakref import WeakKeyDictionary

from ashwood.api import Indices, InputError, Table, listing

_LOOSE: WeakKeyDictionary[Table, dict[str, list[str]]] = WeakKeyDictionary()


def loose(name: str) -> str:
    return " ".join(name.split()).casefold()


def find_column(table: Table, name: str) -> str | None:
    """The column of this name, whatever its letter case or padding when that is unambiguous."""
    if name in table.positions:
        return name
    if table not in _LOOSE:
        index: dict[str, list[str]] = {}
        for column in table.names:
            index.setdefault(loose(column), []).append(column)
        for column, unit in table.units.items():
            index.setdefault(loose(f"{column} ({unit})"), []).append(column)
        _LOOSE[table] = index
    matches = _LOOSE[table].get(loose(name), [])
    if len(matches) > 1 and name.strip() not in matches:
        raise InputError(f"{name!r} could mean any of {listing(matches)}. Give its exact letter case.")
    return name.strip() if len(matches) > 1 else next(iter(matches), None)


def column(table: Table, name: str) -> str:
    if (found := find_column(table, name)) is None:
        nearest = difflib.get_close_matches(name, table.names[:20_000], n=1)
        hint = f"Did you mean {nearest[0]!r}?" if nearest else f"The columns are {listing(table.names, 12)}."
        raise InputError(f"There is no column {name!r}. {hint}")
    return found


def _select(table: Table, item: str) -> list[str]:
    if found := find_column(table, item):
        return [found]
    if "*" in item:
        # Atomic groups keep a pattern with many stars from backtracking.
        first, *middle, last = (re.escape(part) for part in loose(item).split("*"))
        pattern = re.compile(first + "".join(f"(?>.*?{part})" for part in middle) + f".*{last}")
        if matches := [name for name in table.names if pattern.fullmatch(loose(name))]:
            return matches
        raise InputError(f"No column matches {item!r}.")
    for colon in re.finditer(":", item):  # Names such as chr1:1234 have colons of their own.
        ends = find_column(table, item[: colon.start()]), find_column(table, item[colon.end() :])
        if ends[0] and ends[1]:
            start, stop = sorted((table.positions[ends[0]], table.positions[ends[1]]))
            return list(table.names[start : stop + 1])
    return [column(table, part) for part in item.split(":")]


def select_columns(table: Table, names: str | Iterable[str]) -> tuple[str, ...]:
    """Expand names, `*` patterns and first:last ranges. A string is a comma-separated list."""
    if isinstance(names, str):
        names = [names] if find_column(table, names) else [item for item in names.split(",") if item.strip()]
    return tuple(dict.fromkeys(name for item in names for name in _select(table, str(item))))


def row_numbers(rows: Indices) -> str:
    """Rows as the data view numbers them, from 1."""
    return f"row{'' if len(rows) == 1 else 's'} {listing((rows + 1).tolist())}"


def as_ranges(table: Table, names: Iterable[str]) -> str:
    """A short list that `select_columns` reads back."""
    parts = []
    for _, group in groupby(enumerate(names), lambda item: table.positions[item[1]] - item[0]):
        run = [name for _, name in group]
        parts += [f"{run[0]}:{run[-1]}"] if len(run) > 3 else run
    return ", ".join(parts)
