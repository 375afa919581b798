"""From roles to the rows and columns of a regression."""

from typing import NamedTuple

import numpy as np

from ashwood.api import MISSING_WHOLE, Indices, InputError, Notice, Table, Vector
from ashwood.records.problems import Roles
from ashwood.records.results import POOLED, Terms
from ashwood.tables.cells.numbers import MISSING, WORDS
from ashwood.tables.names import loose, row_numbers
from ashwood.tables.roles import MOST_LEVELS
from ashwood.tables.values import numeric
from ashwood_algorithms.regression.designs import Columns

MOST_CATEGORIES = 1000


def precisions(table: Table, roles: Roles, rows: Indices) -> Vector:
    """Each row's weight, or one over its squared error."""
    if not (name := roles.errors or roles.weights):
        return np.ones(len(rows))
    values = numeric(table, name, "error column" if roles.errors else "weight column")[rows]
    if len(wrong := rows[~(values > 0)]):
        raise InputError(
            f"{name} is zero, negative or missing in {row_numbers(table.in_source(wrong))}. It must be above zero."
        )
    return values**-2 if roles.errors else values


def terms_of(table: Table, names: tuple[str, ...], rows: Indices, intercept: bool | None) -> Terms:
    """With `intercept` None, every level has an indicator. Otherwise a redundant first one is left out."""
    levels, baselines = dict[str, tuple[str, ...]](), {}
    for name in (name for name in names if name in table.levels) if table.levels else ():
        present = [table.levels[name][code] for code in np.unique(table.stored(name)[rows]) if code >= 0]
        if len(present) > min(MOST_CATEGORIES, max(0.9 * len(rows), MOST_LEVELS if intercept is None else 2)):
            raise InputError(f"{name} has {len(present):,} categories in {len(rows):,} rows. Is it an ID?")
        # With no intercept, the first such column keeps every category in its place.
        if len(present) > 1 and intercept is not None and (intercept or levels):
            baselines[name] = present.pop(0)
        levels[name] = tuple(present)
    return Terms(names, levels, baselines)


class Expanded(NamedTuple):
    columns: Columns
    unseen: dict[str, list[str]]  # Categories that the terms do not know. They count as missing, or as the pooled one.


def as_known(cells: list[str], known: set[str]) -> list[str]:
    """New rows may spell a category in another case. NA is missing unless the fit had it as a category."""
    if known.issuperset(filter(None, cells)):
        return cells
    spellings = {loose(category): category for category in known}
    spellings = spellings if len(spellings) == len(known) else {}

    def known_form(cell: str) -> str:
        if cell in known:
            return cell
        if cell.lower() in MISSING and cell not in WORDS and cell.upper() not in known:
            return ""
        return spellings.get(loose(cell), cell)

    return [known_form(cell) for cell in cells]


def _with_products(mains: Columns, terms: Terms) -> Columns:
    """A gap in either factor is one in their product."""
    products, count = np.zeros((len(mains.blocks[0]), len(terms.pairs)), order="F"), len(terms.pairs)
    for some in mains.column_groups(np.arange(count)):
        left, right = (mains.raw(terms.pairs[some, side]) - terms.centres[some, side] for side in (0, 1))
        products[mains.rows, some[0] : some[-1] + 1] = left * right
    return mains.beside(Columns((products,), np.zeros(count, np.int64), np.arange(count), mains.rows))


def expand(table: Table, terms: Terms, rows: Indices) -> Expanded:
    """The terms' columns where the table stores them, and new blocks for the indicators and the products."""
    indices = np.fromiter(map(table.positions.__getitem__, terms.columns), np.int64, len(terms.columns))
    blocks, (block, slot), unseen = list(table.blocks), (place[indices] for place in table.places), {}
    if terms.levels:
        counts = np.array([len(terms.levels[name]) if name in terms.levels else 1 for name in terms.columns])
        starts = dict(zip(terms.columns, np.cumsum(counts) - counts, strict=True))
        block, slot = np.repeat(block, counts), np.repeat(slot, counts)
        for name, levels in terms.levels.items():
            _, first, codes = np.unique(table.stored(name), return_index=True, return_inverse=True)
            known = set(terms.categories(name))
            cells = as_known([table.cell(row, name) for row in first], known)
            taken = [POOLED if cell and cell not in known else cell for cell in cells]
            indicators = [[cell == level if cell in known else MISSING_WHOLE for level in levels] for cell in taken]
            if strangers := [
                cells[code] for code in np.unique(codes[rows]) if cells[code] and cells[code] not in known
            ]:
                unseen[name] = strangers
            own = slice(starts[name], starts[name] + len(levels))
            block[own], slot[own] = len(blocks), np.arange(len(levels))
            blocks.append(np.asfortranarray(np.array(indicators, np.int8)[codes]))
    mains = Columns(tuple(blocks), block, slot, rows)
    return Expanded(_with_products(mains, terms) if len(terms.pairs) else mains, unseen)


def usable_rows(
    table: Table, roles: Roles, y: Vector, predictors: tuple[str, ...], groupings: tuple[str, ...]
) -> tuple[Indices, list[Notice]]:
    """The rows that can be fitted, and notes on the others."""
    notes = []

    def note(left_out: Indices, kind: str) -> None:
        if len(left_out):
            notes.append(Notice(kind, {"count": len(left_out), "rows": row_numbers(table.in_source(left_out))}))

    rows = np.flatnonzero(~np.isnan(y))
    note(np.flatnonzero(np.isnan(y)), "missing_response")
    for name in groupings if len(rows) else ():
        # They would pass for independent rows. A few do no harm, and where most have none, a blank means no group.
        if 0.1 < (unknown := np.isnan(table.numbers(name)[rows])).mean() < 0.5:
            note(rows[unknown], "missing_group")
            rows = rows[~unknown]
    if roles.missing == "drop" and len(rows):
        columns = expand(table, terms_of(table, (*predictors, *roles.covariates), rows, False), rows).columns
        gaps = np.any([np.isnan(columns.raw(group)).any(axis=1) for group in columns.column_groups()], axis=0)
        note(rows[gaps], "missing_predictor")
        rows = rows[~gaps]
    return rows, notes
