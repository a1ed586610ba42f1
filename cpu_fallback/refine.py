"""Listing the rows of surviving bins, when many features of a node have some."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.primitives import Worker, prefetch_row, unsigned
from gputree.core.stages import refine
from gputree.core.stages.refine import FEATURE, Listing, enlist, is_only_tile
from gputree.core.stages.tiles import BEGIN, END, OWNER, row_ahead
from gputree.core.sums import N_BINS, Batch, takes_part
from gputree.cpu_fallback.vectors import bytes_within, lowest_bit

WINDOW = 64  # features that one word has bits for
FEW_JOBS = 6
# Per feature of a window: its job, and a byte each for the start and length of its range.
SCRATCH = WINDOW + 2 * WINDOW // 8

collect_each = refine.collect.function


def live_range(flags: np.ndarray) -> tuple[int, int]:
    """The shortest range of bins, going round from 255 to 0, that holds all the flagged ones."""
    start = longest = dead = 0
    for i in range(2 * N_BINS):
        if flags[unsigned(i % N_BINS)]:
            if dead > longest:
                start, longest = i % N_BINS, dead
            dead = 0
        else:
            dead += 1
    return start, N_BINS - 1 - longest


@stage("listing")
def collect(
    item: int, worker: Worker, batch: Batch, groups: np.ndarray, tiles: np.ndarray, listing: Listing
) -> None:
    """As the shared stage, but vector comparisons rule out most cells, 16 features at a time."""
    job, last = groups[tiles[item, OWNER]], groups[tiles[item, OWNER] + 1]
    width = batch.bins.shape[1]
    if last - job < FEW_JOBS or width < 16 or tiles[item, END] - tiles[item, BEGIN] < N_BINS:
        collect_each(item, worker, batch, groups, tiles, listing)
        return
    features, ranks, alone = listing.live[:, FEATURE], listing.ranks, is_only_tile(tiles, item)
    jobs, starts, lengths = worker.scratch, worker.scratch[WINDOW:], worker.scratch[WINDOW + 8 :]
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
        for slot in range(tiles[item, BEGIN], tiles[item, END]):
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
                    enlist(listing, own, rank, slot, alone)
