"""The linear predictor of some rows, and its variance."""

from typing import NamedTuple

import numpy as np

from ashwood.api import Matrix, Vector
from ashwood.records.results import Adjustment, RegressionResult


class Combination(NamedTuple):
    """Each row's linear predictor is its mean here plus x b. The two parts are independent."""

    x: Matrix
    means: Vector
    variances: Vector  # Over that of the noise.


def combination(adjustment: Adjustment, predictors: Matrix, covariates: Matrix) -> Combination:
    z = covariates - adjustment.z_centre
    variances = adjustment.y_mean_variance + np.vecdot(z @ adjustment.z_covariance, z)
    return Combination(
        predictors - adjustment.x_centre - z @ adjustment.loadings, adjustment.y_mean + z @ adjustment.gamma, variances
    )


def linear_predictor(result: RegressionResult, predictors: Matrix, covariates: Matrix) -> tuple[Vector, Vector]:
    x, means, variances = combination(result.adjustment, predictors, covariates)
    of_effects = result.covariance.of(x) if result.covariance else np.nan
    return means + x @ result.mean, result.residual_sd**2 * variances + of_effects
