"""Numbers such as -999, which by custom stand for a missing value. None is fitted until the user has settled it."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ashwood.api import MISSING_WHOLE, InputError, Table, TableStep, Vector, date_text, listing
from ashwood.tables.columns import floats

_NINES = [float("9" * whole + "." + "9" * part) for whole in range(1, 10) for part in range(4)]
_OTHERS = [
    float(digits) for n in range(3, 7) for digits in ("7" * n, "8" * n, "9" * (n - 1) + "7", "9" * (n - 1) + "8")
]
_FILLS = [-77, -88, -97, -98, -999.25, -32767, -32768, -2147483648, 9.96921e36, 1e20, 1e30, -1e30, -3.4028235e38]
CUSTOMARY = np.array([*_NINES, *_OTHERS, *np.negative([*_NINES, *_OTHERS]), *_FILLS])
CUSTOMARY = CUSTOMARY[(CUSTOMARY <= 9) | (CUSTOMARY >= 99)]  # 9.99 is a price.
COMPANIONS = np.array([-8.0, -7.0, 77.0, 88.0, 97.0, 98.0])  # Codes only beside one of those.
NO_DATES = np.array(
    ["0001-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "9999-01-01", "9999-12-31"], "datetime64[D]"
).astype(float)
FEW = 5
KEEP_ALL = TableStep("missing-code", "none")

type Suspects = dict[str, tuple[float, ...]]
_known: WeakKeyDictionary[Table, Suspects] = WeakKeyDictionary()


class DateCode(float):
    def __repr__(self) -> str:
        return date_text(self, "date")


class UnsettledCodesError(InputError):
    def __init__(self, message: str, suspects: Suspects | None = None) -> None:
        super().__init__(message)
        self.suspects = suspects or {}


def matches(values: Vector, code: float) -> NDArray[np.bool_]:
    """Also where a file held the code in single precision."""
    with np.errstate(over="ignore"):
        single = float(np.float32(code))
    found: NDArray[np.bool_] = values == code
    return found | (values == single) if code % 1 or abs(code) > 2**53 else found


def _among(values: Vector, codes: Vector) -> NDArray[np.bool_]:
    return np.isin(values, np.r_[codes, codes.astype(np.float32)])


def is_customary(number: float | None) -> bool:
    return number in CUSTOMARY or number in COMPANIONS


def _stand_apart(codes: Vector, rest: Vector, rows: int) -> bool:
    """`codes` lie at one end of a column. `rest` are its other distinct values, in order, which fill so many rows."""
    if (codes < 0).all() and not (rest < 0).any():
        return True
    if np.abs(codes).max() < 100 and codes[0] > 0 and rows < FEW:  # Among a few rows, a 99 may well be the largest.
        return False
    if not len(rest):
        return True
    if codes[0] == 9 and len(codes) == 1:  # Only after a short scale: 0 to 2, or 1 to 5.
        return 1 < len(rest) <= (5 if rest[0] else 3) and rest[0] in (0, 1) and bool((np.diff(rest) == 1).all())
    gap = rest[0] - codes.max() if codes[0] < rest[0] else codes.min() - rest[-1]
    return bool(gap >= rest[-1] - rest[0] and gap > 2)


def codes_in(values: Vector) -> tuple[float, ...]:
    """Each is at an end of the column, and is its only negative value or lies beyond the rest by their whole range."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    customary = _among(distinct, CUSTOMARY)
    possible = customary | _among(distinct, COMPANIONS)
    below, above = (
        int(np.append(run, False).argmin()) for run in (possible & (distinct < 0), (possible & (distinct > 0))[::-1])
    )
    # There may be several at each end, which hide each other.
    for low, high in sorted(np.ndindex(below + 1, above + 1), key=sum, reverse=True):
        ends = [end for end in (slice(0, low), slice(len(distinct) - high, len(distinct))) if end.start < end.stop]
        rest = slice(low, len(distinct) - high)
        if all(
            customary[end].any() and _stand_apart(distinct[end], distinct[rest], int(counts[rest].sum()))
            for end in ends
        ):
            return tuple(float(f"{code:.7g}") if code % 1 else float(code) for end in ends for code in distinct[end])
    return ()


