"""Finds the working response and the weights with which a solver can treat the rows as normal."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ashwood.api import Indices, InputError, Matrix, RegressionData, Steps, Vector
from ashwood.engine.regression import filling
from ashwood.engine.regression.grouping import Groups, levels_within
from ashwood.engine.regression.predictors import Predictors, Source
from ashwood.records.results import Filler
from ashwood.tables.outcomes import Outcomes
from ashwood_algorithms.regression.designs import Projection, RowScales, build
from ashwood_algorithms.regression.families import propagation, seeds
from ashwood_algorithms.regression.families.corrections import Around, Stretch, corrections, extra_weight, stretch_for
from ashwood_algorithms.regression.families.likelihoods import Binary, Counts, Likelihood, Ratings, Sites
from ashwood_algorithms.regression.families.propagation import Pilot, Setting
from ashwood_algorithms.regression.families.survival import Survival
from ashwood_algorithms.regression.rows import gaps
from ashwood_algorithms.regression.rows.pilot import dense_features, likely_fit

MOST_PASSES = 5
SLIGHT = 0.45  # A change in the linear predictor.
ROUGH, FINE = 0.15, 0.01  # In sds of a row's linear predictor.


class Linearised(NamedTuple):
    x: Predictors
    data: RegressionData
    sites: Sites
    stretch: Stretch
    likelihood: Likelihood
    is_settled: bool
    sds: Vector  # Of the solver's columns, without the weights.


def likelihood_of(outcomes: Outcomes, name: str) -> Likelihood:
    """Of the rows that are fitted."""
    y = outcomes.values
    if outcomes.events is not None and not outcomes.events.any():
        raise InputError(f"Every time in {name} is censored, so there is no event to explain.")
    if not np.ptp(y) and outcomes.events is None and (outcomes.exposures is None or not y.any()):
        raise InputError(f"The response {name} is constant, so there is nothing to fit.")
    if outcomes.events is not None:
        return Survival.of(y, outcomes.events)
    if outcomes.family == "count":
        return Counts(y, np.zeros(len(y)) if outcomes.exposures is None else np.log(outcomes.exposures))
    return Ratings.of(np.unique(y, return_inverse=True)[1]) if outcomes.family == "ordinal" else Binary(y)


def null_scores(likelihood: Likelihood) -> Vector:
    """How each row would move a fit with no predictors. It serves as a rough response."""
    pilot = Pilot.start(likelihood)
    sites = pilot.likelihood.sites(pilot.cavity)
    scores = sites.weights * (sites.targets + sites.nuisance @ sites.drift - pilot.cavity.means)
    return scores - scores.mean()


def _weakening(groups: list[Groups], response: Vector) -> float:
    """A response that is the same throughout each group has one observation in each."""
    constant = [own for own in groups if levels_within(own, response)]
    sizes = np.bincount(constant[-1].codes) if constant else np.ones(1)
    return float(sizes @ sizes / sizes.sum())


def _first_columns(plain: Predictors, likelihood: Likelihood) -> Indices:
    X, scores = plain.built.X, plain.covariates.freed(null_scores(likelihood))
    found = seeds.with_long_tails(X, plain.built.centred.peaks[plain.built.kept], scores)
    if not (isinstance(likelihood, Counts) and len(plain.built.kept)):
        return found
    plain.rows.centre(logs := (np.log(likelihood.y + 0.5) - likelihood.offsets)[:, None])
    return np.union1d(
        found,
        seeds.of_counts(RegressionData(X, plain.covariates.freed(logs[:, 0]), plain.dof, 1.0, plain.built.scales)),
    )


def _is_slight(change: Vector, roots: Vector) -> bool:
    """Whether the rows that a prepared change concerns would keep about the same weights."""
    return bool(change**2 @ (change / roots) ** 2 <= SLIGHT**2 * (change @ change))


def linearise(
    source: Source,
    plain: Predictors,
    filler: Filler | None,
    outcomes: Outcomes,
    likelihood: Likelihood,
    groups: list[Groups],
) -> Steps[Linearised]:
    """`plain` has equal weights. The pilot's columns and the weights depend on each other, so they take turns."""
    p, with_gaps = len(source.terms.names), source.stored
    filler = filler if filler and plain.gaps[filler.columns].any() else None
    source = filling.with_gaps_filled(source, filler) if filler else source
    covariates, chosen = p + np.flatnonzero(plain.from_basis.any(axis=1)), _first_columns(plain, likelihood)
    varying = [own.codes for own in groups if not levels_within(own, outcomes.values)]
    setting = Setting(np.zeros(0), plain.rows.intercept, varying, weakening=_weakening(groups, outcomes.values))
    pilot, scales = Pilot.start(likelihood), np.zeros(0)

    def settled(tolerance: float) -> Steps[tuple[Setting, Pilot]]:
        moved = yield from propagation.settle(setting, pilot, ROUGH if filler else tolerance)
        if not filler:
            return setting, moved
        effects = np.zeros(len(with_gaps.slot))
        effects[np.r_[covariates, plain.built.kept[chosen]]] = moved.effects / scales
        doubt = gaps.filled(filling.joint_model(filler), with_gaps.raw(filler.columns), effects[filler.columns])[1]
        return (own := setting._replace(doubt=doubt)), (yield from propagation.settle(own, moved, tolerance))

    passes = 0
    while True:
        values = source.stored.raw(np.r_[covariates, plain.built.kept[chosen]])
        values, scales = propagation.in_prior_units(values, setting.intercept)
        setting = setting._replace(columns=values)
        setting, pilot = yield from settled(FINE)
        found = yield from _posed(source, plain, setting, pilot, scales[: len(covariates)], chosen)
        if not len(plain.built.kept):
            return found
        start, passes = likely_fit(found.data, len(chosen)), passes + 1
        new = np.setdiff1d(np.flatnonzero(start.b), chosen)
        if passes == MOST_PASSES or _is_slight(found.data.X.columns(new) @ start.b[new], found.x.rows.roots):
            break
        chosen = np.r_[chosen, new]
        del found  # Its design is as large as the table.
    if (dense := dense_features(plain.built.X, found.data, start)) is not None:
        setting, pilot = yield from propagation.with_dense_part(setting, pilot, dense)
    if setting.dense is None:
        return found._replace(data=replace(found.data, starts={"stepwise": start.b}))
    del found
    setting, pilot = yield from settled(FINE)
    return (yield from _posed(source, plain, setting, pilot, scales[: len(covariates)], chosen))


