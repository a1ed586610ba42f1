"""A batch of nodes on a device: what every step of the search starts from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from gputree.core.compiling import Stage
from gputree.core.device import Device
from gputree.core.inputs import Array
from gputree.core.peers import Peers
from gputree.core.primitives import MANY_TARGETS
from gputree.core.stages.frames import sum_rows
from gputree.core.stages.tiles import Tiles, by_span
from gputree.core.sums import Batch
from gputree.engine.binning import BinnedTable
from gputree.engine.memory import Budget
from gputree.engine.tiles import interleave, tile

# The rows of this many tiles stay in the cache in any order.
FEW_TILES = 32


class Nodes(NamedTuple):
    device: Device
    peers: Peers
    table: BinnedTable
    plan: Budget
    batch: Batch
    spans: np.ndarray  # int64 (nodes, 2): each node's slots in this process
    sizes: np.ndarray  # each node's rows in all peers, from which every decision follows
    mode: int
    words: int

    @property
    def budget(self) -> int:
        """Bytes for one batch of temporary arrays."""
        return self.plan.batch

    @property
    def shared(self) -> bool:
        return self.peers.size > 1

    def updated(self, **fields: Any) -> "Nodes":
        """The same nodes, with some fields of the batch replaced."""
        return self._replace(batch=self.batch._replace(**fields))

    def per_row(self, n: int, dtype: DTypeLike) -> Array:
        """Room for a list that may be as long as the table."""
        return self.plan.per_row(self.device, n, dtype)

    def launch(
        self,
        stage: Stage,
        n_items: int,
        *arguments: Any,
        work: float,
        scratch: int = 0,
        common: int = 0,
    ) -> None:
        """Run a stage that takes the batch first. `work` is as if there were one target."""
        self.device.launch(
            stage,
            n_items,
            self.batch,
            *arguments,
            work=work * self.words / 4,
            mode=self.mode,
            scratch=max(scratch, 2 * self.words * (self.mode == MANY_TARGETS)),
            common=common,
        )

    def tiles(self, which: np.ndarray | None = None) -> Tiles:
        sizes = self.device.sizes
        tiles = tile(self.spans, sizes.tile_rows, which, sizes.many_tiles)
        if len(tiles.table) > len(tiles.counts) + FEW_TILES and not self.plan.far_bins:
            interleave(tiles)
        return tiles

    def by_node(self, how: np.ufunc, per_tile: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """One row per node, from one row per tile in every peer."""
        return self.peers.combine(how, by_span(how, per_tile, counts))

    def sums(self, which: np.ndarray) -> np.ndarray:
        tiles, counts, n_rows = self.tiles(which)
        sums = np.zeros((len(tiles), self.words), np.int64)
        self.launch(sum_rows, len(tiles), which, tiles, sums, work=3 * n_rows)
        return self.by_node(np.add, sums, counts)


def spans_of(sizes: np.ndarray) -> np.ndarray:
    spans = np.empty((len(sizes), 2), np.int64)
    spans[:, 1] = sizes.cumsum()
    spans[:, 0] = spans[:, 1] - sizes
    return spans


def read_only(array: Array) -> Array:
    """Users' arrays may be read-only. Making them all so spares compiling each stage twice."""
    if isinstance(array, np.ndarray):
        array = array.view()
        array.flags.writeable = False
    return array
