"""The kinds of step. This needs no slow library, so the window can list them at once."""

from ashwood.api import Table, TableStep
from ashwood.preparation.lists import column_name, split

TITLES = {
    "missing-code": "Missing code",
    "date-order": "Dates are",
    "transpose": "Transpose",
    "stack": "Stack",
    "filter": "Filter",
    "compute": "Compute",
    "recode": "Recode",
    "order": "Order",
}


def in_words(step: TableStep) -> str:
    return f"{TITLES.get(step.kind, step.kind)} {step.text.strip()}".strip()


def own_steps(table: Table) -> tuple[TableStep, ...]:
    """Those that can be changed. Any before a join cannot."""
    return table.steps[len(table.source.steps) :] if table.source else ()


def column_made_by(step: TableStep) -> str:
    """If it computes one."""
    return column_name(split(step.text, "=", 1)[0]) if step.kind == "compute" else ""
