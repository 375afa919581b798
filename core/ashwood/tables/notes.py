"""A table's notes, which are text in the plugin API, as warnings with kinds."""

from collections.abc import Sequence
from dataclasses import replace

from ashwood.api import Notice, Table


def with_notices(table: Table, notices: Sequence[Notice]) -> Table:
    """Each must have its text."""
    notes = (*table.notes, *(notice.text for notice in notices))
    return replace(table, notes=notes, notices=(*table.notices, *notices))


def notices_of(table: Table) -> list[Notice]:
    with_kinds = {notice.text: notice for notice in table.notices}
    return [with_kinds.get(note, Notice(text=note)) for note in table.notes]
