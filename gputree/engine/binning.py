"""A table on a device, binned."""

from dataclasses import dataclass

import numpy as np

from gputree.core.device import Device
from gputree.core.inputs import Array, Columns, Targets
from gputree.core.keys import HIGHEST, describe, values_of
from gputree.core.peers import Peers
from gputree.core.stages.binning import SAMPLE_TILE, choose_cuts, read_sample
from gputree.core.sums import N_BINS
from gputree.engine.memory import Budget, bins_shape


@dataclass(frozen=True)
class BinnedTable:
    """Device arrays as in `Batch`, but for the first four, which are on the host."""

    storage: np.ndarray
    n_levels: np.ndarray
    host_n_bins: np.ndarray
    has_gaps: np.ndarray
    blocks: tuple[Array, ...]  # keeps alive the memory that `columns` points into
    columns: Array
    bins: Array
    cuts: Array
    mixed: Array
    n_bins: Array
    ranges: Array  # float64 (features, N_BINS, 2): brackets each bin's values; NaN for bin 0


def bin_table(
    device: Device, peers: Peers, columns: Columns, targets: Targets, plan: Budget
) -> BinnedTable:
    blocks = tuple(device.put_for_search(block, plan.far_columns) for block in columns.blocks)
    described = describe(blocks, device.address)
    storage, on_device = described[:, 2], device.put(described)
    cuts, rows = device.empty((len(storage), N_BINS), np.int64), _sample(targets, peers)
    step = max(1, plan.pool // (8 * peers.total(len(rows))))
    for start in range(0, len(storage), step):
        some = slice(start, start + step)
        _choose_cuts(device, peers, on_device[some], columns.n_levels[some], rows, cuts[some])
    allocate = device.far_empty if plan.far_bins else device.empty
    bins, mixed = (
        allocate(bins_shape(device, columns), np.uint8),
        device.zeros(cuts.shape, np.uint8),
    )
    device.bin_rows(on_device, cuts, bins, mixed)
    host_cuts, host_mixed = device.get(cuts), peers.combine(np.maximum, device.get(mixed))
    n_bins = (host_cuts < HIGHEST).sum(axis=1) + 1
    derived = map(device.put, (host_mixed, n_bins, _ranges(host_cuts, host_mixed, storage)))
    return BinnedTable(
        storage,
        columns.n_levels,
        n_bins,
        host_mixed[:, 0] != 0,
        blocks,
        on_device,
        bins,
        cuts,
        *derived,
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
    n_levels: np.ndarray,
    rows: np.ndarray,
    cuts: Array,
) -> None:
    n_features = len(n_levels)
    keys = device.empty((n_features, len(rows)), np.int64)
    work = 3 * n_features * len(rows)
    n_items = n_features * -(-len(rows) // SAMPLE_TILE)
    device.launch(read_sample, n_items, columns, rows, keys, work=work)
    if peers.size > 1:
        keys = device.put(np.hstack(peers.gather(device.get(keys))))
    device.sort(keys)
    device.launch(choose_cuts, n_features, keys, n_levels.astype(np.int64), cuts, work=work)


def _ranges(cuts: np.ndarray, mixed: np.ndarray, storage: np.ndarray) -> np.ndarray:
    ranges = np.empty((*cuts.shape, 2))
    for kind in set(storage.tolist()):
        ranges[storage == kind, :, 1] = values_of(cuts[storage == kind], kind)
    high = ranges[:, :, 1]
    # Keys beyond the infinities read as NaN.
    beyond = np.isnan(high)
    high[beyond] = np.where(cuts[beyond] > 0, np.inf, -np.inf)
    ranges[:, 1:, 0] = np.where(mixed[:, 1:], high[:, :-1], high[:, 1:])
    ranges[:, 0] = np.nan
    return ranges
