"""Two versions of one session become one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ashwood
from ashwood.records.reconciling import reconciled
from ashwood.records.requests import Roles
from ashwood.records.results import Prediction
from ashwood.records.session import Runs, Session, Tables
from ashwood.sessions.reading import SessionFile, load_session
from ashwood.sessions.writing import save_session
from support import assert_same

FORMAT_1 = Path(__file__).with_name("format-1.h5")


def test_both_sides_keep_their_changes():
    base = load_session(FORMAT_1)
    a, b, c, d = list(base.runs.values())[:4]
    ours = replace(base, runs=base.runs.only(set(base.runs) - {c.id}) | Runs([replace(a, name="ours")]), notes="Ours")
    changed = [replace(a, name="theirs"), replace(b, notes="theirs"), replace(a, id="new")]
    theirs = replace(base, runs=base.runs.only(set(base.runs) - {d.id}) | Runs(changed), notes="Theirs")
    both = reconciled(replace(ours, tables=base.tables.only([])), theirs, base, follows_base=True)
    assert set(both.runs) == {*base.runs, "new"} - {c.id}
    assert set(both.tables) == {run.request.table for run in both.runs.values()} - {""}
    assert (both.runs[a.id].name, both.runs[b.id].notes, both.notes) == ("theirs", "theirs", "Ours\n\nTheirs")


def test_no_text_is_lost_where_both_sides_changed_one_item():
    base = load_session(FORMAT_1)
    run, model = next(iter(base.runs.values())), next(iter(base.models.values()))
    ours, theirs = (
        replace(
            base,
            runs=base.runs | Runs([replace(run, notes=text)]),
            models=base.models | {model.id: replace(model, text=text)},
        )
        for text in ("ours", "theirs")
    )
    both = reconciled(ours, theirs, base, follows_base=True)
    assert both.runs[run.id].notes == "theirs\n\nours" and both.models[model.id].text == "ours"
    assert [own.text for key, own in both.models.items() if key not in base.models] == ["theirs"]
    assert_same(reconciled(both, theirs, base, follows_base=True).models, both.models)


@pytest.mark.parametrize("other", ["copy", "unrelated", "backup"])
def test_a_file_that_was_replaced_takes_nothing_of_ours(tmp_path, other):
    backup = load_session(FORMAT_1)
    run, data = next(iter(backup.runs.values())), next(iter(backup.tables.values()))
    tables, runs = Tables([replace(data, name="renamed")]), Runs([replace(run, name="renamed", notes="later")])
    ours = replace(backup, tables=backup.tables | tables, runs=backup.runs | runs, notes=f"{backup.notes} and more")
    if other == "copy":
        ashwood.share(FORMAT_1, tmp_path / "s.h5")
    else:
        save_session(backup if other == "backup" else Session(), tmp_path / "s.h5")
    with SessionFile(tmp_path / "s.h5") as file:
        both = reconciled(ours, file.session(), ours, follows_base=False)
        assert_same((both.tables.only(ours.tables), both.runs, both.notes), (ours.tables, ours.runs, ours.notes))
    assert {model.text for model in ours.models.values()} <= {model.text for model in both.models.values()}


def edited(session, field):
    run, data, model = (next(iter(items.values())) for items in (session.runs, session.tables, session.models))
    match field:
        case "run name":
            run = replace(run, name="edited")
        case "run notes":
            run = replace(run, notes="")
        case "prediction":
            run = run.with_prediction(Prediction(np.ones(2), np.ones((2, 2))))
        case "table name":
            data = replace(data, name="edited")
        case "roles":
            data = replace(data, roles=Roles("edited"))
        case "model name":
            model = replace(model, name="edited")
        case "model text":
            model = replace(model, text="edited")
        case "odds":
            session = replace(session, prior_odds=session.prior_odds | {model.id: 7.0})
        case "notes":
            session = replace(session, notes="Dose 5")
    tables, runs = session.tables | Tables([data]), session.runs | Runs([run])
    return replace(session, tables=tables, models=session.models | {model.id: model}, runs=runs)


@pytest.mark.parametrize("seed", range(20))
def test_edits_of_different_things_give_what_one_editor_would_have(seed):
    base, rng = load_session(FORMAT_1), np.random.default_rng(seed)
    noted = Runs([replace(next(iter(base.runs.values())), notes="A name")])
    base = replace(base, runs=base.runs | noted, notes="Dose 50")
    fields = ["run name", "run notes", "prediction", "table name", "roles", "model name", "model text", "odds", "notes"]
    sides, alone = [base, base], base
    for field in rng.permutation(fields)[: rng.integers(1, 10)]:
        side = rng.integers(2)
        sides[side], alone = edited(sides[side], field), edited(alone, field)
    assert_same(reconciled(*sides, base, follows_base=True), alone)


def test_runs_and_odds_follow_their_text_when_a_model_becomes_two():
    base = load_session(FORMAT_1)
    run = next(run for run in base.runs.values() if run.request.model)

    def with_text(text, odds):
        model = replace(run.request.model, text=text)
        runs = base.runs | Runs([replace(run, id=text, request=replace(run.request, model=model))])
        return replace(base, models=base.models | {model.id: model}, runs=runs, prior_odds={model.id: odds})

    both = reconciled(with_text("ours", 2.0), with_text("theirs", 9.0), base, follows_base=True)
    for text, odds in (("ours", 2.0), ("theirs", 9.0)):
        model = both.runs[text].request.model
        assert (both.models[model.id].text, both.prior_odds[model.id]) == (text, odds)
