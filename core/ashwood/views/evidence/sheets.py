"""The tables of evidence runs."""

from collections.abc import Iterator

import numpy as np

from ashwood.api import Matrix, Truth
from ashwood.records.problems import subject_of
from ashwood.records.results import EvidenceResult
from ashwood.views.comparison import model_name
from ashwood.views.evidence.sentences import comparison_warnings, in_words, true_ln_z
from ashwood.views.selection import RunSelection
from ashwood.views.sheets import (
    DISTANCE,
    ERROR,
    HIGH,
    ITS_ERROR,
    LOW,
    MEAN,
    SD,
    VALUE,
    Columns,
    Heading,
    Sheet,
    beside_truth,
    by_row,
    filled,
    warnings_of_each,
)

LN_Z = Heading("ln Z", "The log of the evidence: the likelihood averaged over the prior.", "exact")
VERDICT, RESULT = Heading("Verdict"), Heading("Result")
LN_BAYES_FACTOR = Heading(
    "ln Bayes factor", "Against the model with the highest evidence. Beyond -5 is strong evidence against."
)
PROBABILITY = Heading("Probability", "The chance of each model, if one of those compared is right.", "probability")
ODDS = Heading("Prior odds", "Your weight for each model before the data. Double-click to change it.")


def comparison_sheet(selection: RunSelection) -> Sheet | None:
    if not (compared := selection.compared):
        return None
    methods, widths = {row.run.request.method for row in compared}, {row.prior_width for row in compared}
    rows = []
    for row in compared:
        run, result = row.run, row.result
        truth = true_ln_z(run, selection.truth(run))
        is_uneven = not np.isclose(*result.error_range, rtol=0.02) and result.error > 0
        rows.append(
            {
                Heading("Model"): model_name(run),
                Heading("Estimator"): run.request.method if len(methods) > 1 else "",
                Heading("Prior width"): row.prior_width if len(widths) > 1 else np.nan,
                LN_Z: result.ln_z,
                ERROR: result.error,
                Heading("Below, above"): "-{:.2g}, +{:.2g}".format(*result.error_range) if is_uneven else "",
                VERDICT: result.verdict,
                Heading("Truth ln Z", digits="exact"): truth,
                DISTANCE: abs(result.ln_z - truth) / (result.error or np.nan),
                LN_BAYES_FACTOR: row.ln_bayes_factor,
                ITS_ERROR: row.error,
                PROBABILITY: row.probability,
                Heading("In words"): in_words(row),
                ODDS: selection.session.prior_odds.get(subject_of(run.problem), 1.0)
                if row.probability >= 0
                else np.nan,
            }
        )
    return Sheet(
        "comparison",
        "Evidence",
        by_row(rows),
        warnings=[*comparison_warnings(compared), *warnings_of_each(selection.runs)],
        keys=[row.run.id for row in compared],
        alarms={VERDICT: [row.result.verdict != "reliable" for row in compared]},
        odds=ODDS,
    )


def _parameters(names: tuple[str, ...], summary: Matrix, truth: Truth | None) -> Sheet:
    columns: Columns = {Heading("Parameter"): names}
    columns |= zip((MEAN, SD, LOW, Heading("Median", digits="location"), HIGH), summary.T, strict=True)
    columns |= beside_truth(names, summary[:, 0], summary[:, 1], truth)
    return Sheet("parameters", "Parameters", filled(columns), spreads=summary[:, 1])


def _checks(result: EvidenceResult) -> Sheet:
    checks = sorted(result.diagnostics, key=lambda check: (check.passed, check.advisory))
    rows = [
        (
            check.name,
            check.value,
            "pass" if check.passed else "note" if check.advisory else "warning",
            "" if check.passed else check.advice,
            check.meaning,
        )
        for check in checks
    ]
    rows += [(name, value, "", "", "") for name, value in result.values.items()]
    headings = Heading("Check"), VALUE, RESULT, Heading("Next step"), Heading("Meaning")
    failed = [not (check.passed or check.advisory) for check in checks] + [False for _ in result.values]
    columns = by_row([dict(zip(headings, row, strict=True)) for row in rows])
    return Sheet("checks", "Checks", columns, meanings=[meaning for *_, meaning in rows], alarms={RESULT: failed})


def evidence_sheets(result: EvidenceResult, truth: Truth | None) -> Iterator[Sheet]:
    if result.summary is not None:
        yield _parameters(result.names, result.summary, truth)
    if result.diagnostics:
        yield _checks(result)
