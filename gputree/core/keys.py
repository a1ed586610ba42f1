"""Reading feature values in place, whatever their dtype and strides.

A table is described by int64 (features, 3): each column's address, stride in bytes and storage,
which is its dtype's position in `STORAGE_DTYPES`. So one compiled stage serves every table.

The search compares *keys*: int64 numbers in the same order as a column's values. No value is
narrowed on the way.
"""

from collections.abc import Callable, Sequence

import numpy as np

from gputree.core.inputs import STORAGE_DTYPES, Array
from gputree.core.primitives import (
    float_bits,
    float_of_bits,
    load_float32,
    load_float64,
    load_int32,
    load_int64,
    load_uint8,
    unsigned,
)

FLOAT32, FLOAT64, INT64, UINT64, INT32, UINT8, NULLABLE = range(7)
LOWEST, HIGHEST = -(2**63), 2**63 - 1


def describe(blocks: Sequence[Array], address_of: Callable[[Array], int]) -> np.ndarray:
    described = np.empty((sum(block.shape[1] for block in blocks), 3), np.int64)
    start = 0
    for block in blocks:
        part = described[start : start + block.shape[1]]
        part[:] = address_of(block), block.strides[0], STORAGE_DTYPES.index(block.dtype)
        part[:, 0] += np.arange(len(part)) * block.strides[1]
        start += len(part)
    return described


def column_of(columns: np.ndarray, feature: int) -> tuple[int, int, int]:
    at = unsigned(feature)
    return columns[at, 0], columns[at, 1], columns[at, 2]


def address_in(column: tuple[int, int, int], row: int) -> int:
    return column[0] + row * column[1]


def float_key(x: float) -> int:
    bits = float_bits(x + 0.0)  # adding 0.0 turns -0.0 into 0.0
    return bits ^ (bits >> 63 & HIGHEST)


def read_key(column: tuple[int, int, int], row: int) -> tuple[int, bool]:
    """A value's key, and whether the value is present."""
    address, storage = address_in(column, row), column[2]
    if storage <= FLOAT64:
        x = load_float32(address) if storage == FLOAT32 else load_float64(address)
        return float_key(x), x == x
    if storage == INT32:
        return load_int32(address), True
    if storage == UINT8:
        return load_uint8(address), True
    key = load_int64(address)
    return key ^ LOWEST if storage == UINT64 else key, storage != NULLABLE or key != LOWEST


def read_value(column: tuple[int, int, int], row: int) -> tuple[float, int]:
    """A value as its nearest float (NaN if missing), and the integer by which it exceeds that."""
    address, storage = address_in(column, row), column[2]
    if storage <= FLOAT64:
        return load_float32(address) if storage == FLOAT32 else load_float64(address), 0
    key, present = read_key(column, row)
    return whole_value(key, storage) if present else (np.nan, 0)


def value_of(key: int, storage: int) -> tuple[float, int]:
    """As `read_value`, for the value that has this key."""
    if storage <= FLOAT64:
        return float_of_bits(key ^ (key >> 63 & HIGHEST)), 0
    return whole_value(key, storage)


def whole_value(key: int, storage: int) -> tuple[float, int]:
    # Each half is exact as a float, so only their sum rounds.
    high = ((key >> 32) + (2**31 if storage == UINT64 else 0)) * 2.0**32
    low = key & 0xFFFFFFFF
    x = high + low
    return x, low - int(x - high)


def keys_below(ascending: np.ndarray, key: int) -> int:
    """How many of the ascending keys are less than this one."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ascending[unsigned(middle)] < key else (low, middle)
    return low


def values_of(keys: np.ndarray, storage: int) -> np.ndarray:
    """On the host: the values that have these keys, as float64, int64 or uint64."""
    if storage <= FLOAT64:
        return (keys ^ (keys >> 63 & HIGHEST)).view(float)
    return (keys ^ LOWEST).view(np.uint64) if storage == UINT64 else keys
