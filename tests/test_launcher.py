"""run.py, in a folder of its own. The packages are never really installed."""

import ast
import importlib.util
import shutil
import subprocess
import sys

import pytest

from support import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Its stand-in for uv is a shell script.")


@pytest.fixture
def launcher(tmp_path):
    for name in ("run.py", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    spec = importlib.util.spec_from_file_location("launcher", tmp_path / "run.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def stand_in_for_uv(folder, monkeypatch, body):
    (folder / "uv").write_text(f"#!/bin/sh\n{body}\n")
    (folder / "uv").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


def old_environment(launcher):
    launcher.PYTHON.parent.mkdir(parents=True)
    launcher.PYTHON.touch()
    (launcher.ENVIRONMENT / "pyvenv.cfg").write_text("version = 3.11.7\n")


def test_an_old_python_can_read_it():
    assert ast.parse((ROOT / "run.py").read_text("utf-8"), feature_version=(3, 6)).body


def test_an_environment_of_another_version_is_replaced_by_way_of_uv(launcher, tmp_path, monkeypatch):
    old_environment(launcher)
    monkeypatch.setattr(launcher, "installed_python", lambda: "")
    stand_in_for_uv(tmp_path, monkeypatch, f'shift 5; exec "{sys.executable}" "$@"')
    assert not launcher.environment_fits()
    launcher.make_environment()
    assert launcher.environment_fits()
    assert subprocess.check_output([launcher.PYTHON, "-V"], text=True).startswith(f"Python {launcher.VERSION}.")


def test_without_the_wanted_python_one_line_says_how_and_nothing_is_removed(launcher, tmp_path, monkeypatch):
    old_environment(launcher)
    monkeypatch.setattr(launcher, "VERSION", "3.99")
    stand_in_for_uv(tmp_path, monkeypatch, "exit 2")
    with pytest.raises(SystemExit, match=r"^Ashwood needs Python 3\.99: install it from .*$"):
        launcher.make_environment()
    assert launcher.PYTHON.exists()
