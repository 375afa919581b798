"""Maps a posterior from nothing but the model: tempering, climbing and scanning, then adaptive importance sampling."""

from typing import NamedTuple

import numpy as np

from ashwood.api import Diagnostic, Estimate, InputError, Matrix, Model, Progress, Steps, Vector, listing
from ashwood_algorithms.evidence.checks.chains import budget
from ashwood_algorithms.evidence.importance import Weighted, importance_sample
from ashwood_algorithms.evidence.mixture import Mixture, fit_mixture
from ashwood_algorithms.evidence.modes import Modes, Peaks, climb, laplace_modes, scan
from ashwood_algorithms.evidence.moves import differential_move, evaluate, independence_move, prior_draws, resample
from ashwood_algorithms.evidence.tempering import temper

GOOD_EFFICIENCY = 0.6
KEPT_DRAWS = 8192


class Exploration(NamedTuple):
    proposal: Mixture
    draws: Weighted  # Fresh from that proposal, so they give an estimate to check others against.
    modes: Modes | None
    diagnostics: tuple[Diagnostic, ...]

    @property
    def healthy(self) -> bool:
        checks = (*self.diagnostics, *self.draws.diagnostics())
        return all(check.passed for check in checks) and self.draws.efficiency > 0.2


class Search(NamedTuple):
    particles: Matrix
    rough_ln_z: float
    modes: Modes | None
    peaks: Peaks
    unresolved: list[str]