def _has_a_code_at_an_end(block: NDArray[Any]) -> NDArray[np.bool_]:
    if block.dtype == np.float64:
        ends = np.array([np.fmin.reduce(block), np.fmax.reduce(block)])
    else:
        ends = np.array([block.min(axis=0), block.max(axis=0)], np.float64)
        for slot in np.flatnonzero(ends[0] == MISSING_WHOLE):  # As a byte without a sign, a gap is then the largest.
            ends[0, slot] = int((block[:, slot] + np.int8(126)).view(np.uint8).min()) - 126
    found = np.abs(ends) >= np.abs(COMPANIONS).min()  # That settles most columns.
    if found.any():
        found[found] = _among(ends[found], np.r_[CUSTOMARY, COMPANIONS])
    return np.asarray(found.any(axis=0))


def _placeholders(days: Vector) -> tuple[float, ...]:
    """The dates that databases and spreadsheets write for none."""
    ends = [end for end in (np.fmin.reduce(days), np.fmax.reduce(days)) if end in NO_DATES]
    rest = days[np.isfinite(days) & ~np.isin(days, ends)] if ends else days[:0]
    apart = (end for end in ends if len(rest) and max(rest.min() - end, end - rest.max()) > max(np.ptp(rest), 3650))
    return tuple(map(DateCode, apart))


def _search(table: Table, names: Sequence[str]) -> Suspects:
    if len(names) <= FEW:
        likely = [name for name in names if _has_a_code_at_an_end(table.stored(name)[:, None])[0]]
    else:
        positions = np.fromiter(map(table.positions.__getitem__, names), np.int64, len(names))
        owners, slots, likely = table.places[0][positions], table.places[1][positions], []
        for owner in np.unique(owners):
            own = np.flatnonzero(owners == owner)
            likely += [names[index] for index in own[_has_a_code_at_an_end(table.blocks[owner])[slots[own]]]]
    found: Suspects = dict.fromkeys(names, ()) | {name: codes_in(floats(table, name)) for name in likely}
    for name in found.keys() & table.doubted_codes:
        present = (code for code in table.doubted_codes[name] if (floats(table, name) == code).any())
        found[name] = tuple(sorted({*found[name], *present}))
    return found | {name: _placeholders(floats(table, name)) for name in found.keys() & table.dates}


def suspected_codes(table: Table, names: Sequence[str]) -> Suspects:
    """For those of these columns that have any."""
    if KEEP_ALL in table.steps:
        return {}
    if table not in _known:
        exempt = (*table.levels, *table.settled, *(table.genome.names if table.genome else ()))
        _known[table] = dict.fromkeys(exempt, ())
    known = _known[table]
    known |= _search(table, [name for name in names if name not in known])
    return {name: known[name] for name in names if known[name]}


def columns_holding(table: Table, code: float) -> list[str]:
    """Of those that hold plain numbers."""
    found = [
        matches(block, code).any(axis=0)
        if block.dtype == np.float64 or (block.dtype == np.int8 and code != MISSING_WHOLE)
        else np.zeros(block.shape[1], bool)
        for block in table.blocks
    ]
    names = (table.names[index] for index in np.flatnonzero(np.concatenate(found)[table.order]))
    return [name for name in names if name not in table.dates]


def code_text(code: float) -> str:
    return repr(code).removesuffix(".0")


def in_words(suspects: Suspects) -> str:
    places = [f"{' and '.join(map(code_text, codes))} in {name}" for name, codes in suspects.items()]
    several = sum(map(len, suspects.values())) > 1
    return f"{listing(places)} {'look like codes' if several else 'looks like a code'} for a missing value."


def unsettled(suspects: Suspects) -> UnsettledCodesError:
    codes = list(dict.fromkeys(code for own in suspects.values() for code in own))
    flags = " ".join(f"--missing-code {code_text(code)}" for code in codes[:6])
    advice = f"Say so ({flags}), or keep the numbers (--missing-code none)."
    return UnsettledCodesError(f"{in_words(suspects)} {advice}", suspects)


def refuse_codes(table: Table, names: Sequence[str]) -> None:
    if suspects := suspected_codes(table, names):
        raise unsettled(suspects)
