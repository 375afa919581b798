"""The solvers beside cv.glmnet and susie, in a warm process with all preparation included."""

import numpy as np
import pandas as pd

import ashwood
import rivals
from designs import DESIGNS, predictors, response
from measuring import SEED, SHARED, apart, heading, peak_bytes, row, timed
from real_data import FILES, as_numbers

TEST_ROWS = 2000
GLMNET = ("lasso", "elastic_net", "ridge")


def rmse(predicted, observed):
    return float(np.sqrt(np.mean((predicted - observed) ** 2)))


def memory(kind, solver):
    """The peak while fitting, with the matrix itself, as a multiple of the matrix."""
    rng = np.random.default_rng(SEED)
    ashwood.fit(small := rng.standard_normal((300, 700)), small[:, 0] + rng.standard_normal(300), solver)
    y, _ = response(X := predictors(kind, *DESIGNS[kind], rng), 20, 0.5, rng)
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")  # Resets the peak.
    before = peak_bytes()
    ashwood.fit(X, y, solver)
    return 1 + (peak_bytes() - before) / X.nbytes


def main():
    rng = np.random.default_rng(SEED)
    heading(
        "Solvers on simulated designs",
        "Design",
        "Method",
        "Seconds",
        "Times faster than cv.glmnet",
        "Test RMSE",
        "Peak memory / X",
    )
    for kind, (n, p) in DESIGNS.items():
        y, _ = response(X := predictors(kind, n + TEST_ROWS, p, rng), 20, 0.5, rng)
        peers = rivals.regression(X[:n], y[:n], X[n:], "lasso", "susie")
        for solver in ("mr-ash", "auto", "parallel-lbfgs"):
            ashwood.fit(X[:100, :200], y[:100], solver)
            seconds, result = timed(lambda: ashwood.fit(X[:n], y[:n], solver), 5)  # noqa: B023
            error = f"{rmse(result.predict(X[n:]), y[n:]):.3f}"
            row(
                f"{kind}, {n:,} x {p:,}",
                solver,
                seconds,
                peers["lasso"][0] / seconds,
                error,
                apart(memory, kind, solver),
            )
        for name, peer in (("cv.glmnet", "lasso"), ("susie", "susie")):
            row("", name, peers[peer][0], peers["lasso"][0] / peers[peer][0], f"{rmse(peers[peer][1], y[n:]):.3f}", "")

    on_real_data()


def on_real_data():
    titles = "Data", "RMSE of glmnet's best", "auto / that", "mr-ash / that", "Coverage", "Half-width / RMSE", "Seconds"
    heading("Five folds of real data, pooled; the last three are for auto", *titles)
    ratios = []
    for name, file in FILES.items():
        table = pd.read_csv(SHARED / "data" / file)
        X, y, predicted, ends, seconds = (
            as_numbers(table),
            table.y.to_numpy(),
            np.empty((5, len(table))),
            np.empty((len(table), 2)),
            [],
        )
        for test in (np.arange(len(y)) % 5 == fold for fold in range(5)):
            peers = rivals.regression(X[~test], y[~test], X[test], *GLMNET)
            ours = [ashwood.fit(table[~test], "y", solver) for solver in ("auto", "mr-ash")]
            predicted[:, test] = [*(each.predict(table[test]) for each in ours), *(peers[peer][1] for peer in GLMNET)]
            ends[test] = ours[0].prediction(table[test]).intervals
            seconds.append(ours[0].seconds)
        errors = [rmse(each, y) for each in predicted]
        ratios.append(np.divide(errors[:2], best := min(errors[2:])))
        covered, reach = (ends[:, 0] < y) & (y < ends[:, 1]), np.median(np.ptp(ends, axis=1)) / 2
        row(name, best, *(f"{each:.3f}" for each in (*ratios[-1], covered.mean())), reach / errors[0], np.mean(seconds))
    row("Geometric mean", "", *(f"{each:.3f}" for each in np.exp(np.log(ratios).mean(axis=0))), "", "", "")
