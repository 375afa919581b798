"""The sampler against plain calculations of the same posterior."""

from itertools import product

import numpy as np
import pytest
from scipy import special, stats

from ashwood.api import DenseDesign, RegressionData, finish
from ashwood_algorithms.regression.fitting import FULL_RUN
from ashwood_algorithms.regression.posterior import screening
from ashwood_algorithms.regression.posterior.draws import Drawing
from ashwood_algorithms.regression.posterior.marginals import clarity
from ashwood_algorithms.regression.posterior.model import model_of
from ashwood_algorithms.regression.posterior.sampling import sample
from ashwood_algorithms.regression.posterior.summary import summarise
from ashwood_algorithms.regression.problem import pose
from ashwood_algorithms.regression.selection import sparse_start

NO_PAIRS = np.zeros((0, 2), np.int64)


def posed(X, y, widths, known_sigma=None):
    """With only some of the widths."""
    data = RegressionData(X, y, len(y), 1.0, np.ones(X.shape[1]), known_sigma=known_sigma)
    model = model_of(problem := pose(data), dense=True)
    return data, problem, model._replace(widths=model.widths[:, widths].copy(), width_counts=model.width_counts[widths])


def tau_prior(model):
    return model.tau_terms - np.log(model.weights).sum(axis=1) / 2


def enumerated(X, y, model):
    """Each state's probability, and the mean and variance of b + u given it, from the full covariance of y."""
    (n, p), states = X.shape, np.array(list(product(range(len(model.width_counts) + 1), repeat=X.shape[1])))
    used = np.array([(states == width + 1).sum(axis=1) for width in range(len(model.width_counts))]).T
    counts, imagined = used.sum(axis=1), model.width_counts
    log_prior = model.count_prior[counts] + special.gammaln(used + imagined).sum(axis=1)
    log_prior -= special.gammaln(counts + imagined.sum())
    logs, means, variances = [], [], []
    for tau, widths, log_tau in zip(model.taus, model.widths, tau_prior(model), strict=True):
        prior = tau + np.r_[0, widths][states]
        covariance = np.eye(n) + (X * prior[:, None, :]) @ X.T
        solved = np.linalg.solve(covariance, np.c_[X, y])
        squares = solved[:, :, p] @ y
        misfit = squares / model.sigma2 if model.sigma2 else n * np.log(squares)
        logs.append(log_prior + log_tau - (np.linalg.slogdet(covariance)[1] + misfit) / 2)
        means.append(prior * (solved[:, :, p] @ X))
        noise = model.sigma2 or squares[:, None] / (n - 2)
        variances.append(noise * (prior - prior**2 * (solved[:, :, :p] * X).sum(axis=1)))
    return special.softmax(np.array(logs)), states, np.array(means), np.array(variances)


@pytest.mark.parametrize("known_sigma", [None, 1.0])
@pytest.mark.parametrize("pooled", [False, True])
def test_the_sampler_agrees_with_enumeration(known_sigma, pooled, monkeypatch):
    if pooled:  # As a wide table is sampled.
        monkeypatch.setattr(screening, "WHOLE_POOL", 2)
        monkeypatch.setattr(screening, "PLACES_AN_EFFECT", 1)
    rng = np.random.default_rng(3)
    X = rng.standard_normal((20, 8))
    X[:, 1], X[:, 2], X[:, 4] = X[:, 0] + 0.4 * X[:, 1], X[:, 0] + 0.6 * X[:, 2], X[:, 3] + 0.2 * X[:, 4]
    y = X @ [0.9, 0, 0, 2.5, -2.5, 0.5, 0, 0] + rng.standard_normal(20)
    data, problem, model = posed(DenseDesign(X), y, [0, 2], known_sigma)
    some = [0, 2, 4, 6]  # With these likely enough to matter.
    model = model._replace(
        **{name: getattr(model, name)[some] for name in ("taus", "weights", "widths")},
        tau_terms=np.log(model.weights[some]).sum(axis=1) / 2,
    )
    effort = FULL_RUN._replace(precision=0.003, sweeps=16 if pooled else 128, rounds=4000)
    pairs = np.argsort(model.order)[[[3, 4]]]
    fit = summarise(data, model, finish(sample(model, np.zeros(8), pairs, 0, effort)), problem.scores)

    chances, states, means, variances = enumerated(X, y, model)
    mean = np.einsum("ts,tsj->j", chances, means)
    sd = np.sqrt(np.einsum("ts,tsj->j", chances, variances + means**2) - mean**2)
    assert 0.2 < fit.values["chance of a dense part"] == pytest.approx(chances[1:].sum(), abs=0.015)
    idle = chances[1:, :, None] * (states == 0)
    first, second = (
        (idle * each[1:]).sum(axis=(0, 1)) / idle.sum(axis=(0, 1)) for each in (means, variances + means**2)
    )
    by_sign = idle.sum(axis=(0, 1)) * clarity(special.ndtr(-np.abs(first) / np.sqrt(second - first**2)))
    np.testing.assert_allclose(fit.pip, chances.sum(axis=0) @ (states > 0) + by_sign, atol=0.015)
    np.testing.assert_allclose((fit.mean - mean) / sd, 0, atol=0.04)
    np.testing.assert_allclose(fit.sd, sd, rtol=0.04)
    np.testing.assert_allclose(np.sqrt(fit.covariance.of(np.eye(8))), sd, rtol=0.12)


def drawn_from_the_prior(model, rng):
    p, counts = len(model.order), np.arange(len(model.count_prior))
    count = rng.choice(counts, p=special.softmax(model.count_prior - special.betaln(counts + 1, p - counts + 1)))
    level = rng.choice(len(model.taus), p=special.softmax(tau_prior(model)))
    variances = np.full(p, model.taus[level])
    widths = rng.choice(model.widths[level], count, p=rng.dirichlet(model.width_counts))
    variances[rng.choice(p, count, replace=False)] += widths
    return np.sqrt(variances) * rng.standard_normal(p), count, level


@pytest.mark.parametrize(("n", "p", "repeats"), [(40, 10, 300), (50, 100, 250), (60, 2000, 150)])
def test_the_ranks_of_the_truth_are_uniform(n, p, repeats):
    rng, widths, ranks = np.random.default_rng(p), list(range(5)), []
    X = rng.standard_normal((n + 1, p))
    X[:, 1:] += 0.8 * X[:, :-1]
    design, new_row = DenseDesign(X[:n]), X[n]
    prior = posed(design, rng.standard_normal(n), widths)[2]
    for seed in range(repeats):
        effects, count, level = drawn_from_the_prior(prior, rng)
        _, problem, model = posed(design, X[:n] @ effects + rng.standard_normal(n), widths)
        start = sparse_start(problem).b[model.order]
        sampled = finish(sample(model, start, NO_PAIRS, seed, FULL_RUN._replace(rounds=4, sweeps=64)))
        drawing = Drawing(model, sampled.sums.draws, np.ones(p), seed)
        draws = np.hstack([joint.total for joint in drawing.joint(60)])
        pairs = [
            (drawing.sigma2, 1.0),
            (drawing.active.sum(axis=1), count),
            (drawing.taus, level),
            (draws[0], effects[0]),
            (new_row @ draws, new_row @ effects),
            (X[0] @ draws, X[0] @ effects),
        ]
        ranks.append(
            [((own < true).sum() + rng.random() * ((own == true).sum() + 1)) / (len(own) + 1) for own, true in pairs]
        )
    assert min(stats.kstest(own, "uniform").pvalue for own in np.transpose(ranks)) > 0.002
