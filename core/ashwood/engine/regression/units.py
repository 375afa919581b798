"""Maps a solver's answer back to the user's units."""

from dataclasses import replace

import numpy as np

from ashwood.api import Covariance, Fit, Matrix, Vector
from ashwood.engine.regression.linear import combination
from ashwood.engine.regression.preparation import Prepared
from ashwood.records.results import Z_95, Grouping, Observed, RegressionResult


def to_user_scale(prepared: Prepared) -> Vector:
    """The factor for each coefficient that the solver sees."""
    return prepared.data.y_scale / prepared.data.column_scales


def objective_shift(prepared: Prepared) -> float:
    """An objective is a negative log density of the response, so it moves with the response's units."""
    return float(prepared.data.dof * np.log(prepared.data.y_scale) - np.log(prepared.x.rows.roots).sum())


def _groupings(prepared: Prepared, residual: Vector, sigma: float) -> tuple[tuple[Grouping, ...], Vector]:
    """From the prepared residual. Also the sum of each row's levels."""
    found, of_rows, mixing = [], np.zeros(len(residual)), prepared.x.rows.mixing
    for groups, ratio, (levels, variances) in (
        zip(prepared.with_levels, mixing.ratios, mixing.levels(residual * prepared.data.y_scale), strict=True)
        if mixing
        else ()
    ):
        named = slice(len(groups.levels))
        sd = sigma * float(np.sqrt(ratio))
        found.append(
            Grouping(groups.column, sd, groups.levels, levels[named], sigma**2 * variances[named], groups.is_text)
        )
        of_rows += levels[groups.codes]
    return tuple(found), of_rows


def _inflation(prepared: Prepared, fit: Fit) -> float:
    """Whitening shrinks the differences between groups, and with them the fit's errors along those."""
    if not (mixing := prepared.x.rows.mixing):
        return 1.0
    factor = fit.covariance.factor if fit.covariance else None
    errors = prepared.data.X.times(fit.mean[:, None] if factor is None else factor[:, :48])
    return float(np.square(mixing.undone(errors)).sum() / max(np.square(errors).sum(), 1e-300))


def _for_new_rows(prepared: Prepared, fit: Fit, errors: Vector) -> float:
    """The share of the variance that predictions would explain, in new groups if there are groups."""
    data, n = prepared.data, len(errors)
    squares, optimism = float(prepared.weights @ errors**2) / (n - prepared.x.whole_basis.shape[1]), fit.optimism
    if optimism is not None:
        squares += optimism * data.y_scale**2 * _inflation(prepared, fit) * data.dof / prepared.x.dof
    elif (share := data.X.shape[1] / data.dof) <= 0.1:  # Whatever the solver did, least squares overfits more.
        squares /= (1 - share) ** 2
    else:
        return np.nan
    squares *= 1 + prepared.x.basis.shape[1] / data.dof
    return max(1 - squares * (n - prepared.adjustment.intercept) / _total(prepared), 0.0)


def _total(prepared: Prepared) -> float:
    response = prepared.observed
    about = np.average(response, weights=prepared.weights) if prepared.adjustment.intercept else 0.0
    return float(prepared.weights @ (response - about) ** 2)


