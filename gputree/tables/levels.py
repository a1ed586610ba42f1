"""Categories: finding their levels, and numbering labels by them."""

from collections.abc import Sequence

import numpy as np

from gputree.core.inputs import UNSEEN_LEVEL, Array, comparable, to_host
from gputree.tables.column import NO_CODE, Column, namespace_of
from gputree.tables.objects import label_of
from gputree.tables.schema import Label

_LEVELS_IN_FLOAT32 = 2**24


def as_category(column: Column) -> Column:
    """A number column with each distinct value as a label."""
    xp = namespace_of(column.values)
    present = column.present()
    distinct, inverse = xp.unique(comparable(column.values)[present], return_inverse=True)
    codes = xp.full(len(present), NO_CODE, np.int32)
    codes[present] = inverse
    numbers = to_host(distinct).astype(bool if column.dtype == "bool" else distinct.dtype)
    return Column("category", codes, [label_of(number) for number in numbers.tolist()])


def levels_of(column: Column) -> tuple[Label, ...]:
    """The declared order if there is one; otherwise the labels that occur, sorted."""
    labels = column.labels
    if column.kind == "ordered":
        return tuple(label for label in dict.fromkeys(labels) if label is not None)
    if labels and all(isinstance(label, bool | None) for label in labels):
        return (False, True)
    return sorted_levels(used_labels(column))


def sorted_levels(labels: set[Label]) -> tuple[Label, ...]:
    return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))


def level_dtype(levels: Sequence[Label]) -> np.dtype:
    return np.dtype("f4" if len(levels) <= _LEVELS_IN_FLOAT32 else "f8")


def used_labels(column: Column) -> set[Label]:
    used = namespace_of(column.values).zeros(len(column.labels) + 1, bool)
    used[column.values] = True
    found = (column.labels[code] for code in np.flatnonzero(to_host(used)[:-1]).tolist())
    return {label for label in found if label is not None}


def level_numbers(column: Column, levels: Sequence[Label]) -> Array:
    number_of: dict[Label | None, float] = dict(zip(levels, range(len(levels)), strict=True))
    number_of[None] = np.nan
    numbers = [number_of.get(label, UNSEEN_LEVEL) for label in column.labels]
    return column.per_row(numbers, np.nan, level_dtype(levels))
