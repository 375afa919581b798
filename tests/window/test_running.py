import gc
import threading

import numpy as np
import psutil
import pytest

import problems
from ashwood.records.results import EvidenceResult
from ashwood_algorithms.regression.teaching import notebook
from ashwood_resources import FOLDER
from plugins.installing import solver
from support import CASES, DIABETES, PINES, assert_same, cells

ENDLESS = {"max_iterations": 10**9, "tolerance": 1e-300}
EXPECTED = {
    "Diabetes: which measurements matter?": ["converged"],
    "Yes or no: who is a case?": ["converged"],
    "Ratings: how bad is the pain?": ["converged"],
    "Counts: visits in a year": ["converged"],
    "Survival: months to a relapse": ["converged"],
    "Solvers: a toy problem": ["converged"],
    "Solvers: sparse effects": ["converged"],
    "Solvers: duplicated columns": ["diverged", "diverged", "cycling", "stalled"],
    "Solvers: uncorrelated columns": ["converged", "limit"],
    "Solvers: trend filtering": ["stalled", "converged", "converged"],
    "Evidence: a Gaussian in a box": ["reliable"] * 2,
    "Evidence: which polynomial?": ["reliable"] * 4,
    "Evidence: radiata pines": ["reliable"] * 2,
    "Evidence: a badly trained flow": ["doubtful"],
}


def start_endless(user):
    user.choose("Serial", **ENDLESS)
    user.click(user.window.controls.run)
    user.until(lambda: "Objective" in user.figures())


def test_the_whole_road(new_window, tmp_path):
    user = new_window()
    user.answers.append([DIABETES])
    user.click(user.window.welcome.open_button)
    user.wait()
    start_endless(user)
    first = user.figures()["Objective"].layers[0].x[-1]
    before = user.window.regression.plots.grab().toImage()
    user.until(lambda: user.figures()["Objective"].layers[0].x[-1] > 3 * first)
    assert user.runs[0].status == "running" and user.window.regression.plots.grab().toImage() != before
    user.click(user.window.controls.stop)
    assert user.runs[0].status == "stopped" and len(user.runs[0].trace.curves["objective"].x) > 1
    assert user.run("Automatic")[0].status == "converged"
    assert "s5, bmi, bp" in user.window.regression.headline.text()

    user.drop(PINES)
    for column in ("density", "adjusted_density"):
        user.add_model(problems.radiata(column))
    assert [run.result.ln_z for run in user.run()] == pytest.approx([-310.128, -301.705], abs=0.03)
    assert "ln Bayes factor of 8.42" in user.window.evidence.headline.text()
    user.menu("Save", tmp_path / "s.h5")
    assert not user.window.isWindowModified()

    colleague = new_window()
    colleague.menu("Open", [tmp_path / "s.h5"])
    assert_same(colleague.state.session, user.state.session)
    assert colleague.window.evidence.headline.text() == user.window.evidence.headline.text()
    assert not colleague.window.isWindowModified()


def test_families_in_the_window(user):
    user.drop(CASES.parent / "families.csv.gz")
    roles = user.window.controls.roles
    user.type(roles.lists["predictors"], "age, smoker, dose, noise")
    user.pick(roles.choosers["response"], "case")
    user.pick(roles.positive, "0")
    assert not roles.suggestion.isVisible() and user.run()[0].result.link.levels == ("1", "0")
    assert "ROC curve of held-out predictions" in user.figures("fit")
    assert cells(user.window.regression.tables.sheets["coefficients"], "Odds ratio")[1] == pytest.approx(0.37, abs=0.1)

    user.pick(roles.choosers["response"], "spread")
    user.click(roles.suggestion)
    user.pick(roles.choosers["exposure"], "years")
    assert user.run()[0].result.link.dispersion == pytest.approx(0.67, abs=0.1)

    user.pick(roles.choosers["response"], "days")
    user.pick(roles.family, "Survival times")
    assert roles.choosers["event"].isVisible() and not roles.choosers["exposure"].isVisible()
    user.pick(roles.choosers["event"], "died")
    user.run()
    low, _, high = user.figures("fit")["Kaplan-Meier curves by held-out risk"].layers
    assert np.interp(365, low.x, low.y) > np.interp(365, high.x, high.y) + 0.4
    user.look_at_everything()


@pytest.mark.parametrize("name", EXPECTED)
def test_example(user, name):
    assert [item.label for item in user.state.registry.items("example")] == list(EXPECTED)
    user.menu(name)
    user.click(user.window.example_bar.run)
    user.wait()
    assert [run.result.verdict if run.result_if(EvidenceResult) else run.status for run in user.runs] == EXPECTED[name]
    user.look_at_everything()
    if "reliable" in EXPECTED[name]:
        assert cells(user.window.evidence.tables.sheets["comparison"], "Distance in sds").max() < 3
    if "duplicated" in name:
        serial = user.figures("compare")["Sums of the duplicated pairs"].layers[-1]
        assert np.abs(serial.x - serial.y).max() < 0.3
    if "trend" in name:
        _, truth, *_, auto = user.figures("fit")["Data and fit by row"].layers
        assert np.sqrt(np.mean((truth.y - auto.y) ** 2)) < 0.3
    if "badly" in name:
        [repaired] = user.run(learning_rate=0.002, temperature=0.8)
        assert repaired.trusted and repaired.result.chain.points is user.runs[0].result.chain.points


