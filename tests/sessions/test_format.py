import dataclasses
import hashlib
import json
import re
import shutil
import types
import typing
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ashwood
from ashwood.api import ImportSettings, InputError, Notice, Table
from ashwood.engine.registry.plugins import Registry
from ashwood.engine.running.methods import options_of
from ashwood.records.options import with_defaults
from ashwood.records.results import EvidenceResult
from ashwood.records.session import DataSet, Run, Runs, Session, Tables
from ashwood.sessions import packing
from ashwood.sessions.copies.messages import screened_warnings
from ashwood.sessions.copies.session import without_data
from ashwood.sessions.format_1_warnings import migrated_warning
from ashwood.sessions.reading import load_session
from ashwood.sessions.writing import save_session
from ashwood.tables.notes import notices_of
from ashwood.wording import sentences
from sessions import every_kind
from support import DIABETES, ROOT, assert_same, values

FORMAT_1 = Path(__file__).with_name("format-1.h5")


def test_format_1_opens_whole():
    assert hashlib.sha256(FORMAT_1.read_bytes()).hexdigest()[:16] == "65cd551bd0183def", "This file must never change."
    session = ashwood.open_session(FORMAT_1)
    statuses = [run.get("verdict", run["status"]) for run in (result.record for result in session.runs)]
    assert statuses == [
        "converged",
        "diverged",
        "doubtful",
        "doubtful",
        "reliable",
        "reliable",
        "refused",
        "stopped",
        "failed",
        "converged",
    ]
    fit, line, theirs = session.runs[0], session.runs[2], session.runs[-1]
    assert fit.predict(session.tables["table"].head(2)) == pytest.approx(fit.predictions)
    assert (fit.seed, fit.cross_validation.folds, fit.covariates[0].name) == (4, 3, "site=b")
    assert line.ln_z == pytest.approx(-61.61, abs=0.02) and line.run.result.chain.points.shape == (40, 8, 2)
    assert (theirs.plugin, theirs.notes, session.notes) == ("their-plugin", "Try again ✓", "Größe")


def test_format_1_keeps_the_words_of_its_warnings():
    with h5py.File(FORMAT_1) as file:
        stored = [run["warnings"] for run in json.loads(file["session"][()].tobytes())["runs"].values()]
    session = load_session(FORMAT_1)
    assert [[warning.text for warning in run.warnings] for run in session.runs.values()] == stored
    shared = [sentences(run.warnings) for run in without_data(session).session.runs.values()]
    assert "Some columns of text were not predictors." in shared[1] and shared[2] == stored[2] != []


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("Left out 1,200 rows with a missing response: rows 1, 2 and 1,198 more.", "Left out 1,200 rows with"),
        ("Filled 3 missing covariate value(s) with the column's mean, in Ann.", "Filled 3 missing covariate"),
        (
            "The first table's rows 1, 2 (2 in all) had no match and were left out. Their IDs: Ann.",
            "2 row(s) of the first",
        ),
        ("The residuals are 1.2e+02 times the stated errors, so Ann.", "The residuals are 1.2e+02 times"),
        ("Line 2 is undefined (NaN) over 24.5% of the prior, where Ann lies", "Line 2 is undefined (NaN) over 24.5%"),
        ("Ann", "This copy withholds 1"),
    ],
)
def test_format_1_warnings_in_a_copy(text, shared):
    run = next(iter(load_session(FORMAT_1).runs.values()))
    [found] = sentences(screened_warnings(dataclasses.replace(run, warnings=(Notice(**migrated_warning(text, [])),))))
    assert found.startswith(shared) and "Ann" not in found


def test_a_format_1_tables_notes_gain_their_kinds(tmp_path):
    with h5py.File(path := shutil.copy(FORMAT_1, tmp_path / "s.h5"), "r+") as file:
        structure = json.loads(file.pop("session")[()].tobytes())
        note = "The last row, labelled Total, was left out."
        next(iter(structure["tables"].values()))["table"]["notes"] = [note]
        file["session"] = np.frombuffer(json.dumps(structure).encode(), np.uint8)
    assert notices_of(next(iter(load_session(path).tables.values())).table) == [Notice("totals", {}, note)]


