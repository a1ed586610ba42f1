"""Arrays in GPU memory, and how arguments reach a kernel."""

import ctypes
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

ALIGNMENT = 16


@dataclass(frozen=True, eq=False)
class GpuArray:
    """A typed view of memory that `owner` keeps alive. CuPy's own arrays cannot hold records."""

    owner: Any
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype
    strides: tuple[int, ...]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @cached_property
    def words(self) -> tuple[int, ...]:
        return _words(self.address, self.shape, self.dtype.itemsize, self.strides)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> "GpuArray":
        start, stop, _ = rows.indices(len(self))
        shape = (max(stop - start, 0), *self.shape[1:])
        return replace(self, address=self.address + start * self.strides[0], shape=shape)

    def reshape(self, *shape: int) -> "GpuArray":
        return contiguous(self.owner, self.address, shape, self.dtype)


def contiguous(owner: Any, address: int, shape: tuple[int, ...], dtype: np.dtype) -> GpuArray:
    return GpuArray(owner, address, shape, dtype, _strides(shape, dtype.itemsize))


def _strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    strides: tuple[int, ...] = (itemsize,)
    for size in shape[:0:-1]:
        strides = (strides[0] * size, *strides)
    return strides


def _words(address: int, shape: tuple, itemsize: int, strides: tuple) -> tuple[int, ...]:
    """Numba passes an array as two pointers for counting references, then its description."""
    return 0, 0, math.prod(shape), itemsize, address, *shape, *strides


def as_bytes(array: np.ndarray) -> np.ndarray:
    """A view of a contiguous array's memory. Records copy many times faster this way."""
    return np.ndarray(array.nbytes, np.uint8, array)


def array_at(address: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Host memory as an array, which does not keep it alive."""
    n_bytes = math.prod(shape) * dtype.itemsize
    if not n_bytes:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, memoryview((ctypes.c_uint8 * n_bytes).from_address(address)))


class Arguments:
    """A launch's arguments as the 8-byte words of Numba's calling convention.

    `signature` mirrors the arguments: "int", "float", (dtype, dimensions) for an array, or
    (class, signatures) for a tuple. Host arrays travel together in one buffer, and those that
    the kernel writes come first, so that one copy each way serves them all.
    """

    def __init__(self) -> None:
        self.words: list[int] = []
        self._guests: list[tuple[bool, int, np.ndarray]] = []
        self._offsets: list[int] = []

    def add(self, value: Any, written: bool = False) -> Any:
        """Append an argument, and return its signature."""
        if isinstance(value, GpuArray):
            self.words += value.words
            return value.dtype, len(value.shape)
        if isinstance(value, np.ndarray):
            self._guests.append((written, len(self.words) + 4, value))
            shape, itemsize = value.shape, value.itemsize
            self.words += _words(0, shape, itemsize, _strides(shape, itemsize))
            return value.dtype, len(shape)
        if isinstance(value, tuple):
            return type(value), tuple([self.add(part, written) for part in value])
        if isinstance(value, float):
            self.words.append(int(np.float64(value).view(np.int64)))
            return "float"
        self.words.append(int(value))
        return "int"

    def packed(self) -> tuple[np.ndarray, int]:
        """The host arrays as bytes, and how many of those bytes the kernel may write."""
        self._guests.sort(key=lambda guest: not guest[0])
        size = written_size = 0
        for written, _, array in self._guests:
            self._offsets.append(size)
            size += -(-array.nbytes // ALIGNMENT) * ALIGNMENT
            written_size = size if written else written_size
        buffer = np.zeros(size, np.uint8)
        for offset, (_, _, array) in zip(self._offsets, self._guests, strict=True):
            buffer[offset : offset + array.nbytes] = as_bytes(np.ascontiguousarray(array))
        return buffer, written_size

    def point_at(self, address: int) -> None:
        """Say where the packed bytes now lie."""
        for offset, (_, word, _) in zip(self._offsets, self._guests, strict=True):
            self.words[word] = address + offset

    def unpack(self, buffer: np.ndarray) -> None:
        for offset, (written, _, array) in zip(self._offsets, self._guests, strict=True):
            if written and array.size:
                as_bytes(array)[:] = buffer[offset : offset + array.nbytes]
