"""A regression without what it says about single rows, rare categories and groups.

Hidden categories become one pooled category, and a column that is hidden whole is held at its mean. So the old terms x
are written as x = offset + x' M in the new ones, and the new coefficients are M b. Rows of the categories that stay are
predicted exactly as before.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ashwood.api import Covariance, Indices, Matrix, Table, Vector
from ashwood.records.results import POOLED, Adjustment, CrossValidation, Link, RegressionResult, Terms
from ashwood.records.session import Run
from ashwood.sessions.copies.categories import LEAST_ROWS, Shown, Use, use_of
from ashwood.sessions.copies.public import is_built_in, public, public_curves


def uses_in(result: RegressionResult, table: Table, rows: Indices) -> Iterator[Use]:
    adjustment = result.adjustment
    return (use_of(table, column, rows) for column in (*adjustment.predictors.levels, *adjustment.covariates.levels))


def columns_of(result: RegressionResult) -> dict[str, tuple[str, ...]]:
    """Each with its categories."""
    both = result.adjustment.predictors, result.adjustment.covariates
    return {column: terms.categories(column) for terms in both for column in terms.columns}


def numeric_columns(result: RegressionResult) -> list[str]:
    both = result.adjustment.predictors, result.adjustment.covariates
    return [column for terms in both for column in terms.columns if column not in terms.levels]


def scant_products(terms: Terms, table: Table, rows: Indices) -> set[str]:
    """Those that single out a few rows, by whether each of the two factors has its commonest value.

    A row with a gap in either is not counted.
    """
    used, pairs = np.unique(terms.pairs, return_inverse=True)
    kinds = np.zeros((len(used), len(rows)), np.int8)
    for own, place in zip(kinds, used.tolist(), strict=True):
        values = table.numbers(column := terms.columns[terms.owners[place]])[rows]
        is_missing = np.isnan(values)
        if column in terms.levels:
            values = values == table.levels[column].index(
                terms.levels[column][place - np.searchsorted(terms.owners, terms.owners[place])]
            )
        distinct, counts = np.unique(values[~is_missing], return_counts=True)
        own[:] = np.where(is_missing, 4, (values == distinct[np.argmax(counts)]) & (counts.max() > counts.sum() / 4))
    cells = (np.bincount(2 * kinds[i] + kinds[j])[:4] for i, j in pairs.reshape(-1, 2))
    return {name for name, own in zip(terms.products, cells, strict=True) if (own[own > 0] < LEAST_ROWS).any()}


class _Recoding(NamedTuple):
    terms: Terms
    offset: Vector
    matrix: Any  # M, sparse.
    members: Any  # Which old indicators add up to each new one.
    means: Vector
    source: Indices  # For each new term, the old one that means the same; -1 if none does.

    def carried(self, values: Matrix) -> Matrix:
        return np.where(self.source >= 0, values[self.source].T, np.nan).T


def _places(terms: Terms) -> Iterator[tuple[str, range]]:
    start = 0
    for column in terms.columns:
        stop = start + (len(terms.levels[column]) if column in terms.levels else 1)
        yield column, range(start, stop)
        start = stop


def _recode(terms: Terms, means: Vector, shown: Shown, dropped: set[str]) -> _Recoding:
    columns, levels, baselines, offset = [], {}, {}, np.zeros(len(means))
    rows: list[dict[int, float]] = []
    members: list[list[int]] = []
    for column, places in _places(terms):
        own, baseline = dict(zip(terms.levels.get(column, ()), places, strict=False)), terms.baselines.get(column)
        every = terms.categories(column)
        hidden = [level for level in every if level not in shown.get(column, every)]
        if column in dropped or (every and set(every) <= {*hidden, POOLED}):
            offset[places] = means[places]
            continue
        columns.append(column)
        kept = [own[level] for level in own if level not in hidden] if own else list(places)
        pooled = [own[level] for level in hidden if level in own]
        share = 1 - means[kept].sum() if baseline in hidden else means[pooled].sum()
        average = {place: float(means[place] / share) for place in pooled}
        against = {place: -weight for place, weight in average.items()} if baseline in hidden else {}
        rows += [{place: 1.0} | against for place in kept]
        members += [[place] for place in kept]
        if column in terms.levels:
            levels[column] = tuple(level for level in own if level not in hidden)
        if baseline in hidden:
            baselines[column], offset[pooled] = POOLED, list(average.values())
            continue
        if baseline is not None:
            baselines[column] = baseline
        if pooled:
            levels[column] += (POOLED,)
            rows.append(average)
            members.append(pooled)
    # A product stays only if both its factors stay as they were, and no category beside them was hidden.
    whole = {
        column
        for column in columns
        if levels.get(column) == terms.levels.get(column) and baselines.get(column) == terms.baselines.get(column)
    }
    renumbered = {own[0]: place for place, own in enumerate(members) if terms.columns[terms.owners[own[0]]] in whole}
    stay = [
        place
        for place, pair in enumerate(terms.pairs.tolist())
        if terms.products[place] not in dropped and renumbered.keys() >= set(pair)
    ]
    offset[len(terms.mains) :] = means[len(terms.mains) :]
    for place in len(terms.mains) + np.array(stay, np.int64):
        offset[place] = 0
        rows.append({place: 1.0})
        members.append([place])
    pairs = np.array([renumbered[factor] for factor in terms.pairs[stay].ravel().tolist()], np.int64).reshape(-1, 2)
    matrix, sums = _sparse(rows, len(means)), _sparse([dict.fromkeys(row, 1.0) for row in members], len(means))
    source = np.array([next(iter(row)) if len(row) == 1 else -1 for row in rows], np.int64)
    new = public(
        terms, columns=tuple(columns), levels=levels, baselines=baselines, pairs=pairs, centres=terms.centres[stay]
    )
    return _Recoding(new, offset, matrix, sums, sums @ means, source)


def _sparse(rows: list[dict[int, float]], width: int) -> Any:
    starts = np.cumsum([0, *map(len, rows)])
    places = np.array([place for row in rows for place in row], np.int64)
    return sparse.csr_array(([weight for row in rows for weight in row.values()], places, starts), (len(rows), width))


def _covariance(old: Covariance, x: _Recoding) -> Covariance:
    """A pooled or rebased term mixes old ones, so it and its like join the full matrix."""
    mixed = np.union1d(x.matrix[x.source < 0].indices, old.columns)
    joined = np.flatnonzero(abs(x.matrix[:, mixed]).sum(axis=1))
    full = x.matrix[joined][:, old.columns].toarray()
    joint = full @ old.joint @ full.T
    diagonal = old.diagonal[x.source]
    if len(rebased := np.flatnonzero(x.source[joined] < 0)):
        mixing = x.matrix[joined[rebased]]
        joint[np.ix_(rebased, rebased)] += (mixing * old.diagonal @ mixing.T).toarray()
        diagonal[joined[rebased]] = 0
    return public(
        old,
        diagonal=diagonal,
        columns=joined,
        joint=joint,
        factor=None if old.factor is None else x.matrix @ old.factor,
    )


def _spreads(terms: Terms, means: Vector, effects: Vector, wanted: set[str]) -> dict[str, float]:
    """The sd of a column's effect over the rows."""
    found = {}
    for column, places in _places(terms):
        if column in wanted:
            shares, own = means[places], effects[places]
            found[column] = float(np.sqrt(np.maximum(shares @ own**2 - (shares @ own) ** 2, 0)))
    return found


