"""Numbers in the dtypes that backends read, without losing a digit."""

from functools import cache

import numpy as np

from gputree.core.inputs import NULLABLE_INT64, STORAGE_DTYPES, Array
from gputree.tables.column import Column, first_row

PLAIN_DTYPES = frozenset(STORAGE_DTYPES) - {NULLABLE_INT64}
NUMBER_KINDS = "biuf"
MISSING_INT64 = np.iinfo(np.int64).min
LARGEST_SAFE_INTEGER = 2**53  # float64 holds every integer up to here

_WIDER = {"b1": "u1", "i1": "i4", "i2": "i4", "u2": "i4", "u4": "i8", "f2": "f4"}


def storable(values: Array, place: str) -> Array:
    """The same numbers in one of `PLAIN_DTYPES`; the same array if it is fit for use."""
    dtype = values.dtype
    if dtype in PLAIN_DTYPES:
        return values if _is_aligned(values) else values.copy()
    code = f"{dtype.kind}{dtype.itemsize}"
    if dtype.itemsize <= 8:
        return values.astype(_WIDER.get(code, code))
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float64)
    if not np.array_equal(rounded, values, equal_nan=True):
        raise ValueError(
            f"{place} has {dtype.name} values that float64 cannot hold. "
            "Round them with .astype('float64') first."
        )
    return rounded


@cache
def name_of(dtype: np.dtype) -> str:
    """NumPy works the name out anew each time, which takes longer than the rest of a column."""
    return dtype.name


def number_column(values: Array, place: str, missing: np.ndarray | None = None) -> Column:
    dtype = name_of(values.dtype)
    if missing is None or not missing.any():
        return Column("number", storable(values, place), dtype=dtype)
    if values.dtype.kind == "f" or values.dtype.itemsize < 8:
        filled = np.where(missing, np.nan, values.astype(np.result_type(values, np.float32)))
        return Column("number", storable(filled, place), dtype=dtype)
    unfit = ~missing & ((values <= MISSING_INT64) | (values >= 2**63))
    if unfit.any():
        row = first_row(unfit)
        raise ValueError(
            f"{place} has missing values and the integer {values[row]} (row index {row}), but "
            "beside missing values integers must be smaller than 2**63 in size. "
            "Convert the column to floats."
        )
    filled = values.astype(np.int64)
    filled[missing] = MISSING_INT64
    return Column("number", filled.view(NULLABLE_INT64), dtype=dtype)


def as_floats(values: Array) -> Array:
    """A number column's values as float64, NaN where they are missing."""
    if values.dtype == NULLABLE_INT64:
        return np.where(np.isnat(values), np.nan, values.view(np.int64))
    return values.astype(np.float64, copy=False)


def _is_aligned(values: Array) -> bool:
    if isinstance(values, np.ndarray):
        return values.flags.aligned
    return not any(offset % values.itemsize for offset in (values.data.ptr, *values.strides))
