"""Bayes factors and model probabilities."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from ashwood.api import Notice
from ashwood.records.problems import ChainProblem, model_of, prior_width_of, subject_of
from ashwood.records.results import EvidenceResult
from ashwood.records.session import Run

type Standing = Literal[
    "refused",  # It has no estimate.
    "unconfirmed",  # Its normalisation is not confirmed.
    "alone",  # There is no other model.
    "other_observations",  # The other models explain something else.
    "highest",
    "behind",
    "repeated",  # Its model counts by another estimate.
]


class Compared(NamedTuple):
    run: Run
    result: EvidenceResult
    standing: Standing = "alone"
    best: Run | None = None  # The run with the highest evidence among those that it was compared with.
    ln_bayes_factor: float = np.nan  # Against that.
    error: float = np.nan
    probability: float = np.nan
    is_doubtful: bool = False
    warnings: tuple[Notice, ...] = ()

    @property
    def prior_width(self) -> float:
        return prior_width_of(self.run.problem)

    @property
    def is_imported(self) -> bool:
        return isinstance(self.run.problem, ChainProblem)


def model_name(run: Run) -> str:
    """Draws have no model, so the run's name stands for one, without its estimator."""
    model = model_of(run.problem)
    return model.name if model else run.name.rpartition(": ")[0] or run.name


def _same_observations(one: Compared, other: Compared) -> bool:
    if one.prior_width != other.prior_width:
        return False
    if one.is_imported or other.is_imported:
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


def _leaders(group: list[Compared]) -> list[Compared]:
    """Each model counts once, by its most trustworthy estimate."""
    leaders = {}
    for row in sorted(group, key=lambda row: (row.run.trusted, -row.result.error)):
        model = model_of(row.run.problem)
        leaders[subject_of(row.run.problem), model.text if model else ""] = row
    return list(leaders.values())


def _within(group: list[Compared], leaders: list[Compared], odds: Mapping[str, float]) -> Iterator[Compared]:
    best = max(leaders, key=lambda row: row.result.ln_z)
    weights = {
        row.run.id: odds.get(subject_of(row.run.problem), 1.0) * np.exp(row.result.ln_z - best.result.ln_z)
        for row in leaders
    }
    warnings = []
    if doubted := [model_name(row.run) for row in leaders if not row.run.trusted]:
        warnings.append(Notice("doubtful_comparison", {"models": ", ".join(doubted)}))
    if any(row.is_imported for row in group):
        warnings.append(Notice("observations_unknown"))
    for row in group:
        yield row._replace(
            standing="highest" if row is best else "behind" if row.run.id in weights else "repeated",
            best=best.run,
            ln_bayes_factor=row.result.ln_z - best.result.ln_z,
            error=0.0 if row is best else float(np.hypot(row.result.error, best.result.error)),
            probability=weights.get(row.run.id, np.nan) / sum(weights.values()),
            is_doubtful=bool(doubted) or not row.run.trusted,
            warnings=tuple(warnings),
        )


def compare(runs: Iterable[Run], odds: Mapping[str, float]) -> list[Compared]:
    """One row for each run that has an evidence result, in the order given."""
    rows = {run.id: Compared(run, run.result) for run in runs if isinstance(run.result, EvidenceResult)}
    groups: list[list[Compared]] = []
    for key, row in rows.items():
        if row.result.verdict == "refused":
            rows[key] = row._replace(standing="refused")
        elif not row.result.normalized:
            rows[key] = row._replace(standing="unconfirmed")
        elif group := next((group for group in groups if all(_same_observations(row, other) for other in group)), None):
            group.append(row)
        else:
            groups.append([row])
    for group in groups:
        if len(leaders := _leaders(group)) > 1:
            rows |= {row.run.id: row for row in _within(group, leaders, odds)}
        elif sum(other[0].prior_width == group[0].prior_width for other in groups) > 1:
            apart = (Notice("other_observations"),)
            rows |= {row.run.id: row._replace(standing="other_observations", warnings=apart) for row in group}
    return list(rows.values())
