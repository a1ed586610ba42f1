"""Columns of Python objects, whose type has to be found from the values."""

import datetime as dt
from collections.abc import Iterable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from gputree.tables.column import Column, first_row
from gputree.tables.numbers import LARGEST_SAFE_INTEGER, number_column
from gputree.tables.schema import Label
from gputree.tables.temporal import temporal_column

# Known by name, so that pandas need not be imported.
_MISSING_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")

# The first match counts: a bool is also a number, and a datetime also a date.
_FAMILIES: dict[str, Any] = {
    "text": str | bytes,
    "booleans": bool | np.bool_,
    "durations": dt.timedelta | np.timedelta64,
    "numbers": Real | Decimal,
    "datetimes": dt.datetime | np.datetime64,
    "dates": dt.date,
    "times": dt.time,
}


def object_column(values: np.ndarray, place: str) -> Column:
    items = values.tolist()
    family_of = {cls: _family(cls) for cls in set(map(type, items))}
    if "other" in family_of.values():
        row = next(row for row, item in enumerate(items) if family_of[type(item)] == "other")
        raise TypeError(
            f"{place} holds a {type(items[row]).__name__} (row index {row}), but each cell of "
            "the argument must be a string, a number, a boolean, a date or a time."
        )
    if "text" in family_of.values():
        distinct = dict.fromkeys(items)
        _one_family((item for item in distinct if not is_missing(item)), items, place)
        return _labelled(items, distinct)
    present = [item for item in items if not is_missing(item)]
    if not present:
        return Column.blank(len(items))
    family = _one_family(present, items, place)
    if family == "booleans":
        return _labelled(items, dict.fromkeys(items))
    missing = np.fromiter(map(is_missing, items), bool, len(items))
    if family == "numbers":
        return number_column(_spread(_numbers(present, place), missing, 0), place, missing)
    return _temporal(present, family, missing, place)


def is_missing(item: Any) -> bool:
    return type(item).__name__ in _MISSING_TYPES or item != item


def label_of(item: Any) -> Label | None:
    """A label as a plain Python value; None for a missing one. Whole floats become ints."""
    if type(item) is str:
        return item
    if is_missing(item):
        return None
    family = _family(type(item))
    if family == "booleans":
        return bool(item)
    if family == "numbers":
        return int(item) if abs(item) < np.inf and item == int(item) else float(item)
    return item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item)


def labels_of(items: list[Any]) -> list[Label | None]:
    return items if set(map(type, items)) in ({str}, {int}) else list(map(label_of, items))


def few_rows_for(n_labels: int, n_rows: int) -> bool:
    """Whether `row_labels` is quicker than reading all the labels that a column declares."""
    return n_labels > 100 + 20 * n_rows


def row_labels(items: list[Any]) -> Column:
    return Column("category", np.arange(len(items)), labels_of(items))


def _family(cls: type) -> str:
    if cls.__name__ in _MISSING_TYPES:
        return "missing"
    return next((name for name, base in _FAMILIES.items() if issubclass(cls, base)), "other")


def _one_family(present: Iterable[Any], items: list[Any], place: str) -> str:
    families = {_family(cls) for cls in set(map(type, present))}
    if len(families) == 1:
        return families.pop()
    if families == {"booleans", "numbers"}:
        return "numbers"
    if families == {"dates", "datetimes"}:
        return "datetimes"
    found = np.array(["" if is_missing(item) else _family(type(item)) for item in items])
    rarest, *_, commonest = sorted(families, key=lambda name: ((found == name).sum(), name))
    row = first_row(found == rarest)
    raise TypeError(
        f"{place} mixes {commonest} with {rarest} (first: {items[row]!r}, row index {row}). "
        "Give the column one type, with None where a value is missing."
    )


def _labelled(items: list[Any], distinct: dict[Any, None]) -> Column:
    code_of = {item: code for code, item in enumerate(distinct)}
    codes = np.fromiter(map(code_of.__getitem__, items), np.int32, len(items))
    return Column("category", codes, labels_of(list(distinct)))


def _numbers(items: list[Any], place: str) -> np.ndarray:
    """Integers stay integers; beside fractions, those that float64 would round are refused."""
    if all(map(_is_integer, items)):
        integers = [int(item) for item in items]
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(integers) and max(integers) <= np.iinfo(dtype).max:
                return np.array(integers, dtype)
    for item in items:
        large = abs(item) > LARGEST_SAFE_INTEGER and _is_integer(item)
        if large and (int(item).bit_length() > 1023 or float(item) != int(item)):
            raise ValueError(
                f"{place} has the integer {item}, which float64 would round, and no 64-bit "
                "integer type holds the whole column. Convert it to floats or to text."
            )
    return np.array(items, np.float64)


def _is_integer(item: Any) -> bool:
    if isinstance(item, Decimal):
        return item.is_finite() and int(item.as_tuple().exponent) >= 0
    return not isinstance(item, float) and isinstance(item, Integral | np.bool_)


def _temporal(items: list[Any], family: str, missing: np.ndarray, place: str) -> Column:
    zones = [zone for item in items if (zone := getattr(item, "tzinfo", None)) is not None]
    if zones and (family == "times" or len(zones) < len(items)):
        raise TypeError(
            f"{place} has {family} with a time zone. Only datetimes can have one, and then every "
            "value in the column must."
        )
    values = _spread(np.array([_numpy_time(item) for item in items]), missing, "NaT")
    keys = {getattr(zone, "key", "UTC") for zone in zones}
    time_zone = None if not keys else keys.pop() if len(keys) == 1 else "UTC"
    return temporal_column(values, place, "time" if family == "times" else None, time_zone)


def _numpy_time(item: Any) -> np.datetime64 | np.timedelta64:
    if hasattr(item, "asm8"):  # pandas' scalars, which may carry nanoseconds
        return item.asm8
    if isinstance(item, dt.time):
        item = dt.datetime.combine(dt.date.min, item) - dt.datetime.min
    if isinstance(item, dt.timedelta | np.timedelta64):
        return np.timedelta64(item)
    if getattr(item, "tzinfo", None) is not None:
        return np.datetime64(item.replace(tzinfo=None)) - np.timedelta64(item.utcoffset())
    return np.datetime64(item)


def _spread(present: np.ndarray, missing: np.ndarray, filler: Any) -> np.ndarray:
    values = np.full(len(missing), filler, present.dtype)
    values[~missing] = present
    return values
