"""The solvers for real work."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from ashwood.api import Fit, InputError, RegressionData, Solver, Steps, hookimpl, option
from ashwood_plugins.notebook import RidgeOptions, fixed_setting, normal_fit

ASHWOOD_API = 1

MR_ASH = (
    "Kim, Wang, Carbonetto and Stephens (2024). A flexible empirical Bayes approach to multiple linear regression "
    "and connections with penalized regression. Journal of Machine Learning Research 25(185)."
)
SINGLE_EFFECTS = (
    "Wang, Sarkar, Carbonetto and Stephens (2020). A simple new approach to variable selection in regression, with "
    "application to genetic fine mapping. Journal of the Royal Statistical Society B 82."
)


@dataclass(frozen=True)
class AutoOptions:
    tolerance: float = option(
        1e-3,
        "Stop when another seed would move no probability by much more than the root of this.",
        above=0,
        advanced=True,
    )
    max_iterations: int = option(2000, "The most rounds of each chain.", minimum=1, advanced=True)


@dataclass(frozen=True)
class MrAshOptions:
    tolerance: float = option(1e-3, "Stop when the objective falls by less than this.", above=0, advanced=True)
    max_iterations: int = option(2000, "The most sweeps.", minimum=1, advanced=True)
    published: bool = option(
        False,
        "Use the grid, start and sweeps of the R package mr.ash.alpha. With max_iterations=1000 the result is its own.",
    )


@dataclass(frozen=True)
class LbfgsOptions(RidgeOptions):
    prior: Literal["learned", "normal"] = option("learned", "Learn the prior from the data, or use a fixed normal.")
    tolerance: float = option(
        1e-4,
        "Learned prior: stop when ten steps lower the objective by less. Normal: when within this many posterior sds.",
        above=0,
        advanced=True,
    )
    max_iterations: int = option(10_000, "The most iterations.", minimum=1, advanced=True)


def _under_normal_noise(fit: Fit, data: RegressionData) -> Fit:
    """For the options that reproduce another method exactly."""
    from ashwood_algorithms.regression.fitting import AT_LIMIT

    if data.family not in ("auto", "normal"):
        raise InputError(
            f"With published=true or prior=normal the noise is normal, so use --family normal, not {data.family}."
        )
    return replace(fit, warnings=(AT_LIMIT, *fit.warnings)) if fit.status == "limit" else fit


def fit_auto(data: RegressionData, options: AutoOptions) -> Steps[Fit]:
    from ashwood_algorithms.regression.fitting import fit_sampled

    # A difference of two runs has 1.4 times the standard error of one, and the largest of several is 1.6 times that.
    return (yield from fit_sampled(data, options.tolerance**0.5 / 2.25, options.max_iterations))


def fit_mr_ash(data: RegressionData, options: MrAshOptions) -> Steps[Fit]:
    from ashwood_algorithms.regression import fitting, mr_ash, published

    if options.published:
        return _under_normal_noise(
            (yield from published.fit_published(data, options.tolerance, options.max_iterations)), data
        )
    converge = partial(mr_ash.converge, tolerance=options.tolerance, limit=options.max_iterations)
    return (yield from fitting.fit_variational(data, converge))


def fit_lbfgs(data: RegressionData, options: LbfgsOptions) -> Steps[Fit]:
    from ashwood_algorithms.regression import all_at_once, fitting

    if options.prior == "normal":
        setting = fixed_setting(data, options)
        end, count, converged = yield from all_at_once.solve_normal(setting, options.tolerance, options.max_iterations)
        fit = normal_fit(setting, end.b, end.objective)
        return _under_normal_noise(replace(fit, status="converged" if converged else "limit", iterations=count), data)
    if options.sigma is not None:
        if data.family not in ("auto", "normal", "student"):
            raise InputError(f"The family {data.family} has no sigma.")
        data = replace(data, known_sigma=options.sigma / data.y_scale)
    converge = partial(all_at_once.solve_learned, tolerance=options.tolerance, limit=options.max_iterations)
    return (yield from fitting.fit_variational(data, converge))


@hookimpl
def solvers() -> list[Solver]:
    shared = Solver(
        "auto",
        "Automatic",
        fit_auto,
        AutoOptions,
        "A few large effects plus many small ones, with no settings needed. Start here.",
        f"{MR_ASH} {SINGLE_EFFECTS}",
        gives=("sd", "pip", "predictions", "terms"),
        families=("normal", "student", "binary", "ordinal", "count", "survival"),
        needs=("gram",),
        takes_known_errors=True,
    )
    return [
        shared,
        replace(
            shared,
            id="mr-ash",
            label="mr.ash",
            run=fit_mr_ash,
            options=MrAshOptions,
            summary="The fastest. Learns the prior and the noise; best when few predictors matter.",
            needs=(),
        ),
        replace(
            shared,
            id="parallel-lbfgs",
            label="Parallel, L-BFGS",
            run=fit_lbfgs,
            options=LbfgsOptions,
            summary="Moves every coefficient at once, and converges where the plain parallel update does not.",
            needs=(),
        ),
    ]
