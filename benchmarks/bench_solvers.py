"""The solvers beside cv.glmnet and susie, in a warm process with all preparation included."""

import numpy as np
import pandas as pd

import ashwood
import rivals
from designs import DESIGNS, predictors, response
from measuring import SEED, SHARED, apart, heading, peak_bytes, row, timed

TEST_ROWS = 2000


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

    heading("Test RMSE on real data, every fifth row held out", "Data", "auto", "mr-ash", "cv.glmnet", "susie")
    for name in ("diabetes.csv", "gasoline.csv", "eyedata.csv", "n3finemapping.csv.gz"):
        table = pd.read_csv(SHARED / "data" / name).to_numpy()
        X, y, test = table[:, 1:], table[:, 0], np.arange(len(table)) % 5 == 4
        peers = rivals.regression(X[~test], y[~test], X[test], "lasso", "susie")
        ours = [ashwood.fit(X[~test], y[~test], solver).predict(X[test]) for solver in ("auto", "mr-ash")]
        row(
            name.split(".")[0],
            *(f"{rmse(each, y[test]):.4g}" for each in (*ours, peers["lasso"][1], peers["susie"][1])),
        )