def _validation(old: CrossValidation, rows: int, alias: Callable[[str], str]) -> CrossValidation:
    """The error of a fold of one row is that row's."""
    errors = old.squared_errors if rows // old.folds >= LEAST_ROWS else np.full(old.folds, np.nan)
    losses = None if old.losses is None else old.losses if rows // old.folds >= LEAST_ROWS else errors
    return public(old, key=alias(old.key), squared_errors=errors, losses=losses)


def _link(result: RegressionResult, old: Link, intercept: float, is_whole: bool) -> Link:
    """Without the baseline hazard, whose steps are the times of single rows. A rating that few gave loses its label."""
    counts = np.unique_counts(result.observed.observed if result.observed and len(old.thresholds) else []).counts
    levels = tuple(old.levels if all(count >= LEAST_ROWS for count in counts) else map(str, range(1, len(counts) + 1)))
    return public(
        old,
        levels=levels,
        thresholds=old.thresholds - intercept,
        threshold_sds=np.array([float(f"{sd:.2g}") if is_whole else np.nan for sd in old.threshold_sds]),
        proportionality={name: p for name, p in old.proportionality.items() if not name},
    )


def _adjustment(result: RegressionResult, x: _Recoding, z: _Recoding, spreads: dict[str, float]) -> Adjustment:
    old = result.adjustment
    loadings = np.ascontiguousarray(z.matrix @ old.loadings @ x.members.T)
    # gamma - C b must stay the covariates' effects. The bracket is exactly zero if nothing is hidden.
    gamma = z.matrix @ old.gamma + (loadings @ (x.matrix @ result.mean) - z.matrix @ (old.loadings @ result.mean))
    held = x.offset @ result.mean + z.offset @ (old.gamma - old.loadings @ result.mean)
    return public(
        old,
        predictors=x.terms,
        covariates=z.terms,
        y_mean=old.y_mean if old.intercept else old.y_mean + float(held),
        x_means=x.means,
        z_means=z.means,
        gamma=gamma,
        loadings=loadings,
        z_covariance=z.matrix @ old.z_covariance @ z.matrix.T,
        hidden_variance=old.hidden_variance + sum(spread**2 for spread in spreads.values()),
        groupings=tuple(map(public, old.groupings)),
    )


