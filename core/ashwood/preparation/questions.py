"""What a table cannot settle by itself, with the steps that answer it."""

from typing import NamedTuple

from ashwood.api import Table, TableStep, listing
from ashwood.preparation.lists import joined
from ashwood.tables import codes
from ashwood.tables.cells.dates import likely_orders, read_dates
from ashwood.tables.columns import as_written


class Query(NamedTuple):
    text: str
    answers: dict[str, list[TableStep]]  # By the words on its button.


def about_codes(suspects: codes.Suspects) -> Query:
    by_code: dict[float, list[str]] = {}
    for name, own in suspects.items():
        for code in own:
            by_code.setdefault(code, []).append(name)
    missing = [TableStep("missing-code", f"{joined(names)}={codes.code_text(code)}") for code, names in by_code.items()]
    kept = [TableStep("missing-code", f"{joined(suspects)}=none")]
    return Query(codes.in_words(suspects), {"Treat as missing": missing, "Keep as numbers": kept})


def about_dates(table: Table) -> Query:
    levels = as_written(table, table.undecided_dates[0]).levels
    dates = read_dates(levels)
    text = f"In {listing(table.undecided_dates)}, the day and the month cannot be told apart: {listing(levels, 3)}."
    orders = likely_orders(dates) if dates else []
    return Query(text, {order.replace("-", " ").capitalize(): [TableStep("date-order", order)] for order in orders})


def next_query(table: Table) -> Query | None:
    if suspects := codes.suspected_codes(table, [name for name in table.names if name not in table.labels]):
        return about_codes(suspects)
    return about_dates(table) if table.undecided_dates else None
