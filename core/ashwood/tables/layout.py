"""Finds the table within the first lines of a text file: its separator, its header and where the data begin."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from ashwood.api import ImportSettings, InputError
from ashwood.tables.numbers import Decimal, decimal_evidence, is_missing, is_number

SEPARATORS: dict[Any, str] = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "spaces": " "}
CENSORED = re.compile(r"\s*([<>≤≥]|#\S+[!?]|(?i:b[dq]l|l?lo[dq])\b)")  # A reading that is no number, and no unit.
YEAR = re.compile(r"\s*(18|19|20|21)\d\d\s*")
SAMPLE_ROWS, SAMPLE_CELLS = 60, 120


class Row(NamedTuple):
    line: int  # Where it starts, from 1.
    cells: list[str]
    hash_labels: bool = False  # In this file, a first cell such as #3 names a row.

    @property
    def used(self) -> int:
        """The cells up to the last that is not empty."""
        return next((len(self.cells) - back for back, cell in enumerate(reversed(self.cells)) if cell.strip()), 0)

    @property
    def has_hash_label(self) -> bool:
        return len(self.cells) > 1 and bool(re.fullmatch(r"#[\w-]+", self.cells[0])) and bool(self.numbers)

    @property
    def is_comment(self) -> bool:
        if self.hash_labels and self.has_hash_label:
            return False
        return bool(re.match(r"\s*(#(?![A-Z/]+[0!?]*$)|//|%\s)", self.cells[0]))  # But #N/A is a value.

    @property
    def sample(self) -> list[str]:
        return self.cells[:SAMPLE_CELLS]

    @property
    def numbers(self) -> int:
        return sum(map(is_number, self.sample))


class Layout(NamedTuple):
    settings: ImportSettings  # With everything decided.
    names: list[str]  # Empty where a column has no name.
    units: list[str]
    first_line: int  # Of the data.
    fields: int  # In a typical line, trailing separators included.
    decimal_proven: bool
    rows: list[Row]  # The first of the data.


def split_rows(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Row]:
    """Rows that are not blank."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), first_line
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"Line {line} opens a quotation mark that is never closed, or holds an enormous cell."
        ) from error


