"""The solvers for real work."""

from dataclasses import dataclass, replace
from typing import Literal

from ashwood.api import Fit, Notice, RegressionData, Solver, Steps, hookimpl, option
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
AT_LIMIT = Notice("limit", text="The objective was still falling at the iteration limit. Raise max_iterations.")


@dataclass(frozen=True)
class AutoOptions:
    tolerance: float = option(1e-3, "Stop when the objective falls by less than this.", above=0, advanced=True)
    max_iterations: int = option(2000, "The most iterations of each fit.", minimum=1, advanced=True)


@dataclass(frozen=True)
class MrAshOptions(AutoOptions):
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


def _explained(fit: Fit) -> Fit:
    return replace(fit, warnings=(AT_LIMIT, *fit.warnings)) if fit.status == "limit" else fit


def fit_auto(data: RegressionData, options: AutoOptions) -> Steps[Fit]:
    from ashwood_algorithms.regression.sparse_dense import fit_sparse_dense

    return _explained((yield from fit_sparse_dense(data, options.tolerance, options.max_iterations)))


def fit_mr_ash(data: RegressionData, options: MrAshOptions) -> Steps[Fit]:
    from ashwood_algorithms.regression import mr_ash, problem, published, summary

    if options.published:
        return _explained((yield from published.fit_published(data, options.tolerance, options.max_iterations)))
    posed = problem.pose(data)
    state = yield from mr_ash.converge(posed, mr_ash.start(posed), options.tolerance, options.max_iterations)
    return _explained((yield from summary.summarise(data, posed, state)))


def fit_lbfgs(data: RegressionData, options: LbfgsOptions) -> Steps[Fit]:
    from ashwood_algorithms.regression import all_at_once, problem, summary

    if options.prior == "normal":
        setting = fixed_setting(data, options)
        end, count, converged = yield from all_at_once.solve_normal(setting, options.tolerance, options.max_iterations)
        fit = normal_fit(setting, end.b, end.objective)
        return _explained(replace(fit, status="converged" if converged else "limit", iterations=count))
    if options.sigma is not None:
        data = replace(data, known_sigma=options.sigma / data.y_scale)
    posed = problem.pose(data)
    state = yield from all_at_once.solve_learned(posed, options.tolerance, options.max_iterations)
    return _explained((yield from summary.summarise(data, posed, state)))


@hookimpl
def solvers() -> list[Solver]:
    shared = Solver(
        "auto",
        "Automatic",
        fit_auto,
        AutoOptions,
        "A few large effects plus many small ones, with no settings needed. Start here.",
        f"{MR_ASH} {SINGLE_EFFECTS}",
        gives=("sd", "pip", "predictions"),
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
