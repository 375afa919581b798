"""ln Z against known answers. `benchmarks/accuracy.py` has every problem, with five seeds."""

import numpy as np
import pandas as pd
import pytest

import ashwood
import problems
from ashwood_algorithms.evidence import harmonic
from ashwood_plugins.examples import BAD_FLOW
from references import known
from support import PINES, POLYNOMIAL, assert_same, python

RADIATA, LN_Z = problems.radiata("density"), -310.128286
QUICK = (
    *("gauss5", "corner5", "pima_m2", "normal_gamma_0.0001", "rosenbrock2", "rastrigin2", "two_modes"),
    *("gauss32_correlated", "eight_schools", "funnel10", "Misra1a", "BoxBOD", "sinusoid", "faint_line"),
)


def estimate(name, estimator="auto", **options):
    problem = problems.problem(name)
    result = ashwood.evidence(problem.text, problem.data, estimator, **options)
    return result, abs(result.ln_z - problem.ln_z), np.hypot(result.ln_z_error, problem.error)


@pytest.mark.parametrize("name", QUICK)
def test_auto(name):
    result, miss, error = estimate(name)
    assert result.verdict == "reliable", result.warnings
    assert miss < min(0.03, 4 * error)


@pytest.mark.parametrize("name", [name for name in problems.TEXTS if name.startswith("poly")])
def test_polynomial_table(name):
    result, miss, _ = estimate(name)
    assert result.verdict == "reliable" and miss < 0.01


@pytest.mark.parametrize("name", ["gauss5", "poly_cubic_box4", "radiata_m1"])
@pytest.mark.parametrize("estimator", ["harmonic-flow", "harmonic-mixture", "bridge", "smc", "laplace"])
def test_other_estimators(name, estimator):
    result, miss, error = estimate(name, estimator)
    assert miss < (0.2 if estimator == "laplace" else 3 * error)
    assert result.verdict == ("doubtful" if estimator == "laplace" else "reliable"), result.warnings


@pytest.mark.parametrize("name", ["rastrigin2", "funnel10", "BoxBOD"])
@pytest.mark.parametrize("estimator", ["harmonic-mixture", "bridge", "smc"])
def test_what_is_far_off_is_not_reliable(name, estimator):
    result, miss, error = estimate(name, estimator)
    assert result.verdict != "reliable" or miss < max(0.03, 4 * error)


def test_harmonic_mean_formulas():
    case, found = known("estimator_case.json"), []
    for model in (case["model_1"], case["model_2"]):
        ratios = [np.subtract(chain["ln_phi"], chain["ln_posterior"]) for chain in model["chains"]]
        chain = np.repeat(np.arange(len(ratios)), list(map(len, ratios)))
        own, expected = harmonic.statistics(np.concatenate(ratios), chain), model["expected"]
        for key, value in {
            "ln_evidence_inv": own.ln_rho,
            "ln_evidence_inv_var": np.log(own.variance) + 2 * own.ln_rho,
            "ln_evidence_inv_var_var": np.log(own.variance_of_variance) + 4 * own.ln_rho,
            "kurtosis": own.kurtosis,
            "n_eff": own.n_eff,
            "ln_evidence_inv_per_chain": own.per_chain,
            "ln_inv_evidence_errors_neg_pos": own.ln_rho_errors,
            "ln_evidence": own.ln_z_corrected,
        }.items():
            np.testing.assert_allclose(value, expected[key], rtol=1e-9, err_msg=key)
        shifted = harmonic.statistics(np.concatenate(ratios) + 1000, chain)
        assert (shifted.ln_rho - 1000, shifted.variance) == pytest.approx((own.ln_rho, own.variance))
        found.append(own)
    factor = case["bayes_factor_1_over_2"]
    assert np.exp(found[0].ln_bayes_factor(found[1])) == pytest.approx([factor["bf"], factor["bf_std"]], rel=1e-9)


def test_a_short_chain_is_not_reliable():
    for estimator in ("auto", "harmonic-mixture", "bridge"):
        result = ashwood.evidence(RADIATA, PINES, estimator, steps=50)
        assert result.verdict == "doubtful" and "longer chain" in " ".join(result.warnings)


def test_a_badly_trained_flow_is_not_reliable():
    result = ashwood.evidence(RADIATA, PINES, "harmonic-flow", **BAD_FLOW)
    assert result.verdict != "reliable" and result.warnings


def test_a_new_temperature_does_not_retrain():
    first = ashwood.evidence(RADIATA, PINES, "harmonic-flow")
    second = ashwood.evidence(RADIATA, PINES, "harmonic-flow", temperature=0.6, earlier=first)
    assert "training loss" in first.run.trace.curves and "training loss" not in second.run.trace.curves
    assert second.ln_z != first.ln_z and second.ln_z == pytest.approx(LN_Z, abs=4 * second.ln_z_error)


