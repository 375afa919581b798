"""Predicts new rows from a stored result. It needs neither the training data nor the solver."""

from dataclasses import replace
from typing import Any

import numpy as np

from ashwood.api import Indices, InputError, Matrix, Notice, Table, Vector, listing
from ashwood.engine.regression import columns
from ashwood.engine.regression.filling import joint_model
from ashwood.engine.regression.linear import linear_predictor
from ashwood.records.problems import Roles
from ashwood.records.results import POOLED, Grouping, Prediction, RegressionResult
from ashwood.tables.columns import as_written
from ashwood.tables.names import find_column, row_numbers
from ashwood.tables.outcomes import exposures_in
from ashwood.tables.values import refuse_faults
from ashwood_algorithms.regression.rows.gaps import filled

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


def _without_gaps(result: RegressionResult, given: Matrix) -> tuple[Matrix, Vector | float]:
    """The predictors and covariates of some rows, and the variance that their gaps add to the predictions."""
    adjustment, filler = result.adjustment, result.adjustment.filler
    variances: Vector | float = 0.0
    if filler:
        effects = np.r_[result.mean, adjustment.gamma - adjustment.loadings @ result.mean]
        given[:, filler.columns], variances = filled(
            joint_model(filler), given[:, filler.columns], effects[filler.columns]
        )
        variances = variances + np.isnan(given) @ (effects * filler.sds) ** 2
    return np.where(np.isnan(given), np.r_[adjustment.x_means, adjustment.z_means], given), variances


def _places_in(grouping: Grouping, table: Table, rows: Indices) -> Indices:
    """Each row's group; -1 for one that the fit never saw."""
    if not (name := find_column(table, grouping.column)):
        return np.full(len(rows), -1)
    text, places = as_written(table, name), {group: place for place, group in enumerate(grouping.groups)}
    found = [places.get(group, -1) for group in columns.as_known(text.levels, set(places))]
    return text.spread(np.array(found, np.int64), -1)[rows].astype(np.int64)


def _offsets(roles: Roles, table: Table, rows: Indices) -> tuple[Vector | float, list[Notice]]:
    if not roles.exposure:
        return 0.0, []
    if not (name := find_column(table, roles.exposure)):
        return 0.0, [Notice("unit_exposure", {"column": roles.exposure})]
    exposures = exposures_in(table, name)[rows]
    unknown = table.in_source(rows[np.isnan(exposures)])
    return np.log(exposures), [Notice("no_exposure", {"rows": row_numbers(unknown)})] if len(unknown) else []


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

    values, variances = np.empty((2, len(rows)))
    p, step = len(result.mean), max(CELLS_AT_ONCE // max(len(result.mean), 1), 1)
    for part in (slice(start, start + step) for start in range(0, len(rows), step)):
        given = np.hstack([own._replace(rows=rows[part]).raw(np.arange(len(own.slot))) for own in stored])
        gaps[part] = np.isnan(given).any(axis=1)
        given, of_gaps = _without_gaps(result, given) if gaps[part].any() else (given, 0.0)
        values[part], variances[part] = linear_predictor(result, given[:, :p], given[:, p:])
        variances[part] += of_gaps
    for grouping in adjustment.groupings:
        places = _places_in(grouping, table, rows)
        values += np.append(grouping.levels, 0)[places]
        variances += np.append(grouping.variances, grouping.sd**2)[places]
        if count := int((places < 0).sum()):
            warnings.append(Notice("new_groups", {"count": count, "column": grouping.column}))

    if gaps.any():
        with_gaps = row_numbers(table.in_source(rows[gaps]))
        warnings.append(Notice("filled_to_predict", {"count": int(gaps.sum()), "rows": with_gaps}))
    warnings += [Notice("note_to_predict", {"note": note}) for note in table.notes if strict]
    if result.link:
        from ashwood.engine.regression.families.predicting import predicted

        offsets, notices = _offsets(roles, table, rows)
        found = predicted(result.family, result.link, values + offsets, variances + adjustment.hidden_variance)
        return replace(found, warnings=(*warnings, *notices))
    noise: Vector | float = 1.0
    if (name := roles.errors or roles.weights) and (own := find_column(table, name)):
        precise = replace(roles, errors=own) if roles.errors else replace(roles, weights=own)
        noise = adjustment.weight_scale / columns.precisions(table, precise, rows)
    elif name:
        warnings.append(Notice("average_precision", {"column": name}))
    reach = special.stdtrit(np.inf if roles.errors else adjustment.dof, 0.975) * np.sqrt(
        variances + adjustment.hidden_variance + result.residual_sd**2 * noise
    )
    return Prediction(values, np.c_[values - reach, values + reach], tuple(warnings))
