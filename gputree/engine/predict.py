"""Sending rows down a tree on a device."""

import numpy as np

from gputree.core.device import Device
from gputree.core.inputs import Array, Columns
from gputree.core.keys import describe
from gputree.core.ranges import starts_of
from gputree.core.routing import Routes, routes_of
from gputree.core.stages.predict import (
    BLOCK,
    find_leaf_starts,
    find_leaves,
    key_by_leaf,
    sum_errors,
)
from gputree.core.stages.tiles import by_span
from gputree.core.sums import Batch
from gputree.core.tree import Tree
from gputree.engine.rows import NO_ROWS
from gputree.engine.tiles import tile

NO_LEAVES = NO_ENDS = np.empty(0, np.int64)
NO_PREDICTIONS = np.empty((0, 0))


class DevicePredictor:
    def __init__(self, device: Device, tree: Tree) -> None:
        self._device, self._tree = device, tree
        self._routes = Routes(*map(device.put, routes_of(tree.splits, tree.first_child)))
        self._values = device.put(np.require(tree.value, float, ["C", "W"]))

    def apply(self, columns: Columns) -> Array:
        leaves = self._device.empty(columns.n_rows, np.int64)
        self._all_rows(columns, leaves, NO_PREDICTIONS)
        return self._device.hand_over(leaves, columns.on_gpu)

    def predict(self, columns: Columns) -> Array:
        predictions = self._device.empty((columns.n_rows, self._values.shape[1]), np.float64)
        self._all_rows(columns, NO_LEAVES, predictions)
        return self._device.hand_over(predictions, columns.on_gpu)

    def held_out_errors(
        self, batch: Batch, rows: Array, ends: np.ndarray, unit: float
    ) -> np.ndarray:
        """Rows are put in depth-first order of their leaves, so each node's are adjacent."""
        tree, device, n = self._tree, self._device, len(rows)
        keys = device.empty(n, np.int64)
        self._descend(batch.columns, n, rows, ends, keys, NO_PREDICTIONS)
        first_leaf, n_leaves = _leaf_ranges(tree)
        device.launch(key_by_leaf, -(-n // BLOCK), rows, first_leaf, keys, work=n)
        device.sort(keys.reshape(1, n))
        starts = np.empty(tree.n_leaves + 1, np.int64)
        device.launch(find_leaf_starts, len(starts), keys, starts, work=100 * len(starts))
        spans = np.column_stack([starts[first_leaf], starts[first_leaf + n_leaves]])
        tiles, counts, n_visits = tile(spans, BLOCK)
        sums = np.empty((len(tiles), 3))
        arguments = batch.y, batch.w, self._values, unit, keys, tiles, sums
        device.launch(sum_errors, len(tiles), *arguments, work=2 * n_visits * tree.value.shape[1])
        return by_span(np.add, sums, counts)

    def _all_rows(self, columns: Columns, leaves: Array, predictions: Array) -> None:
        blocks = [self._device.put_block(block) for block in columns.blocks]
        described = describe(blocks, self._device.address)
        self._descend(described, columns.n_rows, NO_ROWS, NO_ENDS, leaves, predictions)

    def _descend(self, columns: Array, n: int, *rows_ends_and_results: Array) -> None:
        self._device.launch(
            find_leaves,
            -(-n // BLOCK),
            *(self._routes, self._values, columns, n, *rows_ends_and_results),
            work=20 * n,
        )


def _leaf_ranges(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the depth-first rank of its first leaf, and how many leaves it has."""
    layers, n_leaves = list(tree.layers()), tree.is_leaf.astype(np.int64)
    for layer in reversed(layers[1:]):
        np.add.at(n_leaves, tree.parent[layer], n_leaves[layer].copy())
    before = starts_of(n_leaves)
    first = before.copy()
    for layer in layers[1:]:
        parent = tree.parent[layer]
        first[layer] = first[parent] + before[layer] - before[tree.first_child[parent]]
    return first, n_leaves
