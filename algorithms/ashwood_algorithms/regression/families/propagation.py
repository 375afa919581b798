"""Expectation propagation (Minka, 2001) for a pilot model: covariates, a few chosen columns, groups and a dense part.

In turn, each row's likelihood becomes the normal site that suits its cavity, and a weighted regression on the sites
gives new cavities. The solvers then get those sites as their data.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ashwood.api import Indices, Matrix, Progress, Steps, Vector
from ashwood_algorithms.regression.designs import RowScales
from ashwood_algorithms.regression.families.likelihoods import Likelihood, Sites
from ashwood_algorithms.regression.families.rows import Cavity

# The Student-t prior on an effect, over half the range of a column of two values, or 1.25 sds of a normal one.
PRIOR_SCALE, PRIOR_DOF = 3.0, 4
MOST_STEPS = 80
LARGEST_GROUP_VARIANCE = 100.0
DENSE_VARIANCES = 4.0 ** np.arange(-1, 5)
ROWS_AT_ONCE = 2048


class Setting(NamedTuple):
    columns: Matrix  # Centred if there is an intercept, and in the units of the prior.
    intercept: bool
    groups: list[Indices]
    doubt: Vector | float = 0.0  # The variance that its gaps leave in each row's linear predictor.
    weakening: float = 1.0  # So many rows are worth one.
    dense: Matrix | None = None  # Its rows have a mean squared norm of 1.
    dense_variance: float = 0.0


def typical_departures(values: Matrix) -> tuple[Vector, Vector]:
    """Each column's median, and the median distance from it of the values that differ."""
    middles = np.median(values, axis=0)
    distances = np.abs(values - middles).T
    return middles, np.array([np.median(own[own > 1e-12 * own.max()]) if own.any() else 1.0 for own in distances])


def in_prior_units(values: Matrix, intercept: bool) -> tuple[Matrix, Vector]:
    """Without gaps, and with their scales. A rare indicator gets no larger effect than a common one, and a skewed
    column no smaller one than its bulk would.
    """
    means = np.nanmean(values, axis=0)
    values = np.where(np.isnan(values), means, values) - intercept * means
    scales = np.square(values).sum(axis=0) / np.abs(values).sum(axis=0)
    scales = np.minimum(scales, 1.85 * typical_departures(values)[1]) if intercept else scales
    return values / scales, scales


def prior_precision(columns: Matrix, variances: Vector) -> Matrix:
    """It follows the columns' correlations, so two alike ones may have large effects that cancel."""
    products = columns.T @ columns
    roots = np.sqrt(np.diag(products) * variances)
    return np.asarray(products / np.outer(roots, roots) + np.diag(1e-6 / variances))


@dataclass(frozen=True, eq=False)
class Pilot:
    likelihood: Likelihood
    cavity: Cavity
    variances: Vector  # Of the prior on each column's effect.
    effects: Vector
    etas: Vector  # Each row's mean linear predictor,
    dense: Vector | float = 0.0  # the dense part of that,
    nuisance: Vector | float = 0.0  # and what the family's own parameters add to it.
    dense_slope: float = 0.0  # Of the ln evidence, in the ln of the dense part's variance.
    change: float = np.inf  # In the last step, in sds of a cavity.

    @classmethod
    def start(cls, likelihood: Likelihood) -> Self:
        cavity, nothing = likelihood.start(), np.zeros(0)
        still = np.zeros_like(likelihood.sites(cavity).drift)
        return cls(likelihood.advanced(still, cavity), cavity, nothing, nothing, cavity.means)


def weighed(setting: Setting, pilot: Pilot, tame: bool = False, extra: float = 0.0) -> tuple[Sites, RowScales]:
    """The sites, and what makes them equally precise and independent."""
    sites = pilot.likelihood.sites(pilot.cavity).weakened(setting.weakening)
    if tame:
        sites = sites.tamed(fitted := pilot.etas + pilot.nuisance).firmed(fitted, extra)
    roots = (1 / sites.weights + setting.doubt) ** -0.5
    if not setting.groups:
        return sites, RowScales(roots, setting.intercept)
    from ashwood_algorithms.regression.rows import groups

    indicators = [groups.indicators(codes, roots) for codes in setting.groups]
    fixed = np.c_[np.ones((len(roots), int(setting.intercept))), setting.columns] * roots[:, None]
    ratios = groups.likeliest_ratios(indicators, fixed, (sites.targets - pilot.dense - pilot.nuisance) * roots, 1.0)
    return sites, RowScales(
        roots, setting.intercept, groups.Whitening(indicators, np.minimum(ratios, LARGEST_GROUP_VARIANCE))
    )


