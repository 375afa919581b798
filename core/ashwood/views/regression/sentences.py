"""What a regression found, and whether to trust it."""

import numpy as np

from ashwood.api import listing
from ashwood.records.results import RegressionResult
from ashwood.records.session import Status
from ashwood.views.regression.families import WORDS

ENDINGS = {
    "stalled": "The solver stalled far from the answer",
    "limit": "The fit reached an iteration limit before it converged",
    "cycling": "The solver is cycling between answers",
    "diverged": "The solver diverged",
}


def _clear_covariates(result: RegressionResult) -> str:
    both = zip(result.adjustment.covariates.names, result.covariate_interval, strict=True)
    return listing([name for name, (low, high) in both if low * high > 0], 5) if result.link else ""


def _of_covariates(result: RegressionResult) -> str:
    if not (result.link and result.adjustment.covariates.names):
        return "This copy hides every predictor"
    interval = f"95% interval of the {WORDS[result.family].ratio}"
    clear = _clear_covariates(result)
    return f"The {interval} excludes 1 for {clear}" if clear else f"Every covariate's {interval} includes 1"


def _findings(result: RegressionResult) -> str:
    terms = result.adjustment.predictors
    if not (p := len(terms.subjects)):
        return _of_covariates(result)
    if not np.isnan(result.pip).all():
        clear, test = np.flatnonzero(result.pip > 0.9), "very likely (above 90%) to matter"
    elif not np.isnan(result.lfsr).all():
        clear, test = np.flatnonzero(result.lfsr < 0.05), "clear in sign (lfsr under 0.05)"
    else:
        return (
            f"{np.count_nonzero(result.mean):,} of {len(result.mean):,} coefficients are not zero; this solver does "
            "not say which matter"
        )
    clear = clear[np.argsort(-np.abs(result.mean * result.scales)[clear])]
    # A category is one predictor, however many of its levels stand out.
    likely = (name for name, pip in result.term_pip.items() if pip > 0.9)
    names = list(dict.fromkeys([*(terms.subjects[owner] for owner in terms.owners[clear]), *likely]))
    groups = sum(all(terms.subjects[terms.owners[j]] not in names for j in members) for members in result.credible_sets)
    lie = f"{groups} {'further ' if len(names) else ''}effect{'s lie' if groups > 1 else ' lies'}"
    more = f"; {lie} among columns that the data cannot tell apart" if groups else ""
    if not len(names):
        return f"No single predictor of {p:,} is {test}{more}"
    return f"{len(names):,} of {p:,} predictors {'is' if len(names) == 1 else 'are'} {test}: {listing(names, 5)}{more}"


def _explained(result: RegressionResult) -> str:
    share, cv = result.variance_explained, result.cross_validation
    if result.link and cv:
        words = WORDS[result.family]
        ranking = "" if np.isnan(cv.concordance) else f", and its {words.concordance} {cv.concordance:.2f}"
        return f"; on held-out rows its {words.loss} is {cv.loss:.3g}{ranking}"
    held_out = f" ({max(cv.variance_explained, 0):.0%} in cross-validation)" if cv else ""
    if not result.explains_new_rows:
        return f" and explains {share:.0%} of the variance in its own rows{held_out}"
    if np.isnan(share):
        return "; cross-validate it to learn how well it predicts"
    rows = "new groups" if result.adjustment.groupings else "new rows"
    return f" and should explain {'over 99%' if share > 0.99 else f'{share:.0%}'} of the variance in {rows}{held_out}"


def regression_headline(result: RegressionResult, status: Status) -> str:
    if status != "converged":
        return f"{ENDINGS[status]}, so do not trust these coefficients."
    event = f"For the event {result.link.levels[-1]}: " if result.link and result.family == "binary" else ""
    findings = _findings(result)
    findings += f". {_of_covariates(result)}" if result.names and _clear_covariates(result) else ""
    return f"{event}{findings[0].lower() + findings[1:] if event else findings}. The fit converged{_explained(result)}."
