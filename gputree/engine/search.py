"""Each node's best cuts: by sorting or by histograms, then the tie rule within a feature."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gputree.backends import on_host
from gputree.core.gains import FIND
from gputree.core.ranges import expand, joined
from gputree.core.stages.jobs import NO_FEATURE, QUESTION
from gputree.engine.finds import NO_CAPS, Finds
from gputree.engine.histograms import NO_INHERITANCE, Inheritance, Pool
from gputree.engine.nodes import Nodes
from gputree.engine.sharing import pooled_nodes

NOTHING = np.empty(0, np.int64)


class Picks(NamedTuple):
    table: np.ndarray  # PICK, by node and then by merit
    levels: np.ndarray  # what those of categories point into


class Search(NamedTuple):
    """The arrays have an entry per node."""

    nodes: Nodes
    pool: Pool
    least: np.ndarray  # the gain that a split must exceed
    kept: np.ndarray  # as in `Pool.chunks`
    skipped: np.ndarray = NOTHING  # a feature to leave out

    def best(
        self,
        which: np.ndarray,
        n_best: int,
        inherited: Inheritance = NO_INHERITANCE,
        keep: bool = False,
    ) -> Picks:
        """Up to `n_best` picks for each of these ascending nodes."""
        n_best = min(n_best, len(self.nodes.table.n_levels))
        parts = [
            Picks(*finds.best(n_best)) for finds in self._chunks(which, n_best, inherited, keep)
        ]
        table, levels = parts[0] if len(parts) == 1 else self._joined(parts)
        return self._with_first_of_ties(table.take(table["node"].argsort(kind="stable")), levels)

    def _joined(self, parts: list[Picks]) -> Picks:
        first_pair = 0
        for table, levels in parts:
            if len(levels):
                table["cut"][self.nodes.table.n_levels[table["feature"]] > 0] += first_pair
                first_pair += len(levels)
        return Picks(
            joined([part.table for part in parts]), np.vstack([part.levels for part in parts])
        )

    def _chunks(
        self,
        which: np.ndarray,
        n_best: int,
        inherited: Inheritance = NO_INHERITANCE,
        keep: bool = False,
        caps: np.ndarray = NO_CAPS,
    ) -> Iterator[Finds]:
        nodes, n_levels = self.nodes, self.nodes.table.n_levels

        def finds_of(holder: Nodes, chunk: np.ndarray, places: np.ndarray) -> Finds:
            questions = np.empty(len(chunk), QUESTION)
            _ask(chunk, places, holder.spans, self.least, self.skipped, questions)
            return Finds(holder, questions, caps[which.searchsorted(chunk)] if len(caps) else caps)

        # Histograms of many targets outgrow the cache, so they pay off later.
        limit = nodes.device.sizes.sorted_node_rows * (3 if nodes.words > 8 else 1)
        is_large = nodes.sizes[which] > limit
        small, large = which[~is_large], which[is_large]
        if len(large):
            for chunk, places, parts in self.pool.chunks(nodes, large, inherited, keep, self.kept):
                yield finds_of(nodes, chunk, places).from_histograms(parts, n_best)
        if not len(small):
            return
        pairs = np.minimum(n_levels, 2 * limit).sum()
        step = max(1, nodes.budget // (2 * FIND.itemsize * len(n_levels) + 16 * int(pairs)))
        if nodes.shared:
            cells = limit * (len(n_levels) + nodes.words)
            step = max(1, min(step, nodes.budget // (8 * cells + 1)))
        for start in range(0, len(small), step):
            chunk = small[start : start + step]
            holder = pooled_nodes(nodes, chunk) if nodes.shared else nodes
            yield finds_of(holder, chunk, NOTHING).from_rows()

    def _with_first_of_ties(self, picks: np.ndarray, levels: np.ndarray) -> Picks:
        """Where an earlier cut ties with a feature's best, search again for the first that does.

        A tie is measured from the node's best gain, which the first search could not know.
        """
        tied = (picks["second"] >= picks["enough"]).nonzero()[0]
        if not len(tied):
            return Picks(picks, levels)
        n_levels = self.nodes.table.n_levels
        which, row = np.unique(picks["node"][tied], return_inverse=True)
        index = np.full((len(which), len(n_levels)), -1)
        index[row, picks["feature"][tied]] = tied
        for finds in self._chunks(which, 1, caps=np.where(index >= 0, picks["enough"][index], 0.0)):
            own = index[which.searchsorted(finds.questions["node"])]
            at, feature = np.nonzero(own >= 0)
            old, nominal = own[at, feature], n_levels[feature] > 0
            again, pairs = finds.chosen(at, feature)
            again["cut"][nominal] = picks["cut"][old[nominal]]
            levels[expand(again["cut"][nominal], again["after"][nominal])] = pairs
            for name in ("cut", "after", "missing", "default"):
                picks[name][old] = again[name]
        return Picks(picks, levels)


@on_host
def _ask(
    which: np.ndarray,
    places: np.ndarray,
    spans: np.ndarray,
    least: np.ndarray,
    skipped: np.ndarray,
    questions: np.ndarray,
) -> None:
    for at in range(len(which)):
        question, node = questions[at], which[at]
        question["node"], question["least"] = node, least[node]
        question["begin"], question["end"] = spans[node, 0], spans[node, 1]
        question["place"] = places[at] if len(places) else -1
        question["skipped"] = skipped[node] if len(skipped) else NO_FEATURE
