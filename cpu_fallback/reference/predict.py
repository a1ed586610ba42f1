"""Sending rows down a tree."""

import math
from collections.abc import Iterator

import numpy as np

from gputree.core.inputs import UNSEEN_LEVEL, Columns, comparable, present_in, to_host
from gputree.core.splits import (
    COMPETITOR,
    LEVELS,
    PRESENCE,
    RANK,
    UNDECIDED,
    Splits,
    exact_value,
)
from gputree.core.tree import Tree


def branches(splits: Splits, split: np.void, columns: Columns, rows: np.ndarray) -> np.ndarray:
    """The branch that one split gives each row, or UNDECIDED."""
    values = to_host(columns.column(split["feature"]))[rows]
    x = comparable(values)
    if split["kind"] == PRESENCE:
        branch = np.zeros(len(x), int)
    elif split["kind"] == LEVELS:
        branch = np.full(len(x), UNDECIDED)
        for level, side in splits.levels_of(split):
            branch[x == level] = side
    else:
        branch = (_below(x, exact_value(split)) == split["flipped"]).astype(int)
        if split["kind"] == RANK:
            branch[x == UNSEEN_LEVEL] = UNDECIDED
    return np.where(present_in(values), branch, split["missing"])


def _below(x: np.ndarray, threshold: float | int) -> np.ndarray:
    """x < threshold, with neither side rounded."""
    if x.dtype.kind == "f" and isinstance(threshold, int):
        return np.array([value < threshold for value in x.tolist()], bool)
    if x.dtype.kind != "f" and math.isfinite(threshold):
        return x < math.ceil(threshold)
    return x.astype(float) < threshold


def route(
    splits: Splits, own: np.ndarray, columns: Columns, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's branch under one node's splits, and how many rows each split placed."""
    branch = np.full(len(rows), UNDECIDED)
    placed = np.zeros(len(own), int)
    for i, split in enumerate(own[own["role"] != COMPETITOR]):
        waiting = branch == UNDECIDED
        branch[waiting] = branches(splits, split, columns, rows[waiting])
        placed[i] = (branch[waiting] != UNDECIDED).sum()
    return np.where(branch == UNDECIDED, own["default"][0], branch), placed


def visits(
    tree: Tree, columns: Columns, rows: np.ndarray, root: int = 0
) -> Iterator[tuple[int, np.ndarray]]:
    """Every node that some of the rows reach, with those rows. Parents come first."""
    stack = [(root, rows)]
    while stack:
        node, rows = stack.pop()
        yield node, rows
        if tree.n_children[node]:
            branch, _ = route(tree.splits, tree.splits_of(node), columns, rows)
            stack.extend((tree.first_child[node] + b, rows[branch == b]) for b in np.unique(branch))


class ReferencePredictor:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def apply(self, columns: Columns) -> np.ndarray:
        leaves = np.zeros(columns.n_rows, np.int64)
        for node, rows in visits(self._tree, columns, np.arange(columns.n_rows)):
            leaves[rows] = node
        return leaves

    def predict(self, columns: Columns) -> np.ndarray:
        return self._tree.value[self.apply(columns)]
