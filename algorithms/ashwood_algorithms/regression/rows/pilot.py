"""Quick fits, from which the host judges which rows are wild, and how to weigh gaps, groups and a family's rows."""

import numpy as np

from ashwood.api import Design, Matrix, RegressionData
from ashwood_algorithms.regression.problem import pose
from ashwood_algorithms.regression.ridge import background_score, spectrum
from ashwood_algorithms.regression.selection import SparseFit, sparse_start

QUICK, BEARABLE = 5e7, 4e10  # Multiplications in one Gram matrix.
LIKELY_BACKGROUND = 2.0  # In standard deviations.


def quick_fit(data: RegressionData) -> SparseFit:
    return sparse_start(pose(data))


def likely_fit(data: RegressionData, found: int) -> SparseFit:
    """With the columns that are about as likely as not to matter, where `found` are known to."""
    return sparse_start(pose(data), 5 + 2 * float(np.log(data.X.shape[1] / max(found, 1))))


def dense_features(X: Design, data: RegressionData, start: SparseFit) -> Matrix | None:
    """Few columns with the same products of rows as X. None where they are costly and the residual does not ask."""
    n, p = X.shape
    if n * p * min(n, p) > QUICK and (
        n * p * min(n, p) > BEARABLE or background_score(data.X, start.residual, data.dof) < LIKELY_BACKGROUND
    ):
        return None
    features = spectrum(X).vectors * np.sqrt(spectrum(X).values) if n <= p else X.columns(np.arange(p))
    features /= np.sqrt(X.squared_norms.sum() / n)
    return features