def test_stop_shows_at_once_while_a_long_call_drains(user, monkeypatch):
    entered, release = threading.Event(), threading.Event()
    monkeypatch.setattr(notebook, "serial_normal", lambda *_, **__: (entered.set(), release.wait()))
    user.drop(DIABETES)
    user.choose("Serial")
    user.click(user.window.controls.run)
    user.until(entered.is_set)
    user.click(user.window.controls.stop)
    assert user.runs[0].status == "stopped" and not user.state.tasks.idle and not user.window.controls.stop.isEnabled()
    release.set()
    user.wait()
    assert user.runs[0].status == "stopped"


def test_an_error_in_a_method_is_a_failed_run(user, monkeypatch):
    monkeypatch.setattr(notebook, "serial_normal", lambda *_, **__: 1 / 0)
    user.drop(DIABETES)
    assert [run.status for run in user.run("Ridge", "Serial")] == ["failed", "converged"]
    assert "ZeroDivisionError" in user.window.regression.warnings.text()


def test_a_run_stopped_in_burn_in_gives_no_number(user):
    user.drop(PINES)
    user.add_model(problems.radiata("density"))
    user.choose("Automatic", steps=20_000, burn_in=19_000)
    user.click(user.window.controls.run)
    user.until(lambda: any(title.startswith("Walkers") for title in user.figures()))
    user.menu("Stop")
    assert (user.runs[0].status, user.runs[0].result) == ("stopped", None) and user.runs[0].trace.walkers


def test_a_wrong_option_is_explained_beside_its_field(user):
    user.drop(DIABETES)
    user.choose("Ridge", prior_sd="-1")
    user.click(user.window.controls.run)
    assert "prior_sd must be above 0" in user.window.controls.error.text() and not user.runs


def test_starting_from_an_earlier_run(user):
    user.drop(DIABETES)
    user.run("Ridge")
    [run] = user.run("Serial", start="earlier")
    assert (run.status, run.result.iterations) == ("converged", 1)


def test_seeds_widths_extending_and_odds(user):
    user.drop(FOLDER / "data" / "polynomial.csv")
    for degree in (0, 1):
        user.add_model(problems.polynomial(degree, 4))
    level, line = user.run()
    rows = user.window.evidence.tables.view.rows
    rows.setData(rows.index(0, rows.sheet.headers.index("Prior odds")), "1e9")
    user.until(lambda: user.state.session.prior_odds)
    chances = cells(rows.sheet, "Probability")
    assert chances[0] / chances[1] == pytest.approx(1e9 * np.exp(level.result.ln_z - line.result.ln_z))
    user.menu("Extend the chain")
    assert len(user.runs[-1].result.chain.points) == 2 * len(level.result.chain.points)
    user.menu("Prior sensitivity")
    assert len(user.figures()["Prior sensitivity"].layers[0].x) == 6
    assert "at every prior width" in user.window.evidence.headline.text()
    user.menu("Repeat with new seeds")
    assert sorted(user.state.session.runs[key].request.seed for key in user.state.selection) == sorted(
        [1, 2, 3, 4, 5] * 2
    )


def test_a_batch_and_its_summary(user):
    user.drop(DIABETES)
    user.menu("Fit many responses (batch)")
    user.dialog.responses.setText("s1:s4")
    user.click(user.dialog.confirm)
    user.wait()
    tables = user.window.regression.tables
    assert list(cells(tables.sheet, "Run")) == [f"s{number}: auto" for number in (1, 2, 3, 4)]
    tables.view.doubleClicked.emit(tables.view.rows.index(2, 0))
    assert user.state.selected_run_ids == [user.runs[2].id] and tables.sheet.title == "Coefficients"


def test_two_hundred_rounds_leave_nothing_behind(user):
    def rounds(count):
        for turn in range(count):
            user.click(user.window.controls.run)
            user.qtbot.wait(turn % 4 * 15)
            user.click(user.window.controls.stop)
            user.state.delete(user.state.selection)
        user.wait()
        gc.collect()
        return psutil.Process().memory_info().rss, len(gc.get_objects()), threading.active_count()

    user.drop(DIABETES)
    start_endless(user)
    user.menu("Stop")
    before, after = rounds(40), rounds(200)
    assert after[0] - before[0] < 20e6 and after[1] - before[1] < 2000 and after[2] == before[2]


def test_closing_in_mid_run_ends_threads_and_processes(plugin_folder, new_window):
    (plugin_folder / "theirs.py").write_text(solver("while True: pass"))
    user = new_window()
    user.drop(DIABETES)
    user.choose("theirs", "Serial", **ENDLESS)
    user.click(user.window.controls.run)
    user.until(lambda: "Process" in user.figures("convergence"))
    child = int(user.figures()["Process"].layers[0].y[0])
    user.answers.append("Discard")
    assert user.window.close() and user.state.tasks.idle and not psutil.pid_exists(child)
