"""The protocol's frontier, on a device."""

from dataclasses import replace

import numpy as np

from gputree.backends import on_host
from gputree.core.primitives import AGREEMENT, SDR
from gputree.core.protocol import MIN_SURROGATE_ROWS, TIE, SplitRules
from gputree.core.splits import COMPETITOR, PRIMARY, SURROGATE, Splits
from gputree.core.sums import SCALE, SUMS, WEIGHT
from gputree.engine.frames import Parents, settle
from gputree.engine.histograms import NO_INHERITANCE, NOWHERE, Inheritance, Pool
from gputree.engine.locality import gathered
from gputree.engine.nodes import Nodes
from gputree.engine.partition import children_of, mark
from gputree.engine.scales import in_real_units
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
        self._framed = framed = settle(nodes, parents)
        self.stats, put = framed.stats, nodes.device.put
        self.nodes = nodes.updated(frames=put(framed.frames), totals=put(framed.totals))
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
        frames, totals, impurity = self._framed.frames, self._framed.totals, self._framed.fixed_sse
        if rules.sdr:
            ready, impurity = ready._replace(mode=SDR), np.sqrt(impurity * totals[:, WEIGHT])
        inherited, self._inherited = self._inherited, NO_INHERITANCE
        self._kept.fill(NOWHERE)
        search = Search(ready, self._pool, TIE * impurity, self._kept)
        picks = search.best(nodes, n_best, inherited, keep=not last)
        splits = splits_of(ready, picks)
        _rank(picks.table, frames, totals, int(rules.sdr), splits.table)
        return splits

    def surrogates(self, primaries: Splits, rules: SplitRules, n_best: int) -> Splits:
        primaries = primaries.take(primaries.table["n_branches"] == 2)
        if not len(primaries):
            return Splits()
        which = primaries.table["node"].astype(np.int64)
        branch = mark(self.nodes, primaries, use_default=False).branch
        ready = self.nodes._replace(mode=AGREEMENT, words=4)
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
        search = Search(ready, pool, heavier + TIE * weight, kept, skipped)
        picks = search.best(which, n_best)

        splits = splits_of(ready, picks)
        table, agreeing, node = splits.table, picks.table["gain"], picks.table["node"]
        table["role"], table["flipped"] = SURROGATE, picks.table["default"]
        table["agreement"] = agreeing / weight[node]
        table["adjusted"] = (agreeing - heavier[node]) / (weight - heavier)[node]
        return splits

    def split(self, splits: Splits) -> tuple["DeviceFrontier", np.ndarray]:
        marks = mark(self.nodes, splits, use_default=True)
        nodes = children_of(self.nodes, marks)
        parents = Parents(self._framed.frames, self._framed.totals, marks.parents)
        children = DeviceFrontier(self._pool, nodes, self._regions[marks.parents], parents)
        # Only the first set of children can have the kept histograms.
        children._inherited = Inheritance(
            marks.parents, self._kept.copy(), children._framed.renewed
        )
        self._kept.fill(NOWHERE)
        return children, nodes.peers.combine(np.add, marks.placed)


@on_host
def _rank(
    picks: np.ndarray, frames: np.ndarray, totals: np.ndarray, sdr: int, splits: np.ndarray
) -> None:
    """Fill in what `splits_of` leaves out of a primary split or a competitor."""
    for at in range(len(picks)):
        pick, split, frame = picks[at], splits[at], frames[picks[at]["node"]]
        if sdr:
            split["gain"] = pick["gain"] / totals[pick["node"], WEIGHT] / frame[SCALE]
        else:
            split["gain"] = in_real_units(pick["gain"], frame)
        split["role"] = COMPETITOR if pick["rank"] else PRIMARY
        split["default"], split["count"] = pick["default"], pick["count"]
