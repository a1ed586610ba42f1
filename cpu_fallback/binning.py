"""Turning every cell into its bin."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.device import Device
from gputree.core.keys import address_in, column_of, read_key
from gputree.core.primitives import Worker, count_below, prefetch, unsigned

# Rows at a time: few enough that their values stay in the cache from one feature to the next.
BLOCK = 256
CACHE_LINE = 64


def bin_rows(
    device: Device, columns: np.ndarray, cuts: np.ndarray, bins: np.ndarray, mixed: np.ndarray
) -> None:
    coarse = np.ascontiguousarray(cuts[:, 15::16])
    n_blocks = -(-len(bins) // BLOCK)
    device.launch(
        bin_block,
        n_blocks,
        columns,
        coarse,
        cuts,
        bins,
        mixed,
        work=2 * bins.size,
        scratch=2 * BLOCK,
    )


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
    """An item is BLOCK rows. Two vector comparisons find a bin: among 16 groups, then in one.

    Each step is a loop of its own, since the processor overlaps short chains of work far better.
    """
    begin = item * BLOCK
    n = min(BLOCK, len(bins) - begin)
    keys, found = worker.scratch[:BLOCK], worker.scratch[BLOCK:]
    for feature in range(len(columns)):
        column, own, groups = column_of(columns, feature), cuts[feature], coarse[feature]
        flags, target, any_missing = mixed[feature], bins[begin:, feature], False
        for i in range(n):
            keys[unsigned(i)], present = read_key(column, begin + i)
            any_missing |= not present
        # Meanwhile the next block is fetched, each feature's loop taking a share.
        ahead, stride = address_in(column, begin + BLOCK), column[1]
        if abs(stride) >= CACHE_LINE:
            for i in range(feature % 8, n, 8):
                prefetch(ahead + i * stride)
        else:
            for offset in range(0, n * abs(stride), CACHE_LINE):
                prefetch(ahead + offset)
        for i in range(n):
            found[unsigned(i)] = 16 * count_below(groups, 0, keys[unsigned(i)])
        for i in range(n):
            start = found[unsigned(i)]
            found[unsigned(i)] = max(start + count_below(own, start, keys[unsigned(i)]), 1)
        if any_missing:
            flags[0] = 1
            for i in range(n):
                found[unsigned(i)] *= read_key(column, begin + i)[1]
        for i in range(n):
            b = unsigned(found[unsigned(i)])
            target[unsigned(i)] = b
            # Threads share the flags, so each is written only until it is seen to be set.
            if (keys[unsigned(i)] != own[b]) > flags[b]:
                flags[b] = 1
