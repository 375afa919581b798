import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import ashwood
from ashwood.engine.registry import isolation
from ashwood.engine.registry.plugins import Registry, set_disabled
from ashwood.library.tables import as_table
from plugins.installing import solver
from support import DIABETES, frame, request_on, running, sparse_problem

GOOD = solver("return Fit(np.zeros(data.X.shape[1]))", "good")


def gone(pid):
    for _ in range(100):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("raise KeyError('lost')", "KeyError: 'lost'"),
        ("sys.exit(4)", "SystemExit"),
        ("os._exit(5)", "status 5"),
        ("ctypes.string_at(0)", "crashed"),
        ("return Fit(np.zeros(3))", "shape (3,)"),
        ("return Fit(np.full(10, np.nan))", "not finite"),
        ("return np.zeros(10)", "must return"),
        ("yield 7", "must yield"),
        ("data.y[0] = 1", "read-only"),
        ("data.X.dense()[0] = 1", "read-only"),
    ],
)
def test_a_bad_run_costs_only_itself(plugin_folder, cli, body, cause):
    (plugin_folder / "theirs.py").write_text(solver(body))
    done = cli("fit", DIABETES, "--response", "y", "--solver", "theirs,auto", "--json")
    assert (done.status, [run["status"] for run in done.runs]) == (1, ["failed", "converged"])
    assert cause in done.runs[0]["warnings"][0]


@pytest.mark.parametrize(
    "body",
    [
        "while True: pass",
        "while True: yield Progress(values={'x': 1.0}, coefficients=np.zeros(10))",
        "ctypes.PyDLL(None).sleep(100)",
    ],
    ids=["silent", "flooding", "holding the interpreter"],
)
def test_stop_ends_the_process(plugin_folder, body):
    (plugin_folder / "theirs.py").write_text(solver(body))
    job = running(*request_on(ashwood.read_table(DIABETES), "theirs"))
    steps = job.steps()
    while not job.recorder.revision:
        next(steps)
    until = time.monotonic() + 0.3
    while time.monotonic() < until:
        next(steps)  # The host is never kept waiting, so it can always stop.
    steps.close()
    assert job.recorder.revision < 700
    assert not psutil.pid_exists(int(job.stopped().trace.curves["process"].y[0]))


def test_no_process_outlives_a_killed_host(plugin_folder, tmp_path):
    body = f"""child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)'])
    open({str(tmp_path / "pids")!r}, 'w').write(f'{{os.getpid()}} {{child.pid}}')
    time.sleep(99)"""
    (plugin_folder / "theirs.py").write_text(solver(body))
    host = subprocess.Popen([sys.executable, "-m", "ashwood", "fit", DIABETES, "--response", "y", "--solver", "theirs"])
    while not ((tmp_path / "pids").exists() and (pids := (tmp_path / "pids").read_text().split())):
        assert host.poll() is None
        time.sleep(0.05)
    host.kill()
    host.wait()
    assert all(gone(int(pid)) for pid in pids)


def test_plugins_that_fail_to_load_leave_the_others(plugin_folder, cli, monkeypatch):
    monkeypatch.setattr(isolation, "LOADING_SECONDS", 5)
    faults = {
        "raises": ("1 / 0", "ZeroDivisionError"),
        "crashes": ("import ctypes; ctypes.string_at(0)", "crashed"),
        "hangs": ("import time; time.sleep(99)", "did not load"),
        "later": (solver("pass") + "ASHWOOD_API = 2", "API version 2"),
        "repeats": (solver("pass", "ridge"), "already taken"),
        "misspelt": (solver("pass").replace("def solvers", "def solver"), "solver"),
    }
    for name, (code, _) in faults.items():
        (plugin_folder / f"{name}.py").write_text(code)
    (plugin_folder / "good.py").write_text("print('hello')\n" + GOOD)
    listed = {plugin["name"]: plugin for plugin in cli("plugins", "--json").json["plugins"]}
    assert (listed["good"]["methods"], listed["good"]["error"]) == (["good"], None)
    assert "ridge" in listed["ashwood.notebook"]["methods"]
    for name, (_, cause) in faults.items():
        assert cause in listed[name]["error"] and not listed[name]["methods"]


def test_reload_and_disable(plugin_folder):
    (plugin_folder / "mine.py").write_text(solver("pass", "first"))
    registry = Registry()
    assert registry.items("solver")[-1].id == "first"
    (plugin_folder / "mine.py").write_text(solver("pass", "other"))
    registry.reload()
    assert registry.items("solver")[-1].id == "other"
    set_disabled("mine", True)
    assert Registry().plugins()[-1].state == "disabled"


def test_nothing_is_loaded_from_the_working_directory(plugin_folder, tmp_path):
    (plugin_folder / "good.py").write_text(GOOD)
    for name in ("numpy.py", "stray.py"):
        (tmp_path / name).write_text("open('ran', 'w')")
    command = [sys.executable, "-P", "-m", "ashwood", "fit", DIABETES, "--response", "y", "--solver", "good"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
    assert not (tmp_path / "ran").exists()


def test_a_large_matrix_is_written_once_and_mapped(plugin_folder, monkeypatch):
    body = """base = data.X.dense()
    while not isinstance(base, np.memmap): base = base.base
    return Fit(np.zeros(10_000))"""
    (plugin_folder / "theirs.py").write_text(solver(body))
    table, sizes, save = as_table(frame(*sparse_problem(500, 10_000)[:2])), [], np.save
    monkeypatch.setattr(np, "save", lambda path, array: (sizes.append(array.nbytes), save(path, array)))
    assert [ashwood.fit(table, "y", "theirs").status for _ in range(3)] == ["converged"] * 3
    assert sizes == [8 * 500 * 10_000]


def test_named_values_are_saved_and_show_without_the_plugin(plugin_folder, cli, tmp_path):
    body = "return Fit(np.ones(10), values={'gap': 2.5}, curves={'path': Curve(np.arange(3), np.ones(3), 'k')})"
    (plugin_folder / "theirs.py").write_text(solver(body))
    fitted = cli("fit", DIABETES, "--response", "y", "--solver", "theirs", "--save", tmp_path / "s.h5", "--json").runs
    (plugin_folder / "theirs.py").unlink()
    assert cli("show", tmp_path / "s.h5", "--json").runs == fitted
    assert fitted[0]["values"] == {"gap": 2.5} and fitted[0]["coefficients"][0]["sd"] is None
    assert ashwood.open_session(tmp_path / "s.h5").runs[0].run.result.curves["path"].x_label == "k"


def test_a_third_party_reader(plugin_folder, cli, tmp_path):
    (plugin_folder / "pairs.py").write_text("""import json
from ashwood.api import Reader, Table, hookimpl
@hookimpl
def readers():
    return [Reader("pairs", "Pairs", (".json",), lambda path, *_: Table.from_columns(json.loads(path.read_text())))]
""")
    (tmp_path / "t.json").write_text('{"y": [1, 2, 3, 4.5, 5], "x": [1, 2, 3, 4, 5]}')
    assert cli("fit", tmp_path / "t.json", "--response", "y", "--json").runs[0]["n"] == 5


def test_check_finds_a_wrong_and_unseeded_solver(plugin_folder, cli):
    (plugin_folder / "theirs.py").write_text(solver("return Fit(np.random.default_rng().random(5))"))
    done = cli("plugins", "check", "--json")
    assert done.status == 1
    assert [item["check"] for item in done.json["plugins"] if not item["passed"]] == ["determinism", "known answer"]
