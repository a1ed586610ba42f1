"""One column at a time: the feature that it is, and its values as a given feature."""

import numpy as np

from gputree.core.inputs import NULLABLE_INT64, Array
from gputree.tables.column import LABELLED, Column, first_row, namespace_of
from gputree.tables.levels import as_category, level_numbers, levels_of, used_labels
from gputree.tables.numbers import as_floats
from gputree.tables.objects import object_column
from gputree.tables.schema import Feature, Numbering
from gputree.tables.temporal import counts_in, in_coarsest_unit


def learn_column(column: Column, name: str, categorical: bool) -> tuple[Feature, Array]:
    place = place_of(name)
    if categorical and column.kind == "number":
        column = as_category(column)
    if column.kind in LABELLED:
        feature = Feature(name, column.kind, levels_of(column))
        return feature, level_numbers(column, feature)
    if column.kind == "number":
        return Feature(name, dtype=column.dtype), column.values
    if categorical:
        raise ValueError(
            f"{place} is in categorical_features but holds {contents(column)}. "
            "Convert it to text to make each value a level."
        )
    column = in_coarsest_unit(column, place)
    return Feature(name, column.kind, unit=column.unit, time_zone=column.time_zone), column.values


def encode_column(column: Column, feature: Feature, numbering: Numbering | None = None) -> Array:
    """`numbering` is the feature's own, from a caller that keeps it."""
    if column.kind == feature.kind == "number":
        return column.values
    place = place_of(feature.name)
    if feature.kind in LABELLED:
        if not feature.levels:  # it had no value at fit, so no split asks for it
            return _all_missing(column, feature)
        values = _as_levels(column, feature, numbering)
    elif feature.kind == "number":
        values = numbers_in(column, place)
    else:
        values = counts_in(column, feature.unit, place) if _same_clock(column, feature) else None
    if values is not None:
        return values
    if column.present().any():
        raise TypeError(
            f"{place} held {described(feature)} at fit, but now holds {contents(column)}. "
            "Convert it to the type it had."
        )
    return _all_missing(column, feature)


def floats_of(column: Column, place: str) -> Array:
    """A column that must be numeric as float64, NaN where it is missing."""
    numbers = numbers_in(column, place)
    if numbers is None:
        raise ValueError(f"{place} must be numeric, but holds {contents(column)}.")
    return as_floats(numbers)


def numbers_in(column: Column, place: str) -> Array | None:
    """The values of a column of numbers, or of one whose labels are all numbers or booleans."""
    if column.kind == "number":
        return column.values
    if column.kind not in LABELLED or any(isinstance(label, str) for label in column.labels):
        return None
    numbers = [int(label) if isinstance(label, bool) else label for label in column.labels]
    distinct = object_column(np.array([*numbers, None], object), place)
    if distinct.kind != "number":
        return np.full(len(column.values), np.nan)
    return distinct.values.take(column.values)


def place_of(name: str) -> str:
    return f"Column {name!r}"


def contents(column: Column) -> str:
    """What a column holds, for an error message."""
    if column.kind not in LABELLED:
        return described(column)
    is_text = column.per_row([isinstance(label, str) for label in column.labels], False, bool)
    if not is_text.any():
        return "numbers or booleans"
    row = first_row(is_text)
    return f"text (first: {column.labels[column.values[row]]!r}, row index {row})"


def described(item: Column | Feature) -> str:
    if isinstance(item, Feature) and item.kind in LABELLED:
        return f"labels such as {item.levels[0]!r}"
    if item.kind == "datetime":
        return f"datetimes {'with' if item.time_zone else 'without'} a time zone"
    return f"{item.kind}s"


def _as_levels(column: Column, feature: Feature, numbering: Numbering | None) -> Array | None:
    """None where text meets numbers, since then no label could match."""
    if column.kind == "number":
        column = as_category(column)
    if column.kind not in LABELLED:
        return None
    numbers = level_numbers(column, feature, numbering)
    if len(numbers) and numbers[0] >= 0:  # one label matches
        return numbers
    is_text = {isinstance(label, str) for label in used_labels(column)}
    return numbers if any(isinstance(level, str) in is_text for level in feature.levels) else None


def _same_clock(column: Column, feature: Feature) -> bool:
    kinds = {column.kind, feature.kind}
    alike = len(kinds) == 1 or kinds == {"date", "datetime"}
    return alike and (column.time_zone is None) == (feature.time_zone is None)


def _all_missing(column: Column, feature: Feature) -> Array:
    xp = namespace_of(column.values)
    if feature.unit and xp is np:
        return np.full(len(column.values), "NaT", NULLABLE_INT64)
    return xp.full(len(column.values), np.nan, np.float32)
