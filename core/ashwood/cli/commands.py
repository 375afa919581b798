"""One function for each command. Each returns the exit status."""

import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ashwood.api import ImportSettings, InputError, Progress, Table, finish
from ashwood.cli import requests
from ashwood.cli.printing import print_json, print_runs
from ashwood.cli.statuses import FAILURE, NOT_TRUSTED
from ashwood.engine.execution.executors import Executor
from ashwood.engine.inputs import places
from ashwood.engine.registry import plugins as plugin_registry
from ashwood.engine.registry.plugins import Registry
from ashwood.engine.running.batch import Batch, for_responses
from ashwood.engine.running.jobs import make_job
from ashwood.engine.running.running_job import run_job
from ashwood.records.merging import merged, session_of
from ashwood.records.problems import RegressionProblem
from ashwood.records.requests import Request
from ashwood.records.results import EvidenceResult, RegressionResult
from ashwood.records.session import Run, Runs, Session
from ashwood.views.exports import printable
from ashwood.wording import sentence


def _in_turn(registry: Registry, session: Session, asked: list[Request], executor: Executor) -> list[Run]:
    """Each run may use the chain of an earlier one."""
    for request in asked:  # Any that cannot run is refused before the first begins.
        make_job(registry, session, request)
    runs = list[Run]()
    for request in asked:
        runs.append(run_job(make_job(registry, replace(session, runs=Runs(runs)), request, executor)))
        if runs[-1].bad_input:
            raise InputError(sentence(runs[-1].warnings[0]))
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
        raise InputError(sentence(runs[0].warnings[0]))
    return runs


def _new_rows(registry: Registry, arguments: Namespace) -> Callable[[ImportSettings], Table | None]:
    """Reads the table to predict, once for each way to read it. One that cannot be read is refused before the fit."""
    tables = dict[str, Table | None]()

    def read(settings: ImportSettings) -> Table | None:
        if (key := repr(settings)) not in tables:
            tables[key] = places.open_data(registry, arguments.predict, settings, to_predict=True).table
        return tables[key]

    read(requests.second_settings(arguments))
    return read


def _with_predictions(
    runs: list[Run], read: Callable[[ImportSettings], Table | None], arguments: Namespace
) -> list[Run]:
    from ashwood.engine.regression.new_rows import predict_table, settings_to_predict

    done = []
    for run in runs:
        if (result := run.result_if(RegressionResult)) and isinstance(run.problem, RegressionProblem):
            settings = settings_to_predict(result, requests.second_settings(arguments))
            if table := read(settings):
                run = run.with_prediction(predict_table(result, run.problem.roles, table))
        done.append(run)
    return done


def _run(registry: Registry, parts: list[requests.Part], arguments: Namespace, together: bool) -> int:
    if arguments.save is not None:
        from ashwood.sessions import writing

        writing.check_target(Path(arguments.save))
    new_rows = _new_rows(registry, arguments) if getattr(arguments, "predict", None) else None
    session, batches, executor = Session(), [], requests.executor(arguments)
    for data, asked in parts:
        own = session_of([data] if data else [], [])
        if together:
            batches.append(Batch(registry, own, asked, executor))
        runs = _together(batches[-1]) if together else _in_turn(registry, own, asked, executor)
        if new_rows:
            runs = _with_predictions(runs, new_rows, arguments)
        if data and isinstance(problem := runs[0].problem, RegressionProblem) and not together:
            data = replace(data, roles=problem.roles)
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
        print(printable(f"ashwood: {run.name}: {sentence(run.warnings[0])}"), file=sys.stderr)
    return FAILURE if failed else 0 if all(run.trusted for run in runs) else NOT_TRUSTED


def fit(arguments: Namespace) -> int:
    data, asked = requests.regression_requests(registry := Registry(), arguments, arguments.response)
    return _run(registry, [(data, asked)], arguments, together=False)


def batch(arguments: Namespace) -> int:
    data, asked = requests.regression_requests(registry := Registry(), arguments, "")
    assert data.table
    asked = for_responses(data.table, requests.names(data.table, arguments.responses), asked)
    return _run(registry, [(data, asked)], arguments, together=True)


def evidence(arguments: Namespace) -> int:
    parts = requests.evidence_requests(registry := Registry(), arguments)
    return _run(registry, parts, arguments, arguments.repeat > 1 or bool(arguments.prior_widths or arguments.scheduler))


def describe(arguments: Namespace) -> int:
    from ashwood.views.data.descriptives import as_text, described, descriptives_record

    table = requests.prepared_data(Registry(), arguments.table, arguments).table
    assert table
    found = described(table, requests.names(table, arguments.columns), arguments.by)
    if arguments.json:
        print_json(descriptives_record(found))
    else:
        print(printable(as_text(found)))
    return 0


def _without_chain(run: Run) -> Run:
    """Nothing that is printed or reported needs it, and it is most of a run's size."""
    return replace(run, result=replace(run.result, chain=None)) if isinstance(run.result, EvidenceResult) else run


def show(arguments: Namespace) -> int:
    from ashwood.engine.running.repeats import compared, repeat_of
    from ashwood.sessions.reading import load_session

    session, agrees = load_session(Path(arguments.session), _without_chain), True
    if arguments.again:
        stored = next((run for run in session.runs.values() if arguments.again in (run.id, run.name)), None)
        if stored is None:
            raise InputError(f"The session has no run {arguments.again!r}.")
        agrees, repeat = compared(stored, run_job(repeat_of(Registry(), session, stored)))
        session = Session(session.tables, runs=Runs([repeat]))
    print_runs(session, arguments.json)
    return 0 if agrees else NOT_TRUSTED


def report(arguments: Namespace) -> int:
    from ashwood.sessions.reading import claims_to_be_session, load_session
    from ashwood.system.atomic import write_text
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


def version(_: Namespace) -> int:
    print(f"ashwood {plugin_registry.version()}")
    return 0
