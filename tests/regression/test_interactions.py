"""Products of pairs, and squares."""

import numpy as np
import pandas as pd
import pytest

import ashwood
from references import public
from support import frame, sparse_problem, values


def called(result):
    return {item.name for item in result.coefficients if item.pip > 0.9}


@pytest.mark.parametrize("p", [6, 200])
@pytest.mark.parametrize("is_binary", [False, True])
def test_a_product_and_a_square_are_found(p, is_binary):
    X, y, _ = sparse_problem(900, p, 2)
    y += X[:, 0] * X[:, 4] + 0.8 * X[:, 1] ** 2
    result = ashwood.fit(X, y > 1 if is_binary else y, interactions=True)
    assert called(result) == {"x1", "x2", "x1:x5", "x2^2"}


def test_units_and_origins_change_nothing():
    X, y, _ = sparse_problem(200, 5)
    y += X[:, 0] * X[:, 1]
    one, other = (ashwood.fit(own, y, interactions=True) for own in (X, 1000 + 7 * X))
    assert values(one, "pip") == pytest.approx(values(other, "pip"), abs=1e-6)
    assert one.predict(X[:9] * 2) == pytest.approx(other.predict(1000 + 14 * X[:9]))


def test_concrete_gains_and_an_additive_truth_loses_little():
    table = pd.read_csv(public("data/real/concrete.csv.gz"))
    test = table.index % 5 == 4
    errors = ashwood.fit(table[~test], "y", interactions=True).predict(table[test]) - table.y[test]
    assert np.sqrt(np.mean(errors**2)) < 0.8 * 11.827
    X, y, _ = sparse_problem(3200, 20, 8, size=0.5)
    with_them, without = (
        np.std(ashwood.fit(X[:200], y[:200], interactions=each).predict(X[200:]) - y[200:]) for each in (True, False)
    )
    assert with_them < 1.03 * without


def test_a_product_does_not_give_away_the_one_row_without_a_gap(tmp_path):
    X, y, _ = sparse_problem(300, 2, 2)
    table = frame(X, y).assign(male=np.arange(300) % 2)
    table.loc[2::2, "x1"] = np.nan
    ashwood.fit(table, "y", interactions=True, missing="mean", save=tmp_path / "s.h5")
    ashwood.share(tmp_path / "s.h5", tmp_path / "copy.h5")
    names = ashwood.open_session(tmp_path / "copy.h5").runs[0].run.result.names
    assert "x2:male" in names and "x1:male" not in names


def test_categories_gaps_and_copies(tmp_path):
    X, y, _ = sparse_problem(300, 2, 2)
    arm, odd = np.array(["drug", "placebo"])[np.arange(300) % 2], np.arange(300) < 40
    table = frame(X, y + 2 * X[:, 0] * (arm == "drug")).assign(arm=arm, early=odd * 1, late=(np.arange(300) > 37) * 1)
    table.loc[::20, "x2"] = np.nan
    result = ashwood.fit(table, "y", interactions=True, save=tmp_path / "s.h5")
    assert called(result) >= {"x1", "x2", "x1:arm=placebo"}
    assert np.std(result.predict(table) - table.y) < 1.1
    ashwood.share(tmp_path / "s.h5", tmp_path / "copy.h5")
    [shared] = ashwood.open_session(tmp_path / "copy.h5").runs
    names = {item.name for item in shared.coefficients}
    assert "x1:arm=placebo" in names and "early:late" not in names  # Only two rows are both.
    assert shared.predict(table.dropna()) == pytest.approx(result.predict(table.dropna()), abs=0.3)
