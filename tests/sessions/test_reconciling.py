"""Two versions of one session become one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ashwood
from ashwood.records.merging import joined_notes
from ashwood.records.problems import ModelProblem, Roles, model_of
from ashwood.records.reconciling import lacked_work, reconciled
from ashwood.records.results import Prediction
from ashwood.records.session import Runs, Session, Tables, with_name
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
    assert set(both.tables) == {run.problem.table for run in both.runs.values()} - {""}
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
        assert_same((both.tables.only(ours.tables), both.runs), (ours.tables, ours.runs))
    assert both.notes == (f"{ours.notes}\n\n{backup.notes}" if other == "backup" else ours.notes)
    assert {model.text for model in ours.models.values()} <= {model.text for model in both.models.values()}


def edited(session, field):
    run, data, model = (next(iter(items.values())) for items in (session.runs, session.tables, session.models))
    match field:
        case "run name":
            run = with_name(run, "edited")
        case "run notes":
            run = replace(run, notes="")
        case "prediction":
            run = run.with_prediction(Prediction(np.ones(2), np.ones((2, 2))))
        case "table name":
            data = with_name(data, "edited")
        case "roles":
            data = replace(data, roles=Roles("edited"))
        case "model name":
            model = with_name(model, "edited")
        case "model text":
            model = replace(model, text="edited")
        case "odds":
            session = replace(session, prior_odds=session.prior_odds | {model.id: 7.0})
        case "notes":
            session = replace(session, notes="Dose 5")
    tables = session.tables | Tables([] if data is session.tables[data.id] else [data])
    runs = session.runs | Runs([] if run is session.runs[run.id] else [run])
    return replace(session, tables=tables, models=session.models | {model.id: model}, runs=runs)


@pytest.mark.parametrize("seed", range(20))
def test_edits_of_different_things_give_what_one_editor_would_have(seed, monkeypatch):
    monkeypatch.setattr("ashwood.records.session.new_revision", lambda: "when it was renamed")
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
    run = next(run for run in base.runs.values() if model_of(run.problem))

    def with_text(text, odds):
        model = replace(run.problem.model, text=text)
        runs = base.runs | Runs([replace(run, id=text, request=replace(run.request, problem=ModelProblem(model)))])
        return replace(base, models=base.models | {model.id: model}, runs=runs, prior_odds={model.id: odds})

    both = reconciled(with_text("ours", 2.0), with_text("theirs", 9.0), base, follows_base=True)
    for text, odds in (("ours", 2.0), ("theirs", 9.0)):
        model = both.runs[text].problem.model
        assert (both.models[model.id].text, both.prior_odds[model.id]) == (text, odds)


@pytest.mark.parametrize("seed", range(40))
def test_runs_and_odds_stay_with_their_text_through_any_number_of_merges(seed):
    file, rng = load_session(FORMAT_1), np.random.default_rng(seed)
    run = next(run for run in file.runs.values() if model_of(run.problem))
    file = replace(file, models={run.problem.model.id: run.problem.model}, runs=Runs(), prior_odds={})
    windows, bases, odds_of = [file] * 3, [file] * 3, {run.problem.model.text: None}
    for step in range(40):
        own = windows[place := rng.integers(3)]
        if rng.random() < 0.4:
            model = replace(own.models[rng.choice(list(own.models))], text=f"text {step}")
            made = Runs([replace(run, id=str(step), request=replace(run.request, problem=ModelProblem(model)))])
            odds_of[model.text] = float(step + 2)
            odds = own.prior_odds | {model.id: odds_of[model.text]}
            windows[place] = replace(own, models=own.models | {model.id: model}, runs=own.runs | made, prior_odds=odds)
            continue
        windows[place] = bases[place] = file = reconciled(own, file, bases[place], follows_base=True)
        ids = {model.text: key for key, model in file.models.items()}
        assert len(ids) == len(file.models) == len({model.name for model in file.models.values()})
        assert all(file.prior_odds.get(key) == odds_of[text] for text, key in ids.items())
        for model in (made.problem.model for made in file.runs.values()):
            assert ids.get(model.text, model.id) == model.id


@pytest.mark.parametrize("kind", ["tables", "models", "runs"])
def test_the_later_name_stands_whatever_was_edited_after_it(kind):
    base = load_session(FORMAT_1)
    item = next(iter(getattr(base, kind).values()))

    def holding(version):
        new = {version.id: version} if kind == "models" else type(getattr(base, kind))([version])
        return replace(base, **{kind: getattr(base, kind) | new})

    earlier = with_name(item, "earlier")
    sides = holding(with_name(item, "later")), holding(earlier), holding(item)
    for ours, theirs in (sides[:2], sides[1::-1], sides[::2], sides[::-2]):
        assert getattr(reconciled(ours, theirs, Session(), follows_base=False), kind)[item.id].name == "later"


@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [
        ("unusable", "usable", "unusable\n\nusable"),
        ("Plan\nOurs", "Plan\nTheirs", "Plan\nOurs\n\nTheirs"),
        ("Plan\nOurs", "Title\nPlan", "Title\nPlan\nOurs"),
        ("A\n\nB", "C\n\nD", "A\n\nB\n\nC\n\nD"),
    ],
)
def test_notes_are_joined_by_whole_lines(ours, theirs, both):
    assert joined_notes(ours, theirs) == joined_notes(both, theirs) == joined_notes(ours, both) == both


@pytest.mark.parametrize(
    "field", ["run name", "run notes", "prediction", "table name", "roles", "model name", "model text", "odds", "notes"]
)
def test_any_edit_counts_as_work_that_another_state_lacks(field):
    with SessionFile(FORMAT_1) as file:
        base, same = file.session(), file.session()
    assert len(lacked_work(base, edited(same, field))) == 1 and not lacked_work(base, same)
    assert not lacked_work(Session(), edited(base, field))
