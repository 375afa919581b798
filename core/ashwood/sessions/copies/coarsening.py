"""Rounds what a regression knows about its columns, where a copy holds fits to different rows.

The exact means or sums of squares of all rows, less those of all but one, give that row. Rounded to their standard
errors they do not. The estimates themselves, and the predictions, stay as they are.
"""

from dataclasses import replace

import numpy as np

from ashwood.api import Matrix
from ashwood.records.results import RegressionResult


def _rounded(values: Matrix, errors: Matrix) -> Matrix:
    """To a power of two, which tells nothing of the exact error. A term that was set aside has none, and becomes 0."""
    unit = 2 ** np.ceil(np.log2(errors))
    found: Matrix = np.nan_to_num(np.round(values / unit) * unit, nan=0.0)
    return found


def _rounded_size(values: Matrix | float, rows: int) -> Matrix:
    """The relative error of an sd is about 1 / sqrt(rows)."""
    step = 2 ** np.floor(np.log2(rows) / -2)
    found: Matrix = np.exp(np.round(np.log(values) / step) * step)
    return found


@np.errstate(all="ignore")
def coarsened(result: RegressionResult) -> RegressionResult:
    old, b = result.adjustment, result.mean
    # Each column is measured by what the covariates leave of it, so that the intervals hardly change.
    x_sds = result.scales * result.response_sd
    z_sds = 1 / np.sqrt(old.rows * np.diag(old.z_covariance))
    z_means = _rounded(old.z_means, z_sds / np.sqrt(old.rows))
    shift = (z_means - old.z_means) @ old.loadings if old.intercept else 0.0
    x_means = _rounded(old.x_means + shift, x_sds / np.sqrt(old.rows))
    loadings = _rounded(old.loadings, x_sds / z_sds[:, None] / np.sqrt(old.rows))
    effects = old.gamma - old.loadings @ b
    moved = (x_means - old.x_means) @ b + (z_means - old.z_means) @ effects if old.intercept else 0.0
    stretch = np.nan_to_num(z_sds / _rounded_size(z_sds, old.rows))
    adjustment = replace(
        old,
        y_mean=old.y_mean + float(moved),
        x_means=x_means,
        z_means=z_means,
        gamma=effects + loadings @ b,
        loadings=loadings,
        z_covariance=old.z_covariance * np.outer(stretch, stretch),
        weight_scale=float(_rounded_size(old.weight_scale, old.rows)),
        effective_rows=old.effective_rows and float(old.rows * _rounded_size(old.effective_rows / old.rows, old.rows)),
    )
    return replace(
        result,
        adjustment=adjustment,
        scales=_rounded_size(result.scales, old.rows),
        raw=np.full(len(b), np.nan),
        intercept_sd=float(f"{result.intercept_sd:.2g}"),
        covariate_sd=np.array([float(f"{sd:.2g}") for sd in result.covariate_sd]),
    )
