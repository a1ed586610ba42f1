"""Marking rows' branches, with those in doubt put off until their values have been fetched."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import address_in, column_of, read_value
from gputree.core.primitives import Worker, int64, prefetch, prefetch_row, unsigned
from gputree.core.routing import branch_of_level
from gputree.core.splits import LEVELS
from gputree.core.stages.binning import MAX_BINNED_LEVELS
from gputree.core.stages.partition import (
    Marking,
    add_counts,
    doubtful_bins,
    mark_closely,
    plain_branch,
)
from gputree.core.stages.tiles import BEGIN, END, OWNER, TURN, row_ahead
from gputree.core.sums import Batch

BLOCK = 1024
VALUES_AHEAD = 16


@stage("branch", "counts")
def mark_branches(
    item: int,
    worker: Worker,
    batch: Batch,
    marking: Marking,
    branch: np.ndarray,
    counts: np.ndarray,
) -> None:
    """As the shared stage, but BLOCK rows at a time."""
    item = marking.tiles[item, TURN]
    tile, plan = marking.tiles[item], marking.routes.forks[marking.tiles[item, OWNER]]
    first, last = doubtful_bins(marking.ranges[plan["feature"]], plan["threshold"])
    primary, bins = marking.routes.splits[plan["first_split"]], batch.bins[:, plan["feature"]]
    by_level, if_missing = primary["kind"] == LEVELS, primary["missing"]
    column, later = column_of(batch.columns, plan["feature"]), worker.scratch
    lefts = rights = decided = 0
    for begin in range(tile[BEGIN], tile[END], BLOCK):
        end, n, plain_rights = min(begin + BLOCK, tile[END]), 0, 0
        for slot in range(begin, end):
            prefetch_row(bins, row_ahead(batch.bin_rows, slot))
            branch[unsigned(slot)] = bins[unsigned(batch.bin_rows[unsigned(slot)])]
        # A row's bin becomes its branch, or its complement if that is in doubt.
        for slot in range(begin, begin if by_level else end):
            b = int64(branch[unsigned(slot)])
            side, in_doubt = plain_branch(b, first, last, if_missing)
            branch[unsigned(slot)] = ~b if in_doubt else side
        for slot in range(begin, end if by_level else begin):
            b = int64(branch[unsigned(slot)])
            level = b - 1
            if b > MAX_BINNED_LEVELS:
                prefetch(address_in(column, row_ahead(batch.rows, slot)))
                level = int(read_value(column, batch.rows[unsigned(slot)])[0])
            side = branch_of_level(marking.routes, plan["first_split"], level) if b else if_missing
            branch[unsigned(slot)] = ~b if side >> 1 else side
        for slot in range(begin, end):
            later[unsigned(n)] = slot
            n += branch[unsigned(slot)] < 0
            plain_rights += branch[unsigned(slot)] > 0
        plain = end - begin - n
        lefts, rights = lefts + plain - plain_rights, rights + plain_rights
        decided += plain
        for i in range(-VALUES_AHEAD, n):
            if i + VALUES_AHEAD < n:
                prefetch(
                    address_in(column, batch.rows[unsigned(later[unsigned(i + VALUES_AHEAD)])])
                )
            if i >= 0:
                slot = later[unsigned(i)]
                marked = mark_closely(batch, marking, item, slot, ~branch[slot], branch, counts)
                lefts, rights, decided = lefts + marked[0], rights + marked[1], decided + marked[2]
    add_counts(plan, item, (lefts, rights, decided), counts)
