"""Simulated regressions with known effects."""

import numpy as np
import pyarrow.csv

DESIGNS = {
    "independent": (500, 10_000),
    "equicorrelated": (500, 2_000),
    "ar1": (1_000, 5_000),
    "tall": (20_000, 500),
}


def predictors(kind, n, p, rng):
    X = rng.standard_normal((n, p))
    if kind == "equicorrelated":
        X = np.sqrt(0.05) * X + np.sqrt(0.95) * rng.standard_normal((n, 1))
    if kind == "ar1":
        for j in range(1, p):
            X[:, j] = 0.95 * X[:, j - 1] + np.sqrt(1 - 0.95**2) * X[:, j]
    return X


def response(X, effects, explained, rng):
    """y with unit noise, and the coefficients behind it."""
    b = np.zeros(X.shape[1])
    b[rng.choice(len(b), effects, replace=False)] = rng.standard_normal(effects)
    if effects:
        b *= np.sqrt(explained / (1 - explained)) / (X @ b).std()
    return X @ b + rng.standard_normal(len(X)), b


def outcome(family, eta, rng):
    """The response for this linear predictor, and the keywords that fit it."""
    n = len(eta)
    if family == "binary":
        return (eta + rng.logistic(size=n) > 0.5).astype(float), {}
    if family == "ordinal":
        return np.digitize(eta + rng.logistic(size=n), [-2, -0.5, 0.5, 2.5]) + 1.0, {"family": family}
    if family == "count":
        return rng.poisson(2 * np.exp(eta) * rng.gamma(2, 0.5, n)).astype(float), {"family": family}
    times, ends = rng.exponential(size=n) / np.exp(eta), rng.exponential(2, n)
    return np.minimum(times, ends), {"event": (times < ends).astype(float)}


def calibration(probabilities, truths):
    """For each band of probability that is not empty: its mean, its share of true effects, and its size."""
    bands = np.digitize(probabilities, [0.1, 0.3, 0.5, 0.7, 0.9])
    chosen = [(bands == band) & ~np.isnan(probabilities) for band in range(6)]
    return [(probabilities[own].mean(), truths[own].mean(), own.sum()) for own in chosen if own.any()]


def write_table(path, kind, n, p, rng):
    """A CSV of "genotypes" or "numbers", whose first column is a response."""
    X = rng.integers(0, 3, (n, p - 1), np.int8) if kind == "genotypes" else rng.standard_normal((n, p - 1)).round(6)
    columns = {"y": (X[:, :2].sum(axis=1) + rng.standard_normal(n)).round(6)} | {
        f"x{j}": x for j, x in enumerate(X.T, 1)
    }
    pyarrow.csv.write_csv(pyarrow.table(columns), path, pyarrow.csv.WriteOptions(quoting_header="none"))
