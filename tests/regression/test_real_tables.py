"""What real tables bring: outliers, gaps, categories, groups and repeated rows."""

import runpy

import numpy as np
import pandas as pd
import pytest

import ashwood
from ashwood.engine.regression import cross_validation
from ashwood_algorithms.regression import designs
from ashwood_algorithms.regression.rows import gaps, groups
from references import public
from support import frame, sparse_problem, values

SEEDS = 8


def calls(result):
    return {
        item.name
        for item in result.coefficients
        if (item.pip or 0) > 0.9 or ((item.lfsr or 0) < 0.05 and item.lfsr is not None)
    }


def said(result, words):
    [line] = [line for line in result.warnings if words in line]
    return line


def simulated(name, **more):
    make = runpy.run_path(public("cases/simulated.py"))[name]
    return [make(np.random.default_rng(seed), **more) for seed in range(SEEDS)]


@pytest.mark.parametrize(
    ("name", "is_right"),
    [
        ("pure_noise", lambda result: result.variance_explained < 0.15 and not calls(result)),
        ("repeated_rows", lambda result: 0.7 < result.residual_sd < 1.3 and "61, 62, 63" in said(result, "identical")),
        ("skewed_trait", lambda result: result.family == "student" and not calls(result)),
        ("gaps_in_a_confounder", lambda result: calls(result) == {"age"}),
        ("repeated_measures", lambda result: result.variance_explained < 0.15 and not calls(result)),
        ("a_difference_matters", lambda result: calls(result) == {"x1", "x2"}),
    ],
)
def test_the_simulated_cases(name, is_right):
    assert all(is_right(ashwood.fit(table, "y")) for table in simulated(name))


def test_no_level_is_special():
    found = []
    for first, last in zip(simulated("one_site_differs"), simulated("one_site_differs", first="Z"), strict=True):
        one, other = ashwood.fit(first, "y"), ashwood.fit(last, "y")
        assert one.terms[0].name == "site" and one.terms[0].pip == pytest.approx(other.terms[0].pip, abs=0.02)
        np.testing.assert_allclose(one.predict(first), other.predict(last), atol=0.02)
        found.append(one.terms[0].pip)
    assert np.mean(found) > 0.6


def test_levels_are_measured_from_their_median():
    X, y, _ = sparse_problem(600, 3)
    table = frame(X, y).assign(site=list("abcde") * 120, sex=["f", "m"] * 300, dull=list("uvw") * 200)
    table["y"] += 2 * (table.site == "a") + 1.0 * (table.sex == "m")
    result = ashwood.fit(table, "y")
    effects = {item.name: item for item in result.coefficients}
    for name, truth in {"site=a": 2, "site=c": 0, "sex=m": 1, "sex=f": 0}.items():
        assert effects[name].low <= truth <= effects[name].high and effects[name].mean == pytest.approx(truth, abs=0.2)
    assert [(term.name, term.pip > 0.5) for term in result.terms] == [("site", True), ("sex", True), ("dull", False)]
    assert result.summary.startswith("5 of 6 predictors")
    by_hand = result.intercept + pd.get_dummies(table.drop(columns="y")).to_numpy(float) @ values(result)
    np.testing.assert_allclose(result.predict(table), by_hand)
    # A table to predict may lack a category that nobody asked for, at the price of wider intervals.
    bare = result.prediction(table.drop(columns="site"))
    assert "lacks site" in bare.warnings[0]
    assert np.ptp(bare.intervals, axis=1).mean() > 1.15 * np.ptp(result.prediction(table).intervals, axis=1).mean()


def rare_variants(seed, noise):
    rng = np.random.default_rng(seed)
    X = rng.binomial(2, 0.01, (300, 300)).astype(float)
    X[:, 0], X[:, 1] = rng.normal(size=300), np.arange(300) < 5
    e = noise(rng)
    return X, e + e.std() * (0.5 * X[:, 0] + 5 * X[:, 1])


