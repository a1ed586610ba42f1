"""Sending rows down a tree on a device."""

import numpy as np

from gputree.core.device import Device
from gputree.core.inputs import Array, Columns
from gputree.core.keys import describe
from gputree.core.ranges import starts_of
from gputree.core.routing import Routes, routes_of
from gputree.core.stages.predict import BLOCK, find_leaves, sum_errors
from gputree.core.stages.tiles import by_span
from gputree.core.sums import Batch
from gputree.core.tree import Tree
from gputree.engine.tiles import tile

NO_ROWS = np.empty(0, np.int32)
NO_LEAVES = np.empty(0, np.int64)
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
        self, batch: Batch, rows: np.ndarray, roots: np.ndarray, unit: float
    ) -> np.ndarray:
        """Rows are put in depth-first order of their leaves, so each node's are adjacent."""
        tree, device = self._tree, self._device
        leaves = np.empty(len(rows), np.int64)
        self._descend(batch.columns, len(rows), rows, roots, leaves, NO_PREDICTIONS)
        first_leaf, n_leaves = _leaf_ranges(tree)
        # NumPy sorts small integers by radix.
        ranks = first_leaf.astype(np.min_scalar_type(tree.n_nodes))[leaves]
        ends = np.append(0, np.bincount(ranks, minlength=tree.n_leaves).cumsum())
        spans = np.column_stack([ends[first_leaf], ends[first_leaf + n_leaves]])
        tiles, counts, n_visits = tile(spans, BLOCK)
        sums = np.zeros((len(tiles), 3))
        device.launch(
            sum_errors,
            len(tiles),
            *(
                batch.y,
                batch.w,
                self._values,
                unit,
                rows[ranks.argsort(kind="stable")],
                tiles,
                sums,
            ),
            work=2 * n_visits * tree.value.shape[1],
        )
        return by_span(np.add, sums, counts)

    def _all_rows(self, columns: Columns, leaves: Array, predictions: Array) -> None:
        blocks = [self._device.put_block(block) for block in columns.blocks]
        described = describe(blocks, self._device.address)
        self._descend(described, columns.n_rows, NO_ROWS, NO_ROWS, leaves, predictions)

    def _descend(self, columns: Array, n: int, *rows_roots_and_results: Array) -> None:
        self._device.launch(
            find_leaves,
            -(-n // BLOCK),
            *(self._routes, self._values, columns, n, *rows_roots_and_results),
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
