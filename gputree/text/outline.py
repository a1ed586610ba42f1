"""Choosing how much of a large tree to show."""

import numpy as np

from gputree.arguments import check_whole
from gputree.core.tree import Tree


def leaves_under(tree: Tree) -> np.ndarray:
    """For each node, the leaves of its subtree."""
    counts = tree.is_leaf.astype(np.int64)
    for layer in reversed(list(tree.layers())[1:]):
        np.add.at(counts, tree.parent[layer], counts[layer])
    return counts


def shown_depth(tree: Tree, max_depth: int | None, max_leaves: int | None) -> int:
    """`max_depth` if given; else the deepest cut with at most `max_leaves` ends, but at least 1."""
    check_whole("max_depth", max_depth, 0, optional=True)
    check_whole("max_leaves", max_leaves, 1, optional=True)
    deepest = int(tree.depth[-1])
    if max_depth is not None or max_leaves is None:
        return deepest if max_depth is None else min(max_depth, deepest)
    added = np.bincount(tree.depth, np.maximum(tree.n_children - 1, 0))
    return min(max(int((1 + added.cumsum() <= max_leaves).sum()), 1), deepest)


def nodes_down_to(tree: Tree, depth: int) -> list[int]:
    """The nodes no deeper than `depth`, each before its children, left before right."""
    return list(tree.subtree(tree.depth < depth).depth_first())
