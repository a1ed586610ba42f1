"""How much memory a fit needs, and how it is shared out."""

from dataclasses import dataclass

from gputree.core.device import Device
from gputree.core.inputs import MAX_ROWS, Columns, Targets
from gputree.core.sums import N_BINS, SUMS
from gputree.engine.binning import bins_shape

# A row in a node costs its number twice while it moves, and its branch. If one bin holds all of
# a node's rows, each also needs a place in two lists of survivors, and its key.
BYTES_PER_SLOT = 12
BYTES_PER_SURVIVOR = 16


@dataclass(frozen=True)
class Budget:
    pool: int  # bytes of histograms
    batch: int  # bytes of other temporary arrays at a time
    batch_rows: int  # rows in one batch of trees


def resident_bytes(device: Device, columns: Columns) -> int:
    """What the binned table takes on the device, beyond what is there already."""
    n_rows, width = bins_shape(device, columns)
    copies = sum(block.nbytes for block in columns.blocks if not device.holds(block))
    return n_rows * width + copies + columns.n_features * N_BINS * 25


def plan_budget(
    device: Device, columns: Columns, targets: Targets, limit: int | None, resident: int = 0
) -> Budget:
    """Raises MemoryError if the fit cannot be done. `resident` bytes are allocated already."""
    arrays = (targets.values, targets.weights)
    copies = sum(a.nbytes for a in arrays if a is not None and not device.holds(a))
    sheet = N_BINS * (SUMS + targets.values.shape[1]) * 8
    one_tree = targets.n_usable * (BYTES_PER_SLOT + BYTES_PER_SURVIVOR)
    needed = resident_bytes(device, columns) + copies + one_tree + 4 * sheet
    # Asking the system takes longer than a small fit.
    wanted = needed + 4 * device.sizes.batch_bytes
    free = wanted if needed < 1 << 20 else device.free_memory() + resident
    available = free if limit is None else min(limit, free)
    if needed > available:
        source = f"memory_limit is {_size(available)}" if available == limit else None
        source = source or f"{_size(available)} is free"
        raise MemoryError(
            f"The fit needs {_size(needed)} of {device.name.upper()} memory, but {source}."
        )
    share = (available - needed) // 4 + sheet
    batch = min(share, device.sizes.batch_bytes)
    pool = min(share, max(batch, columns.nbytes // 6))
    more_rows = min(share, max(8 * batch, columns.nbytes)) // BYTES_PER_SLOT
    return Budget(pool, batch, min(MAX_ROWS, targets.n_usable + more_rows))


def _size(n_bytes: int) -> str:
    unit = "GB" if n_bytes >= 1e9 else "MB" if n_bytes >= 1e6 else "kB"
    return f"{n_bytes / {'GB': 1e9, 'MB': 1e6, 'kB': 1e3}[unit]:,.1f} {unit}"
