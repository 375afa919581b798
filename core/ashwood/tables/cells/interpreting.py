"""Decides what a column of written cells holds: numbers, yes and no, dates or categories."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ashwood.api import Indices, listing
from ashwood.tables.cells.categories import as_categories, as_truth, relabelled
from ashwood.tables.cells.dates import LAST_YEAR, Dates, likely_orders, read_dates
from ashwood.tables.cells.numbers import (
    TRUTH_OF_WORD,
    Decimal,
    ambiguity,
    decimal_evidence,
    is_missing,
    is_number,
    to_number,
)
from ashwood.tables.columns import Column, Text, compact
from ashwood.tables.names import row_numbers

HASH_ID = re.compile(r"\s*# ?\d+\s*")


@dataclass(frozen=True, eq=False)
class Conventions:
    """What the rest of the file, or the user, has settled."""

    decimal: Decimal | None = "point"
    date_order: str = ""
    na_is_missing: bool = False
    source_rows: Indices | None = None

    def rows(self, rows: Indices) -> str:
        return row_numbers(rows if self.source_rows is None else self.source_rows[rows])


def _with_strays(name: str, text: Text, read: Column, wrong: Indices, asked: bool, known: Conventions) -> Column:
    """A column of numbers or dates, some of whose cells are neither."""
    kind = "date" if read.date else "number"
    if asked:
        return replace(read, notes=(f"In column {name}, text in {known.rows(wrong)} was taken as missing.",))
    cells = listing([repr(text.levels[code][:30]) for code in text.codes[wrong[:3]]])
    fault = (
        f"Column {name} holds {' '.join(filter(None, (read.date_order, kind)))}s, except in {known.rows(wrong)} "
        f"({cells}). Correct those cells, or set its type to {kind} (--{kind}) to take them as missing, or to text "
        "(--text)."
    )
    return replace(as_categories(name, text), fault=fault, notes=(), remarks=())


def _as_dates(name: str, text: Text, dates: Dates, asked: bool, known: Conventions) -> Column:
    orders = likely_orders(dates)
    counts = {order: np.count_nonzero(~np.isnan(values)) for order, values in dates.readings.items()}
    order = known.date_order if counts.get(known.date_order) == counts[orders[0]] else orders[0]
    if len(orders) > 1 and order != known.date_order:
        first, second = (dates.readings[each] for each in orders[:2])
        example = text.levels[int(np.nanargmax(np.abs(first - second) > 0))].strip()
        fault = (
            f"In column {name}, the day and the month cannot be told apart, as in {example}. Say which comes first "
            f"({' or '.join(f'--date-order {each}' for each in orders)})."
        )
        return replace(as_categories(name, text), fault=fault, is_undecided=True, notes=(), remarks=())
    of_levels = dates.readings[order]
    strays = np.zeros(len(of_levels), bool)
    strays[[index for index in np.flatnonzero(np.isnan(of_levels)) if not is_missing(text.levels[index])]] = True
    remarks = [f"{name} holds {order} dates."] if order else []
    if dates.has_short_years:
        remarks.append(f"In {name}, years of two digits lie between {LAST_YEAR - 99} and {LAST_YEAR}.")
    if dates.kind == "time":
        remarks.append(f"{name} holds hours and minutes, which count in days.")
    is_evidence = len(set(counts.values())) > 1 or len(orders) > 1  # 01/01/2020 says nothing of the order.
    read = Column(
        text.spread(of_levels, np.nan), date=dates.kind, date_order=order if is_evidence else "", remarks=tuple(remarks)
    )
    wrong = np.flatnonzero(text.spread(strays, False))
    return _with_strays(name, text, read, wrong, asked, known) if len(wrong) else read


def _lists_choices(levels: list[str]) -> bool:
    """As a form writes several ticks: 1,3 beside 2 and 1,2,4."""
    cells = [level.strip() for level in levels[:200] if not is_missing(level)]
    if not all(re.fullmatch(r"[1-9]\d?(,[1-9]\d?)*", cell) for cell in cells):
        return False
    lists = [list(map(int, cell.split(","))) for cell in cells if "," in cell]
    return bool(lists) and all(own == sorted(set(own)) for own in lists)


def _as_numbers(name: str, text: Text, sample: list[str], asked: bool, known: Conventions) -> Column | None:
    if not asked and known.decimal != "comma" and _lists_choices(text.levels):
        return None
    proven, ambiguous = decimal_evidence(text.levels)
    if ambiguous and not known.decimal and not proven and "," in ambiguous:
        raise ambiguity(name, ambiguous)
    mark = proven.pop() if len(proven) == 1 and not (known.decimal and ambiguous) else known.decimal or "point"
    parsed = [to_number(level, mark) for level in text.levels]
    if not asked and None in parsed and not any(number == number for number in parsed if number is not None):
        return None  # It has only words, and so the rows need not be counted.
    if asked:
        words = (TRUTH_OF_WORD.get(level.strip().lower()) if len(level) > 1 else None for level in text.levels)
        parsed = [word if number is None else number for number, word in zip(parsed, words, strict=True)]
    values = text.spread(np.array(parsed, np.float64), np.nan)
    wrong = np.flatnonzero(text.spread(np.array([number is None for number in parsed], bool), False))
    if asked:
        read = Column(compact(values))
        return _with_strays(name, text, read, wrong, asked, known) if len(wrong) else read
    if np.count_nonzero(~np.isnan(values)) < len(wrong) or text.levels == ["Na"]:
        return None
    if np.nanmax(np.abs(values), initial=0) > 2**53 and all(map(str.isdigit, sample)):
        return None  # Long IDs, which floats would run together.
    if len(wrong) and all(HASH_ID.fullmatch(text.levels[code]) for code in np.unique(text.codes[wrong])):
        note = f"{name} starts with # in {known.rows(wrong)}. Those were kept as data, and the column as text."
        return replace(as_categories(name, text), notes=(note,))
    if len(wrong):
        return _with_strays(name, text, Column(values), wrong, asked, known)
    if len({"%" in level for level in sample}) == 2:
        fault = f"Column {name} mixes percentages with plain numbers. Write them all one way."
        return replace(as_categories(name, text), fault=fault)
    return Column(compact(values))


def interpret(name: str, text: Text, wanted: str | None, known: Conventions) -> Column:
    """`wanted` is the type that the user chose, or else "category" or "ordered" if the file declares that."""
    if wanted == "verbatim":
        return relabelled(text, [level.strip() for level in text.levels], in_order=False)
    if wanted == "text":
        return as_categories(name, text, known.na_is_missing)
    if wanted == "date":  # Only then is 20260105 a date.
        text = Text(text.codes, [re.sub(r"^(\d{4})(\d\d)(\d\d)(\.0)?$", r"\1-\2-\3", level) for level in text.levels])
    elif truth := as_truth(text):
        no, yes = truth.truth_words or ("", "")
        return replace(truth, remarks=(f"In {name}, {yes} counts as 1 and {no} as 0.",) if wanted else ())
    if wanted in (None, "date") and (dates := read_dates(text.levels)):
        return _as_dates(name, text, dates, wanted == "date", known)
    if wanted == "date":
        fault = f"Column {name} does not hold dates: it has {listing(text.levels, 3)}."
        return replace(as_categories(name, text), fault=fault)
    sample = [level for level in text.levels[:: max(len(text.levels) // 200, 1)] if not is_missing(level)]
    is_plainly_text = len(sample) > 20 and 5 * sum(map(is_number, sample)) < len(sample)
    may_be_numbers = wanted == "number" or (wanted is None and not is_plainly_text)
    if may_be_numbers and (numbers := _as_numbers(name, text, sample, wanted == "number", known)):
        return numbers
    return as_categories(name, text, known.na_is_missing, in_order=wanted == "ordered")
