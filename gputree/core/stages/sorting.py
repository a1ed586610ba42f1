"""Trying every cut among a few rows: a small node, or a small segment.

One thread sorts them in its scratch, which holds two sets of sums and then three lists.
"""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.gains import Best, Scope, nothing_yet, report, scope_of, try_cut
from gputree.core.keys import HIGHEST, column_of, read_key
from gputree.core.primitives import (
    Worker,
    copy,
    count_below,
    own_sums,
    unsigned,
)
from gputree.core.sums import Batch, add_row, clear, n_words, prefetch_targets, takes_part


def scratch_words(max_rows: int, words: int) -> int:
    return 2 * words + 3 * (max_rows + 16)


def lists_in(scratch: np.ndarray, words: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Room for keys, their slots, and their order."""
    start = 2 * words
    size = (len(scratch) - start) // 3
    return scratch[start:], scratch[start + size :], scratch[start + 2 * size :]


def scan_sorted(
    batch: Batch, node: int, scope: Scope, upto: np.ndarray, scratch: np.ndarray, n: int
) -> Best:
    """The best cut after one of the first n listed rows. `upto` holds what precedes them."""
    keys, slots, order = lists_in(scratch, scope.words)
    for i in range(16):
        keys[unsigned(n + i)] = HIGHEST
    for i in range(n):
        order[unsigned(i)] = 0
    # Counting smaller keys is quadratic, but has no branch to mispredict. Equal keys queue up:
    # the high half of `order[rank]` counts them, and the low half is that place's row.
    for i in range(n):
        rank = 0
        for start in range(0, n, 16):
            rank += count_below(keys, start, keys[unsigned(i)])
        place = rank + (order[unsigned(rank)] >> 32)
        order[unsigned(rank)] += 1 << 32
        order[unsigned(place)] += i
    best, frame = nothing_yet(), batch.frames[node]
    for place in range(n):
        i = unsigned(order[unsigned(place)] & 0xFFFFFFFF)
        add_row(upto, batch, frame, slots[i])
        after = keys[unsigned(order[unsigned(min(place + 1, n - 1))] & 0xFFFFFFFF)]
        if after != keys[i] or place == n - 1:
            best = try_cut(best, scope, upto, keys[i], after if batch.exact else keys[i])
    return best


@stage("finds")
def scan_nodes(
    item: int,
    worker: Worker,
    batch: Batch,
    nodes: np.ndarray,
    spans: np.ndarray,
    caps: np.ndarray,
    finds: np.ndarray,
) -> None:
    """An item is a cell of `caps` and `finds`, which are (nodes, features). Cap 0 skips it."""
    at, feature, words = item // caps.shape[1], item % caps.shape[1], n_words(batch)
    if caps[at, feature] == 0:
        return
    node, column = nodes[at], column_of(batch.columns, feature)
    upto, missing = own_sums(worker.scratch, 0, words), own_sums(worker.scratch, 1, words)
    keys, slots, _ = lists_in(worker.scratch, words)
    clear(missing, words)
    n = 0
    for slot in range(spans[at, 0], spans[at, 1]):
        if takes_part(batch, slot):
            row = batch.rows[unsigned(slot)]
            if batch.exact:
                key, present = read_key(column, row)
            else:
                b = batch.bins[batch.bin_rows[slot], feature]
                key, present = batch.cuts[feature, b], b != 0
            if present:
                keys[unsigned(n)], slots[unsigned(n)] = key, slot
                n += 1
            else:
                add_row(missing, batch, batch.frames[node], slot)
    copy(upto, missing, words)
    scope = scope_of(batch, node, missing, caps[at, feature])
    report(finds[at, feature], scan_sorted(batch, node, scope, upto, worker.scratch, n), scope)


@stage("finds")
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
    segment, words = segments[item], n_words(batch)
    node, column = segment["node"], column_of(batch.columns, segment["feature"])
    keys, slots, _ = lists_in(worker.scratch, words)
    n = segment["end"] - segment["begin"]
    for i in range(n):
        slot = slots[unsigned(i)] = members[unsigned(segment["begin"] + i)]
        row = batch.rows[unsigned(slot)]
        prefetch_targets(batch, row)
        keys[unsigned(i)] = read_key(column, row)[0]
    upto = own_sums(worker.scratch, 0, words)
    copy(upto, contexts[segment["context"], 1], words)
    scope = scope_of(batch, node, contexts[segment["context"], 0], segment["cap"])
    report(finds[item], scan_sorted(batch, node, scope, upto, worker.scratch, n), scope)
