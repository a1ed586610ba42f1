"""Building histograms."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.device import Device
from gputree.core.primitives import MANY_TARGETS, MODE, Worker, own_sums, prefetch_row, unsigned
from gputree.core.ranges import starts_of
from gputree.core.stages.tiles import AHEAD, BEGIN, END, OWNER, tile
from gputree.core.sums import N_BINS, Batch, add, add_row, clear, n_words, takes_part
from gputree.cpu_fallback.vectors import add_four

# A thread fills this much histogram at a time, which should stay in its second-level cache.
GROUP_BYTES = 512 << 10


def build_histograms(
    device: Device, batch: Batch, tasks: np.ndarray, first_feature: int, pool: np.ndarray, mode: int
) -> None:
    """A node too large for one thread is cut into tiles, whose histograms are then added up."""
    width, words = min(pool.shape[1], len(batch.columns) - first_feature), pool.shape[3]
    n_groups = -(-width // max(1, GROUP_BYTES // (N_BINS * words * 8)))
    n_rows = int((tasks[:, 2] - tasks[:, 1]).sum())
    size = max(device.sizes.tile_rows, -(-n_rows * n_groups // device.parallel_items))
    tiles, counts = tile(tasks[:, 1:3], size)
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
        places = tasks[:, 3][tiles[:, OWNER][spare_of_tile >= 0]]
        device.launch(add_spares, width, places, spare, pool, work=spare.size / 4)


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
    """An item is one group of features for one tile."""
    at, group, words = item // n_groups, item % n_groups, n_words(batch)
    task, end = tasks[tiles[at, OWNER]], tiles[at, END]
    low, high = group * width // n_groups, (group + 1) * width // n_groups
    sheets = (pool[task[3]] if spare_of_tile[at] < 0 else spare[spare_of_tile[at]])[low:high]
    for feature in range(high - low):
        for b in range(N_BINS):
            clear(sheets[unsigned(feature), unsigned(b)], words)
    frame, own = batch.frames[task[0]], own_sums(worker.scratch, 0, words)
    firsts, lasts = batch.bins[:, first_feature + low], batch.bins[:, first_feature + high - 1]
    for slot in range(tiles[at, BEGIN], end):
        ahead = batch.rows[unsigned(min(slot + AHEAD // 2, end - 1))]
        prefetch_row(firsts, ahead)
        prefetch_row(lasts, ahead)
        prefetch_row(batch.y, ahead)
        if takes_part(batch, slot):
            clear(own, words)
            add_row(own, batch, frame, slot, True)
            bins = batch.bins[unsigned(batch.rows[unsigned(slot)])][first_feature + low :]
            for feature in range(high - low):
                b = bins[unsigned(feature)]
                if MODE == MANY_TARGETS:
                    add(sheets[unsigned(feature), b], own, 1, words)
                else:
                    add_four(sheets, (feature * N_BINS + b) * 4, own, 0)


@stage("pool")
def add_spares(
    item: int, worker: Worker, places: np.ndarray, spare: np.ndarray, pool: np.ndarray
) -> None:
    """An item is a feature."""
    for i in range(len(spare)):
        to, sheet = pool[places[i], item], spare[i, item]
        for b in range(N_BINS):
            add(to[b], sheet[b], 1, pool.shape[3])
