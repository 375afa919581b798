"""From the result for a working response to that for the real one."""

from dataclasses import replace

import numpy as np

from ashwood.api import Covariance, Fit, Indices, Notice, Vector, listing
from ashwood.engine.regression.families.linearising import Linearised
from ashwood.engine.regression.families.predicting import mean_responses
from ashwood.engine.regression.linear import linear_predictor
from ashwood.records.results import Z_95, Link, Observed, RegressionResult
from ashwood.tables.names import row_numbers
from ashwood.tables.outcomes import Outcomes
from ashwood_algorithms.regression.designs import Columns
from ashwood_algorithms.regression.families.likelihoods import Counts, Ratings
from ashwood_algorithms.regression.families.survival import RiskSets, Survival, proportionality

MOST_TIMES = 400
MOST_CHECKED = 20
UNLIKELY = 0.01  # A p-value, after allowing for the number of checks.


def with_doubt_in_scale(fit: Fit, doubt: float) -> Fit:
    """All the effects may be larger or smaller together, by this relative variance. No sign changes by it."""
    if not doubt or fit.sd is None:
        return fit
    own, interval = fit.covariance or Covariance(fit.sd**2), fit.interval
    factor = fit.mean[:, None] * np.sqrt(doubt)
    if interval is not None:
        middle = fit.mean[:, None]
        moved = middle + np.sign(interval - middle) * np.hypot(interval - middle, Z_95 * factor)
        interval = np.where(
            interval * middle > 0, np.where(moved * middle > 0.3 * interval * middle, moved, 0.3 * interval), interval
        )
    own = replace(own, factor=factor if own.factor is None else np.hstack([own.factor, factor]))
    return replace(fit, sd=np.hypot(fit.sd, factor[:, 0]), interval=interval, covariance=own)


def _without_nuisance(result: RegressionResult, shift: float) -> RegressionResult:
    """The family's own parameters were the last covariates. They go to zero, and every row moves by the shift."""
    old, q = result.adjustment, len(result.adjustment.covariates.names)
    adjustment = replace(
        old,
        y_mean=old.y_mean - float(old.z_centre[q:] @ result.covariate_mean[q:]) + shift,
        z_means=old.z_means[:q],
        gamma=old.gamma[:q],
        loadings=old.loadings[:q],
        z_covariance=old.z_covariance[:q, :q],
    )
    return replace(
        result,
        adjustment=adjustment,
        covariate_mean=result.covariate_mean[:q],
        covariate_sd=result.covariate_sd[:q],
        intercept=result.intercept + shift,
    )


def _of_ratings(result: RegressionResult, ratings: Ratings, drift: Vector, levels: tuple[str, ...]) -> Link:
    """A threshold is where it was, less the prediction at the origin for a row that only it bounds."""
    count, q = len(ratings.thresholds), len(result.adjustment.covariates.names)
    means, variances = linear_predictor(
        result, np.zeros((count, len(result.mean))), np.c_[np.zeros((count, q)), np.eye(count)[:, 1:]]
    )
    return Link(levels, np.maximum.accumulate(ratings.thresholds - np.r_[0, drift] - means), np.sqrt(variances))


def _of_survival(sets: RiskSets, etas: Vector, levels: tuple[str, ...]) -> Link:
    shown = np.unique(np.linspace(0, len(sets.times) - 1, MOST_TIMES).round().astype(np.int64))
    return Link(levels, times=sets.times[shown], hazards=np.cumsum(sets.hazards(np.exp(etas))[0])[shown])


