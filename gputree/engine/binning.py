"""A table on a device, binned."""

from dataclasses import dataclass

import numpy as np

from gputree.core.device import Device
from gputree.core.inputs import Array, Columns, Targets
from gputree.core.keys import HIGHEST, describe, values_of
from gputree.core.stages.binning import SAMPLE_TILE, choose_cuts, read_sample
from gputree.core.sums import N_BINS


@dataclass(frozen=True)
class BinnedTable:
    """Device arrays as in `Batch`, but for `storage`, which is on the host."""

    blocks: tuple[Array, ...]  # keeps alive the memory that `columns` points into
    storage: np.ndarray
    columns: Array
    bins: Array
    cuts: Array
    mixed: Array
    n_bins: Array
    ranges: Array  # float64 (features, N_BINS, 2): brackets each bin's values; NaN for bin 0


def bins_shape(device: Device, columns: Columns) -> tuple[int, int]:
    alignment = device.sizes.bin_alignment
    return columns.n_rows, -(-columns.n_features // alignment) * alignment


def bin_table(device: Device, columns: Columns, targets: Targets) -> BinnedTable:
    blocks = tuple(map(device.put_block, columns.blocks))
    described = describe(blocks, device.address)
    storage, on_device = described[:, 2], device.put(described)
    cuts = _cuts(device, on_device, columns.n_levels, _sample(targets))
    bins = device.empty(bins_shape(device, columns), np.uint8)
    mixed = device.zeros(cuts.shape, np.uint8)
    device.bin_rows(on_device, cuts, bins, mixed)
    host_cuts = device.get(cuts)
    n_bins = device.put((host_cuts < HIGHEST).sum(axis=1) + 1)
    ranges = device.put(_ranges(host_cuts, device.get(mixed), storage))
    return BinnedTable(blocks, storage, on_device, bins, cuts, mixed, n_bins, ranges)


def _sample(targets: Targets) -> np.ndarray:
    """One row from each of many equal stretches, so that periodic data cannot fool it."""
    n = targets.n_usable
    size = min(n, max(2048, min(n // 16, 16_384)))
    steps = np.arange(size)
    jitter = (steps * 0.6180339887498949) % 1 if size < n else 0
    picks = np.minimum((steps + jitter) * (n / size), n - 1).astype(np.int32)
    return picks if targets.usable is None else targets.usable[picks]


def _cuts(device: Device, columns: Array, n_levels: np.ndarray, rows: np.ndarray) -> Array:
    n_features = len(n_levels)
    keys = device.empty((n_features, len(rows)), np.int64)
    work = 3 * n_features * len(rows)
    n_items = n_features * -(-len(rows) // SAMPLE_TILE)
    device.launch(read_sample, n_items, columns, rows, keys, work=work)
    device.sort(keys)
    cuts = device.empty((n_features, N_BINS), np.int64)
    device.launch(choose_cuts, n_features, keys, n_levels.astype(np.int64), cuts, work=work)
    return cuts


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
