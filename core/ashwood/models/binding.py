"""Binds model text to a table: checks lengths, arguments and data, and works out whatever is constant."""

from collections.abc import Sequence

import numpy as np

from ashwood.api import Indices, InputError, Notice, Table, listing
from ashwood.models.distributions import DISTRIBUTIONS, with_numpy
from ashwood.models.functions import CONSTANTS, FUNCTION_NAMES, FUNCTIONS, Array, numpy_backend
from ashwood.models.outline import Outline, outline, suggestion
from ashwood.models.program import Line, Program, Term
from ashwood.models.syntax import ModelError, Node, Place, Statement
from ashwood.tables.names import row_numbers
from ashwood.tables.notes import notices_of
from ashwood.tables.values import refuse_doubts

MOST_PARAMETERS = 500
LONGEST_VECTOR = 10_000


class _Binder:
    """A bound expression is an array if it is constant, and otherwise a Term."""

    def __init__(self, plan: Outline, table: Table | None, rows: Indices) -> None:
        self._plan, self._table, self._rows = plan, table, rows
        self.constants: list[Array] = []
        self.element_names: dict[str, list[str]] = {}
        self.cost = 1
        self._levels: dict[str, list[str]] = {}  # The categories that a vector stands for.
        self._known: dict[str, Term | Array] = {}

    def _term(self, bound: Term | Array) -> Term:
        if isinstance(bound, Term):
            return bound
        self.constants.append(bound)
        return Term("constant", len(self.constants) - 1, bound.shape[-1])

    def _common_length(self, place: Place, operands: Sequence[Term | Array]) -> int:
        lengths = sorted({item.length if isinstance(item, Term) else item.shape[1] for item in operands} - {1})
        if len(lengths) > 1:
            raise ModelError(place, f"Vectors of lengths {lengths[0]} and {lengths[1]} cannot be combined.")
        return lengths[0] if lengths else 1

    def _column(self, node: Node) -> str | None:
        is_constant = node.kind == "name" and node.text in CONSTANTS
        return self._plan.columns.get(node.text) if node.kind in ("name", "quoted") and not is_constant else None

    def _categories(self, column: str) -> tuple[list[str], Indices]:
        assert self._table is not None
        _, first, codes = np.unique(self._table.numbers(column)[self._rows], return_index=True, return_inverse=True)
        return [self._table.cell(self._rows[row], column) for row in first], codes

    def _whole_number(self, node: Node, meaning: str, least: int, most: int) -> int:
        bound = self._bind(node)
        if isinstance(bound, Term) or bound.size != 1 or bound.item() % 1 or not least <= bound.item() <= most:
            raise ModelError(node.place, f"{meaning} must be a fixed whole number from {least:,} to {most:,}.")
        return int(bound.item())

    def _bind(self, node: Node) -> Term | Array:
        if node.kind == "number":
            return np.array([[float(node.text)]])
        if node.kind == "text":
            raise ModelError(
                node.place, "A model holds no text. Put a column's name between backticks, or compute a column first."
            )
        if self._table and (column := self._column(node)):
            if column in self._table.levels:
                raise ModelError(
                    node.place, f"{column} holds text. Use it to pick from a vector, as in a[{node.text}]."
                )
            return self._table.numbers(column)[None, self._rows]
        if node.kind in ("name", "quoted"):
            return self._known[node.text] if node.text in self._known else np.array([[CONSTANTS[node.text]]])
        return self._pick(node) if node.kind in ("index", "slice") else self._apply(node)

    def _apply(self, node: Node) -> Term | Array:
        if node.keywords:
            raise ModelError(node.place, "Only a distribution takes named arguments.")
        if node.text == "linspace" and len(node.children) == 3:
            ends = [self._bind(child) for child in node.children[:2]]
            if any(isinstance(end, Term) or end.size != 1 for end in ends):
                raise ModelError(node.place, "The ends of linspace must be fixed numbers.")
            count = self._whole_number(node.children[2], "The length", 1, LONGEST_VECTOR)
            first, last = np.ravel(ends)
            return np.linspace(first, last, count)[None]
        if (function := FUNCTIONS.get((node.text, len(node.children)))) is None:
            if node.text in FUNCTION_NAMES:
                raise ModelError(node.place, f"{node.text} does not take {len(node.children)} arguments.")
            if node.text in DISTRIBUTIONS:
                raise ModelError(node.place, f"{node.text} is a distribution: it stands alone after '~'.")
            raise ModelError(node.place, f"{node.text} is not a function.{suggestion(node.text, FUNCTION_NAMES)}")
        operands = [self._bind(child) for child in node.children]
        length = self._common_length(node.place, operands)
        if not any(isinstance(operand, Term) for operand in operands):
            return function.apply(numpy_backend(), *operands)
        self.cost = max(self.cost, length)
        return Term("function", node.text, 1 if function.reduces else length, tuple(map(self._term, operands)))

    def _pick(self, node: Node) -> Term | Array:
        base, first = self._bind(node.children[0]), node.children[1]
        length = self._common_length(node.place, [base])
        if node.kind == "slice":
            start, stop = (
                None if end.kind == "blank" else self._whole_number(end, "The end of this slice", -length, length)
                for end in node.children[1:]
            )
            if not len(indices := np.arange(length)[start:stop]):
                raise ModelError(node.place, "This slice is empty.")
        elif column := self._column(first):
            levels, indices = self._categories(column)
            if len(levels) != length:
                raise ModelError(
                    first.place, f"{column} has {len(levels)} categories, but the vector has {length} elements."
                )
            vector = node.children[0].text
            if node.children[0].kind in ("name", "quoted") and self._levels.setdefault(vector, levels) != levels:
                own = listing(self._levels[vector], 3)
                raise ModelError(
                    first.place, f"{vector} has an element for each of {own}, but {column} holds {listing(levels, 3)}."
                )
            names = self.element_names.get(vector, [])
            names[:] = [f"{vector}[{level}]" for level in levels]
        else:
            indices = np.array([self._whole_number(first, "This index (0 is the first)", -length, length - 1) % length])
        return (
            Term("take", self._term(indices).key, len(indices), (base,)) if isinstance(base, Term) else base[:, indices]
        )

    def _require(self, holds: Array, place: Place, rule: str) -> None:
        if not np.all(holds):
            by_row = np.size(holds) == len(self._rows) > 1
            where = (
                f" See {row_numbers(self._table.in_source(self._rows[~np.ravel(holds)]))}."
                if by_row and self._table
                else ""
            )
            raise ModelError(place, f"{rule}.{where}")

    def _arguments(self, call: Node) -> list[Term | Array]:
        if call.kind != "call" or call.text not in DISTRIBUTIONS:
            if call.text.lower() in ("flat", "improper", "halfflat", "jeffreys"):
                raise ModelError(
                    call.place, "An improper prior has no evidence. Use Uniform or LogUniform with bounds."
                )
            raise ModelError(call.place, f"A distribution must follow '~'.{suggestion(call.text, DISTRIBUTIONS)}")
        family = DISTRIBUTIONS[call.text]
        keywords = [keyword.replace("center", "centre") for keyword in call.keywords]
        given = [*family.arguments[: len(call.children) - len(keywords)], *keywords]
        if sorted(given) != sorted(family.arguments) or len(given) != len(call.children):
            raise ModelError(call.place, f"Write {call.text}({', '.join(family.arguments)}).")
        nodes = [call.children[given.index(name)] for name in family.arguments]
        bound = [self._bind(node) for node in nodes]
        for name, node, value in zip(family.arguments, nodes, bound, strict=True):
            if isinstance(value, Term):
                continue
            self._require(~np.isnan(value), node.place, f"The {name} of {call.text} is missing or undefined")
            if not (call.text == "TruncatedNormal" and name in ("low", "high") and value.size == 1):
                self._require(np.isfinite(value), node.place, f"An infinite {name} makes {call.text} improper")
            if name in family.positive:
                self._require(value > 0, node.place, f"The {name} of {call.text} must be above zero")
        self._common_length(call.place, bound)
        if not any(isinstance(value, Term) for value in bound):
            self._require(with_numpy(call.text, *bound).allowed(), call.place, f"In {call.text}, {family.rule}")
        return bound

    def named(self, statement: Statement) -> Line | None:
        name, place, call = statement.target.text, statement.target.place, statement.value
        if statement.sign == "=":
            bound = self._known[name] = self._bind(call)
            if not isinstance(bound, Term):
                return None
            self._known[name] = Term("name", name, bound.length)
            return Line("definition", name, place.line, (bound,))
        arguments, length = self._arguments(call), 1
        if DISTRIBUTIONS[call.text].discrete:
            raise ModelError(
                call.place, f"{call.text} can describe a column, but {name} is not one: parameters are continuous."
            )
        if statement.size and (column := self._column(statement.size)):
            length = len(self._levels.setdefault(name, self._categories(column)[0]))
        elif statement.size:
            length = self._whole_number(statement.size, "The length", 1, MOST_PARAMETERS)
        if (wanted := self._common_length(place, arguments)) not in (1, length):
            nearest = suggestion(name, self._table.names, "the column ") if self._table else ""
            raise ModelError(place, f"{name} has {length} element(s), but its prior has {wanted}.{nearest}")
        self._known[name] = Term("name", name, length)
        self.element_names[name] = [f"{name}[{index}]" for index in range(length)] if statement.size else [name]
        return Line("prior", name, place.line, tuple(map(self._term, arguments)), call.text, length=length)

    def likelihood(self, statement: Statement) -> Line:
        target, call = statement.target, statement.value
        if statement.sign == "+=":
            return Line("term", "loglik", target.place.line, (self._term(self._bind(call)),))
        arguments, observed = self._arguments(call), self._bind(target)
        if self._common_length(call.place, [*arguments, observed]) != len(self._rows):
            raise ModelError(
                call.place, f"The arguments must have one value, or one for each of the {len(self._rows)} rows."
            )
        # The data are wrong only if no value of the varying arguments could admit them, so try the extremes.
        for stand_ins in ([np.inf] * 4, [-np.inf, np.inf] * 2):
            fixed = [
                np.array([[end]]) if isinstance(x, Term) else x for x, end in zip(arguments, stand_ins, strict=False)
            ]
            if np.all(supported := with_numpy(call.text, *fixed).supports(observed)):
                break
        self._require(
            supported, target.place, f"For {call.text}, {target.text} must be {DISTRIBUTIONS[call.text].values}"
        )
        self.cost = max(self.cost, len(self._rows))
        terms = tuple(map(self._term, [*arguments, observed]))
        return Line(
            "observation", self._plan.columns[target.text], target.place.line, terms, call.text, 0, len(self._rows)
        )


