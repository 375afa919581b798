"""Columns that are harmless alone, and together single out a few rows.

Indicators for all sites but the one with a single patient do: the intercept is then that patient.
"""

from itertools import combinations

import numpy as np

from ashwood.api import Indices, Matrix, Table
from ashwood.records.results import Adjustment
from ashwood.sessions.copies.categories import LEAST_ROWS, Shown

MOST_PREDICTORS = 60  # Many shrunken terms single out every row, and fit none.
MOST_SUSPECTS = 16


def _indicators(table: Table, rows: Indices, columns: list[str], shown: Shown) -> list[tuple[str, Matrix]]:
    """For each category that stays, and each numeric column with two values."""
    found = []
    for column in columns:
        values = table.numbers(column)[rows]
        if column in table.levels:
            codes = [code for code, level in enumerate(table.levels[column]) if level in shown[column]]
            found += [(column, values == code) for code in codes]
        elif np.isin(values[~np.isnan(values)], ends := (np.nanmin(values), np.nanmax(values))).all():
            found.append((column, values == ends[1]))
    return found


def isolating_columns(adjustment: Adjustment, table: Table, rows: Indices, shown: Shown, gone: set[str]) -> set[str]:
    """`gone` are hidden already."""
    covariates, predictors = (
        [column for column in terms.columns if column not in gone]
        for terms in (adjustment.covariates, adjustment.predictors)
    )
    found = _indicators(table, rows, covariates, shown)
    if len(predictors) <= MOST_PREDICTORS:
        more = _indicators(table, rows, predictors, shown)
        found += more if len(found) + len(more) <= len(rows) / LEAST_ROWS else []
    if len(found) < 2:
        return set()
    design = np.column_stack([*(values for _, values in found), np.ones(len(rows))])
    inverse = np.linalg.pinv(design, 1e-10)
    # If the indicator of k rows is a combination of the columns, each of them has a leverage of 1/k or more.
    suspects = np.flatnonzero(np.vecdot(design, inverse.T) > 1 / (LEAST_ROWS - 1) - 1e-9)
    if len(suspects) > MOST_SUSPECTS:
        return {column for column, _ in found}
    hat, involved = design[suspects] @ inverse[:, suspects], set[str]()
    for few in (list(few) for size in range(1, LEAST_ROWS) for few in combinations(range(len(suspects)), size)):
        if hat[np.ix_(few, few)].sum() > len(few) - 1e-6:
            weights = inverse[:-1, suspects[few]].sum(axis=1)
            for column in dict.fromkeys(column for column, _ in found):
                own = [weight * values for (name, values), weight in zip(found, weights, strict=True) if name == column]
                involved |= {column} if np.ptp(sum(own)) > 1e-6 else set()
    return involved
