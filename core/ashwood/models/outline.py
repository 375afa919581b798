"""Decides what each name in a model is: a column, a parameter or a definition. Catches slips that change a model."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from ashwood.api import Table
from ashwood.models.functions import CONSTANTS
from ashwood.models.syntax import ModelError, Node, Place, Statement, parse
from ashwood.tables.names import find_column


@dataclass(frozen=True)
class Outline:
    named: list[Statement]  # Parameters and definitions, each after those that it uses.
    parameters: list[str]  # In the order written.
    likelihood: list[Statement]
    columns: dict[str, str]  # From the name as written to the table's own.


def suggestion(name: str, candidates: Iterable[str], kind: str = "") -> str:
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.5)
    return f" Did you mean {kind}{by_lower_case[nearest[0]]}?" if nearest else ""


def _uses(statement: Statement) -> list[Node]:
    return [*statement.value.names(), *(statement.size.names() if statement.size else ())]


def _sort(statements: list[Statement], table: Table | None) -> tuple[dict[str, Statement], list[Statement]]:
    """Separate the lines that introduce a name from those that add to the likelihood."""
    used = {node.text for statement in statements for node in _uses(statement)}
    named, likelihood, seen = {}, [], set()
    for statement in statements:
        name, place = statement.target.text, statement.target.place
        if (statement.sign == "+=") != (name == "loglik" and statement.target.kind == "name"):
            raise ModelError(place, "'+=' goes with loglik, and loglik with '+=': write loglik += expression.")
        if statement.size and statement.sign != "~":
            raise ModelError(
                statement.size.place, "Only a parameter is declared with a length, as in x[3] ~ Normal(0, 1)."
            )
        if statement.sign == "+=":
            likelihood.append(statement)
            continue
        # A name that differs from a column only in case is that column, unless other lines use it as a parameter.
        loosely = table is not None and statement.sign == "~" and name not in used
        column = find_column(table, name) if table and (name in table.positions or loosely) else None
        if (column or name) in seen:
            raise ModelError(place, f"{name} is on the left of two lines.")
        seen.add(column or name)
        if column and (statement.sign == "=" or statement.size):
            raise ModelError(place, f"The table has a column {column}. Give this another name.")
        if not column and name in CONSTANTS:
            raise ModelError(place, f"{name} is a constant. Give this another name.")
        if column:
            likelihood.append(statement)
        else:
            named[name] = statement
    return named, likelihood


def _columns(statements: list[Statement], named: dict[str, Statement], table: Table | None) -> dict[str, str]:
    columns: dict[str, str] = {}
    observed = [line.target for line in statements if line.sign == "~"]
    for node in [*observed, *(node for statement in statements for node in _uses(statement))]:
        if node.kind == "name" and node.text in CONSTANTS:
            if table and node.text in table.positions:
                raise ModelError(
                    node.place, f"{node.text} is both a constant and a column. Write `{node.text}` or a number."
                )
        elif node.text not in named:
            if (column := find_column(table, node.text) if table else None) is None:
                known = "a column, a parameter or a definition" if table else "defined, and no table is loaded"
                nearest = suggestion(node.text, [*named, *(table.names if table else ())])
                raise ModelError(node.place, f"{node.text} is not {known}.{nearest}")
            columns[node.text] = column
    return columns


def outline(text: str, table: Table | None) -> Outline:
    statements = parse(text)
    named, likelihood = _sort(statements, table)
    columns = _columns(statements, named, table)
    parameters = [name for name, statement in named.items() if statement.sign == "~"]
    needs = {name: [node.text for node in _uses(line) if node.text in named] for name, line in named.items()}
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        cycle = error.args[1]
        raise ModelError(named[cycle[0]].target.place, f"These depend on each other: {', '.join(cycle)}.") from None

    used = {columns.get(node.text, node.text) for statement in statements for node in _uses(statement)}
    for name in parameters if table else ():
        if name not in used:
            nearest = suggestion(name, table.names if table else (), "the column ")
            raise ModelError(named[name].target.place, f"{name} is not a column, and no other line uses it.{nearest}")
    varying = set(parameters)
    for name in order:
        if varying.intersection(needs[name]):
            varying.add(name)
    for line in likelihood:
        name = line.target.text
        if line.sign == "~" and columns[name] in used and not varying & {node.text for node in _uses(line)}:
            reason = (
                f"This looks like a prior, but the table has a column {name}. Rename the parameter, or "
                "delete this line."
            )
            raise ModelError(line.target.place, reason)
    if not likelihood:
        place = statements[-1].target.place if statements else Place(1, 1)
        raise ModelError(
            place, "The model has no likelihood. Add column ~ Distribution(...), or loglik += 0 to mean it."
        )
    return Outline([named[name] for name in order], parameters, likelihood, columns)