def with_link(result: RegressionResult, found: Linearised, outcomes: Outcomes) -> RegressionResult:
    assert result.observed
    rows, q, link, shift = result.observed.rows, len(result.adjustment.covariates.names), Link(outcomes.levels), 0.0
    etas = result.observed.fitted - found.sites.nuisance @ result.covariate_mean[q:]
    observed = outcomes.values
    match found.likelihood:
        case Counts(dispersion=dispersion, offsets=offsets):
            link, etas = Link(dispersion=dispersion), etas + offsets
        case Ratings() as ratings:
            levels = tuple(outcomes.levels[int(place) - 1] for place in np.unique(observed))
            link, shift = _of_ratings(result, ratings, found.sites.drift, levels), -result.intercept
            observed = ratings.y.astype(np.float64) + 1
        case Survival(sets=sets):
            shift = -float(etas.mean())
            link = _of_survival(sets, etas + shift, outcomes.levels)
            # Only ratios of hazards are predicted, so their level has no doubt.
            result = replace(result, adjustment=replace(result.adjustment, effective_rows=np.inf))
    fitted = mean_responses(outcomes.family, link, etas + shift, np.zeros(len(rows)))[0]
    return replace(
        _without_nuisance(result, shift),
        family=outcomes.family,
        link=link,
        residual_sd=1.0,
        rmse=np.nan if outcomes.family == "survival" else float(np.sqrt(np.mean((observed - fitted) ** 2))),
        fitted_explained=np.nan,
        observed=Observed(rows, observed, fitted, np.ones(len(rows)), events=outcomes.events),
    )


def checked_for_proportion(result: RegressionResult, stored: Columns) -> tuple[RegressionResult, list[Notice]]:
    """The covariates, the likely predictors and the whole risk. `stored` has the predictors and the covariates."""
    seen, link, p = result.observed, result.link, len(result.mean)
    assert seen and link and seen.events is not None
    likely = np.argsort(result.lfsr, kind="stable")[: min(np.count_nonzero(result.lfsr < 0.5), MOST_CHECKED)]
    checked = np.r_[p + np.flatnonzero(~np.isnan(result.covariate_mean)), likely]
    values, names = stored.raw(checked), (*result.names, *result.adjustment.covariates.names)
    values = np.c_[seen.fitted, np.where(np.isnan(values), np.nanmean(values, axis=0), values)]
    chances = proportionality(RiskSets(seen.observed, seen.events), seen.fitted, values)
    by_term = dict(zip(("", *(names[index] for index in checked)), chances.tolist(), strict=True))
    failed = [name for name, chance in by_term.items() if chance * len(by_term) < UNLIKELY]
    notice = Notice("not_proportional", {"columns": listing([name for name in failed if name] or ["some predictor"])})
    return replace(result, link=replace(link, proportionality=by_term)), [notice] if failed else []


def about_the_spread(found: Linearised, result: RegressionResult, numbers: Indices) -> list[Notice]:
    """Counts that vary far beyond their family, and the rows behind that. `numbers` are the rows' in the file."""
    if not (isinstance(counts := found.likelihood, Counts) and counts.inflation > 2 and (seen := result.observed)):
        return []
    squares = ((seen.observed - seen.fitted) / (1 + counts.dispersion * seen.fitted)) ** 2
    far = numbers[np.argsort(-squares)[: np.count_nonzero(squares > 0.15 * squares.sum())]]
    notices = [Notice("wider_counts", {"factor": counts.inflation**0.5})]
    return [*notices, Notice("far_counts", {"count": len(far), "rows": row_numbers(far)})] if len(far) else notices


def about_the_family(result: RegressionResult, name: str, status: str) -> list[Notice]:
    """`status` is the event column."""
    seen, link = result.observed, result.link
    assert seen and link
    facts: dict[str, str | int | float] = {"column": name, "rows": len(seen.rows)}
    if result.family == "count":
        is_poisson = link.dispersion * seen.observed.mean() < 0.01
        return [Notice("poisson" if is_poisson else "count", facts | {"dispersion": link.dispersion})]
    if result.family == "ordinal":
        return [Notice("ordinal", facts | {"levels": " < ".join(link.levels)})]
    events = seen.observed if seen.events is None else seen.events
    return [Notice(result.family, facts | {"status": status, "event": link.levels[-1], "count": int(events.sum())})]
