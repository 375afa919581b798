"""Weighs the rows of a normal response for their gaps, their groups and their wildness."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ashwood.api import Indices, InputError, Progress, RegressionData, Steps, Vector
from ashwood.engine.regression import filling, grouping
from ashwood.engine.regression.predictors import LARGEST, Predictors, Source, build_predictors
from ashwood.records.problems import Roles
from ashwood.records.results import Filler
from ashwood_algorithms.regression import designs
from ashwood_algorithms.regression.rows import gaps
from ashwood_algorithms.regression.rows.pilot import quick_fit
from ashwood_algorithms.regression.rows.wild import wild_rows

SMALLEST = 1e-140
MOST_PASSES = 4
WILD_PULL = 1e-3  # In sds. A wild row keeps its place in the plots, with a weight that leaves it so small a residual.
SETTLED = 0.05  # A smaller change in a row's variance, or a grouping's, is not worth a new design.


class Response(NamedTuple):
    """Prepared as some predictors were."""

    y: Vector
    mean: float
    overlaps: Vector  # With the covariates' basis.
    scale: float


def prepared_response(observed: Vector, x: Predictors, roles: Roles) -> Response:
    y = observed[:, None].copy()
    centred = x.rows.centre(y)
    overlaps = y[:, 0] @ x.basis
    y = y[:, 0] - x.basis @ overlaps
    if not centred.squares[0] < LARGEST**2 or 0 < np.ptp(observed) < SMALLEST:
        raise InputError(f"The values of {roles.response} are infinite, or too large or small to square. Rescale them.")
    if not centred.squares[0] or y @ y < 1e-24 * centred.squares[0]:
        why = "is fully explained by the covariates" if centred.squares[0] else "is constant"
        raise InputError(f"The response {roles.response} {why}, so there is nothing to fit.")
    scale = float(np.sqrt(y @ y / x.dof)) if roles.standardize else 1.0
    y /= scale
    y.flags.writeable = x.built.scales.flags.writeable = False
    return Response(y, float(centred.means[0]) if roles.intercept else 0.0, overlaps, scale)


class Rows(NamedTuple):
    """What is known of the rows before any fit."""

    roles: Roles
    source: Source
    observed: Vector
    weights: Vector
    noise_sd: float | None  # Of a row of weight 1, if the errors are known.
    groups: list[grouping.Groups]
    excess: Vector | float = 0.0  # The part of each response that lies too far out to say how much the groups differ.

    @property
    def equal(self) -> designs.RowScales:
        """But for the user's weights."""
        return designs.RowScales(np.sqrt(self.weights), self.roles.intercept)

    def data(self, x: Predictors, response: Response) -> RegressionData:
        known_sigma = self.noise_sd and self.noise_sd / response.scale
        data = RegressionData(x.built.X, response.y, x.dof, response.scale, x.built.scales, known_sigma=known_sigma)
        return replace(data, observed=self.observed, basis=x.whole_basis)

    def scales(self, weights: Vector, source: Source, fixed: Indices) -> designs.RowScales:
        """With the groups' variances that suit a fit to the `fixed` columns of the source."""
        plain = designs.RowScales(np.sqrt(weights), self.roles.intercept)
        if not self.groups:
            return plain
        from ashwood_algorithms.regression.rows import groups

        values = np.asfortranarray(np.c_[source.stored.raw(fixed), self.observed - self.excess])
        plain.centre(values)
        indicators = [groups.indicators(own.codes, plain.roots) for own in self.groups]
        known = self.noise_sd and self.noise_sd**2
        ratios = groups.likeliest_ratios(indicators, np.c_[plain.constant_basis, values[:, :-1]], values[:, -1], known)
        return designs.RowScales(plain.roots, self.roles.intercept, groups.Whitening(indicators, ratios))


def _independent(rows: Rows, x: Predictors, filler: Filler | None) -> Steps[Predictors]:
    """How much gaps and groups add to the noise depends on the effects, so quick fits and new designs take turns."""
    source, stored, p = rows.source, rows.source.stored, len(rows.source.terms.names)
    has_gaps, weights = bool(filler and x.gaps[filler.columns].any()), rows.weights
    source = filling.with_gaps_filled(source, filler) if filler and has_gaps else source
    covariates = p + np.flatnonzero(x.from_basis.any(axis=1))
    # At first the groups take all that they can, or predictors that merely identify them would.
    scales = rows.scales(weights, source, covariates)
    for _ in range(MOST_PASSES):
        x = yield from build_predictors(source, scales, rows.roles)
        yield Progress(stage="Weighing gaps and groups")
        response = prepared_response(rows.observed, x, rows.roles)
        pilot = quick_fit(rows.data(x, response))
        if filler and has_gaps:
            b = np.zeros(p)
            b[x.built.kept] = pilot.b * response.scale / x.built.scales
            effects = np.r_[b, x.from_basis @ (response.overlaps - x.built.overlaps @ b)][filler.columns]
            added = gaps.filled(filling.joint_model(filler), stored.raw(filler.columns), effects)[1]
            spare = x.dof - np.count_nonzero(b)
            noise = rows.noise_sd or response.scale * np.sqrt(max(float(pilot.residual @ pilot.residual) / spare, 1e-8))
            weights = 1 / (1 / rows.weights + added / noise**2)
        before, scales = scales, rows.scales(weights, source, np.r_[covariates, x.built.kept[pilot.b != 0]])
        if scales.distance(before) < SETTLED:
            break
    return x


class Settled(NamedTuple):
    rows: Rows
    x: Predictors
    starts: dict[str, Vector]
    wild: Indices


def settled(rows: Rows, x: Predictors, filler: Filler | None, is_robust: bool) -> Steps[Settled]:
    """Wild rows are sought once the gaps are weighed, and before groups are whitened, which would spread them."""
    if filler and x.gaps[filler.columns].any():
        x = yield from _independent(rows._replace(groups=[]), x, filler)
    starts, wild = {}, np.zeros(0, np.int64)
    if is_robust:
        data = rows.data(x, prepared_response(rows.observed, x, rows.roles))
        starts["stepwise"] = (plain := quick_fit(data)).b
        wild, distances, excess = yield from wild_rows(data, plain, x.built.centred.peaks[x.built.kept])
        weights = rows.weights.copy()
        weights[wild] *= (WILD_PULL / distances) ** 2
        rows = rows._replace(weights=weights, excess=excess * data.y_scale / x.rows.roots)
    if len(wild) or rows.groups:
        x, starts = (yield from _independent(rows, x, filler)), {}
    return Settled(rows, x, starts, wild)


def honest_dof(x: Predictors, rows: Rows) -> int:
    """A response that is the same throughout each group has only one observation in each."""
    for groups in reversed(rows.groups):
        if count := grouping.levels_within(groups, rows.observed):
            return max(count - (len(rows.observed) - x.dof), 2)
    return x.dof
