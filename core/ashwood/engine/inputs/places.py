"""A table or a chain as the command line and Python name it: a file, or a table within a session."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ashwood.api import ChainReading, ImportSettings, InputError, Table
from ashwood.engine.inputs import files
from ashwood.engine.registry.plugins import Registry
from ashwood.records.catalogue import new_id
from ashwood.records.options import with_changes
from ashwood.records.session import DataSet
from ashwood.tables.names import find_column, select_columns


def stored_data(place: str) -> DataSet | None:
    """The table that SESSION#NAME means, or None for an ordinary path."""
    file, mark, wanted = place.rpartition("#")
    if not mark or Path(place).exists() or not Path(file).is_file():
        return None
    from ashwood.sessions.reading import SessionFile

    with SessionFile(Path(file)) as opened:
        tables = opened.session().tables
        for entry in tables.entries.values():
            if wanted in (entry.id, entry.name) and entry.has_data:
                return tables[entry.id]
    raise InputError(f"{Path(file).name} holds no table {wanted!r}.")


def open_data(
    registry: Registry, place: str, settings: ImportSettings, lenient: bool = False, to_predict: bool = False
) -> DataSet:
    """`lenient` lets the settings give types for columns that another table has."""
    if stored := stored_data(place):
        return stored
    path = Path(place)
    if lenient and settings.types:
        plain = files.open_table(registry, path, replace(settings, types={}), to_predict=to_predict)
        settings = replace(
            settings, types={name: kind for name, kind in settings.types.items() if find_column(plain, name)}
        )
    return DataSet(new_id(), path.name, files.open_table(registry, path, settings, to_predict=to_predict))


def open_draws(registry: Registry, places: Sequence[str], settings: ImportSettings, changes: dict[str, Any]) -> DataSet:
    if stored := stored_data(places[0]):
        table, reading = stored.table, ChainReading()
    else:
        found = files.open_chains(registry, list(map(Path, places)), settings)
        table, reading = found.table, found.reading
    assert table
    name = stored.name if stored else Path(places[0]).name
    return DataSet(new_id(), name, table, reading=changed_reading(table, reading, changes))


def _ends(names: str, given: Any) -> tuple[float, float]:
    try:
        low, high = given
        return -math.inf if low is None else float(low), math.inf if high is None else float(high)
    except TypeError, ValueError:
        raise InputError(f"The bounds of {names} must be a pair (low, high), with None for an open end.") from None


def changed_reading(table: Table, reading: ChainReading, changes: dict[str, Any]) -> ChainReading:
    """`changes` are the user's corrections, or suggested ones. Names in them may be patterns."""
    given = changes.get("bounds", {}).items()
    bounds = {name: _ends(names, ends) for names, ends in given for name in select_columns(table, names)}
    listed = changes.get("parameters", reading.parameters)
    items = [listed] if isinstance(listed, str) else listed
    parameters = tuple(dict.fromkeys(name for item in items for name in select_columns(table, item)))
    return files.as_draws(
        table, with_changes(reading, changes | {"bounds": reading.bounds | bounds, "parameters": parameters})
    )
