"""Finds the names of the columns, and the rows of units or labels below them. No row of data may pass for either."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ashwood.api import ImportSettings, InputError, listing
from ashwood.tables.cells.numbers import WORDS, is_missing, is_number
from ashwood.tables.text.rows import SAMPLE_ROWS, Row

# A reading that is no number, and no unit.
CENSORED = re.compile(r"\s*([<>≤≥]=?\s*([\d.,]|(?i:[ul]?lo[dq]|[dq]l))|#\S+[!?]|(?i:b[dq]l|l?lo[dq])\b)")
YEAR = re.compile(r"\s*(18|19|20|21)\d\d\s*")
UNIT = re.compile(
    r"[\[(].*[\])]|.*[/°%^²³·].*|[-–1]?|[kMGTcdmµμunp]?(m|g|s|A|V|W|J|N|Pa|Hz|K|L|l|mol|eV|pc|M|T|Ω|ohm|bar|Jy)[23]?"
    r"|(?i:units?|years?|yrs?|days?|h|hours?|min|sec|deg|rad|mmhg|counts?|a\.?u\.?|ppm|psi|lbs?|in|ft|mag|usd|eur|text)"
)


DATE = re.compile(r"\d[-/.]\d+[-/.]\d|\d:\d\d")
ID_NAME = re.compile(r"(?i)(\w+[ _.])?(id|name)|sample|subject|gene")
RULE = re.compile(r"\s*:?(-+|=+):?\s*")
QUALTRICS_ID = re.compile(r"""\{["']ImportId["']:""")


class Header(NamedTuple):
    names: Row | None
    units: list[str]
    descriptions: list[str]
    data: list[Row]  # The first rows.
    first_line: int  # After the header.
    notes: list[str]


def _names_its_column(cell: str, column: Sequence[str]) -> bool:
    """Whether it is of another kind than all the cells below it."""
    others = [other for other in column if not is_missing(other)]
    if not others or (is_missing(cell) and cell not in WORDS):
        return False
    if is_number(cell):
        return len(others) > 3 and not any(map(is_number, others))
    is_over_dates = not DATE.search(cell) and all(map(DATE.search, others))
    return is_over_dates or all(map(is_number, others)) or bool(ID_NAME.fullmatch(cell.strip()))


def _is_header(row: Row, below: list[Row]) -> bool:
    """For a row that has numbers in it: names such as wavelengths or years follow a name that is not a number."""
    columns = list(zip(*(other.sample for other in below[:SAMPLE_ROWS]), strict=False))
    pairs = [(cell, column) for cell, column in zip(row.sample, columns, strict=False)]
    is_named = any(_names_its_column(cell, column) for cell, column in pairs)
    labels = [cell.strip() for cell in row.sample if is_number(cell)]
    years = (
        len(labels) > 1
        and all(map(YEAR.fullmatch, labels))
        and not any(all(map(YEAR.fullmatch, column)) for _, column in pairs)
    )
    counting = len(labels) > 2 and labels == [str(index) for index in range(len(labels))]
    return len(set(labels)) == len(labels) and (is_named or counting or years)


def _unit_like(lower: Row, upper: Row) -> bool:
    cells = [cell.strip() for cell in lower.sample[: upper.used]]
    if len(set(cells)) < len(cells) or _mostly_units(cells):
        return True
    sentence = any(len(cell.split()) > 2 or cell.rstrip().endswith(":") for cell in upper.sample)
    return not sentence and lower.line == upper.line + 1


def _numeric_places(body: list[Row]) -> list[int]:
    return sorted({index for row in body[:8] for index, cell in enumerate(row.sample) if is_number(cell)})


def _words_among_numbers(row: Row, numeric: list[int]) -> list[str]:
    """Its cells that are no readings, in the columns that hold numbers."""
    cells = [row.cells[index].strip() for index in numeric if index < len(row.cells)]
    return [
        cell for cell in cells if cell in WORDS or not (is_missing(cell) or is_number(cell) or CENSORED.match(cell))
    ]


def _resembles(row: Row, body: list[Row]) -> bool:
    """Whether it has an ID or a category such as the rows of data have."""

    def shape(cell: str) -> str:
        return re.sub(r"\d+", "9", cell.strip())

    known = {(index, shape(cell)) for other in body[:SAMPLE_ROWS] for index, cell in enumerate(other.sample)}
    return any((index, shape(cell)) in known for index, cell in enumerate(row.sample) if not is_missing(cell))


def _start_of_data(plain: list[Row], first: int, width: int) -> int:
    """Above the first run of numbers there may be rows with gaps, or with a stray word."""
    body, numeric, start = plain[first:], _numeric_places(plain[first:]), first
    for index in reversed(range(first)):
        row = plain[index]
        has_names = bool(_words_among_numbers(row, numeric) or ID_NAME.fullmatch(row.cells[0].strip()))
        if len(row.cells) < width or (has_names and not _resembles(row, body)):
            return index + 1 if has_names and row.used >= max(width - 1, min(width, 2)) else start
        if has_names and not index:  # It can only be the header.
            return index + 1
        if start == index + 1 and not has_names and (row.used > 1 or width == 1 or _resembles(row, body)):
            start = index
    return start


def _find_names(rows: list[Row], separator: str, settings: ImportSettings) -> tuple[Row | None, list[Row]]:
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

    has_numbers = any(row.has_numbers for row in plain)
    starts = (index for index, row in enumerate(plain) if full(row) and (row.has_numbers or not has_numbers))
    # The data begin where full rows of numbers follow one another.
    first = next(
        (index for index in starts if plain[index + 1 : index + 2] == [] or plain[index + 1].has_numbers), None
    )
    if first is None or not has_numbers:
        wide = [row for row in plain if full(row)] or plain
        return (None, wide) if settings.header_row == 0 or not wide else (wide[0], plain[plain.index(wide[0]) + 1 :])
    if settings.header_row == 0:
        return None, plain[_start_of_data(plain, first, width) :]
    if (closing := _closing_row(plain[:first])) is not None:
        two_rows = (
            closing > 1 and len(plain[closing - 2].cells) == len(plain[closing - 1].cells) and full(plain[closing - 2])
        )
        index = closing - 2 if two_rows else closing - 1
        return plain[index], plain[index + 1 :]
    if not _is_header(plain[first], plain[first + 1 :]) or (first and full(plain[first - 1])):
        first = _start_of_data(plain, first, width)
    if _is_header(plain[first], plain[first + 1 :]) and not (first and full(plain[first - 1])):
        return plain[first], plain[first + 1 :]
    above = [index for index in range(first) if full(plain[index]) and not all(map(is_missing, plain[index].sample))]
    if above and (first - above[-1] <= 3 or all(row.has_numbers for row in plain[above[-1] + 1 : first])):
        last = above[-1]
        two_rows = last - 1 in above and plain[last - 1].used >= plain[last].used and settings.units_row is not False
        # Of two full lines of text, the upper is the header only if the lower reads as units.
        upper = plain[last - 1].sample
        distinct = two_rows and len(set(upper)) >= len(upper) - 1 and not plain[last - 1].has_numbers
        index = last - 1 if distinct and (settings.units_row or _unit_like(plain[last], plain[last - 1])) else last
        return plain[index], plain[index + 1 :]
    if first and plain[first - 1].line == plain[first].line - 1 and plain[first - 1].used > 1 and separator != " ":
        return plain[first - 1], plain[first:]  # Too narrow: the reading will say which line is ragged.
    comments = [row for row in rows if row.is_comment and row.line < plain[first].line]
    if comments:  # As NumPy's savetxt writes a header.
        cells = [re.sub(r"^\s*(#+|//|%)\s*", "", comments[-1].cells[0]), *comments[-1].cells[1:]]
        named = Row(comments[-1].line, cells if cells[0] or separator != " " else cells[1:])
        if named.used == width and not named.has_numbers:
            return named, plain[first:]
    return None, plain[first:]


def _has_qualtrics_ids(row: Row) -> bool:
    return any(map(QUALTRICS_ID.match, row.sample))


def _closes_the_header(row: Row) -> bool:
    """A rule of dashes, or the line of ids in an export from Qualtrics."""
    rules = [cell.strip() for cell in row.sample if RULE.fullmatch(cell)]
    others = [cell for cell in row.sample if cell.strip() and not RULE.fullmatch(cell)]
    # A first cell with other text is an ID, and then the dashes are gaps.
    is_rule = (
        len(rules) > len(others) and max(map(len, rules)) > 2 and row.cells[0] not in others and not row.has_numbers
    )
    return is_rule or _has_qualtrics_ids(row)


def _closing_row(above: list[Row]) -> int | None:
    """Among the rows above the first numbers."""
    for index in reversed(range(1, len(above))):
        row, before = above[index], above[index - 1]
        if _closes_the_header(row) and 1 < row.used <= len(before.cells) and not _closes_the_header(before):
            return index
    return None


def _is_about_columns(row: Row, below: list[Row]) -> bool:
    """Whether the row under the names holds units or labels: words where others have numbers, and no ID."""
    numeric = _numeric_places(below)
    cells = [row.cells[index].strip() for index in numeric if index < len(row.cells)]
    words = [cell for cell in cells if not is_missing(cell) and cell != "1"]
    if not words:
        return False
    if any(is_number(word) or CENSORED.match(word) for word in words):
        return False
    others = [cell.strip() for index, cell in enumerate(row.sample) if index not in numeric and not is_missing(cell)]
    return not _resembles(row, below) and (_mostly_units(words) or _mostly_units(others))


def _mostly_units(cells: list[str]) -> bool:
    return 2 * sum(bool(UNIT.fullmatch(cell.strip())) for cell in cells) >= len(cells)


def _spells_out(row: Row, names: Row, below: list[Row]) -> bool:
    """As Start Date does StartDate."""
    same = [
        re.sub(r"[\W_]", "", a).lower() == re.sub(r"[\W_]", "", b).lower()
        for a, b in zip(row.sample, names.sample, strict=False)
        if b
    ]
    return any(same) and not _resembles(row, below) and row.sample != names.sample and not row.has_numbers


def _under_the_names(names: Row, below: list[Row], has_units: bool | None) -> tuple[int, list[str], bool]:
    """How many rows there belong to the header, the cells that describe the columns, and whether those are labels."""
    if not below or _closes_the_header(below[0]):
        return len(below[:1]), [], False
    row, is_closed = below[0], len(below) > 1 and _closes_the_header(below[1])
    is_labels = _spells_out(row, names, below[1:]) or (is_closed and _has_qualtrics_ids(below[1]))
    if has_units is None:
        has_units = len(below) > 1 and len(row.cells) > 1 and (is_labels or _is_about_columns(row, below[1:9]))
    if is_closed and (is_labels or not row.has_numbers):
        return 2, row.cells, is_labels
    return (
        (1, row.cells, is_labels or any(len(cell.split()) > 3 for cell in row.cells)) if has_units else (0, [], False)
    )


def find_header(rows: list[Row], separator: str, settings: ImportSettings) -> Header:
    names, below = _find_names(rows, separator, settings)
    if names is None:
        return Header(None, [], [], below, below[0].line if below else 1, _about_rows_above(rows, below))
    count, about, is_labels = _under_the_names(names, below, settings.units_row)
    last = [names, *below][count]
    notes = _about_rows_above([row for row in rows if row.line < names.line], below[count:])
    if about and count == 1 and settings.units_row is None and not _mostly_units(about):
        kind = "labels" if is_labels else "units"
        notes.append(f"Line {below[0].line} was taken for the columns' {kind}. If it is data, use --units-row no.")
    units, descriptions = ([], about) if is_labels else (about, [])
    return Header(names, units, descriptions, below[count:], last.line + last.lines, notes)


def _about_rows_above(rows: list[Row], data: list[Row]) -> list[str]:
    """Titles go without saying. Lines that have the shape of the data do not."""
    above = [row for row in rows if data and row.line < data[0].line and not row.is_comment]
    lines = [row.line for row in above if row.has_numbers and row.used > 1 and len(row.cells) >= data[0].used]
    if not lines:
        return []
    return [f"Passed over line{'s' if len(lines) > 1 else ''} {listing(lines)}, above the table (see --header-row)."]
