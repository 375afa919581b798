"""What an evidence or a comparison says, and whether to trust it."""

from collections.abc import Sequence

import numpy as np

from ashwood.api import Truth, listing
from ashwood.records.problems import model_of, prior_width_of
from ashwood.records.results import EvidenceResult
from ashwood.records.session import Run
from ashwood.views.comparison import Compared, Standing, model_name
from ashwood.wording import sentence

STRENGTHS = ((5, "strongly"), (2.5, "moderately"), (1, "weakly"))  # Of ln B, after Trotta (2008).
STANDINGS: dict[Standing, str] = {
    "refused": "Not compared: it has no estimate",
    "unconfirmed": "Not compared: its normalisation is not confirmed",
    "alone": "",
    "other_observations": "Not compared: the other models were fitted to different observations",
    "highest": "Highest evidence",
    "repeated": "Another estimate for the same model",
}


def with_error(value: float, error: float) -> str:
    """To two figures of the error, or one where it is tiny."""
    if not error > 0:
        return f"{value:.6f}"
    places = int(np.clip(1 - np.floor(np.log10(error)), 0, 4 if error > 1e-4 else 6))
    return f"{value:.{places}f} ± {error:.{places}f}"


def true_ln_z(run: Run, truth: Truth | None) -> float:
    model = model_of(run.problem)
    return truth.ln_z.get(model.text, np.nan) if truth and model and prior_width_of(run.problem) == 1 else np.nan


def evidence_headline(run: Run, found: EvidenceResult, truth: Truth | None) -> str:
    if found.verdict == "refused":
        return "No evidence can be given."
    known = true_ln_z(run, truth)
    trust = "which passed every check" if run.trusted else "which is doubtful"
    estimate = f"ln Z = {with_error(found.ln_z, found.error)}, {trust if found.error else 'which is exact'}."
    if np.isnan(known) or not found.error:
        return estimate
    return (
        f"{estimate} The true value is {known:.4f}, {abs(found.ln_z - known) / found.error:.1f} standard errors away."
    )


def _how_far_behind(row: Compared, best: str) -> str:
    if abs(row.ln_bayes_factor) <= 2 * row.error:
        return f"Cannot be told from {best}, within the errors"
    strength = next((word for least, word in STRENGTHS if -row.ln_bayes_factor >= least), None)
    return f"{best} is {strength} favoured over this" if strength else f"{best} is ahead, but not decisively"


def in_words(row: Compared) -> str:
    words = (
        _how_far_behind(row, model_name(row.best)) if row.best and row.standing == "behind" else STANDINGS[row.standing]
    )
    return f"Doubtful: {words}" if row.is_doubtful else words


def comparison_headline(rows: Sequence[Compared]) -> str:
    """Empty unless the rows hold a comparison."""
    rows = [row for row in rows if row.probability >= 0]
    groups = [row for row in rows if row.standing == "highest"]
    if len(groups) > 1 and len({row.prior_width for row in rows}) > 1:
        winners = list(dict.fromkeys(model_name(row.run) for row in groups))
        ranking = (
            f"{winners[0]} has the highest evidence at every prior width."
            if len(winners) == 1
            else f"The ranking depends on the priors' width: {listing(winners)} each lead somewhere."
        )
        return ranking if all(row.run.trusted for row in rows) else f"{ranking} Some of the estimates are doubtful."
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


def comparison_warnings(rows: Sequence[Compared]) -> list[str]:
    return list(dict.fromkeys(sentence(warning) for row in rows for warning in row.warnings))
