"""The protocol's frontier, on a device."""

from dataclasses import replace

import numpy as np

from gputree.core.primitives import AGREEMENT, SDR
from gputree.core.protocol import MIN_SURROGATE_ROWS, TIE, SplitRules
from gputree.core.splits import COMPETITOR, PRIMARY, SURROGATE, Splits
from gputree.core.sums import SCALE, SUMS, WEIGHT
from gputree.engine.frames import Parents, fixed_sse, in_real_units, settle
from gputree.engine.histograms import NO_INHERITANCE, NOWHERE, Inheritance, Pool
from gputree.engine.locality import gathered
from gputree.engine.nodes import Nodes
from gputree.engine.partition import Marks, children_of, mark
from gputree.engine.search import Search
from gputree.engine.thresholds import splits_of


class DeviceFrontier:
    """Frontiers that descend from the same roots share a pool, so only the newest may search."""

    def __init__(
        self, pool: Pool, nodes: Nodes, regions: np.ndarray, parents: Parents | None = None
    ) -> None:
        if nodes.plan.far_bins and nodes.device.far_memory_is_paged:
            nodes, regions = gathered(nodes, regions)
        self._pool, self._regions = pool, regions
        self._frames, self._totals, self._renewed, self.stats = settle(nodes, parents)
        put = nodes.device.put
        self.nodes = nodes.updated(frames=put(self._frames), totals=put(self._totals))
        self._inherited = NO_INHERITANCE
        self._kept = np.full(len(nodes.spans), NOWHERE)

    def search(self, nodes: np.ndarray, rules: SplitRules, n_best: int, last: bool) -> Splits:
        if not len(nodes):
            return Splits()
        ready = self.nodes.updated(
            min_leaf=rules.min_leaf,
            learn_missing=int(rules.learn_missing),
            multiway=int(rules.multiway),
            exact=int(rules.exact),
        )
        impurity, weight = fixed_sse(self._totals), self._totals[:, WEIGHT]
        if rules.sdr:
            ready, impurity = replace(ready, mode=SDR), np.sqrt(impurity * weight)
        keep = (self.stats.n_rows >= ready.device.sizes.kept_histogram_rows) & (not last)
        inherited, self._inherited = self._inherited, NO_INHERITANCE
        self._kept[:] = NOWHERE
        search = Search(ready, self._pool, TIE * impurity, self._kept)
        picks = search.best(nodes, n_best, inherited=inherited, keep=keep)

        splits = splits_of(ready, picks)
        table, gain, frames = splits.table, picks.finds["gain"], self._frames[picks.node]
        if rules.sdr:
            table["gain"] = gain / weight[picks.node] / frames[:, SCALE]
        else:
            table["gain"] = in_real_units(gain, frames)
        table["role"] = np.where(picks.rank == 0, PRIMARY, COMPETITOR)
        table["default"], table["count"] = picks.finds["default"], picks.finds["count"]
        return splits.in_order()

    def surrogates(self, primaries: Splits, rules: SplitRules, n_best: int) -> Splits:
        primaries = primaries.take(primaries.table["n_branches"] == 2)
        if not len(primaries):
            return Splits()
        which = primaries.table["node"].astype(np.int64)
        branch = mark(self.nodes, primaries, use_default=False).branch
        ready = replace(self.nodes, mode=AGREEMENT, words=4)
        ready = ready.updated(branch=branch, min_leaf=MIN_SURROGATE_ROWS, exact=int(rules.exact))
        totals = np.zeros((len(ready.spans), 4), np.int64)
        totals[which] = ready.sums(which)
        ready = ready.updated(totals=ready.device.put(totals))
        weight = totals[:, WEIGHT]
        heavier = (weight + np.abs(totals[:, SUMS])) >> 1
        skipped = np.zeros(len(totals), np.int64)
        skipped[which] = primaries.table["feature"]
        pool, kept = self._pool, self._kept
        if pool.words != ready.words:
            pool, kept = replace(pool, words=4, budget=ready.budget), np.full_like(kept, NOWHERE)
        search = Search(ready, pool, heavier + TIE * weight, kept)
        picks = search.best(which, n_best, skipped)

        splits = splits_of(ready, picks)
        table, agreeing = splits.table, picks.finds["gain"]
        table["role"], table["flipped"] = SURROGATE, picks.finds["default"]
        table["agreement"] = agreeing / weight[picks.node]
        table["adjusted"] = (agreeing - heavier[picks.node]) / (weight - heavier)[picks.node]
        return splits.in_order()

    def split(self, splits: Splits) -> tuple["DeviceFrontier", np.ndarray]:
        marks = mark(self.nodes, splits, use_default=True)
        nodes = children_of(self.nodes, marks)
        parents = Parents(self._frames, self._totals, marks.parents)
        children = DeviceFrontier(self._pool, nodes, self._regions[marks.parents], parents)
        children._inherited = self._bequeath(marks, children)
        return children, nodes.peers.combine(np.add, marks.placed)

    def _bequeath(self, marks: Marks, children: "DeviceFrontier") -> Inheritance:
        """Hand the kept histograms on. Only the first set of children can have them."""
        heirs = np.bincount(marks.parents, minlength=len(self._kept)) == 2
        parents = np.flatnonzero(heirs & (self._kept != NOWHERE))
        places, self._kept = self._kept[parents], np.full_like(self._kept, NOWHERE)
        left, sizes = marks.parents.searchsorted(parents), children.stats.n_rows
        right_is_smaller = sizes[left + 1] < sizes[left]
        smaller, larger = left + right_is_smaller, left + 1 - right_is_smaller
        same_frame = ~children._renewed
        pairs = Inheritance(places, smaller, larger, same_frame[smaller])
        return Inheritance(*(array[same_frame[larger]] for array in pairs))
