"""Packing what peers send each other: histograms, and the rows that are left to sort."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import FLOAT64, LOWEST, UINT64, column_of, read_key, read_value
from gputree.core.primitives import Worker, float_bits
from gputree.core.stages.histogram import PARENT, PLACE
from gputree.core.stages.tiles import BEGIN, END
from gputree.core.sums import Batch

# The columns of a packed row. Its targets follow, then its cells, then their bins if wanted.
BRANCH, ROW_WEIGHT, TARGETS = range(3)


@stage("packed", team=True)
def pack_sheets(
    item: int,
    worker: Worker,
    tasks: np.ndarray,
    offsets: np.ndarray,
    sheets: np.ndarray,
    packed: np.ndarray,
) -> None:
    """An item is one feature of a task. Copy the words in use to `packed[task]`, at its offset."""
    task, feature = item // (len(offsets) - 1), item % (len(offsets) - 1)
    sheet, start = sheets[tasks[task, PLACE], feature], offsets[feature]
    for i in range(worker.lane, offsets[feature + 1] - start, worker.lanes):
        packed[task, start + i] = sheet[i]


@stage("sheets", team=True)
def unpack_sheets(
    item: int,
    worker: Worker,
    tasks: np.ndarray,
    offsets: np.ndarray,
    sheets: np.ndarray,
    packed: np.ndarray,
) -> None:
    """The reverse of `pack_sheets`, which also takes each sheet from its parent's, if any."""
    task, feature = item // (len(offsets) - 1), item % (len(offsets) - 1)
    sheet, start = sheets[tasks[task, PLACE], feature], offsets[feature]
    for i in range(worker.lane, offsets[feature + 1] - start, worker.lanes):
        sheet[i] = packed[task, start + i]
        if tasks[task, PARENT] >= 0:
            sheets[tasks[task, PARENT], feature, i] -= sheet[i]


@stage("packed", team=True)
def pack_rows(
    item: int,
    worker: Worker,
    batch: Batch,
    members: np.ndarray,
    features: np.ndarray,
    n_cells: int,
    tiles: np.ndarray,
    starts: np.ndarray,
    packed: np.ndarray,
) -> None:
    """An item is a tile of `members`, or of slots if that is empty, packed from `starts[item]`.

    Each row gives `n_cells` cells from `features[item]` on, widened to 64 bits.
    """
    first_cell = TARGETS + batch.y.shape[1]
    for i in range(tiles[item, BEGIN] + worker.lane, tiles[item, END], worker.lanes):
        slot = int(members[i]) if len(members) else i
        row, own = batch.rows[slot], packed[starts[item] + i - tiles[item, BEGIN]]
        own[BRANCH] = batch.branch[slot] if len(batch.branch) else 0
        own[ROW_WEIGHT] = float_bits(batch.w[row] if len(batch.w) else 1.0)
        for target in range(batch.y.shape[1]):
            own[TARGETS + target] = float_bits(batch.y[row, target])
        for cell in range(n_cells):
            column = column_of(batch.columns, features[item] + cell)
            if column[2] <= FLOAT64:
                own[first_cell + cell] = float_bits(read_value(column, row)[0])
            else:
                key = read_key(column, row)[0]
                own[first_cell + cell] = key ^ LOWEST if column[2] == UINT64 else key
            if not batch.exact:
                b = batch.bins[batch.bin_rows[slot], features[item] + cell]
                own[first_cell + n_cells + cell] = b
