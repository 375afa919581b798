"""Works out an expression of model text for each row of a table."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ashwood.api import DateKind, Table, Vector, listing
from ashwood.models.functions import CONSTANTS, FUNCTIONS, Backend, numpy_backend
from ashwood.models.outline import suggestion
from ashwood.models.syntax import ModelError, Node
from ashwood.tables.cells.dates import day_of
from ashwood.tables.cells.numbers import TRUTH_OF_WORD
from ashwood.tables.columns import Text, as_written, floats
from ashwood.tables.names import find_column, loose
from ashwood.tables.values import refuse_faults

COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")
QUOTE_DATES = 'Write a date or a time between quotes, as in "2026-01-31" or "12:00".'
SUMMARIES: dict[str, Callable[[Vector], Any]] = {
    "mean": np.mean,
    "median": np.median,
    "sd": lambda values: values.std(ddof=1),
    "sum": np.sum,
    "min": np.min,
    "max": np.max,
}


def _calendar(days: Vector, unit: str) -> Vector:
    counts = np.floor(days).astype("datetime64[D]").astype(f"datetime64[{unit}]").astype(np.float64)
    return np.where(np.isnan(days), np.nan, counts + 1970 if unit == "Y" else counts % 12 + 1)


OF_CELLS: dict[str, Callable[[Vector], Vector]] = {
    "floor": np.floor,
    "round": lambda values: np.copysign(np.floor(np.abs(values) + 0.5), values) + 0.0,  # As a spreadsheet rounds.
    "log2": np.log2,
    "year": lambda days: _calendar(days, "Y"),
    "month": lambda days: _calendar(days, "M"),
}
NAMES = sorted({"missing", *SUMMARIES, *OF_CELLS, *(name for name, _ in FUNCTIONS if name.isidentifier())})


class Numbers(NamedTuple):
    values: Vector  # One for each row, or one for all.
    date: DateKind | None = None


type Value = Numbers | Text


def _is_constant(node: Node, table: Table) -> bool:
    return node.kind == "name" and node.text in CONSTANTS and node.text not in table.positions


def columns_in(node: Node, table: Table) -> dict[str, str | None]:
    """From each name as written to the table's own, or to None if it has no such column."""
    names = [name for name in node.names() if not _is_constant(name, table)]
    found = {name.text: find_column(table, name.text) for name in names}
    return {name: own for name, own in found.items() if own or name.lower() not in ("true", "false")}


def columns_used(node: Node, table: Table) -> list[str]:
    """Those that the table has, by its own names."""
    return list(filter(None, columns_in(node, table).values()))


