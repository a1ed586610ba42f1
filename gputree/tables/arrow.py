"""Arrow columns. Polars tables and pandas' own types also arrive this way."""

from typing import Any

import numpy as np
import pyarrow as pa

from gputree.tables.column import NO_CODE, Column, worth_copying
from gputree.tables.numbers import number_column
from gputree.tables.objects import few_rows_for, labels_of, object_column, row_labels
from gputree.tables.schema import Kind
from gputree.tables.temporal import temporal_column

# By the id of the Arrow type.
_NUMBER_DTYPES = {
    pa.from_numpy_dtype(dtype).id: dtype
    for dtype in map(np.dtype, ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"])
}
_TEXT_TYPES = (
    *(pa.string(), pa.large_string(), pa.string_view()),
    *(pa.binary(), pa.large_binary(), pa.binary_view()),
)


class ArrowSource:
    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self.names: list[str] | None = table.column_names
        self.shape: tuple[int, int] = table.shape

    def matrix(self) -> np.ndarray | None:
        if not worth_copying(self):
            return None
        kinds = self._table.schema.types
        if kinds[0] not in (pa.float32(), pa.float64()) or kinds.count(kinds[0]) < len(kinds):
            return None
        (batch,) = self._table.combine_chunks().to_batches()
        return batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()

    def column(self, position: int, place: str) -> Column:
        return arrow_column(self._table.column(position), place)


def arrow_column(array: pa.Array | pa.ChunkedArray, place: str) -> Column:
    kind = array.type
    if (dtype := _NUMBER_DTYPES.get(kind.id)) is not None:
        array = _in_one_piece(array)
        return number_column(_raw(array, dtype), place, _nulls(array))
    if kind in _TEXT_TYPES:
        return _dictionary_column(array.dictionary_encode())
    if pa.types.is_dictionary(kind):
        return _dictionary_column(array)
    array = _in_one_piece(array)
    if pa.types.is_boolean(kind):
        codes = _filled(array, _raw(array.cast(pa.int8()), "i1"), NO_CODE)
        return Column("category", codes, (False, True))
    if pa.types.is_decimal(kind):
        return _decimal_column(array, place)
    if pa.types.is_date(kind):
        return _temporal(array, "M8[D]" if kind == pa.date32() else "M8[ms]", place, kind="date")
    if pa.types.is_timestamp(kind):
        return _temporal(array, f"M8[{kind.unit}]", place, time_zone=kind.tz)
    if pa.types.is_time(kind):
        return _temporal(array, f"m8[{kind.unit}]", place, kind="time")
    if pa.types.is_duration(kind):
        return _temporal(array, f"m8[{kind.unit}]", place)
    if array.null_count == len(array):
        return Column.blank(len(array))
    raise TypeError(
        f"{place} has the type {kind}, which a tree cannot use. Convert it to numbers, text, "
        "dates or times, or leave it out."
    )


def series_of(table: pa.Table, name: str) -> Any:
    """A column that keeps its name, and has one dimension."""
    import narwhals as nw

    return nw.from_native(table.select([name]), eager_only=True).get_column(name)


def _in_one_piece(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(array, pa.Array):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _raw(array: pa.Array, dtype: str | np.dtype) -> np.ndarray:
    """The data buffer, arbitrary at the nulls. Arrow's own `to_numpy` would import pandas."""
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def _nulls(array: pa.Array) -> np.ndarray | None:
    if not array.null_count:
        return None
    bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)] == 0


def _filled(array: pa.Array, values: np.ndarray, filler: object) -> np.ndarray:
    nulls = _nulls(array)
    return values if nulls is None else np.where(nulls, np.array(filler, values.dtype), values)


def _dictionary_column(array: pa.Array | pa.ChunkedArray) -> Column:
    kind = array.type
    if kind.index_type != pa.int32():  # chunks may have more labels together than their type holds
        array = array.cast(pa.dictionary(pa.int32(), kind.value_type, kind.ordered))
    array = _in_one_piece(array)
    if not kind.ordered and few_rows_for(len(array.dictionary), len(array)):
        return row_labels(array.to_pylist())
    labels = labels_of(array.dictionary.to_pylist())
    codes = _filled(array.indices, _raw(array.indices, "i4"), NO_CODE)
    return Column("ordered" if kind.ordered else "category", codes, labels)


def _decimal_column(array: pa.Array, place: str) -> Column:
    if array.type.scale <= 0:
        return object_column(np.array(array.to_pylist(), object), place)
    # Arrow's direct cast can miss the nearest float; its parser does not.
    return arrow_column(array.cast(pa.large_string()).cast(pa.float64()), place)


def _temporal(
    array: pa.Array, dtype: str, place: str, kind: Kind | None = None, time_zone: str | None = None
) -> Column:
    counts = _raw(array, f"i{array.type.bit_width // 8}").astype(np.int64, copy=False)
    return temporal_column(_filled(array, counts.view(dtype), "NaT"), place, kind, time_zone)
