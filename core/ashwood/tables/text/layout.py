"""Finds the table within the first lines of a text file: its separator, its decimal mark and where the data begin."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from ashwood.api import ImportSettings, InputError
from ashwood.tables.cells.numbers import Decimal, ambiguity, decimal_evidence, is_number
from ashwood.tables.text.header import Header, find_header
from ashwood.tables.text.rows import SAMPLE_ROWS, Row, split_rows

SEPARATORS: dict[Any, str] = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "spaces": " "}


class Layout(NamedTuple):
    settings: ImportSettings  # With everything decided.
    names: list[str]  # Empty where a column has no name.
    fields: int  # In a typical line, trailing separators included.
    header: Header
    can_skip_header: bool
    decimal_proven: bool
    na_is_missing: bool  # It quotes its text and not its NA, as R does.


def _sample(lines: list[str], separator: str) -> list[Row]:
    """The rows that are not blank."""
    rows: list[Row] = []
    with suppress(InputError):  # The sample may end inside a quotation. The full reading reports a real fault.
        rows.extend(islice((row for row in split_rows(lines, separator) if row.used), 2000))
    if not rows:
        return rows
    # Above a header, whatever begins like a comment is one.
    start = next((index for index, row in enumerate(rows) if not row.is_comment), len(rows))
    start = 0 if start == len(rows) or rows[start].has_numbers else start
    width = Counter(len(row.cells) for row in rows[start:][-SAMPLE_ROWS:]).most_common(1)[0][0]
    return [
        row.in_table(width) if index >= start and (start or not rows[0].is_comment or row.has_numbers) else row
        for index, row in enumerate(rows)
    ]


def _typical_fields(rows: list[Row]) -> int:
    body = [row for row in rows if not row.is_comment][-SAMPLE_ROWS:] or rows
    counts = Counter(len(row.cells) for row in body if row.has_numbers) or Counter(len(row.cells) for row in body)
    return max(counts, key=lambda fields: (counts[fields], fields))


def _score(rows: list[Row], separator: str) -> float:
    """How much the lines look like a table of numbers when they are split this way."""
    if not rows:
        return -1
    fields = _typical_fields(rows)
    last = [row for row in rows if not row.is_comment][-SAMPLE_ROWS:] or rows
    regular = [row for row in last if len(row.cells) == fields]
    cells = [cell for row in regular[-12:] for cell in row.sample]
    numeric = sum(map(is_number, cells)) / len(cells)
    if fields == 1:
        return 1.0 + 1.5 * numeric if numeric > 0.5 else 0.5
    # A header that this separator leaves whole, above rows that it splits, marks decimal commas or thousands.
    before = [row for row in rows if row.line < regular[0].line and not row.is_comment]
    if separator in ", " and before and before[-1].used == 1 and fields == 2 and all(map(is_number, regular[0].cells)):
        return 0.9
    others = any(mark in cell for cell in cells for mark in "\t;" if is_number(cell.partition(mark)[0]))
    return (
        2 * len(regular) / len(last)
        + (0.5 if numeric else 0)
        + 0.2 * numeric
        - others
        - (0.3 if separator == " " else 0)
    )


def _decimal(rows: list[Row], names: list[str], separator: str, given: Decimal | None) -> tuple[Decimal, bool]:
    """The decimal mark, and whether the file proves it."""
    if given:
        return given, True
    rows = rows[: max(4000 // len(rows[0].sample), 1)]
    proven, _ = decimal_evidence(cell for row in rows for cell in row.sample)
    if len(proven) == 1:
        return proven.pop(), True
    for index, column in enumerate(zip(*(row.sample for row in rows), strict=False)):
        own, ambiguous = decimal_evidence(column)
        # Among commas a point is plainly decimal. Elsewhere 1.375 beside 980 may be a count.
        counts = separator == ";" or any(cell.strip().isdigit() and len(cell.strip()) == 3 for cell in column)
        if ambiguous and not own and "." in ambiguous and separator != "," and counts:
            raise ambiguity(names[index] or f"number {index + 1}", ambiguous)
    return "point", False


def _tabs_suffice(by_tabs: list[Row], by_spaces: list[Row]) -> bool:
    """Spaces include tabs. They are a rival only if they also part numbers, or the tabs merely align the columns."""
    fields, last = _typical_fields(by_tabs), [row for row in by_tabs if not row.is_comment][-SAMPLE_ROWS:]
    regular = [row for row in last if len(row.cells) == fields]
    words = (cell.split() for row in regular[-12:] for cell in row.sample)
    parts_numbers = any(len(own) > 1 and all(map(is_number, own)) and not is_number(" ".join(own)) for own in words)
    spaced = _typical_fields(by_spaces)
    is_aligned = spaced < fields and all("" in row.cells[1:-1] for row in regular)
    is_plain = len(regular) > 0.9 * len(last) and not parts_numbers and not is_aligned
    return fields > 1 and (fields == spaced or is_plain)


def find_layout(lines: list[str], settings: ImportSettings) -> Layout:
    kind: Any = settings.separator
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?[;,\t]*', lines[0].rstrip("\r\n"))):
        kind = kind or next((name for name, mark in SEPARATORS.items() if mark == declared[1]), None)
        lines = ["\n", *lines[1:]]
    present = [name for name, mark in SEPARATORS.items() if name == "comma" or any(mark in line for line in lines)]
    samples = {name: _sample(lines, SEPARATORS[name]) for name in ([kind] if kind else present)}
    if samples.get("tab") and samples.get("spaces") and _tabs_suffice(samples["tab"], samples["spaces"]):
        del samples["spaces"]
    kind = max(samples, key=lambda name: _score(samples[name], SEPARATORS[name]))
    rows, separator = samples[kind], SEPARATORS[kind]
    if not rows:
        raise InputError("The file is empty.")
    if separator in ", " and not settings.separator and _score(rows, separator) == 0.9:
        kind, separator, rows = "tab", "\t", _sample(lines, "\t")
    fields, found = _typical_fields(rows), find_header(rows, separator, settings)
    header, below = found.names, found.data
    if not below:
        raise InputError("The file has a header but no rows of data.")

    widest = Counter(row.used for row in below[:SAMPLE_ROWS]).most_common(1)[0][0]
    names = header.cells[: header.used] if header else []
    if header and len(header.cells) == widest - 1 and _names_rows(below):
        names = ["", *names]  # R writes no name above its row names.
    elif not header or widest <= len(header.cells):
        limit = len(header.cells) if header else fields
        names += [""] * (min(max(row.used for row in below), limit) - len(names))
    decimal, proven = _decimal(below, names + [""] * fields, separator, settings.decimal)
    decided = replace(
        settings,
        separator=kind,
        decimal=decimal,
        header_row=header.line if header else 0,
        units_row=bool(found.units or found.descriptions),
    )
    # pandas skips the header rightly, and then uses every core, only if no line of it is empty or opens a quotation.
    can_skip = not any(line == "\n" or line.count('"') % 2 for line in lines[: found.first_line - 1])
    text = "".join(lines[found.first_line - 1 :])
    quotes_text = '"' in text and bool(
        re.search(rf'(?m)(^|{re.escape(separator)})"[A-Za-z]+"($|{re.escape(separator)})', text)
    )
    return Layout(
        decided,
        names,
        max(fields, len(names)),
        found,
        can_skip,
        proven,
        quotes_text and "NA" in text and '"NA"' not in text,
    )


def _names_rows(rows: list[Row]) -> bool:
    """Whether the first field of each row is a distinct name or row number."""
    firsts = [row.cells[0].strip() for row in rows]
    plain = all(cell.isdigit() for cell in firsts) or not any(map(is_number, firsts))
    return plain and len(set(firsts)) == len(firsts) and len({len(row.cells) for row in rows}) == 1
