"""Each node's best splits: the tie rule across features, then the splits themselves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gputree.core.gains import FIND
from gputree.core.protocol import TIE
from gputree.core.ranges import expand, starts_of
from gputree.engine.finds import Finds
from gputree.engine.histograms import NO_INHERITANCE, Inheritance, Pool
from gputree.engine.nodes import Nodes
from gputree.engine.sharing import pooled_nodes


class Picks(NamedTuple):
    """One entry per chosen split, in order of merit within a node."""

    node: np.ndarray
    feature: np.ndarray
    rank: np.ndarray
    enough: np.ndarray  # the gain from which a cut ties with the best
    finds: np.ndarray
    levels: np.ndarray


@dataclass(frozen=True)
class Search:
    """least: per node, the gain that a split must exceed. kept: as in `Pool.chunks`."""

    nodes: Nodes
    pool: Pool
    least: np.ndarray
    kept: np.ndarray

    @property
    def n_levels(self) -> np.ndarray:
        return self.nodes.table.n_levels

    def best(
        self,
        which: np.ndarray,
        n_best: int,
        skipped: np.ndarray | None = None,
        inherited: Inheritance = NO_INHERITANCE,
        keep: np.ndarray | None = None,
    ) -> Picks:
        """`skipped` names, per node, a feature to leave out."""

        def caps_of(chunk: np.ndarray) -> np.ndarray:
            caps = np.full((len(chunk), len(self.n_levels)), np.inf)
            if skipped is not None:
                caps[np.arange(len(chunk)), skipped[chunk]] = 0.0
            return caps

        chunks = self._chunks(which, caps_of, n_best, inherited, keep)
        picks = _joined([self._pick(finds, n_best) for finds in chunks])
        return self._with_first_of_ties(picks)

    def _chunks(
        self,
        which: np.ndarray,
        caps_of: Callable[[np.ndarray], np.ndarray],
        n_best: int,
        inherited: Inheritance = NO_INHERITANCE,
        keep: np.ndarray | None = None,
    ) -> Iterator[Finds]:
        nodes = self.nodes
        # Histograms of many targets outgrow the cache, so they pay off later.
        limit = nodes.device.sizes.sorted_node_rows * (3 if nodes.words > 8 else 1)
        is_small = nodes.worth_sorting(nodes.sizes[which], limit, len(self.n_levels))
        small, large = which[is_small], which[~is_small]
        if len(large):
            keep = np.zeros(len(self.kept), bool) if keep is None else keep
            for chunk, parts in self.pool.chunks(nodes, large, inherited, keep, self.kept):
                finds = Finds(nodes, chunk, caps_of(chunk))
                yield finds.from_histograms(parts, self.least[chunk], n_best)
        pairs = np.minimum(self.n_levels, 2 * limit).sum()
        step = max(1, nodes.budget // (2 * FIND.itemsize * len(self.n_levels) + 16 * int(pairs)))
        if nodes.shared:
            cells = limit * (len(self.n_levels) + nodes.words)
            step = max(1, min(step, nodes.budget // (8 * cells + 1)))
        for start in range(0, len(small), step):
            chunk = small[start : start + step]
            holder = pooled_nodes(nodes, chunk) if nodes.shared else nodes
            yield Finds(holder, chunk, caps_of(chunk)).from_rows()

    def _pick(self, finds: Finds, n_best: int) -> Picks:
        """The lowest feature that ties with the best, again and again among those left."""
        gains = np.where(finds.grid["gain"] > self.least[finds.which, None], finds.grid["gain"], 0)
        rounds = []
        for rank in range(min(n_best, gains.shape[1])):
            enough = gains.max(axis=1) * (1 - TIE)
            at = np.flatnonzero(enough > 0)
            feature = (gains >= enough[:, None]).argmax(axis=1)[at]
            gains[at, feature] = 0.0
            rounds.append((at, feature, np.full(len(at), rank), enough[at]))
        at, feature, ranks, enough = map(np.concatenate, zip(*rounds, strict=True))
        return self._taken(finds, at, feature, ranks, enough)

    def _taken(
        self,
        finds: Finds,
        at: np.ndarray,
        feature: np.ndarray,
        rank: np.ndarray,
        enough: np.ndarray,
    ) -> Picks:
        chosen, levels = finds.grid.take(at * finds.grid.shape[1] + feature), finds.levels
        if len(levels):
            levels = levels[expand(chosen["cut"], chosen["after"] * (self.n_levels[feature] > 0))]
        return Picks(finds.which[at], feature, rank, enough, chosen, levels)

    def _with_first_of_ties(self, picks: Picks) -> Picks:
        """Where an earlier cut ties with a feature's best, search again for the first that does.

        A tie is measured from the node's best gain, which the first search could not know.
        """
        tied = np.flatnonzero(picks.finds["second"] >= picks.enough)
        if not len(tied):
            return picks
        which, row = np.unique(picks.node[tied], return_inverse=True)
        index = np.full((len(which), len(self.n_levels)), -1)
        index[row, picks.feature[tied]] = tied
        caps = np.where(index >= 0, picks.enough[index], 0.0)
        counts = picks.finds["after"] * (self.n_levels[picks.feature] > 0)
        starts = starts_of(counts)
        for finds in self._chunks(which, lambda chunk: caps[which.searchsorted(chunk)], 1):
            own = index[which.searchsorted(finds.which)]
            at, feature = np.nonzero(own >= 0)
            old = own[at, feature]
            again = self._taken(finds, at, feature, picks.rank[old], picks.enough[old])
            again.finds["gain"] = picks.finds["gain"][old]
            picks.finds.put(old, again.finds)
            picks.levels[expand(starts[old], counts[old])] = again.levels
        return picks


def _joined(parts: list[Picks]) -> Picks:
    return parts[0] if len(parts) == 1 else Picks(*map(np.concatenate, zip(*parts, strict=True)))
