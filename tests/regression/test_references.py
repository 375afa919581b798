"""The solvers against the numbers that R gave."""

import json

import numpy as np
import pandas as pd
import pytest

import ashwood
from ashwood_algorithms.regression.teaching import ash
from references import known, public, reference
from support import values

SOLVERS = {
    "mr_ash_parallel_ca": "parallel",
    "mr_ash_parallel_ca_fix": "parallel-fixed-g",
    "mr_ash_parallel_ca_rescale": "parallel-rescaled",
    "mr_ash_ca_fix": "serial",
}


def notebook(dataset, solver, **options):
    table = pd.read_csv(reference("toy.csv" if dataset == "uncorrelated" else f"{dataset}.csv"))  # The same table.
    truth = dict(zip(table.columns[1:], known("expected.json")["datasets"][dataset]["btrue"], strict=True))
    return ashwood.fit(table, "y", solver, intercept=False, standardize=False, sigma=1, truth=truth, **options)


@pytest.mark.parametrize("index", range(13))
def test_notebook_run(index):
    run = known("expected.json")["runs"][index]
    solver = SOLVERS[run["function"]]
    options = {"stop": "step", "start": run["init"].replace("btrue", "truth")}
    options |= {"rescale": run["rescale"]} if solver == "serial" else {}
    # R's optimiser of the prior's weights is slightly inexact, so only the fixed-prior runs can match to rounding.
    tolerance = 2e-3 if solver == "parallel" else 1e-9
    for limit, expected in [*run["b_after"].items(), (run["max_iter"], run["b"])]:
        result = notebook(run["dataset"], solver, max_iterations=int(limit), **options)
        assert np.abs(values(result) - expected).max() <= tolerance * max(np.abs(expected).max(), 1), limit
    assert result.iterations == run["iterations"]


@pytest.mark.parametrize("stop", ["distance", "step"])
@pytest.mark.parametrize(
    ("solver", "start", "status"),
    [
        ("parallel", "zero", "diverged"),
        ("parallel-fixed-g", "zero", "diverged"),
        ("parallel-rescaled", "truth", "cycling"),
    ],
)
def test_failures_on_duplicated_columns_are_named(solver, start, status, stop):
    result = notebook("duplicated", solver, start=start, stop=stop)
    assert result.status == status
    assert "Try" in result.warnings[0]
    assert (result.iterations < 100) == (stop == "distance")
    assert np.isnan(values(result, "sd")).all()


def test_a_small_step_far_from_the_answer_is_stalled():
    assert notebook("trend", "serial", stop="step").status == "stalled"
    assert notebook("trend", "serial", max_iterations=50).status == "limit"


@pytest.mark.parametrize(
    ("dataset", "solver", "options"),
    [
        ("trend", "ridge", {}),
        ("toy", "serial", {}),
        ("duplicated", "serial", {"start": "truth"}),
        ("toy", "parallel-fixed-g", {}),
        ("duplicated", "parallel-lbfgs", {"prior": "normal"}),
        ("trend", "parallel-lbfgs", {"prior": "normal"}),
    ],
)
def test_converged_means_the_ridge_solution(dataset, solver, options):
    result = notebook(dataset, solver, **options)
    assert result.status == "converged"
    np.testing.assert_allclose(values(result), known("expected.json")["datasets"][dataset]["ridge"], atol=2e-4)


@pytest.mark.parametrize("index", range(9))
def test_ash(index):
    case = known("ash_cases.json")["cases"][index]
    x, se, grid = np.array(case["betahat"]), np.array(case["sebetahat"], float), case["grid"]
    widths, bias = np.array(grid.get("b") or grid["sd"], float), ash.NULL_BIAS * (case["prior"] == "nullbiased")
    if case["fixg"]:
        components, weights = ash.Components(-widths, widths, True), np.array(case["pi"])
    else:
        components, weights = ash.default_components(x, se, case["mixcompdist"]), np.array(case["pi"])
        np.testing.assert_allclose(components.high, widths, rtol=1e-12)
        fitted = ash.ash(x, se, components, bias)
        gain = fitted.log_likelihood + bias * np.log(fitted.weights[0] + 1e-300) - case["penalised_loglik"]
        assert -1e-6 < gain < case["optimality_gap_bound"] + 1e-6
        np.testing.assert_allclose(fitted.mean, case["posterior_mean"], atol=5e-3)
    found = ash.ash(x, se, components, bias, weights)
    assert found.log_likelihood == pytest.approx(case["loglik"], abs=1e-8)
    for own, key in ((found.mean, "posterior_mean"), (found.sd, "posterior_sd"), (found.lfsr, "lfsr")):
        np.testing.assert_allclose(own, case[key], atol=1e-6, err_msg=key)


@pytest.mark.parametrize("index", range(4))
def test_published_mr_ash(index):
    case = known("mr_ash_cases.json")["cases"][index]
    table = pd.read_csv(reference(case["file"]))
    for sweeps, after in case["after"].items():
        result = ashwood.fit(table, "y", "mr-ash", published=True, max_iterations=int(sweeps))
        np.testing.assert_allclose(values(result), after["beta"], atol=1e-9)
        assert (result.objective, result.residual_sd**2) == pytest.approx((after["varobj"], after["sigma2"]), rel=1e-9)
    result = ashwood.fit(table, "y", "mr-ash", published=True)
    assert result.status == "converged"
    assert result.objective <= case["varobj_final"] + 1e-9


def test_auto_predicts_real_data_as_well_as_the_lasso():
    ratios = []
    for dataset in json.loads(public("data/regression_peers.json").read_bytes())["datasets"]:
        table = pd.read_csv(public(f"data/{dataset['file']}"))
        test = np.arange(len(table)) % 5 == 4
        errors = ashwood.fit(table[~test], "y").predict(table[test]) - table.y[test]
        ratios.append(np.sqrt(np.mean(errors**2)) / dataset["split"]["lasso"]["test_rmse"])
    assert max(ratios) < 1.01
    assert np.log(ratios).mean() < 0


def test_auto_follows_the_trend():
    table = pd.read_csv(reference("trend.csv"))
    truth = table.iloc[:, 1:] @ known("expected.json")["datasets"]["trend"]["btrue"]
    assert np.sqrt(np.mean((ashwood.fit(table, "y").predict(table) - truth) ** 2)) < 0.3
