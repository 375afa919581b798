"""Transposing, and stacking wide columns into long form."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ashwood.api import ImportSettings, InputError, Matrix, Table, listing
from ashwood.preparation.lists import bare, listed_columns, split
from ashwood.preparation.recoding import conventions_of, in_the_files_marks, read_again
from ashwood.tables.building import Blocks, build_table
from ashwood.tables.cells.numbers import to_number
from ashwood.tables.codes import refuse_codes
from ashwood.tables.columns import Column, Text, as_written, compact, floats, infinite_faults, to_bytes, whole_columns
from ashwood.tables.editing import renumbered, with_columns, without_columns
from ashwood.tables.limits import check_size
from ashwood.tables.names import find_column, loose

ID = "id"


def _numbers_and_words(table: Table, names: list[str]) -> tuple[Matrix, NDArray[np.bool_]]:
    """The columns as the rows of a matrix, and which cells hold something other than a number."""
    numbers, words = np.empty((len(names), table.rows), order="F"), np.zeros((len(names), table.rows), bool)
    decimal = conventions_of(table).decimal or "point"
    for place, name in enumerate(names):
        if name in table.levels or name in table.dates or name in table.truth_words:
            text = as_written(table, name)
            parsed = [to_number(level, decimal) for level in text.levels]
            numbers[place] = text.spread(np.array(parsed, np.float64), np.nan)
            words[place] = text.spread(np.array([number is None for number in parsed], bool), False)
        else:
            numbers[place] = floats(table, name)
    return numbers, words


def _cell(table: Table, row: int, name: str) -> str:
    return table.cell(row, name) if name in table.levels else in_the_files_marks(table, [table.cell(row, name)])[0]


def transposed(table: Table) -> Table:
    """The first column names the new ones, and the old names become the column `id`."""
    first = table.names[0]
    has_names = first in table.levels or first in table.labels or first not in ("column 1", "x1")
    names = list(table.names[has_names:])
    if not names:
        raise InputError("The table has only one column.")
    check_size(len(names), table.rows, 24)
    numbers, words = _numbers_and_words(table, names)
    # A column of annotations, such as each gene's description, would put a word into every new column.
    is_annotation = words.any(axis=1) & np.isnan(numbers).all(axis=1)
    notes: tuple[str, ...] = ()
    if is_annotation.any() and not is_annotation.all():
        notes = (
            f"Transposing left out the text in {listing([names[index] for index in np.flatnonzero(is_annotation)])}.",
        )
        names = [name for name, is_left_out in zip(names, is_annotation, strict=True) if not is_left_out]
        numbers, words = numbers[~is_annotation], words[~is_annotation]
    headings = [table.cell(row, first) if has_names else f"row {row + 1}" for row in range(table.rows)]
    key = next(name for name in (ID, "sample id", "row name") if name not in map(str.lower, headings))
    worded, whole = words.any(axis=0), whole_columns(numbers)
    texts = {0: Text(np.arange(len(names), dtype=np.int32), names)}
    for row in np.flatnonzero(worded).tolist():
        levels, codes = np.unique([_cell(table, row, name) for name in names], return_inverse=True)
        texts[row + 1] = Text(codes.astype(np.int32), levels.tolist())
    places = 1 + np.arange(table.rows)
    small, large = whole & ~worded, ~whole & ~worded
    numeric: Blocks = [
        (places[small], to_bytes(numbers[:, small])),
        (places[large], numbers if large.all() else np.asfortranarray(numbers[:, large])),
    ]
    settings = ImportSettings(types=table.settings.types if table.settings else {})
    turned = build_table([key, *headings], numeric, texts, settings, replace(conventions_of(table), source_rows=None))
    return replace(
        turned,
        labels=(key,),
        notes=(*table.notes, *notes, *turned.notes),
        notices=table.notices,
        settings=table.settings,
        sheets=table.sheets,
    )


def stack_parts(text: str) -> tuple[str, str, str]:
    """Of NAMES or KEY, VALUE = NAMES: the two new columns, and the list."""
    *new, listed = split(text, "=", 1)
    names = [bare(name) for name in split(new[0], ",")] if new else ["variable", "value"]
    if len(names) != 2 or not all(names) or names[0] == names[1]:
        raise InputError("Name the two new columns and then the old ones, as in week, score = week1:week4.")
    return names[0], names[1], listed


def _stacked_values(table: Table, long: Table, name: str, names: tuple[str, ...]) -> Column:
    filled = [each for each in names if not np.isnan(floats(table, each)).all()] or list(names)
    kinds = {(table.dates.get(each) == "time", each in table.dates, each in table.levels) for each in filled}
    if len(kinds) == 1 and filled[0] not in table.levels:
        values = np.column_stack([floats(table, each) for each in names]).ravel()
        if filled[0] in table.dates:
            return Column(values, date=max(table.dates[each] for each in filled))
        is_truth = all(each in table.truth_words for each in filled)
        return Column(compact(values), truth_words=table.truth_words[filled[0]] if is_truth else None)
    texts = [as_written(table, each) for each in names]
    starts = np.cumsum([0, *(len(text.levels) for text in texts)])
    codes = np.column_stack(
        [np.where(text.codes < 0, -1, text.codes + start) for text, start in zip(texts, starts, strict=False)]
    )
    levels = [
        level
        for each, text in zip(names, texts, strict=True)
        for level in (text.levels if each in table.levels else in_the_files_marks(table, text.levels))
    ]
    spelt = {loose(level): level for level in reversed(levels)}  # Each column has merged its own spellings.
    if all(len(set(map(loose, text.levels))) == len(text.levels) for text in texts):  # Otherwise case matters.
        levels = [spelt[loose(level)] for level in levels]
    return read_again(long, name, Text(codes.ravel().astype(np.int32), levels))


def stacked(table: Table, text: str) -> Table:
    """Each row becomes one for each of the columns, gaps too."""
    key, value, listed = stack_parts(text)
    if len(names := listed_columns(table, listed)) < 2:
        raise InputError("Choose at least two columns to stack.")
    refuse_codes(table, names)  # Among the values of the others, a code might no longer stand out.
    rest = without_columns(table, names)
    if taken := [name for name in (key, value) if find_column(rest, name)]:
        raise InputError(f"The table has a column {taken[0]} already. Choose another name.")
    if len(units := {table.units[name] for name in names if name in table.units}) > 1:
        raise InputError(f"The columns have different units ({listing(sorted(units))}), so they cannot be one.")
    check_size(table.rows * len(names), len(rest.names) + 3, 16)
    rows = np.repeat(np.arange(table.rows), len(names))
    blocks = tuple(table.stored(name)[rows][:, None] for name in rest.names)
    long = renumbered(replace(rest, blocks=blocks, order=np.arange(len(blocks))))
    new = {}
    if not rest.labels and not find_column(rest, ID):  # Otherwise nothing would say which rows belong together.
        new[ID] = Column(compact(table.in_source(rows) + 1.0))
    keys = Text(np.tile(np.arange(len(names), dtype=np.int32), table.rows), list(names))
    new |= {key: read_again(long, key, keys), value: _stacked_values(table, long, value, names)}
    long = with_columns(long, new)
    return replace(
        long,
        labels=(*long.labels, *([ID] if ID in new and ID not in (key, value) else [])),
        units=long.units | ({value: units.pop()} if units else {}),
        faults=long.faults | infinite_faults(long),
        settled=(*long.settled, value),
    )
