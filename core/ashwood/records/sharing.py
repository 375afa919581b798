"""Sessions for colleagues: merging, and copies without the data."""

from dataclasses import replace

from ashwood.api import Curve
from ashwood.records.session import BEFORE_IDS, Run, Session


def merged(ours: Session, theirs: Session) -> Session:
    """Add whatever we lack. Ids are unique, so an item in both is the same item, and our version stays."""
    tables = ours.tables | {
        key: data
        for key, data in theirs.tables.items()
        if key not in ours.tables or (ours.tables[key].table is None and data.table is not None)
    }
    notes = ours.notes if theirs.notes in ours.notes else f"{ours.notes}\n\n{theirs.notes}".strip()
    return Session(
        tables,
        ours.models | theirs.models | ours.models,
        ours.runs | theirs.runs | ours.runs,
        theirs.prior_odds | ours.prior_odds,
        theirs.truths | ours.truths,
        notes,
    )


def _run_without_data(run: Run) -> Run:
    run = replace(run, warnings=tuple(warning.partition(BEFORE_IDS)[0] for warning in run.warnings))
    if not run.request.is_regression:
        return replace(run, evidence=run.evidence and replace(run.evidence, predictive=None))

    def safe(curves: dict[str, Curve]) -> dict[str, Curve]:
        """A solver's own curve could hold anything, so only histories of a single number stay."""
        return {name: curve for name, curve in curves.items() if curve.x_label == "Iteration"}

    result = run.regression
    result = result and replace(result, observed=None, prediction=None, curves=safe(result.curves))
    return replace(run, regression=result, trace=replace(run.trace, curves=safe(run.trace.curves)))


def without_data(session: Session) -> Session:
    """Leave out every per-row value. Failed runs go too, since their messages may quote cells."""
    tables = {
        key: replace(data, table=None, stripped_genome=data.genome, truth=data.truth and replace(data.truth, mean=None))
        for key, data in session.tables.items()
    }
    runs = {key: _run_without_data(run) for key, run in session.runs.items() if run.status != "failed"}
    return replace(session, tables=tables, runs=runs)
