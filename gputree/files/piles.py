"""Columns that are put together while their rows arrive in batches.

Each batch is dropped once its values are in their final arrays. Keeping the batches and joining
them afterwards would take twice the memory.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa


class IrregularError(Exception):
    """The file is not what its first rows promised."""


class ValuePile:
    """Numbers or timestamps. `convert` types a batch, or gives None if it cannot."""

    def __init__(self, convert: Callable[[pa.Array], pa.Array | None], expected_rows: int) -> None:
        self._convert, self._capacity = convert, expected_rows
        self._type: pa.DataType = pa.null()
        self._values = np.empty(0)
        self._nulls: list[tuple[int, np.ndarray]] = []
        self._size = 0

    def add(self, cells: pa.Array) -> None:
        batch = self._convert(cells)
        if batch is None:
            raise IrregularError
        start, self._size = self._size, self._size + len(batch)
        if batch.null_count:
            self._nulls.append((start, np.asarray(batch.is_null())))
            batch = batch.fill_null(0)
        values = batch.to_numpy()
        if not start or (batch.type, self._type) == (pa.float64(), pa.int64()):
            self._type = batch.type
            self._move(start, values.dtype)
        elif self._size > self._capacity:
            self._move(start, self._values.dtype)
        self._values[start : self._size] = values

    def column(self) -> pa.Array:
        mask = np.zeros(self._size, bool)
        for start, nulls in self._nulls:
            mask[start : start + len(nulls)] = nulls
        return pa.array(self._values[: self._size], self._type, mask=mask if self._nulls else None)

    def _move(self, n_kept: int, dtype: np.dtype) -> None:
        if self._size > self._capacity:
            self._capacity = 2 * self._size
        values = np.empty(self._capacity, dtype)  # pages that are never written cost nothing
        if n_kept:
            values[:n_kept] = self._values[:n_kept]
        self._values = values


class TextPile:
    def __init__(self) -> None:
        self._chunks: list[pa.Array] = []

    def add(self, cells: pa.Array) -> None:
        self._chunks.append(cells.dictionary_encode())

    def column(self) -> pa.ChunkedArray:
        return pa.chunked_array(self._chunks)
