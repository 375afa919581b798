"""Binary, ordinal, count and survival responses, beside R, a plain sampler and the truth."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import ashwood
from ashwood_algorithms.regression.families.scores import concordance
from designs import outcome
from references import public
from support import CASES, assert_same, frame, values

TABLE = CASES.parent / "families.csv.gz"
IN_R = json.loads((CASES.parent / "families.json").read_bytes())
COVARIATES = ["age", "smoker", "dose"]
ROLES = {
    "case": {},
    "rating": {"family": "ordinal"},
    "visits": {"exposure": "years"},
    "spread": {"exposure": "years"},
    "days": {"event": "died"},
    "terms": {"event": "died"},
}
FAMILIES = ("binary", "ordinal", "count", "survival")


def assert_as_in_r(found, name):
    means, sds = np.transpose([(item.mean, item.sd) for item in found])
    assert np.abs((means - IN_R[name]["mean"]) / IN_R[name]["sd"]).max() < 0.1
    assert sds == pytest.approx(IN_R[name]["sd"], rel=0.1)


@pytest.mark.parametrize("predictors", [["noise"], []])
@pytest.mark.parametrize("response", ROLES)
def test_covariates_are_those_of_r(response, predictors):
    result = ashwood.fit(TABLE, response, predictors=predictors, covariates=COVARIATES, **ROLES[response])
    assert_as_in_r(result.covariates, response)
    if response == "rating":
        assert_as_in_r(result.thresholds, "thresholds")


def test_survival_curves_are_those_of_r():
    result = ashwood.fit(TABLE, "days", predictors=[], covariates=COVARIATES, event="died")
    at = np.searchsorted(result.baseline.times, IN_R["survival"]["times"], side="right") - 1
    curves = np.array(result.baseline.survival)[at] ** np.exp(result.predict(TABLE)[:2, None])
    assert curves == pytest.approx(np.array(IN_R["survival"]["rows"]), abs=0.01)


def _log_likelihood(family, y, events, eta, rest):
    """For many points at once. `rest` holds the intercept, or the first threshold and the gaps."""
    if family == "survival":
        return (eta - np.log(np.exp(eta) @ (y[:, None] >= y))) @ events
    if family == "count":
        return stats.poisson.logpmf(y, np.exp(eta + rest[:, :1])).sum(axis=1)
    ends = np.c_[np.full(len(eta), -np.inf), np.cumsum(rest, axis=1), np.full(len(eta), np.inf)]
    chances = special.expit(ends[:, y.astype(int) + 1] - eta) - special.expit(ends[:, y.astype(int)] - eta)
    return np.log(np.maximum(chances, 1e-300)).sum(axis=1)


@pytest.mark.parametrize("family", FAMILIES)
def test_thirty_rows_agree_with_a_plain_sampler(family):
    rng = np.random.default_rng(1)
    X = np.c_[rng.standard_normal(30), np.arange(30) % 2]
    y, roles = outcome(family, eta := X @ [0.8, -0.7], rng)
    y = {"count": rng.poisson(3 * np.exp(eta)), "ordinal": np.digitize(y, [2.5, 3.5])}.get(family, y)
    result = ashwood.fit(frame(X, y), "y", covariates=["x1", "x2"], **roles)
    X = X - X.mean(axis=0)
    scales, others = 3 * np.abs(X).sum(axis=0) / np.square(X).sum(axis=0), {"survival": 0, "ordinal": 2}.get(family, 1)

    def density(points):
        prior = stats.t.logpdf(points[:, :2] / scales, 4).sum(axis=1)
        return prior + _log_likelihood(family, y, roles.get("event"), points[:, :2] @ X.T, points[:, 2:])

    points = np.tile([0.0, 0, 0, 1][: 2 + others], (2000, 1))
    for _ in range(400):
        proposed = points + 0.25 * rng.standard_normal(points.shape)
        points = np.where((np.log(rng.random(2000)) < density(proposed) - density(points))[:, None], proposed, points)
    for item, draws in zip(result.covariates, points.T, strict=False):
        assert item.mean == pytest.approx(draws.mean(), abs=0.15 * draws.std())
        assert item.sd == pytest.approx(draws.std(), rel=0.15)


@pytest.mark.parametrize(("name", "lasso"), [("sonar", 0.5387), ("alzheimers", 0.32652), ("credit", 0.46528)])
def test_real_data_are_predicted_as_well_as_by_the_lasso(name, lasso):
    table = pd.read_csv(public(f"data/real/{name}.csv.gz"))
    test = table.index % 5 == 4
    chances = ashwood.fit(table[~test], "y").predict(table[test])
    assert -np.log(np.where(table.y[test], chances, 1 - chances)).mean() < 1.08 * lasso


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: (rng.binomial(1, 0.03, 400), {}),
        lambda rng: (rng.poisson(rng.lognormal(0.5, 1.3, 400)), {"family": "count"}),
        lambda rng: outcome("survival", np.zeros(400), rng),
        lambda rng: outcome("ordinal", np.zeros(400), rng),
    ],
)
def test_rare_variants_and_pure_noise_give_no_calls(draw):
    rng, calls = np.random.default_rng(2), 0
    for _ in range(20):
        y, roles = draw(rng)
        result = ashwood.fit(rng.binomial(2, 0.006, (400, 600)), y, **roles)
        calls += (values(result, "pip") > 0.9).any() or (values(result, "lfsr") < 0.05).any()
    assert calls <= 1


@pytest.mark.parametrize("role", ["predictors", "covariates"])
def test_separation_is_finite_and_clear(role):
    rng = np.random.default_rng(0)
    table = frame(
        X := np.c_[np.arange(300) < 15, rng.standard_normal((300, 20))], (rng.random(300) < 0.15) | (X[:, 0] > 0)
    )
    result = ashwood.fit(table, "y", covariates=["x1"] * (role == "covariates"))
    item = (result.covariates or result.coefficients)[0]
    assert 1 < item.odds_ratio_low < 100 and 3 < item.mean < 15 and item.get("pip", 1) > 0.99
    assert result.predict(table)[:15].min() > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_a_strong_effect_on_counts_is_not_taken_for_dispersion(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((150, 200))
    result = ashwood.fit(X, rng.poisson(np.exp(3 + 2 * (X[:, 0] - X[:, 1]))), family="count", missing_code="none")
    assert values(result)[:2] == pytest.approx([2, -2], abs=0.05)


@pytest.mark.parametrize("role", ["predictors", "covariates"])
def test_a_few_huge_values_do_not_hide_an_effect(role):
    rng = np.random.default_rng(11)
    X = np.c_[rng.lognormal(0, 3, 500), rng.standard_normal((500, 3))]
    result = ashwood.fit(
        frame(X, 0.5 * X[:, 0] + rng.logistic(size=500) > 1), "y", covariates=["x1"] * (role == "covariates")
    )
    item = (result.covariates or result.coefficients)[0]
    assert item.low < 0.5 < item.high < 0.8


def test_five_against_five_prove_nothing_among_many_columns():
    rng = np.random.default_rng(0)
    results = [ashwood.fit(rng.integers(0, 2, size), np.arange(size[0]) % 2) for size in [(6, 20), (10, 100)] * 15]
    assert sum((values(result, "pip") > 0.9).any() for result in results) <= 1


def test_two_levels_show_their_whole_ratio():
    table = pd.read_csv(TABLE)[["case", *COVARIATES]]
    words = ashwood.fit(table.assign(smoker=table.smoker.map({0: "clean", 1: "smoky"})), "case").coefficients
    assert (words[1].mean, words[2].mean) == pytest.approx(
        (0, ashwood.fit(table, "case").coefficients[1].mean), abs=0.02
    )


def test_matched_pairs_are_refused():
    table = frame(np.random.default_rng(0).random((80, 2)), np.arange(80) % 2).assign(pair=np.arange(80) // 2)
    with pytest.raises(ashwood.InputError, match="matched"):
        ashwood.fit(table, "y", groups="pair")


@pytest.mark.parametrize("seed", range(6))
def test_chance_columns_do_not_replace_a_few_that_separate(seed):
    rng = np.random.default_rng(seed)
    X, b = rng.standard_normal((1150, 1000)), np.array([7, -6, 5, 4])
    y = X[:, :4] @ b + rng.logistic(size=1150) > 0
    chances = ashwood.fit(X[:150], y[:150]).predict(X[150:])
    assert -np.log(np.where(y[150:], chances, 1 - chances)).mean() < 0.3


def test_many_strong_effects_survive_near_separation():
    rng = np.random.default_rng(0)
    X, b = rng.standard_normal((3000, 40)), 2 * rng.standard_normal(40)
    y = X @ b + rng.logistic(size=3000) > 0
    chances = ashwood.fit(X[:600], y[:600]).predict(X[600:])
    assert -np.log(np.where(y[600:], chances, 1 - chances)).mean() < 0.18


@pytest.mark.parametrize(
    ("other", "event", "keywords"),
    [
        ("No", "Yes", {}),
        ("control", "Case", {}),
        (1, 2, {}),
        (False, True, {}),
        ("zebra", "ant", {}),
        ("a", "b", {"positive": "B"}),
        ("yes", "no", {"positive": "no"}),
        (1, 0, {"positive": 0}),
    ],
)
def test_the_event_however_it_is_written(other, event, keywords):
    table = pd.read_csv(TABLE)[["case", *COVARIATES]][:300]
    result = ashwood.fit(table.assign(case=table.case.map({0: other, 1: event})), "case", **keywords)
    assert result.positive.lower() == str(event).lower() or (result.positive, event) == ("1", True)
    assert values(result) == pytest.approx(values(ashwood.fit(table, "case")))


def test_ratings_in_words_take_their_order():
    table = pd.read_csv(TABLE)[["rating", *COVARIATES]][:300]
    expected = values(ashwood.fit(table, "rating", family="ordinal"))
    for words in (
        ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"],
        ["<10", "10-20", "20-50", "50-100", ">100"],
        ["2 mm", "5 mm", "10 mm", "20 mm", "100 mm"],
    ):
        result = ashwood.fit(table.assign(rating=np.array(words)[table.rating - 1]), "rating", family="ordinal")
        assert result.levels == words and values(result) == pytest.approx(expected)
    declared = pd.Categorical.from_codes(table.rating - 1, ["ash", "birch", "cedar", "elm", "fir"], ordered=True)
    assert values(ashwood.fit(table[COVARIATES], pd.Series(declared), family="ordinal")) == pytest.approx(expected)
    coloured = table.assign(rating=np.array(["red", "green", "blue", "pink", "grey"])[table.rating - 1])
    result = ashwood.fit(ashwood.read_table(coloured, order="rating: red, green, blue, pink, grey"), "rating")
    assert values(result) == pytest.approx(expected) and result.predict(table).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "keywords", "message"),
    [
        (lambda y: np.where(y.index < 5, 0, y + 1), {}, "often means missing"),
        (lambda y: np.array(["red", "green", "blue"])[y.index % 3], {}, "no known order"),
        (lambda y: np.array(["L", "M", "H"])[y.index % 3], {"family": "ordinal"}, "no known order"),
        (lambda y: np.array(["2 days", "1 week", "3 years"])[y.index % 3], {"family": "ordinal"}, "no known order"),
        (lambda y: y.index % 3, {"family": "binary"}, "has two values"),
        (lambda y: y, {"positive": "2"}, "no value 2"),
        (lambda y: y - 0.5, {"family": "count"}, "not a count"),
        (lambda y: y, {"weights": "x1"}, "takes no weights"),
        (lambda y: y.index, {"family": "survival"}, "needs an event column"),
        (lambda y: y.index, {"event": np.arange(100) % 2 + 1}, "Say which value"),
        (lambda y: y.index, {"event": np.zeros(100)}, "censored"),
        (lambda y: y.index, {"event": np.ones(100), "solver": "ridge"}, "does not know the family"),
    ],
)
def test_bad_input_names_its_cause(change, keywords, message):
    table = frame(np.random.default_rng(0).random((100, 3)), np.arange(100) % 2)
    with pytest.raises(ashwood.InputError, match=message):
        ashwood.fit(table.assign(y=change(table.y)), "y", **keywords)


def test_a_solver_that_knows_only_normal_noise_goes_on():
    result = ashwood.fit(TABLE, "case", "ridge", predictors=COVARIATES)
    assert result.family == "normal" and "knows only normal noise" in result.warnings[0]
    assert values(result) == pytest.approx(
        values(ashwood.fit(TABLE, "case", "ridge", predictors=COVARIATES, family="normal"))
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_groups_and_gaps_give_no_false_calls(family):
    rng = np.random.default_rng(4)
    person, age = np.arange(600) // 10, rng.standard_normal(600)
    X = np.c_[age + 0.5 * rng.standard_normal(600), rng.standard_normal((60, 30))[person]]
    y, roles = outcome(family, age + rng.standard_normal(60)[person], rng)
    table = frame(X, y).assign(age=np.where(rng.random(600) < 0.15, np.nan, age), person=[f"p{k}" for k in person])
    result = ashwood.fit(table, "y", **roles)
    assert values(result, "pip")[:-1].max() < 0.8 and result.groups[0].sd == pytest.approx(1, abs=0.3)
    assert result.coefficients[-1].low < 1 < result.coefficients[-1].high


def test_one_outcome_for_each_group_counts_once():
    rng = np.random.default_rng(0)
    table = frame(rng.standard_normal((60, 1)), np.arange(60) % 2).assign(person=[f"p{k}" for k in range(60)])
    once, often = (ashwood.fit(own, "y", covariates="x1") for own in (table, pd.concat([table] * 8)))
    assert often.covariates[0].sd == pytest.approx(once.covariates[0].sd, rel=0.05)


@pytest.mark.parametrize("solver", ["auto", "mr-ash", "parallel-lbfgs"])
@pytest.mark.parametrize("response", ["case", "rating", "spread", "days"])
def test_folds_sessions_and_copies(response, solver, tmp_path, cli):
    table, (path, copy) = pd.read_csv(TABLE)[:400], (tmp_path / "s.h5", tmp_path / "copy.h5")
    roles = ROLES[response] | {"predictors": ["age", "dose", "noise"], "covariates": "smoker"}
    result = ashwood.fit(table, response, solver, cv=4, predict=table[:5], save=path, **roles)
    validation = result.cross_validation
    assert result.status == "converged"
    assert validation.variance_explained > 0.2 if response == "spread" else validation.concordance > 0.6
    assert (values(result, "pip") > 0.9).tolist() == [True, True, False]
    assert_same(ashwood.open_session(path).runs[0].run.result, result.run.result)
    ashwood.share(path, copy)
    [shared] = ashwood.open_session(copy).runs
    assert shared.predict(table) == pytest.approx(result.predict(table)) and not len(shared.run.result.link.times)
    assert cli("report", path, "--output", tmp_path / "r.html").status == cli("show", copy).status == 0


def test_the_held_out_loss_is_that_of_separate_fits():
    table = pd.read_csv(TABLE)[["case", *COVARIATES]][:24]
    chances = np.array([ashwood.fit(table.drop(row), "case", positive=1).predict(table)[row] for row in range(24)])
    validation = ashwood.fit(table, "case", cv=24).cross_validation
    assert validation.loss == pytest.approx(-np.log(np.where(table.case, chances, 1 - chances)).mean())


def test_concordance_counts_every_pair():
    rng = np.random.default_rng(0)
    risks, times, events = rng.integers(0, 9, 80) * 1.0, rng.integers(0, 12, 80) * 1.0, rng.integers(0, 2, 80) * 1.0
    first = (events[:, None] > 0) & ((times[:, None] < times) | ((times[:, None] == times) & (events == 0)))
    assert concordance(risks, times, events) == pytest.approx((np.sign(risks[:, None] - risks)[first].mean() + 1) / 2)


def test_hazards_that_cross_are_named():
    rng = np.random.default_rng(0)
    arm, age = np.arange(400) % 2, rng.standard_normal(400)
    for shape, is_named in ((1.0, False), (2.5, True)):
        times = (rng.exponential(size=400) / np.exp(0.5 * age)) ** np.where(arm, 1 / shape, 1)
        result = ashwood.fit({"t": times, "arm": arm, "age": age}, "t", covariates="arm", event=np.ones(400))
        assert any("changes with time" in warning and "arm" in warning for warning in result.warnings) == is_named


def test_new_counts_lie_within_their_intervals():
    table = pd.read_csv(TABLE)
    found = ashwood.fit(table[:500], "spread", predictors=COVARIATES, exposure="years").prediction(table[500:])
    y = table.spread[500:]
    assert 0.95 < np.mean((found.intervals[:, 0] <= y) & (y <= found.intervals[:, 1])) < 0.995
    assert found.values.mean() == pytest.approx(y.mean(), rel=0.12)
