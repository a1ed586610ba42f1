"""A pool of histograms, in which a parent's is turned into its larger child's by subtraction."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gputree.core.device import Device
from gputree.core.inputs import Array
from gputree.core.stages.histogram import PLACE
from gputree.core.sums import N_BINS
from gputree.engine.nodes import Nodes
from gputree.engine.sharing import build_shared_histograms

NOWHERE = -1


class Inheritance(NamedTuple):
    """Pairs of siblings whose parent's histogram is in the pool, in the larger one's frame."""

    place: np.ndarray
    smaller: np.ndarray
    larger: np.ndarray
    same_frame: np.ndarray  # whether the smaller sibling has that frame too


NO_INHERITANCE = Inheritance(*(np.zeros(0, dtype) for dtype in (int, int, int, bool)))


class Built(NamedTuple):
    """The histograms of some nodes, for as many features as fit in the pool."""

    features: slice
    sheets: Array  # (sheets, N_BINS, words)
    first_sheet: np.ndarray  # per node; its features' sheets follow in order


@dataclass
class Pool:
    """Serves the nodes of one batch of trees, one depth after another."""

    device: Device
    n_features: int
    words: int
    budget: int
    max_nodes: int

    @cached_property
    def _array(self) -> Array:
        n_sheets = max(1, self.budget // (N_BINS * self.words * 8))
        width = min(self.n_features, n_sheets)
        n_places = min(n_sheets // width, 2 * self.max_nodes + 1)
        return self.device.empty((n_places, width, N_BINS, self.words), np.int64)

    def chunks(
        self,
        nodes: Nodes,
        which: np.ndarray,
        inherited: Inheritance,
        keep: np.ndarray,
        kept: np.ndarray,
    ) -> Iterator[tuple[np.ndarray, Iterator[Built]]]:
        """Some of the nodes at a time, with their histograms, which last until the next step.

        `kept` holds each node's place in the pool, or NOWHERE, and those places are left alone.
        Nodes flagged in `keep` join it while there is room, the largest first.
        """
        n_places, width = self._array.shape[:2]
        keep = keep & (width == self.n_features)
        reserve = -(-n_places // 4)
        source, frame, built, derived, parent = _plan(nodes, which, inherited)
        start = 0
        while start < len(source):
            busy = np.zeros(n_places + 1, bool)
            busy[kept] = busy[parent[start:]] = True
            places = np.flatnonzero(~busy[:-1])[: len(source) - start]
            part = slice(start, start + len(places))
            start = part.stop
            tasks = np.column_stack([frame[part], nodes.spans[source[part]], places, parent[part]])
            owners = np.column_stack([built[part], derived[part]]).ravel()
            ready, at = owners[owners != NOWHERE], tasks[:, PLACE:].ravel()[owners != NOWHERE]
            yield ready, self._build(nodes, tasks, at)
            room = n_places - reserve - int(busy[:-1].sum()) + int((parent[part] != NOWHERE).sum())
            staying = np.flatnonzero(keep[ready])[: max(room, 0)]
            kept[ready[staying]] = at[staying]

    def _build(self, nodes: Nodes, tasks: np.ndarray, places: np.ndarray) -> Iterator[Built]:
        n_places, width = self._array.shape[:2]
        pool = self._array
        sheets = pool.reshape(n_places * width, N_BINS, self.words)
        for first in range(0, self.n_features, width):
            features = slice(first, min(first + width, self.n_features))
            if nodes.shared:
                build_shared_histograms(nodes, tasks, features, pool)
            else:
                self.device.build_histograms(nodes.batch, tasks, first, pool, nodes.mode)
            yield Built(features, sheets, places * width)


def _plan(nodes: Nodes, which: np.ndarray, inherited: Inheritance) -> np.ndarray:
    """The passes over rows that give each node a histogram, those of the largest nodes first.

    A pass sums the `source` node's rows in some node's `frame`. That is the histogram of the node
    `built`, and taken from the place `parent` it leaves that of the node `derived`.
    """
    wanted = np.zeros(len(nodes.spans), bool)
    wanted[which] = True
    place, smaller, larger, same_frame = (a[wanted[inherited.larger]] for a in inherited)
    shared = same_frame & wanted[smaller]
    wanted[larger] = wanted[smaller[shared]] = False
    alone = np.flatnonzero(wanted)
    passes = np.full((5, len(place) + len(alone)), NOWHERE)
    passes[:, : len(place)] = smaller, larger, np.where(shared, smaller, NOWHERE), larger, place
    passes[:3, len(place) :] = alone
    # Nodes within a factor of four keep their order, in which their bins may lie in a file.
    return passes[:, np.lexsort((passes[1], -(np.frexp(nodes.sizes[passes[1]])[1] // 2)))]
