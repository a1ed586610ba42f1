"""A batch of nodes on a device: what every step of the search starts from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gputree.core.compiling import Stage
from gputree.core.device import Device
from gputree.core.stages.frames import sum_rows
from gputree.core.stages.tiles import by_span, tile
from gputree.core.sums import Batch


@dataclass(frozen=True)
class Nodes:
    device: Device
    batch: Batch
    spans: np.ndarray  # int64 (nodes, 2): each node's slots
    mode: int
    words: int
    budget: int  # bytes for one batch of temporary arrays

    @property
    def sizes(self) -> np.ndarray:
        return self.spans[:, 1] - self.spans[:, 0]

    def updated(self, **fields: Any) -> "Nodes":
        """The same nodes, with some fields of the batch replaced."""
        return replace(self, batch=self.batch._replace(**fields))

    def launch(
        self, stage: Stage, n_items: int, *arguments: Any, work: float, scratch: int = 0
    ) -> None:
        """Run a stage that takes the batch first. `work` is as if there were one target."""
        self.device.launch(
            stage,
            n_items,
            self.batch,
            *arguments,
            work=work * self.words / 4,
            mode=self.mode,
            scratch=max(scratch, 2 * self.words),
        )

    def tiles(self, which: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray, int]:
        """Tiles of these nodes, the tiles per node, and the rows in all."""
        spans = self.spans[which]
        return *tile(spans, self.device.sizes.tile_rows), int((spans[:, 1] - spans[:, 0]).sum())

    def sums(self, which: np.ndarray) -> np.ndarray:
        tiles, counts, n_rows = self.tiles(which)
        sums = np.zeros((len(tiles), self.words), np.int64)
        self.launch(sum_rows, len(tiles), which, tiles, sums, work=3 * n_rows)
        return by_span(np.add, sums, counts)
