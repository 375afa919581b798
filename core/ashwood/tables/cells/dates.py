"""Dates and times as people write them. They become days since 1970-01-01, or since midnight."""

import datetime
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute
from numpy.typing import NDArray

from ashwood.api import DateKind, Vector
from ashwood.tables.cells.numbers import is_missing

ORDERS = ("day-first", "month-first", "year-first")
MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
LAST_YEAR = 2040  # That two digits can mean.
EPOCH = datetime.date(1970, 1, 1).toordinal()

WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
IN_DIGITS = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
MONTH_ALONE = re.compile(r"(?P<year>\d{4})-(?P<month>\d\d)")
_DAY, _MONTH, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})", r"(?P<year>\d{4}|\d\d)"
WITH_A_NAME = [
    re.compile(pattern)
    for pattern in (
        rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}",
        rf"{_MONTH}[-/. ]+{_DAY}[-/, ]+{_YEAR}",
        rf"(?P<year>\d{{4}})[-/. ]*{_MONTH}[-/. ]*{_DAY}",
        rf"{_MONTH}[-/., ]+(?P<year>\d{{4}})",
    )
]
CLOCK = re.compile(
    r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)? ?(?:z|utc|gmt)? ?(?:([-+])(\d\d):?(\d\d)?)?"
)
BEFORE_THE_CLOCK = r"^(.*?\d)[ t:,]+(\d{1,2}:\d\d.*)$"


class Dates(NamedTuple):
    """For each order that the text could have, a value for each level. NaN is a level that is no date."""

    readings: dict[str, Vector]
    kind: DateKind
    has_short_years: bool = False


def _days(year: str, month: int, day: str) -> float:
    full = int(year) if len(year) == 4 else LAST_YEAR - (LAST_YEAR - int(year)) % 100
    try:
        return datetime.date(full, month, int(day)).toordinal() - EPOCH if len(year) in (2, 4) else np.nan
    except ValueError:
        return np.nan


def _day(text: str, order: str) -> float:
    text = WEEKDAY.sub("", text)
    if match := IN_DIGITS.fullmatch(text):
        first, mark, second, third = match.groups()
        if len(first) == 4 or order == "year-first":
            return _days(first, int(second), third)
        if mark == "." and len(third) == 2 and len(first + second) < 4:  # As 1.2.10 is a version.
            return np.nan
        return _days(third, int(second), first) if order == "day-first" else _days(third, int(first), second)
    if match := MONTH_ALONE.fullmatch(text):
        return _days(match["year"], int(match["month"]), "1")
    if match := next(filter(None, (pattern.fullmatch(text) for pattern in WITH_A_NAME)), None):
        month = next((number for number, name in enumerate(MONTHS, 1) if name.startswith(match["month"])), 0)
        return _days(match["year"], month, match.groupdict().get("day", "1"))
    return np.nan


def _clock(text: str, most_hours: float = 24) -> float:
    if not (match := CLOCK.fullmatch(text)):
        return np.nan if text else 0.0
    hour, minute, second, half, sign, zone_hours, zone_minutes = match.groups()
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    if int(hour) > (12 if half else most_hours):
        return np.nan
    zone = (60 * int(zone_hours) + int(zone_minutes or 0)) * (1 if sign == "+" else -1) if sign else 0
    return (60 * (60 * hours + int(minute) - zone) + float((second or "0").replace(",", "."))) / 86400


def _each(texts: Any, read: Callable[[str], float]) -> Vector:
    """A million moments have few days and few times of day, so each of those is read once."""
    encoded = pyarrow.compute.dictionary_encode(texts)
    found: Vector = np.array(list(map(read, encoded.dictionary.to_pylist())), np.float64)[encoded.indices.to_numpy()]
    return found


def days_of(moments: NDArray[Any]) -> Vector:
    """From NumPy's datetime64 or timedelta64."""
    ticks_a_day = np.timedelta64(1, "D") / np.timedelta64(1, np.datetime_data(moments.dtype)[0])  # type: ignore[call-overload]
    days: Vector = moments.view(np.int64) / ticks_a_day
    days[np.isnat(moments)] = np.nan
    return days


def kind_of_days(days: Vector) -> DateKind:
    return "datetime" if (np.floor(days) < days).any() else "date"


