"""An evidence without the parameters that belong to single rows, rare categories or groups."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ashwood.api import ChainReading, Indices, Matrix, Table
from ashwood.models.binding import bind
from ashwood.models.outline import Outline, outline
from ashwood.models.syntax import Node
from ashwood.records.problems import ChainProblem
from ashwood.records.results import EvidenceResult, summary_of
from ashwood.records.session import Run, Walkers
from ashwood.sessions.copies.categories import LEAST_ROWS, Shown, Use, identifies, rows_that_differ, use_of
from ashwood.sessions.copies.messages import screened_checks
from ashwood.sessions.copies.public import is_built_in, public, public_curves

INDEX = re.compile(r"\[.*\]|\d+", re.DOTALL)  # As in theta[P07], theta.7 and theta_P07.


class Parameters(NamedTuple):
    """What a typed model's parameters stand for."""

    rows: Indices
    plain: set[str]  # Scalars, and vectors that are only lists of them, as in b[0] + b[1]*x.
    by_category: dict[str, Use]
    numeric: set[str]  # The columns that it computes with.
    singles_out: bool  # It treats a few rows or one person apart, so that any parameter may describe them.

    def may_stay(self, name: str, shown: Shown) -> bool:
        for vector, use in self.by_category.items():
            if name in (f"{vector}[{level}]" for level in shown[use.column]):
                return True
        return name in self.plain or (name.endswith("]") and name.rpartition("[")[0] in self.plain)


def _with_parents(node: Node, parents: tuple[Node, ...] = ()) -> Iterator[tuple[Node, tuple[Node, ...]]]:
    yield node, parents
    for child in node.children:
        yield from _with_parents(child, (node, *parents))


def _column(plan: Outline, node: Node) -> str | None:
    return plan.columns.get(node.text) if node.kind in ("name", "quoted") else None


def parameters_of(text: str, table: Table) -> Parameters:
    plan, program = outline(text, table), bind(text, table)
    rows, priors = program.rows, {line.target.text: line for line in plan.named if line.sign == "~"}
    vectors = {name for name, line in priors.items() if line.size}
    scalars = priors.keys() - vectors
    columns = {name: _column(plan, line.size) for name, line in priors.items() if line.size}
    # A vector with a parameter in its prior, or as its factor, holds the effects of groups.
    scaled = {line.name for line in program.lines if line.is_hierarchy}
    used_whole, numeric, compared = set(), set(), set[str]()
    for node, parents in (found for line in (*plan.named, *plan.likelihood) for found in _with_parents(line.value)):
        is_index = parents and parents[0].kind == "index" and parents[0].children[1] is node
        if (column := _column(plan, node)) and not is_index:
            numeric.add(column)
            compared |= {column} if parents and parents[0].text in ("==", "!=") else set()
        if node.kind not in ("name", "quoted") or node.text not in vectors:
            continue
        if parents and parents[0].kind == "index" and parents[0].children[0] is node:
            columns[node.text] = columns[node.text] or _column(plan, parents[0].children[1])
            parents = parents[1:]
        else:
            used_whole.add(node.text)
        if parents and parents[0].text == "*" and any(factor.text in scalars for factor in parents[0].children):
            scaled.add(node.text)
    uses = {name: use_of(table, column, rows) for name, column in columns.items() if column}
    for name in scaled & uses.keys():
        uses[name] = uses[name]._replace(is_grouping=uses[name].is_grouping or len(uses[name].counts) >= LEAST_ROWS)
    plain = priors.keys() - uses.keys() - (used_whole if plan.columns else set())
    # The constants are all that it works out from the data alone, such as age > 90.
    by_row = [value.T for value in program.constants if value.shape == (1, len(rows)) and value.dtype.kind == "f"]
    singles_out = any(0 < rows_that_differ(value)[0] < LEAST_ROWS for value in by_row if len(rows) > 1)
    singles_out |= any(identifies(table, column) for column in compared)
    return Parameters(
        rows, plain, uses, numeric | {line.name for line in program.lines if line.kind == "observation"}, singles_out
    )


def vectors_among(names: Iterable[str], is_chain: bool) -> dict[str, list[int]]:
    """The places of each one's elements. Other programs may write the index anywhere in the name."""
    found: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        vector = INDEX.sub("*", name) if is_chain else name.partition("[")[0]
        if vector != name:
            found.setdefault(vector, []).append(place)
    return found


def plain_in_a_chain(names: tuple[str, ...], hide: set[str]) -> set[str]:
    """A chain does not say what a vector stands for, so only scalars and a few elements with small numbers stay."""
    hidden = set(hide)
    for places in vectors_among(names, is_chain=True).values():
        indices = [index.strip("[]") for place in places for index in INDEX.findall(names[place])]
        is_small = len(places) == 1 and "[" not in names[places[0]] and len(max(indices, key=len)) < 3  # As log10_A.
        if len(places) >= LEAST_ROWS or not (is_small or set(indices) <= set("01234")):
            hidden.update(names[place] for place in places)
    return set(names) - hidden


def screened_reading(reading: ChainReading, hide: set[str]) -> ChainReading:
    plain = plain_in_a_chain(reading.parameters, hide)
    bounds = {name: ends for name, ends in reading.bounds.items() if name in plain}
    return public(reading, parameters=tuple(name for name in reading.parameters if name in plain), bounds=bounds)


def screened_walkers(walkers: Walkers, kept: tuple[str, ...]) -> Walkers | None:
    places = [place for place, name in enumerate(walkers.names) if name in kept]
    names = tuple(walkers.names[place] for place in places)
    return public(walkers, names=names, values=walkers.values[..., places]) if places else None


def _coarse(summary: Matrix) -> Matrix:
    """A quantile may be one of the draws. This keeps a thousandth of the sd."""
    with np.errstate(all="ignore"):
        unit = 10 ** np.floor(np.log10(summary[:, 1:2]) - 3)
        coarse: Matrix = np.round(summary / unit) * unit
    return coarse


def screened_evidence(
    run: Run,
    result: EvidenceResult,
    may_stay: Callable[[str], bool],
    may_show_spread: Callable[[str, int], bool],
    alias: Callable[[str], str],
) -> EvidenceResult:
    """Of a vector that is hidden whole, the spread of its elements stays, as one more parameter."""
    is_chain = isinstance(run.problem, ChainProblem)
    kept = [place for place, name in enumerate(result.names) if may_stay(name)]
    names = [result.names[place] for place in kept]
    summary = None if result.summary is None else result.summary[kept]
    posterior, target = (None if draws is None else draws[:, kept] for draws in (result.posterior, result.target))
    if result.posterior is not None and posterior is not None and summary is not None:
        for vector, places in vectors_among(result.names, is_chain).items():
            if set(places).isdisjoint(kept) and may_show_spread(vector, len(places)):
                spread = result.posterior[:, places].std(axis=1, ddof=1, keepdims=True)
                names.append(f"spread (sd) of {vector}")
                posterior, summary, target = (
                    np.hstack([posterior, spread]),
                    np.vstack([summary, summary_of(spread)]),
                    None,
                )
    if is_chain:  # Its draws are the rows of its table.
        summary, posterior, target = None if summary is None else _coarse(summary), None, None
    if not names:
        summary = posterior = target = None
    built_in = is_built_in(run)
    return public(
        result,
        diagnostics=screened_checks(run),
        names=tuple(names),
        summary=summary,
        posterior=posterior,
        target=target if built_in else None,
        per_chain=result.per_chain if built_in else None,
        values=result.values if built_in else {},
        curves=public_curves(run, result.curves),
        observations=alias(result.observations),
        rows=alias(result.rows),
    )
