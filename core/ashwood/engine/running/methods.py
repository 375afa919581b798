"""Whether a method can take a request, and with which options."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, assert_never

from ashwood.api import InputError, Table
from ashwood.engine.evidence.options import DEFAULT_SAMPLER, chain_option_name, chain_options, sampling_options
from ashwood.engine.registry.hosting import PluginItem
from ashwood.engine.registry.plugins import Registry
from ashwood.records.options import Option, with_defaults
from ashwood.records.problems import ChainProblem, ModelProblem, Problem, Question, RegressionProblem
from ashwood.records.requests import Request
from ashwood.tables.outcomes import asked_family
from ashwood.tables.roles import resolved_roles

NO_DATA = "This copy of the session does not hold the data, so nothing can be run on them."
METHOD_KINDS: dict[Question, str] = {"regression": "solver", "evidence": "estimator"}
SEED = Option("seed", "int", 0, help="The same seed gives the same result.", minimum=0, maximum=2**53)
FOLDS = Option("folds", "int", 0, help="Folds of cross-validation; 0 for none.", minimum=0, maximum=10_000)
PRIOR_WIDTH = Option("prior_width", "float", 1.0, help="Makes every prior this many times as wide.", above=0)


def needs_sampler(method: PluginItem, problem: Problem) -> bool:
    return isinstance(problem, ModelProblem) and "chain" in method.needs


def sampler_for(
    registry: Registry, method: PluginItem, problem: Problem, options: Mapping[str, Any]
) -> PluginItem | None:
    """The one that the options name. None unless there is a chain to sample."""
    if not needs_sampler(method, problem):
        return None
    return registry.find("sampler", str(chain_options(method, options).sampler or DEFAULT_SAMPLER).strip())


def options_of(method: PluginItem, sampler: PluginItem | None) -> tuple[Option, ...]:
    return (*method.options, *sampling_options(method, sampler)) if sampler else method.options


def obstacle(method: PluginItem, problem: Problem) -> str:
    """Why the method cannot apply; empty if it can."""
    match problem:
        case RegressionProblem():
            if problem.roles.errors and not method.takes_known_errors:
                return "It cannot hold the noise at known errors. Give 1/error^2 as weights instead."
            if (family := asked_family(problem.roles)) not in ("auto", *method.families):
                return f"It does not know the family {family}."
            if problem.folds and "predictions" not in method.gives:
                return "It gives no predictions, so it cannot be cross-validated."
        case ChainProblem():
            if "model" in method.needs:
                return "It needs the model itself, and an imported chain has only its draws."
        case ModelProblem():
            pass
        case _:
            assert_never(problem)
    return ""


def _checked_problem(problem: Problem, table: Table | None, options: dict[str, Any]) -> Problem:
    match problem:
        case RegressionProblem():
            if table is None:
                raise InputError(NO_DATA)
            if (folds := FOLDS.parse(problem.folds)) == 1:
                raise InputError("Cross-validation needs at least 2 folds.")
            earlier = problem.earlier if "earlier" in options.values() else {}
            return replace(problem, roles=resolved_roles(table, problem.roles), folds=folds, earlier=earlier)
        case ModelProblem():
            return replace(problem, prior_width=PRIOR_WIDTH.parse(problem.prior_width))
        case ChainProblem():
            return problem
        case _:
            assert_never(problem)


def checked_request(request: Request, method: PluginItem, sampler: PluginItem | None, table: Table | None) -> Request:
    """With every option filled in, so that a later change of a default cannot alter a stored run."""
    problem = request.problem
    if reason := obstacle(method, problem):
        raise InputError(f"{method.id} cannot be used here. {reason}")
    if problem.table and table is None:
        raise InputError(NO_DATA)
    options = with_defaults(options_of(method, sampler), request.options, method.id)
    if sampler:
        options[chain_option_name("sampler", method)] = sampler.id
    return Request(_checked_problem(problem, table, options), method.id, options, SEED.parse(request.seed))
