"""From the linear predictor of some rows to what each family predicts, and to its loss."""

import numpy as np
from scipy import special

from ashwood.api import Matrix, Vector
from ashwood.records.results import Link, Observed, Prediction
from ashwood_algorithms.regression.families.likelihoods import count_moments
from ashwood_algorithms.regression.families.rows import mean_logistic
from ashwood_algorithms.regression.families.scores import concordance
from ashwood_algorithms.regression.families.survival import RiskSets, partial_losses

TAILS = np.array([0.025, 0.975])


def mean_responses(family: str, link: Link, etas: Vector, variances: Vector) -> tuple[Vector, Matrix | None]:
    """Averaged over the doubt in each linear predictor. Also the probability of each rating."""
    match family:
        case "binary":
            return mean_logistic(etas, variances), None
        case "count":
            return count_moments(etas, np.nan_to_num(variances), link.dispersion)[0], None
        case "ordinal":
            below = np.transpose([mean_logistic(threshold - etas, variances) for threshold in link.thresholds])
            chances = np.maximum(np.diff(below, prepend=0, append=1), 0)
            return chances @ np.arange(1, len(link.levels) + 1), chances
    return etas, None


def predicted(family: str, link: Link, etas: Vector, variances: Vector) -> Prediction:
    values, chances = mean_responses(family, link, etas, variances)
    intervals = etas[:, None] + np.sqrt(variances)[:, None] * special.ndtri(TAILS)
    if chances is not None:
        intervals = 1.0 + (np.cumsum(chances, axis=1)[:, :, None] < TAILS).sum(axis=1)
    elif family == "count":
        spread = np.maximum(count_moments(etas, variances, link.dispersion)[1], 1e-6)[:, None]
        ends = np.ceil(special.nbdtrik(TAILS, 1 / spread, 1 / (1 + spread * values[:, None])))
        intervals = np.where(values[:, None] == 0, 0, ends)
    elif family == "binary":
        intervals = special.expit(intervals)
    return Prediction(values, intervals, probabilities=chances)


def losses(family: str, seen: Observed, chances: Vector) -> Vector:
    """Of the held-out predictions. `chances` are those that they gave to each observed rating."""
    y, values = seen.observed, seen.held_out
    assert values is not None
    if seen.events is not None:
        return partial_losses(RiskSets(y, seen.events), values)
    if family == "count":
        return np.asarray(2 * special.kl_div(y, values))
    return -np.log(np.maximum(np.where(y > 0, values, 1 - values) if family == "binary" else chances, 1e-15))


def held_out_concordance(seen: Observed) -> float:
    """Of the pairs of rows whose outcomes differ, the share that the predictions put in the right order."""
    assert seen.held_out is not None
    if seen.events is not None:
        return concordance(seen.held_out, seen.observed, seen.events)
    return concordance(seen.held_out, -seen.observed, np.ones(len(seen.rows)))
