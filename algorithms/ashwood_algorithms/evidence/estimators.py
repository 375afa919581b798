"""Estimators that rest on a Gaussian mixture, and the automatic one that checks two of them against each other."""

from dataclasses import replace

import numpy as np

from ashwood.api import Chain, Diagnostic, Estimate, InputError, Model, Progress, Steps, Vector
from ashwood_algorithms.evidence import harmonic, tempering
from ashwood_algorithms.evidence.checks import density_test
from ashwood_algorithms.evidence.checks.agreement import agreement
from ashwood_algorithms.evidence.checks.chains import budget, rows_of
from ashwood_algorithms.evidence.exploration import explore
from ashwood_algorithms.evidence.importance import importance_sample
from ashwood_algorithms.evidence.mixture import Mixture, fit_mixture, log_sum
from ashwood_algorithms.evidence.moves import evaluate, prior_draws, resample

WANTED_ERROR, LARGEST_ERROR = 0.0012, 0.01
TESTED_DRAWS = 60_000


def learn_target(chain: Chain, training_share: float, rng: np.random.Generator) -> Steps[tuple[Mixture, Chain]]:
    """A mixture fitted to some chains, and the chains that it has not seen."""
    dimension = chain.points.shape[1]
    most = max(6000 if chain.proposal else 12_000, 20 * dimension**2)
    training, others = harmonic.split(chain, training_share, most)
    yield Progress(stage="Learning the target")
    if chain.proposal:
        return (yield from fit_mixture(training.points, rng, start=Mixture.of(**chain.proposal), steps=4)), others
    return (yield from fit_mixture(training.points, rng, patience=3, steps=10)), others


def log_target(target: Mixture, chain: Chain, mass: float) -> Steps[Vector]:
    pieces = []
    for start in range(0, len(chain.points), 2**14):
        pieces.append(target.log_density_within(chain.points[start : start + 2**14], mass))
        yield Progress(stage="Evaluating the harmonic mean")
    return np.concatenate(pieces)


def harmonic_mixture(chain: Chain, training_share: float, mass: float, rng: np.random.Generator) -> Steps[Estimate]:
    target, others = yield from learn_target(chain, training_share, rng)
    logs = yield from log_target(target, others, mass)
    drawn = target.draw_within(rng, harmonic.SHOWN_DRAWS, mass)
    return harmonic.estimate(logs, others, drawn, "Run a longer chain, or lower the target's mass.")


