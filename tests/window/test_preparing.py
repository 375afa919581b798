import shlex

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from PySide6.QtGui import QGuiApplication

import ashwood
from ashwood.engine.inputs import files
from ashwood.library.results import Result
from ashwood_gui.plots.ranges import date_ticks
from support import CASES, cells, values


def answer(user, text):
    [button] = [each for each in user.window.query_bar.buttons if each.text() == text]
    user.click(button)
    user.wait()


def apply(user):
    dialog = user.dialog
    with user.qtbot.waitSignal(dialog.accepted, timeout=60_000):
        user.click(dialog.confirm)
    user.wait()


def typed(user, command, text):
    user.menu(command)
    user.dialog.text.setText(text)
    apply(user)


def listed(user):
    steps = user.window.data_page.steps.list
    return [steps.item(place).text() for place in range(steps.count())]


@pytest.mark.parametrize(
    ("name", "response", "predictors", "rows"),
    [
        ("region_na.csv", "y", "x,region", 24),
        ("category_spellings.csv", "y", "x,side", 24),
        ("hash_ids.csv", "y", "x", 12),
        ("missing_in_row_two.csv", "y", "x", 11),
        ("dates.csv", "y", "x,visit", 24),
        ("qualtrics.csv", "Q1", "Q2", 24),
        *((f"survey.{suffix}", "y", "x,age,arm", 24) for suffix in ("sav", "dta", "rds")),
        *((name, "Vmag", "logP", 23) for name in ("vizier.tsv", "ipac.tbl")),
    ],
)
def test_the_cases(name, response, predictors, rows, user):
    user.drop(CASES / name)
    roles = user.window.controls.roles
    assert ("were merged" in user.window.data_page.warnings.text()) == (name == "category_spellings.csv")
    user.pick(roles.choosers["response"], response)
    user.type(roles.lists["predictors"], predictors)
    [run] = user.run()
    assert Result(run).n == rows and not user.window.query_bar.isVisible()
    np.testing.assert_array_equal(
        values(Result(run)), values(ashwood.fit(CASES / name, response, predictors=predictors))
    )
    user.look_at_everything()


def test_missing_codes_take_one_click(user, tmp_path):
    user.drop(CASES / "missing_codes.csv")
    assert "-999 in y, -9 in age" in user.window.query_bar.question.text()
    user.click(user.window.controls.run)
    assert "Answer the question" in user.window.controls.error.text() and not user.runs
    answer(user, "Keep as numbers")
    assert not user.window.query_bar.isVisible()
    user.menu("Undo delete")
    answer(user, "Treat as missing")
    [run] = user.run()
    assert Result(run).n == 22 and values(Result(run))[0] == pytest.approx(4.9, abs=0.1)
    (tmp_path / "new.csv").write_text("x,age\n-999,-9\n,\n0,40\n")
    user.menu("Predict new rows", [tmp_path / "new.csv"], "Treat as missing")
    expected = Result(run).predict({"x": [np.nan, 0], "age": [np.nan, 40]})
    np.testing.assert_array_equal(user.runs[0].prediction.values, [expected[0], np.nan, expected[1]])


def test_pasted_dates_in_doubt_take_one_click(user):
    QGuiApplication.clipboard().setText("y\tvisit\n1\t01/03/2026\n2\t02/04/2026\n")
    user.menu("Paste cells")
    answer(user, "Month first")
    assert user.state.data.table.cell(0, "visit") == "2026-01-03" and not user.window.query_bar.isVisible()


