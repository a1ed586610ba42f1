"""A pool of histograms, in which a parent's is turned into its larger child's by subtraction."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gputree.backends import on_host
from gputree.core.device import Device
from gputree.core.inputs import Array
from gputree.core.stages.histogram import END_SLOT, FIRST_SLOT, FRAME, PARENT, PLACE
from gputree.core.sums import SHEET_ROWS
from gputree.engine.nodes import Nodes
from gputree.engine.sharing import build_shared_histograms
from gputree.engine.tiles import tile

NOWHERE = -1

# A *pass* sums the SOURCE node's rows as a task does. That is the histogram of the node BUILT, and
# taken from the parent's it leaves that of the node DERIVED. Either may be NOWHERE.
SOURCE, BUILT, DERIVED, PRIORITY = range(PARENT + 1, PARENT + 5)


class Inheritance(NamedTuple):
    """What nodes can take over from their parents."""

    parents: np.ndarray  # per node
    places: np.ndarray  # per parent: of its histogram in the pool, or NOWHERE
    renewed: np.ndarray  # per node: whether its frame is not its parent's


NO_INHERITANCE = Inheritance(*(np.zeros(0, dtype) for dtype in (np.int64, np.int64, bool)))


class Built(NamedTuple):
    """The histograms of some nodes, for as many features as fit in the pool."""

    features: slice
    sheets: Array  # (sheets, SHEET_ROWS, words), by place and then by feature
    sheets_per_place: int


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
        n_sheets = max(1, self.budget // (SHEET_ROWS * self.words * 8))
        width = min(self.n_features, n_sheets)
        n_places = min(n_sheets // width, 2 * self.max_nodes + 1)
        return self.device.empty((n_places, width, SHEET_ROWS, self.words), np.int64)

    def chunks(
        self, nodes: Nodes, which: np.ndarray, inherited: Inheritance, keep: bool, kept: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Iterator[Built]]]:
        """Some of the nodes at a time, with their places and histograms, which last one step.

        `kept` holds each node's place in the pool, or NOWHERE, and those places are left alone.
        With `keep`, large nodes join it while there is room, the largest first.
        """
        n_places, width = self._array.shape[:2]
        passes = np.empty((len(which), PRIORITY + 1), np.int64)
        wanted = np.zeros(len(kept), bool)
        passes = passes[: _plan(which, nodes.spans, nodes.sizes, *inherited, wanted, passes)]
        passes = passes.take(passes[:, PRIORITY].argsort(kind="stable"), axis=0)
        keep = keep and width == self.n_features
        from_rows = nodes.device.sizes.kept_histogram_rows if keep else -1
        while len(passes):
            ready, busy = np.empty((2, 2 * len(passes)), np.int64), np.zeros(n_places, bool)
            n, n_ready = _place(passes, nodes.sizes, from_rows, kept, busy, ready)
            yield ready[0, :n_ready], ready[1, :n_ready], self._build(nodes, passes[:n])
            passes = passes[n:]

    def _build(self, nodes: Nodes, tasks: np.ndarray) -> Iterator[Built]:
        pool, (n_places, width) = self._array, self._array.shape[:2]
        sheets = pool.reshape(n_places * width, SHEET_ROWS, self.words)
        n_rows = int((tasks[:, END_SLOT] - tasks[:, FIRST_SLOT]).sum())
        tiles = tile(
            nodes.spans, self.device.histogram_tile_rows(n_rows, pool), tasks[:, SOURCE].copy()
        )
        for first in range(0, self.n_features, width):
            features = slice(first, min(first + width, self.n_features))
            if nodes.shared:
                build_shared_histograms(nodes, tasks, tiles, features, pool)
            else:
                self.device.build_histograms(nodes.batch, tasks, tiles, first, pool, nodes.mode)
            yield Built(features, sheets, width)


@on_host
def _plan(
    which: np.ndarray,
    spans: np.ndarray,
    sizes: np.ndarray,
    parents: np.ndarray,
    places: np.ndarray,
    renewed: np.ndarray,
    wanted: np.ndarray,
    passes: np.ndarray,
) -> int:
    """Write the passes that give each node a histogram, but for their places, and count them."""
    for node in which:
        wanted[node] = True
    n = 0
    for node in which:
        twin = _twin(parents, places, node)
        source, built, derived, parent = node, node, NOWHERE, NOWHERE
        if twin != NOWHERE:
            is_larger = sizes[node] + (node < twin) > sizes[twin]
            larger, smaller = (node, twin) if is_larger else (twin, node)
            derivable = wanted[larger] and not renewed[larger]
            together = derivable and wanted[smaller] and not renewed[smaller]
            if together and not is_larger:
                continue
            if derivable and is_larger:
                source, built = smaller, smaller if together else NOWHERE
                derived, parent = larger, places[parents[node]]
        own = passes[n]
        own[FRAME], own[FIRST_SLOT], own[END_SLOT] = node, spans[source, 0], spans[source, 1]
        own[PARENT], own[SOURCE], own[BUILT], own[DERIVED] = parent, source, built, derived
        # Nodes within a factor of four keep their order, in which their bins may lie in a file.
        own[PRIORITY] = -(math.frexp(float(sizes[node]))[1] // 2)
        n += 1
    return n


def _twin(parents: np.ndarray, places: np.ndarray, node: int) -> int:
    """The node's only sibling, if their parent's histogram is in the pool."""
    if not len(parents) or places[parents[node]] == NOWHERE:
        return NOWHERE
    twin, n_siblings = NOWHERE, 0
    for other in range(max(node - 2, 0), min(node + 3, len(parents))):
        if other != node and parents[other] == parents[node]:
            twin, n_siblings = other, n_siblings + 1
    return twin if n_siblings == 1 else NOWHERE


@on_host
def _place(
    passes: np.ndarray,
    sizes: np.ndarray,
    from_rows: int,
    kept: np.ndarray,
    busy: np.ndarray,
    ready: np.ndarray,
) -> tuple[int, int]:
    """Give places to the first passes, and count those and the nodes that they make ready.

    `ready` gets a row of those nodes and one of their places. If `from_rows` is not negative,
    nodes of that size are kept while a quarter of the pool stays free.
    """
    room = 3 * len(busy) // 4
    for at in range(len(kept) + len(passes)):
        place = kept[at] if at < len(kept) else passes[at - len(kept), PARENT]
        if place != NOWHERE:
            busy[place], room = True, room - 1
    n = n_ready = 0
    for place in range(len(busy)):
        if n < len(passes) and not busy[place]:
            own = passes[n]
            own[PLACE], n, room = place, n + 1, room + (own[PARENT] != NOWHERE)
            for node, where in ((own[BUILT], place), (own[DERIVED], own[PARENT])):
                if node != NOWHERE:
                    ready[0, n_ready], ready[1, n_ready] = node, where
                    n_ready += 1
    for at in range(n_ready):
        if room > 0 and 0 <= from_rows <= sizes[ready[0, at]]:
            kept[ready[0, at]], room = ready[1, at], room - 1
    return n, n_ready
