"""Categories: finding their levels, and numbering labels by them."""

from collections.abc import Sequence
from itertools import compress, repeat

import numpy as np

from gputree.core.inputs import UNSEEN_LEVEL, Array, comparable, to_host
from gputree.tables.column import NO_CODE, Column, namespace_of
from gputree.tables.objects import labels_of
from gputree.tables.schema import Feature, Label, Numbering

_LEVELS_IN_FLOAT32 = 2**24
_GLANCE = 4096  # rows


def as_category(column: Column) -> Column:
    """A number column with each distinct value as a label."""
    xp = namespace_of(column.values)
    present = column.present()
    values = comparable(column.values)
    if present.all():
        distinct, codes = _numbered(values)
    else:
        codes = xp.full(len(present), NO_CODE, np.int32)
        distinct, codes[present] = _numbered(values[present])
    numbers = to_host(distinct).astype(bool if column.dtype == "bool" else distinct.dtype)
    return Column("category", codes, labels_of(numbers.tolist()))


def _numbered(values: Array) -> tuple[Array, Array]:
    """The distinct values, and each one's place among them. Small whole numbers need no sort."""
    xp = namespace_of(values)
    values = xp.ascontiguousarray(values)
    if len(values) and float(values.min()) >= 0 and (top := float(values.max())) < len(values):
        whole = values.astype(np.intp)
        if (whole == values).all():
            used = xp.zeros(int(top) + 1, bool)
            used[whole] = True
            return xp.flatnonzero(used), (used.cumsum(dtype=np.int32) - 1).take(whole)
    distinct, inverse = xp.unique(values, return_inverse=True)
    return distinct, inverse.astype(np.int32)


def levels_of(column: Column) -> tuple[Label, ...]:
    """The declared order if there is one; otherwise the labels that occur, sorted."""
    labels = column.labels
    if column.kind == "ordered":
        return tuple(label for label in dict.fromkeys(labels) if label is not None)
    if labels and all(isinstance(label, bool | None) for label in labels):
        return (False, True)
    return sorted_levels(used_labels(column))


def sorted_levels(labels: set[Label]) -> tuple[Label, ...]:
    """Numbers, then text."""
    texts = {label for label in labels if isinstance(label, str)}
    return (*sorted(labels - texts), *sorted(texts))


def level_dtype(levels: Sequence[Label]) -> np.dtype:
    return np.dtype("f4" if len(levels) <= _LEVELS_IN_FLOAT32 else "f8")


def used_labels(column: Column) -> set[Label]:
    used = namespace_of(column.values).zeros(len(column.labels) + 1, bool)
    used[column.values[:_GLANCE]] = True
    if len(column.values) > _GLANCE and not used[:-1].all():
        used[column.values] = True
    return {label for label in compress(column.labels, used.tolist()) if label is not None}


def level_numbers(column: Column, feature: Feature, numbering: Numbering | None = None) -> Array:
    numbering = numbering or feature.numbering()
    numbers = list(map(numbering.get, column.labels, repeat(UNSEEN_LEVEL)))
    return column.per_row(numbers, np.nan, level_dtype(feature.levels))