def narrow_target(chain: Chain, rng: np.random.Generator) -> Steps[Estimate]:
    """A narrow target cannot reach past a constraint that no bound describes, so it checks another estimator's own.

    It also leaves what the density test needs: the mixture, draws from it, and the `rows` that it has not seen.
    """
    target, unseen = yield from learn_target(chain, 0.5, rng)
    rows = np.arange(len(chain.points) - len(unseen.points), len(chain.points), len(unseen.points) // TESTED_DRAWS + 1)
    tested, drawn = rows_of(chain, rows), target.draw_within(rng, density_test.REFERENCE_DRAWS, density_test.MASS)
    logs = yield from log_target(target, tested, 0.5)
    found = harmonic.statistics(logs - tested.log_density, tested.chain, tested.weights)
    return Estimate(-found.ln_rho, float(np.sqrt(found.variance)), target=drawn, state=target.arrays() | {"rows": rows})


def automatic(model: Model, chain: Chain, rng: np.random.Generator) -> Steps[Estimate]:
    """Importance sampling gives the number; the harmonic mean, which fails in the opposite direction, checks it."""
    target, others = yield from learn_target(chain, 0.5, rng)
    check = harmonic.estimate(
        (yield from log_target(target, others, 0.9)), others, target.draw_within(rng, 2000, 0.9), "Run a longer chain."
    )
    proposal = Mixture.of(**chain.proposal)
    if len(model.names) <= 16:  # In more dimensions a short chain teaches less than the peak's curvature did.
        proposal = target.joined(proposal, 0.5)
    yield Progress(stage="Importance sampling")
    count = budget(model, 2**15)
    draws = yield from importance_sample(model, proposal, count, rng, live=True)
    if draws.error > WANTED_ERROR:
        # These are discarded, not pooled: they were picked out by their large error.
        count *= 2 if draws.error < 1.5 * WANTED_ERROR else 4 if draws.error < 0.006 else 16
        draws = yield from importance_sample(model, proposal, count, rng, live=True)
    if draws.efficiency > 0.05 and not all(item.passed for item in draws.diagnostics()):
        # A few large weights show where the proposal is too thin. Cover those places, and draw again.
        heaviest = np.argsort(-draws.log_weights)[: max(40, 8 * len(model.names))]
        patch = Mixture.around(draws.cloud.points[heaviest], np.sqrt(draws.relative[heaviest]))
        draws = yield from importance_sample(model, proposal.joined(patch, 0.15), count, rng, live=True)
    diagnostics = (
        agreement(draws.ln_z, draws.error, check.ln_z, check.error, "the harmonic mean"),
        *draws.diagnostics(),
        Diagnostic(
            "Precision",
            draws.error,
            draws.error < LARGEST_ERROR,
            f"The error of ln Z. Above {LARGEST_ERROR}, the proposal fits too poorly for that error to be believed.",
            "Narrow the priors, or reparameterise to remove curved ridges.",
            kind="precision",
        ),
        *(replace(diagnostic, advisory=True) for diagnostic in check.diagnostics),
    )
    values = {"harmonic mean ln Z": check.ln_z, "harmonic mean error": check.error, "importance draws": count}
    return replace(check, ln_z=draws.ln_z, error=draws.error, error_range=None, diagnostics=diagnostics, values=values)


def bridge(model: Model, chain: Chain, draws: int, rng: np.random.Generator) -> Steps[Estimate]:
    """The optimal bridge of Meng and Wong (1996), with the error of Fruhwirth-Schnatter (2004)."""
    proposal, others = yield from learn_target(chain, 0.5, rng)
    cloud = yield from evaluate(model, proposal.draw_heavy(rng, budget(model, draws)))
    proposed = cloud.log_density() - proposal.log_heavy_density(cloud.points)
    sampled = others.log_density - proposal.log_heavy_density(others.points)
    log_odds = np.log(len(proposed) / (chain.effective_size * len(sampled) / len(chain.points)))
    ln_z = float(np.median(sampled))
    for count in range(1, 200):
        numerator = np.exp(proposed - np.logaddexp(proposed, ln_z + log_odds))
        denominator = harmonic.statistics(ln_z - np.logaddexp(sampled, ln_z + log_odds), others.chain)
        change = float(np.log(numerator.mean()) - denominator.ln_rho)
        ln_z += change
        yield Progress(count, values={"ln Z": ln_z}, stage="Bridging")
        if not abs(change) > 1e-8:
            break
    error = float(np.sqrt(numerator.var() / numerator.mean() ** 2 / len(numerator) + denominator.variance))
    return Estimate(ln_z, error, target=cloud.points[: harmonic.SHOWN_DRAWS])


def sequential(model: Model, particles: int, repeats: int, rng: np.random.Generator) -> Steps[Estimate]:
    """Independent runs of tempered SMC; their scatter gives the error."""
    prior = yield from evaluate(model, prior_draws(model, rng, 4 * particles))
    stages, _ = yield from tempering.temper(model, prior, particles, rng, careful=True)
    estimates, posterior = np.zeros(0), []
    for count in range(1, repeats + 1):
        one, points = yield from tempering.repeat(model, stages, particles, rng)
        estimates, ln_z = (estimates := np.r_[estimates, one]), float(log_sum(estimates) - np.log(count))
        posterior.append(points[:: max(repeats // 4, 1)])
        yield Progress(count, values={"ln Z": ln_z}, fraction=count / repeats, stage="Repeating the tempering")
    with np.errstate(invalid="ignore"):
        error = float(np.exp(estimates - ln_z).std(ddof=1) / np.sqrt(repeats))
    return Estimate(ln_z, error, per_chain=estimates, posterior=np.concatenate(posterior))


def laplace(model: Model, rng: np.random.Generator) -> Steps[Estimate]:
    """A Gaussian at each peak. Its error is taken as its distance from a short importance-sampling estimate."""
    found = yield from explore(model, rng)
    if found.modes is None:
        raise InputError("The posterior has no smooth peak, so Laplace's approximation does not apply.")
    gap = abs(found.modes.ln_z - found.draws.ln_z)
    approximation = Diagnostic(
        "Approximation",
        gap,
        False,
        "Laplace's method treats each peak as Gaussian. The value is its gap to a short importance-sampling run.",
        "This is an approximation. Use the automatic estimator for a number to publish.",
        kind="approximation",
    )
    return Estimate(
        found.modes.ln_z,
        float(np.hypot(gap, found.draws.error)),
        diagnostics=(approximation,),
        posterior=found.draws.cloud.points[resample(found.draws.log_weights, 4000, rng)],
        target=found.modes.mixture.draw_within(rng, harmonic.SHOWN_DRAWS, 0.999),
    )
