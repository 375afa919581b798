import numpy as np
import pytest

import ashwood
from support import frame, sparse_problem, values


@pytest.fixture
def table():
    return frame(*sparse_problem(90, 6)[:2]).assign(site=["north", "south", "west"] * 30)


def test_columns_match_by_name(table):
    result = ashwood.fit(table, "y", covariates="site")
    by_site = {item.name.removeprefix("site="): item.mean for item in result.covariates} | {"north": 0}
    by_hand = result.intercept + table.filter(like="x") @ values(result) + table.site.map(by_site)
    shuffled = table.iloc[:, ::-1].drop(columns="y").rename(columns=lambda name: f" {name.upper()}").assign(more=1)
    np.testing.assert_allclose(result.predict(shuffled), by_hand)
    np.testing.assert_allclose(result.predict(shuffled[table.site == "west"]), by_hand[table.site == "west"])
    np.testing.assert_allclose(result.predict(table.head(1)), by_hand[:1])


def test_what_cannot_be_predicted_is_named(table):
    result = ashwood.fit(table, "y", covariates="site")
    with pytest.raises(ashwood.InputError, match="x2, x5"):
        result.predict(table.drop(columns=["x2", "x5"]))
    with pytest.raises(ashwood.InputError, match="as a DataFrame"):
        ashwood.fit(table.iloc[:, 1:7].add_suffix("'"), table.y, covariates="x1'").predict(np.ones((2, 6)))
    with pytest.raises(ashwood.InputError, match=r"site .* east"):
        result.predict(table.replace("west", "east"))


def test_one_row_from_the_command_line(table, cli, tmp_path):
    table = table.drop(columns="site")
    table.to_csv(tmp_path / "old.csv", index=False)
    table.drop(columns="y").head(1).to_csv(tmp_path / "new.csv", index=False)
    [run] = cli("fit", tmp_path / "old.csv", "--response", "y", "--predict", tmp_path / "new.csv", "--json").runs
    assert run["predictions"] == pytest.approx([run["intercept"] + table.filter(like="x").iloc[0] @ values(run)])
    assert run["prediction_intervals"][0][0] < run["predictions"][0] < run["prediction_intervals"][0][1]


def test_each_fold_is_prepared_and_fitted_alone(table):
    table.loc[::7, "x1"] = np.nan
    seen = ashwood.fit(table, "y", "mr-ash", covariates="site", cv=90).run.result.observed
    for row in (0, 1, 50):
        alone = ashwood.fit(table.drop(index=row), "y", "mr-ash", covariates="site")
        assert seen.held_out[row] == pytest.approx(alone.predict(table)[row])


def test_solvers_share_their_folds_and_noise_predicts_nothing(cli, tmp_path):
    frame(*sparse_problem(60, 400, 0)[:2]).to_csv(tmp_path / "noise.csv", index=False)
    command = ("fit", tmp_path / "noise.csv", "--response", "y", "--solver", "auto,ridge", "--cv", 5)
    auto, ridge = cli(*command, "--json").runs
    assert ridge["variance_explained"] < 0.05
    assert ridge["variance_explained_in_sample"] > 0.9 > 0.05 > ridge["cross_validation"]["variance_explained"]
    assert auto["cross_validation"]["variance_explained"] < 0.05
    assert "Above the best" in cli(*command).out
