"""The sentence for each kind of warning that Ashwood itself gives. Nothing reads these sentences but people."""

import math
from collections.abc import Iterable

from ashwood.api import Notice

# Each is filled in with the notice's facts. {s} is the plural ending for its `count`.
SENTENCES = {
    # Any run
    "stopped": "The run was stopped, so it has no result.",
    # Preparing a regression
    "text_not_predictors": "Columns of text are not predictors unless you choose them: {columns}.",
    "many_levels": (
        "Text whose values seldom repeat, or that has over 12 levels, is not a predictor unless you choose it: "
        "{columns}."
    ),
    "row_labels": "Taken as row labels, not as predictors: {columns}.",
    "only_genotypes": "Beside genotypes, other columns are not predictors unless you choose them: {columns}.",
    "missing_response": "Left out {count:,} row{s} with a missing response: {rows}.",
    "missing_predictor": "Left out {count:,} row{s} with a missing predictor or covariate: {rows}.",
    "missing_group": "Left out {count:,} row{s} whose group is not known: {rows}.",
    "filled": "Filled {count:,} missing {role} value(s) with the column's mean, in {columns}.",
    "filled_from_others": (
        "Filled {count:,} missing {role} value(s) from the other columns, and allowed for their uncertainty, in "
        "{columns}."
    ),
    "repeats_merged": (
        "Left out {count:,} row{s} identical or nearly so to an earlier one, which would have made the noise seem "
        "near zero: {rows}."
    ),
    "repeats_kept": (
        "Kept {count:,} row{s} identical to an earlier one, as separate observations in the same fold: {rows}. If they "
        "were pasted by mistake, remove them, since they make the results too certain."
    ),
    "repeats_by_chance": "Kept {count:,} row{s} identical to an earlier one, as expected with so few different values.",
    "no_group": (
        "Took {count:,} row{s} with no {column} as a group each. If they belong to other groups, the results are too "
        "certain, so fill in {column} or leave them out."
    ),
    "grouped": (
        "Took {column} as a grouping, not a predictor: the rows of each of its {count:,} groups share a random level "
        "(sd {sd:.3g})."
    ),
    "categories": (
        "Took {columns} as categories: each has one inclusion probability, and a coefficient for every level."
    ),
    "constant_predictors": "Set aside as constant: {columns}.",
    "explained_predictors": "Set aside as fully explained by the covariates: {columns}.",
    "redundant_covariates": "Set aside as constant, or fully explained by other covariates: {columns}.",
    "all_products": "Offered {count:,} product{s} and squares of the predictors, each measured from its mean.",
    "some_products": (
        "Offered {count:,} product{s} and squares: the {leading} likeliest main effects, each with {partners:,} "
        "predictors, measured from their means."
    ),
    # Its family
    "binary": "{column} is binary. The event is {event}, in {count:,} of {rows:,} rows. Effects are ln odds ratios.",
    "ordinal": "{column} holds ratings: {levels}. Effects are ln odds ratios for a higher one.",
    "count": ("{column} holds counts, with the variance mean + {dispersion:.2g} mean^2. Effects are ln rate ratios."),
    "poisson": "{column} holds counts, which vary as Poisson's do. Effects are ln rate ratios.",
    "wider_counts": "The counts vary even more than that allows, so the intervals are {factor:.2g} times as wide.",
    "far_counts": "Much of that comes from {count:,} count{s} far from the others, which may be mistyped: {rows}.",
    "survival": (
        "{column} holds times. The event is {status} = {event}, in {count:,} of {rows:,} rows, and the others are "
        "censored. Effects are ln hazard ratios."
    ),
    "binary_as_normal": (
        "{column} has two values, and this solver knows only normal noise. If one value is rare, it can make confident "
        "false calls. The solver auto fits it as binary."
    ),
    "one_outcome_a_group": "The response is the same throughout each group of {column}, so each counts as one row.",
    "not_proportional": (
        "The hazard ratio of {columns} changes with time, so the one shown is an average over the follow-up."
    ),
    "family_unsettled": "The approximation of the family's likelihood did not settle, so do not trust this result.",
    # Fitting it
    "not_converged": "The solver ended with the status {status}.",
    "heavy_tails": (
        "The noise has heavy tails (Student-t with {dof:.3g} degrees of freedom), so large residuals count for less."
    ),
    "outliers": "Gave little weight to {count:,} outlier{s}, the farthest first: {rows}.",
    "wild_rows": "Gave no weight to {count:,} outlier{s} so far out that a value may be mistyped: {rows}.",
    "tail_is_signal": (
        "The noise has a heavy tail that depends on the predictors, so it was left normal, to keep the effects those "
        "on the mean. Where its spread differs much between rows, the intervals are too narrow; a logarithm may suit "
        "better."
    ),
    "spurious_calls": "These would seem to matter under normal noise, but only through outliers: {columns}.",
    "fragile_calls": "The evidence for {columns} hinges on {count:,} row{s} that would otherwise be outliers: {rows}.",
    "folds_failed": "The fit failed in {count} of the {folds} folds, which the held-out figures leave out. {cause}",
    "folds_not_converged": "The fit did not converge in {count} of the {folds} folds.",
    "residuals_exceed_errors": (
        "The residuals are {ratio:.2g} times the stated errors, so the uncertainties are too small. If the errors are "
        "only relative, give 1/error^2 as weights instead."
    ),
    # Predicting from it
    "predicted_as_pooled": "This copy does not name {categories} in {column}, and predicts them as {pooled}.",
    "filled_to_predict": "In {count:,} row(s) to predict, missing values were filled in: {rows}.",
    "new_groups": (
        "In {count:,} row(s) to predict, the fit knows no level for {column}, so they are taken as new groups."
    ),
    "unit_exposure": "The table to predict has no column {column}, so its counts are for one unit of that.",
    "no_exposure": "A row to predict that has no exposure has an empty prediction: {rows}.",
    "absent_categories": "The table to predict lacks {columns}, so every row has a gap there.",
    "not_predicted": "A row that is blank, or that a filter leaves out, has an empty prediction: {rows}.",
    "other_units": "The table to predict gives other units than the fitted one for {columns}. Nothing was converted.",
    "note_to_predict": "In the table to predict: {note}",
    "average_precision": (
        "The table to predict has no column {column}, so its intervals are for rows of average precision."
    ),
    # An evidence
    "missing_in_model": "Left out {rows} ({count:,} in all): {columns} missing.",
    "undefined_region": (
        "{where} is undefined (NaN) over {share:.1%} of the prior, where {parameter} lies between {low:.3g} and "
        "{high:.3g}. That part counts as zero likelihood, which lowers ln Z."
    ),
    "undefined_everywhere": "{where} is undefined (NaN) at all of {count:,} draws from the prior.",
    "undeclared_bound": "The draws of {parameters} end abruptly, which was taken as an undeclared bound.",
    "derived_columns": (
        "{columns}: constant, or derived from the other columns, and so not a parameter. Leave it out (--parameters)."
    ),
    "no_finite_estimate": (
        "The estimator gave no finite ln Z and error. Run a longer chain, or use the automatic estimator."
    ),
    # A comparison
    "other_observations": "Not compared: the other models were fitted to different observations.",
    "doubtful_comparison": "The comparison is doubtful, because the estimate for {models} is.",
    "observations_unknown": (
        "An imported chain does not say what was observed: the comparison holds only if the data were the same."
    ),
    # A copy without the data: what it hides
    "withheld": "This copy withholds {count} warning(s) of the run, which could quote the data.",
    "pooled_categories": "In this copy, {pooled} pools the smallest categories of {columns}.",
    "pooled_baseline": "The others in {columns} are measured against it. The copy does not say which matter.",
    "hidden_terms": "The fit also had {columns}, which this copy hides. Predictions hold them at their average.",
    "hidden_products": "The fit also had {count:,} product{s} that this copy hides. Predictions take their average.",
    "far_counts_in_copy": "Much of that comes from {count:,} count{s} far from the others.",
    "ordinal_in_copy": "{column} holds ratings. Effects are ln odds ratios for a higher one.",
    "not_proportional_in_copy": "Some hazard ratios change with time, so those shown are averages over the follow-up.",
    "hidden_parameters": "This copy hides the parameters that could describe single rows or small groups.",
    # and what it keeps of other warnings
    "text_not_predictors_in_copy": "Some columns of text were not predictors.",
    "row_labels_in_copy": "Some columns were taken as row labels, not as predictors.",
    "only_genotypes_in_copy": "Only the genotypes were predictors.",
    "missing_response_in_copy": "Left out {count:,} row{s} with a missing response.",
    "missing_predictor_in_copy": "Left out {count:,} row{s} with a missing predictor or covariate.",
    "missing_group_in_copy": "Left out {count:,} row{s} whose group is not known.",
    "filled_in_copy": "Filled {count:,} missing {role} value(s) with the column's mean.",
    "filled_from_others_in_copy": "Filled {count:,} missing {role} value(s) from the other columns.",
    "repeats_merged_in_copy": "Left out {count:,} row{s} identical to an earlier one.",
    "repeats_kept_in_copy": "Kept {count:,} row{s} identical to an earlier one.",
    "categories_in_copy": "Some predictors are categories, each with one inclusion probability.",
    "outliers_in_copy": "Gave little weight to {count:,} outlier{s}.",
    "wild_rows_in_copy": "Gave no weight to {count:,} outlier{s} that lay very far out.",
    "spurious_calls_in_copy": "Some predictors would seem to matter under normal noise, but only through outliers.",
    "fragile_calls_in_copy": "The evidence for some predictors hinges on a few rows.",
    "folds_failed_in_copy": "The fit failed in {count} of the {folds} folds, which the held-out figures leave out.",
    "set_aside_in_copy": "Some terms were set aside as constant, or as explained by the covariates.",
    "explained_predictors_in_copy": "Some predictors were set aside as fully explained by the covariates.",
    "blank_rows_in_copy": "Passed over {count:,} blank row{s}.",
    "filtered_in_copy": "A filter left out {count:,} row{s}.",
    "coded_missing_in_copy": "Took a code as missing in {count:,} cell{s}.",
    "totals_in_copy": "Rows of totals or averages were left out.",
    "unmatched_rows_in_copy": "{count:,} row(s) of the {side} table had no match in the join.",
    "missing_in_model_in_copy": "Left out {count:,} row(s) with a missing value.",
    "undefined_region_in_copy": "{where} is undefined (NaN) over {share:.1%} of the prior, which lowers ln Z.",
    "undeclared_bound_in_copy": "Some draws end abruptly, which was taken as an undeclared bound.",
}


def _failed_check(name: str, value: float, advice: str) -> str:
    return advice if math.isnan(value) else f"{name}: {value:.3g}. {advice}".rstrip()


def sentence(notice: Notice) -> str:
    facts = notice.facts
    if notice.text or notice.kind == "text":
        return notice.text
    try:
        if notice.kind == "failed_check":
            return _failed_check(str(facts["name"]), float(facts["value"]), str(facts["advice"]))
        return SENTENCES[notice.kind].format(**facts, s="" if facts.get("count") == 1 else "s")
    except KeyError, TypeError, ValueError:  # A later Ashwood may have saved a kind that this one lacks.
        return " ".join([f"{notice.kind}:", *(f"{name} = {value}" for name, value in facts.items())])


def sentences(notices: Iterable[Notice]) -> list[str]:
    return [sentence(notice) for notice in notices]
