"""How much memory a fit needs, what must lie farther away, and how the rest is shared out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from gputree.core.device import Device
from gputree.core.inputs import MAX_ROWS, Array, Columns, Targets
from gputree.core.peers import Peers
from gputree.core.sums import N_BINS, SHEET_ROWS, SUMS

# A row in a node costs its number in the root, twice more while it moves, and its branch. If one
# bin holds all of a node's rows, each also needs a place in two lists of survivors and a byte.
BYTES_PER_SLOT = 16
BYTES_PER_SURVIVOR = 10
BYTES_PER_CUT = 25


@dataclass(frozen=True)
class Budget:
    """What is `far` lies in `Device.far_empty` memory."""

    pool: int  # bytes of histograms for one tree
    largest_pool: int  # and for any batch of trees
    batch: int  # bytes of other temporary arrays at a time
    trees: int  # in one batch
    far_columns: bool
    far_bins: bool
    far_rows: bool
    cached_bytes: int  # how much far memory can be expected to stay at hand

    def per_row(self, device: Device, n: int, dtype: DTypeLike) -> Array:
        far = self.far_rows and n * np.dtype(dtype).itemsize > self.batch // 8
        return device.far_empty((n,), dtype) if far else device.empty(n, dtype)


def bins_shape(device: Device, columns: Columns) -> tuple[int, int]:
    alignment = device.sizes.bin_alignment
    return columns.n_rows, -(-columns.n_features // alignment) * alignment


def resident_bytes(device: Device, columns: Columns) -> int:
    """What the binned table takes on the device, beyond what is there already."""
    return sum(_table_bytes(device, columns))


def _table_bytes(device: Device, columns: Columns) -> tuple[int, int, int]:
    """Copies of the columns, the bins, and the cuts."""
    n_rows, width = bins_shape(device, columns)
    copies = sum(block.nbytes for block in columns.blocks if not device.holds(block))
    return copies, n_rows * width, columns.n_features * N_BINS * BYTES_PER_CUT


def plan_budget(
    device: Device,
    peers: Peers,
    columns: Columns,
    targets: Targets,
    limit: int | None,
    earlier: Budget | None = None,
) -> Budget:
    """Raises MemoryError if the fit cannot be done. `earlier` has placed the table already."""
    copies, bins, cuts = _table_bytes(device, columns)
    rows = targets.n_usable * (BYTES_PER_SLOT + BYTES_PER_SURVIVOR)
    arrays = (targets.values, targets.weights)
    sheet = SHEET_ROWS * (SUMS + targets.values.shape[1]) * 8
    least = (
        cuts + 4 * sheet + sum(a.nbytes for a in arrays if a is not None and not device.holds(a))
    )
    placed = copies * (not earlier.far_columns) + bins * (not earlier.far_bins) if earlier else 0

    # Asking the system takes longer than a small fit.
    wanted = least + copies + bins + rows
    ample = wanted + 4 * device.sizes.batch_bytes
    free = ample if wanted < 1 << 20 else device.free_memory() + placed
    available = free if limit is None else min(limit, free)
    if least + placed > available:
        source = "memory_limit is {}" if available == limit else "{} is free"
        raise MemoryError(
            f"The fit needs {in_bytes(least + placed)} of {device.name.upper()} memory, "
            f"but {source.format(in_bytes(available))}."
        )

    # What is read most stays near, if that leaves room to work.
    room = available - least - placed
    room -= min(room // 4, 2 * device.sizes.batch_bytes)
    far_rows = rows > room
    room -= rows * (not far_rows)
    far_bins = earlier.far_bins if earlier else bins > room
    room -= bins * (not far_bins and not earlier)
    far_columns = earlier.far_columns if earlier else copies > room
    far = rows * far_rows + (0 if earlier else 2 * bins * far_bins + copies * far_columns)
    if far and far > device.far_memory():
        raise MemoryError(
            f"The fit needs {in_bytes(wanted)} of {device.name.upper()} memory and has "
            f"{in_bytes(available)}. The rest would take {in_bytes(far)} of {device.far_name}, "
            f"but {in_bytes(device.far_memory())} is free."
        )

    near = least + rows * (not far_rows) + bins * (not far_bins) + copies * (not far_columns)
    share = max(available - near, 0) // 4 + sheet
    batch = min(share, device.sizes.batch_bytes)
    many_targets = targets.values.shape[1] > 1
    pool = min(share, max(batch, columns.nbytes // 6, targets.values.nbytes * many_targets))
    n = max(targets.n_usable, 1)
    more_trees = min(share, 6 * batch) // (BYTES_PER_SLOT * n)
    trees = 1 if far_bins or far_rows else min(1 + more_trees, MAX_ROWS // n)
    own = np.array([pool, min(share, 4 * pool), batch, trees])
    pool, largest, batch, trees = peers.combine(np.minimum, own).tolist()
    return Budget(pool, largest, batch, trees, far_columns, far_bins, far_rows, 2 * share)


def in_bytes(n_bytes: int) -> str:
    unit = "GB" if n_bytes >= 1e9 else "MB" if n_bytes >= 1e6 else "kB"
    return f"{n_bytes / {'GB': 1e9, 'MB': 1e6, 'kB': 1e3}[unit]:,.1f} {unit}"
