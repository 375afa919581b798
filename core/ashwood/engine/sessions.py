"""Session files as the command line and Python use them: adding runs to one, and taking a table from one."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ashwood.api import ChainReading, ImportSettings, InputError, Table
from ashwood.engine import files
from ashwood.engine.options import with_changes
from ashwood.engine.registry import Registry
from ashwood.records.digests import table_digest
from ashwood.records.names import find_column, select_columns
from ashwood.records.session import DataSet, Run, Session, new_id
from ashwood.records.sharing import merged

LOCK_SECONDS = 120


def _existing(path: Path) -> Session:
    from ashwood.storage.session_file import load_session

    try:
        return load_session(path) if path.exists() and path.stat().st_size else Session()
    except InputError as error:
        raise InputError(f"{error} It was left as it is: save under another name.") from error


def check_target(path: Path) -> None:
    """Before the work, so that none is wasted."""
    if not path.absolute().parent.is_dir():
        raise InputError(f"Cannot save to {path}: there is no folder {path.parent}.")
    _existing(path)


def session_of(data: DataSet | None, runs: list[Run]) -> Session:
    models = {run.request.model.id: run.request.model for run in runs if run.request.model}
    return Session({data.id: data} if data else {}, models, {run.id: run for run in runs})


def _joined(old: Session, new: Session) -> Session:
    """A table or model that the file already holds is not stored twice."""

    def key(data: DataSet) -> tuple[object, ...]:
        return data.table and table_digest(data.table), data.reading is None

    same = {
        data.id: known.id
        for data in new.tables.values()
        for known in old.tables.values()
        if known.table and data.table and known.table.names == data.table.names and key(known) == key(data)
    }
    known_models = {(model.name, model.text, model.table): model for model in old.models.values()}
    runs = []
    for run in new.runs.values():
        table, model = same.get(run.request.table, run.request.table), run.request.model
        model = model and known_models.get((model.name, model.text, table), replace(model, table=table))
        runs.append(replace(run, request=replace(run.request, table=table, model=model)))
    return merged(
        old, replace(session_of(None, runs), tables={key: data for key, data in new.tables.items() if key not in same})
    )


def add_to_file(path: Path, new: Session) -> None:
    """Several programs may add to one file at once."""
    import filelock

    from ashwood.storage.session_file import save_session

    real = path.resolve()
    lock = real.with_name(f".{real.name[:100]}.lock")
    try:
        # This kind of lock works on network drives, leaves no file, and is broken if its holder has died.
        with filelock.SoftFileLock(lock, timeout=LOCK_SECONDS):
            save_session(_joined(_existing(path), new), path)
    except filelock.Timeout as error:
        raise InputError(f"Another program is writing {path.name}. If none is, delete {lock}.") from error
    except OSError as error:
        raise InputError(f"Could not write {path.name}: {error.strerror or error}. Nothing was changed.") from error


def stored_data(place: str) -> DataSet | None:
    """The table that SESSION#NAME means, or None for an ordinary path."""
    file, mark, wanted = place.rpartition("#")
    if not mark or Path(place).exists() or not Path(file).is_file():
        return None
    from ashwood.storage.session_file import load_session

    for data in load_session(Path(file)).tables.values():
        if wanted in (data.id, data.name) and data.table:
            return data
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
