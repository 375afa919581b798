"""Filters and computed columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ashwood.api import InputError, Notice, Table, TableStep, Vector
from ashwood.models.syntax import Node, parse_expression
from ashwood.preparation.expressions import Evaluator, columns_used
from ashwood.preparation.lists import bare, column_name, split
from ashwood.preparation.recoding import read_again
from ashwood.tables.cells.categories import relabelled
from ashwood.tables.cells.dates import kind_of_days
from ashwood.tables.codes import matches, suspected_codes, unsettled
from ashwood.tables.columns import Column, Text, as_written, compact, floats, infinite_fault
from ashwood.tables.editing import only_rows, with_columns
from ashwood.tables.names import find_column, row_numbers
from ashwood.tables.notes import with_notices


def definition(text: str) -> tuple[str, Node]:
    """The name and the expression of NAME = EXPR."""
    name, *rest = split(text, "=", 1)
    if not rest or not bare(name) or rest[0].startswith("=") or name[-1] in "<>!":
        raise InputError("Write NAME = EXPRESSION, as in bmi = weight / height^2.")
    # Blanks in place of the name keep a message's column right.
    return column_name(name), parse_expression(rest[0].rjust(len(text.rstrip())))


def _numbers_in(node: Node) -> set[float]:
    """Those that something is tested to equal, or not to."""
    found: set[float] = set().union(*map(_numbers_in, node.children))
    for side in node.children if node.text in ("==", "!=") else ():
        if side.kind == "number":
            found.add(float(side.text))
        elif side.text == "-" and [child.kind for child in side.children] == ["number"]:
            found.add(-float(side.children[0].text))
    return found


def _refuse_codes(table: Table, node: Node, counts: NDArray[np.bool_] | None) -> None:
    """Unless the expression deals with them: it tests for the code, or no row that has one `counts`."""
    suspects = suspected_codes(table, columns_used(node, table))
    named = _numbers_in(node)

    def matters(name: str, code: float) -> bool:
        return code not in named and (counts is None or bool(counts[matches(floats(table, name), code)].any()))

    if found := {name: codes for name, codes in suspects.items() if any(matters(name, code) for code in codes)}:
        raise unsettled(found)


def _with_fewer_faults(table: Table) -> Table:
    """The cells that made a column faulty may have gone with their rows."""
    columns = {}
    for name in table.faults:
        if name in table.levels:
            columns[name] = read_again(table, name, as_written(table, name))
        else:
            infinite = table.in_source(np.flatnonzero(np.isinf(values := table.stored(name))))
            columns[name] = Column(values, fault=infinite_fault(name, infinite) if len(infinite) else "")
    return with_columns(table, columns) if columns else table


def filtered(table: Table, step: TableStep, constants: Sequence[float] | None) -> tuple[Table, TableStep]:
    node, evaluator = parse_expression(step.text), Evaluator(table, constants)
    answers = np.broadcast_to(evaluator.numbers(node).values, table.rows)
    kept, undecided = answers == 1, np.count_nonzero(np.isnan(answers))
    if np.count_nonzero(kept) + np.count_nonzero(answers == 0) + undecided < table.rows:
        raise InputError("A filter must be true or false for each row, as age >= 18 is.")
    _refuse_codes(table, node, None if evaluator.constants else kept)
    if not len(rows := np.flatnonzero(kept)):
        raise InputError("No row passes it.")
    step = replace(step, constants=tuple(evaluator.constants))
    if len(rows) == table.rows:
        return replace(table, remarks=(*table.remarks, f"The filter {step.text.strip()} kept every row.")), step
    gaps = f" In {undecided:,} of the others, a value that it needs is missing." if undecided else ""
    text = f"The filter {step.text.strip()} kept {len(rows):,} of {table.rows:,} rows.{gaps}"
    notice = Notice("filtered", {"count": table.rows - len(rows)}, text)
    return with_notices(_with_fewer_faults(only_rows(table, rows)), [notice]), step


def _undefined_note(table: Table, name: str, node: Node, gaps: NDArray[np.bool_]) -> tuple[str, ...]:
    """On the rows in which it is missing though nothing that it uses is."""
    for used in columns_used(node, table):
        gaps = gaps & ~np.isnan(floats(table, used))
    rows = table.in_source(np.flatnonzero(gaps))
    return (f"{name} is undefined, and so missing, in {row_numbers(rows)}.",) if len(rows) else ()


def _of_numbers(table: Table, name: str, node: Node, values: Vector) -> Column:
    with np.errstate(all="ignore"):
        if np.isfinite(values.sum()):
            return Column(compact(values))
    infinite = table.in_source(np.flatnonzero(np.isinf(values)))
    fault = f"{name} is infinite in {row_numbers(infinite)}. Filter those out, or compute it otherwise."
    return Column(
        compact(values),
        fault=fault if len(infinite) else "",
        notes=_undefined_note(table, name, node, np.isnan(values)),
    )


def computed(table: Table, step: TableStep, constants: Sequence[float] | None) -> tuple[Table, TableStep]:
    (name, node), evaluator = definition(step.text), Evaluator(table, constants)
    name, value = name if name in table.positions else find_column(table, name) or name, evaluator.value(node)
    if isinstance(value, Text):
        _refuse_codes(table, node, None)
        column = relabelled(Text(np.resize(value.codes, table.rows), value.levels), value.levels, in_order=False)
    else:
        values = value.values if len(value.values) == table.rows else np.full(table.rows, value.values[0])
        column = _of_numbers(table, name, node, values)
        if suspected_codes(table, columns_used(node, table)):
            _refuse_codes(table, node, None if evaluator.constants else ~np.isnan(values))
        if value.date:
            column = replace(column, values=values, date="time" if value.date == "time" else kind_of_days(values))
    # Its numbers come from columns that were checked, and what the file said of a namesake no longer holds.
    table = replace(
        with_columns(table, {name: column}),
        settled=(*table.settled, name),
        units={key: unit for key, unit in table.units.items() if key != name},
        descriptions={key: label for key, label in table.descriptions.items() if key != name},
    )
    return table, replace(step, constants=tuple(evaluator.constants))
