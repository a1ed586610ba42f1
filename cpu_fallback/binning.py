"""Turning every cell into its bin."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.device import Device
from gputree.core.keys import address_in, column_of, read_key
from gputree.core.primitives import Worker, count_below, prefetch, unsigned

# Rows at a time: few enough that their values stay in the cache from one feature to the next.
BLOCK = 256


def bin_rows(
    device: Device, columns: np.ndarray, cuts: np.ndarray, bins: np.ndarray, mixed: np.ndarray
) -> None:
    coarse = np.ascontiguousarray(cuts[:, 15::16])
    n_blocks = -(-len(bins) // BLOCK)
    device.launch(bin_block, n_blocks, columns, coarse, cuts, bins, mixed, work=2 * bins.size)


@stage("bins", "mixed")
def bin_block(
    item: int,
    worker: Worker,
    columns: np.ndarray,
    coarse: np.ndarray,
    cuts: np.ndarray,
    bins: np.ndarray,
    mixed: np.ndarray,
) -> None:
    """An item is BLOCK rows. Two vector comparisons find a bin: among 16 groups, then in one."""
    begin, end = item * BLOCK, min(len(bins), (item + 1) * BLOCK)
    for feature in range(len(columns)):
        column, own, groups = column_of(columns, feature), cuts[feature], coarse[feature]
        flags = mixed[feature]
        for row in range(begin, end):
            prefetch(address_in(column, row + BLOCK))
            key, present = read_key(column, row)
            start = 16 * count_below(groups, 0, key)
            b = unsigned(max(start + count_below(own, start, key), 1) * present)
            bins[unsigned(row), unsigned(feature)] = b
            # Threads share the flags, so each is written only until it is seen to be set.
            if (flags[b] == 0) & (key != own[b]):
                flags[b] = 1