NOISES = {
    "normal": lambda rng: rng.normal(size=300),
    "t3": lambda rng: rng.standard_t(3, 300),
    "skewed": lambda rng: rng.lognormal(size=300),
    "outliers": lambda rng: rng.normal(size=300) + 12 * (np.arange(300) % 50 == 49),
    "mostly zero": lambda rng: rng.gamma(3, size=300) * (rng.random(300) < 0.15),
}


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("solver", ["auto", "mr-ash"])
def test_real_effects_and_no_others_are_found_under_any_noise(noise, solver):
    for seed in range(4):
        X, y = rare_variants(seed, NOISES[noise])
        result = ashwood.fit(X, y, solver)
        assert calls(result) == {"x1", "x2"} and "x2 hinges on 5 rows" in said(result, "hinges")
        assert result.predict(X).mean() == pytest.approx(y.mean(), abs=0.1 * y.std())


def test_outliers_are_named_and_so_is_what_they_would_suggest():
    X, y, _ = sparse_problem(200, 50)
    X[:, 20], y[[9, 99]] = np.arange(200) == 9, y[[9, 99]] + [9, -7]
    result = ashwood.fit(X, y)
    assert result.family == "student" and calls(result) == {"x1", "x2", "x3"}
    assert said(result, "outliers,").endswith("rows 10, 100.") and said(result, "only through").endswith(": x21.")
    assert "x21" in calls(plain := ashwood.fit(X, y, family="normal")) and plain.family == "normal"
    assert ashwood.fit(X, y, errors=np.ones(200)).family == ashwood.fit(X, y, "ridge").family == "normal"
    for settings in ({"errors": np.ones(200)}, {"solver": "ridge"}, {"solver": "mr-ash", "published": True}):
        with pytest.raises(ashwood.InputError, match=r"(?i)normal|student"):
            ashwood.fit(X, y, family="student", **settings)


def test_a_mistyped_response_wrecks_nothing():
    X, y, _ = sparse_problem(200, 10)
    table = frame(X, y)
    clean = ashwood.fit(table, "y", covariates="x3")
    table.loc[40, "y"] = 54321.0
    result = ashwood.fit(table, "y", covariates="x3")
    assert "row 41." in said(result, "so far out")
    np.testing.assert_allclose(result.predict(table), clean.predict(table), atol=0.25)
    assert result.residual_sd == pytest.approx(clean.residual_sd, rel=0.05)
    assert result.variance_explained == pytest.approx(clean.variance_explained, abs=0.03)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng, x: np.exp(0.5 * x + 0.8 * rng.normal(size=len(x))),
        lambda rng, x: np.maximum(x + rng.normal(size=len(x)) - 1.2, 0),
        lambda rng, x: rng.poisson(np.exp(0.5 * x - 1)),
    ],
)
def test_predictions_of_a_skewed_or_tied_response_stay_means(make):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 10))
    y = make(rng, X[:, 0])
    result, (slope, intercept) = ashwood.fit(X, y), np.polyfit(X[:, 0], y, 1)
    assert calls(result) == {"x1"} and values(result)[0] == pytest.approx(slope, rel=0.08)
    assert result.predict(X).mean() == pytest.approx(y.mean())
    assert result.residual_sd == pytest.approx(np.std(y - slope * X[:, 0] - intercept), rel=0.03)


def test_gaps_are_filled_as_a_joint_normal_would():
    rng, covariance = np.random.default_rng(0), 0.5 + 0.5 * np.eye(4)
    given = rng.multivariate_normal([1, 2, 3, 4], covariance, 20_000)
    given[rng.random(given.shape) < 0.2] = np.nan
    row, effects = np.array([[np.nan, np.nan, 5, 4]]), np.array([2.0, -1, 7, 7])
    filled, variances = gaps.filled(gaps.fit_joint(given), row, effects)
    slopes = np.linalg.solve(covariance[2:, 2:], covariance[2:, :2]).T
    np.testing.assert_allclose(filled[0], [*([1, 2] + slopes @ [2, 0]), 5, 4], atol=0.04)
    assert variances[0] == pytest.approx(
        effects[:2] @ (covariance[:2, :2] - slopes @ covariance[2:, :2]) @ effects[:2], rel=0.04
    )


