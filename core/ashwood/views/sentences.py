"""The plain sentence that opens a result: what was found, and whether to trust it."""

from collections.abc import Sequence

import numpy as np

from ashwood.api import Table, Truth, listing
from ashwood.records.results import RegressionResult
from ashwood.records.session import Run
from ashwood.views.comparison import Compared, model_name

ENDINGS = {
    "stalled": "The solver stalled far from the answer",
    "limit": "The solver reached its iteration limit before it converged",
    "cycling": "The solver is cycling between answers",
    "diverged": "The solver diverged",
}


def with_error(value: float, error: float) -> str:
    """To two figures of the error, or one where it is tiny."""
    if not error > 0:
        return f"{value:.6f}"
    places = int(np.clip(1 - np.floor(np.log10(error)), 0, 4 if error > 1e-4 else 6))
    return f"{value:.{places}f} ± {error:.{places}f}"


def _findings(result: RegressionResult) -> str:
    if not (p := len(result.mean)):
        return "This copy hides every predictor"
    if not np.isnan(result.pip).all():
        clear, test = np.flatnonzero(result.pip > 0.9), "very likely (above 90%) to matter"
    elif not np.isnan(result.lfsr).all():
        clear, test = np.flatnonzero(result.lfsr < 0.05), "clear in sign (lfsr under 0.05)"
    else:
        return (
            f"{np.count_nonzero(result.mean):,} of {p:,} coefficients are not zero; this solver does not say "
            "which matter"
        )
    clear = clear[np.argsort(-np.abs(result.mean * result.scales)[clear])]
    groups = sum(not set(members) & set(clear.tolist()) for members in result.credible_sets)
    lie = f"{groups} {'further ' * bool(len(clear))}effect{'s lie' if groups > 1 else ' lies'}"
    more = f"; {lie} among columns that the data cannot tell apart" * bool(groups)
    if not len(clear):
        return f"No single predictor of {p:,} is {test}{more}"
    return (
        f"{len(clear):,} of {p:,} predictors {'is' if len(clear) == 1 else 'are'} {test}: "
        f"{listing([result.names[j] for j in clear], 5)}{more}"
    )


def true_ln_z(run: Run, truth: Truth | None) -> float:
    model = run.request.model
    return truth.ln_z.get(model.text, np.nan) if truth and model and run.request.prior_width == 1 else np.nan


def headline(run: Run, truth: Truth | None = None) -> str:
    if run.status == "running":
        return "Running…"
    if run.status in ("stopped", "failed"):
        return "Stopped before it had a result." if run.status == "stopped" else "The run failed."
    if result := run.regression:
        if run.status != "converged":
            return f"{ENDINGS[run.status]}, so do not trust these coefficients."
        held_out = f" ({cv.variance_explained:.0%} in held-out rows)" if (cv := result.cross_validation) else ""
        return (
            f"{_findings(result)}. The fit converged and explains {result.variance_explained:.0%} of the "
            f"variance{held_out}."
        )
    if run.evidence is None or run.evidence.verdict == "refused":
        return "No evidence can be given."
    found, known = run.evidence, true_ln_z(run, truth)
    trust = "which passed every check" if run.trusted else "which is doubtful"
    sentence = f"ln Z = {with_error(found.ln_z, found.error)}, {trust if found.error else 'which is exact'}."
    if np.isnan(known) or not found.error:
        return sentence
    return (
        f"{sentence} The true value is {known:.4f}, {abs(found.ln_z - known) / found.error:.1f} standard errors away."
    )


def comparison_headline(rows: Sequence[Compared]) -> str:
    """Empty unless the rows hold a comparison."""
    rows = [row for row in rows if row.probability >= 0]
    groups = [row for row in rows if row.words.endswith("Highest evidence")]
    if len(groups) > 1 and len({row.run.request.prior_width for row in rows}) > 1:
        winners = list(dict.fromkeys(model_name(row.run) for row in groups))
        ranking = (
            f"{winners[0]} has the highest evidence at every prior width."
            if len(winners) == 1
            else f"The ranking depends on the priors' width: {listing(winners)} each lead somewhere."
        )
        return ranking + " Some of the estimates are doubtful." * any(not row.run.trusted for row in rows)
    if len(groups) != 1:
        return ""
    best, second = sorted(rows, key=lambda row: -row.probability)[:2]
    ln_b = with_error(best.result.ln_z - second.result.ln_z, float(np.hypot(best.result.error, second.result.error)))
    chance = "above 99.99%" if best.probability > 0.9999 else f"{best.probability:.2%}"
    trust = (
        "Every estimate passed its checks." if all(row.run.trusted for row in rows) else "The comparison is doubtful."
    )
    return (
        f"{model_name(best.run)} is the most probable model ({chance}), with a ln Bayes factor of {ln_b} over "
        f"{model_name(second.run)}. {trust}"
    )


def how_it_was_read(table: Table) -> str:
    size, settings = f"{table.rows:,} rows, {len(table.names):,} columns.", table.settings
    if settings is None or settings.header_row is None:
        return size
    header = f"names on line {settings.header_row}" if settings.header_row else "no line of names"
    parts = [f"separator {settings.separator}", f"decimal {settings.decimal}", f"encoding {settings.encoding}"]
    parts = [*([f"sheet {settings.sheet}"] if table.sheets else parts), header, *["a row of units"] * bool(table.units)]
    return f"{size} Read with {', '.join(parts)}."
