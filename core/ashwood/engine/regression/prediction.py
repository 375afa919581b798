"""Predicts new rows from a stored result. It needs neither the training data nor the solver."""

from dataclasses import replace
from typing import Any

import numpy as np

from ashwood.api import Indices, InputError, Notice, Table, Vector, listing
from ashwood.engine.regression import columns
from ashwood.records.problems import Roles
from ashwood.records.results import POOLED, Prediction, RegressionResult, Terms
from ashwood.tables.names import find_column, row_numbers
from ashwood.tables.values import refuse_faults

CELLS_AT_ONCE = 2**22


def _aligned(table: Table, wanted: tuple[str, ...], categories: set[str]) -> Table:
    """The wanted columns, under the names that the fit knows."""
    found = [find_column(table, name) for name in wanted]
    if missing := [name for name, own in zip(wanted, found, strict=True) if own is None]:
        raise InputError(
            f"The table to predict lacks {len(missing):,} column(s) that the fit uses: {listing(missing)}."
        )
    own = {name: match for name, match in zip(wanted, found, strict=True) if match}
    refuse_faults(table, tuple(match for name, match in own.items() if name not in categories))
    if text := [name for name, match in own.items() if table.levels.get(match) and name not in categories]:
        raise InputError(f"In the table to predict, {listing(text)} holds text, but the fit had numbers there.")
    return Table(
        wanted, table.blocks, table.order[[table.positions[match] for match in own.values()]], **_kinds(table, own)
    )


def _kinds(table: Table, own: dict[str, str]) -> dict[str, Any]:
    return {
        field: {name: facts[match] for name, match in own.items() if match in facts}
        if (facts := getattr(table, field))
        else {}
        for field in ("levels", "dates", "truth_words")
    }


@np.errstate(all="ignore")  # A diverged fit may overflow.
def predict(result: RegressionResult, roles: Roles, table: Table, rows: Indices | None = None) -> Prediction:
    """With `rows`, as for a fold, a category that the fit never saw counts as missing instead of being refused."""
    from scipy import special

    adjustment, strict = result.adjustment, rows is None
    rows = np.arange(table.rows) if rows is None else rows
    both = adjustment.predictors, adjustment.covariates
    aligned = _aligned(table, (*both[0].columns, *both[1].columns), {*both[0].levels, *both[1].levels})
    stored, gaps, warnings = [], np.zeros(len(rows), bool), []
    for terms in both:
        expanded = columns.expand(aligned, terms, rows)
        for name, unseen in expanded.unseen.items() if strict else ():
            if POOLED not in terms.categories(name):
                raise InputError(
                    f"In the table to predict, {name} has categories that the fit never saw: {listing(unseen)}."
                )
            warnings.append(
                Notice("predicted_as_pooled", {"categories": listing(unseen), "column": name, "pooled": POOLED})
            )
        stored.append(expanded.columns)

    def centred(side: int, terms: Terms, means: Vector, centre: Vector, part: slice) -> Vector:
        values = stored[side]._replace(rows=rows[part]).raw(np.arange(len(terms.names)))
        gaps[part] |= np.isnan(values).any(axis=1)
        return np.where(np.isnan(values), means, values) - centre

    values, variances = np.empty((2, len(rows)))
    step = max(CELLS_AT_ONCE // max(len(result.mean), 1), 1)
    for part in (slice(start, start + step) for start in range(0, len(rows), step)):
        z = centred(1, both[1], adjustment.z_means, adjustment.z_centre, part)
        x = centred(0, both[0], adjustment.x_means, adjustment.x_centre, part) - z @ adjustment.loadings
        values[part] = adjustment.y_mean + z @ adjustment.gamma + x @ result.mean
        unshrunken = adjustment.y_mean_variance + np.vecdot(z @ adjustment.z_covariance, z)
        variances[part] = result.residual_sd**2 * unshrunken + (
            result.covariance.of(x) if result.covariance else np.nan
        )

    if gaps.any():
        filled = row_numbers(table.in_source(rows[gaps]))
        warnings.append(Notice("filled_to_predict", {"count": int(gaps.sum()), "rows": filled}))
    warnings += [Notice("note_to_predict", {"note": note}) for note in table.notes if strict]
    noise: Vector | float = 1.0
    if (name := roles.errors or roles.weights) and (own := find_column(table, name)):
        given = replace(roles, errors=own) if roles.errors else replace(roles, weights=own)
        noise = adjustment.weight_scale / columns.precisions(table, given, rows)
    elif name:
        warnings.append(Notice("average_precision", {"column": name}))
    reach = special.stdtrit(np.inf if roles.errors else adjustment.dof, 0.975) * np.sqrt(
        variances + adjustment.hidden_variance + result.residual_sd**2 * noise
    )
    return Prediction(values, np.c_[values - reach, values + reach], tuple(warnings))
