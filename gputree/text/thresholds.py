"""The shortest threshold that divides a node's training rows as the exact one does."""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import NamedTuple

import numpy as np

from gputree.core.splits import exact_value
from gputree.tables.schema import Feature
from gputree.text.values import (
    SECONDS_PER_DAY,
    TICKS_PER_SECOND,
    decimal_text,
    time_text,
    utc_offset,
)

# float64 needs at most 17 digits, and a 64-bit integer 20.
_ROUNDINGS = [
    (Context(digits, ROUND_FLOOR), Context(digits, ROUND_CEILING)) for digits in range(1, 21)
]
_NARROW_FLOATS = ("float32", "float16")
_ROUND_SECONDS = (SECONDS_PER_DAY, 3600, 600, 60, 10)


class Bound(NamedTuple):
    """A printed threshold. `text` reads back as exactly `value`."""

    value: float | int
    text: str


def printed_threshold(feature: Feature, split: np.void, also: float | None = None) -> Bound:
    """Of the shortest values in low < value <= high, the nearest to the exact threshold.

    `also` is one more value of the feature that must stay on its side.
    """
    low, exact, high = (exact_value(split, name) for name in ("low", "threshold", "high"))
    if also is not None:
        low, high = (max(low, also), high) if also < exact else (low, min(high, also))
    if math.isinf(exact):
        return Bound(exact, str(exact))
    if feature.unit:
        return _round_time(feature, low, math.ceil(exact), high)
    whole = feature.dtype.startswith(("int", "uint")) or int in (type(low), type(high))
    if -math.inf < low < 0 <= high:
        return Bound(0, "0")
    for decimal in _shortest_first(Decimal(exact)):
        if whole and decimal == int(decimal):
            bound = Bound(int(decimal), str(int(decimal)))
        else:
            bound = Bound(float(decimal), decimal_text(decimal))
        if low < bound.value <= high and low < _narrowed(feature, bound.value, high):
            return bound
    return Bound(exact, str(exact))


def _shortest_first(exact: Decimal) -> Iterator[Decimal]:
    """An interval around `exact` that holds any number of n digits holds one of these two."""
    for floor, ceiling in _ROUNDINGS:
        below, above = floor.plus(exact), ceiling.plus(exact)
        yield from (below, above) if exact - below < above - exact else (above, below)


def _narrowed(feature: Feature, value: float, high: float) -> float:
    """NumPy and pandas compare a float32 column in float32, where 0.7 equals a stored 0.7."""
    if feature.dtype not in _NARROW_FLOATS or value == high:
        return value
    with np.errstate(over="ignore"):
        return float(np.array(value, feature.dtype))


def _round_time(feature: Feature, low: float, exact: int, high: float) -> Bound:
    """Rounded on the feature's own clock."""
    per_second = TICKS_PER_SECOND[feature.unit or "us"]
    offset = utc_offset(feature, exact)
    shift = offset * per_second
    for around in _round_times(exact + shift, per_second, feature.kind.startswith("date")):
        for ticks in sorted((end - shift for end in around), key=lambda end: abs(end - exact)):
            if low < ticks <= high:
                return Bound(ticks, time_text(feature, ticks, offset))
    return Bound(exact, time_text(feature, exact, offset))


def _round_times(ticks: int, per_second: int, on_calendar: bool) -> Iterator[list[int]]:
    """The whole years after and before a time, then the months, days, hours and so on."""
    per_day = SECONDS_PER_DAY * per_second
    for unit in ("Y", "M") if on_calendar else ():
        start = np.array(ticks // per_day, "M8[D]").astype(f"M8[{unit}]")
        days = (start + np.array([1, 0], f"m8[{unit}]")).astype("M8[D]")
        yield [day * per_day for day in days.astype(np.int64).tolist()]
    fractions = [10**power for power in reversed(range(len(str(per_second))))]
    for step in [seconds * per_second for seconds in _ROUND_SECONDS] + fractions:
        yield [ticks - ticks % step + step, ticks - ticks % step]
