"""The descriptives of a table, as a sheet and as JSON."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ashwood.api import Table, date_text, listing
from ashwood.tables import codes
from ashwood.tables.columns import kind_of, unit_of
from ashwood.tables.descriptives import STATISTICS, Description, descriptions
from ashwood.tables.names import column
from ashwood.views.data.reading import how_it_was_read, warnings_about
from ashwood.views.exports import to_terminal
from ashwood.views.json_values import Record, plain
from ashwood.views.sheets import Columns, Heading, Sheet, filled

MOST_CATEGORIES, MOST_PRINTED = 200, 1000
LOCATIONS = [
    Heading("Least", digits="cell"),
    *(Heading(text, digits="location") for text in ("25%", "Median", "75%")),
    Heading("Greatest", digits="cell"),
]
HEADINGS = (Heading("Mean", digits="location"), Heading("sd", "The sample standard deviation."), *LOCATIONS)


class Described(NamedTuple):
    table: Table
    by: str
    rows: list[Description]
    warnings: list[str]


def described(
    table: Table, names: Sequence[str] = (), by: str = "", report: Callable[[float], None] = lambda _: None
) -> Described:
    names, by = names or table.names, by and column(table, by)
    rows, warnings = descriptions(table, names, by, report), warnings_about(table)
    if suspects := codes.suspected_codes(table, names):
        warnings.insert(0, f"{codes.unsettled(suspects)} Until then, these figures count them as missing.")
    return Described(table, by, rows, warnings)


def _values(table: Table, row: Description) -> str:
    """In words, where numbers would not do."""
    if (kind := table.dates.get(row.name)) and row.present:
        least, _, median, _, greatest = (date_text(value, kind) for value in row.statistics[2:])
        return f"{least} to {greatest}, median {median}"
    if len(row.categories) > 12:
        return f"{len(row.categories):,} different"
    return listing([f"{level} {count:,}" for level, count in row.categories.items()], 12)


def descriptives_sheet(found: Described) -> Sheet:
    table, rows = found.table, found.rows
    statistics = np.array([row.statistics for row in rows]).reshape(-1, len(STATISTICS))
    statistics[[index for index, row in enumerate(rows) if row.name in table.dates]] *= [np.nan, 1, *[np.nan] * 5]
    columns: Columns = {
        Heading("Column"): [row.name for row in rows],
        Heading(found.by or "Group", "The group."): [row.group for row in rows],
        Heading("Kind"): [kind_of(table, row.name) for row in rows],
        Heading("Unit"): [unit_of(table, row.name) for row in rows],
        Heading("n", "How many rows have a value."): np.array([row.present for row in rows], np.float64),
        Heading("Missing"): np.array([row.missing for row in rows], np.float64),
        **dict(zip(HEADINGS, statistics.T, strict=True)),
        Heading("Values"): [_values(table, row) for row in rows],
        Heading("Label"): [table.descriptions.get(row.name, "") for row in rows],
    }
    return Sheet(
        "descriptives", "Descriptives", filled(columns) or columns, warnings=found.warnings, spreads=statistics[:, 1]
    )


def _record(found: Described, row: Description) -> Record:
    table = found.table
    record = Record(name=row.name, kind=kind_of(table, row.name), label=table.descriptions.get(row.name))
    record |= {"unit": unit_of(table, row.name) or None, "n": row.present, "missing": row.missing}
    record |= {"group": row.group} if found.by else {}
    if row.name not in table.levels:
        record |= dict(zip(STATISTICS, plain(row.statistics), strict=True))
    if (kind := table.dates.get(row.name)) and row.present:
        record |= {"first": date_text(record["min"], kind), "last": date_text(record["max"], kind)}
    if row.categories:
        record["distinct"] = len(row.categories)
        record["categories"] = row.categories if len(row.categories) <= MOST_CATEGORIES else None
    return record


def descriptives_record(found: Described) -> Record:
    columns = [_record(found, row) for row in found.rows]
    table = found.table
    return Record(
        rows=table.rows, by=found.by or None, columns=columns, warnings=found.warnings, remarks=list(table.remarks)
    )


def as_text(found: Described) -> str:
    sheet = descriptives_sheet(found)
    said = [*found.table.remarks, *(f"Warning: {warning}" for warning in found.warnings)]
    return "\n\n".join(filter(None, [how_it_was_read(found.table), to_terminal(sheet, MOST_PRINTED), "\n".join(said)]))
