"""The text of a step that is no expression: names and categories, which quotation marks protect."""

import re
from collections.abc import Iterable
from contextlib import suppress

from ashwood.api import InputError, Table
from ashwood.tables.names import find_column, select_columns

QUOTED = r""""(?:[^"]|"")*"|`[^`]*`"""


def split(text: str, mark: str, most: int = 0) -> list[str]:
    """At each mark outside quotation marks, or at the `most` first."""
    places = [match.start() for match in re.finditer(f"{QUOTED}|{re.escape(mark)}", text) if match[0] == mark]
    places = places[:most] if most else places
    return [text[start + 1 : stop].strip() for start, stop in zip([-1, *places], [*places, len(text)], strict=True)]


def bare(item: str) -> str:
    if not re.fullmatch(QUOTED, item := item.strip()):
        return item
    return item[1:-1].replace('""', '"') if item[0] == '"' else item[1:-1]


def protected(item: str) -> str:
    """What `bare` reads back, whatever it is joined with."""
    return item if re.fullmatch(r'[^",:=`]*', item) else '"{}"'.format(item.replace('"', '""'))


def joined(items: Iterable[str]) -> str:
    return ", ".join(map(protected, items))


def listed_columns(table: Table, text: str) -> tuple[str, ...]:
    if own := find_column(table, text):
        return (own,)
    return select_columns(table, [bare(item) for item in split(text, ",") if item])


def present_columns(table: Table, text: str) -> tuple[str, ...]:
    """As far as the table has them."""
    found: list[str] = []
    for item in [text] if find_column(table, text) else split(text, ","):
        with suppress(InputError):
            found += select_columns(table, [bare(item)])
    return tuple(found)


def column_name(written: str) -> str:
    """Of a new column: without its quotes, and with single spaces."""
    return " ".join(bare(written).split())
