"""Maps a solver's answer back to the user's units."""

import numpy as np

from ashwood.api import Covariance, Fit, Matrix, Vector
from ashwood.engine.regression.preparation import Prepared
from ashwood.records.results import Observed, RegressionResult

Z_95 = 1.959963984540054


def to_user_scale(prepared: Prepared) -> Vector:
    """The factor for each coefficient that the solver sees."""
    return prepared.data.y_scale / prepared.data.column_scales


def objective_shift(prepared: Prepared) -> float:
    """An objective is a negative log density of the response, so it moves with the response's units."""
    return float(prepared.data.dof * np.log(prepared.data.y_scale) - np.log(prepared.roots).sum())


@np.errstate(all="ignore")  # A diverged fit may overflow.
def in_user_units(prepared: Prepared, fit: Fit) -> RegressionResult:
    data, adjustment, kept = prepared.data, prepared.adjustment, prepared.kept
    p, factors = len(adjustment.x_means), to_user_scale(prepared)

    def spread(values: Matrix | None, scale: Vector | float = factors, elsewhere: float = np.nan) -> Matrix:
        """Columns that were set aside get `elsewhere`."""
        full = np.full((p, *(values.shape[1:] if values is not None else ())), float(elsewhere))
        full[kept] = np.nan if values is None else (values.T * scale).T
        return full

    residual = data.y - data.X.times(fit.mean)
    rss = float(residual @ residual)
    sigma = data.y_scale * (fit.residual_sd or data.known_sigma or float(np.sqrt(rss / data.dof)))
    mean, covariance = spread(fit.mean, elsewhere=0), None
    if own := fit.covariance or (None if fit.sd is None else Covariance(fit.sd**2)):
        few = factors[own.columns]
        covariance = Covariance(spread(own.diagonal, factors**2, 0), kept[own.columns], own.joint * np.outer(few, few))
    interval = fit.interval
    if interval is None:
        interval = fit.mean[:, None] + Z_95 * np.outer(fit.mean * np.nan if fit.sd is None else fit.sd, [-1, 1])

    # The intercept is the prediction where every predictor and covariate is zero.
    z_origin = -adjustment.z_centre
    x_origin = -adjustment.x_centre - z_origin @ adjustment.loadings
    combinations = np.vstack([x_origin, adjustment.loadings])
    own_variances = np.r_[
        adjustment.y_mean_variance + z_origin @ adjustment.z_covariance @ z_origin,
        np.diag(adjustment.z_covariance),
    ]
    sds = np.sqrt(sigma**2 * own_variances + (covariance.of(combinations) if covariance else np.nan))
    estimable = np.where(np.diag(adjustment.z_covariance) > 0, 1, np.nan)

    about = np.average(prepared.observed, weights=prepared.roots**2) if adjustment.intercept else 0.0
    total = np.square((prepared.observed - about) * prepared.roots).sum()
    errors = residual * data.y_scale / prepared.roots
    return RegressionResult(
        adjustment=adjustment,
        mean=mean,
        sd=spread(fit.sd),
        interval=spread(interval),
        pip=spread(fit.pip, 1.0),
        lfsr=spread(fit.lfsr, 1.0),
        raw=spread(fit.mean + data.X.transposed_times(residual) / data.X.squared_norms),
        scales=spread(np.sqrt(data.X.squared_norms / (data.y @ data.y)), 1 / factors, 0),
        ridge=None if fit.ridge is None else spread(fit.ridge, elsewhere=0),
        covariance=covariance,
        credible_sets=tuple(tuple(kept[list(members)].tolist()) for members in fit.credible_sets),
        covariate_mean=(adjustment.gamma - adjustment.loadings @ mean) * estimable,
        covariate_sd=sds[1:] * estimable,
        intercept=float(adjustment.y_mean + z_origin @ adjustment.gamma + x_origin @ mean)
        if adjustment.intercept
        else 0.0,
        intercept_sd=float(sds[0]),
        residual_sd=float(sigma),
        rmse=float(np.sqrt(rss / len(errors)) * data.y_scale),
        variance_explained=float(1 - rss * data.y_scale**2 / total),
        objective=np.nan if fit.objective is None else fit.objective + objective_shift(prepared),
        iterations=fit.iterations or 0,
        prior=fit.prior,
        values=fit.values,
        curves=fit.curves,
        observed=Observed(prepared.rows, prepared.observed, prepared.observed - errors, 1 / prepared.roots),
        table=prepared.facts,
    )
