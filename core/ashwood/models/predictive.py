"""A model's curves over its data, for draws from the prior or the posterior."""

import numpy as np

from ashwood.api import Matrix, Table
from ashwood.models.compiled import BATCH_CELLS, CompiledModel
from ashwood.records.results import Predictive

MOST_ROWS, MOST_DRAWS, SHOWN_CURVES = 2000, 400, 24


def predictive(model: CompiledModel, table: Table | None, points: Matrix) -> Predictive | None:
    """Of the first observed column, against the first other column that the model uses, or the row number."""
    program = model.program
    points = points[:: len(points) // int(np.clip(BATCH_CELLS // 4 // model.cost, 8, MOST_DRAWS)) + 1]
    step = next((step for step in model.steps(points) if step.line.kind == "observation"), None)
    if table is None or step is None or step.distribution is None:
        return None
    rows, shape = program.rows, (len(points), len(program.rows))
    with np.errstate(all="ignore"):
        centres, spreads = (np.broadcast_to(part, shape) for part in step.distribution.centre_and_spread())
    others = [name for name in program.columns if name != step.line.name and name not in table.levels]
    others = [name for name in others if not np.array_equal(table.numbers(name)[rows], spreads[0])]
    x = table.numbers(others[0])[rows] if others else (table.in_source(rows) + 1).astype(np.float64)
    shown = np.argsort(x, kind="stable")[:: len(x) // MOST_ROWS + 1]
    defined = np.isfinite(centres).all(axis=1)
    if not defined.any():
        return None
    centres, errors = centres[:, shown][defined], np.median(spreads[:, shown][defined], axis=0)
    band = np.percentile(centres, [2.5, 50, 97.5], axis=0)
    curves = centres[:: len(centres) // SHOWN_CURVES + 1].copy()
    return Predictive(
        next(iter(others), "Row"), step.line.name, rows[shown], x[shown], step.value[0, shown], errors, band, curves
    )
