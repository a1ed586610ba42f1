"""Searching unordered categories."""

from collections.abc import Iterator

import numpy as np

from gputree.core.gains import FIND
from gputree.core.inputs import Array
from gputree.core.ranges import batches, starts_of
from gputree.core.stages.binning import MAX_BINNED_LEVELS
from gputree.core.stages.levels import split_levels
from gputree.core.stages.principal_axis import AXIS_ROOM
from gputree.core.stages.tally import Tally, tally_rows
from gputree.core.stages.tiles import tile
from gputree.core.sums import SUMS
from gputree.engine.nodes import Nodes
from gputree.engine.sharing import merged_tally


def best_groupings(
    nodes: Nodes, jobs: np.ndarray, sheets: Array | None
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Origins, finds, and the (level, branch) pairs that those finds point into.

    A job reads its sheet if each level has a bin, and otherwise tallies its node's rows.
    """
    device, levels = nodes.device, nodes.table.n_levels[jobs["feature"]]
    binned = (levels <= MAX_BINNED_LEVELS) & (sheets is not None)
    jobs["sheet"][~binned] = -1
    sizes = 1 + np.where(binned, levels, np.minimum(levels, 2 * nodes.sizes[jobs["node"]]))
    if sheets is None:
        sheets = device.empty((0, 0, nodes.words), np.int64)
    for part in batches((sizes + 3) * (32 + 8 * nodes.words), nodes.budget):
        some, n = jobs[part], int(sizes[part].sum())
        some["begin"] = starts_of(sizes[part])
        some["end"] = some["begin"] + sizes[part]
        tally = Tally(
            device.zeros(n, np.int64),
            device.zeros((n, nodes.words), np.int64),
            device.empty(n, np.int32),
            device.empty(n, np.int32),
            device.empty(n, np.float64),
        )
        if not binned[part].all():
            _tally(nodes, some.take(np.flatnonzero(~binned[part])), tally)
            tally = merged_tally(nodes, some, tally) if nodes.shared else tally
        axes = device.empty((len(some), AXIS_ROOM, nodes.words - SUMS), np.float64)
        pairs, finds = np.zeros((n, 2), np.int32), np.zeros(len(some), FIND)
        nodes.launch(split_levels, len(some), some, sheets, tally, axes, pairs, finds, work=30 * n)
        yield some["origin"], finds, pairs


def _tally(nodes: Nodes, jobs: np.ndarray, tally: Tally) -> None:
    tiles, _ = tile(nodes.spans[jobs["node"]], nodes.device.sizes.team_rows)
    work = 5 * int(nodes.sizes[jobs["node"]].sum())
    nodes.launch(tally_rows, len(tiles), jobs, tiles, tally, work=work)
