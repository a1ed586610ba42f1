"""Recognising what the user passed, and checking its shape."""

from collections import Counter
from difflib import get_close_matches
from os import PathLike
from typing import Any

import numpy as np

from gputree.core.inputs import MAX_ROWS
from gputree.tables.arrays import ArraySource, RecordSource, as_array
from gputree.tables.column import Source

_NAMES_SHOWN = 12


def open_source(data: Any, argument: str) -> tuple[Source, bool]:
    """Any table, array or series as a source, and whether it had only one dimension."""
    if not isinstance(data, np.ndarray | list | tuple):
        if _is_frame(data):
            from gputree.tables.frames import open_frame  # arrays need only NumPy

            return open_frame(data)
        if hasattr(data, "collect_schema"):
            raise TypeError(f"{argument} is a lazy frame. Pass {argument}.collect().")
    array = as_array(data, argument)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {argument} has the type {array.dtype}.")
    if array.ndim == 1:
        if array.dtype.names:
            return RecordSource(array), False
        return ArraySource(array[:, None]), True
    if array.ndim != 2:
        raise ValueError(
            f"{argument} has {array.ndim} dimensions (shape {array.shape}), so it is not a table "
            "of rows and columns."
        )
    return ArraySource(array), False


def is_dask(data: Any) -> bool:
    return type(data).__module__.startswith("dask")


def is_partitioned(X: Any) -> bool:
    """Whether X is read a part at a time: a Dask collection, or the path of Parquet files."""
    return type(X) is not np.ndarray and (is_dask(X) or isinstance(X, str | PathLike))


def _is_frame(data: Any) -> bool:
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        return True
    return any(cls.__module__.partition(".")[0] == "pandas" for cls in type(data).__mro__)


def open_features(X: Any) -> Source:
    source, flat = open_source(X, "X")
    n_rows, n_columns = source.shape
    if n_rows and flat:
        raise ValueError(
            f"X has one dimension ({n_rows:,} values) but needs rows and columns. Reshape your "
            "data with X.reshape(-1, 1) if it is one feature, or X.reshape(1, -1) if it is one row."
        )
    if not n_rows:
        raise ValueError("X has no rows: found 0 sample(s) while a minimum of 1 is required.")
    if not n_columns:
        raise ValueError(
            f"X has no columns: found 0 feature(s) (shape={source.shape}) while a minimum of 1 is "
            "required."
        )
    if n_rows > MAX_ROWS:
        raise ValueError(f"X has {n_rows:,} rows, but the limit is {MAX_ROWS:,}.")
    return source


def refuse_repeats(names: list[str], argument: str) -> None:
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise ValueError(f"{argument} has {count} columns named {name!r}. Rename or drop one.")


def suggestion(name: str, names: list[str], among: list[str] | None = None) -> str:
    """A sentence for the end of a message that says that there is no column `name`."""
    by_folded = {other.casefold(): other for other in (names if among is None else among)}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    return listing(names)


def listing(names: list[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    shown = ", ".join(map(repr, names[:_NAMES_SHOWN]))
    return f"The columns are {shown}" + (f" and {rest:,} more." if rest > 0 else ".")
