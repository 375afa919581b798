"""From the sampler's sums and draws to what a user reads."""

from dataclasses import replace

import numpy as np

from ashwood.api import Covariance, Fit, Matrix, Notice, RegressionData, Vector
from ashwood_algorithms.regression.posterior import moves
from ashwood_algorithms.regression.posterior.categories import with_categories
from ashwood_algorithms.regression.posterior.draws import Drawing
from ashwood_algorithms.regression.posterior.marginals import Marginals
from ashwood_algorithms.regression.posterior.model import Model
from ashwood_algorithms.regression.posterior.sampling import Sampled
from ashwood_algorithms.regression.posterior.sets import credible_sets
from ashwood_algorithms.regression.problem import Twins, find_twins

KEPT_CELLS, FEWEST_KEPT, MOST_KEPT = 2**16, 48, 2000  # Of the draws that a result keeps for its predictions.
ENOUGH_VISITS = 10
IMPRECISE = 0.04
FEW_COLUMNS = 15  # With fewer, the probabilities stay whatever the dense part holds.
CLEARLY_DENSE = 6.0  # As a Bayes factor, and as posterior odds.
DENSE = Notice(
    "dense_signal",
    text="The signal is spread over many predictors, so asking which are exactly zero has no useful answer: "
    "inclusion probabilities are left out. Rank the predictors by lfsr, the chance that the sign is wrong.",
)
DISAGREE = Notice(
    "chains_disagree",
    text="The sampler's two chains still disagree, so the probabilities and intervals cannot be trusted. "
    "Try the solver auto with its default options, or with the predictors that surely matter as covariates.",
)


