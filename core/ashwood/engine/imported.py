"""The evidence from draws that were sampled elsewhere, once their log posterior has been tested."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ashwood.api import (
    Chain,
    ChainReading,
    Diagnostic,
    EvidenceData,
    InputError,
    Matrix,
    Progress,
    Steps,
    Table,
    Vector,
    listing,
)
from ashwood.engine import verdicts
from ashwood.engine.draws import FACTORS, Draws, TooFewDrawsError, read_draws, stacked
from ashwood.engine.plugin_host import Offer
from ashwood.engine.trace import Recorder
from ashwood.records.names import column
from ashwood.records.requests import Request
from ashwood.records.session import Run
from ashwood_algorithms.evidence import fitness, harmonic
from ashwood_algorithms.evidence.edges import find_edges
from ashwood_algorithms.evidence.estimators import learn_target, log_target
from ashwood_algorithms.evidence.mixing import LEAST_EFFECTIVE
from ashwood_algorithms.evidence.survey import agreement

R_HAT_LIMIT = 1.05
MOST_SEPARATE_CHAINS = 32  # More are the walkers of one sampler.
TESTED_DRAWS = 60_000
DERIVED = 1e-9  # Of a column's variance, left by the others.
SLIPS = {
    -1: "the wrong sign",
    2: "half its true size",
    0.5: "twice its true size",
    -0.5: "the wrong sign and twice its size",
    -2: "the wrong sign and half its size",
}
UNCONFIRMED = (
    "ln Z is right only if no constant was dropped from the likelihood or the prior, and the draws cannot show that. "
    "Stan's ~ drops constants, and a prior that returns 0 inside a box drops the box's volume (give --bound and "
    "--box-prior to add it). Confirm with --normalized."
)
UNSTATED_JACOBIAN = (
    "This format's log posterior includes a Jacobian for each bounded parameter, and the file does not say which are "
    "bounded. Give their bounds (--bound NAME=LOW:HIGH), if there are any, and then --jacobian yes."
)


def _declared(table: Table, reading: ChainReading, draws: Draws) -> Matrix:
    bounds = {column(table, name): ends for name, ends in reading.bounds.items()}
    declared = np.array([bounds.get(name, (-np.inf, np.inf)) for name in draws.names], dtype=np.float64)
    extremes = draws.values.min(axis=0), draws.values.max(axis=0)
    for name, (low, high), least, most in zip(draws.names, declared, *extremes, strict=True):
        rounding = 1e-5 * max(abs(least), abs(most))
        if not low < high or least < low - rounding or most > high + rounding:
            raise InputError(
                f"The draws of {name} run from {least:g} to {most:g}, outside its bounds {low:g} to {high:g}."
            )
    return declared


def _log_jacobian(values: Vector, low: float, high: float) -> Vector:
    """Of the log or logit that Stan and PyMC sample a bounded parameter by."""
    distances = [np.maximum(gap, 1e-300) for gap in (values - low, high - values) if np.isfinite(gap[0])]
    total: Vector = np.log(distances).sum(axis=0) if distances else np.zeros(len(values))
    return total - (np.log(high - low) if len(distances) == 2 else 0)


def _corrected(reading: ChainReading, draws: Draws, declared: Matrix) -> Vector:
    log_posterior = draws.log_posterior
    if reading.jacobian:
        log_posterior = log_posterior - sum(
            _log_jacobian(x, *ends) for x, ends in zip(draws.values.T, declared, strict=True)
        )
    if reading.box_prior:
        if open_ended := [
            name for name, ends in zip(draws.names, declared, strict=True) if not np.isfinite(ends).all()
        ]:
            raise InputError(
                f"A box prior needs both bounds of every parameter (--bound NAME=LOW:HIGH): {listing(open_ended)}."
            )
        log_posterior = log_posterior - np.log(np.diff(declared)).sum()
    return log_posterior


def _derived(names: tuple[str, ...], typical: Matrix) -> tuple[list[str], Vector]:
    """Columns that are constant or follow from the others, and how nearly each column does."""
    distinct = np.unique(typical[:: len(typical) // 3000 + 1], axis=0)
    shares, varying = np.zeros(len(names)), np.ptp(distinct, axis=0) > 0
    if varying.any():
        shares[varying] = (
            fitness.unexplained_shares(distinct[:, varying])
            if len(distinct) > 4 * len(names) and len(names) <= 100
            else 1
        )
    return [name for name, share in zip(names, shares, strict=True) if share < DERIVED], shares


class _Cause(NamedTuple):
    advice: str
    suggested: dict[str, Any]


def _likely_cause(
    test: fitness.MomentTest,
    chain: Chain,
    values: Matrix,
    reading: ChainReading,
    names: tuple[str, ...],
    shares: Vector,
) -> _Cause:
    """`values` are the chain's draws as they were stored."""
    found = test.mismatch(chain.log_density)
    if shares.min() < 0.02 and (name := names[int(np.argmin(shares))]):
        others = tuple(other for other in names if other != name)
        return _Cause(f"{name} may be a derived column. Leave it out (--parameters).", {"parameters": others})
    suspects = np.flatnonzero(values.min(axis=0) > 0)[:30]
    trials = [(j, high) for j in suspects for high in (np.inf, 1.0) if values[:, j].max() < high]
    scores = [test.mismatch(chain.log_density - _log_jacobian(values[:, j], 0, high)).score for j, high in trials]
    if scores and min(scores) < min(1, 0.5 * found.score):
        j, high = trials[int(np.argmin(scores))]
        advice = (
            f"It seems to hold the Jacobian of {names[j]}. If so, use --bound {names[j]}=0:{high:g} --jacobian yes."
        )
        return _Cause(advice, {"bounds": reading.bounds | {names[j]: (0.0, high)}, "jacobian": True})
    where = "" if found.parameter is None else f", most clearly along {names[found.parameter]}"
    causes = (
        "a missing prior term, the Jacobian of a transformed parameter, a derived or omitted column, or too "
        "short a burn-in"
    )
    return _Cause(f"The log posterior does not match the draws{where}. The usual causes are {causes}.", {})


