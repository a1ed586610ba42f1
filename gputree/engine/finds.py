"""The best cut of every feature, for a chunk of nodes."""

from collections.abc import Iterable

import numpy as np

from gputree.core.gains import FIND
from gputree.core.inputs import Array
from gputree.core.keys import HIGHEST, LOWEST
from gputree.core.splits import no_levels
from gputree.core.stages.histogram import JOB, MARGIN, WHOLE_FEATURE, sample_edges
from gputree.core.stages.sorting import scan_nodes, scratch_words
from gputree.engine.histograms import Built
from gputree.engine.levels import best_groupings
from gputree.engine.nodes import Nodes
from gputree.engine.refine import Sheets, refine


class Finds:
    """`grid` is FIND (nodes, features); the finds of categories point into `levels`.

    caps: (nodes, features), as `Scope.cap`; a feature with cap 0 is not searched.
    """

    def __init__(self, nodes: Nodes, which: np.ndarray, caps: np.ndarray) -> None:
        self._nodes, self._caps, self._n_levels = nodes, caps, nodes.table.n_levels
        self.which = which
        self.grid: np.ndarray = np.zeros(caps.shape, FIND)
        self.levels = no_levels()

    def from_rows(self) -> "Finds":
        """Search small nodes by sorting."""
        nodes, nominal = self._nodes, self._n_levels > 0
        caps, sizes = self._caps, nodes.sizes[self.which]
        if nominal.any():
            self._add_groupings(self._jobs(nominal, slice(0, len(nominal))), None)
            caps = np.where(nominal, 0.0, caps)
        nodes.launch(
            scan_nodes,
            caps.size,
            *(self.which, nodes.spans[self.which], caps, self.grid),
            work=10 * caps.shape[1] * int(sizes.sum()),
            scratch=scratch_words(int(sizes.max()), nodes.words),
        )
        return self

    def from_histograms(self, parts: Iterable[Built], least: np.ndarray, n_best: int) -> "Finds":
        """Search large nodes. Only a node's `n_best` features that gain over `least` are exact."""
        nodes, nominal = self._nodes, self._n_levels > 0
        for built in parts:
            if nominal[built.features].any():
                self._add_groupings(self._jobs(nominal, built.features, built), built.sheets)
            jobs = self._jobs(~nominal, built.features, built)
            self._set_floors(jobs, built.sheets, least, n_best)
            found = refine(nodes, jobs, Sheets(built.sheets, built.sheets))
            self.grid.put(*next(found))
            for origins, finds in found:
                self._merge(origins, finds)
        return self

    def _set_floors(self, jobs: np.ndarray, sheets: Array, least: np.ndarray, n_best: int) -> None:
        """A cut matters if it can be its feature's best, and that feature among the n best."""
        own = np.zeros(len(jobs))
        self._nodes.launch(sample_edges, len(jobs), jobs, sheets, own, work=100 * len(jobs))
        gains, rank = self.grid["gain"].copy(), min(n_best, self.grid.shape[1])
        gains.put(jobs["origin"], own)
        last_kept = gains.max(axis=1) if rank == 1 else np.partition(gains, -rank)[:, -rank]
        floor = np.maximum(own, np.maximum(last_kept, least)[jobs["origin"] // gains.shape[1]])
        jobs["floor"] = np.where(jobs["cap"] < np.inf, jobs["cap"], floor)

    def _jobs(self, chosen: np.ndarray, features: slice, built: Built | None = None) -> np.ndarray:
        at, offset = np.nonzero((self._caps[:, features] > 0) & chosen[features])
        jobs = np.zeros(len(at), JOB)
        jobs["node"] = node = self.which[at]
        jobs["feature"] = feature = features.start + offset
        jobs["origin"] = origin = at * self.grid.shape[1] + feature
        jobs["cap"] = self._caps.take(origin)
        jobs["begin"], jobs["end"] = self._nodes.spans.take(node, axis=0).T
        jobs["shift"], jobs["lowest"], jobs["highest"] = WHOLE_FEATURE, LOWEST, HIGHEST
        if built:
            jobs["sheet"] = jobs["context"] = built.first_sheet[at] + offset
        return jobs

    def _add_groupings(self, jobs: np.ndarray, sheets: Array | None) -> None:
        for origins, finds, pairs in best_groupings(self._nodes, jobs, sheets):
            finds["cut"] += len(self.levels)
            self.grid.put(origins, finds)
            self.levels = np.concatenate([self.levels, pairs])

    def _merge(self, origins: np.ndarray, finds: np.ndarray) -> None:
        """Keep, for each origin, the highest gain at the lowest cut."""
        near = np.flatnonzero(finds["gain"] >= self.grid["gain"].flat[origins] * (1 - MARGIN))
        origins, finds = origins[near], finds.take(near)
        if not len(near):
            return
        known = origins[np.append(True, origins[1:] != origins[:-1])]
        both = np.empty(len(finds) + len(known), FIND)
        both[: len(finds)], both[len(finds) :] = finds, self.grid.take(known)
        origins = np.concatenate([origins, known])
        order = np.lexsort((both["missing"], both["cut"], -both["gain"], origins))
        origins, both = origins[order], both.take(order)
        is_first = np.append(True, origins[1:] != origins[:-1])
        starts = np.flatnonzero(is_first)
        best = both.take(starts)
        lesser = both["gain"] < best["gain"][is_first.cumsum() - 1]
        best["second"] = np.maximum.reduceat(np.where(lesser, both["gain"], both["second"]), starts)
        self.grid.put(origins[starts], best)
