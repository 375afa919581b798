"""What a regression found, and whether to trust it."""

import numpy as np

from ashwood.api import listing
from ashwood.records.results import RegressionResult
from ashwood.records.session import Status

ENDINGS = {
    "stalled": "The solver stalled far from the answer",
    "limit": "The solver reached its iteration limit before it converged",
    "cycling": "The solver is cycling between answers",
    "diverged": "The solver diverged",
}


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
    lie = f"{groups} {'further ' if len(clear) else ''}effect{'s lie' if groups > 1 else ' lies'}"
    more = f"; {lie} among columns that the data cannot tell apart" if groups else ""
    if not len(clear):
        return f"No single predictor of {p:,} is {test}{more}"
    return (
        f"{len(clear):,} of {p:,} predictors {'is' if len(clear) == 1 else 'are'} {test}: "
        f"{listing([result.names[j] for j in clear], 5)}{more}"
    )


def regression_headline(result: RegressionResult, status: Status) -> str:
    if status != "converged":
        return f"{ENDINGS[status]}, so do not trust these coefficients."
    held_out = f" ({cv.variance_explained:.0%} in held-out rows)" if (cv := result.cross_validation) else ""
    explained = f"{result.variance_explained:.0%} of the variance{held_out}"
    return f"{_findings(result)}. The fit converged and explains {explained}."
