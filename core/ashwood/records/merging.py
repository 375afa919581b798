"""Two sessions as one."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ashwood.records.catalogue import Catalogue
from ashwood.records.digests import table_digest
from ashwood.records.session import DataSet, Run, Runs, Session, Tables


def session_of(tables: Iterable[DataSet], runs: list[Run]) -> Session:
    models = {run.request.model.id: run.request.model for run in runs if run.request.model}
    return Session(Tables(tables), models, Runs(runs))


def _union[Items: Catalogue[Any, Any]](ours: Items, theirs: Items, is_partial: Callable[[Any], bool]) -> Items:
    def improves(key: str) -> bool:
        return key not in ours or (is_partial(ours.entries[key]) and not is_partial(theirs.entries[key]))

    return ours | theirs.only(filter(improves, theirs))


def merged(ours: Session, theirs: Session) -> Session:
    """Add whatever we lack. An id in both is one item, and our version stays unless only theirs has the data."""
    notes = ours.notes if theirs.notes in ours.notes else f"{ours.notes}\n\n{theirs.notes}".strip()
    return Session(
        _union(ours.tables, theirs.tables, lambda entry: not entry.has_data),
        ours.models | theirs.models | ours.models,
        _union(ours.runs, theirs.runs, lambda entry: entry.screened),
        theirs.prior_odds | ours.prior_odds,
        theirs.truths | ours.truths,
        notes,
    )


def _versions(session: Session) -> dict[str, object]:
    revisions = {key: entry.revision for key, entry in (session.tables.entries | session.runs.entries).items()}
    return {**revisions, **session.models}


def with_their_changes(ours: Session, theirs: Session, base: Session) -> Session:
    """Both began as `base`. What they added or changed is taken, unless we changed it too; nothing of ours goes."""
    before, own = _versions(base), _versions(ours)
    changed = {key for key, version in _versions(theirs).items() if version != before.get(key)}
    taken = {key for key in changed if key not in own or own[key] == before.get(key)}
    needed = {item.table for key, item in (theirs.runs.entries | theirs.models).items() if key in taken}
    taken |= needed - own.keys()
    odds = {
        key: value for key, value in theirs.prior_odds.items() if ours.prior_odds.get(key) == base.prior_odds.get(key)
    }
    if ours.notes == base.notes:
        notes = theirs.notes
    else:
        notes = ours.notes if theirs.notes == base.notes else merged(ours, theirs).notes
    return Session(
        ours.tables | theirs.tables.only(key for key in theirs.tables if key in taken),
        ours.models | {key: model for key, model in theirs.models.items() if key in taken},
        ours.runs | theirs.runs.only(key for key in theirs.runs if key in taken),
        ours.prior_odds | odds,
        theirs.truths | ours.truths,
        notes,
    )


def with_new_runs(old: Session, new: Session) -> Session:
    """A table or model that the old session holds already is not added again."""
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
    known_models = {(model.name, model.text, model.table): model for model in old.models.values()}
    runs = []
    for run in new.runs.values():
        table, model = same.get(run.request.table, run.request.table), run.request.model
        model = model and known_models.get((model.name, model.text, table), replace(model, table=table))
        runs.append(replace(run, request=replace(run.request, table=table, model=model)))
    return merged(old, session_of((data for key, data in new.tables.items() if key not in same), runs))


def _digest(data: DataSet) -> str:
    return table_digest(data.table) if data.table else ""
