import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel

import ashwood
from ashwood.library import results
from references import public
from support import DIABETES, POLYNOMIAL, cells, frame, sparse_problem, values
from tables.test_faults import FAULTS


def test_roles_by_click_range_and_pattern(user):
    user.drop(DIABETES)
    page = user.window.data_page
    page.view.click_column(3)
    user.click(page.buttons["response"])
    user.type(page.pattern, "age:sex")
    user.click(page.buttons["covariates"])
    user.type(page.pattern, "s*")
    user.click(page.buttons["response"])
    assert "Only one column" in page.error.text()
    user.type(user.window.controls.roles.lists["predictors"], "S1:s3, bp")
    [run] = user.run()
    expected = ashwood.fit(DIABETES, "bmi", predictors="s1:s3,bp", covariates="age,sex")
    np.testing.assert_array_equal(values(results.Result(run)), values(expected))
    user.type(user.window.controls.roles.lists["covariates"], "age")
    assert "have changed since this run" in user.window.regression.warnings.text() and user.runs == [run]


def test_bad_files_leave_the_session_as_it_was(user, tmp_path):
    user.drop(DIABETES)
    session = user.state.session
    for name in ("empty.csv", "header.csv", "short row.csv", "picture.csv", "one row.csv", "damaged.xlsx"):
        (tmp_path / name).write_bytes(FAULTS[name][0])
        user.drop(tmp_path / name)
        assert FAULTS[name][1] in user.message and user.state.session is session


def test_an_ambiguous_file_is_settled_in_the_preview(user, tmp_path):
    (tmp_path / "a.csv").write_bytes(FAULTS["ambiguous.csv"][0])
    user.drop(tmp_path / "a.csv")
    assert "ambiguous" in user.message
    user.click(user.window.messages.remedy)
    user.pick(user.dialog.form.fields["decimal"], "comma")
    user.until(user.dialog.confirm.isEnabled)
    user.click(user.dialog.confirm)
    assert user.state.data.table.numbers("a")[0] == 1.375 and "decimal comma" in user.window.data_page.reading.text()


def test_reading_again_keeps_the_table_that_runs_were_made_from(user):
    user.drop(DIABETES)
    [run] = user.run()
    user.menu("Change how the table is read")
    user.dialog.view.click_column(2)
    user.click(user.dialog.as_text)
    user.until(user.dialog.confirm.isEnabled)
    user.click(user.dialog.confirm)
    assert "sex" in user.state.data.table.levels and not user.state.session.tables[run.problem.table].table.levels


def test_pasting_joining_and_predicting(user, tmp_path):
    table = frame(*sparse_problem(40, 4)[:2]).assign(ID=[f"p{i}" for i in range(40)])
    for part in (table.drop(columns="y"), table[["ID", "y"]][::-1]):
        QGuiApplication.clipboard().setText(part.to_csv(sep="\t", index=False, decimal=","))
        user.menu("Paste cells")
    user.menu("Join two tables")
    user.click(user.dialog.confirm)
    user.wait()
    user.run()
    table.head(3).to_csv(tmp_path / "new.csv")
    user.menu("Predict new rows", [tmp_path / "new.csv"])
    assert cells(user.window.regression.tables.sheet, "Prediction") == pytest.approx(
        ashwood.fit(table, "y").predict(table.head(3))
    )


def test_names_stay_text(user, tmp_path):
    table = frame(*sparse_problem(40, 3)[:2]).rename(columns={"x1": "<b>x</b>", "x2": "=1+1"})
    table.to_csv(path := tmp_path / "names.csv", index=False)
    user.drop(path)
    assert "&lt;b&gt;x" in user.window.data_page.view.cells.headerData(
        1, Qt.Orientation.Horizontal, Qt.ItemDataRole.ToolTipRole
    )
    user.run()
    assert "<b>x</b>" in user.window.regression.headline.text()
    for label in user.window.findChildren(QLabel):
        assert label.textFormat() == Qt.TextFormat.PlainText or not label.text()
    user.menu("Export the table", tmp_path / "out.csv")
    assert set(pd.read_csv(tmp_path / "out.csv").Predictor) == {"<b>x</b>", "'=1+1", "x3"}
    user.add_model("a ~ Normal(0, 1)\ny ~ Normal(a*`<b>x</b>`, 1)")
    user.until(lambda: user.window.evidence.model.plots.figures)
    assert any(
        "<b>x</b>" in getattr(item, "toPlainText", str)() for item in user.window.evidence.model.plots.scene().items()
    )


