"""What a model's text means, before anything is run."""

from typing import NamedTuple

import numpy as np

from ashwood.api import Notice, Table
from ashwood.models.binding import bind
from ashwood.models.compiled import CompiledModel
from ashwood.models.predictive import predictive
from ashwood.records.results import Predictive

PRIOR_DRAWS = 200


class Preview(NamedTuple):
    columns: tuple[str, ...]
    parameters: tuple[str, ...]
    warnings: tuple[Notice, ...]
    prior_curves: Predictive | None


def preview(text: str, table: Table | None) -> Preview:
    """Raises ModelError, with its place, for text that is wrong."""
    program = bind(text, table)
    model = CompiledModel(program)
    undefined = model.undefined_region() if model.names else None
    points = model.from_unit_cube(np.random.default_rng(0).random((PRIOR_DRAWS, len(model.names))))
    warnings = (*filter(None, [undefined]), *program.warnings)
    return Preview(program.columns, model.names, warnings, predictive(model, table, points))