def _assurances(reading: ChainReading) -> list[Diagnostic]:
    checks = [
        Diagnostic(
            "Normalised",
            np.nan,
            reading.normalized,
            "Whether the log posterior is known to keep all its constants.",
            UNCONFIRMED,
        )
    ]
    if reading.jacobian is None:
        checks.append(
            Diagnostic(
                "Jacobian", np.nan, False, "Whether it is known which parameters were transformed.", UNSTATED_JACOBIAN
            )
        )
    return checks


def _level_checks(draws: Draws) -> list[Diagnostic]:
    """Chains that were put together may differ by a constant, which the draws themselves would not show."""
    if not 0 < draws.chain[-1] < MOST_SEPARATE_CHAINS:
        return []
    weights = np.ones(len(draws.chain)) if draws.weights is None else draws.weights
    totals = np.bincount(draws.chain, weights)
    means = np.bincount(draws.chain, weights * draws.log_posterior) / totals
    variance = np.average((draws.log_posterior - means[draws.chain]) ** 2, weights=weights)
    errors = np.sqrt(variance * totals.sum() / totals / draws.effective_size)
    gap, error = np.ptp(means), np.hypot(errors[means.argmin()], errors[means.argmax()])
    meaning = "Between the chains' mean log posteriors. Chains of one posterior have the same mean."
    advice = "These are not chains of one posterior, or some have not converged. Give each model's chain on its own."
    return [Diagnostic("Gap between the chains", gap, gap <= 6 * error + 1e-9, meaning, advice)]


def _mixing_checks(reading: ChainReading, draws: Draws) -> list[Diagnostic]:
    *ordered, size = draws.mixing.diagnostics(R_HAT_LIMIT)
    return [
        *([] if reading.nested else ordered),
        replace(size, value=draws.effective_size, passed=draws.effective_size >= LEAST_EFFECTIVE),
    ]


