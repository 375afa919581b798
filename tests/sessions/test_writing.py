"""What the one writer reads, keeps, checks and refuses."""

import os
import stat
import sys
import threading
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import ashwood
from ashwood.api import Curve, InputError
from ashwood.records.session import Runs, Session, Trace
from ashwood.sessions import writing
from ashwood.sessions.reading import SessionFile, load_session
from ashwood.sessions.writing import ChangedOnDiskError, save_session, save_to_target
from ashwood.system import signals
from ashwood.system.atomic import Target, locked
from support import DIABETES, assert_same, frame, sparse_problem

FORMAT_1 = Path(__file__).with_name("format-1.h5")
posix = pytest.mark.skipif(sys.platform == "win32", reason="It needs POSIX files.")


def test_adding_a_run_reads_no_other(tmp_path, monkeypatch):
    save_session(old := load_session(FORMAT_1), tmp_path / "s.h5")
    table = old.tables[next(iter(old.tables))].table
    with monkeypatch.context() as patched:
        read, packed = [], SessionFile.packed
        patched.setattr(SessionFile, "packed", lambda file, entry, *_: read.append(entry.id) or packed(file, entry))
        added = ashwood.fit(table, "y", save=tmp_path / "s.h5").run
    new = load_session(tmp_path / "s.h5")
    assert list(new.runs) == [*old.runs, added.id] and list(new.tables) == list(old.tables)
    assert read == [new.runs[added.id].problem.table]


@pytest.mark.parametrize("rows", [50, 5000])
def test_adding_a_run_mends_its_damaged_table(tmp_path, rows):
    table, path = frame(*sparse_problem(rows, 3)[:2]), tmp_path / "s.h5"
    ashwood.fit(table, "y", save=path)
    before, column = load_session(path), table.drop(columns="y").iloc[:, 0].to_numpy().tobytes()
    path.write_bytes(path.read_bytes().replace(column, bytes(len(column))))
    with pytest.raises(InputError, match="damaged"):
        load_session(path)
    ashwood.fit(table, table.columns[1], save=path)
    after = load_session(path)
    assert len(after.runs) == 2
    assert_same(after.tables, before.tables)


def test_an_outline_is_the_item_without_its_table_or_results(tmp_path):
    save_session(whole := load_session(FORMAT_1), tmp_path / "s.h5")
    with SessionFile(tmp_path / "s.h5") as file:
        listed = file.session()
        for key, data in whole.tables.items():
            assert_same(listed.tables.outline(key), replace(data, table=None, truth=None))
        for key, run in whole.runs.items():
            assert_same(listed.runs.outline(key), replace(run, trace=Trace(), result=None))


def test_a_file_grows_only_by_what_is_added(tmp_path):
    X, y, _ = sparse_problem(2000, 10)
    for seed in range(30):
        ashwood.fit(X, y + seed, "ridge", save=tmp_path / "s.h5")
    save_session(load_session(tmp_path / "s.h5"), tmp_path / "afresh.h5")
    assert (tmp_path / "s.h5").stat().st_size < 1.1 * (tmp_path / "afresh.h5").stat().st_size
    with h5py.File(tmp_path / "s.h5") as file:
        assert (len(file["tables"]), len(file["arrays"])) == (30, 1)  # They all share X.


def test_nothing_deleted_stays_in_the_bytes(tmp_path):
    table = frame(*sparse_problem(30, 3)[:2])
    ashwood.fit(DIABETES, "y", save=tmp_path / "first.h5")
    secret = ashwood.fit(table, "y", save=tmp_path / "first.h5").run
    session, target = load_session(tmp_path / "first.h5"), Target(tmp_path / "s.h5")
    save_to_target(replace(session, notes="a secret " * 3000), target)
    save_to_target(session, target)
    assert b"a secret" not in target.path.read_bytes() and table.y.to_numpy().tobytes() in target.path.read_bytes()
    save_to_target(
        Session(session.tables.only(list(session.tables)[:1]), runs=session.runs.only(list(session.runs)[:1])), target
    )
    assert all(values.tobytes() not in target.path.read_bytes() for values in (table.y.to_numpy(), secret.result.mean))


