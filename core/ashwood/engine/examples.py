"""An example or a simulation as a session, with the runs that it suggests."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ashwood.api import ExampleData
from ashwood.engine import isolation
from ashwood.engine.options import as_text, settled
from ashwood.engine.plugin_host import Offer
from ashwood.records.catalogue import new_id
from ashwood.records.requests import ModelText, Request, Roles
from ashwood.records.session import DataSet, Session, Tables
from ashwood.sessions.checks import check_table


class Showcase(NamedTuple):
    summary: str
    session: Session
    requests: list[Request]


def open_example(offer: Offer, options: dict[str, Any], report: Callable[[float], None]) -> Showcase:
    options = settled(offer.options, options, offer.id)
    made: ExampleData = isolation.fetch(offer, None, options, report)
    roles, tables = Roles(made.response, intercept=not made.raw, standardize=not made.raw), {}
    key = new_id() if made.table else ""
    if made.table:
        check_table(made.table)
        settings = ", ".join(f"{name} = {as_text(value)}" for name, value in options.items())
        name = f"Simulated: {offer.label}" if offer.kind == "simulator" else offer.label
        about = f"{offer.summary} {settings}".strip()
        tables[key] = DataSet(key, name, made.table, roles, None, made.truth, made.response, about)
    models = {name: ModelText(new_id(), name, text, key) for name, text in made.models.items()}
    truths = {model.id: made.truth for model in models.values() if made.truth and not made.table}
    requests = [
        Request(run.method, run.options, table=key, roles=None if run.model else roles, model=models.get(run.model))
        for run in made.runs
    ]
    return Showcase(
        offer.summary,
        Session(Tables(tables.values()), {item.id: item for item in models.values()}, truths=truths),
        requests,
    )