@pytest.mark.parametrize(("p", "role"), [(5, {}), (5, {"covariates": "x1"}), (300, {})])
def test_the_uncertainty_of_a_gap_counts(p, role):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2500, p))
    X[:, 1] = X[:, 0] + 0.5 * X[:, 1]
    table = frame(X, 3 * X[:, 0] + rng.normal(size=2500))
    table.loc[::4, "x1"] = np.nan
    result = ashwood.fit(table[:500], "y", **role)
    assert calls(result) <= {"x1"} and result.residual_sd == pytest.approx(1, abs=0.1)
    found, has_gap = result.prediction(new := table[500:]), table.x1[500:].isna()
    covered = (found.intervals[:, 0] < new.y) & (new.y < found.intervals[:, 1])
    assert covered.groupby(has_gap).mean().tolist() == pytest.approx([0.95, 0.95], abs=0.03)
    assert (found.values - new.y)[has_gap].std() < 1.85  # The mean would give 3.2, and the best is 1.67.


def test_whitening_and_the_groups_variances_match_the_full_covariance():
    rng = np.random.default_rng(0)
    roots, fixed = rng.uniform(0.5, 2, 120), rng.normal(size=(120, 2))
    each = [groups.indicators(np.arange(120) % size, roots) for size in (23, 7)]
    y = each[0] @ rng.normal(size=23) + each[1] @ rng.normal(0, 2, 7) + rng.normal(size=120)

    def covariance(ratios):
        return np.eye(120) + sum(ratio * (own @ own.T).toarray() for own, ratio in zip(each, ratios, strict=True))

    def deviance(ratios):
        inverse = np.linalg.inv(covariance(ratios))
        left = y - fixed @ np.linalg.solve(gram := fixed.T @ inverse @ fixed, fixed.T @ inverse @ y)
        volume = np.linalg.slogdet(gram)[1] - np.linalg.slogdet(inverse)[1]
        return 118 * np.log(left @ inverse @ left) + volume - np.log(ratios / (1 + ratios)).sum()

    ratios = groups.likeliest_ratios(each, fixed, y, None)
    assert all(deviance(ratios) < deviance(ratios * step) for step in ([1.1, 1], [0.9, 1], [1, 1.1], [1, 0.9]))
    whitening = groups.Whitening(each, ratios)
    whitened = whitening.times(np.eye(120))
    np.testing.assert_allclose(whitening.transposed_times(whitened) @ covariance(ratios), np.eye(120), atol=1e-9)
    np.testing.assert_allclose(whitening.undone(whitened), np.eye(120), atol=1e-9)


def visits(people=60, each=6, name="person", label="p{}".format):
    rng, person = np.random.default_rng(0), np.repeat(np.arange(people), each)
    X = np.c_[rng.normal(size=(len(person), 2)), rng.normal(size=(people, 8))[person]]
    y = 0.5 * X[:, 0] + 1.5 * X[:, 2] + 2 * rng.normal(size=people)[person] + rng.normal(size=len(person))
    return frame(X, y).assign(**{name: [label(k) for k in person.tolist()]})


@pytest.mark.parametrize(("name", "label"), [("clinic", "p{}".format), ("subject_id", int), ("PatientID", int)])
def test_a_known_group_has_its_level(name, label):
    table = visits(name=name, label=label)
    old, new = table[table.index % 6 > 0], table[::6]
    result = ashwood.fit(old, "y", cv=5)
    assert calls(result) == {"x1", "x3"} and len(result.coefficients) == 10 and name in said(result, "grouping")
    assert (result.groups[0].sd, result.residual_sd) == pytest.approx((2, 1), rel=0.2)
    assert result.variance_explained == pytest.approx(result.cross_validation.variance_explained, abs=0.08)
    for rows, noise in ((new, 1.1), (new.drop(columns=name), 2.2)):
        found = result.prediction(rows)
        assert np.std(found.values - new.y) == pytest.approx(noise, rel=0.2)
        assert np.ptp(found.intervals, axis=1).mean() / 4 == pytest.approx(noise, rel=0.25)