def _error_columns(plan: Outline) -> set[str]:
    """Columns that serve as error bars. A gap in one is a fault, and no reason to drop the row."""
    found = set()
    for call in (line.value for line in plan.likelihood if line.value.text in DISTRIBUTIONS):
        names = [*DISTRIBUTIONS[call.text].arguments[: len(call.children) - len(call.keywords)], *call.keywords]
        found |= {node.text for name, node in zip(names, call.children, strict=False) if name in ("sd", "scale")}
    return {plan.columns[name] for name in found if name in plan.columns}


def _usable_rows(plan: Outline, table: Table | None) -> tuple[Indices, tuple[Notice, ...]]:
    if table is None or not plan.columns:
        return np.arange(0), ()
    gaps = {}
    refuse_doubts(table, list(plan.columns.values()))
    for column in dict.fromkeys(plan.columns.values()):
        if column not in _error_columns(plan) and (missing := np.isnan(table.numbers(column))).any():
            gaps[column] = missing
    dropped = np.any([np.zeros(table.rows, bool), *gaps.values()], axis=0)
    if dropped.all():
        raise InputError(f"No row has a value in all of {listing(list(gaps))}.")
    notices, left_out = notices_of(table), np.flatnonzero(dropped)
    if gaps:
        facts = {"rows": row_numbers(table.in_source(left_out)), "columns": listing(list(gaps))}
        notices.append(Notice("missing_in_model", {**facts, "count": len(left_out)}))
    return np.flatnonzero(~dropped), tuple(notices)


def bind(text: str, table: Table | None, prior_width: float = 1.0) -> Program:
    plan = outline(text, table)
    rows, warnings = _usable_rows(plan, table)
    binder = _Binder(plan, table, rows)
    with np.errstate(all="ignore"):
        lines = [line for statement in plan.named if (line := binder.named(statement))]
        lines += [binder.likelihood(statement) for statement in plan.likelihood]
    names: list[str] = []
    starts = {}
    for parameter in plan.parameters:
        starts[parameter] = len(names)
        names += binder.element_names[parameter]
    if len(names) > MOST_PARAMETERS:
        raise InputError(f"The model has {len(names):,} parameters; the limit is {MOST_PARAMETERS}.")
    placed = tuple(line._replace(start=starts[line.name]) if line.kind == "prior" else line for line in lines)
    columns = tuple(dict.fromkeys(plan.columns.values()))
    return Program(placed, tuple(binder.constants), tuple(names), columns, rows, warnings, binder.cost, prior_width)