@np.errstate(all="ignore")  # A diverged fit may overflow.
def screened_regression(
    run: Run,
    result: RegressionResult,
    shown: Shown,
    scant: set[str],
    with_spread: set[str],
    alias: Callable[[str], str],
) -> RegressionResult:
    """`scant` are the numeric columns to hide, and `with_spread` the columns whose spread may stand for them."""
    old, b = result.adjustment, result.mean
    x, z = _recode(old.predictors, old.x_means, shown, scant), _recode(old.covariates, old.z_means, shown, scant)
    effects, gone = old.gamma - old.loadings @ b, with_spread - {*x.terms.columns, *z.terms.columns}
    spreads = _spreads(old.predictors, old.x_means, b, gone) | _spreads(old.covariates, old.z_means, effects, gone)
    covariance = result.covariance and _covariance(result.covariance, x)

    def variances(combinations: Matrix) -> Vector:
        return result.covariance.of(combinations) if result.covariance else np.full(len(combinations), np.nan)

    sd, scales = x.carried(result.sd), x.carried(result.scales)
    mixed = np.flatnonzero(x.source < 0)
    sd[mixed] = np.sqrt(variances(x.matrix[mixed].toarray()))
    scales[mixed] = np.sqrt(x.means[mixed] * (1 - x.means[mixed])) / result.response_sd
    own_variances = np.diag(z.matrix @ old.z_covariance @ z.matrix.T)
    covariate_sd = np.sqrt(result.residual_sd**2 * own_variances + variances(z.matrix @ old.loadings))
    estimable = np.where(own_variances > 0, 1, np.nan)
    # The intercept is the prediction where every new term is zero.
    z_origin = z.offset - old.z_centre
    x_origin = x.offset - old.x_centre - z_origin @ old.loadings
    own_variance = old.y_mean_variance + z_origin @ old.z_covariance @ z_origin
    intercept_sd = np.sqrt(result.residual_sd**2 * own_variance + variances(x_origin[None])[0])
    renumbered = {source: place for place, source in enumerate(x.source.tolist())}
    whole_sets = [members for members in result.credible_sets if renumbered.keys() >= set(members)]
    values = dict(result.values) if is_built_in(run) or run.screened else {}
    values |= {f"spread (sd) of the effect of {column}": spread for column, spread in spreads.items()}
    adjustment = _adjustment(result, x, z, spreads)
    intercept = float(old.y_mean + z_origin @ old.gamma + x_origin @ b) if old.intercept else 0.0
    link = result.link and _link(result, result.link, intercept, not (x.offset.any() or z.offset.any()))
    if result.family == "ordinal":  # The old thresholds, beside the new intercept, would give the hidden effects.
        adjustment, intercept = replace(adjustment, y_mean=adjustment.y_mean - intercept), 0.0
    if adjustment.y_mean and not old.intercept:
        values["average effect of the hidden terms"] = adjustment.y_mean
    return public(
        result,
        adjustment=adjustment,
        mean=x.matrix @ b,
        sd=sd,
        interval=x.carried(result.interval),
        pip=x.carried(result.pip),
        lfsr=x.carried(result.lfsr),
        raw=x.carried(result.raw),
        scales=scales,
        ridge=None if result.ridge is None else x.matrix @ result.ridge,
        covariance=covariance,
        credible_sets=tuple(tuple(renumbered[source] for source in members) for members in whole_sets),
        covariate_mean=z.matrix @ effects * estimable,
        covariate_sd=covariate_sd * estimable,
        intercept=intercept,
        link=link,
        intercept_sd=float(intercept_sd),
        prior=result.prior if is_built_in(run) else None,
        values=values,
        curves=public_curves(run, result.curves),
        observed=None,
        term_pip={name: pip for name, pip in result.term_pip.items() if name in x.terms.columns},
        cross_validation=result.cross_validation and _validation(result.cross_validation, old.rows, alias),
    )
