"""Has a sampler draw a chain that is long enough. It depends only on the model, the options and the seed."""

import numpy as np

from ashwood.api import Chain, Diagnostic, InputError, Progress, Samples, SamplingData, Steps
from ashwood.engine.evidence.options import DEFAULT_SAMPLER, chain_options, sampler_options
from ashwood.engine.evidence.starting import Start
from ashwood.engine.execution.job import Job
from ashwood.engine.execution.recorder import Recorder
from ashwood.engine.registry import isolation
from ashwood.engine.registry.hosting import PluginItem
from ashwood.records.results import StoredChain
from ashwood.system.memory import check_memory
from ashwood_algorithms.evidence.checks.chains import blocks_of, budget
from ashwood_algorithms.evidence.checks.coverage import coverage, returns
from ashwood_algorithms.evidence.checks.mixing import Mixing, mixing

FIRST_STEPS, MOST_STEPS, MOST_CELLS = 192, 3072, 2**24
MOST_BURN_IN = 100
LEAST_CHAINS = 8  # An error comes from the scatter between chains, so fewer are cut into blocks.


def _drawn(job: Job, sampler: PluginItem, data: SamplingData) -> Steps[Samples]:
    for array in (data.starts, *data.proposal.values(), *(vars(data.earlier).values() if data.earlier else ())):
        array.flags.writeable = False
    yield Progress(stage="Sampling")
    found: Samples = yield from isolation.call(sampler, data, sampler_options(job.method, sampler, job.request.options))
    return found


def sample(job: Job, sampler: PluginItem, start: Start, recorder: Recorder) -> Steps[tuple[StoredChain, Mixing]]:
    """Take as many steps as the options say, or else double them until the chain is worth what the estimator wants."""
    model, given, longest = start.model, chain_options(job.method, job.request.options), start.samples
    steps = given.steps or FIRST_STEPS + (given.burn_in or 0)
    most = min(budget(model, MOST_STEPS), MOST_CELLS // start.points.size) + (given.burn_in or 0)
    if given.burn_in is not None and steps < given.burn_in + 4:
        raise InputError(f"A burn-in of {given.burn_in:,} leaves too little of {steps:,} steps.")
    check_memory(32 * start.points.size * steps, f"A chain of {steps:,} steps", "Use fewer steps or walkers.")
    while True:
        burn_in = min(steps // 4, MOST_BURN_IN) if given.burn_in is None else given.burn_in
        if longest and len(longest.points) == steps:
            drawn = longest
        else:
            data = SamplingData(model, start.points, steps, burn_in, job.request.seed, start.proposal, longest)
            drawn = yield from _drawn(job, sampler, data)
            longest = longest if longest and len(longest.points) > steps else drawn
        yield Progress(stage="Checking the chain")
        mixed = mixing(drawn.points[burn_in:])
        is_large = mixed.effective_size >= budget(model, job.method.effective_draws)
        if given.steps or (is_large and all(check.passed for check in mixed.diagnostics())) or 2 * steps > most:
            break
        steps *= 2
    recorder.show_chain(drawn.points)
    assert drawn.log_density is not None
    check = start.ln_z, start.error, start.diagnostics
    stored = StoredChain(
        drawn.points, drawn.log_density, burn_in, start.proposal, model.program.centred, *check, sampler.id
    )
    return stored, mixed


def checks_of(stored: StoredChain, mixed: Mixing, start: Start) -> tuple[Diagnostic, ...]:
    """The default sampler is a Markov chain that jumps between all the peaks found. Any other must show as much."""
    if stored.sampler == DEFAULT_SAMPLER:
        return mixed.diagnostics()
    assert start.explored
    draws = stored.points[stored.burn_in :]
    return *mixed.diagnostics(), returns(draws), coverage(draws, mixed.effective_size, *start.explored)


def after_burn_in(stored: StoredChain, mixed: Mixing) -> Chain:
    points, log_density = stored.points[stored.burn_in :], stored.log_density[stored.burn_in :]
    steps, walkers, dimension = points.shape
    chain = np.repeat(np.arange(walkers), steps)
    if walkers < LEAST_CHAINS:
        chain = blocks_of(chain, mixed.time)
    flat = points.swapaxes(0, 1).reshape(-1, dimension)
    return Chain(flat, log_density.T.ravel(), chain, None, mixed.effective_size, stored.proposal)
