"""One function for each command. Each returns the exit status."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from ashwood.api import InputError, Progress, Table, finish
from ashwood.cli import requests
from ashwood.cli.printing import print_json, print_runs
from ashwood.engine import registry as plugin_registry
from ashwood.engine import sessions
from ashwood.engine.batch import Batch, Item, for_responses
from ashwood.engine.jobs import Job
from ashwood.engine.methods import options_of
from ashwood.engine.options import as_text
from ashwood.engine.registry import Registry
from ashwood.records.merging import merged, session_of
from ashwood.records.session import DataSet, Run, Runs, Session
from ashwood.views.exports import printable

FAILURE, NOT_TRUSTED = 1, 3


def _in_turn(data: DataSet | None, items: list[Item], arguments: Namespace) -> list[Run]:
    """Each run may use the chain of the one before."""
    table, runs = data.table if data else None, list[Run]()
    jobs = [
        Job(*item[:2], table, item.truth, executor=requests.executor(arguments), subject=data.name if data else "")
        for item in items
    ]
    for job in jobs:
        job.earlier = runs[-1] if runs else None
        runs.append(job.run())
        if runs[-1].bad_input:
            raise InputError(runs[-1].warnings[0])
    return runs


def _together(work: Batch) -> list[Run]:
    def show(progress: Progress) -> None:
        if sys.stderr.isatty():
            print(f"\r{progress.stage}\033[K", end="", file=sys.stderr)

    runs = finish(work.steps(), show)
    show(Progress())
    if work.resumed:
        print(f"Resumed: {work.resumed:,} of {len(runs):,} runs had finished before.", file=sys.stderr)
    if all(run.bad_input for run in runs):
        raise InputError(runs[0].warnings[0])
    return runs


def _with_prediction(run: Run, table: Table) -> Run:
    from ashwood.engine.prediction import predict

    result, roles = run.regression, run.request.roles
    return run.with_prediction(predict(result, roles, table)) if result and roles else run


def _run(registry: Registry, parts: list[requests.Part], arguments: Namespace, together: bool) -> int:
    if arguments.save is not None:
        from ashwood.sessions import writing

        writing.check_target(Path(arguments.save))
    new = getattr(arguments, "predict", None) and sessions.open_data(
        registry, arguments.predict, requests.second_settings(arguments), lenient=True, to_predict=True
    )
    session, batches = Session(), []
    for data, items in parts:
        if together:
            table, name = (data.table, data.name) if data else (None, "")
            batches.append(Batch(table, items, requests.executor(arguments), name))
        runs = _together(batches[-1]) if together else _in_turn(data, items, arguments)
        if new and new.table:
            runs = [_with_prediction(run, new.table) for run in runs]
        if data and runs[0].request.roles and not together:
            data = replace(data, roles=runs[0].request.roles)
        session = merged(session, session_of([data] if data else [], runs))
    runs = list(session.runs.values())
    try:
        if arguments.save is not None:
            writing.add_to_file(Path(arguments.save), session)
    finally:  # A result is printed even if it cannot be saved.
        print_runs(session, arguments.json)
    for work in batches:
        work.forget()
    failed = [run for run in runs if run.status == "failed"]
    for run in failed:
        print(printable(f"ashwood: {run.name}: {run.warnings[0]}"), file=sys.stderr)
    return FAILURE if failed else 0 if all(run.trusted for run in runs) else NOT_TRUSTED


def fit(arguments: Namespace) -> int:
    data, items = requests.regression_items(registry := Registry(), arguments, arguments.response)
    return _run(registry, [(data, items)], arguments, together=False)


def batch(arguments: Namespace) -> int:
    data, items = requests.regression_items(registry := Registry(), arguments, "")
    assert data.table
    items = for_responses(data.table, requests.names(data.table, arguments.responses), items)
    return _run(registry, [(data, items)], arguments, together=True)


def evidence(arguments: Namespace) -> int:
    parts = requests.evidence_items(registry := Registry(), arguments)
    return _run(registry, parts, arguments, arguments.repeat > 1 or bool(arguments.prior_widths or arguments.scheduler))


def _without_chain(run: Run) -> Run:
    """Nothing that is printed or reported needs it, and it is most of a run's size."""
    return replace(run, evidence=replace(run.evidence, chain=None)) if run.evidence else run


