"""The models of two versions of a session. One that has been given two texts becomes two, and its runs and its odds
go with their text."""

from dataclasses import dataclass, replace

from ashwood.records.catalogue import free_name, new_id
from ashwood.records.merging import with_later_name
from ashwood.records.problems import ModelProblem, ModelText
from ashwood.records.session import Runs, Session

type Moves = dict[str, ModelText]  # By the id that a version had: the model that now holds it.


def _meaning(model: ModelText | None) -> tuple[str, str] | None:
    return (model.text, model.table) if model else None


@dataclass(frozen=True)
class Models:
    models: dict[str, ModelText]
    prior_odds: dict[str, float]
    moves: tuple[Moves, ...]

    def moved_runs(self, runs: Runs) -> Runs:
        moved = []
        for moves in self.moves:
            for key in [key for key, entry in runs.entries.items() if entry.model in moves]:
                model = self.models[moves[runs.entries[key].model].id]
                problem = runs.outline(key).problem
                if isinstance(problem, ModelProblem) and _meaning(problem.model) == _meaning(model):
                    moved.append(runs[key].with_problem(replace(problem, model=model)))
        return Runs(moved)


def _set_apart(side: Session, other: Session, base: Session) -> Moves:
    """Versions of one side that the other has made into models of their own, as it does in an earlier merge."""
    known = side.models | base.models
    apart = {_meaning(model): model for key, model in other.models.items() if key not in known}
    moves = {}
    for key, model in side.models.items():
        if _meaning(other.models.get(key, model)) != _meaning(model) and _meaning(model) in apart:
            moves[key] = apart.pop(_meaning(model))
    return moves


def _moved(session: Session, moves: Moves) -> Session:
    """Its runs stay as they are."""
    models = [
        with_later_name(replace(moves[key], text=model.text, table=model.table), model) if key in moves else model
        for key, model in session.models.items()
    ]
    odds = {moves[key].id if key in moves else key: value for key, value in session.prior_odds.items()}
    return replace(session, models={model.id: model for model in models}, prior_odds=odds)


def _second_name(name: str, taken: set[str]) -> str:
    return free_name(taken, [f"{name} (other version)"], lambda number: f"{name} (other version {number})")


def _clashes(ours: Session, theirs: Session, base: Session, common: Session) -> Moves:
    """Where both sides changed a text, theirs becomes another model, unless we have one that says the same."""
    moves, names = {}, {model.name for model in (*ours.models.values(), *theirs.models.values())}
    twins = {_meaning(model): model for key, model in ours.models.items() if key not in theirs.models}
    for key, model in theirs.models.items():
        own, other, earlier = map(_meaning, (ours.models.get(key, model), model, common.models.get(key)))
        if own not in (other, earlier) and other != _meaning(base.models.get(key)):
            names.add(name := _second_name(model.name, names))
            moves[key] = twins.pop(other, replace(model, id=new_id(), name=name))
    return moves


def reconciled_models(ours: Session, theirs: Session, base: Session, follows_base: bool) -> Models:
    our_moves, their_moves = _set_apart(ours, theirs, base), _set_apart(theirs, ours, base)
    ours, theirs, base = _moved(ours, our_moves), _moved(theirs, their_moves), _moved(base, their_moves | our_moves)
    common = base if follows_base else Session()
    theirs = _moved(theirs, clashes := _clashes(ours, theirs, base, common))

    models = dict(ours.models)
    for key, model in theirs.models.items():
        own, earlier = ours.models.get(key), base.models.get(key)
        if own:
            is_edited = _meaning(model) != _meaning(earlier)
            models[key] = with_later_name(replace(own, text=model.text, table=model.table) if is_edited else own, model)
        elif model != earlier:  # Otherwise we have deleted it.
            models[key] = model

    odds = dict(ours.prior_odds)
    for key, value in theirs.prior_odds.items():
        if ours.prior_odds.get(key) in (None, common.prior_odds.get(key)):
            odds[key] = value
    return Models(models, odds, (our_moves, their_moves, clashes))
