"""Listing the rows of surviving bins, with no branch that depends on a row."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.primitives import Worker, prefetch_row, team_add, unsigned
from gputree.core.stages.histogram import CURSOR
from gputree.core.stages.refine import FEATURE, MANY_JOBS, Listing, segment_of
from gputree.core.stages.tiles import BEGIN, END, OWNER, TURN, row_ahead
from gputree.core.sums import N_BINS, Batch, takes_part
from gputree.cpu_fallback.calls import atomic_add
from gputree.cpu_fallback.sifting import sift

# Rows at a time: few enough that their bins stay in the cache from one job to the next.
BLOCK = 512
SCRATCH = BLOCK + 2 * N_BINS


@stage("listing")
def collect(
    item: int, worker: Worker, batch: Batch, groups: np.ndarray, tiles: np.ndarray, listing: Listing
) -> None:
    """As the shared stage, but a block of rows and a job at a time."""
    item = tiles[item, TURN]
    owner, hits, counts = tiles[item, OWNER], worker.scratch, worker.scratch[BLOCK:]
    first, last = groups[owner], groups[owner + 1]
    is_first = item == 0 or tiles[item - 1, OWNER] != owner
    alone = is_first and (item == len(tiles) - 1 or tiles[item + 1, OWNER] != owner)
    is_large = tiles[item, END] - tiles[item, BEGIN] >= N_BINS
    if alone and is_large and last - first >= MANY_JOBS and batch.bins.shape[1] >= 16:
        sift(batch, tiles[item], first, last, listing, worker.scratch)
        return
    lasts = batch.bins[:, listing.live[last - 1, FEATURE]]
    for rank in range(N_BINS):
        counts[rank] = 0
    for begin in range(tiles[item, BEGIN], tiles[item, END], BLOCK):
        end = min(begin + BLOCK, tiles[item, END])
        for job in range(first, last):
            bins, ranks, n = batch.bins[:, listing.live[job, FEATURE]], listing.ranks[job], 0
            for slot in range(begin, end):
                if job == first:
                    prefetch_row(bins, row_ahead(batch.bin_rows, slot))
                    prefetch_row(lasts, row_ahead(batch.bin_rows, slot))
                hits[unsigned(slot - begin)] = bins[unsigned(batch.bin_rows[unsigned(slot)])]
            # Apart from the reads, which a store to a place that depends on them can hold up.
            for slot in range(begin, end):
                rank = ranks[unsigned(hits[unsigned(slot - begin)])]
                hits[unsigned(n)] = slot << 8 | rank
                n += (rank != 0) & takes_part(batch, slot)
            enlist_hits(listing, job, hits, n, counts, alone)


def enlist_hits(
    listing: Listing, job: int, hits: np.ndarray, n: int, counts: np.ndarray, alone: bool
) -> None:
    """Reserve each segment's places at once. `counts` starts with zeros, and is left so."""
    places = counts[N_BINS:]
    for i in range(n):
        counts[unsigned(hits[unsigned(i)] & 255)] += 1
    for i in range(n):
        rank = hits[unsigned(i)] & 255
        count, at = counts[unsigned(rank)], unsigned(rank)
        if count:
            tracker = listing.trackers[unsigned(segment_of(listing.live[job], rank))]
            places[at] = (
                team_add(tracker, CURSOR, count) if alone else atomic_add(tracker, CURSOR, count)
            )
            counts[at] = 0
        if len(listing.members):
            listing.members[unsigned(places[at])] = hits[unsigned(i)] >> 8
        places[at] += 1
