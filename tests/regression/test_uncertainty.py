"""Probabilities, sets and intervals mean what they say. The benchmarks do the same on more data."""

import numpy as np
import pandas as pd
import pytest

import ashwood
from designs import calibration, response
from references import public
from support import sparse_problem, values


def test_pure_noise_rarely_gives_a_confident_call():
    rng, calls = np.random.default_rng(0), 0
    for n, p in [(100, 10), (100, 300), (200, 40), (300, 100)] * 30:
        result = ashwood.fit(rng.standard_normal((n, p)), rng.standard_normal(n))
        calls += (values(result, "pip") > 0.9).any() or (values(result, "lfsr") < 0.05).any()
    assert calls <= 6


def test_credible_sets_cover_on_real_genotypes():
    X, rng, covered = pd.read_csv(public("data/n3finemapping.csv.gz")).to_numpy()[:, 1:], np.random.default_rng(0), []
    for effects in [1, 2, 3] * 25:
        y, b = response(X, effects, 0.2, rng)
        covered += [any(b[int(name[1:]) - 1] for name in members) for members in ashwood.fit(X, y).credible_sets]
    assert len(covered) > 75 and np.mean(covered) >= 0.93


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("n", "p", "effects", "repeats"), [(200, 300, 12, 700), (100, 20, 10, 400)])
def test_inclusion_probabilities_are_calibrated(n, p, effects, repeats):
    rng, pips, truths = np.random.default_rng(1), [], []
    for _ in range(repeats):
        y, b = response(X := rng.standard_normal((n, p)), rng.integers(1, effects + 1), 0.5, rng)
        pips.append(values(ashwood.fit(X, y), "pip"))
        truths.append(b != 0)
    for mean, share, count in calibration(np.concatenate(pips), np.concatenate(truths)):
        assert abs(share - mean) < 0.1 + np.sqrt(mean * (1 - mean) / count)


def test_dense_signal_has_no_inclusion_probabilities():
    result = ashwood.fit(pd.read_csv(public("data/eyedata.csv")), "y")
    assert all(item.pip is None and item.lfsr is not None for item in result.coefficients)
    assert any("nclusion probabilities" in warning for warning in result.warnings)


@pytest.mark.parametrize("solver", ["auto", "mr-ash", "ridge"])
def test_prediction_intervals_cover(solver):
    X, y, _ = sparse_problem(3300, 60, 5)
    found = ashwood.fit(X[:300], y[:300], solver).prediction(X[300:])
    assert np.mean((found.intervals[:, 0] < y[300:]) & (y[300:] < found.intervals[:, 1])) == pytest.approx(
        0.95, abs=0.025
    )
