"""Prepares a regression once for every solver, so that its rows are complete, independent and equally precise."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ashwood.api import Category, Family, Indices, InputError, Notice, RegressionData, Steps, Table, Vector
from ashwood.engine.registry.hosting import PluginItem
from ashwood.engine.regression import columns, filling, grouping, interactions, weighing
from ashwood.engine.regression.predictors import Predictors, Source, build_predictors, shared_predictors
from ashwood.records.problems import Roles
from ashwood.records.results import LINKED, Adjustment, Filler, TableFacts, Terms
from ashwood.system.memory import check_memory
from ashwood.tables.names import row_numbers
from ashwood.tables.notes import notices_of
from ashwood.tables.outcomes import Outcomes, outcomes_of
from ashwood.tables.roles import MOST_LEVELS, chosen_columns, measured_columns
from ashwood.tables.values import refuse_doubts
from ashwood.wording import sentences
from ashwood_algorithms.regression import designs

if TYPE_CHECKING:  # A normal response need not wait for its imports.
    from ashwood.engine.regression.families.linearising import Linearised


class Prepared(NamedTuple):
    data: RegressionData
    adjustment: Adjustment
    x: Predictors
    rows: Indices
    outcomes: Outcomes
    observed: Vector  # Or the working response.
    weights: Vector  # As the user gave them, with a mean of 1, but for wild rows.
    groups: list[grouping.Groups]
    first_copies: Indices
    wild: Indices
    categories: list[str]  # The columns of the table behind the data's categories.
    notices: list[Notice]
    facts: TableFacts
    linearised: Linearised | None

    @property
    def kept(self) -> Indices:
        """The predictors that the solver sees."""
        return self.x.built.kept

    @property
    def with_levels(self) -> list[grouping.Groups]:
        """Where a group shares one outcome, a family with a link cannot show its level."""
        return [
            own for own in self.groups if not (self.linearised and grouping.levels_within(own, self.outcomes.values))
        ]


def _check_memory(source: Source, solver: PluginItem) -> None:
    n, p = len(source.stored.rows), len(source.terms.names)
    dense = not source.is_compact or "dense" in solver.needs
    cells = (n * p if dense else 0) + (4 * min(n, p) ** 2 if "gram" in solver.needs else 0) + 250 * p
    advice = "Use fewer predictors" + (", or the solver mr-ash, which needs the least." if solver.needs else ".")
    check_memory(8 * cells, f"Fitting {n:,} rows by {p:,} predictors with {solver.id}", advice)


def _categories(source: Source, x: Predictors, intercept: bool) -> dict[str, Category]:
    terms, found = source.terms, {}
    owners = terms.owners[x.built.kept] if terms.levels else x.built.kept
    for index, name in enumerate(terms.columns) if terms.levels else ():
        if name in terms.levels and len(own := np.arange(*np.searchsorted(owners, [index, index + 1]))):
            shares = x.built.centred.fills[x.built.kept[own]]
            # A level with hardly any rows is so uncertain that it would blur the median.
            references = np.flatnonzero(shares > min(0.1 * shares.max(), 5 / len(x.rows.roots)))
            references = references[:1] if len(own) == 2 else references  # People quote the difference of two.
            is_whole = intercept and len(own) == len(terms.categories(name)) <= MOST_LEVELS
            found[name] = Category(own, references if is_whole else own[:0])
    return found


def _source(table: Table, terms: Terms, covariates: Terms, rows: Indices) -> Source:
    stored = columns.expand(table, terms, rows).columns.beside(columns.expand(table, covariates, rows).columns)
    return Source(terms, covariates, stored, designs.stays_compact(stored))


class _Posed(NamedTuple):
    """What depends on the family."""

    x: Predictors
    data: RegressionData
    response: weighing.Response
    observed: Vector
    weights: Vector
    filler: Filler | None
    gaps: Vector
    wild: Indices
    linearised: Linearised | None = None


def _normal(rows: weighing.Rows, x: Predictors, family: Family) -> Steps[_Posed]:
    roles, gaps = rows.roles, x.gaps
    response = weighing.prepared_response(rows.observed, x, roles)
    filler = filling.filler_for(rows.source, x, response.y) if roles.missing != "mean" else None
    rows, x, starts, wild = yield from weighing.settled(rows, x, filler, family != "normal")
    response = weighing.prepared_response(rows.observed, x, roles)
    data = replace(rows.data(x, response), dof=weighing.honest_dof(x, rows) - len(wild), starts=starts)
    return _Posed(x, data, response, rows.observed, rows.weights, filler, gaps, wild)


def _linked(rows: weighing.Rows, outcomes: Outcomes) -> Steps[_Posed]:
    from ashwood.engine.regression.families.linearising import likelihood_of, linearise, null_scores

    for groups in rows.groups if outcomes.family == "binary" else ():
        grouping.refuse_matched(groups, outcomes.values)
    roles, source, likelihood = rows.roles, rows.source, likelihood_of(outcomes, rows.roles.response)
    plain = yield from build_predictors(source._replace(is_compact=True), rows.equal, roles)
    filler = filling.filler_for(source, plain, null_scores(likelihood)) if roles.missing != "mean" else None
    found = yield from linearise(source, plain, filler, outcomes, likelihood, rows.groups)
    x, targets = found.x, found.sites.targets
    mean = x.rows.centre(centred := targets[:, None].copy()).means[0]
    response = weighing.Response(found.data.y, float(mean) * roles.intercept, centred[:, 0] @ x.basis, 1.0)
    data, wild = replace(found.data, observed=outcomes.values), np.zeros(0, np.int64)
    return _Posed(x, data, response, targets, rows.weights, filler, plain.gaps, wild, found)


def _rough_response(outcomes: Outcomes, name: str) -> Vector:
    if outcomes.family not in LINKED:
        return outcomes.values
    from ashwood.engine.regression.families.linearising import likelihood_of, null_scores

    return null_scores(likelihood_of(outcomes, name))


def _adjustment(source: Source, posed: _Posed, weight_scale: float) -> Adjustment:
    x = posed.x
    return Adjustment(
        source.terms,
        source.covariates,
        x.rows.intercept,
        posed.response.mean,
        x.built.centred.means,
        x.z.means,
        x.from_basis @ posed.response.overlaps,
        x.from_basis @ x.built.overlaps,
        x.from_basis @ x.from_basis.T,
        len(posed.observed),
        posed.data.dof,
        weight_scale,
        effective_rows=float(x.rows.constant @ x.rows.constant),
        filler=posed.filler,
    )


def prepare(table: Table, roles: Roles, solver: PluginItem, seed: int, only: Indices | None = None) -> Steps[Prepared]:
    """`only` restricts it to some of the usable rows, as for one fold."""
    names, groupings, notes = chosen_columns(table, roles)
    refuse_doubts(table, [*measured_columns(roles), *names, *roles.covariates])
    outcomes = outcomes_of(table, roles, solver.families)
    if not names and not (roles.covariates and outcomes.family in LINKED):
        reasons = [f"There are no predictors: choose at least one column beside {roles.response}.", *sentences(notes)]
        raise InputError(" ".join(reasons))
    used, left_out = (
        columns.usable_rows(table, roles, outcomes.values, names, groupings) if only is None else (only, [])
    )
    if not len(used):
        raise InputError(f"No row can be used. {' '.join(sentences(left_out))}")
    # All the levels together repeat the intercept, which not every solver can bear.
    terms = columns.terms_of(table, names, used, None if "terms" in solver.gives else roles.intercept)
    source = _source(table, terms, columns.terms_of(table, roles.covariates, used, roles.intercept), used)
    _check_memory(source, solver)
    used, first_copies, repeats = grouping.without_repeats(table, outcomes, source.stored)
    outcomes, precisions = outcomes.of_rows(used), columns.precisions(table, roles, used)
    rows = weighing.Rows(
        roles,
        source._replace(stored=source.stored._replace(rows=used)),
        outcomes.values,
        precisions / precisions.mean(),
        float(precisions.mean() ** -0.5) if roles.errors else None,
        grouping.groups_in(table, groupings, used),
    )
    if roles.interactions and names:
        mains = yield from build_predictors(rows.source, rows.equal, roles)
        terms, offered = interactions.with_products(rows.source, mains, _rough_response(outcomes, roles.response))
        rows, notes = rows._replace(source=_source(table, terms, source.covariates, used)), [*notes, offered]
        _check_memory(rows.source, solver)

    if outcomes.family in LINKED:
        posed = yield from _linked(rows, outcomes)
    else:
        plain = rows.source, rows.equal, roles
        x = yield from (shared_predictors(table, *plain) if only is None else build_predictors(*plain))
        posed = yield from _normal(rows, x, outcomes.family)
    x, wild, categories = posed.x, posed.wild, _categories(rows.source, posed.x, roles.intercept)
    data = replace(posed.data, seed=seed, categories=tuple(categories.values()), family=outcomes.family)
    of_wild = (
        Notice("wild_rows", {"count": len(wild), "rows": row_numbers(table.in_source(used[wild]))})
        if len(wild)
        else None
    )
    notices = [
        *outcomes.notices,
        *([of_wild] if of_wild else []),
        *notices_of(table),
        *notes,
        *left_out,
        *repeats,
        *filling.gap_notices(rows.source, posed.gaps * (posed.gaps < len(used)), posed.filler),
        *grouping.unlabelled(rows.groups),
        *x.notices,
    ]
    return Prepared(
        interactions.with_stricter_prior(data, terms, x.built.kept),
        _adjustment(rows.source, posed, float(precisions.mean())),
        x,
        used,
        outcomes,
        posed.observed,
        posed.weights,
        rows.groups,
        first_copies,
        wild,
        list(categories),
        notices,
        TableFacts.of(table, {roles.response, *names, *roles.covariates, *groupings}),
        posed.linearised,
    )
