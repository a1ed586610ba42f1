"""Building histograms."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.device import Device
from gputree.core.primitives import (
    Worker,
    add,
    copy,
    own_sums,
    prefetch_row,
    unsigned,
)
from gputree.core.ranges import starts_of
from gputree.core.stages.histogram import END_SLOT, FIRST_SLOT, FRAME, PLACE, finish_sheet
from gputree.core.stages.tiles import BEGIN, END, OWNER, tile
from gputree.core.sums import (
    N_BINS,
    Batch,
    clear,
    n_words,
    prefetch_targets,
    set_row,
    takes_part,
)

# A thread fills this much histogram at a time, which should stay in its second-level cache.
GROUP_BYTES = 512 << 10
ROWS_AHEAD = 16
MAX_TILE_ROWS = 1 << 21


def build_histograms(
    device: Device, batch: Batch, tasks: np.ndarray, first_feature: int, pool: np.ndarray, mode: int
) -> None:
    """A node too large for one thread is cut into tiles, whose histograms are then added up."""
    width, words = min(pool.shape[1], len(batch.columns) - first_feature), pool.shape[3]
    n_groups = -(-width // max(1, GROUP_BYTES // (N_BINS * words * 8)))
    n_rows = int((tasks[:, END_SLOT] - tasks[:, FIRST_SLOT]).sum())
    size = max(device.sizes.tile_rows, n_rows * n_groups // device.parallel_items + 1)
    # Short enough that Ctrl-C is noticed soon, yet with no more spare places than the pool has.
    size = max(min(size, MAX_TILE_ROWS), n_rows // len(pool))
    tiles, counts = tile(tasks[:, FIRST_SLOT:PLACE], size)
    # A node's first tile fills its place in the pool, and the others fill spare ones.
    spare = device.empty((len(tiles) - len(tasks), *pool.shape[1:]), np.int64)
    spare_of_tile = np.arange(len(tiles)) - tiles[:, OWNER] - 1
    spare_of_tile[starts_of(counts)] = -1
    device.launch(
        fill_histograms,
        len(tiles) * n_groups,
        *(batch, tasks, tiles, spare_of_tile, first_feature, width, n_groups, pool, spare),
        work=(n_rows + N_BINS * len(tiles)) * width * words / 4,
        mode=mode,
        scratch=words,
    )
    if len(spare):
        tiled = np.flatnonzero(counts > 1)
        spans = np.column_stack([starts_of(counts - 1), (counts - 1).cumsum()])[tiled]
        device.launch(
            add_spares,
            len(tiled) * width,
            *(batch, tasks[tiled], spans, first_feature, width, spare, pool),
            work=spare.size / 2,
            mode=mode,
            scratch=words,
        )


@stage("pool", "spare")
def fill_histograms(
    item: int,
    worker: Worker,
    batch: Batch,
    tasks: np.ndarray,
    tiles: np.ndarray,
    spare_of_tile: np.ndarray,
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
    sheets = (pool[task[PLACE]] if spare_of_tile[at] < 0 else spare[spare_of_tile[at]])[low:high]
    own = own_sums(worker.scratch, 0, words)
    clear(own, words)
    for feature in range(high - low):
        for b in range(batch.n_bins[first_feature + low + feature]):
            copy(sheets[unsigned(feature), unsigned(b)], own, words)
    frame, bins = batch.frames[task[FRAME]], batch.bins[:, first_feature + low :]
    firsts, lasts = bins[:, 0], bins[:, high - low - 1]
    for slot in range(tiles[at, BEGIN], tiles[at, END]):
        ahead = unsigned(min(slot + ROWS_AHEAD, len(batch.rows) - 1))
        prefetch_row(firsts, batch.bin_rows[ahead])
        prefetch_row(lasts, batch.bin_rows[ahead])
        prefetch_targets(batch, batch.rows[ahead])
        if takes_part(batch, slot):
            set_row(own, batch, frame, slot)
            cells = batch.bins[unsigned(batch.bin_rows[unsigned(slot)])][first_feature + low :]
            for feature in range(high - low):
                add(sheets[unsigned(feature), cells[unsigned(feature)]], own, 1, words)
    if tiles[at, END] - tiles[at, BEGIN] == task[END_SLOT] - task[FIRST_SLOT]:
        for feature in range(low, high):
            finish_sheet(batch, worker, task, first_feature, feature, pool)


@stage("pool")
def add_spares(
    item: int,
    worker: Worker,
    batch: Batch,
    tasks: np.ndarray,
    spans: np.ndarray,
    first_feature: int,
    width: int,
    spare: np.ndarray,
    pool: np.ndarray,
) -> None:
    """An item is one feature of a task that filled a span of the spare places."""
    task, span, feature = tasks[item // width], spans[item // width], item % width
    sheet = pool[task[PLACE], feature]
    for place in range(span[0], span[1]):
        for b in range(batch.n_bins[first_feature + feature]):
            add(sheet[unsigned(b)], spare[place, feature, unsigned(b)], 1, n_words(batch))
    finish_sheet(batch, worker, task, first_feature, feature, pool)
