"""Building histograms."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.device import Device
from gputree.core.primitives import (
    MANY_TARGETS,
    MODE,
    Worker,
    add,
    copy,
    own_sums,
    prefetch_row,
    unsigned,
)
from gputree.core.stages.histogram import END_SLOT, FIRST_SLOT, FRAME, PARENT, PLACE
from gputree.core.stages.tiles import BEGIN, END, OWNER, Tiles
from gputree.core.sums import (
    N_BINS,
    SHEET_ROWS,
    Batch,
    clear,
    n_words,
    prefetch_targets,
    set_row,
    takes_part,
)
from gputree.cpu_fallback.vectors import add_four_at

# A thread fills this much histogram at a time, which should stay in its second-level cache.
GROUP_BYTES = 512 << 10
# Rows are fetched about this many cells before they are needed.
CELLS_AHEAD = 512
MAX_TILE_ROWS = 1 << 21


def _n_groups(width: int, pool: np.ndarray) -> int:
    return -(-width // max(1, GROUP_BYTES // (N_BINS * pool.shape[3] * 8)))


def tile_rows(device: Device, n_rows: int, pool: np.ndarray) -> int:
    size = n_rows * _n_groups(pool.shape[1], pool) // device.parallel_items + 1
    # Short enough that Ctrl-C is noticed soon, yet with no more spare places than the pool has.
    return max(min(max(size, 8 * device.sizes.tile_rows), MAX_TILE_ROWS), n_rows // len(pool))


def build_histograms(
    device: Device,
    batch: Batch,
    tasks: np.ndarray,
    tiles: Tiles,
    first_feature: int,
    pool: np.ndarray,
    mode: int,
) -> None:
    """A node's first tile fills its place in the pool. Others fill spare ones, which are added."""
    width, words = min(pool.shape[1], len(batch.columns) - first_feature), pool.shape[3]
    n_groups, n_tiles = _n_groups(width, pool), len(tiles.table)
    spare = device.empty((n_tiles - len(tasks), *pool.shape[1:]), np.int64)
    device.launch(
        fill_histograms,
        n_tiles * n_groups,
        *(batch, tasks, tiles.table, first_feature, width, n_groups, pool, spare),
        work=(tiles.n_rows + N_BINS * n_tiles) * width * words / 4,
        mode=mode,
        scratch=words,
    )
    if len(spare):
        device.launch(
            add_spares,
            len(tasks) * width,
            *(batch, tasks, (tiles.counts - 1).cumsum(), first_feature, width, spare, pool),
            work=spare.size / 2,
            mode=mode,
            scratch=words,
        )


def finish_sheet(
    batch: Batch, worker: Worker, task: np.ndarray, first_feature: int, at: int, pool: np.ndarray
) -> None:
    """Make one sheet of a task's histogram cumulative, and take it from the parent's, if any."""
    sheet, parent, words = pool[task[PLACE], at], pool[task[PARENT], at], n_words(batch)
    running, has_parent = own_sums(worker.scratch, 0, words), task[PARENT] >= 0
    clear(running, words)
    for b in range(batch.n_bins[first_feature + at]):
        add(running, sheet[unsigned(b)], 1, words)
        copy(sheet[unsigned(b)], running, words)
        if has_parent:
            add(parent[unsigned(b)], running, -1, words)


@stage("pool", "spare")
def fill_histograms(
    item: int,
    worker: Worker,
    batch: Batch,
    tasks: np.ndarray,
    tiles: np.ndarray,
    first_feature: int,
    width: int,
    n_groups: int,
    pool: np.ndarray,
    spare: np.ndarray,
) -> None:
    """An item is one group of features for one tile. A node's only tile is also finished."""
    at, group, words = item // n_groups, item % n_groups, n_words(batch)
    task = tasks[tiles[at, OWNER]]
    low, high = group * width // n_groups, (group + 1) * width // n_groups
    is_first = tiles[at, BEGIN] == task[FIRST_SLOT]
    sheets = (pool[task[PLACE]] if is_first else spare[at - tiles[at, OWNER] - 1])[low:high]
    own = own_sums(worker.scratch, 0, words)
    clear(own, words)
    for feature in range(high - low):
        for b in range(batch.n_bins[first_feature + low + feature]):
            copy(sheets[unsigned(feature), unsigned(b)], own, words)
    frame, bins = batch.frames[task[FRAME]], batch.bins[:, first_feature + low :]
    rows_ahead = 8 + CELLS_AHEAD // (high - low + 2)
    firsts, lasts = bins[:, 0], bins[:, high - low - 1]
    for slot in range(tiles[at, BEGIN], tiles[at, END]):
        ahead = unsigned(min(slot + rows_ahead, len(batch.rows) - 1))
        prefetch_row(firsts, batch.bin_rows[ahead])
        prefetch_row(lasts, batch.bin_rows[ahead])
        prefetch_targets(batch, batch.rows[ahead])
        if takes_part(batch, slot):
            set_row(own, batch, frame, slot)
            cells = batch.bins[unsigned(batch.bin_rows[unsigned(slot)])][first_feature + low :]
            if MODE == MANY_TARGETS:
                for feature in range(high - low):
                    add(sheets[unsigned(feature), cells[unsigned(feature)]], own, 1, words)
            else:
                add_to_sheets(sheets, cells, high - low, own)
    if tiles[at, END] - tiles[at, BEGIN] == task[END_SLOT] - task[FIRST_SLOT]:
        for feature in range(low, high):
            finish_sheet(batch, worker, task, first_feature, feature, pool)


def add_to_sheets(sheets: np.ndarray, cells: np.ndarray, n: int, sums: np.ndarray) -> None:
    """The innermost loop for one target, unrolled and with constant strides."""
    for first in range(0, n - 3, 4):
        for k in range(4):
            add_four_at(sheets, (first + k) * SHEET_ROWS + cells[unsigned(first + k)], sums)
    for feature in range(n & -4, n):
        add_four_at(sheets, feature * SHEET_ROWS + cells[unsigned(feature)], sums)


@stage("pool")
def add_spares(
    item: int,
    worker: Worker,
    batch: Batch,
    tasks: np.ndarray,
    ends: np.ndarray,
    first_feature: int,
    width: int,
    spare: np.ndarray,
    pool: np.ndarray,
) -> None:
    """An item is one feature of a task. `ends` says where each task's spare places end."""
    at, feature = item // width, item % width
    task, first = tasks[at], ends[at - 1] if at else 0
    if first == ends[at]:
        return
    sheet = pool[task[PLACE], feature]
    for place in range(first, ends[at]):
        for b in range(batch.n_bins[first_feature + feature]):
            add(sheet[unsigned(b)], spare[place, feature, unsigned(b)], 1, n_words(batch))
    finish_sheet(batch, worker, task, first_feature, feature, pool)
