"""Sessions that were damaged on a disk, or edited by hand."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import ashwood
from ashwood.api import InputError
from ashwood.sessions import reading
from ashwood.sessions.reading import SessionFile, load_session
from ashwood.sessions.writing import save_session
from support import DIABETES, assert_same

FORMAT_1 = Path(__file__).with_name("format-1.h5")
TRIALS = 120
ODD_VALUES = (None, -1, 0, 10**30, 1e308, float("nan"), "", "x", [], [[]], {}, True)


def every_kind_of_run(path, format):
    shutil.copy(FORMAT_1, path) if format == 1 else save_session(load_session(FORMAT_1), path)
    return path


def places_in(structure):
    keys = structure if isinstance(structure, dict) else range(len(structure)) if isinstance(structure, list) else ()
    for key in keys:
        yield structure, key
        yield from places_in(structure[key])


def edit_one_value(path, rng):
    """With checksums that are right."""
    with h5py.File(path, "a") as file:
        names = []
        file.visit(lambda name: names.append(name) if name.endswith(("session", "outline", "content")) else None)
        structure = json.loads(file[name := names[rng.integers(len(names))]][()].tobytes())
        places = list(places_in(structure))
        (holder, key), (other, other_key) = (places[index] for index in rng.integers(len(places), size=2))
        arrays = [place[at] for place, at in places if isinstance(place[at], dict) and "array" in place[at]]
        match rng.integers(3):
            case _ if any(holder[key] is array for array in arrays):
                holder[key] = arrays[rng.integers(len(arrays))]
            case 0:
                del holder[key]
            case 1:
                holder[key] = json.loads(json.dumps(other[other_key]))
            case _:
                holder[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        del file[name]
        file[name] = np.frombuffer(json.dumps(structure).encode(), np.uint8)


@pytest.mark.parametrize("format", [1, 2])
def test_an_edited_session_is_shown_or_gets_one_message(tmp_path, cli, format):
    content, rng, refused = (
        every_kind_of_run(path := tmp_path / "s.h5", format).read_bytes(),
        np.random.default_rng(0),
        0,
    )
    for trial in range(TRIALS):
        path.write_bytes(content)
        edit_one_value(path, rng)
        words = (["show", path], ["show", path, "--json"], ["share", path, "--output", tmp_path / "copy.h5"])[trial % 3]
        if (done := cli(*words)).status:
            done.refused()
            refused += 1
    assert 0.3 * TRIALS < refused < TRIALS


def flip_a_bit_of(path, run):
    content = bytearray(path.read_bytes())
    content[content.index(run.result.mean.tobytes())] ^= 1
    path.write_bytes(content)


def test_one_damaged_run_does_not_cost_the_others(tmp_path, cli):
    runs = [ashwood.fit(DIABETES, "y", solver, save=tmp_path / "s.h5").run for solver in ("auto", "ridge")]
    flip_a_bit_of(tmp_path / "s.h5", runs[0])
    cli("show", tmp_path / "s.h5").refused("'y: auto'", "damaged", "window")
    with SessionFile(tmp_path / "s.h5", forgiving=True) as file:
        session = file.session()
        damaged, whole = session.runs.values()
        assert damaged.status == "failed" and "damaged" in damaged.warnings[0].text
        assert_same(whole.result, runs[1].result)
        save_session(session, tmp_path / "other.h5")
        assert_same(load_session(tmp_path / "other.h5").runs, session.runs)


@pytest.mark.parametrize("format", [1, 2])
def test_too_little_memory_is_not_called_damage(tmp_path, cli, monkeypatch, format):
    def no_memory(*_):
        raise MemoryError

    path = every_kind_of_run(tmp_path / "s.h5", format)
    monkeypatch.setattr(reading, "unpack", no_memory)
    monkeypatch.setattr(reading, "read_format_1", no_memory)
    cli("show", path).refused("not enough memory", "not damaged")


def test_adding_to_a_damaged_session_loses_nothing_more(tmp_path):
    run = ashwood.fit(DIABETES, "y", "ridge", predictors="bmi,bp", save=(path := tmp_path / "s.h5")).run
    content, rng, refused = path.read_bytes(), np.random.default_rng(1), 0
    for _ in range(100):
        damaged = bytearray(content)
        damaged[rng.integers(3000)] ^= rng.integers(1, 256)  # Where HDF5 keeps its own structure.
        path.write_bytes(damaged)
        try:
            added = ashwood.fit(DIABETES, "y", "ridge", predictors="bmi", save=path).run
        except InputError:
            assert path.read_bytes() == damaged
            refused += 1
        else:
            with SessionFile(path) as file:
                runs = file.session().runs
                assert list(runs) == [run.id, added.id]
                assert_same(runs[added.id].result, added.result)
        assert [each.name for each in tmp_path.iterdir()] == ["s.h5"]
    assert refused > 10
