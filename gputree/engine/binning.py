"""A table on a device, binned."""

from dataclasses import dataclass

import numpy as np

from gputree.core.device import Device
from gputree.core.inputs import Array, Columns, Targets
from gputree.core.keys import describe
from gputree.core.peers import Peers
from gputree.core.stages.binning import SAMPLE_TILE, choose_cuts, describe_bins, read_sample
from gputree.core.sums import N_BINS
from gputree.engine.memory import Budget, bins_shape


@dataclass(frozen=True)
class BinnedTable:
    """Device arrays as in `Batch`, but for the first two, which are on the host."""

    storage: np.ndarray
    n_levels: np.ndarray
    blocks: tuple[Array, ...]  # keeps alive the memory that `columns` points into
    columns: Array
    bins: Array
    cuts: Array
    mixed: Array
    n_bins: Array
    ranges: Array  # float64 (features, N_BINS, 2): brackets each bin's values
    levels_on_device: Array  # `n_levels`


def bin_table(
    device: Device, peers: Peers, columns: Columns, targets: Targets, plan: Budget
) -> BinnedTable:
    blocks = tuple(device.put_for_search(block, plan.far_columns) for block in columns.blocks)
    described = describe(blocks, device.address)
    storage, on_device = described[:, 2].copy(), device.put(described)
    n_levels = columns.n_levels.astype(np.int64)
    levels = device.put(n_levels)
    cuts, rows = device.empty((len(storage), N_BINS), np.int64), _sample(targets, peers)
    mixed = device.zeros(cuts.shape, np.uint8)
    step = max(1, plan.pool // (8 * peers.total(len(rows))))
    for start in range(0, len(storage), step):
        some = slice(start, start + step)
        _choose_cuts(device, peers, on_device[some], levels[some], rows, cuts[some], mixed[some])
    allocate = device.far_empty if plan.far_bins else device.empty
    bins = allocate(bins_shape(device, columns), np.uint8)
    device.bin_rows(on_device, cuts, bins, mixed)
    if peers.size > 1:
        mixed = device.put(peers.combine(np.maximum, device.get(mixed)))
    n_bins, ranges = device.empty(len(cuts), np.int64), device.empty((*cuts.shape, 2), np.float64)
    arguments = on_device, cuts, mixed, n_bins, ranges
    device.launch(describe_bins, len(cuts), *arguments, work=2 * N_BINS * len(cuts))
    return BinnedTable(
        storage, n_levels, blocks, on_device, bins, cuts, mixed, n_bins, ranges, levels
    )


def _sample(targets: Targets, peers: Peers) -> np.ndarray:
    n, total = targets.n_usable, peers.total(targets.n_usable)
    return spread_sample(targets, -(-max(2048, min(total // 16, 16_384)) * n // total))


def spread_sample(targets: Targets, size: int) -> np.ndarray:
    """One row from each of many equal stretches, so that periodic data cannot fool it."""
    n = targets.n_usable
    size = min(size, n)
    steps = np.arange(size)
    jitter = (steps * 0.6180339887498949) % 1 if size < n else 0
    picks = np.minimum((steps + jitter) * (n / max(size, 1)), n - 1).astype(np.int32)
    return picks if targets.usable is None else targets.usable[picks]


def _choose_cuts(
    device: Device,
    peers: Peers,
    columns: Array,
    n_levels: Array,
    rows: np.ndarray,
    cuts: Array,
    mixed: Array,
) -> None:
    n_features = len(n_levels)
    keys = device.empty((n_features, len(rows)), np.int64)
    work = 3 * n_features * len(rows)
    n_items = n_features * -(-len(rows) // SAMPLE_TILE)
    device.launch(read_sample, n_items, columns, rows, keys, work=work)
    if peers.size > 1:
        keys = device.put(np.hstack(peers.gather(device.get(keys))))
    device.sort(keys)
    device.launch(choose_cuts, n_features, keys, n_levels, cuts, mixed, work=2 * work)
