"""Each function builds the request that the window and the command line would, and runs it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ashwood.api import ChainReading, ImportSettings, InputError, Table, TableStep, Truth
from ashwood.engine.inputs import places
from ashwood.engine.registry.plugins import Registry
from ashwood.engine.running.jobs import make_job
from ashwood.engine.running.running_job import run_job
from ashwood.library.results import Descriptives, OpenedSession, Result, predicted
from ashwood.library.tables import as_table, beside, steps_from, with_answers
from ashwood.records.catalogue import new_id
from ashwood.records.merging import session_of
from ashwood.records.options import with_changes
from ashwood.records.problems import ChainProblem, ModelProblem, ModelText, RegressionProblem, Roles, subject_of
from ashwood.records.requests import Request
from ashwood.records.session import DataSet
from ashwood.tables.names import select_columns
from ashwood.tables.roles import named_groups
from ashwood.views.data.descriptives import described
from ashwood.views.summary import summarise
from ashwood.wording import sentence

type Place = str | os.PathLike[str]
type Texts = str | Sequence[str]
type Code = float | str


def _finished(
    request: Request, data: DataSet | None, save: Place | None, earlier: Result | None = None, predict: Any = None
) -> Result:
    session = session_of([data] if data else [], [earlier.run] if earlier else [])
    job = make_job(Registry(), session, request)
    if save:
        from ashwood.sessions import writing

        writing.check_target(Path(save))
    run = run_job(job)
    if run.status == "failed":
        raise (InputError if run.bad_input else RuntimeError)(sentence(run.warnings[0]))
    if predict is not None:
        run = run.with_prediction(predicted(run, predict))
    if save:
        if data and isinstance(run.problem, RegressionProblem):
            data = replace(data, roles=run.problem.roles)
        writing.add_to_file(Path(save), session_of([data] if data else [], [run]))
    return Result(run)


def read_table(
    path: Any,
    *,
    missing_code: Code | Sequence[Code] = (),
    date_order: str | None = None,
    transpose: bool = False,
    stack: Texts = (),
    recode: Texts = (),
    compute: Texts = (),
    filter: Texts = (),
    order: Texts = (),
    steps: Sequence[tuple[str, str]] = (),
    **settings: Any,
) -> Table:
    """Read a file as the window does, or take a DataFrame. The settings are those of `ashwood.api.ImportSettings`.

    It is prepared in the order of these keywords. For another order, give `steps` as pairs such as ("filter", "x > 0").
    """
    chosen = with_changes(ImportSettings(), settings)
    if isinstance(path, str | os.PathLike):
        data = places.open_data(Registry(), os.fspath(path), chosen)
    else:
        names_in_index = transpose and hasattr(path, "reset_index") and path.index.dtype.kind not in "iu"
        data = DataSet(new_id(), "table", as_table(path.reset_index() if names_in_index else path, settings=chosen))
    asked = steps_from(missing_code=missing_code, date_order=date_order, transpose=transpose, stack=stack)
    asked += steps_from(recode=recode, compute=compute, filter=filter, order=order)
    table = places.prepared(data, chosen, [*asked, *(TableStep(kind, str(text)) for kind, text in steps)]).table
    assert table
    return table


def describe(data: Any, columns: Texts = (), *, by: str = "", **how: Any) -> Descriptives:
    """Summarise each column, perhaps for each group. Further keywords are those of `read_table`."""
    table = read_table(data, **how)
    return Descriptives(described(table, select_columns(table, columns), by))


def fit(
    X: Any,
    y: Any,
    solver: str = "auto",
    *,
    predictors: str | Sequence[str] | None = None,
    covariates: Any = (),
    errors: Any = "",
    weights: Any = "",
    id: str = "",
    ignored: str | Sequence[str] = (),
    groups: Any = None,
    family: str = "auto",
    positive: Any = "",
    event: Any = "",
    exposure: Any = "",
    interactions: bool = False,
    missing: str = "fill",
    missing_code: Code | Sequence[Code] = (),
    date_order: str | None = None,
    intercept: bool = True,
    standardize: bool = True,
    cv: int = 0,
    predict: Any = None,
    seed: int = 0,
    truth: Mapping[str, float] | None = None,
    earlier: Result | Mapping[str, float] | None = None,
    save: Place | None = None,
    options: Mapping[str, Any] | None = None,
    **more_options: Any,
) -> Result:
    """Regress y on X. `y`, `covariates`, `groups`, `errors`, `weights`, `event` and `exposure` are names or values."""
    table = as_table(X)
    named: dict[str, tuple[str, ...]] = {}
    for role, stem, value in (
        ("response", "y", y),
        ("covariates", "z", covariates),
        ("errors", "errors", errors),
        ("weights", "weights", weights),
        ("groups", "group", groups),
        ("event", "event", event),
        ("exposure", "exposure", exposure),
    ):
        is_names = (
            isinstance(value, list | tuple) and len(value) < table.rows and all(isinstance(item, str) for item in value)
        )
        if value is None or isinstance(value, str) or is_names:
            named[role] = (named_groups if role == "groups" else select_columns)(table, value or ())
        else:
            table, named[role] = beside(table, value, stem, X)
        if role not in ("covariates", "groups") and len(named[role]) > 1:
            raise InputError(f"The {role} must be one column, not {len(named[role])}.")
    table = with_answers(table, missing_code, date_order)
    roles = Roles(
        "".join(named["response"]),
        None if predictors is None else select_columns(table, predictors),
        named["covariates"],
        "".join(named["errors"]),
        "".join(named["weights"]),
        id,
        select_columns(table, ignored),
        groups=None if groups is None else named["groups"],
        positive="" if positive is None else str(positive),
        event="".join(named["event"]),
        exposure="".join(named["exposure"]),
    )
    roles = with_changes(
        roles,
        {
            "family": family,
            "missing": missing,
            "intercept": intercept,
            "standardize": standardize,
            "interactions": interactions,
        },
    )
    start = (
        {item.name: item.mean for item in earlier.coefficients} if isinstance(earlier, Result) else dict(earlier or {})
    )
    data = DataSet(new_id(), "table", table, truth=Truth(dict(truth)) if truth else None, true_response=roles.response)
    request = Request(RegressionProblem(data.id, roles, cv, start), solver, {**(options or {}), **more_options}, seed)
    return _finished(request, data, save, predict=predict)


def evidence(
    model_text: str,
    data: Any = None,
    estimator: str = "auto",
    *,
    name: str = "model",
    seed: int = 0,
    prior_width: float = 1.0,
    missing_code: Code | Sequence[Code] = (),
    date_order: str | None = None,
    earlier: Result | None = None,
    save: Place | None = None,
    options: Mapping[str, Any] | None = None,
    **more_options: Any,
) -> Result:
    """ln Z of a model. With `earlier`, a result for the same model, data and seed, its chain is used or extended."""
    from ashwood.records.digests import table_digest

    table = None if data is None else with_answers(as_table(data), missing_code, date_order)
    stored = DataSet(table_digest(table)[:16], "table", table) if table else None
    model = ModelText(new_id(), name, model_text, stored.id if stored else "")
    request = Request(ModelProblem(model, prior_width), estimator, {**(options or {}), **more_options}, seed)
    return _finished(request, stored, save, earlier)


def evidence_from_chain(
    draws: Any,
    estimator: str = "auto",
    *,
    seed: int = 0,
    save: Place | None = None,
    options: Mapping[str, Any] | None = None,
    **more: Any,
) -> Result:
    """ln Z from a chain's file or files, or a table of draws. `ashwood.api.ChainReading` lists more keywords."""
    paths = [draws] if isinstance(draws, str | os.PathLike) else draws
    changes = {field.name: more.pop(field.name) for field in fields(ChainReading) if field.name in more}
    if isinstance(paths, list | tuple) and all(isinstance(path, str | os.PathLike) for path in paths):
        data = places.open_draws(Registry(), list(map(os.fspath, paths)), ImportSettings(), changes)
    else:
        table = as_table(draws)
        data = DataSet(new_id(), "draws", table, reading=places.changed_reading(table, ChainReading(), changes))
    assert data.reading
    request = Request(ChainProblem(data.id, data.reading), estimator, {**(options or {}), **more}, seed)
    return _finished(request, data, save)