def test_compact_genotypes_take_groups_as_dense_ones_do(monkeypatch):
    table = visits()
    table.iloc[:, 1:11] = table.iloc[:, 1:11].round()
    dense = ashwood.fit(table, "y", "ridge", covariates="x2")
    monkeypatch.setattr(designs, "stays_compact", lambda _: True)
    compact = ashwood.fit(table, "y", "ridge", covariates="x2")
    np.testing.assert_allclose(compact.prediction(table).intervals, dense.prediction(table).intervals)


def test_a_response_that_is_constant_in_each_group_has_one_observation_in_each():
    table = visits(30, 10)
    table["y"] = np.random.default_rng(1).normal(size=30).repeat(10)
    assert not calls(ashwood.fit(table, "y"))


def test_each_choice_of_role_can_be_overridden(cli, tmp_path):
    table = visits(15).assign(ID=np.arange(90) // 6 % 5, arm=list("abc") * 30, lipid=np.arange(90) % 4)
    table.assign(remark=[f"r{k}" for k in range(90)]).to_csv(path := tmp_path / "t.csv", index=False)

    def roles(*flags):
        [run] = cli("fit", path, "--response", "y", "--ignore", "x2:x10", "--json", *flags).runs
        return {item["name"].split("=")[0] for item in run["coefficients"]}, {item["name"] for item in run["groups"]}

    assert roles() == ({"x1", "arm", "lipid"}, {"person", "ID"})
    assert roles("--groups", "arm") == ({"x1", "lipid"}, {"arm"})
    assert roles("--groups", "none") == ({"x1", "arm", "lipid"}, set())
    assert roles("--predictors", "x1,ID,person") == ({"x1", "ID", "person"}, set())
    assert roles("--ignore", "arm,ID") == ({"x1", "lipid"}, {"person"})
    cli("fit", path, "--response", "y", "--groups", "y").refused("two roles")


def folds_of(monkeypatch, *given, **settings):
    made, original = [], cross_validation._folds
    monkeypatch.setattr(cross_validation, "_folds", lambda *words: made.append(original(*words)) or made[-1])
    return ashwood.fit(*given, cv=4, **settings), pd.Series(made[0])


def test_groups_and_identical_rows_stay_in_one_fold(monkeypatch):
    table = visits(20, 3)
    assert (folds_of(monkeypatch, table, "y", "ridge")[1].groupby(table.person).nunique() == 1).all()
    twice = pd.concat([table.drop(columns="person")] * 2, ignore_index=True)
    result, folds = folds_of(monkeypatch, twice, "y", "ridge")
    assert folds[:60].tolist() == folds[60:].tolist() and result.n == 120 and "Kept 60 rows" in result.warnings[0]
    with pytest.raises(ashwood.InputError, match="as many groups of person, and there are 20"):
        ashwood.fit(table, "y", cv=21)


def test_identical_rows_of_a_discrete_response_are_kept_and_do_not_collapse_the_noise():
    rng = np.random.default_rng(0)
    table = frame(rng.normal(size=(60, 300)), rng.integers(1, 6, 60))
    result = ashwood.fit(pd.concat([table, table[:8]], ignore_index=True), "y")
    assert result.n == 68 and result.residual_sd > 0.6 * table.y.std()


def test_one_failed_fold_does_not_discard_the_fit():
    X, y, _ = sparse_problem(40, 1, 1)
    result = ashwood.fit((np.arange(40) == 3)[:, None] * X, y, cv=5)
    assert "1 of the 5 folds" in said(result, "failed") and "No predictor" in said(result, "failed")
    assert result.status == "converged" and result.cross_validation.folds == 4


def test_a_session_keeps_it_all_and_its_copy_names_nobody(tmp_path):
    table = visits().assign(arm=list("abc") * 120)
    table.loc[::9, "x1"], table.loc[5, "y"] = np.nan, 600.0
    table.loc[[50, 100, 150], "y"] += 7
    result = ashwood.fit(table, "y", save=tmp_path / "s.h5")
    [opened] = ashwood.open_session(tmp_path / "s.h5").runs
    np.testing.assert_array_equal(opened.prediction(table).intervals, result.prediction(table).intervals)
    ashwood.share(tmp_path / "s.h5", tmp_path / "copy.h5")
    [copy] = ashwood.open_session(tmp_path / "copy.h5").runs
    assert b"p17" not in (tmp_path / "copy.h5").read_bytes() and "row 6" not in str(copy.warnings)
    assert (copy.family, copy.groups, copy.terms) == ("student", result.groups, result.terms)
    strangers = table.dropna().drop(columns="person")
    np.testing.assert_allclose(copy.prediction(strangers).intervals, result.prediction(strangers).intervals)


@pytest.mark.parametrize(("column", "value"), [("y", 5432.0), ("x1", 100.0)])
@pytest.mark.parametrize("grouped", [False, True])
def test_a_mistyped_cell_changes_nothing_else(column, value, grouped):
    table = visits() if grouped else frame(*sparse_problem(60, 5, 3, size=2)[:2])
    table["y"] += 3 * table.x1
    clean = ashwood.fit(table.drop(index=[3, 40]), "y")
    table.loc[[3, 40], column] = value, 0.8 * value
    result = ashwood.fit(table, "y")
    assert {"4", "41"} == set(said(result, "mistyped").removesuffix(".").split("rows ")[1].split(", "))
    assert result.n == len(table) and calls(result) == calls(clean)
    assert (np.abs(values(result) - values(clean)) < 0.25 * values(clean, "sd")).all()
    for key in ("residual_sd", "rmse", "variance_explained"):
        assert getattr(result, key) == pytest.approx(getattr(clean, key), rel=0.04)


def test_a_tail_that_depends_on_a_predictor_is_signal():
    rng = np.random.default_rng(0)
    X = np.c_[rng.random((1000, 2)) < 0.4, rng.normal(size=(1000, 5))]
    # One treatment helps only a few, and the other only widens a skewed noise.
    y = 12 * X[:, 0] * (rng.random(1000) < 0.15) + (rng.lognormal(size=1000) - np.exp(0.5)) * (1 + X[:, 1])
    result = ashwood.fit(X, y)
    assert calls(result) == {"x1"} and values(result)[0] == pytest.approx(1.8, abs=0.5) and said(result, "depends on")


def test_rows_that_match_by_chance_are_spread_over_the_folds():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (1000, 1))
    result = ashwood.fit(x, 1.0 * (rng.random(1000) < 0.2 + 0.5 * x[:, 0]), cv=5)
    assert result.cross_validation.variance_explained == pytest.approx(0.25, abs=0.05) and said(result, "as expected")


