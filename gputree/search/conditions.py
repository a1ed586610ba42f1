"""Conditions on features. A list of them is a path down a tree."""

import datetime as dt
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from gputree.arguments import check_choice, checked_flag

type Operator = Literal["<", "<=", ">", ">=", "in", "not in", "missing", "present"]


class Condition(NamedTuple):
    """`feature op value`. A row without the feature passes only "missing", or by `or_missing`.

    value: a number, a time or an ordered category's level; levels for "in" and "not in".
    """

    feature: str | int
    op: Operator
    value: Any = None
    or_missing: bool = False


def conditions_of(where: Any) -> list[Condition]:
    """Tuples or dicts with the fields of `Condition`, checked and with values of plain types."""
    if where is None:
        return []
    if not isinstance(where, list | tuple):
        raise ValueError(f"where must be a list of conditions, not a {type(where).__name__}.")
    return [_condition(item) for item in where]


def _condition(item: Any) -> Condition:
    try:
        parts = () if isinstance(item, str) else item
        feature, op, value, or_missing = (
            Condition(**parts) if isinstance(parts, Mapping) else Condition(*parts)
        )
    except TypeError:
        raise ValueError(
            f"where must be a list of conditions such as [('age', '<', 30)], but holds {item!r}."
        ) from None
    check_choice("A condition's op", op, get_args(Operator.__value__))
    if op in ("missing", "present"):
        value = None
    elif op not in ("in", "not in"):
        value = _plain(value)
    elif isinstance(value, Iterable) and not isinstance(value, str):
        value = tuple(map(_plain, value))
    else:
        raise ValueError(f"{op!r} takes a list of levels, not {value!r}.")
    if not isinstance(feature, str | Integral):
        raise ValueError(f"A condition's feature is a name or a position, not {feature!r}.")
    return Condition(_plain(feature), op, value, checked_flag("or_missing", or_missing))


def _plain(value: Any) -> Any:
    if hasattr(value, "asm8"):  # pandas' times, which have nanoseconds
        value = value.asm8
    if isinstance(value, dt.datetime) and value.tzinfo:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value, None) - dt.datetime.min
    if isinstance(value, dt.date):
        return np.datetime64(value)
    if isinstance(value, dt.timedelta):
        return np.timedelta64(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value
    if isinstance(value, np.generic):
        value = value.item()
    if not isinstance(value, str | int | float):
        raise ValueError(f"A condition takes numbers, text, dates and times, not {value!r}.")
    return value