def test_an_extended_chain_equals_one_long_run(tmp_path):
    ashwood.evidence(RADIATA, PINES, steps=130, seed=3, save=tmp_path / "s.h5")
    extended = ashwood.evidence(
        RADIATA, PINES, steps=300, seed=3, earlier=ashwood.open_session(tmp_path / "s.h5").runs[0]
    )
    long = ashwood.evidence(RADIATA, PINES, steps=300, seed=3)
    assert_same(extended.run.result.chain, long.run.result.chain)
    assert extended.ln_z == long.ln_z


def test_a_constant_moves_only_ln_z():
    plain, moved = (ashwood.evidence(RADIATA + more, PINES) for more in ("", "\nloglik += -5000"))
    assert moved.ln_z + 5000 == pytest.approx(plain.ln_z, abs=3 * plain.ln_z_error)
    assert moved.ln_z_error == pytest.approx(plain.ln_z_error, rel=0.05)


@pytest.mark.parametrize("estimator", ["auto", "harmonic-flow", "harmonic-mixture", "bridge", "smc", "laplace"])
def test_one_parameter(estimator):
    result = ashwood.evidence("p ~ Beta(1, 1)\ny ~ Bernoulli(p)", {"y": [1, 1] + [0] * 8}, estimator)
    assert result.ln_z == pytest.approx(-np.log(495), abs=0.1 if estimator == "laplace" else 0.02)
    assert result.parameters[0].mean == pytest.approx(0.25, abs=0.02)


def test_a_hundred_thousand_rows_fit_in_two_gigabytes():
    code = """
import ashwood, numpy as np, resource
y = np.random.default_rng(0).normal(0.3, 1, n := 100_000)
result = ashwood.evidence("mu ~ Normal(0, 1)\\ny ~ Normal(mu, 1)", {"y": y})
exact = -0.5 * (n * np.log(2 * np.pi) + np.log(n + 1) + y @ y - y.sum() ** 2 / (n + 1))
print(result.ln_z - exact, int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1e6)
"""
    miss, gigabytes = map(float, python(code).split())
    assert abs(miss) < 0.03 and gigabytes < 2


def test_bayes_factor_of_the_pines(cli, tmp_path):
    for name in ("density", "adjusted_density"):
        (tmp_path / f"{name}.txt").write_text(problems.radiata(name))
    done = cli("evidence", tmp_path / "density.txt", tmp_path / "adjusted_density.txt", "--data", PINES, "--json")
    first, second = done.runs
    assert done.status == 0
    assert (first["ln_z"], second["ln_z"]) == pytest.approx((-310.128, -301.705), abs=0.03)
    assert first["ln_bayes_factor"] == pytest.approx(-8.424, abs=0.01)
    assert first["probability"] == pytest.approx(1 / 4554.6, rel=0.01)
    assert first["comparison"] == "adjusted_density is strongly favoured over this"


def test_comparisons_need_the_same_observations_and_inherit_doubt():
    data, line = pd.read_csv(POLYNOMIAL), problems.polynomial(1, 4)
    good, short = (
        ashwood.evidence(line, data),
        ashwood.evidence(problems.polynomial(2, 4), data, name="short", steps=50),
    )
    fewer = ashwood.evidence(line, data.assign(x=np.r_[np.nan, data.x[1:]]), name="fewer")
    assert all(
        row.probability is None and "different observations" in row.comparison for row in ashwood.compare(good, fewer)
    )
    rows = ashwood.compare(good, short, prior_odds=[1, 10])
    assert rows[0].comparison.startswith("Doubtful") and "doubtful" in rows[0].warnings[0]
    assert rows[1].probability / rows[0].probability == pytest.approx(10 * np.exp(short.ln_z - good.ln_z))


def test_prior_widths_and_seeds(cli):
    text = problems.polynomial(1, 4)
    runs = cli(
        "evidence", "--model-text", text, "--data", POLYNOMIAL, "--prior-widths", "0.25,10", "--repeat", 2, "--json"
    ).runs
    assert [run["ln_z"] for run in runs] == pytest.approx([-64.0958] * 2 + [-66.2151] * 2, abs=0.01)
    assert [run["seed"] for run in runs] == [0, 1, 0, 1] and runs[0]["ln_z"] != runs[1]["ln_z"]


def test_a_loglik_model_is_compared_only_if_it_uses_the_observed_column():
    named, same, other = (
        ashwood.evidence(text, POLYNOMIAL)
        for text in ("y ~ Normal(0, 5)", "loglik += -sum(y^2)", "loglik += -sum(x^2)")
    )
    assert [row.probability is None for row in ashwood.compare(named, same, other)] == [False, False, True]