def show(arguments: Namespace) -> int:
    from ashwood.engine.again import compared, job_again
    from ashwood.sessions.reading import load_session

    session, agrees = load_session(Path(arguments.session), _without_chain), True
    if arguments.again:
        stored = next((run for run in session.runs.values() if arguments.again in (run.id, run.name)), None)
        if stored is None:
            raise InputError(f"The session has no run {arguments.again!r}.")
        agrees, repeat = compared(stored, job_again(Registry(), session, stored).run())
        session = Session(session.tables, runs=Runs([repeat]))
    print_runs(session, arguments.json)
    return 0 if agrees else NOT_TRUSTED


def report(arguments: Namespace) -> int:
    from ashwood.sessions.reading import claims_to_be_session, load_session
    from ashwood.storage.atomic import write_text
    from ashwood.views.report import report as page
    from ashwood_gui.plots.export import drawing_offscreen

    session, output = load_session(Path(arguments.session), _without_chain), Path(arguments.output)
    if output.exists() and (output.suffix.lower() not in (".html", ".htm") or claims_to_be_session(output)):
        raise InputError(f"{output.name} is not a web page, and a report would replace it. Choose another name.")
    write_text(output, page(session, Path(arguments.session).stem, drawing_offscreen()))
    return 0


def share(arguments: Namespace) -> int:
    from ashwood.sessions.copies.session import share_file

    copy = share_file(Path(arguments.session), Path(arguments.output), arguments.hide, arguments.keep_notes)
    if arguments.json:
        print_json({"stays": copy.stays, "left_out": copy.left_out, "categories": copy.categories})
    else:
        print(printable(f"Wrote {arguments.output}.\n\n{copy.account()}"))
    return 0


def _check_plugins(registry: Registry, arguments: Namespace) -> int:
    from ashwood.engine.conformance import check

    name, results = arguments.name, []
    for plugin in registry.plugins():
        chosen = name == plugin.source.name or (name is None and not plugin.source.built_in)
        if chosen and plugin.error:
            results.append({"name": plugin.source.name, "check": "loading", "passed": False, "detail": plugin.error})
        for offer in plugin.offers:
            if offer.kind in ("solver", "estimator") and (chosen or name == offer.id):
                results += [
                    {"name": offer.id, "check": found.name, "passed": found.passed, "detail": found.detail}
                    for found in check(offer)
                ]
    if name and not results:
        raise InputError(f"There is no plugin with methods, and no method, called {name!r}.")
    lines = [
        f"{'pass' if item['passed'] else 'FAIL'}  {item['name']}: {item['check']}. {item['detail']}" for item in results
    ]
    if arguments.json:
        print_json({"plugins": results})
    else:
        print(
            printable("\n".join(lines)) or "No third-party plugin is installed. Name a built-in method to check that."
        )
    return 0 if all(item["passed"] for item in results) else FAILURE


def plugins(arguments: Namespace) -> int:
    if arguments.action == "new":
        from ashwood.engine.scaffold import write_plugin

        folder = write_plugin(arguments.name or "", Path())
        print(f"Wrote {folder}. Install it beside Ashwood with: pip install -e ./{folder}")
        return 0
    registry = Registry()
    if arguments.action == "check":
        return _check_plugins(registry, arguments)
    listed, lines = [], []
    for plugin in registry.plugins():
        methods = [offer for offer in plugin.offers if offer.kind in ("solver", "estimator")]
        others = [f"{offer.kind} {offer.id}" for offer in plugin.offers if offer not in methods]
        about = {"version": plugin.source.version, "origin": plugin.origin, "state": plugin.state}
        listed.append(
            {
                "name": plugin.source.name,
                "methods": [offer.id for offer in methods],
                "error": plugin.error,
                "offers": others,
            }
            | about
        )
        lines += [
            f"{plugin.source.name} ({', '.join(filter(None, about.values()))})",
            *(f"  {text}" for text in (plugin.error, ", ".join(others)) if text),
        ]
        for offer in methods:
            lines.append(f"  {offer.kind} {offer.id}: {offer.summary}")
            lines += [
                f"      {item.name}={as_text(item.default)}  "
                f"{'|'.join(item.choices)}{' ' * bool(item.choices)}{item.help}"
                for item in options_of(offer, True)
            ]
    if arguments.json:
        print_json({"plugins": listed})
    else:
        print(printable("\n".join(lines)))
    return 0


def version(_: Namespace) -> int:
    print(f"ashwood {plugin_registry.version()}")
    return 0
