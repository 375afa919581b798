"""Ctrl-C, SIGTERM and SIGKILL, during saves and runs."""

import json
import signal
import subprocess
import sys
import time

import pytest

from ashwood.system.atomic import locked
from support import DIABETES, python

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="They need POSIX signals.")

# It forks, to spare the time of many starts. A child saves as the command does, or as a Python program does.
SIGNALLED_SAVES = """
import json, os, shutil, signal, sys, time, numpy as np
from pathlib import Path
from ashwood.system import signals
from ashwood.api import Table
from ashwood.records.problems import RegressionProblem, Roles
from ashwood.records.requests import Request
from ashwood.records.session import DataSet, Run, Runs, Session, Tables
from ashwood.sessions.reading import load_session
from ashwood.sessions.writing import add_to_file

def session(key):
    table = Table(tuple(map(str, range(20))), (np.full((10_000, 20), float(key)),), np.arange(20))
    request = Request(RegressionProblem(key, Roles()), "auto")
    runs = [Run(f"{key}-{index}", "run", request, "stopped") for index in range(5)]
    return Session(Tables([DataSet(key, key, table)]), runs=Runs(runs))

def save_in_a_child(as_command):
    ready, tell = os.pipe()
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            if as_command:
                signals.handle_ending(signals.end_process)
            os.write(tell, b"!")
            add_to_file(path, new)
            os.write(tell, b"!")
            time.sleep(60)
        except KeyboardInterrupt:
            os._exit(130)
        except BaseException:
            sys.excepthook(*sys.exc_info())
        os._exit(1)
    os.read(ready, 1)
    os.close(tell)
    return child, ready

folder, number, rng, outcomes = Path(sys.argv[1]), int(sys.argv[2]), np.random.default_rng(0), []
(folder / "saved").mkdir()
path, new = folder / "saved" / "s.h5", session("2")
add_to_file(folder / "old.h5", session("1"))
os.dup2(os.open(folder / "errors", os.O_WRONLY | os.O_CREAT), 2)
seconds = 1.0
for trial in range(210):
    shutil.copy(folder / "old.h5", path)
    child, ready = save_in_a_child(trial % 2)
    began = time.perf_counter()
    if trial % 21:
        time.sleep(1.2 * seconds * rng.random())
    else:  # Time a whole save.
        os.read(ready, 1)
        seconds = time.perf_counter() - began
    os.kill(child, number)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.close(ready)
    found, left = load_session(path), os.listdir(path.parent)
    assert all((data.table.blocks[0] == int(key)).all() for key, data in found.tables.items())
    began = time.perf_counter()
    add_to_file(path, Session())
    outcomes.append([len(found.runs), status, len(left), time.perf_counter() - began, len(os.listdir(path.parent))])
print(json.dumps(outcomes))
"""


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_at_200_moments_of_a_save_leaves_the_old_session_or_the_new(tmp_path, name):
    number = getattr(signal, name)
    runs, statuses, left, waits, left_later = zip(*json.loads(python(SIGNALLED_SAVES, tmp_path, +number)), strict=True)
    assert set(runs) == {5, 10} and set(statuses) <= {130, -number}
    assert set((tmp_path / "errors").read_text().splitlines()) <= {"ashwood: interrupted."}
    assert max(left) > 1 if name == "SIGKILL" else max(left) == 1
    assert max(left_later) == 1 and max(waits) < 10  # A living writer would be waited for much longer.


def started(*words):
    """As from a terminal, even where the tests themselves ignore Ctrl-C."""
    code = "import signal, sys; from ashwood.cli.main import main; signal.signal(2, signal.SIG_DFL); sys.exit(main())"
    return subprocess.Popen([sys.executable, "-c", code, *map(str, words)], stderr=subprocess.PIPE, text=True)


def has_loaded(process, library):
    import psutil

    return any(library in part.path for part in psutil.Process(process.pid).memory_maps())


@pytest.mark.skipif(sys.platform != "linux", reason="It watches which libraries are loaded.")
@pytest.mark.parametrize(
    ("library", "later"), [("numpy", 0), ("scipy", 0), ("jaxlib", 0), ("jaxlib", 0.7), ("jaxlib", 2)]
)
def test_ctrl_c_during_a_run_gives_one_line(library, later):
    model = r"x[9] ~ Normal(0, 1)\nloglik += -sum(x^4)"
    command = started("evidence", "--model-text", model, "--set", "steps=20000", "--repeat", "20")
    while not has_loaded(command, library):
        time.sleep(0.005)
    time.sleep(later)
    command.send_signal(signal.SIGINT)
    assert (command.communicate()[1], command.returncode) == ("ashwood: interrupted.\n", 130)


def test_waiting_for_another_writer_can_be_interrupted(tmp_path):
    with locked(tmp_path / "s.h5"):
        command = started("fit", DIABETES, "--response", "y", "--solver", "ridge", "--save", tmp_path / "s.h5")
        with pytest.raises(subprocess.TimeoutExpired):
            command.wait(3)
        command.terminate()
        assert command.communicate(timeout=30)[1] == "ashwood: interrupted.\n"
    assert not list(tmp_path.iterdir())


def test_a_program_with_its_own_handler_finishes_the_save(tmp_path):
    code = """
import os, signal, sys
from pathlib import Path
from ashwood.system.atomic import replacing
path = Path(sys.argv[1])
signal.signal(signal.SIGTERM, lambda *_: print("asked to stop after", path.read_text()))
with replacing(path) as draft:
    os.kill(os.getpid(), signal.SIGTERM)
    draft.give_up_if_asked()
    draft.path.write_text("the save")
"""
    assert python(code, tmp_path / "file") == "asked to stop after the save\n"
