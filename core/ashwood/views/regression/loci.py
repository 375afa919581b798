"""Where a regression's coefficients lie in the genome."""

import numpy as np

from ashwood.api import Genome, Indices
from ashwood.records.results import RegressionResult
from ashwood.records.session import DataSet


def loci(data: DataSet | None, result: RegressionResult) -> tuple[Genome, Indices] | None:
    """For each coefficient, its place in the genome; -1 for one that is no genotype."""
    if not (data and data.genome):
        return None
    places = {name: place for place, name in enumerate(data.genome.names)}
    return data.genome, np.array([places.get(name, -1) for name in result.names])
