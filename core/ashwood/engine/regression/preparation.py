"""Prepares a regression once for every solver, so that its rows are complete, independent and equally precise."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ashwood.api import Category, Indices, InputError, Notice, Progress, RegressionData, Steps, Table, Vector
from ashwood.engine.registry.hosting import PluginItem
from ashwood.engine.regression import columns, filling, grouping
from ashwood.engine.regression.predictors import LARGEST, Predictors, Source, build_predictors, shared_predictors
from ashwood.records.problems import Roles
from ashwood.records.results import Adjustment, Filler, TableFacts
from ashwood.system.memory import check_memory
from ashwood.tables.names import row_numbers
from ashwood.tables.notes import notices_of
from ashwood.tables.roles import MOST_LEVELS, chosen_columns
from ashwood.wording import sentences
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


class Prepared(NamedTuple):
    data: RegressionData
    adjustment: Adjustment
    x: Predictors
    rows: Indices
    observed: Vector
    weights: Vector  # As the user gave them, with a mean of 1, but for wild rows.
    groups: list[grouping.Groups]
    first_copies: Indices
    wild: Indices
    categories: list[str]  # The columns of the table behind the data's categories.
    notices: list[Notice]
    facts: TableFacts

    @property
    def kept(self) -> Indices:
        """The predictors that the solver sees."""
        return self.x.built.kept


def _check_memory(source: Source, solver: PluginItem) -> None:
    n, p = len(source.stored.rows), len(source.terms.names)
    dense = not source.is_compact or "dense" in solver.needs
    cells = (n * p if dense else 0) + (4 * min(n, p) ** 2 if "gram" in solver.needs else 0) + 250 * p
    advice = "Use fewer predictors" + (", or the solver mr-ash, which needs the least." if solver.needs else ".")
    check_memory(8 * cells, f"Fitting {n:,} rows by {p:,} predictors with {solver.id}", advice)


def _response(observed: Vector, x: Predictors, roles: Roles) -> Response:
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


class _Rows(NamedTuple):
    """What is known of the rows before any fit."""

    roles: Roles
    source: Source
    observed: Vector
    weights: Vector
    noise_sd: float | None  # Of a row of weight 1, if the errors are known.
    groups: list[grouping.Groups]
    excess: Vector | float = 0.0  # The part of each response that lies too far out to say how much the groups differ.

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


def _independent(rows: _Rows, x: Predictors, filler: Filler | None) -> Steps[Predictors]:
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
        response = _response(rows.observed, x, rows.roles)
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


class _Settled(NamedTuple):
    rows: _Rows
    x: Predictors
    starts: dict[str, Vector]
    wild: Indices


def _settled(rows: _Rows, x: Predictors, filler: Filler | None, is_robust: bool) -> Steps[_Settled]:
    """Wild rows are sought once the gaps are weighed, and before groups are whitened, which would spread them."""
    if filler and x.gaps[filler.columns].any():
        x = yield from _independent(rows._replace(groups=[]), x, filler)
    starts, wild = {}, np.zeros(0, np.int64)
    if is_robust:
        data = rows.data(x, _response(rows.observed, x, rows.roles))
        starts["stepwise"] = (plain := quick_fit(data)).b
        wild, distances, excess = yield from wild_rows(data, plain, x.built.centred.peaks[x.built.kept])
        weights = rows.weights.copy()
        weights[wild] *= (WILD_PULL / distances) ** 2
        rows = rows._replace(weights=weights, excess=excess * data.y_scale / x.rows.roots)
    if len(wild) or rows.groups:
        x, starts = (yield from _independent(rows, x, filler)), {}
    return _Settled(rows, x, starts, wild)


def _honest_dof(x: Predictors, rows: _Rows) -> int:
    """A response that is the same throughout each group has only one observation in each."""
    for groups in reversed(rows.groups):
        some = np.empty(groups.codes.max() + 1)
        some[groups.codes] = rows.observed
        if (some[groups.codes] == rows.observed).all():
            return max(len(some) - (len(rows.observed) - x.dof), 2)
    return x.dof


def _categories(source: Source, x: Predictors, intercept: bool) -> dict[str, Category]:
    terms, found = source.terms, {}
    owners = terms.owners[x.built.kept] if terms.levels else x.built.kept
    for index, name in enumerate(terms.columns) if terms.levels else ():
        if name in terms.levels and len(own := np.arange(*np.searchsorted(owners, [index, index + 1]))):
            shares = x.built.centred.fills[x.built.kept[own]]
            # A level with hardly any rows is so uncertain that it would blur the median.
            references = np.flatnonzero(shares > min(0.1 * shares.max(), 5 / len(x.rows.roots)))
            is_whole = intercept and len(own) == len(terms.categories(name)) <= MOST_LEVELS
            found[name] = Category(own, references if is_whole else own[:0])
    return found


def _source(table: Table, roles: Roles, names: tuple[str, ...], rows: Indices, solver: PluginItem) -> Source:
    # All the levels together repeat the intercept, which not every solver can bear.
    terms = columns.terms_of(table, names, rows, None if "terms" in solver.gives else roles.intercept)
    covariates = columns.terms_of(table, roles.covariates, rows, roles.intercept)
    stored = columns.expand(table, terms + covariates, rows).columns
    return Source(terms, covariates, stored, designs.stays_compact(stored))


def prepare(table: Table, roles: Roles, solver: PluginItem, seed: int, only: Indices | None = None) -> Steps[Prepared]:
    """`only` restricts it to some of the usable rows, as for one fold."""
    names, groupings, notes = chosen_columns(table, roles)
    if not names:
        reasons = [f"There are no predictors: choose at least one column beside {roles.response}.", *sentences(notes)]
        raise InputError(" ".join(reasons))
    used, left_out = columns.usable_rows(table, roles, names, groupings) if only is None else (only, [])
    if not len(used):
        raise InputError(f"No row can be used. {' '.join(sentences(left_out))}")
    source = _source(table, roles, names, used, solver)
    _check_memory(source, solver)
    used, first_copies, repeats = grouping.without_repeats(table, roles, source.stored)
    source = source._replace(stored=source.stored._replace(rows=used))
    precisions = columns.precisions(table, roles, used)
    rows = _Rows(
        roles,
        source,
        table.numbers(roles.response)[used],
        precisions / precisions.mean(),
        float(precisions.mean() ** -0.5) if roles.errors else None,
        grouping.groups_in(table, groupings, used),
    )

    plain = source, designs.RowScales(np.sqrt(rows.weights), roles.intercept), roles
    x = yield from (shared_predictors(table, *plain) if only is None else build_predictors(*plain))
    response = _response(rows.observed, x, roles)
    filler = filling.filler_for(source, x, response.y) if roles.missing != "mean" else None
    of_gaps = filling.gap_notices(source, x.gaps * (x.gaps < len(used)), filler)
    family = roles.family if "student" in solver.families and not roles.errors else "normal"
    rows, x, starts, wild = yield from _settled(rows, x, filler, family != "normal")
    of_wild = (
        [Notice("wild_rows", {"count": len(wild), "rows": row_numbers(table.in_source(used[wild]))})]
        if len(wild)
        else []
    )
    response, categories = _response(rows.observed, x, roles), _categories(source, x, roles.intercept)
    data = replace(
        rows.data(x, response),
        dof=_honest_dof(x, rows) - len(wild),
        starts=starts,
        seed=seed,
        categories=tuple(categories.values()),
        family=family,
    )
    adjustment = Adjustment(
        source.terms,
        source.covariates,
        roles.intercept,
        response.mean,
        x.built.centred.means,
        x.z.means,
        x.from_basis @ response.overlaps,
        x.from_basis @ x.built.overlaps,
        x.from_basis @ x.from_basis.T,
        len(used),
        data.dof,
        float(precisions.mean()),
        effective_rows=float(x.rows.constant @ x.rows.constant),
        filler=filler,
    )
    notices = [
        *of_wild,
        *notices_of(table),
        *notes,
        *left_out,
        *repeats,
        *of_gaps,
        *grouping.unlabelled(rows.groups),
        *x.notices,
    ]
    facts = TableFacts.of(table, {roles.response, *names, *roles.covariates, *groupings})
    return Prepared(
        data,
        adjustment,
        x,
        used,
        rows.observed,
        rows.weights,
        rows.groups,
        first_copies,
        wild,
        list(categories),
        notices,
        facts,
    )
