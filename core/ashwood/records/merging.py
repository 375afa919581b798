"""Two sessions as one."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ashwood.api import InputError
from ashwood.records.catalogue import Catalogue, new_id
from ashwood.records.digests import table_digest
from ashwood.records.requests import ModelText
from ashwood.records.session import DataSet, Run, RunEntry, Runs, Session, TableEntry, Tables


def session_of(tables: Iterable[DataSet], runs: list[Run]) -> Session:
    models = {run.request.model.id: run.request.model for run in runs if run.request.model}
    return Session(Tables(tables), models, Runs(runs))


def _union[Items: Catalogue[Any, Any]](ours: Items, theirs: Items, is_partial: Callable[[Any], bool]) -> Items:
    def improves(key: str) -> bool:
        return key not in ours or (is_partial(ours.entries[key]) and not is_partial(theirs.entries[key]))

    return ours | theirs.only(filter(improves, theirs))


def _joined(ours: str, theirs: str) -> str:
    if theirs in ours:
        return ours
    return theirs if ours in theirs else f"{ours}\n\n{theirs}"


def merged(ours: Session, theirs: Session) -> Session:
    """Add whatever we lack. An id in both is one item, and our version stays unless only theirs has the data."""
    return Session(
        _union(ours.tables, theirs.tables, lambda entry: not entry.has_data),
        ours.models | theirs.models | ours.models,
        _union(ours.runs, theirs.runs, lambda entry: entry.screened),
        theirs.prior_odds | ours.prior_odds,
        theirs.truths | ours.truths,
        _joined(ours.notes, theirs.notes),
    )


def _precedence(entry: TableEntry | RunEntry) -> tuple[bool | str, ...]:
    """Of two versions of an item, the more complete one stands, and otherwise the later."""
    if isinstance(entry, TableEntry):
        return entry.has_data, entry.revision
    return entry.status not in ("failed", "stopped"), not entry.screened, entry.revision


def _changes[Items: Catalogue[Any, Any]](theirs: Items, *known: Items) -> Items:
    revisions = {entry.revision for catalogue in known for entry in catalogue.entries.values()}
    return theirs.only(key for key, entry in theirs.entries.items() if entry.revision not in revisions)


def _with_changes[Items: Catalogue[Any, Any]](ours: Items, changes: Items) -> Items:
    def stands(key: str) -> bool:
        return key not in ours or _precedence(changes.entries[key]) > _precedence(ours.entries[key])

    return ours | changes.only(filter(stands, changes))


def _reconciled_runs(ours: Runs, changes: Runs) -> Runs:
    runs = _with_changes(ours, changes)
    notes = {key: _joined(ours.outline(key).notes, changes.outline(key).notes) for key in changes if key in ours}
    return runs | Runs(replace(runs[key], notes=text) for key, text in notes.items() if text != runs.outline(key).notes)


def _reconciled_models(
    ours: dict[str, ModelText], theirs: dict[str, ModelText], base: dict[str, ModelText]
) -> dict[str, ModelText]:
    models = dict(ours)
    for key, model in theirs.items():
        if model == base.get(key):
            continue
        own = ours.get(key, model)
        models[key], other = (model, own) if own == base.get(key) else (own, model)
        if not any((kept.text, kept.table) == (other.text, other.table) for kept in models.values()):
            second = replace(other, id=new_id(), name=f"{other.name} (other version)")
            models[second.id] = second
    return models


def reconciled(ours: Session, theirs: Session, base: Session) -> Session:
    """Take in what they added or changed since `base`, which is empty if the common past is not known.

    The result replaces both, and theirs may be older or unrelated. So no data, result or text of either side goes:
    notes are joined, and a model with two texts becomes two models.
    """
    runs = _reconciled_runs(ours.runs, _changes(theirs.runs, ours.runs, base.runs))
    models = _reconciled_models(ours.models, theirs.models, base.models)
    tables = _with_changes(ours.tables, _changes(theirs.tables, ours.tables, base.tables))
    needed = {item.table for item in (runs.entries | models).values()} - tables.keys()  # We had deleted them.
    odds = {
        key: value for key, value in theirs.prior_odds.items() if ours.prior_odds.get(key) == base.prior_odds.get(key)
    }
    return Session(
        tables | theirs.tables.only(key for key in theirs.tables if key in needed),
        models,
        runs,
        ours.prior_odds | odds,
        theirs.truths | ours.truths,
        ours.notes if theirs.notes == base.notes else _joined(ours.notes, theirs.notes),
    )


def _is_damaged(tables: Tables, key: str) -> bool:
    try:
        tables[key]
    except InputError:
        return True
    return False


def with_new_runs(old: Session, new: Session) -> Session:
    """A table or model that the old session holds already is not added again, but a damaged table is mended."""
    known_tables = {
        (entry.digest or _digest(old.tables[key]), entry.holds_draws): key
        for key, entry in old.tables.entries.items()
        if entry.has_data and new.tables
    }
    same = {
        key: known
        for key, data in new.tables.items()
        if (known := known_tables.get((_digest(data), data.reading is not None)))
    }
    mended = Tables(
        replace(new.tables[key], id=known, name=old.tables.entries[known].name)
        for key, known in same.items()
        if _is_damaged(old.tables, known)
    )
    known_models = {(model.name, model.text, model.table): model for model in old.models.values()}
    runs = []
    for run in new.runs.values():
        table, model = same.get(run.request.table, run.request.table), run.request.model
        model = model and known_models.get((model.name, model.text, table), replace(model, table=table))
        runs.append(replace(run, request=replace(run.request, table=table, model=model)))
    added = session_of((data for key, data in new.tables.items() if key not in same), runs)
    return merged(replace(old, tables=old.tables | mended), added)


def _digest(data: DataSet) -> str:
    return table_digest(data.table) if data.table else ""
