"""Corrupted and hostile files, full disks, and other programs' files."""

import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import ashwood
from ashwood.api import InputError
from ashwood.sessions.reading import load_session
from ashwood.sessions.writing import save_session
from support import DIABETES, assert_same, python

FORMAT_1 = Path(__file__).with_name("format-1.h5")
SAVER = """
import sys, numpy as np
from pathlib import Path
from ashwood.api import Table
from ashwood.records.session import DataSet, Session, Tables
from ashwood.sessions.writing import save_session
def session(value):
    table = Table(tuple(map(str, range(40))), (np.full((20_000, 40), float(value)),), np.arange(40))
    return Session(Tables([DataSet("t", "t", table)]), notes=str(value))
"""


def test_500_corruptions(tmp_path):
    ashwood.fit(DIABETES, "y", predictors="bmi,bp", save=(path := tmp_path / "s.h5"))
    original, content, rng, refused = load_session(path), path.read_bytes(), np.random.default_rng(0), 0
    for trial in range(500):
        damaged, place = bytearray(content), rng.integers(len(content) if trial % 5 else 4000)
        damaged[place] ^= rng.integers(1, 256)
        path.write_bytes(content[:place] if trial % 4 == 0 else damaged)
        try:
            assert_same(load_session(path), original)
        except InputError as error:
            assert "s.h5" in str(error)
            refused += 1
    assert refused > 250


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a limit on file size.")
def test_a_full_disk_loses_nothing(tmp_path):
    code = """
import resource
from ashwood.api import InputError
resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
try:
    save_session(session(1), Path(sys.argv[1]))
except InputError as error:
    print(error)
"""
    shutil.copy(FORMAT_1, tmp_path / "s.h5")
    assert "Nothing was changed" in python(SAVER + code, tmp_path / "s.h5")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [FORMAT_1.read_bytes()]


def test_programs_that_save_at_once_all_keep_their_runs(tmp_path):
    command = [sys.executable, "-m", "ashwood", "fit", DIABETES, "--response", "y", "--save", tmp_path / "s.h5"]
    savers = [subprocess.Popen([*command, "--seed", str(seed)], stdout=subprocess.DEVNULL) for seed in range(3)]
    assert [saver.wait() for saver in savers] == [0, 0, 0]
    assert sorted(run.seed for run in ashwood.open_session(tmp_path / "s.h5").runs) == [0, 1, 2]


def virtual(file, secret):
    layout = h5py.VirtualLayout((4,), "u1")
    layout[:] = h5py.VirtualSource(secret, "x", (4,))
    file.create_virtual_dataset("x", layout)


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (lambda file, secret: file.update(x=h5py.ExternalLink(secret, "/")), "link"),
        (lambda file, secret: file.update(x=h5py.SoftLink("/session")), "link"),
        (lambda file, secret: file.create_dataset("x", (4,), "u1", external=[(secret, 0, 4)]), "outside"),
        (virtual, "outside"),
        (lambda file, secret: file.create_dataset("x", (10**12,), "f8", chunks=(1000,)), "declares a size"),
        (lambda file, secret: file.attrs.pop("ashwood_format"), "another program"),
    ],
)
@pytest.mark.parametrize("format", [1, 2])
def test_hostile_files(tmp_path, cli, tamper, cause, format):
    (tmp_path / "secret").write_text("text")
    shutil.copy(FORMAT_1, tmp_path / "s.h5") if format == 1 else save_session(load_session(FORMAT_1), tmp_path / "s.h5")
    with h5py.File(tmp_path / "s.h5", "a") as file:
        tamper(file, str(tmp_path / "secret"))
    cli("show", tmp_path / "s.h5").refused(cause)


def test_a_link_within_a_run_is_not_followed(tmp_path, cli):
    ashwood.fit(DIABETES, "y", save=tmp_path / "s.h5")
    with h5py.File(tmp_path / "s.h5", "a") as file:
        [run] = file["runs"].values()
        del run["float64"]
        run["float64"] = h5py.ExternalLink(str(FORMAT_1), "/session")
    cli("show", tmp_path / "s.h5").refused("link")


def test_saving_never_replaces_another_kind_of_file(tmp_path, cli):
    (tmp_path / "notes.h5").write_text("a thesis")
    cli("fit", DIABETES, "--response", "y", "--save", tmp_path / "notes.h5").refused("left as it is")
    assert (tmp_path / "notes.h5").read_text() == "a thesis"