def test_format_1_takes_new_runs(tmp_path, cli):
    old, path = load_session(FORMAT_1), shutil.copy(FORMAT_1, tmp_path / "s.h5")
    for count in (1, 2):  # The first migrates it, and the second adds to that.
        assert cli("fit", f"{path}#table", "--response", "y", "--solver", "ridge", "--save", path).status == 0
        new = load_session(path)
        assert len(new.runs) == len(old.runs) + count
        assert_same(dataclasses.replace(new, runs=new.runs.only(old.runs)), old)
    with h5py.File(path) as file:
        assert file.attrs["ashwood_format"] == 2


def test_every_kind_of_run_survives_another_save(tmp_path):
    every_kind.write(tmp_path / "a.h5")
    for path in (tmp_path / "a.h5", FORMAT_1):
        save_session(session := load_session(path), tmp_path / "b.h5")
        assert_same(load_session(tmp_path / "b.h5"), session)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.h5", "b.h5"]
    assert (
        str(tmp_path).encode() not in (content := (tmp_path / "a.h5").read_bytes())
        and str(ROOT).encode() not in content
    )


def arbitrary(hint, rng):
    """A value of any type that a session holds."""
    hint = hint.__value__ if isinstance(hint, typing.TypeAliasType) else hint
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint in (Tables, Runs):
        return hint(arbitrary(DataSet if hint is Tables else Run, rng) for _ in range(rng.integers(3)))
    if hint is Table:
        numbers = np.where(rng.random((5, 2)) < 0.2, np.nan, rng.standard_normal((5, 2)))
        blocks = numbers, rng.integers(-127, 127, (5, 1), np.int8), rng.integers(-1, 2, (5, 1), np.int32)
        levels = {"t/\0": ("a", arbitrary(str, rng))}
        return Table(
            ("a", "<b>", "=c", "t/\0"), blocks, np.array([1, 0, 2, 3]), levels, settings=arbitrary(ImportSettings, rng)
        )
    if dataclasses.is_dataclass(hint):
        hints = typing.get_type_hints(hint)
        return hint(**{field.name: arbitrary(hints[field.name], rng) for field in dataclasses.fields(hint)})
    if origin in (typing.Union, types.UnionType):
        kinds = [kind for kind in arguments if kind is not types.NoneType]
        is_absent = types.NoneType in arguments and rng.random() < 0.2
        return None if is_absent else arbitrary(kinds[rng.integers(len(kinds))], rng)
    if origin is typing.Literal:
        return arguments[rng.integers(len(arguments))]
    if origin is tuple:
        return tuple(
            arbitrary(kind, rng) for kind in (arguments[:1] * rng.integers(3) if ... in arguments else arguments)
        )
    if origin is dict:
        return {arbitrary(str, rng): arbitrary(arguments[1], rng) for _ in range(rng.integers(3))}
    if hint is str:
        return "".join(rng.choice(["a", "array", "/", "#0", "..", "\n", '"', "é", "😀", " "], rng.integers(4)))
    if hint in (float, int, bool, typing.Any):
        return (
            hint(rng.integers(2))
            if hint in (int, bool)
            else float(rng.choice([np.nan, np.inf, -0.0, 1e-310, rng.normal()]))
        )
    array = rng.standard_normal(rng.integers(4, size=rng.integers(1, 4))).astype(rng.choice(["f8", "f4", "i8"]))
    return array.T if rng.random() < 0.5 else array


