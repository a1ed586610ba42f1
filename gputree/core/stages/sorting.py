"""Trying every cut among a few rows: a small node, or a small segment.

A team sorts them in its common memory, which holds three lists.
"""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.gains import Scope, nothing_yet, report, scope_of, try_cut
from gputree.core.keys import HIGHEST, address_in, column_of, read_key
from gputree.core.primitives import (
    Worker,
    count_below,
    own_sums,
    prefetch,
    team_add,
    team_before,
    team_sync,
    unsigned,
)
from gputree.core.stages.jobs import cap_of
from gputree.core.sums import Batch, add_row, clear, n_words, prefetch_targets, takes_part
from gputree.core.teams import LOW_HALF, SHEET_LANES, share_of, sums_before, team_best, total_sums


def common_words(max_rows: int) -> int:
    return 3 * (max_rows + 16)


def lists_in(common: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Room for keys, their slots, and their order."""
    size = len(common) // 3
    return common, common[size:], common[2 * size :]


def order_keys(worker: Worker, keys: np.ndarray, order: np.ndarray, n: int) -> None:
    """Put the position of each of the first n keys, by rank, in the low halves of `order`."""
    for i in range(worker.lane, 16, worker.lanes):
        keys[unsigned(n + i)] = HIGHEST
    for i in range(worker.lane, n, worker.lanes):
        order[unsigned(i)] = 0
    team_sync()
    # Counting smaller keys is quadratic, but has no branch to mispredict. Equal keys queue up,
    # and the high half of `order[rank]` counts them.
    for i in range(worker.lane, n, worker.lanes):
        rank, key = 0, keys[unsigned(i)]
        for start in range(0, n, 16):
            rank += count_below(keys, start, key)
        team_add(order, rank + (team_add(order, rank, 1 << 32) >> 32), i)
    team_sync()


def scan_sorted(
    worker: Worker, batch: Batch, node: int, scope: Scope, start: np.ndarray, n: int, find: np.void
) -> None:
    """Report the best cut after one of the first n listed rows. `start` precedes them."""
    keys, slots, order = lists_in(worker.common)
    order_keys(worker, keys, order, n)
    upto, frame = own_sums(worker.scratch, 0, scope.words), batch.frames[node]
    first, end = share_of(worker, n)
    clear(upto, scope.words)
    for place in range(first, end if worker.lanes > 1 else first):
        add_row(upto, batch, frame, slots[unsigned(order[unsigned(place)] & LOW_HALF)])
    sums_before(worker, upto, start, scope.words)
    best = nothing_yet()
    for place in range(first, end):
        i = unsigned(order[unsigned(place)] & LOW_HALF)
        add_row(upto, batch, frame, slots[i])
        after = keys[unsigned(order[unsigned(min(place + 1, n - 1))] & LOW_HALF)]
        if after != keys[i] or place == n - 1:
            best = try_cut(best, scope, upto, keys[i], after if batch.exact else keys[i])
    best, wins = team_best(worker, best)
    if wins:
        report(find, best, scope)


@stage("grid", team=True, lanes=SHEET_LANES)
def scan_nodes(
    item: int,
    worker: Worker,
    batch: Batch,
    questions: np.ndarray,
    caps: np.ndarray,
    n_levels: np.ndarray,
    grid: np.ndarray,
) -> None:
    """An item is a cell of the grid. Those of categories are left alone."""
    at, feature, words = item // grid.shape[1], item % grid.shape[1], n_words(batch)
    cap, question = cap_of(questions, caps, at, feature), questions[at]
    if cap == 0 or n_levels[feature]:
        return
    node, column, end = question["node"], column_of(batch.columns, feature), question["end"]
    missing, (keys, slots, _) = own_sums(worker.scratch, 1, words), lists_in(worker.common)
    clear(missing, words)
    n = 0
    for start in range(question["begin"], end, worker.lanes):
        slot, key, present = start + worker.lane, 0, False
        if slot < end and takes_part(batch, slot):
            if batch.exact:
                key, present = read_key(column, batch.rows[unsigned(slot)])
            else:
                b = batch.bins[batch.bin_rows[slot], feature]
                key, present = batch.cuts[feature, b], b != 0
            if not present:
                add_row(missing, batch, batch.frames[node], slot)
        before, listed = team_before(worker, int(present))
        if present:
            keys[unsigned(n + before)], slots[unsigned(n + before)] = key, slot
        n += listed
    if n < end - question["begin"]:
        total_sums(worker, missing, words)
    scope = scope_of(batch, node, missing, cap)
    scan_sorted(worker, batch, node, scope, missing, n, grid[at, feature])


@stage("finds", team=True, lanes=2 * SHEET_LANES)
def scan_segments(
    item: int,
    worker: Worker,
    batch: Batch,
    segments: np.ndarray,
    contexts: np.ndarray,
    members: np.ndarray,
    finds: np.ndarray,
) -> None:
    """An item is a segment, and its find is the best cut in it."""
    segment, (keys, slots, _) = segments[item], lists_in(worker.common)
    node, column = segment["node"], column_of(batch.columns, segment["feature"])
    n, context = segment["end"] - segment["begin"], contexts[segment["context"]]
    for i in range(worker.lane, n, worker.lanes):
        slot = slots[unsigned(i)] = members[unsigned(segment["begin"] + i)]
        prefetch(address_in(column, batch.rows[unsigned(slot)]))
        prefetch_targets(batch, batch.rows[unsigned(slot)])
    for i in range(worker.lane, n, worker.lanes):
        keys[unsigned(i)] = read_key(column, batch.rows[unsigned(slots[unsigned(i)])])[0]
    scope = scope_of(batch, node, context[0], segment["cap"])
    scan_sorted(worker, batch, node, scope, context[1], n, finds[segment["origin"]])
