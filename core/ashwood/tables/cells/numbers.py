"""Numbers as people write them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from ashwood.api import InputError

type Decimal = Literal["point", "comma"]

MISSING = frozenset(
    {
        "",
        "na",
        "n/a",
        "n.a.",
        "n.a",
        "nan",
        "-nan",
        "<na>",
        "#n/a",
        "#na",
        "#nv",
        "null",
        "\\n",
        ".",
        "-",
        "--",
        "–",
        "—",
        "?",
    }
)
# In a column of text these may be real categories.
MISSING_AMONG_NUMBERS = MISSING | {"none", "missing", "nd", "n.d.", "nil", "k.a.", "..", "...", "---"}
WORDS = {"Na", "Nan", "Null"}  # No program writes a missing value so. They are sodium, a name and a genotype.
TRUTH_VALUES = {"true": 1.0, "false": 0.0}
# Each word for no, with its word for yes. Spreadsheets write TRUE and FALSE in their own language.
TRUTH_WORDS = (
    *(("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t")),
    *(("nein", "ja"), ("falsch", "wahr"), ("non", "oui"), ("faux", "vrai"), ("no", "sí"), ("falso", "verdadero")),
)
TRUTH_OF_WORD = {word: float(value) for pair in TRUTH_WORDS for value, word in enumerate(pair)}
CURRENCIES = "$€£¥"

_SIGNS = str.maketrans({"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "’": " ", "'": " "})
_SIGNS |= {code: chr(code - 0xFEE0).lower() for code in range(0xFF01, 0xFF5F)}  # Full-width digits and marks.


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    lakhs = rf"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} ][0-9]{{3}})+|{lakhs})"
    return re.compile(rf"[-+]?(?:(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[ed][-+]?[0-9]+)?|inf|infinity)")


_PATTERNS: dict[Decimal, re.Pattern[str]] = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_ORDINARY = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?")  # Most cells, and quick to see.
_PLAINLY_POINT = re.compile(r"-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})")
_PLAIN = {"point": str.maketrans("d", "e", ", "), "comma": str.maketrans("d,", "e.", ". ")}


def _bare(cell: str) -> tuple[str, bool]:
    """The number without its trimmings, and whether it was a percentage."""
    text = cell.strip().lower().translate(_SIGNS).strip()
    if text.endswith("-") and text[:1].isdigit():  # As SAP and old ledgers write a negative.
        text = "-" + text[:-1]
    if text.startswith('="') and text.endswith('"'):
        text = text[2:-1]
    if text.startswith("(") and text.endswith(")") and not text[1:-1].isdigit():  # An accountant's negative.
        text = "-" + text[1:-1]
    sign = "-" if text.startswith("-") and text[1:2] in CURRENCIES else ""
    return sign + text.removeprefix(sign).removesuffix("%").strip(CURRENCIES + " "), text.endswith("%")


def to_number(cell: str, decimal: Decimal) -> float | None:
    """NaN for a missing value; None for text."""
    word = cell.strip().lower()
    if word in MISSING_AMONG_NUMBERS:
        return float("nan")
    text, percent = _bare(cell)
    if not _PATTERNS[decimal].fullmatch(text):
        return TRUTH_VALUES.get(word)
    text = text.translate(_PLAIN[decimal])
    if percent and "e" not in text and "i" not in text:
        return float(text + "e-2")  # Rounds once, so that 7.1% is exactly 0.071.
    return float(text) / (100 if percent else 1)


@lru_cache(2**14)  # Finding the layout asks about each of the first cells many times.
def is_number(cell: str) -> bool:
    if _ORDINARY.fullmatch(cell):
        return True
    text = _bare(cell)[0]
    return any(pattern.fullmatch(text) for pattern in _PATTERNS.values()) or text in TRUTH_VALUES


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING_AMONG_NUMBERS


def decimal_evidence(cells: Iterable[str]) -> tuple[set[Decimal], str | None]:
    """The marks that some cell proves to be decimal, and a cell such as 1,375 that could be read both ways."""
    proven: set[Decimal] = set()
    ambiguous = None
    for cell in cells:
        if _PLAINLY_POINT.fullmatch(cell):
            proven.add("point")
        elif "," in cell or "." in cell:
            text = cell.lower() if _ORDINARY.fullmatch(cell) else _bare(cell)[0]
            readings = {mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)}
            if len(readings) == 1:
                proven |= readings
            elif readings:
                ambiguous = ambiguous or cell.strip()
    return proven, ambiguous


def ambiguity(column: str, cell: str) -> InputError:
    digits = cell.replace(",", "").replace(".", "")
    return InputError(
        f"In column {column}, {cell} is ambiguous: it could mean {digits} or {cell.replace(',', '.')}. "
        "Choose the decimal mark (--decimal point or --decimal comma)."
    )
