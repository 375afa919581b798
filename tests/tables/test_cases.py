"""Files that release 0.1.0 misread or refused, through the command line and Python."""

import numpy as np
import pandas as pd
import pytest

import ashwood
from ashwood.tables.frames import to_frame
from support import CASES, values


def by_name(run):
    return {item["name"]: item["mean"] for item in run["coefficients"]}


@pytest.fixture
def fit(cli):
    """Both interfaces must agree."""

    def both(name, *words, predictors=None, response="y", **reading):
        chosen = ["--predictors", predictors] if predictors else []
        [run] = cli("fit", CASES / name, "--response", response, *chosen, *words, "--json").runs
        result = ashwood.fit(ashwood.read_table(CASES / name, **reading), response, predictors=predictors)
        assert (by_name(run), run["warnings"]) == (by_name(result.record), result.warnings)
        return run

    return both


def test_na_is_a_region(fit):
    run = fit("region_na.csv", predictors="x,region")
    assert run["n"] == 24 and by_name(run)["region=NA"] == pytest.approx(5, abs=0.4)


def test_missing_codes(fit, cli):
    cli("fit", CASES / "missing_codes.csv", "--response", "y").refused("-999 in y", "-9 in age", "--missing-code")
    cli("fit", CASES / "missing_codes.csv", "--response", "y", "--missing-code", -999).refused("-9 in age")
    model = "m ~ Normal(50, 10)\\ny ~ Normal(m, 3)"
    cli("evidence", "--model-text", model, "--data", CASES / "missing_codes.csv").refused("-999 in y")
    run = fit("missing_codes.csv", "--missing-code", -999, "--missing-code", -9, missing_code=[-999, -9])
    assert run["n"] == 22 and by_name(run)["x"] == pytest.approx(4.9, abs=0.1)
    assert fit("missing_codes.csv", "--missing-code", "none", missing_code="none")["n"] == 24


def test_spellings_of_a_category(fit):
    run = fit("category_spellings.csv", predictors="x,side")
    assert list(by_name(run)) == ["x", "side=North", "side=South"] and "'NORTH'" in run["warnings"][0]


def test_no_row_vanishes(fit):
    assert fit("hash_ids.csv")["n"] == 12
    run = fit("missing_in_row_two.csv")
    assert run["n"] == 11 and "row 2" in "".join(run["warnings"])
    assert ashwood.read_table(CASES / "missing_in_row_two.csv").names == ("id", "y", "x")


def test_dates(fit):
    run = fit("dates.csv")
    assert by_name(run)["visit"] == pytest.approx(0.02, abs=0.001) and run["coefficients"][1]["unit"] == "day"
    model = "a ~ Normal(13, 5)\nb ~ Normal(0, 0.1)\ny ~ Normal(a + b*(visit - mean(visit)), 0.4)"
    found = ashwood.evidence(model, CASES / "dates.csv")
    assert found.parameters[1].mean == pytest.approx(0.02, abs=0.001)


def test_a_blank_row_keeps_its_place(cli):
    new = CASES / "predict_with_a_blank_row.csv"
    [run] = cli("fit", CASES / "survey.csv", "--response", "y", "--predict", new, "--json").runs
    result = ashwood.fit(CASES / "survey.csv", "y")
    first, last = result.predict({"x": [0.5, -1], "age": [30, 41]})
    assert run["predictions"] == [first, None, last] and "row 2" in run["warnings"][-1]
    for given in (new, ashwood.read_table(new)):
        np.testing.assert_array_equal(result.predict(given), [first, np.nan, last])


def test_qualtrics(fit):
    run = fit("qualtrics.csv", response="Q1")
    assert run["n"] == 24 and [(item["name"], item["label"]) for item in run["coefficients"]] == [
        ("Q2", "Hours a week")
    ]
    assert ashwood.read_table(CASES / "qualtrics.csv").descriptions["Q1"] == "How satisfied are you, overall?"


@pytest.mark.parametrize("suffix", ["sav", "dta", "rds"])
def test_a_survey_is_the_same_in_every_format(suffix, fit):
    own, plain = (to_frame(ashwood.read_table(CASES / f"survey.{each}")) for each in (suffix, "csv"))
    pd.testing.assert_frame_equal(own, plain)
    np.testing.assert_allclose(*(values(fit(f"survey.{each}", predictors="x,age,arm")) for each in (suffix, "csv")))


@pytest.mark.parametrize("name", ["vizier.tsv", "ipac.tbl"])
def test_catalogues(name, fit):
    table = ashwood.read_table(CASES / name)
    assert (table.rows, table.units) == (24, {"logP": "d", "Vmag": "mag"})
    run = fit(name, response="Vmag")
    assert run["n"] == 23 and run["coefficients"][0]["unit"] == "d"


def test_genes_in_rows(fit):
    table = to_frame(ashwood.read_table(CASES / "genes_in_rows.csv", transpose=True)).set_index("id")
    np.testing.assert_array_equal(table, pd.read_csv(CASES / "genes_in_rows.csv", index_col=0).T)
    run = fit("genes_in_rows.csv", "--transpose", response="gene1", transpose=True)
    assert run["n"] == 12 and len(run["coefficients"]) == 5 and by_name(run)["gene3"] == pytest.approx(2, abs=0.1)
