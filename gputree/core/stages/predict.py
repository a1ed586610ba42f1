"""Sending rows down a tree, and scoring the held-out ones on the way."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import keys_below
from gputree.core.primitives import Worker, int64, multiply, unsigned
from gputree.core.routing import Routes, child_of
from gputree.core.stages.tiles import BEGIN, END, OWNER
from gputree.core.teams import LOW_HALF

BLOCK = 256


@stage("leaves", "predictions", team=True)
def find_leaves(
    item: int,
    worker: Worker,
    routes: Routes,
    values: np.ndarray,
    columns: np.ndarray,
    n: int,
    rows: np.ndarray,
    ends: np.ndarray,
    leaves: np.ndarray,
    predictions: np.ndarray,
) -> None:
    """An item is BLOCK of the n `rows`, which are 0, 1, ... if that array is empty.

    `ends` says where the rows of each root end, unless all start from node 0.
    Of `leaves` and `predictions`, whichever is not empty is filled.
    """
    for i in range(item * BLOCK + worker.lane, min(n, (item + 1) * BLOCK), worker.lanes):
        row, node = int64(rows[i]) if len(rows) else i, keys_below(ends, i + 1)
        while routes.forks[node]["first_child"] >= 0:
            node = child_of(routes, routes.forks[node], columns, row)
        arrive(i, node, values, leaves, predictions)


def arrive(
    i: int, node: int, values: np.ndarray, leaves: np.ndarray, predictions: np.ndarray
) -> None:
    if len(leaves):
        leaves[unsigned(i)] = node
    else:
        for target in range(values.shape[1]):
            predictions[unsigned(i), unsigned(target)] = values[unsigned(node), unsigned(target)]


@stage("leaves", team=True)
def key_by_leaf(
    item: int, worker: Worker, rows: np.ndarray, ranks: np.ndarray, leaves: np.ndarray
) -> None:
    """An item is BLOCK rows. Each one's leaf becomes a key: that leaf's rank, then the row."""
    for i in range(item * BLOCK + worker.lane, min(len(rows), (item + 1) * BLOCK), worker.lanes):
        leaves[unsigned(i)] = ranks[unsigned(leaves[unsigned(i)])] << 32 | rows[unsigned(i)]


@stage("starts")
def find_leaf_starts(item: int, worker: Worker, keys: np.ndarray, starts: np.ndarray) -> None:
    """An item is a leaf's rank, and the keys are sorted."""
    starts[item] = keys_below(keys, item << 32)


@stage("sums")
def sum_errors(
    item: int,
    worker: Worker,
    y: np.ndarray,
    w: np.ndarray,
    values: np.ndarray,
    unit: float,
    keys: np.ndarray,
    tiles: np.ndarray,
    sums: np.ndarray,
) -> None:
    """An item is a tile of the keys of the rows that pass node `owner`. One thread adds them up."""
    value = values[tiles[item, OWNER]]
    weights = firsts = seconds = 0.0
    for i in range(tiles[item, BEGIN], tiles[item, END]):
        row, q = unsigned(keys[unsigned(i)] & LOW_HALF), 0.0
        for target in range(len(value)):
            error = y[row, unsigned(target)] - value[unsigned(target)]
            q += multiply(error, error)
        q /= unit
        weight = w[row] if len(w) else 1.0
        weights += weight
        firsts += multiply(weight, q)
        seconds += multiply(weight * q, q)
    sums[item, 0], sums[item, 1], sums[item, 2] = weights, firsts, seconds