def evidence_from_draws(
    offer: Offer, request: Request, table: Table, recorder: Recorder, earlier: Run | None
) -> Steps[verdicts.Concluded]:
    reading = request.reading
    assert reading
    yield Progress(stage="Reading the draws")
    try:
        draws = read_draws(table, reading)
    except TooFewDrawsError as error:
        return verdicts.refused(str(error))
    names, declared = draws.names, _declared(table, reading, draws)
    log_posterior = _corrected(reading, draws, declared)
    typical = verdicts.thinned(Chain(draws.values, log_posterior, draws.block, draws.weights))
    derived, shares = _derived(names, typical)
    if derived:
        others = {"parameters": tuple(name for name in names if name not in derived)}
        reason = (
            f"{listing(derived)}: constant, or derived from the other columns, and so not a parameter. Leave it "
            "out (--parameters)."
        )
        return verdicts.refused(reason, suggested=others)
    if not reading.nested:
        recorder.use_parameters(names, lambda values: values)
        recorder.show_chain(stacked(draws.values, draws.chain))

    edges, undeclared = find_edges(draws.values, typical, declared)
    points, log_slope = edges.to_free(draws.values)
    chain = Chain(points, log_posterior + log_slope, draws.block, draws.weights, draws.effective_size)
    rng = np.random.default_rng([request.seed, 0])
    target, unseen = yield from learn_target(chain, 0.5, rng)
    yield Progress(stage="Testing the log posterior")
    rows = np.arange(len(points) - len(unseen.points), len(points), len(unseen.points) // TESTED_DRAWS + 1)
    tested = harmonic.part(chain, rows)
    slope, factor = fitness.best_factor(
        target.log_heavy_density(tested.points, share=1e-3) - log_slope[rows], draws.log_posterior[rows], tested.weights
    )
    test = fitness.MomentTest(target, tested, rng)
    if factor != 1 and test.mismatch(tested.log_density + (factor - 1) * draws.log_posterior[rows]).score < 3:
        stored_as = next((key for key, value in FACTORS.items() if value == factor * FACTORS[reading.stored_as]), None)
        reason = (
            f"The log posterior, as read from {reading.log_posterior}, has {SLIPS[factor]}: the draws' own log "
            f"density has slope {slope:.2f} on it, not 1."
        )
        fix = f" That column seems to hold {stored_as}: use --stored-as={stored_as}." if stored_as else ""
        return verdicts.refused(reason + fix, suggested={"stored_as": stored_as} if stored_as else {})
    score = test.mismatch(tested.log_density).score
    cause = _likely_cause(test, tested, draws.values[rows], reading, names, shares) if score > 1 else _Cause("", {})
    # A narrow target cannot reach past a constraint that no bound describes, so it checks the estimator's own.
    core = harmonic.statistics(
        (yield from log_target(target, tested, 0.5)) - tested.log_density, tested.chain, tested.weights
    )

    same = earlier and earlier.evidence and replace(earlier.request, options={}) == replace(request, options={})
    state = earlier.evidence.state if earlier and earlier.evidence and same else {}
    data = EvidenceData(None, replace(chain, proposal=target.arrays()), request.seed, state)
    found = yield from verdicts.estimate(offer, data, request.options)
    narrow = agreement(found.ln_z, found.error, -core.ln_rho, float(np.sqrt(core.variance)), "a narrower target")
    mixing_checks = _mixing_checks(reading, draws)
    checks = [
        Diagnostic(
            "Mismatch with the draws",
            score,
            score <= 1,
            "The draws, reweighted by the log posterior, should reproduce a known density. It should be under 1.",
            cause.advice,
        ),
        Diagnostic(
            "Slope",
            slope,
            0.7 < slope < 1.3,
            "Of the draws' own log density on the stored one. It is near 1 where the target fits well.",
            "Check the sign and any factor of two.",
            advisory=True,
        ),
        replace(
            narrow,
            advice="The target may reach where the posterior is zero. Declare the bounds, or run a longer chain.",
        ),
        *mixing_checks,
        *_level_checks(draws),
        *_assurances(reading),
    ]
    values = found.values | {"burn-in share": draws.burn_in, "draws": len(points), "blocks": int(draws.block[-1]) + 1}
    free = edges.to_free(typical)[0]
    ended = verdicts.conclude(
        replace(found, values=values),
        checks,
        names,
        free,
        edges.to_values,
        normalized=reading.normalized,
        suggested=cause.suggested,
    )
    pressed = [
        f"The draws of {listing([names[j] for j in undeclared])} end abruptly, which was taken as an undeclared bound."
    ] * bool(undeclared)
    return verdicts.Concluded(ended.result, (*ended.warnings, *pressed, *table.notes), verdicts.status(mixing_checks))
