"""Arrays in GPU memory."""

import ctypes
import math
import struct
from typing import Any

import numpy as np


class GpuArray:
    """A typed view of memory that `owner` keeps alive. CuPy's own arrays cannot hold records.

    With no strides given it is contiguous, as it must be to be passed to a kernel.
    """

    __slots__ = ("_strides", "address", "dtype", "owner", "shape", "signature", "words")

    def __init__(
        self,
        owner: Any,
        address: int,
        shape: tuple[int, ...],
        dtype: np.dtype,
        strides: tuple[int, ...] | None = None,
    ) -> None:
        self.owner, self.address, self.shape, self.dtype = owner, address, shape, dtype
        self._strides, self.signature = strides, (dtype, len(shape))
        self.words = words_of(address, shape, dtype.itemsize)

    @property
    def strides(self) -> tuple[int, ...]:
        return self._strides or _strides(self.shape, self.dtype.itemsize)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> "GpuArray":
        start, stop, _ = rows.indices(len(self))
        address, n_rows = self.address + start * self.strides[0], max(stop - start, 0)
        return GpuArray(self.owner, address, (n_rows, *self.shape[1:]), self.dtype, self._strides)

    def reshape(self, *shape: int) -> "GpuArray":
        return GpuArray(self.owner, self.address, shape, self.dtype)


def _strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    strides: tuple[int, ...] = (itemsize,)
    for size in shape[:0:-1]:
        strides = (strides[0] * size, *strides)
    return strides


_PACKERS = [struct.Struct(f"{5 + 2 * dimensions}q").pack for dimensions in range(8)]


def words_of(address: int, shape: tuple[int, ...], itemsize: int) -> bytes:
    """Numba passes an array as two pointers for counting references, then its description."""
    pack = _PACKERS[len(shape)]
    if len(shape) == 1:
        return pack(0, 0, shape[0], itemsize, address, shape[0], itemsize)
    return pack(0, 0, math.prod(shape), itemsize, address, *shape, *_strides(shape, itemsize))


def as_bytes(array: np.ndarray) -> np.ndarray:
    """A view of a contiguous array's memory. Records copy many times faster this way."""
    return np.ndarray(array.nbytes, np.uint8, array)


def array_at(address: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Host memory as an array, which does not keep it alive."""
    n_bytes = math.prod(shape) * dtype.itemsize
    if not n_bytes:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, memoryview((ctypes.c_uint8 * n_bytes).from_address(address)))
