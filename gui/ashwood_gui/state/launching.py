"""Starts what the window asks for: runs, batches and repeats."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from ashwood.api import InputError
from ashwood.engine.evidence.options import chain_option_name
from ashwood.engine.execution.job import Job
from ashwood.engine.running.batch import Batch, for_prior_widths, for_seeds
from ashwood.engine.running.jobs import make_job
from ashwood.engine.running.repeats import compared, repeat_of
from ashwood.records.problems import ChainProblem, ModelProblem, ModelText, Problem, RegressionProblem, subject_of
from ashwood.records.requests import Request
from ashwood.records.results import RegressionResult
from ashwood.records.session import Run
from ashwood.tables import codes
from ashwood.tables.roles import chosen_columns
from ashwood.views.evidence.chain_export import sampled_chain
from ashwood_gui.preferences import executor
from ashwood_gui.state.app_state import AppState, Subject

REPEATS = 5


def problem_of(subject: Subject) -> Problem:
    if isinstance(subject, ModelText):
        return ModelProblem(subject)
    assert subject.reading
    return ChainProblem(subject.id, subject.reading)


def _with_start(state: AppState, request: Request) -> Request:
    """The earlier run to start from is the selected one, or else the latest."""
    problem, runs = request.problem, state.session.runs
    if not isinstance(problem, RegressionProblem) or "earlier" not in request.options.values():
        return request
    for key in (*state.selected_run_ids, *reversed(runs.entries)):
        entry = runs.entries[key]
        suits = entry.table == problem.table and entry.question == "regression" and entry.status != "diverged"
        if suits and (result := runs[key].result_if(RegressionResult)):
            earlier = dict(zip(result.names, result.mean.tolist(), strict=True))
            return replace(request, problem=replace(problem, earlier=earlier))
    return request


def _refuse_open_questions(job: Job) -> None:
    """The run would only fail. Its codes were looked for when the table was shown, so this is quick."""
    if isinstance(problem := job.request.problem, RegressionProblem) and job.table:
        roles = problem.roles
        used = [roles.response, *chosen_columns(job.table, roles).predictors, *roles.covariates]
        if suspects := codes.suspected_codes(job.table, [name for name in used if name not in job.table.labels]):
            raise InputError(f"{codes.in_words(suspects)} Answer the question at the top of the window first.")
        if not set(job.table.undecided_dates).isdisjoint(used):
            raise InputError("The order of day and month is open. Answer the question at the top of the window first.")


def run(state: AppState, requests: Sequence[Request]) -> None:
    """Raises InputError, and starts nothing, if any of them cannot run."""
    jobs = [make_job(state.registry, state.session, _with_start(state, request), executor()) for request in requests]
    for job in jobs:
        _refuse_open_questions(job)
    if not (jobs := [job for job in jobs if not state.runner.is_running(job.request)]):
        return
    # A new evidence is shown beside those of the other models.
    repeated, entries = {subject_of(job.request.problem) for job in jobs}, state.session.runs.entries
    latest = state.latest_runs("evidence") if requests[0].problem.question == "evidence" else []
    state.select([*state.runner.start(jobs), *(key for key in latest if entries[key].subject not in repeated)])


def _as_it_is_now(state: AppState, problem: Problem) -> Problem | None:
    match problem:
        case RegressionProblem():
            return replace(problem, roles=state.data.roles) if state.data else problem
        case ModelProblem():
            model = state.session.models.get(problem.model.id)
            return replace(problem, model=model) if model else None
        case ChainProblem():
            return problem
        case _:
            assert_never(problem)


def run_example(state: AppState) -> None:
    """With the roles and models as they are now."""
    suggested = state.examples[state.table_id].requests
    requests = [replace(each, problem=now) for each in suggested if (now := _as_it_is_now(state, each.problem))]
    if not requests:
        raise InputError("This example has nothing left to run.")
    run(state, requests)


def run_batch(state: AppState, requests: Sequence[Request], label: str) -> None:
    state.runner.start_batch(Batch(state.registry, state.session, requests, executor()), label, state.select)


def run_widths(state: AppState, requests: Sequence[Request]) -> None:
    run_batch(state, for_prior_widths(requests), "Prior sensitivity")


def run_seeds(state: AppState, requests: Sequence[Request]) -> None:
    used = [request.seed for request in requests] + [entry.seed for entry in state.session.runs.entries.values()]
    run_batch(state, for_seeds(requests, REPEATS, max(used) + 1), "New seeds")


def run_again(state: AppState, stored: Run) -> None:
    job = repeat_of(state.registry, state.session, stored)
    state.select([*state.runner.start([job], lambda repeat: compared(stored, repeat)[1]), stored.id])


def extend_chain(state: AppState, stored: Run) -> None:
    request, steps = stored.request, 2 * len(sampled_chain(stored).points)
    name = chain_option_name("steps", state.registry.find("estimator", request.method))
    run(state, [replace(request, options=request.options | {name: steps})])
