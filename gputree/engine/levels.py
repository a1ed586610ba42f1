"""Searching unordered categories."""

import numpy as np

from gputree.core.device import Device
from gputree.core.inputs import Array
from gputree.core.ranges import batches, starts_of
from gputree.core.stages.binning import MAX_BINNED_LEVELS
from gputree.core.stages.levels import copy_pairs, split_levels
from gputree.core.stages.principal_axis import AXIS_ROOM
from gputree.core.stages.tally import Tally, tally_rows
from gputree.core.sums import SUMS
from gputree.engine.nodes import Nodes
from gputree.engine.sharing import merged_tally
from gputree.engine.tiles import tile


def best_groupings(
    nodes: Nodes, jobs: np.ndarray, sheets: Array | None, first_pair: int, finds: Array
) -> list[Array]:
    """Write the jobs' finds, and return the (level, branch) pairs that those point into.

    A job reads its sheet if each level has a bin, and otherwise tallies its node's rows.
    """
    device, levels, found = nodes.device, jobs["n_levels"], []
    jobs["sheet"][levels > MAX_BINNED_LEVELS] = -1
    tallied = jobs["sheet"] < 0
    sizes = 1 + np.where(tallied, np.minimum(levels, 2 * nodes.sizes[jobs["node"]]), levels)
    if sheets is None:
        sheets = device.empty((0, 0, nodes.words), np.int64)
    for part in batches((sizes + 3) * (48 + 8 * nodes.words), nodes.budget):
        some = jobs[part]
        some["end"] = sizes[part].cumsum()
        some["begin"], n = some["end"] - sizes[part], int(some["end"][-1])
        tally = Tally(
            device.zeros(n, np.int64),
            device.zeros((n, nodes.words), np.int64),
            *(device.empty(n, dtype) for dtype in (np.int64, np.int64, np.int64, np.float64)),
        )
        if tallied[part].any():
            _tally(nodes, some.compress(tallied[part]), tally)
            tally = merged_tally(nodes, some, tally) if nodes.shared else tally
        axes = device.empty((len(some), AXIS_ROOM, nodes.words - SUMS), np.float64)
        pairs = device.empty((n, 2), np.int32)
        arguments = some, sheets, tally, axes, first_pair, pairs, finds
        nodes.launch(split_levels, len(some), *arguments, work=30 * n)
        found.append(pairs)
        first_pair += n
    return found


def chosen_pairs(
    device: Device, parts: list[Array], starts: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Some ranges of what `best_groupings` returned, on the host."""
    chosen = device.empty((int(counts.sum()), 2), np.int32)
    moves = np.column_stack([starts, starts_of(counts), counts])
    for pairs in parts:
        own = moves[(moves[:, 0] >= 0) & (moves[:, 0] < len(pairs))]
        device.launch(copy_pairs, len(own), own, pairs, chosen, work=len(chosen) / len(parts))
        moves[:, 0] -= len(pairs)
    return device.get(chosen)


def _tally(nodes: Nodes, jobs: np.ndarray, tally: Tally) -> None:
    tiles, _, n_rows = tile(nodes.spans, nodes.device.sizes.team_rows, jobs["node"].copy())
    nodes.launch(tally_rows, len(tiles), jobs, tiles, tally, work=5 * n_rows)
