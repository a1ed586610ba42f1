"""pandas is read directly, since it has types that Arrow lacks: objects, intervals, periods."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from gputree.tables.arrays import array_column
from gputree.tables.arrow import arrow_column
from gputree.tables.column import Column, worth_copying
from gputree.tables.numbers import PLAIN_DTYPES
from gputree.tables.objects import few_rows_for, labels_of, row_labels

_GLANCE = 2000  # rows


class PandasSource:
    def __init__(self, frame: Any) -> None:
        self._frame = frame
        names = frame.columns.tolist()
        named = any(isinstance(name, str) for name in names)
        self.names = list(map(str, names)) if named else None
        self.shape: tuple[int, int] = frame.shape

    def matrix(self) -> np.ndarray | None:
        dtypes = self._frame.dtypes.tolist()
        if not isinstance(dtypes[0], np.dtype) or dtypes[0] not in PLAIN_DTYPES:
            return None
        if dtypes.count(dtypes[0]) < len(dtypes):
            return None
        if not worth_copying(self):
            head = self._frame.iloc[:1]
            if not np.may_share_memory(head.to_numpy(), head.to_numpy()):  # it would be a copy
                return None
        return self._frame.to_numpy()

    def column(self, position: int, place: str) -> Column:
        return _pandas_column(self._arrays[position], place)

    @cached_property
    def _arrays(self) -> list[Any]:
        # Making a Series of a column takes longer than all that is then done with its numbers.
        if hasattr(self._frame, "_iter_column_arrays"):
            return list(self._frame._iter_column_arrays())
        return [_array_of(series) for _, series in self._frame.items()]


class PandasSeriesSource:
    def __init__(self, series: Any) -> None:
        self._array = _array_of(series)
        self.names = [str(series.name)] if isinstance(series.name, str) else None
        self.shape = (len(series), 1)

    def matrix(self) -> None:
        return None

    def column(self, position: int, place: str) -> Column:
        return _pandas_column(self._array, place)


def _array_of(series: Any) -> Any:
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def _pandas_column(array: Any, place: str) -> Column:
    """From a NumPy array or one of pandas' own."""
    dtype = array.dtype
    if isinstance(dtype, np.dtype):
        values = np.asarray(array)
        if dtype.kind == "b":
            return Column("category", values.astype(np.int8), (False, True))
        if dtype.kind == "O" and (text := _text_column(values, place)) is not None:
            return text
        return array_column(values, place)
    if dtype.name == "category":
        if not dtype.ordered and few_rows_for(len(dtype.categories), len(array)):
            return row_labels(array.tolist())
        labels = labels_of(dtype.categories.tolist())
        return Column("ordered" if dtype.ordered else "category", array.codes, labels)
    if dtype.name.startswith("Sparse"):
        raise TypeError(f"{place} is sparse, which is not supported. Use .sparse.to_dense().")
    return arrow_column(pa.array(array), place)


def _text_column(objects: np.ndarray, place: str) -> Column | None:
    """None unless they are strings, which Arrow numbers in half the time that Python takes.

    Equal strings are often one object, as from `read_csv`. Their addresses are quicker yet.
    """
    codes = None
    if len(objects) > _GLANCE and 2 * len(np.unique(_addresses(objects[:_GLANCE]))) < _GLANCE:
        numbered = pa.array(_addresses(objects)).dictionary_encode()
        codes, rows = numbered.indices.to_numpy(), np.empty(len(numbered.dictionary), np.intp)
        rows[codes] = np.arange(len(codes))
        objects = objects[rows]
    try:
        column = arrow_column(pa.array(objects, pa.large_string(), from_pandas=True), place)
    except (pa.ArrowException, UnicodeError):
        return None
    if codes is None:
        return column
    return Column("category", codes, column.per_row(column.labels, None, object).tolist())


def _addresses(objects: np.ndarray) -> np.ndarray:
    return np.frombuffer(objects.tobytes(), np.intp)
