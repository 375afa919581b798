"""Calls an estimator, and turns its estimate and every check into a result with a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ashwood.api import Chain, Diagnostic, Estimate, EvidenceData, Matrix, Notice, Steps
from ashwood.engine.registry import isolation
from ashwood.engine.registry.contract import notices_in
from ashwood.engine.registry.hosting import PluginItem
from ashwood.records.results import EvidenceResult, summary_of, warning_of
from ashwood.records.session import Status

KEPT_DRAWS, SUMMARISED_DRAWS = 4000, 30_000


def estimate(estimator: PluginItem, data: EvidenceData, options: dict[str, Any]) -> Steps[Estimate]:
    chain = data.chain
    shared = [chain.points, chain.log_density, chain.chain, chain.weights, *chain.proposal.values()] if chain else []
    for array in (*shared, *data.state.values()):
        if array is not None:
            array.flags.writeable = False
    return isolation.call(estimator, data, {item.name: options[item.name] for item in estimator.options})


def thinned(chain: Chain) -> Matrix:
    """Equally weighted draws, spread over the whole chain."""
    weights = np.ones(len(chain.points)) if chain.weights is None else chain.weights
    count, cumulative = min(len(weights), SUMMARISED_DRAWS), np.cumsum(weights)
    found: Matrix = chain.points[np.searchsorted(cumulative, (np.arange(count) + 0.5) / count * cumulative[-1])]
    return found


def status(chain_checks: Sequence[Diagnostic]) -> Status:
    return "converged" if all(check.passed for check in chain_checks) else "limit"


def no_estimate(**details: Any) -> EvidenceResult:
    return EvidenceResult(np.nan, np.nan, (np.nan, np.nan), "refused", **details)


def judge(
    found: Estimate,
    checks: Sequence[Diagnostic],
    names: tuple[str, ...],
    draws: Matrix | None,
    to_parameters: Callable[[Matrix], Matrix],
    **details: Any,
) -> tuple[EvidenceResult, tuple[Notice, ...]]:
    """The result and its warnings. `checks` are the host's own, and `draws` are in free coordinates."""
    if not np.isfinite([found.ln_z, found.error]).all():
        return no_estimate(), (Notice("no_finite_estimate"),)
    diagnostics = tuple(
        replace(item, value=float(item.value), passed=bool(item.passed)) for item in (*found.diagnostics, *checks)
    )
    failed = [item for item in diagnostics if not item.passed and not item.advisory]
    summary = posterior = None
    if draws is not None and len(draws):
        values = to_parameters(draws)
        summary = summary_of(values)
        posterior = values[:: len(values) // KEPT_DRAWS + 1].copy()
    result = EvidenceResult(
        found.ln_z,
        found.error,
        found.error_range or (found.error, found.error),
        "doubtful" if failed else "reliable",
        diagnostics,
        names,
        summary,
        posterior,
        target=None if found.target is None else to_parameters(found.target),
        per_chain=found.per_chain,
        state=found.state,
        values=found.values,
        curves=found.curves,
        **details,
    )
    return result, (*map(warning_of, failed), *notices_in(found))
