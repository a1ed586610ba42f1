"""Turning every cell into its bin."""

from typing import Any, NamedTuple

import numpy as np

from gputree.core.compiling import stage
from gputree.core.device import Device
from gputree.core.keys import FLOAT32, FLOAT64, address_in, column_of, read_key, value_of
from gputree.core.primitives import (
    Worker,
    count_below,
    float_bits,
    float_of_bits,
    load_float32,
    prefetch,
    unsigned,
)
from gputree.core.stages.binning import holds_several
from gputree.core.sums import N_BINS
from gputree.cpu_fallback.vectors import narrow_key

# Rows at a time: few enough that their values stay in the cache from one feature to the next.
BLOCK = 256
CACHE_LINE = 64
NARROW_LOWEST = -(2**31)

int32: Any = np.int32


class Search(NamedTuple):
    """For each feature, its cuts and then the last of each 16."""

    wide: np.ndarray  # int64
    narrow: np.ndarray  # int32, as `narrow_key` gives them, for a column of float32
    in_doubt: np.ndarray  # whether a bin that is not yet marked as mixed could be


def bin_rows(
    device: Device, columns: np.ndarray, cuts: np.ndarray, bins: np.ndarray, mixed: np.ndarray
) -> None:
    shape = len(cuts), N_BINS + 16
    search = Search(
        device.empty(shape, np.int64), device.empty(shape, np.int32), np.zeros(len(cuts), bool)
    )
    device.launch(prepare_search, len(cuts), cuts, mixed, search, work=2 * cuts.size)
    n_blocks = -(-len(bins) // BLOCK)
    device.launch(
        bin_block, n_blocks, columns, search, bins, mixed, work=bins.size, scratch=2 * BLOCK
    )


@stage("search")
def prepare_search(
    item: int, worker: Worker, cuts: np.ndarray, mixed: np.ndarray, search: Search
) -> None:
    """An item is a feature."""
    for at in range(N_BINS + 16):
        b = at if at < N_BINS else 16 * (at - N_BINS) + 15
        cut = search.wide[item, at] = cuts[item, b]
        x = value_of(cut, FLOAT64)[0]
        beyond = ~NARROW_LOWEST if cut > 0 else NARROW_LOWEST
        below = narrow_key(np.float32(x)) - (np.float32(x) > x)
        search.narrow[item, at] = below if x == x else beyond
        if b and not mixed[item, b] and holds_several(cuts[item], b):
            search.in_doubt[item] = True


@stage("bins", "mixed")
def bin_block(
    item: int,
    worker: Worker,
    columns: np.ndarray,
    search: Search,
    bins: np.ndarray,
    mixed: np.ndarray,
) -> None:
    """An item is BLOCK rows. Two vector comparisons find a bin: among 16 groups, then in one."""
    begin = item * BLOCK
    n = min(BLOCK, len(bins) - begin)
    for feature in range(len(columns)):
        column, flags, target = column_of(columns, feature), mixed[feature], bins[begin:, feature]
        # Meanwhile the next block is fetched, each feature's loop taking a share.
        ahead, stride = address_in(column, begin + BLOCK), column[1]
        if abs(stride) >= CACHE_LINE:
            for i in range(feature % 8, n, 8):
                prefetch(ahead + i * stride)
        else:
            for offset in range(0, n * abs(stride), CACHE_LINE):
                prefetch(ahead + offset)
        cuts = search.wide[feature]
        if column[2] == FLOAT32:
            complete = bin_float32(column, begin, n, search.narrow[feature], worker.scratch, target)
        else:
            complete = bin_any(column, begin, n, cuts, worker.scratch, target)
        # Threads share the flags, so each is written only until it is seen to be set.
        if not (complete or flags[0]):
            flags[0] = 1
        for i in range(n * search.in_doubt[feature]):
            b = target[unsigned(i)]
            if (read_key(column, begin + i)[0] != cuts[b]) > flags[b]:
                flags[b] = 1


def bin_float32(
    column: tuple, begin: int, n: int, cuts: np.ndarray, keys: np.ndarray, target: np.ndarray
) -> bool:
    """Write the bins of n rows, and return whether all have a value.

    Each step is a loop of its own, since the processor overlaps short chains of work far better.
    """
    lowest = 0
    for i in range(n):
        keys[unsigned(i)] = float_bits(load_float32(address_in(column, begin + i)))
    for i in range(n):
        x = np.float32(float_of_bits(keys[unsigned(i)])) + np.float32(0)
        key = keys[unsigned(i)] = narrow_key(x) if x == x else NARROW_LOWEST
        lowest = min(lowest, key)
    for i in range(n):
        key = int32(keys[unsigned(i)])
        start = 16 * count_below(cuts, N_BINS, key)
        target[unsigned(i)] = start + count_below(cuts, start, key)
    return lowest != NARROW_LOWEST


def bin_any(
    column: tuple, begin: int, n: int, cuts: np.ndarray, scratch: np.ndarray, target: np.ndarray
) -> bool:
    keys, starts, complete = scratch[:BLOCK], scratch[BLOCK:], True
    for i in range(n):
        key, present = read_key(column, begin + i)
        keys[unsigned(i)], starts[unsigned(i)] = key, present
        complete &= present
    for i in range(n):
        starts[unsigned(i)] += 16 * count_below(cuts, N_BINS, keys[unsigned(i)])
    for i in range(n):
        start, present = starts[unsigned(i)] & -2, starts[unsigned(i)] & 1
        target[unsigned(i)] = max(start + count_below(cuts, start, keys[unsigned(i)]), 1) & -present
    return complete
