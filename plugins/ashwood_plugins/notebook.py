"""The solvers of Matthew Stephens' notebook on parallel coordinate ascent, and exact ridge regression."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from ashwood.api import Fit, InputError, Notice, Progress, RegressionData, Solver, Steps, Vector, hookimpl, option

if TYPE_CHECKING:
    from ashwood_algorithms.regression.teaching.convergence import Ending, Rule
    from ashwood_algorithms.regression.teaching.notebook import Setting, Update

ASHWOOD_API = 1

NOTEBOOK = "Stephens (2019). mr_ash_sca.Rmd, a notebook on parallel coordinate ascent for mr.ash."
ASH = "Stephens (2017). False discovery rates: a new deal. Biostatistics 18."
ENDINGS = {
    "diverged": "The coefficients grew without bound: correlated columns each correct the same residual, and "
    "together they overshoot. Try serial or parallel-lbfgs.",
    "cycling": "The fit flips between answers and never settles: each update overshoots and the next undoes it. "
    "Try serial or parallel-lbfgs.",
    "limit": "The iteration limit came before the stopping rule was met{distance}. Raise max_iterations, or try "
    "parallel-lbfgs, which needs far fewer steps where columns are correlated.",
    "stalled": "The steps became small, but the answer was not reached{distance}. Use stop=distance without "
    "rescaling, or try parallel-lbfgs.",
}


@dataclass(frozen=True)
class NoiseOptions:
    sigma: float | None = option(
        None, "The noise sd, in the response's units. Left empty, it is estimated from the data.", above=0
    )


@dataclass(frozen=True)
class RidgeOptions(NoiseOptions):
    prior_sd: float = option(1.0, "The sd of the normal prior, in the units of the prepared data.", above=0)


@dataclass(frozen=True)
class IterationOptions(NoiseOptions):
    start: Literal["zero", "ridge", "truth", "earlier"] = option(
        "zero", "Start from zero, the ridge solution, an example's true coefficients or an earlier run."
    )
    stop: Literal["distance", "step"] = option(
        "distance",
        "distance: stop near the optimum, or early on divergence or cycling. step: the notebook's rule, which stops "
        "when the squared step is small and can end far from the answer.",
    )
    tolerance: float | None = option(
        None,
        "Left empty: 0.0001 posterior sds for distance; the notebook's 1e-5 (serial: 1e-3) for step.",
        above=0,
        advanced=True,
    )
    max_iterations: int | None = option(
        None, "The most iterations. Left empty: 5,000 for distance, 100 for step.", minimum=1, advanced=True
    )


@dataclass(frozen=True)
class FixedPriorOptions(IterationOptions, RidgeOptions):
    pass


@dataclass(frozen=True)
class SerialOptions(FixedPriorOptions):
    rescale: bool = option(
        False, "After each sweep, scale the coefficients by the constant that best fits the response."
    )


@dataclass(frozen=True)
class ParallelOptions(FixedPriorOptions):
    prior_sd: float = option(1.0, "The prior sd of the ridge start and comparison.", above=0, advanced=True)
    mixture: Literal["uniform", "halfuniform", "normal"] = option("uniform", "The shape of the prior's components.")
    null_biased: bool = option(True, "Favour the point mass at zero, as ash does by default.", advanced=True)


def fixed_setting(data: RegressionData, options: RidgeOptions) -> Setting:
    from ashwood_algorithms.regression import ridge
    from ashwood_algorithms.regression.teaching import notebook

    sigma = data.known_sigma if options.sigma is None else options.sigma / data.y_scale
    if sigma is None:
        sigma = np.sqrt(ridge.rotate(data.X, data.y, data.dof).empirical_bayes()[1])
    return notebook.Setting(data.X, data.y, data.dof, float(sigma), options.prior_sd)


def _exact(setting: Setting) -> Vector:
    from ashwood_algorithms.regression import ridge

    return ridge.rotate(setting.X, setting.y, setting.dof).mean(setting.X, (setting.prior_sd / setting.sigma) ** 2)


def normal_fit(setting: Setting, mean: Vector, objective: float) -> Fit:
    """Under a normal prior the posterior sds are known exactly, whatever found the mean."""
    from scipy import special

    from ashwood_algorithms.regression import ridge

    tau, sigma2, exact = (setting.prior_sd / setting.sigma) ** 2, setting.sigma**2, _exact(setting)
    sd = np.sqrt(ridge.marginal_variances(setting.X, tau, sigma2))
    return Fit(
        mean,
        sd=sd,
        lfsr=special.ndtr(-np.abs(mean) / sd),
        residual_sd=setting.sigma,
        objective=objective,
        covariance=ridge.covariance(setting.X, setting.dof, tau, sigma2),
        prior=np.array([[1.0, setting.prior_sd]]),
        ridge=exact,
        optimism=ridge.optimism(setting.X, setting.y - setting.X.times(mean), setting.dof, tau),
        values={"largest distance to exact, in posterior sds": float(np.max(np.abs(mean - exact) / sd))},
    )


def fit_ridge(data: RegressionData, options: RidgeOptions) -> Steps[Fit]:
    from ashwood_algorithms.regression.teaching.notebook import normal_objective

    yield Progress(stage="Decomposing the predictors")
    setting = fixed_setting(data, options)
    mean = _exact(setting)
    objective = normal_objective(setting, mean, data.y - data.X.times(mean), options.prior_sd)
    yield Progress(1, objective, mean)
    return normal_fit(setting, mean, objective)


def _rule(options: FixedPriorOptions, serial: bool, rescaled: bool) -> Rule:
    from ashwood_algorithms.regression.teaching.convergence import Rule

    tolerance, limit = (1e-3 if serial else 1e-5, 100) if options.stop == "step" else (1e-4, 5000)
    return Rule(options.stop, options.tolerance or tolerance, options.max_iterations or limit, rescaled, not serial)


def _with_ending(fit: Fit, end: Ending) -> Fit:
    fit = replace(fit, status=end.outcome, iterations=end.iterations)
    if end.outcome == "converged":
        return fit
    distance = f": it is {end.distance:.3g} posterior sds away" if np.isfinite(end.distance) else ""
    # Uncertainty about an answer that was not reached would only mislead.
    warning = Notice(end.outcome, text=ENDINGS[end.outcome].format(distance=distance))
    return replace(fit, sd=None, lfsr=None, pip=None, covariance=None, optimism=None, warnings=(warning,))


def _run(data: RegressionData, options: FixedPriorOptions, update: Update, rule: Rule, learned: bool) -> Steps[Fit]:
    from ashwood_algorithms.regression.teaching.convergence import iterate
    from ashwood_algorithms.regression.teaching.notebook import Iterate

    setting = fixed_setting(data, options)
    starts = data.starts | {"zero": np.zeros(data.X.shape[1]), "ridge": _exact(setting)}
    if options.start not in starts:
        source = "an example or a simulation" if options.start == "truth" else "a finished run on the same columns"
        raise InputError(f"start={options.start} needs {source}, and there is none.")
    start, exact = (Iterate(starts[name], data.y - data.X.times(starts[name])) for name in (options.start, "ridge"))
    end = yield from iterate(update, setting, start, None if learned else exact, rule)
    if (shrunken := end.state.shrunken) is None:
        return _with_ending(normal_fit(setting, end.state.b, end.state.objective), end)
    fit = Fit(
        end.state.b,
        sd=shrunken.sd,
        lfsr=shrunken.lfsr,
        residual_sd=setting.sigma,
        objective=end.state.objective,
        prior=np.c_[shrunken.weights, shrunken.components.sd],
        ridge=exact.b,
    )
    return _with_ending(fit, end)


def fit_parallel(data: RegressionData, options: ParallelOptions) -> Steps[Fit]:
    from ashwood_algorithms.regression.teaching import ash, notebook

    update = partial(
        notebook.parallel_ash, family=options.mixture, null_bias=ash.NULL_BIAS if options.null_biased else 0.0
    )
    return _run(data, options, update, _rule(options, serial=False, rescaled=False), learned=True)


def fit_parallel_normal(data: RegressionData, options: FixedPriorOptions, rescale: bool) -> Steps[Fit]:
    from ashwood_algorithms.regression.teaching.notebook import parallel_normal

    rule = _rule(options, serial=False, rescaled=rescale)
    return _run(data, options, partial(parallel_normal, rescale=rescale), rule, learned=False)


def fit_serial(data: RegressionData, options: SerialOptions) -> Steps[Fit]:
    from ashwood_algorithms.regression.teaching.notebook import serial_normal

    rule = _rule(options, serial=True, rescaled=options.rescale)
    return _run(data, options, partial(serial_normal, rescale=options.rescale), rule, learned=False)


@hookimpl
def solvers() -> list[Solver]:
    solver = partial(Solver, citation=NOTEBOOK, gives=("sd", "predictions"), needs=("gram",), takes_known_errors=True)
    return [
        solver(
            "parallel",
            "Parallel",
            fit_parallel,
            ParallelOptions,
            "Updates all coefficients at once and refits the prior each time. Diverges on correlated columns.",
            citation=f"{NOTEBOOK} {ASH}",
        ),
        solver(
            "parallel-fixed-g",
            "Parallel, fixed prior",
            partial(fit_parallel_normal, rescale=False),
            FixedPriorOptions,
            "The same update under a fixed normal prior, where the exact answer is known.",
        ),
        solver(
            "parallel-rescaled",
            "Parallel, rescaled",
            partial(fit_parallel_normal, rescale=True),
            FixedPriorOptions,
            "Rescales after each update. It cannot blow up, but it may cycle.",
        ),
        solver(
            "serial",
            "Serial",
            fit_serial,
            SerialOptions,
            "One coefficient at a time under a normal prior. Always converges, at times very slowly.",
        ),
        solver(
            "ridge",
            "Ridge",
            fit_ridge,
            RidgeOptions,
            "The exact answer under a fixed normal prior.",
            citation="Hoerl and Kennard (1970). Ridge regression. Technometrics 12.",
        ),
    ]
