"""A table or a chain as the command line and Python name it: a file, or a table within a session."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ashwood.api import ChainReading, ImportSettings, InputError, Table, TableStep
from ashwood.engine.inputs import files
from ashwood.engine.registry.plugins import Registry
from ashwood.records.catalogue import new_id
from ashwood.records.options import with_changes
from ashwood.records.session import DataSet, with_table
from ashwood.tables.names import column, find_column, select_columns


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


def open_data(registry: Registry, place: str, settings: ImportSettings, to_predict: bool = False) -> DataSet:
    """The settings may give types for columns that it lacks: `prepared` checks them."""
    path = Path(place)
    return stored_data(place) or DataSet(
        new_id(), path.name, files.open_table(registry, path, settings, to_predict=to_predict)
    )


def prepared(data: DataSet, settings: ImportSettings, steps: Sequence[TableStep]) -> DataSet:
    """After its steps. A type that was given for a column that it never had is a slip."""
    assert data.table
    table = data.table
    if steps:
        from ashwood.preparation.steps import with_steps

        table = with_steps(table, steps)
    for name in settings.types:
        if not find_column(table, name):
            column(data.table, name)
    return with_table(data, table)


def open_draws(
    registry: Registry,
    places: Sequence[str],
    settings: ImportSettings,
    changes: dict[str, Any],
    steps: Sequence[TableStep] = (),
) -> DataSet:
    if stored := stored_data(places[0]):
        table, reading = stored.table, ChainReading()
    else:
        found = files.open_chains(registry, list(map(Path, places)), settings)
        table, reading = found.table, found.reading
    data = prepared(DataSet(new_id(), stored.name if stored else Path(places[0]).name, table), settings, steps)
    assert data.table
    return replace(data, reading=changed_reading(data.table, reading, changes))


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