def test_edits_amend_a_large_file_and_leave_no_trace(tmp_path, monkeypatch):
    """Seeded edits and deletions. Most touch only their item, and the waste stays bounded."""
    rng, path = np.random.default_rng(0), tmp_path / "s.h5"
    base = ashwood.fit(DIABETES, "y", save=path).run
    shared = rng.normal(size=10_000)

    def marked(key):
        curves = {"own": Curve(shared, rng.normal(size=10_000))}
        result = replace(base.result, mean=rng.normal(size=10), curves=curves)
        return replace(base, id=key, name=f"name{rng.integers(10**12)}", result=result)

    def markers(run):
        return run.name.encode(), run.result.mean.tobytes(), run.result.curves["own"].y[-99:].tobytes()

    session, target = replace(load_session(path), runs=Runs(marked(str(n)) for n in range(60))), Target(tmp_path / "t")
    save_to_target(session, target)
    size, packed, pack = target.path.stat().st_size, [], writing.pack
    monkeypatch.setattr(writing, "pack", lambda item: packed.append(item) or pack(item))
    for step in range(24):
        gone = session.runs[rng.choice(list(session.runs))]
        kept = session.runs.only(key for key in session.runs if key != gone.id)
        session = replace(session, runs=kept | Runs([marked(gone.id)] if step % 3 else []))
        save_to_target(session, target)
        content = target.path.read_bytes()
        assert not any(marker in content for marker in markers(gone)) and len(content) < 1.2 * size
    assert_same(load_session(target.path), session)
    assert 60 < len(packed) < 5 * 60


@pytest.mark.parametrize("fault", ["unwritten", "unreadable"])
def test_a_draft_that_is_wrong_never_takes_the_files_place(tmp_path, monkeypatch, fault):
    save_session(session := load_session(FORMAT_1), tmp_path / "s.h5")
    before, run = (tmp_path / "s.h5").read_bytes(), next(iter(session.runs.values()))
    if fault == "unwritten":
        monkeypatch.setattr(
            writing, "write_array", lambda group, name, array, _: group.create_dataset(name, array.shape, array.dtype)
        )
    else:
        run = replace(run, result=replace(run.result, sd=np.zeros(1)))
    with pytest.raises(InputError, match="Nothing was changed"):
        save_session(replace(session, runs=Runs([run])), tmp_path / "s.h5")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_file_that_someone_else_wrote_is_not_replaced(tmp_path):
    session, target = load_session(FORMAT_1), Target(tmp_path / "s.h5")
    for _ in range(2):  # Before our first save, and after it.
        theirs = ashwood.fit(DIABETES, "y", save=target.path).run
        with pytest.raises(ChangedOnDiskError):
            save_to_target(session, target)
        assert theirs.id in load_session(target.path).runs
        target.path.unlink()
        save_to_target(session, target)
        assert_same(load_session(target.path), session)


def test_a_window_that_must_end_waits_for_no_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(signals, "ending", threading.Event())
    signals.ending.set()
    save_session(Session(), tmp_path / "s.h5")
    with locked(tmp_path / "s.h5"), pytest.raises(InputError, match="still writing"):
        save_session(Session(), tmp_path / "s.h5")


@posix
def test_a_pipe_is_refused_at_once_and_stays_a_pipe(tmp_path, cli):
    os.mkfifo(pipe := tmp_path / "pipe.h5")
    (link := tmp_path / "link.html").symlink_to(pipe)
    cli("fit", DIABETES, "--response", "y", "--save", pipe).refused("pipe")
    cli("share", FORMAT_1, "--output", link).refused("pipe")
    cli("show", pipe).refused("not a regular file")
    cli("fit", DIABETES, "--response", "y", "--save", tmp_path).refused("folder")
    cli("fit", DIABETES, "--response", "y", "--save", "").refused("folder")
    with pytest.raises(InputError, match="pipe"):
        save_session(Session(), pipe)
    assert pipe.is_fifo() and len(list(tmp_path.iterdir())) == 2


@posix
def test_permissions_links_and_long_names_are_kept(tmp_path):
    ashwood.fit(DIABETES, "y", save=(path := tmp_path / ("𝛽" * 62 + ".h5")))
    path.chmod(0o640)
    (tmp_path / "link.h5").symlink_to(path)
    ashwood.fit(DIABETES, "y", save=tmp_path / "link.h5")
    assert (tmp_path / "link.h5").is_symlink() and stat.S_IMODE(path.stat().st_mode) == 0o640
    assert len(load_session(path).runs) == 2
