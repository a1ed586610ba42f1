"""One column of the user's data, in a form that no longer depends on the library it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

import numpy as np

from gputree.core.inputs import Array
from gputree.tables.schema import Kind, Label

NO_CODE = -1
LABELLED = ("category", "ordered")
# Up to here, copying a column takes less time than handling it on its own (bench/interfaces.py).
_SHORT_TABLE_ROWS = 2048


@dataclass(frozen=True)
class Column:
    """What `values` holds depends on `kind`.

    A number: itself, in one of `STORAGE_DTYPES`, with `dtype` naming the user's type.
    A category: its position in `labels`, or NO_CODE. Labels may repeat, be None or be unused.
    The other kinds: a NULLABLE_INT64 count of `unit`.
    """

    kind: Kind
    values: Array
    labels: Sequence[Label | None] = ()
    unit: Literal["us", "ns"] | None = None
    time_zone: str | None = None
    dtype: str = "float64"

    @staticmethod
    def blank(n_rows: int) -> "Column":
        return Column("category", np.full(n_rows, NO_CODE, np.int8))

    def per_row(self, per_label: Sequence[Any], missing: Any, dtype: Any) -> Array:
        """Replace each label by its entry in `per_label`."""
        xp = namespace_of(self.values)
        return xp.asarray(np.array([*per_label, missing], dtype))[self.values]

    def unordered(self) -> "Column":
        """Groups and folds are numbered by their sorted labels, whatever order they declare."""
        return replace(self, kind="category") if self.kind == "ordered" else self

    def present(self) -> Array:
        if self.kind in LABELLED:
            return self.per_row([label is not None for label in self.labels], False, bool)
        return self.values == self.values


class Source(Protocol):
    """A table whose columns are converted only when asked for."""

    names: list[str] | None  # None if the columns have no names
    shape: tuple[int, int]

    def matrix(self) -> Array | None:
        """The table as one array of numbers, if all its columns are alike and that is cheap."""

    def column(self, position: int, place: str) -> Column:
        """`place` is how errors refer to the column, such as "Column 'price'"."""


def worth_copying(source: Source) -> bool:
    """Whether its columns are best read by copying them into one matrix."""
    return source.shape[0] <= _SHORT_TABLE_ROWS and source.shape[1] > 1


def namespace_of(array: Array) -> Any:
    """The module, NumPy or CuPy, that works on the array where it is."""
    if isinstance(array, np.ndarray):
        return np
    import cupy

    return cupy


def first_row(mask: Array) -> int:
    return int(mask.argmax())
