"""The protocol's backend, on a device."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gputree.core.device import Device
from gputree.core.inputs import Columns, Targets
from gputree.core.peers import ALONE, Peers
from gputree.core.primitives import MANY_TARGETS, ONE_TARGET
from gputree.core.protocol import RowSet
from gputree.core.sums import SUMS, Batch
from gputree.core.tree import Tree
from gputree.engine.binning import bin_table
from gputree.engine.frontier import DeviceFrontier
from gputree.engine.histograms import Pool
from gputree.engine.memory import plan_budget
from gputree.engine.nodes import Nodes, read_only, spans_of
from gputree.engine.predict import DevicePredictor
from gputree.engine.rows import rows_of


class DeviceBackend:
    def __init__(
        self,
        device: Device,
        columns: Columns,
        targets: Targets,
        memory_limit: int | None,
        peers: Peers = ALONE,
        earlier: Nodes | None = None,
    ) -> None:
        self.name, self.columns, self.targets, self.peers = device.name, columns, targets, peers
        self.device, self._limit = device, memory_limit
        placed = earlier.plan if earlier else None
        plan = plan_budget(device, peers, columns, targets, memory_limit, placed)
        table = earlier.table if earlier else bin_table(device, peers, columns, targets, plan)
        self.trees_per_batch = plan.trees
        no_slots = device.empty(0, np.int32)
        batch = Batch(
            columns=table.columns,
            bins=table.bins,
            cuts=table.cuts,
            mixed=table.mixed,
            n_bins=table.n_bins,
            y=read_only(device.put(targets.values)),
            w=read_only(device.put(np.empty(0) if targets.weights is None else targets.weights)),
            rows=no_slots,
            bin_rows=no_slots,
            branch=no_slots,
            frames=device.empty((0, 0), np.float64),
            totals=device.empty((0, 0), np.int64),
        )
        words, none = SUMS + targets.values.shape[1], np.zeros(0, np.int64)
        mode = ONE_TARGET if words == 4 else MANY_TARGETS
        self._empty = Nodes(device, peers, table, plan, batch, spans_of(none), none, mode, words)

    @cached_property
    def has_gaps(self) -> np.ndarray:
        return self.device.get(self._empty.table.mixed)[:, 0] != 0

    def with_targets(self, targets: Targets) -> "DeviceBackend":
        return DeviceBackend(
            self.device, self.columns, targets, self._limit, self.peers, self._empty
        )

    def roots(self, row_sets: Sequence[RowSet]) -> DeviceFrontier:
        rows, own = rows_of(self._empty, self.targets, row_sets)
        sizes = self.peers.combine(np.add, own)
        nodes = self._empty.updated(rows=rows, bin_rows=rows)
        nodes = nodes._replace(spans=spans_of(own), sizes=sizes)
        max_nodes = int(sizes.sum()) // (self.device.sizes.sorted_node_rows + 1)
        budget = min(len(own) * nodes.plan.pool, nodes.plan.largest_pool)
        pool = Pool(self.device, self.columns.n_features, nodes.words, budget, max_nodes)
        return DeviceFrontier(pool, nodes, np.full(len(own), self.columns.n_rows))

    def held_out_errors(self, forest: Tree, row_sets: Sequence[RowSet], unit: float) -> np.ndarray:
        rows, sizes = rows_of(self._empty, self.targets, row_sets)
        predictor = DevicePredictor(self.device, forest)
        own = predictor.held_out_errors(self._empty.batch, rows, sizes.cumsum(), unit)
        return self.peers.combine(np.add, own)
