"""Which nodes are not worth growing, under a price per leaf or a limit on leaves."""

import heapq

import numpy as np

from gputree.core.protocol import NodeStats, SplitRules
from gputree.core.ranges import rank_in_run, starts_of
from gputree.core.splits import PRIMARY, Splits
from gputree.core.tree import Tree


class PaymentBound:
    """Stops branches that pruning is sure to remove.

    A subtree's profit is the SSE that it removes, less the price of each leaf that it adds. No
    node can make more than its SSE less one price. `_hope` is, for each node of the frontier,
    the least over it and its ancestors of the profit still possible.
    """

    def __init__(self, roots: NodeStats, price: float) -> None:
        self._active = price > 0
        # Slightly cheap, so that rounding never stops what the pruner would keep.
        self._price = price * roots.weight * (1 - 1e-9)
        self._hope = roots.sse - self._price

    def may_pay(self) -> np.ndarray | bool:
        return self._hope > 0 if self._active else True

    def descend(self, splits: Splits, children: NodeStats) -> None:
        if not self._active:
            return
        primary = splits.table["role"] == PRIMARY
        nodes, n_branches = splits.table["node"][primary], splits.table["n_branches"][primary]
        price = self._price[nodes].repeat(n_branches)
        # A child keeps its SSE or pays a price, and branches beyond two cost a price each.
        lost = np.add.reduceat(np.minimum(children.sse, price), starts_of(n_branches))
        lost += (n_branches - 2) * self._price[nodes]
        inherited = (self._hope[nodes] - lost).repeat(n_branches)
        self._hope, self._price = np.minimum(inherited, children.sse - price), price


class LeafBudget:
    """Best-first growth to a limit on leaves, for a grower that works by depth.

    Best-first growth takes splits in falling order of their priority: the least gain on the
    path from the root. A split that is already outside its tree's best `limit - 1` can be
    dropped at once, and `trim` replays the true order on what remains.
    """

    def __init__(self, limit: int | None, n_roots: int, rules: SplitRules) -> None:
        self._limit, self._rules = limit, rules
        self._root, self._ceiling = np.arange(n_roots), np.full(n_roots, np.inf)
        self._best_roots, self._best = np.empty(0, int), np.empty(0)

    def admit(self, splits: Splits, stats: NodeStats) -> Splits:
        # A multiway split that does not fit is passed over, so no lesser one can be ruled out.
        if self._limit is None or self._rules.multiway:
            return splits
        primaries = splits.primaries().table
        nodes = primaries["node"]
        gain = self._merit(primaries["gain"], stats.weight[nodes])
        priority = np.minimum(gain, self._ceiling[nodes])
        roots = np.concatenate([self._best_roots, self._root[nodes]])
        priorities = np.concatenate([self._best, priority])
        order = np.lexsort((-priorities, roots))
        order = order[rank_in_run(roots[order]) < self._limit - 1]
        self._best_roots, self._best = roots[order], priorities[order]
        worst = np.full(roots.max(initial=0) + 1, np.inf)
        np.minimum.at(worst, self._best_roots, self._best)
        admitted = priority >= worst[self._root[nodes]]
        self._root = self._root[nodes[admitted]].repeat(2)
        self._ceiling = priority[admitted].repeat(2)
        return splits.take(np.isin(splits.table["node"], nodes[admitted]))

    def trim(self, forest: Tree) -> Tree:
        if self._limit is None:
            return forest
        merit = np.zeros(forest.n_nodes)
        inner = ~forest.is_leaf
        merit[inner] = self._merit(forest.splits.primaries().table["gain"], forest.weight[inner])
        stays_split = np.zeros(forest.n_nodes, bool)
        for root in range(forest.n_roots):
            spare, queue = self._limit - 1, [(-merit[root], root)]
            while queue and spare:
                _, node = heapq.heappop(queue)
                if 0 < forest.n_children[node] - 1 <= spare:
                    stays_split[node] = True
                    spare -= forest.n_children[node] - 1
                    for child in forest.children(node):
                        heapq.heappush(queue, (-merit[child], child))
        return forest.subtree(stays_split)

    def _merit(self, gain: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Gains comparable between nodes, to 32 bits so that rounding cannot break a tie."""
        fraction, exponent = np.frexp(gain * weight if self._rules.sdr else gain)
        return np.ldexp(np.rint(fraction * 2.0**32), exponent - 32)
