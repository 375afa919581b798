"""The evidence from draws that were sampled elsewhere, once their log posterior has been tested."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ashwood.api import Chain, ChainReading, Diagnostic, EvidenceData, Matrix, Notice, Progress, Steps, Vector, listing
from ashwood.engine.evidence import verdicts
from ashwood.engine.evidence.draws import FACTORS, Draws, TooFewDrawsError, read_draws
from ashwood.engine.evidence.readings import assurances, corrected_log_posterior, declared_bounds
from ashwood.engine.execution.job import Conclusion, Job
from ashwood.engine.execution.recorder import Recorder
from ashwood.engine.registry.plugins import built_in_item
from ashwood.records.problems import ChainProblem
from ashwood.records.results import EvidenceResult
from ashwood.tables.notes import notices_of
from ashwood_algorithms.evidence.checks.agreement import agreement, chain_levels
from ashwood_algorithms.evidence.checks.chains import rows_of, stacked
from ashwood_algorithms.evidence.checks.density_test import Mismatch, MomentTest, unexplained_shares
from ashwood_algorithms.evidence.checks.edges import find_edges
from ashwood_algorithms.evidence.checks.mixing import LEAST_EFFECTIVE

NARROW_TARGET = "ashwood.narrow-target"
R_HAT_LIMIT = 1.05
MENDED = 3  # The mismatch under which a slip of sign or factor explains the draws.
DERIVED, NEARLY_DERIVED = 1e-9, 0.02  # Of a column's variance, left by the others.
SLIPS = {
    -1: "the wrong sign",
    2: "half its true size",
    0.5: "twice its true size",
    -0.5: "the wrong sign and twice its size",
    -2: "the wrong sign and half its size",
}


class _Cause(NamedTuple):
    advice: str
    suggested: dict[str, Any]  # Changes to the reading.


def _refused(reason: Notice, suggested: dict[str, Any]) -> Conclusion:
    return Conclusion("converged", (reason,), verdicts.no_estimate(suggested=suggested))


def _wrong_factor(reading: ChainReading, slope: float, factor: float) -> Conclusion:
    stored_as = next((key for key, value in FACTORS.items() if value == factor * FACTORS[reading.stored_as]), None)
    reason = (
        f"The log posterior, as read from {reading.log_posterior}, has {SLIPS[factor]}: the draws' own log "
        f"density has slope {slope:.2f} on it, not 1."
    )
    fix = f" That column seems to hold {stored_as}: use --stored-as={stored_as}." if stored_as else ""
    notice = Notice("wrong_factor", {"factor": factor, "slope": slope}, reason + fix)
    return _refused(notice, {"stored_as": stored_as} if stored_as else {})


def _likely_cause(
    test: MomentTest, found: Mismatch, values: Matrix, reading: ChainReading, names: tuple[str, ...], shares: Vector
) -> _Cause:
    if found.score <= 1:
        return _Cause("", {})
    if shares.min() < NEARLY_DERIVED:
        name = names[int(np.argmin(shares))]
        others = tuple(other for other in names if other != name)
        return _Cause(f"{name} may be a derived column. Leave it out (--parameters).", {"parameters": others})
    if hidden := test.hidden_jacobian(values, found.score):
        name, high = names[hidden[0]], hidden[1]
        advice = f"It seems to hold the Jacobian of {name}. If so, use --bound {name}=0:{high:g} --jacobian yes."
        return _Cause(advice, {"bounds": reading.bounds | {name: (0.0, high)}, "jacobian": True})
    where = "" if found.parameter is None else f", most clearly along {names[found.parameter]}"
    causes = (
        "a missing prior term, the Jacobian of a transformed parameter, a derived or omitted column, or too "
        "short a burn-in"
    )
    return _Cause(f"The log posterior does not match the draws{where}. The usual causes are {causes}.", {})


def _density_checks(score: float, slope: float, advice: str) -> list[Diagnostic]:
    return [
        Diagnostic(
            "Mismatch with the draws",
            score,
            score <= 1,
            "The draws, reweighted by the log posterior, should reproduce a known density. It should be under 1.",
            advice,
            kind="mismatch",
        ),
        Diagnostic(
            "Slope",
            slope,
            0.7 < slope < 1.3,
            "Of the draws' own log density on the stored one. It is near 1 where the target fits well.",
            "Check the sign and any factor of two.",
            advisory=True,
            kind="slope",
        ),
    ]


def _mixing_checks(reading: ChainReading, draws: Draws) -> list[Diagnostic]:
    *ordered, size = draws.mixing.diagnostics(R_HAT_LIMIT)
    return [
        *([] if reading.nested else ordered),
        replace(size, value=draws.effective_size, passed=draws.effective_size >= LEAST_EFFECTIVE),
    ]


def _earlier_state(job: Job) -> dict[str, NDArray[Any]]:
    """What the same estimator kept from the same draws."""
    before = job.own_earlier_result
    return before.state if isinstance(before, EvidenceResult) else {}


def evidence_of_chain(job: Job, problem: ChainProblem, recorder: Recorder) -> Steps[Conclusion]:
    reading, table, seed = problem.reading, job.table, job.request.seed
    assert table
    yield Progress(stage="Reading the draws")
    try:
        draws = read_draws(table, reading)
    except TooFewDrawsError as error:
        return _refused(Notice("too_few_draws", text=str(error)), {})
    names, declared = draws.names, declared_bounds(table, reading, draws)
    log_posterior = corrected_log_posterior(reading, draws, declared)
    typical = verdicts.thinned(Chain(draws.values, log_posterior, draws.block, draws.weights))
    shares = unexplained_shares(typical)
    if derived := [name for name, share in zip(names, shares, strict=True) if share < DERIVED]:
        others = tuple(name for name in names if name not in derived)
        return _refused(Notice("derived_columns", {"columns": listing(derived)}), {"parameters": others})
    if not reading.nested:
        recorder.use_parameters(names, lambda values: values)
        recorder.show_chain(stacked(draws.values, draws.chain))

    edges, undeclared = find_edges(draws.values, typical, declared)
    points, log_slope = edges.to_free(draws.values)
    chain = Chain(points, log_posterior + log_slope, draws.block, draws.weights, draws.effective_size)
    narrow = yield from verdicts.estimate(
        built_in_item("estimator", NARROW_TARGET), EvidenceData(None, chain, seed), {}
    )
    assert narrow.target is not None

    yield Progress(stage="Testing the log posterior")
    proposal = dict(narrow.state)
    tested = rows_of(chain, rows := proposal.pop("rows"))
    test, stored = MomentTest(proposal, narrow.target, tested), draws.log_posterior[rows]
    slope, factor = test.slope(stored, log_slope[rows])
    if factor != 1 and test.mismatch(tested.log_density + (factor - 1) * stored).score < MENDED:
        return _wrong_factor(reading, slope, factor)
    mismatch = test.mismatch(tested.log_density)
    cause = _likely_cause(test, mismatch, draws.values[rows], reading, names, shares)

    data = EvidenceData(None, replace(chain, proposal=proposal), seed, _earlier_state(job))
    found = yield from verdicts.estimate(job.method, data, job.request.options)
    gap = agreement(found.ln_z, found.error, narrow.ln_z, narrow.error, "a narrower target")
    mixing_checks = _mixing_checks(reading, draws)
    checks = [
        *_density_checks(mismatch.score, slope, cause.advice),
        replace(
            gap, advice="The target may reach where the posterior is zero. Declare the bounds, or run a longer chain."
        ),
        *mixing_checks,
        *chain_levels(draws.chain, draws.log_posterior, draws.weights, draws.effective_size),
        *assurances(reading),
    ]
    values = found.values | {"burn-in share": draws.burn_in, "draws": len(points), "blocks": int(draws.block[-1]) + 1}
    result, warnings = verdicts.judge(
        replace(found, values=values),
        checks,
        names,
        edges.to_free(typical)[0],
        edges.to_values,
        normalized=reading.normalized,
        suggested=cause.suggested,
    )
    if undeclared:
        warnings += (Notice("undeclared_bound", {"parameters": listing([names[j] for j in undeclared])}),)
    return Conclusion(verdicts.status(mixing_checks), (*warnings, *notices_of(table)), result)
