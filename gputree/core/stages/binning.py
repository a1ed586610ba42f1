"""Choosing the bins from a sample of rows."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import HIGHEST, LOWEST, column_of, float_key, read_key
from gputree.core.primitives import Worker
from gputree.core.sums import N_BINS

# Up to this many levels, level k is alone in bin k + 1.
MAX_BINNED_LEVELS = N_BINS - 2
SAMPLE_TILE = 256


@stage("keys", team=True)
def read_sample(
    item: int, worker: Worker, columns: np.ndarray, rows: np.ndarray, keys: np.ndarray
) -> None:
    """An item is one feature of SAMPLE_TILE rows. keys: (features, rows), HIGHEST if missing."""
    feature, begin = item % len(columns), item // len(columns) * SAMPLE_TILE
    column = column_of(columns, feature)
    for i in range(begin + worker.lane, min(begin + SAMPLE_TILE, len(rows)), worker.lanes):
        key, present = read_key(column, rows[i])
        keys[feature, i] = key if present else HIGHEST


@stage("cuts")
def choose_cuts(
    item: int, worker: Worker, samples: np.ndarray, n_levels: np.ndarray, cuts: np.ndarray
) -> None:
    """An item is a feature, whose sorted sample is shared out among bins of about equal size.

    A value gets a bin to itself if it is common, or if there are bins enough for all. Bins
    narrow towards both ends, where the bound is at its weakest.
    """
    sample, own = samples[item], cuts[item]
    own[0] = LOWEST
    for b in range(1, N_BINS):
        own[b] = float_key(b - 1.0) if b <= min(n_levels[item], MAX_BINNED_LEVELS) else HIGHEST
    if n_levels[item]:
        return
    n = values_left = 0
    while n < len(sample) and sample[n] != HIGHEST:
        values_left += n == 0 or sample[n] != sample[n - 1]
        n += 1
    b, start, in_bin, left = 1, 0, 0, 0
    for i in range(n):
        left += sample_weight(i, n)
    while start < n and b < N_BINS - 1:
        key, end, run = sample[start], start, 0
        while end < n and sample[end] == key:
            run += sample_weight(end, n)
            end += 1
        bins_left = N_BINS - 1 - b
        enough = values_left <= bins_left
        common = end > start + 1 and run * bins_left >= (1 if in_bin else 8) * left
        alone = 2 * values_left <= bins_left or (common and not enough)
        if alone and bins_left > 1 and key > own[b - 1] + 1:
            own[b] = key - 1
            b += 1
        in_bin += run
        if alone or enough or in_bin * bins_left >= left:
            own[b], left, in_bin = key, left - in_bin, 0
            b += 1
        start, values_left = end, values_left - 1


def sample_weight(i: int, n: int) -> int:
    """Such that the bins at the ends hold one value, and grow inward by about a quarter each."""
    steps_in = 4 + min(i, n - 1 - i)
    return 16 if 50 * steps_in >= n else 16 * n // (50 * steps_in)
