"""Dates, times and durations as whole counts of microseconds or nanoseconds."""

from dataclasses import replace

import numpy as np

from gputree.core.inputs import NULLABLE_INT64
from gputree.tables.column import Column, first_row
from gputree.tables.numbers import MISSING_INT64
from gputree.tables.schema import Kind

_FINER_THAN_MICROSECONDS = ("ns", "ps", "fs", "as")
_CALENDAR_UNITS = ("Y", "M", "W", "D")


def temporal_column(
    values: np.ndarray, place: str, kind: Kind | None = None, time_zone: str | None = None
) -> Column:
    """From datetime64 or timedelta64 values of any unit."""
    unit, _ = np.datetime_data(values.dtype)
    letter = values.dtype.kind
    if letter == "m" and unit in ("Y", "M"):
        raise TypeError(f"{place} counts months or years, which vary in length. Give it in days.")
    if kind is None:
        kind = "duration" if letter == "m" else "date" if unit in _CALENDAR_UNITS else "datetime"
    if unit in _FINER_THAN_MICROSECONDS:
        counts = np.require(values, f"{letter}8[ns]", "A").view(NULLABLE_INT64)
        return Column(kind, counts, unit="ns", time_zone=time_zone)
    values = np.require(values, values.dtype.newbyteorder("="), "A")
    if unit not in ("us", "generic"):
        largest = np.array(2**63 - 1, f"{letter}8[us]").astype(values.dtype).astype(np.int64)
        _refuse_beyond(values.view(np.int64), int(largest), place, "microseconds")
    counts = values.astype(f"{letter}8[us]", copy=False).view(NULLABLE_INT64)
    return Column(kind, counts, unit="us", time_zone=time_zone)


def in_coarsest_unit(column: Column, place: str) -> Column:
    """Microseconds unless a value needs more, so that the library's choice of unit is lost."""
    counts = column.values.view(np.int64)
    if column.unit == "us" or ((counts % 1000 != 0) & (counts != MISSING_INT64)).any():
        return column
    return replace(column, values=counts_in(column, "us", place), unit="us")


def counts_in(column: Column, unit: str | None, place: str) -> np.ndarray:
    if column.unit == unit:
        return column.values
    counts = column.values.view(np.int64)
    if unit == "ns":
        _refuse_beyond(counts, (2**63 - 1) // 1000, place, "nanoseconds, the unit it had at fit")
    converted = counts * 1000 if unit == "ns" else counts // 1000
    return np.where(counts == MISSING_INT64, MISSING_INT64, converted).view(NULLABLE_INT64)


def _refuse_beyond(counts: np.ndarray, largest: int, place: str, unit: str) -> None:
    if not len(counts) or (-largest <= counts.min() and counts.max() <= largest):
        return
    beyond = (counts > largest) | ((counts < -largest) & (counts != MISSING_INT64))
    if beyond.any():
        raise ValueError(
            f"{place} has a value (row index {first_row(beyond)}) that is too large to count in "
            f"{unit}. Correct it or mark it as missing."
        )