def test_copies_that_were_rounded_are_merged_too():
    table = frame(*sparse_problem(60, 300, 0)[:2])
    result = ashwood.fit(pd.concat([table, table[:10].round(3).assign(x7=9.0)], ignore_index=True), "y")
    assert result.n == 60 and result.residual_sd > 0.6 and result.variance_explained < 0.15


def test_a_stray_repeat_of_an_id_is_no_grouping_and_many_unknown_groups_are_left_out():
    table = visits()
    assert not ashwood.fit(table.drop(columns="person").assign(id=np.r_[1, 1:360]), "y").groups
    for step, rows in ((30, 360), (3, 240)):
        assert ashwood.fit(table.assign(person=table.person.mask(table.index % step == 0)), "y").n == rows


@pytest.mark.parametrize(("n", "p", "effects"), [(500, 40, 40), (1000, 100, 100), (2000, 600, 400)])
def test_with_many_clear_effects_the_answer_is_that_of_least_squares(n, p, effects):
    rng = np.random.default_rng(0)
    X, b = rng.normal(size=(n, p)), rng.normal(size=p) * (np.arange(p) < effects)
    result, centred = ashwood.fit(X, y := X @ b + rng.normal(size=n)), X - X.mean(axis=0)
    errors, clear = np.sqrt(np.diag(np.linalg.inv(centred.T @ centred))), np.abs(b) > 0.3
    assert result.status == "converged" and (values(result, "sd") < 1.5 * errors).all()
    assert (np.abs(values(result) - np.linalg.lstsq(centred, y)[0])[clear] < 0.6 * errors[clear]).all()
