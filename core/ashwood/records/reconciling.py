"""Two versions of one session become one, which replaces both. So neither side's data, results or text may be lost."""

from dataclasses import replace
from typing import Any

import numpy as np

from ashwood.records.catalogue import Catalogue
from ashwood.records.merging import joined_notes, with_later_name
from ashwood.records.reconciling_models import reconciled_models
from ashwood.records.results import Prediction, RegressionResult
from ashwood.records.session import DataSet, Run, RunEntry, Runs, Session, TableEntry, Tables


def _precedence(entry: TableEntry | RunEntry) -> tuple[bool | str, ...]:
    """Of two versions of an item, the more complete one stands, and otherwise the later."""
    if isinstance(entry, TableEntry):
        return entry.has_data, entry.revision
    return entry.status not in ("failed", "stopped"), not entry.screened, entry.revision


def _notes(ours: str, theirs: str, common: str | None) -> str:
    if common in (ours, theirs):
        return theirs if ours == common else ours
    return joined_notes(ours, theirs)


def _one_table(kept: DataSet, other: DataSet, common: DataSet | None) -> DataSet:
    """Whatever only the other version has edited is taken from it."""
    unedited = [name for name in ("roles", "reading") if common and getattr(kept, name) == getattr(common, name)]
    return replace(with_later_name(kept, other), **{name: getattr(other, name) for name in unedited})


def _new_prediction(run: Run, common: Run | None) -> Prediction | None:
    own, earlier = run.prediction, common.prediction if common else None
    return None if own and earlier and np.array_equal(own.values, earlier.values, equal_nan=True) else own


def _one_run(kept: Run, other: Run, common: Run | None) -> Run:
    notes = _notes(kept.notes, other.notes, common.notes if common else None)
    run = replace(with_later_name(kept, other), notes=notes)
    prediction = _new_prediction(other, common)
    if prediction and isinstance(run.result, RegressionResult) and not _new_prediction(kept, common):
        return run.with_prediction(prediction)
    return run


def _changes[Items: Catalogue[Any, Any]](theirs: Items, *known: Items) -> Items:
    revisions = {entry.revision for catalogue in known for entry in catalogue.entries.values()}
    return theirs.only(key for key, entry in theirs.entries.items() if entry.revision not in revisions)


def _versions[Item](
    ours: Catalogue[Any, Item], theirs: Catalogue[Any, Item], common: Catalogue[Any, Item]
) -> list[tuple[Item, Item, Item | None]]:
    """For each item that both hold: the version that stands, the other one, and the one that both came from."""
    found = []
    for key in (key for key in theirs if key in ours):
        versions = ours.with_entry(key), theirs.with_entry(key)
        (kept, _), (other, _) = sorted(versions, key=lambda version: _precedence(version[1]), reverse=True)
        is_damaged = any(entry.is_damaged for _, entry in versions)  # What that took away must not pass for an edit.
        found.append((kept, other, None if is_damaged else common.get(key)))
    return found


def reconciled(ours: Session, theirs: Session, base: Session, follows_base: bool) -> Session:
    """Take in what they have added or changed. Ours began as `base`, which is empty if that is not known.

    Theirs may be a backup, a copy without the data or a stranger. Only if it `follows_base` does its edit of something
    that we left alone simply stand. Otherwise both versions count as edits.
    """
    ours, theirs, base = ours.as_read(), theirs.as_read(), base.as_read()
    common = base if follows_base else Session()
    found = reconciled_models(ours, theirs, base, follows_base)

    changed_runs = _changes(theirs.runs, ours.runs, base.runs)
    runs = ours.runs | changed_runs.only(key for key in changed_runs if key not in ours.runs)
    runs |= Runs(_one_run(*versions) for versions in _versions(ours.runs, changed_runs, common.runs))
    runs |= found.moved_runs(runs)

    changed_tables = _changes(theirs.tables, ours.tables, base.tables)
    wanted = {*changed_tables, *(item.table for item in (runs.entries | found.models).values())}
    tables = ours.tables | theirs.tables.only(key for key in theirs.tables if key in wanted and key not in ours.tables)
    tables |= Tables(_one_table(*versions) for versions in _versions(ours.tables, changed_tables, common.tables))

    their_notes = ours.notes if theirs.notes == base.notes else theirs.notes
    notes = _notes(ours.notes, their_notes, common.notes)
    return Session(tables, found.models, runs, found.prior_odds, theirs.truths | ours.truths, notes)


def lacked_work(ours: Session, theirs: Session) -> list[str]:
    """If theirs is another state of our session: the names of what it has that ours lacks, or has otherwise."""
    own, other = (side.tables.entries | side.models | side.runs.entries for side in (ours, theirs))
    if own.keys().isdisjoint(other):
        return []
    lacked = [entry.name for entry in _changes(theirs.tables, ours.tables).entries.values()]
    lacked += [model.name for key, model in theirs.models.items() if model != ours.models.get(key)]
    lacked += [entry.name for entry in _changes(theirs.runs, ours.runs).entries.values()]
    if not theirs.prior_odds.items() <= ours.prior_odds.items():
        lacked.append("prior odds")
    if joined_notes(ours.notes, theirs.notes) != ours.notes:
        lacked.append("notes")
    return lacked
