"""Vectorised bookkeeping for many ranges of an array at once."""

from collections.abc import Iterator, Sequence

import numpy as np

# From this length, ranges are copied faster one at a time.
LONG_RANGE = 100


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of these ranges starts when they are laid end to end."""
    return lengths.cumsum() - lengths


def expand(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The numbers in every range, one range after another."""
    offsets = (starts - starts_of(lengths)).repeat(lengths)
    return offsets + np.arange(len(offsets))


def rows_in_ranges(array: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A copy of the array's rows in every range, one range after another."""
    if lengths.sum() <= LONG_RANGE * len(lengths):
        return array.take(expand(starts, lengths), axis=0)
    ranges = zip(starts.tolist(), (starts + lengths).tolist(), strict=True)
    return np.concatenate([array[start:end] for start, end in ranges])


def joined(tables: Sequence[np.ndarray]) -> np.ndarray:
    """Contiguous records, one table after another. NumPy would copy them a field at a time."""
    return np.frombuffer(bytearray().join(map(np.ndarray.tobytes, tables)), tables[0].dtype)


def rank_in_run(sorted_keys: np.ndarray) -> np.ndarray:
    """Each entry's position among the entries with the same key."""
    return np.arange(len(sorted_keys)) - sorted_keys.searchsorted(sorted_keys)


def batches(sizes: np.ndarray, budget: float) -> Iterator[slice]:
    """Consecutive items whose sizes sum to at most `budget`; a larger item goes alone."""
    ends = sizes.cumsum()
    start = 0
    while start < len(sizes):
        limit = ends[start] - sizes[start] + budget
        stop = max(int(ends.searchsorted(limit, side="right")), start + 1)
        yield slice(start, stop)
        start = stop
