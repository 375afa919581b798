"""Turns requests into jobs and batches for the window's session."""

from collections.abc import Sequence
from dataclasses import replace

from ashwood.api import InputError
from ashwood.engine.again import compared, job_again
from ashwood.engine.batch import Batch, Item, for_prior_widths, for_seeds
from ashwood.engine.jobs import Job
from ashwood.records.requests import Request, same_posterior
from ashwood.records.session import DataSet, Run
from ashwood.views.comparison import model_key
from ashwood_gui.hub import Hub, Subject
from ashwood_gui.preferences import executor

REPEATS = 5


def about(subject: Subject, request: Request) -> Request:
    if isinstance(subject, DataSet):
        return replace(request, table=subject.id, reading=subject.reading)
    return replace(request, table=subject.table, model=subject)


def item_for(hub: Hub, request: Request) -> Item:
    data = hub.session.tables.get(request.table)
    explained = data and request.roles and request.roles.response == data.true_response
    offer = hub.registry.find("solver" if request.is_regression else "estimator", request.method)
    return Item(offer, request, data.truth if data and explained else None)


def _with_start(hub: Hub, request: Request) -> Request:
    """The earlier run to start from is the selected one, or else the latest."""
    if "earlier" not in request.options.values():
        return request
    runs = hub.session.runs
    for key in (*hub.selected_run_ids, *reversed(runs.entries)):
        entry = runs.entries[key]
        suits = entry.table == request.table and entry.is_regression and entry.status != "diverged"
        if suits and (result := runs[key].regression):
            return replace(request, earlier=dict(zip(result.names, result.mean.tolist(), strict=True)))
    return request


def _same_chain(hub: Hub, started: Run) -> Run | None:
    """A run whose chain, and at best whose trained flow, can be used again."""
    runs, request = hub.session.runs, started.request
    alike = [
        entry
        for entry in reversed(runs.entries.values())
        if entry.verdict and (entry.subject, entry.seed) == (model_key(started), request.seed)
    ]
    for entry in sorted(alike, key=lambda entry: entry.method != request.method):
        if same_posterior(runs.outline(entry.id).request, request):
            run = runs[entry.id]
            if run.evidence and (run.evidence.chain or request.reading):
                return run
    return None


def run(hub: Hub, requests: Sequence[Request]) -> None:
    """Raises InputError, and starts nothing, if any of them cannot run."""
    jobs = []
    for request in requests:
        data = hub.session.tables.get(request.table)
        offer, request, truth = item_for(hub, _with_start(hub, request))
        table, name = (data.table, data.name) if data else (None, "")
        jobs.append(job := Job(offer, request, table, truth, None, executor(), name, live=True))
        job.earlier = _same_chain(hub, job.started)
    if not (jobs := [job for job in jobs if not hub.runner.is_running(job.started.request)]):
        return
    repeated, entries = {model_key(job.started) for job in jobs}, hub.session.runs.entries
    latest = [] if requests[0].is_regression else hub.latest_runs(False)
    hub.select([*hub.runner.start(jobs), *(key for key in latest if entries[key].subject not in repeated)])


def run_example(hub: Hub) -> None:
    """With the roles and models as they are now."""
    requests = hub.showcases[hub.table_id].requests
    if hub.data:
        requests = [replace(item, roles=hub.data.roles) if item.roles else item for item in requests]
    models = hub.session.models
    requests = [about(models[r.model.id], r) if r.model else r for r in requests if not r.model or r.model.id in models]
    if not requests:
        raise InputError("This example has nothing left to run.")
    run(hub, requests)


def run_batch(hub: Hub, items: Sequence[Item], label: str) -> None:
    if len({item.request.table for item in items}) != 1:
        raise InputError("Choose runs or models that share one table.")
    data = hub.session.tables.get(items[0].request.table)
    batch = Batch(data.table if data else None, items, executor(), data.name if data else "")
    hub.runner.start_batch(batch, label, hub.select)


def run_widths(hub: Hub, requests: Sequence[Request]) -> None:
    if not all(request.model for request in requests):
        raise InputError("Only the priors of a typed model can be widened.")
    run_batch(hub, for_prior_widths([item_for(hub, request) for request in requests]), "Prior sensitivity")


def run_seeds(hub: Hub, requests: Sequence[Request]) -> None:
    used = [request.seed for request in requests] + [entry.seed for entry in hub.session.runs.entries.values()]
    first = max(used) + 1
    run_batch(hub, for_seeds([item_for(hub, request) for request in requests], REPEATS, first), "New seeds")


def run_again(hub: Hub, stored: Run) -> None:
    job = job_again(hub.registry, hub.session, stored, live=True)
    hub.select([*hub.runner.start([job], lambda repeat: compared(stored, repeat)[1]), stored.id])


def extend_chain(hub: Hub, stored: Run) -> None:
    if not (stored.evidence and stored.evidence.chain):
        raise InputError("Select a run that has a chain sampled by Ashwood.")
    steps = 2 * len(stored.evidence.chain.points)
    run(hub, [replace(stored.request, options=stored.request.options | {"steps": steps})])