@np.errstate(all="ignore")  # A diverged fit may overflow.
def in_user_units(prepared: Prepared, fit: Fit) -> RegressionResult:
    data, adjustment, kept, rows = prepared.data, prepared.adjustment, prepared.kept, prepared.x.rows
    p, factors = len(adjustment.x_means), to_user_scale(prepared)

    def spread(values: Matrix | None, scale: Vector | float = factors, elsewhere: float = np.nan) -> Matrix:
        """Columns that were set aside get `elsewhere`."""
        full = np.full((p, *(values.shape[1:] if values is not None else ())), float(elsewhere))
        full[kept] = np.nan if values is None else (values.T * scale).T
        return full

    residual = data.y - data.X.times(fit.mean)
    raw = fit.mean + data.X.transposed_times(residual) / data.X.squared_norms
    sigma = data.y_scale * (fit.residual_sd or data.known_sigma or float(np.sqrt(residual @ residual / data.dof)))
    if prepared.linearised:
        from ashwood.engine.regression.families.finishing import with_doubt_in_scale, with_link

        # Under a prior, freeing once is only the root of what the covariates take.
        residual = prepared.x.covariates.freed(prepared.linearised.stretch.plain_residual(data.y, residual))
        fit = with_doubt_in_scale(fit, prepared.linearised.stretch.doubt)
    groupings, levels = _groupings(prepared, residual, sigma)
    mean, covariance = spread(fit.mean, elsewhere=0), None
    if own := fit.covariance or (None if fit.sd is None else Covariance(fit.sd**2)):
        few = factors[own.columns]
        factor = None if own.factor is None else spread(own.factor, elsewhere=0)
        covariance = Covariance(
            spread(own.diagonal, factors**2, 0), kept[own.columns], own.joint * np.outer(few, few), factor
        )
    interval = fit.interval
    if interval is None:
        interval = fit.mean[:, None] + Z_95 * np.outer(fit.mean * np.nan if fit.sd is None else fit.sd, [-1, 1])

    # The intercept is the prediction where every predictor and covariate is zero.
    origin = combination(adjustment, np.zeros((1, p)), np.zeros((1, len(adjustment.gamma))))
    own_variances = np.r_[origin.variances, np.diag(adjustment.z_covariance)]
    of_effects = covariance.of(np.vstack([origin.x, adjustment.loadings])) if covariance else np.nan
    sds = np.sqrt(sigma**2 * own_variances + of_effects)
    estimable = np.where(np.diag(adjustment.z_covariance) > 0, 1, np.nan)

    # V^-1 times a residual leaves what the groups' levels do not explain.
    errors = (rows.mixing.transposed_times(residual) if rows.mixing else residual) * data.y_scale / rows.roots
    rss = float(prepared.weights @ errors**2)
    term_pip = np.full(len(data.categories), np.nan) if fit.term_pip is None else fit.term_pip
    tails = fit.tails if fit.tails and fit.tails.dof < np.inf else None
    result = RegressionResult(
        adjustment=replace(adjustment, groupings=groupings),
        mean=mean,
        sd=spread(fit.sd),
        interval=spread(interval),
        pip=spread(fit.pip, 1.0),
        lfsr=spread(fit.lfsr, 1.0),
        raw=spread(raw),
        scales=spread(np.sqrt(data.X.squared_norms / (data.y @ data.y)), 1 / factors, 0),
        ridge=None if fit.ridge is None else spread(fit.ridge, elsewhere=0),
        covariance=covariance,
        credible_sets=tuple(tuple(kept[list(members)].tolist()) for members in fit.credible_sets),
        covariate_mean=(adjustment.gamma - adjustment.loadings @ mean) * estimable,
        covariate_sd=sds[1:] * estimable,
        intercept=float(origin.means[0] + origin.x[0] @ mean) if adjustment.intercept else 0.0,
        intercept_sd=float(sds[0]),
        residual_sd=float(sigma),
        rmse=float(np.sqrt(rss / len(errors))),
        variance_explained=np.nan if prepared.linearised else _for_new_rows(prepared, fit, errors + levels),
        fitted_explained=1 - rss / _total(prepared),
        objective=np.nan if fit.objective is None else fit.objective + objective_shift(prepared),
        iterations=fit.iterations or 0,
        prior=fit.prior,
        values=fit.values,
        curves=fit.curves,
        observed=Observed(
            prepared.rows,
            prepared.observed,
            prepared.observed - errors,
            1 / rows.roots,
        ),
        table=prepared.facts,
        term_pip=dict(zip(prepared.categories, term_pip.tolist(), strict=True)),
        family="student" if tails or len(prepared.wild) else "normal",
        noise_dof=tails.dof if tails else None,
    )
    if not prepared.linearised:
        return result
    scales = spread(prepared.linearised.sds, 1 / factors, 0)
    return with_link(replace(result, scales=scales), prepared.linearised, prepared.outcomes)
