"""Two versions of one session become one, which replaces both. So neither side's data, results or text may be lost."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ashwood.records.catalogue import Catalogue, new_id
from ashwood.records.merging import joined_notes
from ashwood.records.requests import ModelText
from ashwood.records.results import Prediction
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


def _with_edits[Item: (DataSet, Run)](kept: Item, other: Item, common: Item | None, *fields: str) -> Item:
    """Whatever only the other version has edited is taken from it."""
    unedited = [name for name in fields if common and getattr(kept, name) == getattr(common, name)]
    return replace(kept, **{name: getattr(other, name) for name in unedited})


def _new_prediction(run: Run, common: Run | None) -> Prediction | None:
    own = run.regression.prediction if run.regression else None
    earlier = common.regression.prediction if common and common.regression else None
    return None if own and earlier and np.array_equal(own.values, earlier.values, equal_nan=True) else own


def _one_run(kept: Run, other: Run, common: Run | None) -> Run:
    notes = _notes(kept.notes, other.notes, common.notes if common else None)
    run = replace(_with_edits(kept, other, common, "name"), notes=notes)
    prediction = _new_prediction(other, common)
    if prediction and run.regression and not _new_prediction(kept, common):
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
        first, second = sorted((ours, theirs), key=lambda side: _precedence(side.entries[key]), reverse=True)
        found.append((first[key], second[key], common.get(key)))
    return found


@dataclass(frozen=True)
class _Models:
    models: dict[str, ModelText]
    moved: dict[str, ModelText]  # Their version, under the id that it now has, by the id that it had.

    def following(self, run: Run) -> Run:
        """A run of theirs stays with the text that it was made from."""
        own = run.request.model
        if own and (moved := self.moved.get(own.id)) and moved.text == own.text:
            return replace(run, request=replace(run.request, model=moved))
        return run


def _models(ours: Session, theirs: Session, base: Session, common: Session) -> _Models:
    """A model that has been given two texts becomes two models."""
    models, moved = dict(ours.models), {}
    for key, model in theirs.models.items():
        own, earlier = ours.models.get(key, model), common.models.get(key)
        if model == base.models.get(key):
            continue
        name = model.name if earlier and own.name == earlier.name else own.name
        if _meaning(own) in (_meaning(model), _meaning(earlier)):
            models[key] = replace(model, name=name)
        elif _meaning(model) == _meaning(earlier):
            models[key] = replace(own, name=name)
        else:
            second = replace(model, id=new_id(), name=f"{model.name} (other version)")
            moved[key] = next((known for known in models.values() if _meaning(known) == _meaning(model)), second)
            models[moved[key].id] = moved[key]
    return _Models(models, moved)


def _meaning(model: ModelText | None) -> tuple[str, str] | None:
    return (model.text, model.table) if model else None


def reconciled(ours: Session, theirs: Session, base: Session, follows_base: bool) -> Session:
    """Take in what they have added or changed. Ours began as `base`, which is empty if that is not known.

    Theirs may be a backup, a copy without the data or a stranger. Only if it `follows_base` does its edit of something
    that we left alone simply stand. Otherwise both versions count as edits.
    """
    ours, theirs, base = ours.as_read(), theirs.as_read(), base.as_read()
    common = base if follows_base else Session()
    found = _models(ours, theirs, base, common)

    changed_runs = _changes(theirs.runs, ours.runs, base.runs)
    new_runs = changed_runs.only(key for key in changed_runs if key not in ours.runs)
    moved_runs = Runs(
        found.following(new_runs[key]) for key, entry in new_runs.entries.items() if entry.model in found.moved
    )
    runs = ours.runs | new_runs | moved_runs
    runs |= Runs(_one_run(*versions) for versions in _versions(ours.runs, changed_runs, common.runs))

    changed_tables = _changes(theirs.tables, ours.tables, base.tables)
    wanted = {*changed_tables, *(item.table for item in (runs.entries | found.models).values())}
    tables = ours.tables | theirs.tables.only(key for key in theirs.tables if key in wanted and key not in ours.tables)
    tables |= Tables(
        _with_edits(*versions, "name", "roles", "reading")
        for versions in _versions(ours.tables, changed_tables, common.tables)
    )

    odds = dict(ours.prior_odds)
    for key, value in theirs.prior_odds.items():
        if key in found.moved:
            odds.setdefault(found.moved[key].id, value)
        elif ours.prior_odds.get(key) == common.prior_odds.get(key):
            odds[key] = value
    their_notes = ours.notes if theirs.notes == base.notes else theirs.notes
    notes = _notes(ours.notes, their_notes, common.notes)
    return Session(tables, found.models, runs, odds, theirs.truths | ours.truths, notes)
