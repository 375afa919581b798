"""The warnings and advice that may be shared, by their kind. Any other could quote a cell, so it is only counted."""

from ashwood.api import Diagnostic, Notice
from ashwood.records.results import EvidenceResult
from ashwood.records.session import Run
from ashwood.sessions.copies.public import is_built_in, public

# For each kind: what it becomes in a copy, and which of its facts stay.
WARNINGS = {
    "stopped": ("stopped", ""),
    "text_not_predictors": ("text_not_predictors_in_copy", ""),
    "many_levels": ("text_not_predictors_in_copy", ""),
    "row_labels": ("row_labels_in_copy", ""),
    "only_genotypes": ("only_genotypes_in_copy", ""),
    "missing_response": ("missing_response_in_copy", "count"),
    "missing_predictor": ("missing_predictor_in_copy", "count"),
    "missing_group": ("missing_group_in_copy", "count"),
    "filled": ("filled_in_copy", "count role"),
    "filled_from_others": ("filled_from_others_in_copy", "count role"),
    "repeats_merged": ("repeats_merged_in_copy", "count"),
    "repeats_kept": ("repeats_kept_in_copy", "count"),
    "grouped": ("grouped", "column count sd"),
    "categories": ("categories_in_copy", ""),
    "repeats_by_chance": ("repeats_by_chance", "count"),
    "no_group": ("no_group", "count column"),
    "tail_is_signal": ("tail_is_signal", ""),
    "all_products": ("all_products", "count"),
    "some_products": ("some_products", "count leading partners"),
    "binary": ("binary", "column event count rows"),
    "ordinal": ("ordinal_in_copy", "column"),
    "count": ("count", "column dispersion"),
    "poisson": ("poisson", "column"),
    "wider_counts": ("wider_counts", "factor"),
    "far_counts": ("far_counts_in_copy", "count"),
    "survival": ("survival", "column status event count rows"),
    "binary_as_normal": ("binary_as_normal", "column"),
    "one_outcome_a_group": ("one_outcome_a_group", "column"),
    "not_proportional": ("not_proportional_in_copy", ""),
    "family_unsettled": ("family_unsettled", ""),
    "heavy_tails": ("heavy_tails", "dof"),
    "outliers": ("outliers_in_copy", "count"),
    "wild_rows": ("wild_rows_in_copy", "count"),
    "spurious_calls": ("spurious_calls_in_copy", ""),
    "fragile_calls": ("fragile_calls_in_copy", ""),
    "folds_failed": ("folds_failed_in_copy", "count folds"),
    "constant_predictors": ("set_aside_in_copy", ""),
    "redundant_covariates": ("set_aside_in_copy", ""),
    "explained_predictors": ("explained_predictors_in_copy", ""),
    "blank_rows": ("blank_rows_in_copy", "count"),
    "filtered": ("filtered_in_copy", "count"),
    "coded_missing": ("coded_missing_in_copy", "count"),
    "totals": ("totals_in_copy", ""),
    "unmatched_rows": ("unmatched_rows_in_copy", "count side"),
    "folds_not_converged": ("folds_not_converged", "count folds"),
    "residuals_exceed_errors": ("residuals_exceed_errors", "ratio"),
    "missing_in_model": ("missing_in_model_in_copy", "count"),
    "undefined_region": ("undefined_region_in_copy", "where share"),
    "undeclared_bound": ("undeclared_bound_in_copy", ""),
}
# The built-in solvers word these themselves, and name nothing in them.
PLAIN_WARNINGS = {
    "limit",
    "stalled",
    "cycling",
    "diverged",
    "dense_signal",
    "published_probabilities",
    "chains_disagree",
    "short_run",
    "variational_stuck",
}
# The checks whose advice names no parameter.
PLAIN_ADVICE = {
    *("r_hat", "autocorrelation_time", "effective_size", "chain_levels", "normalized", "jacobian", "slope"),
    *("repeated_draws", "coverage"),
    *("agreement", "precision", "approximation", "climbs", "importance_efficiency", "pareto_k"),
    *("kurtosis", "unsteadiness", "target_fit"),
}


def screened_checks(run: Run) -> tuple[Diagnostic, ...]:
    checks = run.result.diagnostics if isinstance(run.result, EvidenceResult) and is_built_in(run) else ()
    return tuple(public(check, advice=check.advice if check.kind in PLAIN_ADVICE else "") for check in checks)


def _screened(warning: Notice, run: Run) -> Notice | None:
    facts = warning.facts
    if warning.kind in WARNINGS:
        kind, names = WARNINGS[warning.kind]
        return Notice(kind, {name: facts[name] for name in names.split() if name in facts})
    if not is_built_in(run):
        return None
    if warning.kind == "failed_check":
        return warning if facts.get("check") in PLAIN_ADVICE else Notice(warning.kind, facts | {"advice": ""})
    return warning if warning.kind in PLAIN_WARNINGS else None


def screened_warnings(run: Run) -> list[Notice]:
    if run.screened:
        return list(run.warnings)
    of_predictions = run.prediction.warnings if run.prediction else ()
    found = [_screened(warning, run) for warning in run.warnings if warning not in of_predictions]
    shared = [warning for place, warning in enumerate(found) if warning and warning not in found[:place]]
    if withheld := found.count(None):
        shared.append(Notice("withheld", {"count": withheld}))
    return shared