def _search(model: Model, effort: int, rng: np.random.Generator) -> Steps[Search]:
    dimension = len(model.names)
    prior = yield from evaluate(model, prior_draws(model, rng, budget(model, 8192, effort)))
    stages, rough_ln_z = yield from temper(model, prior, max(budget(model, 1024, effort), 256, 4 * dimension), rng)
    particles = stages[-1].cloud.points
    widest: Vector = np.maximum(np.diff(np.percentile(prior.points, [16, 84], axis=0), axis=0)[0] / 2, 1e-100)
    scales = np.clip(particles.std(axis=0), 1e-3 * np.minimum(widest, 1), np.minimum(widest, 1))

    count = max(min(budget(model, 128, effort), 2**21 // dimension**2), 16)
    visited = np.concatenate([stage.cloud.points for stage in stages])
    best_prior = prior.points[np.argsort(-prior.likelihood)[: count // 4]]
    starts = [
        prior.points[: count // 8],
        best_prior,
        rng.choice(visited, count // 2),
        rng.choice(particles, count // 8),
    ]
    peaks = yield from climb(model, np.concatenate(starts), scales, 300 * effort)

    unresolved: list[str] = []
    coarse = max(budget(model, 512 if dimension <= 16 else 128, effort), 128)
    for _ in range(3):  # Again from any better peak that a scan leads to.
        best = peaks.values.max()
        bases = np.concatenate(
            [peaks.points[[np.argmax(peaks.values)]], rng.choice(particles, 3), rng.choice(visited, 2)]
        )
        fresh, unresolved = yield from scan(model, bases, prior.points, coarse, 64 * coarse, rng)
        if not len(fresh):
            break
        more = yield from climb(model, fresh[:count], scales / 30, 200 * effort)
        peaks = Peaks(*(np.concatenate(pair) for pair in zip(peaks, more, strict=True)))
        if peaks.values.max() < best + 0.5:
            break
    return Search(particles, rough_ln_z, (yield from laplace_modes(model, peaks, widest)), peaks, unresolved)


def _refit(
    model: Model, draws: Weighted, proposal: Mixture, start: Mixture, count: int, rng: np.random.Generator
) -> Steps[Mixture]:
    """Resample, move the copies apart, and fit a mixture to where they went."""
    # Clipping the largest weights keeps a few lucky draws from taking over.
    clipped = 8 if draws.efficiency > 0.05 else 30 + 5 * len(model.names)
    ceiling = np.sort(draws.log_weights[np.isfinite(draws.log_weights)])[-clipped:][0]
    cloud = draws.cloud.take(resample(np.minimum(draws.log_weights, ceiling), count, rng))
    visited = [cloud.points]
    if draws.efficiency < 0.3:
        for _ in range(4 if draws.efficiency > 0.05 else 16):
            cloud = differential_move(model, independence_move(model, cloud, proposal, rng), cloud.points, rng)
            cloud = differential_move(model, cloud, cloud.points, rng)
            visited.append(cloud.points)
            yield Progress()
    points = np.stack(visited[-1:] + visited[len(visited) // 2 : -1 : 16], axis=1).reshape(-1, len(model.names))
    return (yield from fit_mixture(points, rng, start=start, patience=int(draws.efficiency < 0.3)))


def _diagnostics(search: Search, draws: Weighted) -> tuple[Diagnostic, ...]:
    hits = int((search.peaks.values > search.peaks.values.max() - 0.5).sum())
    excess = search.rough_ln_z - draws.ln_z
    advice = "A peak may have been missed. Narrow the priors, or repeat with new seeds and compare."
    return (
        Diagnostic(
            "Climbs that reach the top",
            hits,
            (hits >= 3 or abs(excess) < 1) and excess < 3,
            "Several independent climbs should find the highest peak, or else tempering should find the same mass.",
            advice,
            kind="climbs",
        ),
        Diagnostic(
            "Parameters too rough to scan",
            len(search.unresolved),
            not search.unresolved,
            "Scans along each parameter should resolve every peak.",
            f"The likelihood has more peaks along {listing(search.unresolved)} than can be searched. "
            "Narrow that prior.",
            kind="roughness",
        ),
    )


def explore_once(model: Model, effort: int, rng: np.random.Generator) -> Steps[Exploration]:
    search = yield from _search(model, effort, rng)
    fitted = Mixture.around(search.particles)
    laplace = search.modes.mixture if search.modes else fitted
    # Laplace masses can be far out, so light modes keep a generous share.
    laplace = Mixture.of(laplace.weights + 0.3 * laplace.weights**0.3 / (laplace.weights**0.3).sum(), *laplace[1:3])
    proposal, count = laplace.joined(fitted, 0.15), budget(model, 16384, effort)
    fitted, earlier = proposal, 0.0
    for done in range(8):
        yield Progress(stage="Fitting a proposal")
        draws = yield from importance_sample(model, proposal, count, rng)
        even = draws.largest_share < max(0.002, 16 / count)
        stalled = done > 1 and 0.3 < draws.efficiency < 1.1 * earlier
        if (even and (draws.efficiency > GOOD_EFFICIENCY or stalled)) or done == 7 or not draws.efficiency:
            break
        particles = max(count // 4, 32 * len(model.names))
        fitted = yield from _refit(
            model, draws, proposal, fitted.joined(laplace, 0.05) if done == 1 else fitted, particles, rng
        )
        proposal, earlier = fitted.joined(laplace, 0.1), draws.efficiency
    return Exploration(proposal, draws, search.modes, _diagnostics(search, draws))


def explore(model: Model, rng: np.random.Generator, first: Exploration | None = None) -> Steps[Exploration]:
    """Try harder until the result looks healthy."""
    result = first or (yield from explore_once(model, 1, rng))
    for effort in (2, 4):
        if result.healthy or result.draws.efficiency < 0.002 * (effort - 2):
            break
        again = yield from explore_once(model, effort, rng)
        # Finding clearly more mass trumps a tidier look.
        lost_mass = again.draws.ln_z < result.draws.ln_z - 5 * result.draws.error - 0.1
        result = result if lost_mass else again
    return result


def first_estimate(model: Model, count: int, rng: np.random.Generator) -> Steps[Estimate]:
    """In whichever coordinates suit the model. The posterior has `count` draws, for a sampler to start from.

    The state is the proposal, and many more `draws` to hold a chain against.
    """
    first, chosen = (yield from explore_once(model, 1, rng)), model
    if first.draws.efficiency < 0.3 and (centred := model.centred()):
        other = yield from explore_once(centred, 1, rng)
        if other.draws.efficiency > first.draws.efficiency:
            first, chosen = other, centred
    found = yield from explore(chosen, rng, first)
    if not np.isfinite(found.draws.ln_z):
        raise InputError(
            "The likelihood is zero almost everywhere, and its peak could not be sampled. Narrow the priors."
        )
    weighted = found.draws
    starts = weighted.cloud.points[rng.permutation(resample(weighted.log_weights, count, rng))]
    draws = weighted.cloud.points[resample(weighted.log_weights, KEPT_DRAWS, rng)]
    size = min(weighted.efficiency * len(weighted.log_weights), KEPT_DRAWS)
    return Estimate(
        weighted.ln_z,
        weighted.error,
        diagnostics=found.diagnostics,
        posterior=starts,
        state=found.proposal.arrays() | {"draws": draws},
        values={"centred": chosen is not model, "effective draws": size},
    )
