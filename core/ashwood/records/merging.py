"""Two sessions as one."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from ashwood.api import InputError
from ashwood.records.catalogue import Catalogue
from ashwood.records.digests import table_digest
from ashwood.records.problems import ModelProblem, ModelText, Problem, model_of
from ashwood.records.session import DataSet, Run, Runs, Session, Tables


def session_of(tables: Iterable[DataSet], runs: list[Run]) -> Session:
    models = {model.id: model for run in runs if (model := model_of(run.problem))}
    return Session(Tables(tables), models, Runs(runs))


def _union[Items: Catalogue[Any, Any]](ours: Items, theirs: Items, is_partial: Callable[[Any], bool]) -> Items:
    def improves(key: str) -> bool:
        return key not in ours or (is_partial(ours.entries[key]) and not is_partial(theirs.entries[key]))

    return ours | theirs.only(filter(improves, theirs))


def joined_notes(ours: str, theirs: str) -> str:
    """Every line of either, in its order. What they share stands once."""
    if not (ours and theirs):
        return ours or theirs
    first, second, lines = ours.split("\n"), theirs.split("\n"), []
    matcher = SequenceMatcher(lambda line: not line.strip(), first, second, autojunk=False)
    for change, start, stop, their_start, their_stop in matcher.get_opcodes():
        lines += first[start:stop]
        if change == "replace":
            lines.append("")
        if change != "equal":
            lines += second[their_start:their_stop]
    return "\n".join(lines)


def with_later_name[Item: (DataSet, ModelText, Run)](kept: Item, other: Item) -> Item:
    return replace(kept, name=other.name, renamed=other.renamed) if other.renamed > kept.renamed else kept


def merged(ours: Session, theirs: Session) -> Session:
    """Add whatever we lack. An id in both is one item, and our version stays unless only theirs has the data."""
    ours = ours.as_read()
    return Session(
        _union(ours.tables, theirs.tables, lambda entry: not entry.has_data),
        ours.models | theirs.models | ours.models,
        _union(ours.runs, theirs.runs, lambda entry: entry.screened),
        theirs.prior_odds | ours.prior_odds,
        theirs.truths | ours.truths,
        joined_notes(ours.notes, theirs.notes),
    )


def _mended(tables: Tables, key: str, good: DataSet) -> DataSet | None:
    """None unless the stored table is damaged."""
    with suppress(InputError):
        if tables[key].table:
            return None
    with suppress(InputError):
        return replace(tables.outline(key), table=good.table)
    return replace(good, id=key, name=tables.entries[key].name)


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
    mended = Tables(filter(None, (_mended(old.tables, known, new.tables[key]) for key, known in same.items())))
    known_models = {(model.name, model.text, model.table): model for model in old.models.values()}

    def rehomed(problem: Problem) -> Problem:
        table = same.get(problem.table, problem.table)
        if isinstance(problem, ModelProblem):
            model = replace(problem.model, table=table)
            return replace(problem, model=known_models.get((model.name, model.text, table), model))
        return replace(problem, table=table)

    runs = [run.with_problem(rehomed(run.problem)) for run in new.runs.values()]
    added = session_of((data for key, data in new.tables.items() if key not in same), runs)
    return merged(replace(old, tables=old.tables | mended), added)


def _digest(data: DataSet) -> str:
    return table_digest(data.table) if data.table else ""