def _kept_draws(drawing: Drawing, mean: Vector) -> tuple[Matrix, Matrix]:
    """A factor of the coefficients' covariance; and the mean and variance of the mean of u, where a column is idle."""
    p = len(mean)
    count = int(np.clip(KEPT_CELLS // p, FEWEST_KEPT, MOST_KEPT))
    factor, filled, sums = np.empty((p, count)), 0, np.zeros((3, p))
    for joint in drawing.joint(count):
        factor[:, filled : filled + joint.total.shape[1]] = (joint.total - mean[:, None]) / np.sqrt(count)
        is_idle = ~np.isnan(joint.dense_means)
        means = np.where(is_idle, joint.dense_means, 0)
        sums += is_idle.sum(axis=1), means.sum(axis=1), np.vecdot(means, means)
        filled += joint.total.shape[1]
    first, second = sums[1:] / np.maximum(sums[0], 1)
    return np.linalg.qr(factor.T, "r").T if count > p else factor, np.array([first, np.maximum(second - first**2, 0)])


def _moments(model: Model, sampled: Sampled, dense_mean: Vector, scatter: Matrix) -> Matrix:
    """The means of what `moves` sums, for the columns in their own order."""
    sums, share = sampled.sums, sampled.sums.dense_share
    moments, seldom = sums.columns / sums.sweeps, np.flatnonzero(sums.visits < len(sums.draws))
    # A column that is seldom in a pool is known better from the screenings.
    visits = sampled.invited[seldom, None] * len(sums.draws)
    trust = np.where(sampled.invited[seldom, None] < 1, visits / (visits + 2), 1)
    moments[seldom, : moves.IDLE] = trust * moments[seldom, : moves.IDLE] + (1 - trust) * sampled.screened[seldom]
    if share and len(seldom):
        # Outside a pool it is idle, and unless it has been in enough, the moments of u over all the draws serve.
        priors = sums.sigma2 * model.taus / sums.sweeps
        variance = np.zeros(len(seldom))
        for tau in np.flatnonzero(priors).tolist():
            variance += priors[tau] * np.maximum(1 - model.taus[tau] * sampled.norms.at(tau)[seldom], 0)
        drawn, between = scatter[:, model.order[seldom]]
        first = np.where(sums.active[seldom] > 0, share * drawn, dense_mean[model.order[seldom]])
        idle = np.c_[np.full(len(seldom), share), first, variance + share * between + first**2 / share]
        seen = moments[seldom, moves.IDLE :]
        is_known = (sums.visits[seldom] >= min(ENOUGH_VISITS, len(sums.draws) / 4)) & (seen[:, 0] > 0)
        idle[is_known] = share * seen[is_known] / seen[is_known, :1]
        moments[seldom, moves.IDLE :] += idle * (1 - sums.visits[seldom, None] / len(sums.draws))
    # The chance of being active is an average of chances, and the idle sweeps are counted. Make the two add up.
    idle, counted = np.maximum(1 - moments[:, moves.ON], 0), 1 - sums.active / sums.sweeps
    never = counted < 0.5 / sums.sweeps
    moments[:, moves.IDLE :] *= (idle / np.maximum(counted, 0.5 / sums.sweeps))[:, None]
    moments[never, moves.IDLE :] = moments[never, : moves.IDLE] * share * idle[never, None]
    return moments[np.argsort(model.order)]


def _marginals(moments: Matrix, twins: Twins, dense_shortfall: float) -> Marginals:
    """How often tau was above 0 is noisier than the chances from which it was drawn, by `dense_shortfall`."""
    if (twins.leader != np.arange(len(moments))).any():  # Identical columns have the same posterior.
        signed = (moves.ON_FIRST, moves.IDLE_FIRST)
        moments = np.transpose(
            [(twins.split if i in signed else twins.average)(own) for i, own in enumerate(moments.T)]
        )
    weights = moments[:, [moves.ON, moves.IDLE]].T
    first, second = (moments[:, [moves.ON + i, moves.IDLE + i]].T / np.maximum(weights, 1e-300) for i in (1, 2))
    pip = np.minimum(weights[0], 1)
    idle = np.clip(weights[1] + (1 - pip) * dense_shortfall, 0, 1 - pip) * (weights[1] > 0)
    return Marginals.from_moments(np.array([pip, idle]), first, second)


def _learned_prior(model: Model, sampled: Sampled, sigma2: float) -> Matrix:
    shares = sampled.sums.widths / (sampled.sums.sweeps * len(model.order))
    widths = np.exp(sampled.sums.taus @ np.log(model.widths) / sampled.sums.sweeps)
    return np.column_stack([np.r_[1 - shares.sum(), shares], np.sqrt(sigma2 * np.r_[0, widths])])


def _doubts(sampled: Sampled) -> tuple[Notice, ...]:
    if not sampled.agrees:
        return (DISAGREE,)
    text = f"The sampler's run was short, so a probability may be off by {2 * sampled.error:.2f}."
    return (Notice("short_run", text=text),) if sampled.error > IMPRECISE else ()


def without_inclusion(fit: Fit) -> Fit:
    return replace(fit, pip=None, term_pip=None, warnings=(*fit.warnings, DENSE))


def summarise(data: RegressionData, model: Model, sampled: Sampled, scores: Vector) -> Fit:
    X, sums, twins, p = model.X, sampled.sums, find_twins(model.X), len(model.order)
    drawing = Drawing(model, sums.draws, np.where(scores < 0, -1.0, 1.0), data.seed)
    dense_share, dense_chance = sums.dense_share, float(sums.taus[1:].sum() / sums.sweeps)
    dense_mean = model.data.spectrum.correlate(X, sums.dense_residual / sums.sweeps) if dense_share else np.zeros(p)
    mean = twins.split(sums.means[np.argsort(model.order)] / sums.sweeps + dense_mean)
    factor, scatter = _kept_draws(drawing, mean)
    marginals = _marginals(_moments(model, sampled, dense_mean, scatter), twins, dense_chance - dense_share)
    active, sigma2 = marginals.weights[0], float(sums.sigma2.sum() / sums.sweeps)
    values = {"Monte Carlo error of the probabilities": sampled.error, "gap between the chains": sampled.disagreement}
    fit = Fit(
        mean,
        "converged" if sampled.agrees else "limit",
        sd=marginals.sd(),
        pip=marginals.inclusion(),
        lfsr=marginals.lfsr(),
        interval=marginals.interval(),
        credible_sets=credible_sets(model, active, drawing.active, twins),
        residual_sd=float(np.sqrt(sigma2)),
        objective=sums.objective / sums.sweeps,
        iterations=len(sums.draws) // 2,
        covariance=Covariance(np.zeros(p), factor=factor),
        prior=_learned_prior(model, sampled, sigma2),
        values=values | ({"chance of a dense part": dense_chance} if len(model.taus) > 1 else {}),
        warnings=_doubts(sampled),
        optimism=drawing.optimism(),
    )
    fit = with_categories(fit, data, drawing) if data.categories else fit
    # Where the data clearly prefer the dense part and nothing stands out from it, no column is known to have no effect.
    prior = 1 - float(np.exp(model.tau_terms[0]))
    is_dense = dense_chance * (1 - prior) > CLEARLY_DENSE * (1 - dense_chance) * max(prior, 1 - prior)
    return without_inclusion(fit) if is_dense and p >= FEW_COLUMNS and active.max() < 0.9 else fit
