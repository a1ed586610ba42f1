"""NumPy arrays, nested lists and arrays on a GPU."""

from collections.abc import Iterator, Mapping, Set, Sized
from typing import Any

import numpy as np

from gputree.core.inputs import Array, on_gpu
from gputree.tables.column import Column
from gputree.tables.numbers import LARGEST_SAFE_INTEGER, NUMBER_KINDS, number_column
from gputree.tables.objects import object_column
from gputree.tables.temporal import temporal_column

_DLPACK_CUDA_DEVICES = (2, 13)  # kDLCUDA, kDLCUDAManaged


class ArraySource:
    def __init__(self, array: Array) -> None:
        self._array = array
        self.names: list[str] | None = None
        self.shape: tuple[int, int] = array.shape

    def matrix(self) -> Array | None:
        plain = self._array.dtype.kind in NUMBER_KINDS and not np.ma.isMaskedArray(self._array)
        return self._array if plain else None

    def column(self, position: int, place: str) -> Column:
        return array_column(self._array[:, position], place)


class RecordSource:
    """A structured array, whose fields are the columns."""

    def __init__(self, records: np.ndarray) -> None:
        self._records = records
        self._fields = list(records.dtype.names or ())
        self.names: list[str] | None = self._fields
        self.shape = (len(records), len(self._fields))

    def matrix(self) -> None:
        return None

    def column(self, position: int, place: str) -> Column:
        values = self._records[self._fields[position]]
        if values.ndim > 1:
            raise ValueError(f"{place} holds an array in each row. Give each value a column.")
        return array_column(values, place)


def array_column(values: Array, place: str) -> Column:
    missing = None
    if np.ma.isMaskedArray(values):
        values, missing = values.data, np.ma.getmaskarray(values)
    kind = values.dtype.kind
    if kind in NUMBER_KINDS:
        return number_column(values, place, missing)
    if kind in "mM":
        if missing is not None:
            values = np.where(missing, np.array("NaT", values.dtype), values)
        return temporal_column(values, place)
    if kind in "OSTU":
        if missing is not None:
            values = values.astype(object)
            values[missing] = None
        return object_column(values, place)
    if kind == "c":
        raise ValueError(f"Complex data not supported: {place} has the type {values.dtype}.")
    raise TypeError(f"{place} has the type {values.dtype}, which a tree cannot use.")


def as_array(data: Any, argument: str) -> Array:
    """A NumPy or CuPy array of any shape, sharing the memory of `data` where it can."""
    if isinstance(data, np.ndarray):
        return data if np.ma.is_masked(data) else np.asarray(data)
    if isinstance(data, list | tuple):
        return _from_lists(data, argument)
    if _in_cuda_dlpack(data) or on_gpu(data):
        return _from_gpu(data, argument)
    if hasattr(data, "nnz"):
        raise TypeError(f"{argument} is sparse, which is not supported. Pass {argument}.toarray().")
    if hasattr(data, "__dlpack__") and not hasattr(data, "__array__"):
        return np.from_dlpack(data)
    if data is None or isinstance(data, str | bytes | Mapping | Set | Iterator):
        raise TypeError(f"{argument} must be an array or a table, not {type(data).__name__}.")
    return np.asarray(data)


def _from_lists(rows: list[Any] | tuple[Any, ...], argument: str) -> np.ndarray:
    try:
        array = np.asarray(rows)
    except ValueError:
        sizes = [len(row) if isinstance(row, Sized) else 1 for row in rows]
        row = next((row for row, size in enumerate(sizes) if size != sizes[0]), None)
        if row is None:
            raise ValueError(f"{argument} is ragged: some of its cells hold sequences.") from None
        raise ValueError(
            f"{argument} is ragged: row index {row} has {sizes[row]} values, but the first row "
            f"has {sizes[0]}."
        ) from None
    # NumPy turns numbers into text beside text, and rounds large integers beside floats.
    kind = array.dtype.kind
    if kind in "SUm" or (kind == "f" and (np.abs(array) >= np.float64(LARGEST_SAFE_INTEGER)).any()):
        return np.array(rows, object)
    return array


def _in_cuda_dlpack(data: Any) -> bool:
    device = getattr(data, "__dlpack_device__", None)
    return device is not None and device()[0] in _DLPACK_CUDA_DEVICES


def _from_gpu(data: Any, argument: str) -> Array:
    try:
        import cupy
    except ImportError as error:
        raise ImportError(
            f"{argument} is on a GPU, which needs CuPy. Install gputree with its cuda12 or cuda13 "
            "extra, or copy the array to the host."
        ) from error
    if not isinstance(data, cupy.ndarray):
        data = cupy.from_dlpack(data) if _in_cuda_dlpack(data) else cupy.asarray(data)
    if data.device.id != cupy.cuda.Device().id:
        raise ValueError(
            f"{argument} is on GPU {data.device.id}, but the current GPU is "
            f"{cupy.cuda.Device().id}. Work inside `with cupy.cuda.Device({data.device.id}):`."
        )
    # An array does not record which stream is still writing it, so wait for all of them.
    data.device.synchronize()
    return data
