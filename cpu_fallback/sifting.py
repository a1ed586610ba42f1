"""Listing the rows of surviving bins, when many features of a node have some."""

import numpy as np

from gputree.core.primitives import prefetch_row, unsigned
from gputree.core.stages.refine import FEATURE, Listing, enlist
from gputree.core.stages.tiles import BEGIN, END, row_ahead
from gputree.core.sums import N_BINS, Batch, takes_part
from gputree.cpu_fallback.vectors import bytes_within, lowest_bit

WINDOW = 64  # features that one word has bits for


def live_range(ranks: np.ndarray) -> tuple[int, int]:
    """The shortest range of bins, going round from 255 to 0, that holds all the live ones."""
    start = longest = dead = 0
    for i in range(2 * N_BINS):
        if ranks[unsigned(i % N_BINS)]:
            if dead > longest:
                start, longest = i % N_BINS, dead
            dead = 0
        else:
            dead += 1
    return start, N_BINS - 1 - longest


def sift(
    batch: Batch, tile: np.ndarray, job: int, last: int, listing: Listing, scratch: np.ndarray
) -> None:
    """Collect a whole node for these jobs. Vector comparisons rule out 16 cells at a time.

    The table must be that wide. For each feature of a window, the scratch holds its job, and a
    byte each for the start and length of its range.
    """
    features, ranks, width = listing.live[:, FEATURE], listing.ranks, batch.bins.shape[1]
    jobs, starts, lengths = scratch, scratch[WINDOW:], scratch[WINDOW + 8 :]
    while job < last:
        first, wanted = min(features[job], width - 16), 0
        for word in range(16):
            starts[word] = 0
        while job < last and features[job] < first + WINDOW:
            at = features[job] - first
            start, length = live_range(ranks[job])
            jobs[at] = job
            starts[at // 8] |= start << 8 * (at % 8)
            lengths[at // 8] |= length << 8 * (at % 8)
            wanted |= 1 << at
            job += 1
        reach = max(features[job - 1] - first + 1, 16)
        firsts, lasts = batch.bins[:, first], batch.bins[:, first + reach - 1]
        for slot in range(tile[BEGIN], tile[END]):
            prefetch_row(firsts, row_ahead(batch.bin_rows, slot))
            prefetch_row(lasts, row_ahead(batch.bin_rows, slot))
            if not takes_part(batch, slot):
                continue
            bins, hits = batch.bins[unsigned(batch.bin_rows[unsigned(slot)])][first:], 0
            for step in range(0, reach, 16):
                at = min(step, reach - 16)
                hits |= bytes_within(bins, starts, lengths, at) << at
            hits &= wanted
            while hits:
                at = lowest_bit(hits)
                hits &= hits - 1
                own = jobs[unsigned(at)]
                rank = ranks[unsigned(own), bins[unsigned(at)]]
                if rank:
                    enlist(listing, own, rank, slot)
