"""The tree, as flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from gputree.core.ranges import expand
from gputree.core.splits import PRIMARY, SURROGATE, Splits

LEAF = -1


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in breadth-first order, so that a node's children are adjacent and follow it.

    Node 0 is the root. Trees that grow as one batch share a `Tree` whose first nodes are their
    roots. All arrays are indexed by node.
    """

    n_children: np.ndarray  # int32, 0 for a leaf
    n_rows: np.ndarray  # int64
    weight: np.ndarray
    value: np.ndarray  # (nodes, targets), the weighted means
    sse: np.ndarray  # weighted squared deviations from `value`, over all targets
    complexity: np.ndarray  # the cp at which the node becomes a leaf; 0 for a leaf
    splits: Splits

    @property
    def n_nodes(self) -> int:
        return len(self.n_children)

    @cached_property
    def n_roots(self) -> int:
        return self.n_nodes - int(self.n_children.sum())

    @property
    def is_leaf(self) -> np.ndarray:
        return self.n_children == 0

    @property
    def n_leaves(self) -> int:
        return int(self.is_leaf.sum())

    @cached_property
    def first_child(self) -> np.ndarray:
        first = self.n_roots + self.n_children.cumsum() - self.n_children
        return np.where(self.is_leaf, LEAF, first)

    @cached_property
    def parent(self) -> np.ndarray:
        """-1 for a root."""
        below = np.arange(self.n_nodes).repeat(self.n_children)
        return np.concatenate([np.full(self.n_roots, -1), below])

    @cached_property
    def depth(self) -> np.ndarray:
        sizes = [layer.stop - layer.start for layer in self.layers()]
        return np.arange(len(sizes)).repeat(sizes)

    @cached_property
    def first_split(self) -> np.ndarray:
        """Node i's splits are `splits.table[first_split[i] : first_split[i + 1]]`."""
        return self.splits.table["node"].searchsorted(np.arange(self.n_nodes + 1))

    @cached_property
    def feature(self) -> np.ndarray:
        """The primary split's feature; -1 for a leaf."""
        return self._of_primary("feature", LEAF)

    @cached_property
    def threshold(self) -> np.ndarray:
        """The primary split's threshold; NaN where there is none."""
        return self._of_primary("threshold", np.nan)

    @cached_property
    def sse_fall(self) -> np.ndarray:
        """How much SSE each node's split removes."""
        roots = self.n_roots
        below = np.bincount(self.parent[roots:], self.sse[roots:], self.n_nodes)
        return np.where(self.is_leaf, 0.0, np.maximum(self.sse - below, 0.0))

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.n_children[node])

    def splits_of(self, node: int) -> np.ndarray:
        """The node's SPLIT records: the primary, its surrogates, then its competitors."""
        return self.splits.table[self.first_split[node] : self.first_split[node + 1]]

    def layers(self) -> Iterator[slice]:
        """The nodes at each depth, from the roots down."""
        start, stop = 0, self.n_roots
        while start < stop:
            yield slice(start, stop)
            start, stop = stop, stop + int(self.n_children[start:stop].sum())

    def depth_first(self) -> Iterator[int]:
        """Every node before its children, left before right."""
        stack = list(reversed(range(self.n_roots)))
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(self.children(node)))

    def pruned(self, cp: float) -> "Tree":
        """The subtree of the splits whose complexity exceeds `cp`."""
        return self.subtree(self.complexity > cp)

    def subtree(self, stays_split: np.ndarray, n_roots: int | None = None) -> "Tree":
        """Keep the splits in a mask, which must hold the ancestors of every node in it.

        With `n_roots`, only the first trees of a batch remain.
        """
        inner = np.flatnonzero(stays_split & ~self.is_leaf)
        roots = np.arange(n_roots or self.n_roots)
        kept = np.concatenate([roots, expand(self.first_child[inner], self.n_children[inner])])
        if len(kept) == self.n_nodes:
            return self
        splits = self.splits.take(stays_split[self.splits.table["node"]])
        splits.table["node"] = kept.searchsorted(splits.table["node"])
        arrays = {f.name: getattr(self, f.name)[kept] for f in fields(self) if f.name != "splits"}
        for name in ("n_children", "complexity"):
            arrays[name][~stays_split[kept]] = 0
        return Tree(splits=splits, **arrays)

    def importances(self, n_features: int, gains_are_sse: bool = False) -> np.ndarray:
        """SSE removed by each feature; a surrogate earns its adjusted share of the split's.

        With `gains_are_sse`, only the rows that had the feature count, as in rpart.
        """
        table = self.splits.table
        share = (table["role"] == PRIMARY) + (table["role"] == SURROGATE) * table["adjusted"]
        fall = self._of_primary("gain", 0.0) if gains_are_sse else self.sse_fall
        return np.bincount(table["feature"], share * fall[table["node"]], n_features).astype(float)

    def _of_primary(self, name: str, for_leaves: float) -> np.ndarray:
        column = self.splits.table[name]
        result = np.full(self.n_nodes, for_leaves, column.dtype)
        result[~self.is_leaf] = column[self.splits.table["role"] == PRIMARY]
        return result
