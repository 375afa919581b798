"""The one place where a request becomes a job, for the window, the command line, Python, batches and repeats."""

from typing import assert_never

from ashwood.engine.evidence.options import DEFAULT_SAMPLER
from ashwood.engine.execution.executors import Executor
from ashwood.engine.execution.job import Job
from ashwood.engine.registry.hosting import PluginItem
from ashwood.engine.registry.plugins import Registry, version
from ashwood.engine.running.methods import METHOD_KINDS, checked_request, sampler_for
from ashwood.records.catalogue import new_id
from ashwood.records.problems import ChainProblem, ModelProblem, RegressionProblem, prior_width_of, subject_of
from ashwood.records.provenance import truth_of
from ashwood.records.requests import Request, same_posterior
from ashwood.records.results import EvidenceResult
from ashwood.records.session import Run, Session

MOST_CANDIDATES = 50  # Earlier runs to look through for a chain. Each may have to be read from the session's file.


def _name(session: Session, request: Request) -> str:
    match problem := request.problem:
        case RegressionProblem():
            return f"{problem.roles.response}: {request.method}"
        case ModelProblem():
            width = "" if problem.prior_width == 1 else f", priors ×{problem.prior_width:g}"
            return f"{problem.model.name}: {request.method}{width}"
        case ChainProblem():
            return f"{session.tables.entries[problem.table].name}: {request.method}"
        case _:
            assert_never(problem)


def _reusable_run(session: Session, request: Request, sampler: PluginItem | None) -> Run | None:
    """A run whose chain, and at best whose trained flow, may serve again.

    Only the default sampler's chain does: its first step is the start, and its code cannot have been edited meanwhile.
    """
    if sampler and sampler.id != DEFAULT_SAMPLER:
        return None
    problem, runs = request.problem, session.runs
    wanted = problem.question, problem.table, prior_width_of(problem), request.seed
    alike = [
        entry
        for entry in reversed(runs.entries.values())
        if entry.verdict and (entry.question, entry.table, entry.prior_width, entry.seed) == wanted
    ]
    alike.sort(key=lambda entry: (entry.subject != subject_of(problem), entry.method != request.method))
    for entry in alike[:MOST_CANDIDATES]:
        other = runs.outline(entry.id).request
        if same_posterior(other, request) and other.options.get("walkers") == request.options.get("walkers"):
            result = runs[entry.id].result_if(EvidenceResult)
            if result and (
                isinstance(problem, ChainProblem) or (result.chain and result.chain.sampler == DEFAULT_SAMPLER)
            ):
                return runs[entry.id]
    return None


def make_job(
    registry: Registry, session: Session, request: Request, executor: Executor = Executor(), afresh: bool = False
) -> Job:
    """Raises InputError for a request that cannot run. Unless it is to start `afresh`, a job builds on earlier runs."""
    method = registry.find(METHOD_KINDS[request.problem.question], request.method)
    sampler = sampler_for(registry, method, request.problem, request.options)
    data = session.tables.get(request.problem.table)
    table = data.table if data else None
    request = checked_request(request, method, sampler, table)
    versions = {"ashwood": version(), "plugin": method.source.version}
    started = Run(
        new_id(),
        _name(session, request),
        request,
        plugin=method.source.name,
        sampler_plugin=sampler.source.name if sampler else "",
        citation=f"{method.citation} {sampler.citation}".strip() if sampler else method.citation,
        versions=versions | {"sampler": sampler.source.version} if sampler else versions,
    )
    earlier = None if afresh else _reusable_run(session, request, sampler)
    return Job(started, method, sampler, table, truth_of(session, request.problem), earlier, executor)
