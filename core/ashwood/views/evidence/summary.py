"""The JSON keys of an evidence."""

from typing import Any

import numpy as np

from ashwood.records.problems import prior_width_of
from ashwood.records.session import Run
from ashwood.views.comparison import Compared, model_name
from ashwood.views.evidence.sentences import in_words
from ashwood.views.json_values import Record, plain, records


def _of_result(row: Compared) -> dict[str, Any]:
    result = row.result
    summary = np.full((len(result.names), 5), np.nan) if result.summary is None else result.summary
    return {
        "ln_z": plain(result.ln_z),
        "ln_z_error": plain(result.error),
        "ln_z_error_range": plain(result.error_range),
        "verdict": result.verdict,
        "parameters": records(
            result.names, **dict(zip(("mean", "sd", "low", "median", "high"), summary.T, strict=True))
        ),
        "diagnostics": [
            Record(name=item.name, value=plain(item.value), passed=item.passed) for item in result.diagnostics
        ],
        "values": {name: plain(value) for name, value in result.values.items()},
        "probability": plain(row.probability),
        "ln_bayes_factor": plain(row.ln_bayes_factor),
        "ln_bayes_factor_error": plain(row.error),
        "comparison": in_words(row),
    }


def evidence_keys(run: Run, row: Compared | None) -> dict[str, Any]:
    found: dict[str, Any] = {"model": model_name(run), "prior_width": prior_width_of(run.problem)}
    found |= {"ln_z": None, "ln_z_error": None, "verdict": "refused", "parameters": []}
    return found | _of_result(row) if row else found
