"""The rows that meet a path of conditions. No comparison rounds either side."""

import math
from contextlib import suppress
from difflib import get_close_matches
from fractions import Fraction
from numbers import Integral
from typing import Any

import numpy as np

from gputree.core.inputs import Columns, comparable, present_in, to_host
from gputree.search.conditions import Condition
from gputree.tables.column import LABELLED
from gputree.tables.schema import Feature, Schema
from gputree.tables.temporal import temporal_column

_NANOSECONDS = {"us": 1000, "ns": 1}


def feature_position(schema: Schema, feature: str | int) -> int:
    names = schema.names
    if isinstance(feature, Integral) and 0 <= feature < len(names):
        return int(feature)
    if feature in names:
        return names.index(str(feature))
    near = get_close_matches(str(feature), names, 1)
    hint = f"Did you mean {near[0]!r}?" if near else f"It has {len(names):,} features."
    raise ValueError(f"The table has no feature {feature!r}. {hint}")


def rows_meeting(
    path: list[Condition], schema: Schema, columns: Columns, rows: np.ndarray | None
) -> np.ndarray | None:
    """Those of `rows` that meet every condition. None stands for all rows."""
    for condition in path:
        position = feature_position(schema, condition.feature)
        column = columns.column(position)
        values = to_host(column if rows is None else column[rows])
        meets = _meets(condition, schema.features[position], values)
        rows = np.flatnonzero(meets).astype(np.int32) if rows is None else rows[meets]
    return rows


def _meets(condition: Condition, feature: Feature, values: np.ndarray) -> np.ndarray:
    op, present = condition.op, present_in(values)
    if op in ("missing", "present"):
        holds = np.full(len(values), op == "present")
    elif op in ("in", "not in"):
        holds = np.isin(values, _level_numbers(feature, condition.value), invert=op == "not in")
    else:
        bound = _bound(feature, condition.value)
        holds = _below(comparable(values), bound, op in ("<=", ">")) == (op in ("<", "<="))
    return np.where(present, holds, condition.or_missing or op == "missing")


def _below(values: np.ndarray, bound: Any, or_equal: bool) -> np.ndarray:
    if values.dtype.kind != "f" and abs(bound) != math.inf:
        return values <= math.floor(bound) if or_equal else values < math.ceil(bound)
    nearest = float(bound)
    if nearest < bound or (or_equal and nearest == bound):
        return values <= np.float64(nearest)
    return values < np.float64(nearest)


def _level_numbers(feature: Feature, labels: tuple) -> list[int]:
    if feature.kind not in LABELLED:
        raise ValueError(
            f"Feature {feature.name!r} is not a category, so compare it with <, <=, > or >=."
        )
    number_of = {label: number for number, label in enumerate(feature.levels)}
    for label in labels:
        if label not in number_of:
            raise ValueError(f"Feature {feature.name!r} has no level {label!r}.")
    return [number_of[label] for label in labels]


def _bound(feature: Feature, value: Any) -> float | Fraction:
    """`value` on the scale of the feature's column. JSON spells dates and infinities as text."""
    if feature.kind == "category":
        raise ValueError(
            f"Feature {feature.name!r} is an unordered category, so test it with 'in' or 'not in'."
        )
    if feature.kind == "ordered":
        return _level_numbers(feature, (value,))[0]
    is_date = feature.kind.startswith("date")
    with suppress(ValueError, OverflowError):
        if isinstance(value, int | float) and not math.isnan(value):
            return value
        if isinstance(value, str) and value in ("inf", "-inf"):
            return float(value)
        time = np.datetime64(value.removesuffix("Z")) if is_date and type(value) is str else value
        wanted = np.datetime64 if is_date else np.timedelta64
        if feature.unit and isinstance(time, wanted) and not np.isnat(time):
            column = temporal_column(np.array([time]), "A condition")
            count = int(column.values.view(np.int64)[0])
            return Fraction(count * _NANOSECONDS[str(column.unit)], _NANOSECONDS[feature.unit])
    raise ValueError(
        f"Feature {feature.name!r} holds {feature.kind}s, which cannot be compared with {value!r}."
    )
