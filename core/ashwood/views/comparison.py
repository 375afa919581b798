"""Bayes factors and model probabilities."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ashwood.records.results import EvidenceResult
from ashwood.records.session import Run

STRENGTHS = ((5, "strongly"), (2.5, "moderately"), (1, "weakly"))  # Of ln B, after Trotta (2008).


class Compared(NamedTuple):
    run: Run
    result: EvidenceResult
    words: str
    ln_bayes_factor: float = np.nan  # Against the model with the highest evidence.
    error: float = np.nan
    probability: float = np.nan
    warnings: tuple[str, ...] = ()


def model_name(run: Run) -> str:
    return run.request.model.name if run.request.model else run.name.rpartition(": ")[0] or run.name


def model_key(run: Run) -> str:
    """What prior odds are stored under."""
    return run.request.model.id if run.request.model else run.request.table


def _same_observations(one: Compared, other: Compared) -> bool:
    if one.run.request.prior_width != other.run.request.prior_width:
        return False
    if one.run.request.reading or other.run.request.reading:
        return True  # Draws do not say what was observed.
    if one.result.observations and other.result.observations:
        return one.result.observations == other.result.observations
    # A model that is written with loglik does not say what was observed, but it must at least use those columns.
    used = [set(row.result.columns) for row in (one, other)]
    shared = used[0] & used[1]
    return (
        one.result.rows == other.result.rows
        and {*one.result.observed, *other.result.observed} <= shared
        and bool(shared or not any(used))
    )


def _words(ln_b: float, error: float, best: str) -> str:
    if abs(ln_b) <= 2 * error:
        return f"Cannot be told from {best}, within the errors"
    strength = next((word for least, word in STRENGTHS if -ln_b >= least), None)
    return f"{best} is {strength} favoured over this" if strength else f"{best} is ahead, but not decisively"


def _within(group: list[Compared], odds: Mapping[str, float], alone: str) -> list[Compared]:
    # Each model counts once, by its most trustworthy estimate.
    ranked = sorted(group, key=lambda row: (row.run.trusted, -row.result.error))
    leaders = {
        (model_key(row.run), row.run.request.model and row.run.request.model.text): row for row in ranked
    }.values()
    if len(leaders) < 2:
        return [row._replace(words=alone, warnings=(f"{alone}.",) * bool(alone)) for row in group]
    best = max(leaders, key=lambda row: row.result.ln_z)
    weights = {
        row.run.id: odds.get(model_key(row.run), 1.0) * np.exp(row.result.ln_z - best.result.ln_z) for row in leaders
    }
    doubted = [model_name(row.run) for row in leaders if not row.run.trusted]
    unverified = any(row.run.request.reading for row in group)
    warnings = [f"The comparison is doubtful, because the estimate for {', '.join(doubted)} is."] * bool(doubted)
    warnings += [
        "An imported chain does not say what was observed: the comparison holds only if the data were the same."
    ] * unverified
    rows = []
    for row in group:
        ln_b, error = (
            row.result.ln_z - best.result.ln_z,
            float(np.hypot(row.result.error, best.result.error)) * (row is not best),
        )
        words = "Highest evidence" if row is best else _words(ln_b, error, model_name(best.run))
        if row.run.id not in weights:
            words = "Another estimate for the same model"
        words = f"Doubtful: {words}" if doubted or not row.run.trusted else words
        rows.append(
            Compared(
                row.run,
                row.result,
                words,
                ln_b,
                error,
                weights.get(row.run.id, np.nan) / sum(weights.values()),
                tuple(warnings),
            )
        )
    return rows


def compare(runs: Iterable[Run], odds: Mapping[str, float]) -> list[Compared]:
    """One row for each run that has an evidence result, in the order given."""
    rows = {run.id: Compared(run, run.evidence, "") for run in runs if run.evidence}
    groups: list[list[Compared]] = []
    for key, row in rows.items():
        if row.result.verdict == "refused" or not row.result.normalized:
            why = "it has no estimate" if row.result.verdict == "refused" else "its normalisation is not confirmed"
            rows[key] = row._replace(words=f"Not compared: {why}")
        elif group := next((group for group in groups if all(_same_observations(row, other) for other in group)), None):
            group.append(row)
        else:
            groups.append([row])
    for group in groups:
        rivals = sum(other[0].run.request.prior_width == group[0].run.request.prior_width for other in groups) > 1
        alone = "Not compared: the other models were fitted to different observations" * rivals
        rows |= {row.run.id: row for row in _within(group, odds, alone)}
    return list(rows.values())