def _times(levels: list[str]) -> Dates | None:
    """Without seconds, 1:10 beside 1:20 may be a dilution and 50:50 a ratio."""
    if any(level[:1] in "+-" and ":" in level for level in levels):  # Declinations.
        return None
    if all(level.count(":") == 2 for level in levels if not is_missing(level)):
        return Dates({"": np.array([_clock(level or "?", np.inf) for level in levels])}, "time")
    values = np.array([_clock(level or "?") for level in levels])
    is_ratio = all(level.startswith("1:") and level[-1].isdigit() for level in levels if not is_missing(level))
    all_read = all(is_missing(levels[index]) for index in np.flatnonzero(np.isnan(values)))
    return Dates({"": values}, "time") if all_read and not is_ratio else None


def _days_and_clocks(texts: Any, is_simple: bool) -> tuple[Any, Vector]:
    """The text of each date, and its time as a share of a day."""
    compute = pyarrow.compute
    if is_simple:  # Most have one space, and then a time that Arrow can read.
        parts = compute.split_pattern(texts, " ")
        with suppress(pyarrow.ArrowInvalid):
            if compute.max(compute.list_value_length(parts)).as_py() == 2:
                clocks = compute.utf8_replace_slice(compute.list_element(parts, 1), 0, 0, "1970-01-01 ")
                days = compute.utf8_lower(compute.list_element(parts, 0))
                return days, days_of(clocks.cast(pyarrow.timestamp("us")).to_numpy())
    texts = compute.utf8_lower(compute.utf8_trim_whitespace(texts))
    parts = compute.extract_regex(texts, r"(?s)^(?P<day>.*?)(?:[ t:,]+(?P<clock>\d{1,2}:\d\d.*))?$")
    return parts.field("day"), _each(parts.field("clock"), _clock)


def read_dates(levels: list[str]) -> Dates | None:
    """None unless most of the levels look like dates, or like times."""
    sample = [level.strip().lower() for level in levels[:: len(levels) // 40 + 1] if not is_missing(level)]
    if not sample:
        return None
    if 2 * sum(bool(CLOCK.fullmatch(level)) for level in sample) > len(sample):
        return _times([level.strip().lower() for level in levels])
    days = [re.sub(BEFORE_THE_CLOCK, r"\1", level[:60]) for level in sample]
    if 2 * sum(any(_day(day, order) > -np.inf for order in ORDERS) for day in days) < len(sample):
        return None
    texts = pyarrow.array(levels, pyarrow.large_string())
    with suppress(pyarrow.ArrowInvalid):  # Nearly all are in ISO 8601, which this reads a hundred times as fast.
        texts[:1].cast(pyarrow.timestamp("us"))  # To fail is slow, so one is tried first.
        values = days_of(texts.cast(pyarrow.timestamp("us")).to_numpy())
        return Dates({"": values}, kind_of_days(values))
    dates, clocks = _days_and_clocks(texts, is_simple=not any(" " in day for day in days))
    distinct = pyarrow.compute.unique(dates).to_pylist()
    in_digits = [
        match for day in distinct if (match := IN_DIGITS.fullmatch(WEEKDAY.sub("", day))) and len(match[1]) < 4
    ]
    has_short_years = not all(re.search(r"\d{4}", day) for day in days)
    orders = ORDERS[: 3 if has_short_years else 2] if in_digits else ("",)
    readings = {order: _each(dates, lambda day, order=order: _day(day, order)) + clocks for order in orders}  # type: ignore[misc]
    if all(map(MONTH_ALONE.fullmatch, days)) and any(
        not is_missing(levels[index]) for index in np.flatnonzero(np.isnan(readings[orders[0]]))
    ):
        return None  # Seasons, such as 2012-13.
    return Dates(readings, "datetime" if (clocks > 0).any() or (clocks < 0).any() else "date", has_short_years)


def likely_orders(dates: Dates) -> list[str]:
    """Those that read the most levels, and differ in what they give."""
    counts = {order: np.count_nonzero(~np.isnan(values)) for order, values in dates.readings.items()}
    best: list[str] = []
    for order in (order for order in counts if counts[order] == max(counts.values())):
        values = dates.readings[order]
        if any(np.array_equal(values, dates.readings[other], equal_nan=True) for other in best):
            continue
        # 17/01/26 could be in 2017, but few write so. It is a rival only if it brings the dates closer together.
        spans = [np.nanmax(each) - np.nanmin(each) for each in (values, *(dates.readings[other] for other in best))]
        if order != "year-first" or not best or spans[0] < min(spans[1:]):
            best.append(order)
    return best


def day_of(text: str) -> float:
    """One date or time that can be read in only one way, or else NaN."""
    dates = read_dates([text])
    return float(dates.readings[""][0]) if dates and "" in dates.readings else np.nan