class Evaluator:
    """`constants` are what its summaries came to in the table that was fitted. Then this is a table to predict."""

    def __init__(self, table: Table, constants: Sequence[float] | None = None) -> None:
        self._table, self._given = table, constants
        self.constants: list[float] = []

    def value(self, node: Node) -> Value:
        match node.kind:
            case "number":
                return Numbers(np.array([float(node.text)]))
            case "text":
                return Text(np.array([0 if node.text.strip() else -1], np.int32), [node.text.strip()])
            case "name" | "quoted":
                return self._named(node)
            case "operator" | "call":
                with np.errstate(all="ignore"):
                    return self._applied(node)
            case _:
                raise ModelError(node.place, "A column has no elements to pick here.")

    def _named(self, node: Node) -> Value:
        table = self._table
        if _is_constant(node, table):
            return Numbers(np.array([CONSTANTS[node.text]]))
        if name := find_column(table, node.text):
            if name in table.levels:
                return as_written(table, name)
            return Numbers(floats(table, name), table.dates.get(name))
        if node.text.lower() in ("true", "false"):
            return Numbers(np.array([TRUTH_OF_WORD[node.text.lower()]]))
        is_a_category = any(loose(node.text) in map(loose, levels[:1000]) for levels in table.levels.values())
        hint = (
            f' For the category, write "{node.text}".' if is_a_category else suggestion(node.text, table.names[:20_000])
        )
        raise ModelError(node.place, f"There is no column {node.text}.{hint}")

    def numbers(self, node: Node, value: Value | None = None) -> Numbers:
        """Quoted text may stand for a date, or for yes or no."""
        value = self.value(node) if value is None else value
        if isinstance(value, Numbers):
            return value
        if node.kind == "text":
            if (word := loose(node.text)) in TRUTH_OF_WORD:
                return Numbers(np.array([TRUTH_OF_WORD[word]]))
            if not np.isnan(day := day_of(node.text)):
                return Numbers(
                    np.array([day]), "date" if node.text.strip()[:4].isdigit() or ":" not in node.text else "time"
                )
            reason = f'"{node.text}" is text, where a number is needed. A date is written as "2026-01-31".'
            raise ModelError(node.place, reason)
        if not value.levels:
            return Numbers(np.full(len(value.codes), np.nan))
        refuse_faults(self._table, columns_used(node, self._table))
        what = node.text if node.kind in ("name", "quoted") else "This"
        raise ModelError(node.place, f"{what} holds text ({listing(value.levels, 3)}), where numbers are needed.")

    def _applied(self, node: Node) -> Value:
        name, count = node.text, len(node.children)
        is_summary, is_of_cells = (count == 1 and name in names for names in (SUMMARIES, ("missing", *OF_CELLS)))
        if node.keywords or not (is_summary or is_of_cells or (name, count) in FUNCTIONS):
            reason = "takes other arguments." if name in NAMES else f"is not a function.{suggestion(name, NAMES)}"
            raise ModelError(node.place, f"{name} {reason}")
        operands = [self.value(child) for child in node.children]
        texts = [operand for operand in operands if isinstance(operand, Text)]
        if name == "missing":
            gaps = texts[0].codes < 0 if texts else np.isnan(self.numbers(node.children[0], operands[0]).values)
            return Numbers(gaps.astype(np.float64))
        if name in COMPARISONS and texts and (compared := self._compared(node, operands)):
            return compared
        if name == "where" and isinstance(operands[1], Text) and isinstance(operands[2], Text):
            return _chosen(self.numbers(node.children[0], operands[0]).values, operands[1], operands[2])
        given = [self.numbers(child, operand) for child, operand in zip(node.children, operands, strict=True)]
        if name in COMPARISONS:
            given = _comparable(node, *given)
        elif name == "-" and count == 2 and given[1].date and not given[0].date and len(given[0].values) == 1:
            raise ModelError(node.place, QUOTE_DATES)
        date = _date_of(name, [each.date for each in given])
        if is_summary:
            return Numbers(np.array([self._summary(name, given[0].values)]), date)
        if is_of_cells:
            if name in ("year", "month") and given[0].date in (None, "time"):
                raise ModelError(node.place, f"{name} needs a date.")
            return Numbers(OF_CELLS[name](given[0].values), date)
        backend = numpy_backend() if name in ("erf", "logistic") else Backend(np, None)  # SciPy is slow to load.
        return Numbers(FUNCTIONS[name, count].apply(backend, *(each.values for each in given)), date)

    def _summary(self, name: str, values: Vector) -> float:
        if self._given is not None and len(self.constants) < len(self._given):
            found = self._given[len(self.constants)]
        else:
            present = values[~gaps] if (gaps := np.isnan(values)).any() else values
            found = float(SUMMARIES[name](present)) if len(present) else np.nan
        self.constants.append(found)
        return found

    def _compared(self, node: Node, operands: list[Value]) -> Numbers | None:
        """Text with text, whatever its case. None where the text stands for a number."""
        left, right = operands
        if not (isinstance(left, Text) and isinstance(right, Text)):
            others = [child for child, each in zip(node.children, operands, strict=True) if isinstance(each, Numbers)]
            is_code = others[0].kind == "number" and node.text in ("==", "!=")  # As in id == 7, among IDs such as #3.
            if not is_code or "text" in (child.kind for child in node.children):
                return None
            left, right = (
                each if isinstance(each, Text) else Text(np.zeros(1, np.int32), [others[0].text]) for each in operands
            )
        names = columns_used(node, self._table)
        if node.text not in ("==", "!=") or set(names) & set(self._table.undecided_dates):
            refuse_faults(self._table, names)
            raise ModelError(node.place, "Text can be compared only with == and !=.")
        if len(left.codes) < len(right.codes):
            left, right = right, left
        exact = {level: index for index, level in enumerate(left.levels)}
        roughly = {} if exact.keys() >= set(right.levels) else {loose(level): index for level, index in exact.items()}
        matched = np.array([exact.get(level, roughly.get(loose(level), -2)) for level in right.levels])
        if len(right.codes) == 1 and right.codes[0] < 0:
            raise ModelError(node.place, "To find empty cells, write missing(name).")
        if len(right.codes) == 1 < len(left.codes) and matched[0] < 0 and self._given is None:
            raise ModelError(node.place, f'No row has "{right.levels[0]}". There are {listing(left.levels)}.')
        answers = ((left.codes == right.spread(matched, -2)) == (node.text == "==")).astype(np.float64)
        answers[(left.codes < 0) | (right.codes < 0)] = np.nan
        return Numbers(answers)


def _comparable(node: Node, left: Numbers, right: Numbers) -> list[Numbers]:
    """Without quotes, 2020-06-01 is 2013. And the 0.1 of a file in single precision is a little more than 0.1."""
    sides = [left, right]
    for place, (one, other) in enumerate((sides, sides[::-1])):
        if len(one.values) == 1 and other.date and not one.date:
            raise ModelError(node.place, QUOTE_DATES)
        if len(one.values) == 1 and one.values[0] % 1 and float(f"{one.values[0]:.6g}") == one.values[0]:
            single, first = one.values.astype(np.float32).astype(np.float64), other.values[:1000]
            if np.array_equal(first, first.astype(np.float32), equal_nan=True):
                sides[place] = Numbers(single, one.date)
    return sides


def _chosen(condition: Vector, yes: Text, no: Text) -> Text:
    later = np.where(no.codes < 0, -1, no.codes + len(yes.levels))
    codes = np.where(np.isnan(condition), -1, np.where(condition != 0, yes.codes, later))
    return Text(codes.astype(np.int32), [*yes.levels, *no.levels])


def _date_of(function: str, kinds: list[DateKind | None]) -> DateKind | None:
    """A date plus some days is a date, and the difference of two is a number of days."""
    own = [kind for kind in kinds if kind]
    if function == "+" and (len(own) == 1 or "time" in own):
        return "time" if set(own) == {"time"} else "datetime" if len(set(own)) > 1 else own[0]
    if function == "-":
        return kinds[0] if kinds[1:] == [None] or kinds[1:] == ["time"] else None
    keeps_its_kind = function in ("min", "max", "mean", "median", "floor", "round", "where")
    return own[0] if own and keeps_its_kind else None
