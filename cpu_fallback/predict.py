"""Sending rows down a tree, many at a time."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import keys_below
from gputree.core.primitives import Worker, unsigned
from gputree.core.routing import Routes, child_of
from gputree.core.stages.predict import BLOCK, arrive


@stage("leaves", "predictions")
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
    """As the shared stage, but a block's rows step down together, so their reads overlap."""
    begin, size = item * BLOCK, min(BLOCK, n - item * BLOCK)
    nodes, moving = worker.scratch[:BLOCK], worker.scratch[BLOCK:]
    for i in range(size):
        nodes[unsigned(i)], moving[unsigned(i)] = keys_below(ends, begin + i + 1), i
    n_moving = _drop_arrived(routes, nodes, moving, size)
    while n_moving:
        signs = 0  # negative once a row reaches a leaf, whose first child is negative
        for k in range(n_moving):
            i = moving[unsigned(k)]
            row = rows[unsigned(begin + i)] if len(rows) else begin + i
            node = child_of(routes, routes.forks[unsigned(nodes[unsigned(i)])], columns, row)
            nodes[unsigned(i)] = node
            signs |= routes.forks[unsigned(node)]["first_child"]
        if signs < 0:
            n_moving = _drop_arrived(routes, nodes, moving, n_moving)
    for i in range(size):
        arrive(begin + i, nodes[unsigned(i)], values, leaves, predictions)


def _drop_arrived(routes: Routes, nodes: np.ndarray, moving: np.ndarray, n_moving: int) -> int:
    """Apart from the steps: a store whose place depends on one step can hold up the next."""
    still = 0
    for k in range(n_moving):
        i = moving[unsigned(still)] = moving[unsigned(k)]
        still += routes.forks[unsigned(nodes[unsigned(i)])]["first_child"] >= 0
    return still
