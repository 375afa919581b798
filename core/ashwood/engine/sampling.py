"""Finds a model's posterior and samples it. A chain depends only on the model, the seed and the walkers."""

from dataclasses import replace
from typing import Any

import numpy as np

from ashwood.api import Chain, InputError, Progress, Steps
from ashwood.models.compiled import CompiledModel
from ashwood.records.results import StoredChain
from ashwood.storage.limits import check_memory
from ashwood_algorithms.evidence import ensemble
from ashwood_algorithms.evidence.mixing import Mixing, mixing
from ashwood_algorithms.evidence.mixture import Mixture
from ashwood_algorithms.evidence.moves import resample
from ashwood_algorithms.evidence.survey import budget, survey, survey_once

FIRST_STEPS, MOST_STEPS, MOST_CELLS = 192, 3072, 2**24
MOST_BURN_IN = 100


def walker_count(model: CompiledModel, options: dict[str, Any]) -> int:
    return int(options.get("walkers") or (64 if model.cost > 5000 else 128))


def explore(model: CompiledModel, walkers: int, seed: int) -> Steps[tuple[CompiledModel, StoredChain]]:
    """The model in the coordinates that suit it, and a chain of one step from where its posterior lies."""
    rng = np.random.default_rng([seed, 0])
    first = yield from survey_once(model, 1, rng)
    if first.draws.efficiency < 0.3 and (centred := model.centred()):
        other = yield from survey_once(centred, 1, rng)
        model, first = (centred, other) if other.draws.efficiency > first.draws.efficiency else (model, first)
    found = yield from survey(model, rng, first)
    if not np.isfinite(found.draws.ln_z):
        raise InputError(
            "The likelihood is zero almost everywhere, and its peak could not be sampled. Narrow the priors."
        )
    starts = found.draws.cloud.points[rng.permutation(resample(found.draws.log_weights, walkers, rng))]
    checks = found.draws.ln_z, found.draws.error, found.diagnostics
    points, log_density = ensemble.begin(model, starts)
    return model, StoredChain(points, log_density, 0, found.proposal.arrays(), model.program.centred, *checks)


def sample(
    model: CompiledModel, chain: StoredChain, options: dict[str, Any], wanted: int, seed: int
) -> Steps[tuple[StoredChain, Mixing]]:
    """Take as many steps as the options say, or else double them until the chain is worth `wanted` draws."""
    walk, proposal = ensemble.Walk(chain.points, chain.log_density), Mixture.of(**chain.proposal)
    given_steps, given_burn_in, per_step = options.get("steps"), options.get("burn_in"), chain.points[0].size
    steps = given_steps or FIRST_STEPS + (given_burn_in or 0)
    most = min(budget(model, MOST_STEPS), MOST_CELLS // per_step) + (given_burn_in or 0)
    if given_burn_in is not None and steps < given_burn_in + 4:
        raise InputError(f"A burn-in of {given_burn_in:,} leaves too little of {steps:,} steps.")
    check_memory(32 * per_step * steps, f"A chain of {steps:,} steps", "Use fewer steps or walkers.")
    while True:
        if steps > len(walk.points):
            walk = yield from ensemble.extend(model, proposal, walk, steps, seed)
        burn_in = min(steps // 4, MOST_BURN_IN) if given_burn_in is None else given_burn_in
        yield Progress(stage="Checking the chain")
        mixed = mixing(walk.points[burn_in:steps])
        enough = mixed.effective_size >= budget(model, wanted) and all(check.passed for check in mixed.diagnostics())
        if given_steps or enough or 2 * steps > most:
            break
        steps *= 2
    if steps < len(walk.points):
        walk = ensemble.Walk(walk.points[:steps], walk.log_density[:steps])
    return replace(chain, points=walk.points, log_density=walk.log_density, burn_in=burn_in), mixed


def after_burn_in(chain: StoredChain, mixed: Mixing) -> Chain:
    points, log_density = chain.points[chain.burn_in :], chain.log_density[chain.burn_in :]
    steps, walkers, dimension = points.shape
    grouped = points.swapaxes(0, 1).reshape(-1, dimension), log_density.T.ravel(), np.repeat(np.arange(walkers), steps)
    return Chain(*grouped, None, mixed.effective_size, chain.proposal)
