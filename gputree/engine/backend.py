"""The protocol's backend, on a device."""

from collections.abc import Sequence

import numpy as np

from gputree.core.device import Device
from gputree.core.inputs import Array, Columns, Targets
from gputree.core.primitives import MANY_TARGETS, ONE_TARGET
from gputree.core.stages.frames import number_rows
from gputree.core.stages.tiles import tile
from gputree.core.sums import SUMS, Batch
from gputree.core.tree import Tree
from gputree.engine.binning import BinnedTable, bin_table
from gputree.engine.frontier import DeviceFrontier
from gputree.engine.histograms import Pool
from gputree.engine.memory import plan_budget, resident_bytes
from gputree.engine.nodes import Nodes
from gputree.engine.partition import spans_of
from gputree.engine.predict import DevicePredictor


class DeviceBackend:
    def __init__(
        self,
        device: Device,
        columns: Columns,
        targets: Targets,
        memory_limit: int | None,
        table: BinnedTable | None = None,
    ) -> None:
        self.name, self.columns, self.targets = device.name, columns, targets
        self.device, self._limit = device, memory_limit
        resident = resident_bytes(device, columns) if table else 0
        self._budget = plan_budget(device, columns, targets, memory_limit, resident)
        self.max_batch_rows = self._budget.batch_rows
        self._table = table = table or bin_table(device, columns, targets)
        weights = np.empty(0) if targets.weights is None else targets.weights
        self._batch = Batch(
            columns=table.columns,
            bins=table.bins,
            cuts=table.cuts,
            mixed=table.mixed,
            n_bins=table.n_bins,
            y=_read_only(device.put(targets.values)),
            w=_read_only(device.put(weights)),
            rows=device.empty(0, np.int32),
            branch=device.empty(0, np.int32),
            frames=device.empty((0, 0), np.float64),
            totals=device.empty((0, 0), np.int64),
        )

    def with_targets(self, targets: Targets) -> "DeviceBackend":
        return DeviceBackend(self.device, self.columns, targets, self._limit, self._table)

    def roots(self, row_sets: Sequence[np.ndarray | None]) -> DeviceFrontier:
        device, words = self.device, SUMS + self.targets.values.shape[1]
        sizes = np.array([self.targets.n_usable if s is None else len(s) for s in row_sets])
        batch = self._batch._replace(rows=self._rows(row_sets))
        mode = ONE_TARGET if words == 4 else MANY_TARGETS
        nodes = Nodes(device, batch, spans_of(sizes), mode, words, self._budget.batch)
        max_nodes = int(sizes.sum()) // (device.sizes.sorted_node_rows + 1)
        pool = Pool(device, self.columns.n_features, words, self._budget.pool, max_nodes)
        return DeviceFrontier(self._table, self.columns.n_levels, pool, nodes)

    def held_out_errors(
        self, forest: Tree, rows: np.ndarray, roots: np.ndarray, unit: float
    ) -> np.ndarray:
        return DevicePredictor(self.device, forest).held_out_errors(self._batch, rows, roots, unit)

    def _rows(self, row_sets: Sequence[np.ndarray | None]) -> Array:
        n_rows, usable = self.columns.n_rows, self.targets.usable
        if len(row_sets) == 1 and row_sets[0] is None and usable is None:
            rows = self.device.empty(n_rows, np.int32)
            tiles, _ = tile(np.array([[0, n_rows]]), self.device.sizes.tile_rows)
            self.device.launch(number_rows, len(tiles), tiles, rows, work=n_rows / 4)
            return rows
        if usable is None and any(rows is None for rows in row_sets):
            usable = np.arange(n_rows, dtype=np.int32)
        listed = [usable if rows is None else rows for rows in row_sets]
        return self.device.put(np.concatenate(listed, dtype=np.int32))


def _read_only(array: Array) -> Array:
    """Users' arrays may be read-only. Making them all so spares compiling each stage twice."""
    if isinstance(array, np.ndarray):
        array = array.view()
        array.flags.writeable = False
    return array
