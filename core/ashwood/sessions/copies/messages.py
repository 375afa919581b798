"""The warnings and advice that may be shared. Any other text could quote a cell, so it is only counted."""

import re

from ashwood.api import Diagnostic
from ashwood.records.results import warning_of
from ashwood.records.session import Run
from ashwood.sessions.copies.public import is_built_in, public

ROWS = r"rows? [\d, ]+?(?: and [\d,]+ more)?"
# How a warning begins, and what takes its place. Only the groups come from the warning itself.
WARNINGS = {
    r"(Left out [\d,]+ rows? with a missing (?:response|predictor or covariate)):": r"\1.",
    rf"Left out {ROWS} \(([\d,]+) in all\):": r"Left out \1 row(s) with a missing value.",
    rf"The (first|second) table's {ROWS} \(([\d,]+) in all\)": r"\2 row(s) of the \1 table had no match in the join.",
    r"(Filled [\d,]+ missing (?:predictor|covariate) value\(s\) with the column's mean),": r"\1.",
    r"Set aside as constant": "Some terms were set aside as constant, or as explained by the covariates.",
    r"Set aside as fully": "Some predictors were set aside as fully explained by the covariates.",
    r"Columns of text are not predictors": "Some columns of text were not predictors.",
    r"Taken as row labels": "Some columns were taken as row labels, not as predictors.",
    r"Beside genotypes, other columns": "Only the genotypes were predictors.",
    r"The last (?:\d+ )?rows?, (?:labelled|which holds the sums)": "Rows of totals or averages were left out.",
    r"The residuals are [\d.e+]+ times the stated errors, so the uncertainties are too small\.": r"\g<0>",
    r"The fit did not converge in \d+ of the \d+ folds\.": r"\g<0>",
    r"The objective was still falling at the iteration limit\.": r"\g<0>",
    r"The signal is spread over many predictors, so asking which are exactly zero has no useful answer: "
    r"inclusion probabilities are left out\.": r"\g<0> Rank the predictors by lfsr.",
    r"These are the published program's inclusion probabilities, which can be high for pure noise and "
    r"all-or-nothing for correlated columns\.": r"\g<0>",
    r"(?:Line \d+|The model) is undefined \(NaN\) over [\d.]+% of the prior": r"\g<0>, which lowers ln Z.",
    r"The draws of .* end abruptly": "Some draws end abruptly, which was taken as an undeclared bound.",
    r"The coefficients grew without bound|The fit flips between answers and never settles": r"\g<0>.",
    r"The iteration limit came before the stopping rule was met": r"\g<0>.",
    r"The steps became small, but the answer was not reached": r"\g<0>.",
    r"The run was stopped, so it has no result\.": r"\g<0>",
}
# The checks whose advice names no parameter.
PLAIN_ADVICE = re.compile(
    r"R-hat|Autocorrelation time|Effective sample size|Precision|Approximation|Climbs that reach the top|Gap .*"
    r"|Kurtosis|Unsteadiness of the error|Fit of the target|Importance efficiency|Pareto k of the weights|Normalised"
    r"|Jacobian|Slope"
)


def screened_checks(run: Run) -> tuple[Diagnostic, ...]:
    checks = run.evidence.diagnostics if run.evidence and is_built_in(run) else ()
    return tuple(public(check, advice=check.advice if PLAIN_ADVICE.fullmatch(check.name) else "") for check in checks)


def _screened(warning: str) -> str | None:
    found = ((re.match(start, warning), shared) for start, shared in WARNINGS.items())
    return next((match.expand(shared) for match, shared in found if match), None)


def screened_warnings(run: Run) -> list[str]:
    if run.screened:
        return list(run.warnings)
    checks = zip(run.evidence.diagnostics if run.evidence else (), screened_checks(run), strict=False)
    of_checks = {warning_of(check): warning_of(shared) for check, shared in checks}
    of_predictions = run.regression.prediction.warnings if run.regression and run.regression.prediction else ()
    found = [of_checks.get(text) or _screened(text) for text in run.warnings if text not in of_predictions]
    shared = list(dict.fromkeys(filter(None, found)))
    if withheld := found.count(None):
        shared.append(f"This copy withholds {withheld} warning(s) of the run, which could quote the data.")
    return shared
