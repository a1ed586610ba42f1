"""Features and targets in the form that backends take."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# A NumPy array, or a CuPy array for data that lives on a GPU.
type Array = Any

# The dtypes that backends read in place. A missing value is NaN in the floats. The timedelta
# stands for "int64 that may be missing" (NaT), whatever the unit: times and nullable integers.
NULLABLE_INT64 = np.dtype("m8[ns]")
STORAGE_DTYPES = (*map(np.dtype, ("f4", "f8", "i8", "u8", "i4", "u1")), NULLABLE_INT64)

# A categorical feature holds level numbers 0, 1, ... as floats, NaN where it is missing, and
# this for a label that was not there at fit.
UNSEEN_LEVEL = -1.0

# Rows are numbered in int32, which halves the traffic of every stage.
MAX_ROWS = 2**31 - 1


def on_gpu(array: Array) -> bool:
    return hasattr(array, "__cuda_array_interface__")


def to_host(array: Array) -> np.ndarray:
    if not on_gpu(array):
        return array
    import cupy

    return cupy.asnumpy(array)


@dataclass(frozen=True)
class Columns:
    """The features, without a copy wherever the user's dtype is one of `STORAGE_DTYPES`.

    blocks: aligned 2-D arrays with equally many rows and any strides, all on the host or all
        on one GPU. Features are numbered through the blocks in order.
    n_levels: per feature, the levels of an unordered category, else 0.
    ordered: per feature, whether it holds the ranks of an ordered category.
    """

    blocks: tuple[Array, ...]
    n_levels: np.ndarray
    ordered: np.ndarray

    @property
    def n_rows(self) -> int:
        return self.blocks[0].shape[0]

    @property
    def n_features(self) -> int:
        return len(self.n_levels)

    @property
    def nbytes(self) -> int:
        return sum(block.nbytes for block in self.blocks)

    @property
    def on_gpu(self) -> bool:
        return on_gpu(self.blocks[0])

    def column(self, feature: int) -> Array:
        for block in self.blocks:
            if feature < block.shape[1]:
                return block[:, feature]
            feature -= block.shape[1]
        raise IndexError(feature)


@dataclass(frozen=True)
class Targets:
    """What a tree is fitted to. Each array is on the host or on a GPU.

    values: C-contiguous float64 (rows, targets), finite in every usable row.
    weights: C-contiguous float64 (rows,), finite and not negative; None if all are 1.
    usable: ascending int32 numbers of the rows that have every target and a positive weight;
        None if all do. There is at least one. Always on the host.
    n_missing: how many rows lack a target.
    """

    values: Array
    weights: Array | None = None
    usable: np.ndarray | None = None
    n_missing: int = 0

    @property
    def n_usable(self) -> int:
        return len(self.values if self.usable is None else self.usable)

    def usable_among(self, rows: np.ndarray) -> np.ndarray:
        if self.usable is None:
            return rows
        return rows[np.isin(rows, self.usable, kind="table")]


def present_in(values: np.ndarray) -> np.ndarray:
    """Which values of a host column are not missing."""
    return values == values


def comparable(values: np.ndarray) -> np.ndarray:
    """A host column as plain numbers; what stands in its missing places is arbitrary."""
    return values.view(np.int64) if values.dtype == NULLABLE_INT64 else values
