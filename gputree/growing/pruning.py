"""Weakest-link pruning, and the table of the subtrees it passes through."""

from dataclasses import replace

import numpy as np

from gputree.backends import host_device
from gputree.core.stages.complexity import GROUP, find_complexities
from gputree.core.tree import Tree
from gputree.tables.results import Table

# Complexities this close differ only by rounding, and are one row of the table.
SAME_COMPLEXITY = 1e-9


def leaf_prices(forest: Tree, falls: np.ndarray | None = None) -> np.ndarray:
    """For each split, the price per leaf, in SSE, at which pruning removes it.

    `falls` replaces what each node's split saves, and may be negative.
    """
    groups = np.zeros(forest.n_nodes, GROUP)
    groups["fall"] = forest.sse_fall if falls is None else falls
    prices = np.zeros(forest.n_nodes)
    host_device().launch(
        find_complexities, 1, forest.n_children, forest.first_child, groups, prices, work=0
    )
    return prices


def prune(tree: Tree, cp: float) -> Tree:
    """The tree pruned at `cp`, with its complexities."""
    inner = np.flatnonzero(~tree.is_leaf)
    # An SDR split may remove no SSE, and must still survive cp=0.
    values = np.maximum(leaf_prices(tree)[inner] / tree.sse[0], np.finfo(float).tiny)
    order = np.argsort(-values)
    falling = values[order]
    is_new = np.ones(len(inner), bool)
    is_new[1:] = falling[1:] < falling[:-1] * (1 - SAME_COMPLEXITY)
    complexity = np.zeros(tree.n_nodes)
    complexity[inner[order]] = falling[is_new][is_new.cumsum() - 1]
    return replace(tree, complexity=complexity).pruned(cp)


def cp_table(tree: Tree, cp: float) -> Table:
    """Row i describes the tree pruned at its `cp`, from the root alone to the whole tree."""
    inner = ~tree.is_leaf
    negated, row = np.unique(-tree.complexity[inner], return_inverse=True)

    def by_row(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(row, values, len(negated))

    # Summed from the leaves up, so that small errors keep their precision.
    restored = np.append(by_row(tree.sse_fall[inner])[::-1].cumsum()[::-1], 0.0)
    rel_error = (tree.sse[~inner].sum() + restored) / (tree.sse[0] or 1.0)
    rel_error[0] = 1.0
    return Table(
        {
            "cp": np.append(-negated, cp),
            "n_splits": np.append(0, by_row(None).cumsum()),
            "n_leaves": np.append(1, by_row(tree.n_children[inner] - 1)).cumsum().astype(int),
            "rel_error": rel_error,
        }
    )
