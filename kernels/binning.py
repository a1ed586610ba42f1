"""Turning every cell into its bin."""

from typing import TYPE_CHECKING

import numpy as np

from gputree.core.compiling import stage
from gputree.core.inputs import Array
from gputree.core.keys import FLOAT32, FLOAT64, column_of, read_key
from gputree.core.primitives import Worker
from gputree.core.sums import N_BINS
from gputree.kernels.toolkit import cuda, types

if TYPE_CHECKING:
    from gputree.kernels.device import CudaDevice

# The cuts of 16 features, laid out [bin][feature], give each lane of a half-warp its own banks.
GROUP = 16
CELLS = N_BINS * GROUP
FLAGS = 8 * CELLS  # where the flags start in shared memory, in bytes
TILE = 4096


def bin_rows(device: "CudaDevice", columns: Array, cuts: Array, bins: Array, mixed: Array) -> None:
    n_items = -(-bins.shape[0] // TILE) * -(-bins.shape[1] // GROUP)
    device.launch(bin_tile, n_items, columns, cuts, bins, mixed, shared_bytes=FLAGS + CELLS)


@stage("bins", "mixed", team=True, lanes=512)
def bin_tile(
    item: int,
    worker: Worker,
    columns: np.ndarray,
    cuts: np.ndarray,
    bins: np.ndarray,
    mixed: np.ndarray,
) -> None:
    """A block owns GROUP features of TILE rows, and a thread one of those features.

    Each cell is a binary search of the cuts in shared memory. Padding gets bin 0.
    """
    shared_cuts, shared_bytes = cuda.shared.array(0, types.int64), cuda.shared.array(0, types.uint8)
    n_groups = (bins.shape[1] + GROUP - 1) // GROUP
    first, begin = item % n_groups * GROUP, item // n_groups * TILE
    for cell in range(worker.lane, CELLS, worker.lanes):
        shared_cuts[cell] = cuts[min(first + cell % GROUP, len(cuts) - 1), cell // GROUP]
        shared_bytes[FLAGS + cell] = 0
    cuda.syncthreads()
    for own in range(worker.lane % GROUP, min(GROUP, bins.shape[1] - first), worker.lanes):
        feature = first + own
        column = column_of(columns, min(feature, len(cuts) - 1))
        end, step = min(begin + TILE, len(bins)), max(worker.lanes // GROUP, 1)
        for row in range(begin + worker.lane // GROUP, end, 4 * step):
            # Four reads at a time, or the memory would idle.
            last = end - 1
            rows = row, min(row + step, last), min(row + 2 * step, last), min(row + 3 * step, last)
            keys = read_four_keys(column, rows)
            for k in range(4):
                key, present = keys[k]
                # `at` ends at the last cut below the key, counting cut 0 as below every key.
                at = np.uint32(own)
                for bit in range(8):
                    further = np.uint32(at + (CELLS >> 1 >> bit))
                    at = further if shared_cuts[further] < key else at
                at = np.uint32(at + GROUP if present and feature < len(cuts) else own)
                bins[np.uint64(rows[k]), np.uint64(feature)] = at // GROUP
                if key != shared_cuts[at] or not present:
                    shared_bytes[np.uint32(FLAGS + at)] = 1
    cuda.syncthreads()
    for cell in range(worker.lane, CELLS, worker.lanes):
        if shared_bytes[FLAGS + cell] and first + cell % GROUP < len(cuts):
            mixed[first + cell % GROUP, cell // GROUP] = 1


def read_four_keys(column: tuple[int, int, int], rows: tuple) -> tuple:
    """Knowing the storage, the compiler starts all four reads before it waits for one."""
    if column[2] == FLOAT32:
        return keys_at((column[0], column[1], FLOAT32), rows)
    if column[2] == FLOAT64:
        return keys_at((column[0], column[1], FLOAT64), rows)
    return keys_at(column, rows)


def keys_at(column: tuple[int, int, int], rows: tuple) -> tuple:
    a, b, c, d = rows
    return read_key(column, a), read_key(column, b), read_key(column, c), read_key(column, d)