def _under_prior(source: Source, plain: Predictors, rows: RowScales, nuisance: Matrix, precision: Matrix) -> Predictors:
    """The covariates, and then the family's own parameters, under a normal prior. The design is still the plain one."""
    covariates = source.stored.raw(len(source.terms.names) + np.arange(len(source.covariates.names)))
    Z = np.asfortranarray(np.hstack([covariates, nuisance]))
    z, used = rows.centre(Z), np.r_[plain.from_basis.any(axis=1), np.ones(nuisance.shape[1], bool)]
    products = Z[:, used].T @ Z[:, used]
    inverse = np.linalg.inv(np.linalg.cholesky(products + precision))
    shares, vectors = np.linalg.eigh(inverse @ products @ inverse.T)
    from_basis = np.zeros((len(used), len(shares)))
    from_basis[used] = inverse.T @ vectors
    projection = Projection(basis := Z @ from_basis, basis / (1 + np.sqrt(np.maximum(1 - shares, 0))))
    return plain._replace(z=z, covariates=projection, from_basis=from_basis, rows=rows)


def _with_design(source: Source, x: Predictors, stretch: Stretch) -> Steps[Predictors]:
    """The columns keep their plain scales, so that the prior does not depend on the weights."""
    scales, along = np.zeros(len(source.terms.names)), stretch.direction
    scales[x.built.kept] = x.built.scales
    both = Projection(np.c_[x.basis, along], np.c_[x.covariates.removed, (1 - stretch.factor) * along])
    both = x.covariates if stretch.factor == 1 else both
    built = yield from build(source.part(slice(len(scales))), x.rows, both, source.is_compact, scales=scales)
    return x._replace(built=built._replace(overlaps=built.overlaps[: x.basis.shape[1]]))


def _posed(
    source: Source, plain: Predictors, setting: Setting, pilot: Pilot, scales: Vector, chosen: Indices
) -> Steps[Linearised]:
    """`scales` are the covariates'."""
    count = len(scales)
    of_covariates = propagation.prior_precision(setting.columns[:, :count], pilot.variances[:count])

    def weighed(extra: float) -> tuple[Sites, Predictors, Around, Vector, Vector]:
        sites, rows = propagation.weighed(setting, pilot, tame=True, extra=extra)
        precision = np.zeros((count + len(sites.drift),) * 2)
        precision[:count, :count], precision[count:, count:] = of_covariates * np.outer(scales, scales), sites.precision
        x = _under_prior(source, plain, rows, sites.nuisance, precision)
        both = np.array([sites.targets, setting.columns[:, count:] @ pilot.effects[count:] + pilot.dense]).T
        rows.centre(both)
        y, fitted = x.covariates.freed(both).T
        return sites, x, Around(pilot.likelihood.rows, pilot.etas, rows.roots, sites.weakening), y, fitted

    sites, x, around, y, fitted = weighed(0.0)
    known = float(fitted @ fitted)
    if extra := extra_weight(around, fitted, max(len(plain.built.kept), 1)):
        sites, x, around, y, fitted = weighed(extra)
    stretch = stretch_for(around, y, fitted, x.basis, known)
    x = yield from _with_design(source, x, stretch)
    data = RegressionData(x.built.X, y + stretch.shift * stretch.direction, x.dof, 1.0, x.built.scales, known_sigma=1.0)
    if len(x.built.kept):
        found = corrections(data.X, data.y, fitted, around, stretch, chosen, isinstance(pilot.likelihood, Counts))
        data = replace(data, prior_offsets=found.offsets, extra_precisions=found.precisions)
    sds = np.sqrt(plain.built.X.squared_norms / plain.dof)
    return Linearised(x, data, sites, stretch, pilot.likelihood, pilot.change < 5 * FINE, sds)