def test_the_editor_marks_errors_completes_and_previews(user):
    user.drop(POLYNOMIAL)
    user.add_model("a ~ Normal(0, 1)\ny ~ Normal(a*z, ")
    page, editor = user.window.evidence.model, user.window.evidence.model.editor
    user.qtbot.keyClicks(editor, "sig")
    user.qtbot.keyClick(editor.completer.popup(), Qt.Key.Key_Return)
    user.qtbot.keyClicks(editor, ")")
    user.until(lambda: "Line 2, column 14" in page.error.text())
    assert editor.extraSelections()[0].cursor.selectedText() == "z"
    editor.setPlainText(editor.toPlainText().replace("z", "x"))
    user.until(lambda: page.plots.figures)
    assert page.outline.text() == "Data: y, x, sigma\nParameters: a" and not editor.extraSelections()


def test_looking_at_models_does_not_change_them(user):
    user.menu("Evidence: radiata pines")
    user.menu("Evidence: which polynomial?")
    session = user.state.session
    for key in [*session.models, *session.tables, *session.models]:
        user.state.select([key])
    assert user.state.session is session and all(model.text for model in session.models.values())


def test_a_template_makes_polynomials_with_edited_priors(user):
    user.drop(POLYNOMIAL)
    user.menu("Models from a template")
    for place in range(4):
        user.dialog.priors.item(place, 0).setText("Uniform(-4, 4)")
    user.click(user.dialog.confirm)
    assert [run.result.ln_z for run in user.run()] == pytest.approx([-61.6100, -64.0819, -48.2786], abs=0.01)


def test_simulating_keeps_the_truth(user):
    user.menu("Simulate")
    user.type(user.dialog.forms[0].fields["p"], "30")
    user.click(user.dialog.confirm)
    user.wait()
    user.run()
    assert np.count_nonzero(user.figures()["Estimate against truth"].layers[0].x) == 5
    user.menu("Simulate")
    user.dialog.kind.setCurrentIndex(1)
    user.click(user.dialog.confirm)
    user.wait()
    user.run()
    assert user.figures()["degree 3"].layers[-1].label == "Truth"


def test_a_dropped_chain(user):
    user.drop(public("data/chains/cb_single_chain.1.txt"))
    assert "R-hat 1.0" in user.window.evidence.chain.summary.text()
    [bridge] = user.window.controls.methods.list.findItems("Bridge sampling", Qt.MatchFlag.MatchExactly)
    assert not bridge.flags() & Qt.ItemFlag.ItemIsEnabled and "needs the model" in bridge.toolTip()
    assert user.run()[0].result.ln_z == pytest.approx(-1.917, abs=0.05)
    user.look_at_everything()


def test_a_table_of_draws_is_mended_and_confirmed(user, tmp_path):
    x = np.random.default_rng(0).standard_normal((20_000, 2))
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "lp": (x**2).sum(axis=1)}).to_csv(tmp_path / "draws.csv", index=False)
    user.drop(tmp_path / "draws.csv")
    user.menu("Take the table as posterior draws, or back")
    assert user.run()[0].result.verdict == "refused"
    user.click(user.window.evidence.mend)
    user.wait()
    assert user.runs[-1].result.verdict == "doubtful"
    user.window.evidence.turn_to("model")
    page = user.window.evidence.chain
    for place in range(2):
        for side, end in enumerate(("-10", "10")):
            page.bounds.item(place, side).setText(end)
    for name in ("box_prior", "normalized"):
        page.form.fields[name].click()
    [run] = user.run()
    assert run.trusted and run.result.ln_z == pytest.approx(np.log(2 * np.pi / 400), abs=0.02)
