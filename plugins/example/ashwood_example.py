"""A lasso from scikit-learn and nested sampling from dynesty.

Each run has a process of its own, so a slow library is imported only by the method that needs it.
"""

from dataclasses import dataclass

import numpy as np

from ashwood.api import (
    Curve,
    Estimate,
    Estimator,
    EvidenceData,
    Fit,
    Progress,
    RegressionData,
    Solver,
    Steps,
    Vector,
    hookimpl,
    option,
)

ASHWOOD_API = 1


@dataclass(frozen=True)
class LassoOptions:
    penalty: float | None = option(
        None, "The weight of the absolute coefficients. Left empty, it is cross-validated.", above=0
    )


def fit_lasso(data: RegressionData, options: LassoOptions) -> Steps[Fit]:
    yield Progress(stage="Loading scikit-learn")
    from sklearn.linear_model import Lasso, LassoCV
    from sklearn.model_selection import KFold

    X, y, penalty, curves = data.X.dense(), data.y, options.penalty, {}
    if penalty is None:
        yield Progress(stage="Choosing the penalty")
        search = LassoCV(fit_intercept=False, cv=KFold(5, shuffle=True, random_state=data.seed % 2**32)).fit(X, y)
        penalty = search.alpha_
        curves = {"held-out error": Curve(np.log10(search.alphas_), search.mse_path_.mean(axis=1), "log10 penalty")}
    # Come down to the penalty in steps, each starting from the last.
    model = Lasso(fit_intercept=False, warm_start=True, max_iter=10_000, tol=1e-6)
    for step, alpha in enumerate(np.geomspace(max(np.abs(X.T @ y).max() / len(y), penalty), penalty, 20), 1):
        b = model.set_params(alpha=alpha).fit(X, y).coef_
        yield Progress(step, coefficients=b, values={"selected": float(np.count_nonzero(b))}, fraction=step / 20)
    return Fit(
        b, "converged" if model.n_iter_ < model.max_iter else "limit", values={"penalty": penalty}, curves=curves
    )


@dataclass(frozen=True)
class NestedOptions:
    live_points: int = option(400, "More give a smaller error, and take longer.", minimum=20)


def estimate_nested(data: EvidenceData, options: NestedOptions) -> Steps[Estimate]:
    yield Progress(stage="Loading dynesty")
    import dynesty

    model, rng = data.model, np.random.default_rng(data.seed)
    assert model

    def from_cube(cube: Vector) -> Vector:
        return model.from_unit_cube(cube[None]).ravel()

    def log_likelihood(point: Vector) -> float:
        return float(model.log_terms(point[None])[1][0])

    sampler = dynesty.NestedSampler(log_likelihood, from_cube, len(model.names), options.live_points, rstate=rng)
    for step, state in enumerate(sampler.sample(dlogz=0.05), 1):
        if step % 50 == 0:
            yield Progress(step, values={"ln Z": state.logz}, stage="Nested sampling")
    sampler.add_final_live(print_progress=False)
    found = sampler.results
    return Estimate(found.logz[-1], found.logzerr[-1], posterior=found.samples_equal(rng))


@hookimpl
def solvers() -> list[Solver]:
    citation = "Tibshirani (1996). Regression shrinkage and selection via the lasso. JRSS B 58."
    return [Solver("example.lasso", "Lasso", fit_lasso, LassoOptions, "The lasso, by scikit-learn.", citation)]


@hookimpl
def estimators() -> list[Estimator]:
    citation = "Speagle (2020). dynesty: a dynamic nested sampling package. MNRAS 493."
    summary = "Nested sampling, by dynesty."
    return [
        Estimator("example.nested", "Nested sampling", estimate_nested, NestedOptions, summary, citation, ("model",))
    ]