def test_steps_are_seen_edited_undone_and_repeated(user, cli, tmp_path):
    user.drop(CASES / "survey.csv")
    user.menu("Filter rows")
    user.dialog.text.setText("agee > 30")
    user.until(lambda: "Did you mean age" in user.dialog.error.text())
    user.dialog.text.setText("age > 30")
    apply(user)
    typed(user, "Compute", "z = x^2")
    [run] = user.run()
    assert listed(user) == ["1. Filter age > 30", "2. Compute z = x^2"] and Result(run).n == 15
    user.menu("Copy as command")
    [again] = cli(*shlex.split(QGuiApplication.clipboard().text())[1:], "--json").runs
    assert list(values(again)) == list(values(Result(run)))

    user.menu("Data")
    steps = user.window.data_page.steps
    steps.list.setCurrentRow(0)
    user.click(steps.edit)
    user.dialog.text.setText("age > 50")
    apply(user)
    assert [data.table.rows for data in user.state.session.tables.values()] == [15, 7]
    user.click(steps.remove)
    user.wait()
    assert "z" not in user.state.data.table.names
    user.menu("Undo delete")
    assert listed(user) == ["1. Filter age > 50", "2. Compute z = x^2"]

    user.menu("Save", tmp_path / "s.h5")
    user.menu("New session")
    user.drop(tmp_path / "s.h5")
    user.menu("Data")
    steps.list.setCurrentRow(0)
    user.click(steps.remove)
    user.wait()
    assert (user.state.data.table.rows, listed(user)) == (24, ["1. Compute z = x^2"])


def test_categories_and_reshaping(user):
    user.drop(CASES / "region_na.csv")
    user.menu("Categories")
    dialog = user.dialog
    dialog.grid.setCurrentCell(2, 0)
    user.click(dialog.up)
    user.click(dialog.up)
    for place in (1, 2):
        dialog.grid.item(place, 2).setText('Old "World", east')
    apply(user)
    assert user.state.data.table.levels["region"] == ("NA", 'Old "World", east')

    user.drop(CASES / "genes_in_rows.csv")
    user.menu("Transpose")
    assert (user.state.data.table.rows, user.state.data.table.names[:2]) == (12, ("id", "gene1"))
    user.type(user.window.data_page.pattern, "gene*")
    user.menu("Stack")
    apply(user)
    assert (user.state.data.table.rows, user.state.data.table.names) == (72, ("id", "variable", "value"))


def test_descriptives_and_plots(user):
    user.drop(CASES / "survey.sav")
    page, plain = user.window.data_page, pd.read_csv(CASES / "survey.csv")
    page.tabs.setCurrentWidget(page.descriptives)
    user.pick(page.descriptives.by, "arm")
    user.wait()
    assert cells(page.descriptives.sheets.sheet, "Mean")[:2] == pytest.approx(list(plain.groupby("arm").y.mean()))

    def plotted(*names):
        page.tabs.setCurrentWidget(page.plot)
        page.plot.choose(names)
        user.wait()
        user.window.grab()
        return page.plot.plots.figures[0]

    assert plotted("age").layers[1].y[1::4].sum() == 22
    scatter = plotted("x", "y", "arm")
    assert scatter.y_label == "Score after six weeks" and list(scatter.layers[0].y) == list(
        plain.y[plain.arm == "drug"]
    )
    assert list(plotted("arm", "y").layers[-1].y[::3]) == list(plain.groupby("arm").y.median())
    user.drop(CASES / "dates.csv")
    assert plotted("visit", "y").x_dates == "date"


def test_dates_on_an_axis():
    assert list(date_ticks(20454, 20760, 4, "date").values()) == ["2026-01", "2026-04", "2026-07", "2026-10"]
    assert list(date_ticks(-400, 7400, 4, "date").values()) == ["1970", "1975", "1980", "1985", "1990"]
    assert list(date_ticks(20454.4, 20454.6, 2.5, "datetime").values())[:2] == ["2026-01-01 10:00", "2026-01-01 12:00"]
    assert list(date_ticks(0.25, 0.5, 2, "time").values()) == ["06:00", "09:00", "12:00"]


def test_a_large_spss_file_is_read_apart(user, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LEAST_READ_APART", 0)
    monkeypatch.setattr(pyreadstat, "read_sav", None)  # Only another process could read it now.
    user.drop(CASES / "survey.sav")
    assert user.state.data.table.levels == {"arm": ("drug", "placebo")}
