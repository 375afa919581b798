"""Which part of an axis to show."""

import math
from collections.abc import Iterable

import numpy as np

from ashwood.api import DateKind, Vector, date_text

type Range = tuple[float, float]
LARGEST = 1e150  # Beyond this, an axis cannot work out its ticks.


def on_axis(values: Vector, log: bool) -> Vector:
    """With NaN for whatever cannot be shown."""
    with np.errstate(all="ignore"):
        values = np.log10(values) if log else values
        if values.size and not -LARGEST < values.min() <= values.max() < LARGEST:
            return np.where(np.abs(values) < LARGEST, values, np.nan)
        return values


def extent(arrays: Iterable[Vector]) -> Range:
    ends = [(np.fmin.reduce(array, axis=None), np.fmax.reduce(array, axis=None)) for array in arrays if array.size]
    ends = [pair for pair in ends if pair[0] == pair[0]] or [(0.0, 1.0)]
    low, high = float(min(low for low, _ in ends)), float(max(high for _, high in ends))
    if high - low > 1e-11 * abs(high):
        return low, high
    room = 0.05 * abs(high) or 0.5
    return low - room, high + room


def padded(data: Range, share: float = 0.05) -> Range:
    room = share * (data[1] - data[0])
    return data[0] - room, data[1] + room


def steady(shown: Range | None, data: Range) -> Range:
    """For a plot that is changing: keep the axis while it fits, and otherwise leave room on the side that grew."""
    span = data[1] - data[0]
    if shown is None or span < 0.25 * (shown[1] - shown[0]):
        return padded(data, 0.1)
    low = shown[0] if data[0] >= shown[0] else data[0] - 0.7 * span
    return low, shown[1] if data[1] <= shown[1] else data[1] + 0.7 * span


def ticks(low: float, high: float, count: float, log: bool) -> tuple[float, list[float]]:
    """About `count` round values, and their spacing. On a log axis these are exponents."""
    if not 0 < (rough := (high - low) / count) < math.inf:
        return 1.0, []
    if log and 0.7 < high - low < 2.2:
        powers = range(math.floor(low), math.ceil(high))
        return 1.0, [
            value for power in powers for step in (1, 2, 5) if low <= (value := power + math.log10(step)) <= high
        ]
    unit = 10.0 ** math.floor(math.log10(rough))
    spacing = unit * next(step for step in (1, 2, 5, 10) if step * unit >= 0.65 * rough)
    spacing = max(spacing, 1.0) if log and high - low > 2 else spacing
    return spacing, [index * spacing for index in range(math.ceil(low / spacing), math.floor(high / spacing) + 1)]


SECONDS = (
    1,
    2,
    5,
    15,
    30,
    60,
    120,
    300,
    900,
    1800,
    3600,
    7200,
    10_800,
    21_600,
    43_200,
    86_400,
    172_800,
    604_800,
    1_209_600,
)


def date_ticks(low: float, high: float, count: float, kind: DateKind) -> dict[float, str]:
    """About `count` round moments, with their names. Empty where plain numbers of days must do."""
    rough = (high - low) / count
    if not (-1e6 < low < high < 1e6) or (kind == "time" and rough > 14):
        return {}
    if rough > 14:
        months = next((step for step in (1, 2, 3, 6) if step >= rough / 35), 0)
        unit, step = (
            ("M", months) if months else ("Y", max(round(ticks(low / 365.25, high / 365.25, count, False)[0]), 1))
        )
        first, last = np.array([low, high]).astype("datetime64[D]").astype(f"datetime64[{unit}]")
        moments = [
            each
            for each in np.append(np.arange(first, last), last)
            if (each.astype(int) + 1970 * (unit == "Y")) % step == 0
        ]
        found = {float(each.astype("datetime64[D]").astype(int)): str(each) for each in moments}
        return {day: name for day, name in found.items() if low <= day <= high}
    seconds = next(step for step in SECONDS if step >= rough * 86_400)
    counts = range(math.ceil(low * 86_400 / seconds), math.floor(high * 86_400 / seconds) + 1)
    names = {
        day: date_text(day, "time" if kind == "time" else "datetime") for day in (n * seconds / 86_400 for n in counts)
    }
    cut = " 00:00:00" if seconds >= 86_400 and kind != "time" else ":00" if seconds >= 60 else ""
    return {day: name.removesuffix(cut) for day, name in names.items()}
