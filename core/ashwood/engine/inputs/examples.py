"""An example or a simulation as a session, with the runs that it suggests."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from ashwood.api import ExampleData
from ashwood.engine.registry import isolation
from ashwood.engine.registry.hosting import PluginItem
from ashwood.records.catalogue import new_id
from ashwood.records.options import as_text, with_defaults
from ashwood.records.problems import ModelProblem, ModelText, Problem, RegressionProblem, Roles
from ashwood.records.requests import Request
from ashwood.records.session import DataSet, Session, Tables
from ashwood.sessions.checks import check_table


class OpenedExample(NamedTuple):
    summary: str
    session: Session
    requests: list[Request]


def open_example(item: PluginItem, options: dict[str, Any], report: Callable[[float], None]) -> OpenedExample:
    options = with_defaults(item.options, options, item.id)
    made: ExampleData = isolation.fetch(item, None, options, report)
    roles, tables = Roles(made.response, intercept=not made.raw, standardize=not made.raw), {}
    roles = replace(roles, family=made.family, event=made.event, exposure=made.exposure)
    key = new_id() if made.table else ""
    if made.table:
        check_table(made.table)
        settings = ", ".join(f"{name} = {as_text(value)}" for name, value in options.items())
        name = f"Simulated: {item.label}" if item.kind == "simulator" else item.label
        about = f"{item.summary} {settings}".strip()
        tables[key] = DataSet(key, name, made.table, roles, None, made.truth, made.response, about)
    models = {name: ModelText(new_id(), name, text, key) for name, text in made.models.items()}
    truths = {model.id: made.truth for model in models.values() if made.truth and not made.table}
    problems: dict[str, Problem] = {name: ModelProblem(model) for name, model in models.items()}
    requests = [
        Request(problems.get(run.model) or RegressionProblem(key, roles, run.folds), run.method, run.options)
        for run in made.runs
        if run.model in problems or not run.model
    ]
    return OpenedExample(
        item.summary,
        Session(Tables(tables.values()), {item.id: item for item in models.values()}, truths=truths),
        requests,
    )
