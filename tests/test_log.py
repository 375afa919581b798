"""The log has the frames and type of every failure, and nothing of the user's."""

import pytest

import ashwood
from ashwood.system import log
from ashwood_algorithms.regression import ridge
from plugins.installing import solver
from support import DIABETES


def written():
    return log.log_path().read_text("utf-8")


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("float('Ann ' + 'Smith')", "ValueError"),
        ("raise InputError('Ann Smith')", "InputError"),
        ("raise ExceptionGroup('Ann', [KeyError('Smith')])", "KeyError"),
        ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
    ],
)
def test_a_plugins_failure(plugin_folder, cli, body, kind):
    (plugin_folder / "theirs.py").write_text(solver(body))
    assert cli("fit", DIABETES, "--response", "y", "--solver", "theirs").status in (1, 2)
    assert kind in written() and "theirs.py" in written() and "Smith" not in written()


def test_a_plugin_that_is_not_python(plugin_folder, cli):
    (plugin_folder / "theirs.py").write_text("\n\nAnn Smith")
    cli("plugins")
    assert "SyntaxError" in written() and 'theirs.py", line 3' in written() and "Smith" not in written()


def test_a_built_in_failure_from_python(monkeypatch):
    monkeypatch.setattr(ridge, "rotate", lambda *_: {}["Ann Smith"])
    with pytest.raises(RuntimeError, match=r"ridge failed\. KeyError: 'Ann Smith'"):
        ashwood.fit(DIABETES, "y", "ridge")
    assert "KeyError" in written() and "in fixed_setting" in written() and "Smith" not in written()


def test_bad_input_leaves_its_cells_out(cli, tmp_path):
    (tmp_path / "Jones.csv").write_text("y,x\n1,2\nSmith,3\n2,5\n3,7\n4,1\n")
    cli("fit", tmp_path / "Jones.csv", "--response", "y").refused("Smith")
    assert "InputError" in written() and "Smith" not in written() and "Jones" not in written()


def test_it_is_bounded_and_never_fails(monkeypatch, home, capsys):
    monkeypatch.setattr(log, "MOST_BYTES", 200)
    for _ in range(50):
        log.log_failure("Trying", ValueError())
    assert sorted(path.name for path in log.log_path().parent.iterdir()) == ["ashwood.log", "ashwood.log.1"]
    assert 0 < len(written()) < 200
    monkeypatch.setenv("ASHWOOD_HOME", str(log.log_path()))  # A file, in which no folder can be made.
    log.log_failure("Trying", ValueError())
    assert not capsys.readouterr().err
