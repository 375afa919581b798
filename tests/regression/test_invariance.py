"""What must not change a result, and awkward columns."""

import numpy as np
import pandas as pd
import pytest

import ashwood
from support import frame, sparse_problem, values

SOLVERS = ["auto", "mr-ash", "parallel-lbfgs"]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("n", "p"), [(80, 12), (100, 300), (400, 70)])
@pytest.mark.parametrize("seed", range(2))
def test_units_origins_and_order(solver, n, p, seed):
    X, y, _ = sparse_problem(n, p, 4, seed, 0.5)
    X[:, 1:] += 0.7 * X[:, :-1]
    rng = np.random.default_rng(seed)
    scales, rows, order = 10 ** rng.uniform(-6, 6, p) * rng.choice([-1, 1], p), rng.permutation(n), rng.permutation(p)
    changed = ((X + rng.uniform(-1e3, 1e3, p)) * scales)[rows][:, order]
    plain, other = ashwood.fit(X, y, solver), ashwood.fit(changed, (y[rows] + 50) * -1e4, solver)
    for key in ("pip", "lfsr"):
        np.testing.assert_allclose(values(other, key), values(plain, key)[order], atol=0.01)
    gaps = values(other) * scales[order] / -1e4 - values(plain)[order]
    assert (np.abs(gaps) <= values(plain, "sd")[order] / 20 + 1e-9).all()
    assert other.residual_sd == pytest.approx(plain.residual_sd * 1e4, rel=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("p", [10, 500])
def test_a_huge_effect_does_not_inflate_the_noise(solver, p):
    X, y, _ = sparse_problem(200, p)
    result = ashwood.fit(X, y + 500 * X[:, 5], solver)
    assert result.residual_sd == pytest.approx(1, abs=0.12)
    assert values(result)[5] == pytest.approx(500, abs=0.3)
    assert (values(result, "pip")[[0, 1, 2, 5]] > 0.99).all()


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("p", [10, 200])
def test_identical_columns_share_equally(solver, p):
    X, y, _ = sparse_problem(150, p)
    X[:, 7], X[:, 8], X[:, 9] = X[:, 0], 3 - 2 * X[:, 0], 4.2
    result = ashwood.fit(X, y, solver)
    mean, pip = values(result), values(result, "pip")
    assert mean[0] == pytest.approx(mean[7]) == pytest.approx(-2 * mean[8])
    assert 3 * mean[0] == pytest.approx(1, abs=0.25)
    assert pip[0] == pytest.approx(pip[7]) == pytest.approx(pip[8]) and pip[0] < 0.5
    assert {"x1", "x8", "x9"} in map(set, result.credible_sets)
    assert "Set aside as constant: x10." in result.warnings


def test_a_predictor_that_only_tracks_a_covariate_is_not_selected():
    rng = np.random.default_rng(0)
    X, y, _ = sparse_problem(300, 100)
    table = frame(X, y).assign(site=rng.choice(["a", "b", "c"], 300), age=rng.normal(50, 10, 300))
    table["y"] += 3 * (table.site == "b") + 0.2 * table.age
    table["x50"] += 4 * (table.site == "b") + 0.3 * table.age
    result = ashwood.fit(table, "y", covariates=["site", "age"])
    assert values(result, "pip")[49] < 0.1
    estimates = {item.name: item for item in result.covariates}
    for name, truth in {"site=b": 3, "site=c": 0, "age": 0.2}.items():
        assert abs(estimates[name].mean - truth) < 3 * estimates[name].sd


def test_a_wide_ridge_prior_gives_weighted_least_squares():
    rng = np.random.default_rng(1)
    X, y, _ = sparse_problem(60, 4)
    z, errors = rng.normal(5, 2, 60), rng.uniform(0.5, 3, 60)
    result = ashwood.fit(X + 3, y, "ridge", covariates=z, errors=errors, prior_sd=1e5)
    design = np.c_[np.ones(60), z, X + 3] / errors[:, None]
    found = [result.intercept, result.covariates[0].mean, *values(result)]
    np.testing.assert_allclose(found, np.linalg.lstsq(design, y / errors)[0], rtol=1e-6)
    sds = [result.intercept_sd, result.covariates[0].sd, *values(result, "sd")]
    np.testing.assert_allclose(sds, np.sqrt(np.diag(np.linalg.inv(design.T @ design))), rtol=1e-5)


def test_weights_are_relative():
    X, y, _ = sparse_problem(100, 60)
    weights = np.random.default_rng(0).uniform(0.2, 5, 100)
    one, other = (ashwood.fit(X, y, weights=factor * weights) for factor in (1, 1000))
    np.testing.assert_allclose(values(one), values(other), atol=1e-6)


@pytest.mark.parametrize("solver", [*SOLVERS, "parallel", "serial", "ridge"])
def test_one_predictor(solver):
    X, y, _ = sparse_problem(100, 1, 1)
    result = ashwood.fit(X, y, solver)
    assert result.status == "converged"
    assert values(result)[0] == pytest.approx(np.polyfit(X[:, 0], y, 1)[0], abs=0.06)


def test_missing_values_are_counted():
    table = frame(*sparse_problem(50, 5)[:2])
    table.loc[[3, 4], "y"] = table.loc[[7], "x2"] = np.nan
    filled, dropped = ashwood.fit(table, "y"), ashwood.fit(table, "y", missing="drop")
    assert (filled.n, dropped.n) == (48, 47)
    assert "rows 4, 5" in filled.warnings[0] and "Filled 1 missing" in filled.warnings[1]
    by_hand, with_means = table.dropna(subset="y"), ashwood.fit(table, "y", missing="mean")
    np.testing.assert_allclose(values(with_means), values(ashwood.fit(by_hand.fillna(by_hand.mean()), "y")), atol=1e-9)
    np.testing.assert_allclose(values(dropped), values(ashwood.fit(table.dropna(), "y")), atol=1e-9)


@pytest.mark.parametrize(
    ("change", "settings", "cause"),
    [
        (lambda t: t.head(6), {"covariates": "x1:x7"}, "too few usable rows for 7 covariate"),
        (lambda t: t.assign(y=2.0), {}, "is constant"),
        (lambda t: t.assign(y="a"), {}, "holds text"),
        (lambda t: t[["y"]], {}, "no predictors"),
        (lambda t: t.assign(e=np.r_[1, 0, -1, np.nan, np.ones(26)]), {"errors": "e"}, "rows 2, 3, 4"),
        (lambda t: t.assign(x3=np.r_[np.inf, t.x3[1:]]), {}, "infinite value in row 1"),
        (lambda t: t, {"tolerance": -1}, "tolerance must be above 0"),
        (lambda t: t, {"tolerence": 1}, "no option 'tolerence'"),
        (lambda t: t, {"predictors": "x11"}, "Did you mean"),
        (lambda t: t, {"cv": 31}, "31 folds"),
    ],
)
def test_bad_input_names_its_cause(change, settings, cause):
    with pytest.raises(ashwood.InputError, match=cause):
        ashwood.fit(change(frame(*sparse_problem(30, 9)[:2])), "y", **settings)


def test_the_callers_arrays_are_left_alone():
    X, y, _ = sparse_problem(50, 80)
    before = X.copy(), y.copy()
    first = ashwood.fit(X, y)
    assert X.flags.writeable and (before[0] == X).all() and (before[1] == y).all()
    X[:, 0] = X[::-1, 0]
    assert values(ashwood.fit(X, y))[0] < 0.5 < values(first)[0]
    assert values(ashwood.fit(pd.DataFrame(before[0]), pd.Series(y))) == pytest.approx(values(first))


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("n", "p", "gap"), [(500, 50, 0.1), (500, 70, 0.03), (100, 82, 0.01), (200, 400, 0.1)])
def test_two_columns_that_matter_only_by_their_difference(solver, n, p, gap):
    rng = np.random.default_rng(0)
    X, u = rng.standard_normal((n, p)), rng.standard_normal(n)
    X[:, 1] = X[:, 0] + gap * u
    result = ashwood.fit(X, u + 0.5 * rng.standard_normal(n), solver)
    assert values(result)[:2] * gap == pytest.approx([-1, 1], abs=0.15)
    assert result.residual_sd == pytest.approx(0.5, abs=0.08)