def _regress(features: Matrix, y: Vector, precision: Matrix, rows: RowScales) -> tuple[Vector, Vector, Cavity]:
    """The means and variances of the coefficients, and the cavities. It overwrites the features."""
    mixing, weighted = rows.mixing, y * rows.roots
    features *= rows.roots[:, None]
    features, whitened = (mixing.times(features), mixing.times(weighted)) if mixing else (features, weighted)
    inverse = np.linalg.inv(np.linalg.cholesky(features.T @ features + precision))
    means = inverse.T @ (inverse @ (whitened @ features))
    pulls = whitened - features @ means
    features, pulls = (
        (mixing.transposed_times(features), mixing.transposed_times(pulls)) if mixing else (features, pulls)
    )
    parts = (features[start : start + ROWS_AT_ONCE] @ inverse.T for start in range(0, len(y), ROWS_AT_ONCE))
    leverages = np.concatenate([np.vecdot(part, part) for part in parts]) + (mixing.leverages() if mixing else 0)
    left = np.maximum(1 - leverages, 1e-9)
    cavity = Cavity(y - pulls / (left * rows.roots), np.maximum(leverages / (left * rows.roots**2), 1e-9))
    return means, np.square(inverse).sum(axis=0), cavity


def _step(setting: Setting, pilot: Pilot, share: float) -> Pilot:
    """It goes this share of the way."""
    (sites, rows), before = weighed(setting, pilot), pilot.cavity
    n, count = setting.columns.shape
    dense = np.zeros((n, 0)) if setting.dense is None else setting.dense
    parts = np.ones((n, int(setting.intercept))), setting.columns, sites.nuisance, dense
    ends = np.cumsum([part.shape[1] for part in parts])
    own, nuisance, spread = (slice(ends[index], ends[index + 1]) for index in range(3))
    variances = np.r_[pilot.variances, np.full(count - len(pilot.variances), PRIOR_SCALE**2)]
    precision = np.eye(ends[-1]) * 1e-8
    precision[own, own], precision[nuisance, nuisance] = prior_precision(setting.columns, variances), sites.precision
    precision[spread, spread] = np.eye(dense.shape[1]) / (setting.dense_variance or 1)
    means, doubts, after = _regress(np.hstack(parts), sites.targets, precision, rows)

    shifts = sites.nuisance @ means[nuisance]
    moves = after.means - shifts - before.means
    growth = np.log((after.variances + setting.doubt) / before.variances)
    # Far from the last point, its sites say little.
    reach = 2 + np.abs(before.means) / 2 + np.sqrt(before.variances)
    cavity = Cavity(before.means + share * np.clip(moves, -reach, reach), before.variances * np.exp(share * growth))
    squares = means**2 + doubts
    return Pilot(
        pilot.likelihood.advanced(share * (sites.drift + means[nuisance]), cavity),
        cavity,
        (PRIOR_DOF * PRIOR_SCALE**2 + squares[own]) / (PRIOR_DOF + 1),
        means[own],
        sites.targets
        - (sites.targets - after.means) / (1 + sites.weights * (after.variances + setting.doubt))
        - shifts,
        dense @ means[spread],
        shifts,
        float((squares[spread] / (setting.dense_variance or 1) - 1).sum() / 2),
        float(np.sqrt(np.mean(moves**2 / cavity.variances + growth**2 / 4))),
    )


def settle(setting: Setting, pilot: Pilot, tolerance: float) -> Steps[Pilot]:
    """Steps are shortened while they fail to shrink."""
    share, change = 1.0, np.inf
    for _ in range(MOST_STEPS):
        yield Progress(stage="Fitting the family")
        pilot = _step(setting, pilot, share)
        if pilot.change < tolerance:
            break
        share, change = (max(share / 2, 0.2) if pilot.change > 0.95 * change else min(share * 1.2, 1)), pilot.change
    return pilot


def with_dense_part(setting: Setting, sparse: Pilot, dense: Matrix) -> Steps[tuple[Setting, Pilot]]:
    """Its variance grows while the evidence does, under a prior that falls as 1 / sqrt(3 + variance).

    Among many columns it is hardly told from none, and would only stretch the other effects. So it must gain something.
    """
    pilot, gain, best, step = sparse, 0.0, 0.0, np.log(DENSE_VARIANCES[1] / DENSE_VARIANCES[0])
    slopes = list[float]()
    for variance in DENSE_VARIANCES.tolist():
        pilot = yield from settle(setting._replace(dense=dense, dense_variance=variance), pilot, 0.2)
        slopes.append(slope := pilot.dense_slope - variance / (3 + variance) / 2)
        if slope <= 0 and len(slopes) > 1:
            part = slopes[-2] / (slopes[-2] - slope)
            gain, best = gain + step * part * slopes[-2] / 2, best * float(np.exp(step * part))
        if slope <= 0:
            break
        gain, best = gain + (step * (slope + slopes[-2]) / 2 if len(slopes) > 1 else slope), variance
    return (setting._replace(dense=dense, dense_variance=best), pilot) if gain > 1 else (setting, sparse)