def _sample(lines: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(InputError):  # The sample may end inside a quotation. The full reading reports a real fault.
        rows.extend(islice(split_rows(lines, separator), 2000))
    return rows


def _typical_fields(rows: list[Row]) -> int:
    body = [row for row in rows if not row.is_comment][-SAMPLE_ROWS:] or rows
    counts = Counter(len(row.cells) for row in body if row.numbers) or Counter(len(row.cells) for row in body)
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
    if separator in ", " and before and before[-1].used == 1 and fields == 2 and regular[0].numbers == 2:
        return 0.9
    others = any(mark in cell for cell in cells for mark in "\t;" if is_number(cell.partition(mark)[0]))
    return (
        2 * len(regular) / len(last)
        + (0.5 if numeric else 0)
        + 0.2 * numeric
        - others
        - (0.3 if separator == " " else 0)
    )


def _looks_like_units(row: Row, below: list[Row]) -> bool:
    """Text, or nothing, wherever the rows below hold numbers."""
    numeric = [
        cell
        for index, cell in enumerate(row.sample)
        if any(is_number(r.cells[index]) for r in below if index < len(r.cells))
    ]
    words = [cell for cell in numeric if not is_missing(cell) and cell.strip() != "1"]
    readings = any(is_number(word) or CENSORED.match(word) for word in words)
    return (bool(words) and not readings) or all(cell.strip() in "-–" for cell in row.cells)


def _is_header(row: Row, below: list[Row]) -> bool:
    """For a row that has numbers in it: names such as wavelengths or years follow a name that is not a number."""
    columns = list(zip(*(other.sample for other in below[:SAMPLE_ROWS]), strict=False))
    pairs = [(cell, column) for cell, column in zip(row.sample, columns, strict=False)]
    worded = [
        cell for cell, column in pairs if not is_number(cell) and not is_missing(cell) and all(map(is_number, column))
    ]
    labels = [cell.strip() for cell in row.sample if is_number(cell)]
    years = (
        len(labels) > 1
        and all(map(YEAR.fullmatch, labels))
        and not any(all(map(YEAR.fullmatch, column)) for _, column in pairs)
    )
    counting = len(labels) > 2 and labels == [str(index) for index in range(len(labels))]
    return len(set(labels)) == len(labels) and (bool(worded) or counting or years)


def _find_header(rows: list[Row], separator: str, settings: ImportSettings) -> tuple[Row | None, list[Row]]:
    """The header, and the rows below it."""
    plain = [row for row in rows if not row.is_comment]
    if settings.header_row:
        header = next((row for row in rows if row.line == settings.header_row), None)
        if header is None:
            raise InputError(
                f"Line {settings.header_row} is empty or beyond the start of the file, so it holds no header."
            )
        return header, [row for row in plain if row.line > header.line]
    width = Counter(row.used for row in plain[-SAMPLE_ROWS:]).most_common(1)[0][0] if plain else 0

    def full(row: Row) -> bool:
        """Not a title, or a note such as "Run, 12" that is padded to the table's width."""
        return row.used >= min(width, max(width - 1, 2)) or 2 * sum(map(bool, row.cells)) > max(width, 4)

    has_numbers = any(row.numbers for row in plain)
    starts = (index for index, row in enumerate(plain) if full(row) and (row.numbers or not has_numbers))
    # The data begin where full rows of numbers follow one another.
    first = next((index for index in starts if plain[index + 1 : index + 2] == [] or plain[index + 1].numbers), None)
    if first is None or not has_numbers:
        wide = [row for row in plain if full(row)] or plain
        return (None, wide) if settings.header_row == 0 or not wide else (wide[0], plain[plain.index(wide[0]) + 1 :])
    if settings.header_row == 0:
        return None, plain[first:]
    if _is_header(plain[first], plain[first + 1 :]) and not (first and full(plain[first - 1])):
        return plain[first], plain[first + 1 :]
    above = [index for index in range(first) if full(plain[index]) and not all(map(is_missing, plain[index].sample))]
    if above and (first - above[-1] <= 3 or all(row.numbers for row in plain[above[-1] + 1 : first])):
        last = above[-1]
        two_rows = last - 1 in above and plain[last - 1].used >= plain[last].used and settings.units_row is not False
        # Of two full lines of text, the upper is the header only if the lower reads as units.
        upper = plain[last - 1].sample
        distinct = two_rows and len(set(upper)) >= len(upper) - 1 and not plain[last - 1].numbers
        index = last - 1 if distinct and (settings.units_row or _unit_like(plain[last], plain[last - 1])) else last
        return plain[index], plain[index + 1 :]
    if first and plain[first - 1].line == plain[first].line - 1 and plain[first - 1].used > 1 and separator != " ":
        return plain[first - 1], plain[first:]  # Too narrow: the reading will say which line is ragged.
    comments = [row for row in rows if row.is_comment and row.line < plain[first].line]
    if comments:  # As NumPy's savetxt writes a header.
        cells = [re.sub(r"^\s*(#+|//|%)\s*", "", comments[-1].cells[0]), *comments[-1].cells[1:]]
        named = Row(comments[-1].line, cells if cells[0] or separator != " " else cells[1:])
        if named.used == width and not named.numbers:
            return named, plain[first:]
    return None, plain[first:]


UNIT = re.compile(
    r"[\[(].*[\])]|.*[/°%^²³·].*|[-–1]?|[kMGTcdmµμunp]?(m|g|s|A|V|W|J|N|Pa|Hz|K|L|l|mol|eV|pc|M|T|Ω|ohm|bar|Jy)[23]?"
    r"|(?i:units?|years?|yrs?|days?|h|hours?|min|sec|deg|rad|mmhg|counts?|a\.?u\.?|ppm|psi|lbs?|in|ft|mag|usd|eur|text)"
)


def _unit_like(lower: Row, upper: Row) -> bool:
    cells = [cell.strip() for cell in lower.sample[: upper.used]]
    if len(set(cells)) < len(cells) or 2 * sum(bool(UNIT.fullmatch(cell)) for cell in cells) >= len(cells):
        return True
    sentence = any(len(cell.split()) > 2 or cell.rstrip().endswith(":") for cell in upper.sample)
    return not sentence and lower.line == upper.line + 1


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


def ambiguity(column: str, cell: str) -> InputError:
    digits = cell.replace(",", "").replace(".", "")
    return InputError(
        f"In column {column}, {cell} is ambiguous: it could mean {digits} or {cell.replace(',', '.')}. "
        "Choose the decimal mark (--decimal point or --decimal comma)."
    )


def find_layout(lines: list[str], settings: ImportSettings) -> Layout:
    kind: Any = settings.separator
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?[;,\t]*', lines[0].rstrip("\r\n"))):
        kind = kind or next((name for name, mark in SEPARATORS.items() if mark == declared[1]), None)
        lines = ["\n", *lines[1:]]
    present = [name for name, mark in SEPARATORS.items() if name == "comma" or any(mark in line for line in lines)]
    samples = {name: _sample(lines, SEPARATORS[name]) for name in ([kind] if kind else present)}
    # Spaces include tabs. Where both give the same columns, only a title of several words could favour spaces.
    both = [_typical_fields(samples[name]) for name in ("tab", "spaces") if samples.get(name)]
    if len(both) == 2 and both[0] == both[1] > 1:
        del samples["spaces"]
    kind = max(samples, key=lambda name: _score(samples[name], SEPARATORS[name]))
    rows, separator = samples[kind], SEPARATORS[kind]
    if not rows:
        raise InputError("The file is empty.")
    if separator in ", " and not settings.separator and _score(rows, separator) == 0.9:
        kind, separator, rows = "tab", "\t", _sample(lines, "\t")
    # Where other rows begin with a number, #3 is a row that was commented out.
    if not any(is_number(row.cells[0]) for row in rows if not row.is_comment) and separator != " ":
        rows = [row._replace(hash_labels=True) for row in rows]
    fields = _typical_fields(rows)
    header, below = _find_header(rows, separator, settings)
    has_units = settings.units_row
    if has_units is None:
        has_units = bool(
            header and len(below) > 1 and len(below[0].cells) > 1 and _looks_like_units(below[0], below[1:9])
        )
    units, below = (below[0].cells, below[1:]) if has_units and below else ([], below)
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
    decided = ImportSettings(
        kind, decimal, settings.encoding, header.line if header else 0, bool(units), settings.sheet, settings.types
    )
    return Layout(decided, names, units, below[0].line, max(fields, len(names)), proven, below[:SAMPLE_ROWS])


def _names_rows(rows: list[Row]) -> bool:
    """Whether the first field of each row is a distinct name or row number."""
    firsts = [row.cells[0].strip() for row in rows]
    plain = all(cell.isdigit() for cell in firsts) or not any(map(is_number, firsts))
    return plain and len(set(firsts)) == len(firsts) and len({len(row.cells) for row in rows}) == 1
