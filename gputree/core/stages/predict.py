"""Sending rows down a tree, and scoring the held-out ones on the way."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.primitives import Worker, multiply, unsigned
from gputree.core.routing import Routes, child_of
from gputree.core.stages.tiles import BEGIN, END, OWNER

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
    roots: np.ndarray,
    leaves: np.ndarray,
    predictions: np.ndarray,
) -> None:
    """An item is BLOCK of the n `rows`, each with its root; if those are empty, 0, 1, ... and 0.

    Of `leaves` and `predictions`, whichever is not empty is filled.
    """
    for i in range(item * BLOCK + worker.lane, min(n, (item + 1) * BLOCK), worker.lanes):
        row, node = (int(rows[i]), int(roots[i])) if len(rows) else (i, 0)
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


@stage("sums")
def sum_errors(
    item: int,
    worker: Worker,
    y: np.ndarray,
    w: np.ndarray,
    values: np.ndarray,
    unit: float,
    rows: np.ndarray,
    tiles: np.ndarray,
    sums: np.ndarray,
) -> None:
    """An item is a tile of the rows that pass node `owner`. One thread adds them in order."""
    value = values[tiles[item, OWNER]]
    weights = firsts = seconds = 0.0
    for i in range(tiles[item, BEGIN], tiles[item, END]):
        row, q = unsigned(rows[unsigned(i)]), 0.0
        for target in range(len(value)):
            error = y[row, unsigned(target)] - value[unsigned(target)]
            q += multiply(error, error)
        q /= unit
        weight = w[row] if len(w) else 1.0
        weights += weight
        firsts += multiply(weight, q)
        seconds += multiply(weight * q, q)
    sums[item, 0], sums[item, 1], sums[item, 2] = weights, firsts, seconds