@given(st.integers(0, 10**9))
def test_random_sessions_round_trip(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(packing, "check_item", lambda _: None)  # These arrays are of any shape.
    monkeypatch.setattr(packing, "LARGE_BYTES", 64 if seed % 2 else packing.LARGE_BYTES)
    monkeypatch.setattr(packing, "SLAB_BYTES", 48 if seed % 3 else packing.SLAB_BYTES)
    session = arbitrary(Session, np.random.default_rng(seed))
    session = dataclasses.replace(session, models={model.id: model for model in session.models.values()})
    truths = {key: dataclasses.replace(truth, mean=None) for key, truth in session.truths.items()}  # No table, no rows.
    save_session(session := dataclasses.replace(session, truths=truths), tmp_path / "s.h5")
    assert_same(load_session(tmp_path / "s.h5"), session)


def test_every_option_off_its_default_round_trips(tmp_path):
    def other(option):
        if option.kind in ("bool", "choice"):
            return next(value for value in option.choices or (True, False) if value != option.default)
        return {"str": "other", "ints": (3, 5), "float": 0.123456789012345}.get(option.kind) or int(
            option.minimum or 0
        ) + 1025 % ((option.maximum or 2000) - 9)

    base, registry, runs = next(iter(load_session(FORMAT_1).runs.values())), Registry(), {}
    for item in (*registry.items("solver"), *registry.items("estimator")):
        options = options_of(item, registry.find("sampler", "emcee") if "chain" in item.needs else None)
        chosen = with_defaults(options, {option.name: other(option) for option in options}, item.id)
        assert all(chosen[option.name] != option.default for option in options)
        key = item.kind + item.id
        runs[key] = dataclasses.replace(base, id=key, request=dataclasses.replace(base.request, options=chosen))
    save_session(Session(runs=Runs(runs.values())), tmp_path / "s.h5")
    for key, run in load_session(tmp_path / "s.h5").runs.items():
        assert run.request == runs[key].request


def test_the_documented_lines(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    result = ashwood.fit(DIABETES, "y", save="session.h5")
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "session-format.md").read_text("utf-8"), re.DOTALL)[1]
    assert len([line for line in code.splitlines() if line]) <= 7
    exec(code, {})
    assert str(values(result)) in capsys.readouterr().out


def test_saving_adds_to_a_session_and_stores_a_table_once(tmp_path, cli):
    for solver in ("auto", "ridge"):
        fitted = cli("fit", DIABETES, "--response", "y", "--solver", solver, "--save", tmp_path / "s.h5", "--json").runs
    shown = cli("show", tmp_path / "s.h5", "--json").runs
    assert len(shown) == 2 and shown[1] == fitted[0]
    assert len(load_session(tmp_path / "s.h5").tables) == 1


def test_a_copy_without_the_data(tmp_path):
    session = load_session(FORMAT_1)
    save_session(without_data(session).session, tmp_path / "bare.h5")
    content, first = (tmp_path / "bare.h5").read_bytes(), next(iter(session.runs.values()))
    table, seen = session.tables[first.problem.table].table, first.result.observed
    curve = next(run.result.predictive for run in session.runs.values() if run.result_if(EvidenceResult))
    for secret in (*table.numbers("y"), *table.numbers("x1"), *seen.fitted, *seen.held_out, *curve.y):
        assert np.float64(secret).tobytes() not in content and repr(float(secret)).encode() not in content
    assert b'"p17"' not in content
    bare, whole = ashwood.open_session(tmp_path / "bare.h5"), ashwood.open_session(FORMAT_1)
    assert not bare.tables and bare.runs[2].ln_z == whole.runs[2].ln_z
    np.testing.assert_array_equal(*(each.runs[0].predict(whole.tables["table"]) for each in (bare, whole)))


def test_run_again(tmp_path, cli):
    # 0.1.0 had another posterior, so its run is repeated without fault, but with other numbers.
    old = next(iter(load_session(FORMAT_1).runs))
    assert "The largest change in a coefficient is" in cli("show", FORMAT_1, "--again", old).out
    first = ashwood.fit(DIABETES, "y", save=tmp_path / "new.h5").run
    session, agreed = load_session(tmp_path / "new.h5"), cli("show", tmp_path / "new.h5", "--again", first.id)
    assert agreed.status == 0 and "This repeat agrees" in agreed.out
    altered = dataclasses.replace(first, result=dataclasses.replace(first.result, mean=first.result.mean * 1.1))
    save_session(dataclasses.replace(session, runs=Runs([altered])), tmp_path / "s.h5")
    assert "does not agree" in cli("show", tmp_path / "s.h5", "--again", first.id).out
    cli("show", FORMAT_1, "--again", "theirs").refused("their-plugin")


def test_a_later_format_is_refused_and_kept(tmp_path, cli):
    with h5py.File(tmp_path / "later.h5", "w") as file:
        file.attrs["ashwood_format"] = 3
    before = (tmp_path / "later.h5").read_bytes()
    cli("fit", DIABETES, "--response", "y", "--save", tmp_path / "later.h5").refused("format 3")
    with pytest.raises(InputError, match="Upgrade"):
        save_session(Session(Tables([DataSet("a", "a", None)])), tmp_path / "later.h5")
    assert (tmp_path / "later.h5").read_bytes() == before
