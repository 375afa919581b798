"""Format 1 had only the words of warnings and checks. They keep those, and gain the kinds that a copy needs to know.

The patterns are release 0.1.0's sentences, so they never change.
"""

import math
import re
from typing import Any

ROWS = r"rows? [\d, ]+?(?: and [\d,]+ more)?"
COUNT = r"(?P<count>[\d,]+)"
WARNINGS = {
    "stopped": r"The run was stopped, so it has no result",
    "text_not_predictors": r"Columns of text are not predictors",
    "row_labels": r"Taken as row labels",
    "only_genotypes": r"Beside genotypes, other columns",
    "missing_response": rf"Left out {COUNT} rows? with a missing response",
    "missing_predictor": rf"Left out {COUNT} rows? with a missing predictor or covariate",
    "filled": rf"Filled {COUNT} missing (?P<role>predictor|covariate) value",
    "constant_predictors": r"Set aside as constant",
    "explained_predictors": r"Set aside as fully",
    "totals": r"The last (?:\d+ )?rows?, (?:labelled|which holds the sums)",
    "unmatched_rows": rf"The (?P<side>first|second) table's {ROWS} \({COUNT} in all\)",
    "folds_not_converged": rf"The fit did not converge in {COUNT} of the (?P<folds>\d+) folds",
    "residuals_exceed_errors": r"The residuals are (?P<ratio>\d+(?:\.\d+)?(?:e\+\d+)?) times the stated errors",
    "missing_in_model": rf"Left out {ROWS} \({COUNT} in all\)",
    "undefined_region": r"(?P<where>Line \d+|The model) is undefined \(NaN\) over (?P<share>\d+\.\d+)% of the prior",
    "undeclared_bound": r"The draws of .* end abruptly",
    "limit": r"The objective was still falling|The iteration limit came before the stopping rule",
    "stalled": r"The steps became small, but the answer was not reached",
    "cycling": r"The fit flips between answers and never settles",
    "diverged": r"The coefficients grew without bound",
    "dense_signal": r"The signal is spread over many predictors",
    "published_probabilities": r"These are the published program's inclusion probabilities",
}
CHECKS = {
    "R-hat": "r_hat",
    "Autocorrelation time": "autocorrelation_time",
    "Effective sample size": "effective_size",
    "Gap between the chains": "chain_levels",
    "Gap to the first survey": "agreement",
    "Gap to the harmonic mean": "agreement",
    "Gap to a narrower target": "agreement",
    "Normalised": "normalized",
    "Jacobian": "jacobian",
    "Slope": "slope",
    "Mismatch with the draws": "mismatch",
    "Precision": "precision",
    "Approximation": "approximation",
    "Climbs that reach the top": "climbs",
    "Parameters too rough to scan": "roughness",
    "Importance efficiency": "importance_efficiency",
    "Pareto k of the weights": "pareto_k",
    "Kurtosis": "kurtosis",
    "Unsteadiness of the error": "unsteadiness",
    "Fit of the target": "target_fit",
}


def migrated_check(check: dict[str, Any]) -> dict[str, Any]:
    return check | {"kind": CHECKS.get(check["name"], "")}


def _fact(name: str, text: str) -> str | float:
    if name in ("count", "folds"):
        return int(text.replace(",", ""))
    return float(text) / 100 if name == "share" else float(text) if name == "ratio" else text


def migrated_warning(text: str, checks: list[dict[str, Any]]) -> dict[str, Any]:
    """`checks` are the run's own, migrated already."""
    for check in checks:
        name, value, advice = check["name"], check["value"], check["advice"]
        if text == (advice if math.isnan(value) else f"{name}: {value:.3g}. {advice}".rstrip()):
            facts = {"check": check["kind"], "name": name, "value": value, "advice": advice}
            return {"kind": "failed_check", "facts": facts, "text": text}
    for kind, pattern in WARNINGS.items():
        if match := re.match(pattern, text):
            return {
                "kind": kind,
                "facts": {name: _fact(name, own) for name, own in match.groupdict().items()},
                "text": text,
            }
    return {"text": text}
