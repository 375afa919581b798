import subprocess
import sys

import numpy as np
import pytest

from plugins.installing import install, solver, tutorial
from support import DIABETES, ROOT, values

MODEL, LN_Z = "x[2] ~ Uniform(-10, 10)\nloglik += -0.5*sum(x^2)", np.log(2 * np.pi / 400)


def test_the_example_and_a_generated_plugin(tmp_path, monkeypatch, cli, new_window):
    monkeypatch.chdir(tmp_path)
    assert cli("plugins", "new", "my-solver").status == 0
    install([tmp_path / "my-solver", ROOT / "plugins" / "example"], tmp_path / "site", monkeypatch)
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "my-solver"], check=True, capture_output=True
    )
    checked = cli("plugins", "check", "my-solver")
    assert checked.status == 0, checked.out

    best, own, lasso = cli(
        "fit", DIABETES, "--response", "y", "--solver", "auto,my-solver,example.lasso", "--json"
    ).runs
    assert own["rmse"] == pytest.approx(best["rmse"], rel=0.01) == lasso["rmse"]
    [nested] = cli(
        "evidence", "--model-text", MODEL, "--estimator", "example.nested", "--set", "live_points=100", "--json"
    ).runs
    assert nested["ln_z"] == pytest.approx(LN_Z, abs=3 * nested["ln_z_error"])

    user = new_window()
    user.drop(DIABETES)
    runs = user.run("Lasso", "my-solver", folds=2)
    np.testing.assert_allclose([run.result.mean for run in runs], [values(own), values(lasso)])
    assert {"Selected", "Held-out error", "Gradient"} <= set(user.figures("convergence"))
    user.add_model(MODEL)
    assert user.run("Nested sampling", live_points=100)[0].result.ln_z == nested["ln_z"]


def test_the_tutorial(plugin_folder, user, cli):
    (plugin_folder / "descent.py").write_text(tutorial())
    user.menu("Plugins")
    user.click(user.dialog.reload)
    user.wait()
    user.click(user.dialog.confirm)
    user.menu("Solvers: a toy problem")
    serial, descent = user.run("Steepest descent", "Serial")
    assert [layer.label for layer in user.figures("convergence")["Step"].layers] == [serial.name, descent.name]
    np.testing.assert_allclose(descent.result.mean, serial.result.ridge, atol=1e-6)
    assert cli("plugins", "check", "descent").status == 0


def test_the_dialog_shows_a_traceback_and_disables(plugin_folder, new_window):
    (plugin_folder / "broken.py").write_text("\n1 / 0")
    (plugin_folder / "theirs.py").write_text(solver("pass"))
    user = new_window()
    user.menu("Plugins")
    dialog = user.dialog
    assert 'broken.py", line 2' in dialog.details.toPlainText()
    dialog.list.setCurrentItem(dialog.list.topLevelItem(1))
    user.click(dialog.toggle)
    user.wait()
    assert dialog.list.topLevelItem(1).text(2) == "disabled"
    assert user.window.regression_controls.methods.list.count() == 8


def test_the_manuals_sampler(plugin_folder, new_window, cli):
    (plugin_folder / "metropolis.py").write_text(tutorial(1))
    user = new_window()
    user.add_model(MODEL)
    assert "stride" not in user.window.controls.methods.form.fields
    user.choose("Harmonic mean, mixture", sampler="metropolis", stride=2, steps=10**5, walkers=8)
    user.click(user.window.controls.run)
    user.until(lambda: user.runs[0].status == "running" and len(user.figures("walkers")) == 1)
    user.click(user.window.controls.stop)
    [run] = user.run(steps=500, walkers=128)
    assert run.trusted and run.result.ln_z == pytest.approx(LN_Z, abs=4 * run.result.error)
    assert run.request.options["stride"] == 2 and "Acceptance" in user.figures("estimate")
    assert cli("plugins", "check", "metropolis").status == 0
    (plugin_folder / "metropolis.py").unlink()
    user.state.reload_plugins()
    user.wait()
    assert user.run()[0].request.options["sampler"] == user.window.controls.methods.form.typed()["sampler"] == "emcee"


def test_the_log_opens_from_the_help_menu(plugin_folder, new_window):
    (plugin_folder / "broken.py").write_text("{}['a secret']")
    user = new_window()
    user.menu("Open the log")
    text = user.dialog.text.toPlainText()
    assert "KeyError" in text and 'broken.py", line 1' in text and "secret" not in text