def compare(*results: Result, prior_odds: Sequence[float] | None = None) -> list[Result]:
    """The same results, with `probability`, `ln_bayes_factor` and `comparison` filled in."""
    runs, odds = [result.run for result in results], prior_odds or [1.0] * len(results)
    if len(odds) != len(runs) or not all(0 < weight < float("inf") for weight in odds):
        raise InputError("Give one prior weight above zero for each result.")
    by_model = {subject_of(run.problem): weight for run, weight in zip(runs, odds, strict=True)}
    return list(map(Result, runs, summarise(runs, by_model), strict=True))


def open_session(path: Place) -> OpenedSession:
    from ashwood.sessions.reading import load_session
    from ashwood.tables.frames import to_frame

    session = load_session(Path(path))
    runs = list(session.runs.values())

    def by_name(items: list[tuple[str, Any]]) -> dict[str, Any]:
        named: dict[str, Any] = {}
        for number, (name, item) in enumerate(items, 1):
            named[f"{name} ({number})" if name in named else name] = item
        return named

    return OpenedSession(
        list(map(Result, runs, summarise(runs, session.prior_odds, session.genomes), strict=True)),
        by_name([(data.name, to_frame(data.table)) for data in session.tables.values() if data.table]),
        by_name([(model.name, model.text) for model in session.models.values()]),
        session.notes,
    )


def share(session: Place, output: Place, *, hide: str | Sequence[str] = (), keep_notes: bool = False) -> str:
    """Write a copy of a session file without the data. Returns an account of what stays in it.

    `hide` names columns whose categories are all to be hidden, as those of an ID are.
    """
    from ashwood.sessions.copies.session import share_file

    return share_file(Path(session), Path(output), [hide] if isinstance(hide, str) else hide, keep_notes).account()
