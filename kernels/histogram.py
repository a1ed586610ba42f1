"""Building histograms in shared memory.

Shared memory holds *planes* of uint32, laid out [bin][feature]: one for COUNT, and a low and a
high one for each other word. Lanes visit a row's features in rotated order, so with 32 features
every lane of a warp is on its own bank whatever the data.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gputree.core.compiling import stage
from gputree.core.inputs import Array
from gputree.core.primitives import Worker, team_add, unsigned
from gputree.core.stages.histogram import END_SLOT, FIRST_SLOT, FRAME, PLACE, finish_sheet
from gputree.core.stages.tiles import BEGIN, END, OWNER, tile
from gputree.core.sums import (
    COUNT,
    N_BINS,
    SQUARES,
    SUMS,
    WEIGHT,
    Batch,
    n_words,
    row_squares,
    row_sum,
    row_weight,
    takes_part,
)
from gputree.kernels.arrays import contiguous
from gputree.kernels.toolkit import cuda, int64, types

if TYPE_CHECKING:
    from gputree.kernels.device import CudaDevice

THREADS = 512
MAX_WORDS = 3  # per pass over the rows
LOW_HALF = 0xFFFFFFFF


class Layout(NamedTuple):
    first_feature: int
    end_feature: int
    group: int  # features per block: 8, 16 or 32
    n_groups: int
    first_word: int  # WEIGHT is skipped if it follows from COUNT
    n_passes: int


def build_histograms(
    device: "CudaDevice",
    batch: Batch,
    tasks: np.ndarray,
    first_feature: int,
    pool: Array,
    mode: int,
) -> None:
    card = device.runtime.card
    end_feature = min(first_feature + pool.shape[1], len(batch.columns))
    first_word = WEIGHT if len(batch.w) else SQUARES
    planes = 1 + 2 * min(MAX_WORDS, pool.shape[3] - first_word)
    span, group = end_feature - first_feature // 8 * 8, 32
    while group > 8 and (planes * group * N_BINS * 4 > card.shared_bytes or group >= 2 * span):
        group //= 2
    n_passes = -(-(pool.shape[3] - first_word) // MAX_WORDS)
    layout = Layout(first_feature, end_feature, group, -(-span // group), first_word, n_passes)
    # Tiles are as long as leaves every processor a few, since each ends by adding up its planes.
    per_tile = layout.n_groups * n_passes
    even = (
        int((tasks[:, END_SLOT] - tasks[:, FIRST_SLOT]).sum()) * per_tile // (4 * card.processors)
    )
    tiles, _ = tile(tasks[:, FIRST_SLOT:PLACE], max(device.sizes.tile_rows, even))
    bins: Array = batch.bins
    eights = contiguous(bins, bins.address, (len(bins), bins.shape[1] // 8), np.dtype(np.int64))
    sheets = pool.reshape(pool.shape[0], pool.shape[1], N_BINS * pool.shape[3])
    device.launch(clear_sheet, len(tasks) * pool.shape[1], tasks, sheets)
    device.launch(
        add_tile,
        len(tiles) * per_tile,
        *(batch, eights, tasks, tiles, layout, pool),
        mode=mode,
        threads=THREADS,
        shared_bytes=planes * group * N_BINS * 4,
    )
    width = end_feature - first_feature
    arguments = batch, tasks, first_feature, width, pool
    device.launch(finish_sheets, len(tasks) * width, *arguments, mode=mode, scratch=pool.shape[3])


@stage("pool")
def finish_sheets(
    item: int,
    worker: Worker,
    batch: Batch,
    tasks: np.ndarray,
    first_feature: int,
    width: int,
    pool: np.ndarray,
) -> None:
    """A thread owns one feature of one task."""
    finish_sheet(batch, worker, tasks[item // width], first_feature, item % width, pool)


@stage("sheets", team=True)
def clear_sheet(item: int, worker: Worker, tasks: np.ndarray, sheets: np.ndarray) -> None:
    """A block owns one feature of one task's place."""
    sheet = sheets[tasks[item // sheets.shape[1], PLACE], item % sheets.shape[1]]
    for i in range(worker.lane, len(sheet), worker.lanes):
        sheet[i] = 0


@stage("pool", team=True)
def add_tile(
    item: int,
    worker: Worker,
    batch: Batch,
    eights: np.ndarray,
    tasks: np.ndarray,
    tiles: np.ndarray,
    layout: Layout,
    pool: np.ndarray,
) -> None:
    """A block owns up to MAX_WORDS words of a group of features for a tile, and a thread a row.

    eights: the bins, eight to an int64. The block adds its planes to the cleared pool.
    """
    shared = cuda.shared.array(0, types.uint32)
    at, rest = (
        item // (layout.n_groups * layout.n_passes),
        item % (layout.n_groups * layout.n_passes),
    )
    task, group, plane = tasks[tiles[at, OWNER]], layout.group, layout.group * N_BINS
    first_eight = layout.first_feature // 8 + rest % layout.n_groups * (group // 8)
    word = layout.first_word + rest // layout.n_groups * MAX_WORDS
    words, counts = min(MAX_WORDS, n_words(batch) - word), word == layout.first_word
    frame = batch.frames[task[FRAME]]
    for i in range(worker.lane, (1 + 2 * words) * plane, worker.lanes):
        shared[unsigned(i)] = 0
    cuda.syncthreads()

    for slot in range(tiles[at, BEGIN] + worker.lane, tiles[at, END], worker.lanes):
        if not takes_part(batch, slot):
            continue
        row = batch.bin_rows[unsigned(slot)]
        weight = row_weight(batch, frame, batch.rows[unsigned(slot)])
        first = row_word(batch, frame, slot, weight, word)
        second = row_word(batch, frame, slot, weight, word + 1) if words > 1 else 0
        third = row_word(batch, frame, slot, weight, word + 2) if words > 2 else 0
        for turn in range(group // 8):
            part = (turn + (worker.lane >> 3)) & (group // 8 - 1)
            if first_eight + part >= eights.shape[1]:
                continue
            eight = eights[unsigned(row), unsigned(first_eight + part)]
            for step in range(8):
                byte = (step + worker.lane) & 7
                cell = (eight >> (8 * byte) & 255) * group + 8 * part + byte
                if counts:
                    cuda.atomic.add(shared, np.uint32(cell), np.uint32(1))
                add_wide(shared, cell + plane, plane, first)
                if words > 1:
                    add_wide(shared, cell + 3 * plane, plane, second)
                if words > 2:
                    add_wide(shared, cell + 5 * plane, plane, third)
    cuda.syncthreads()

    for cell in range(worker.lane, plane, worker.lanes):
        feature, count = 8 * first_eight + cell % group, int64(shared[cell])
        if layout.first_feature <= feature < layout.end_feature and (count or not counts):
            sums = pool[task[PLACE], feature - layout.first_feature, cell // group]
            if counts:
                team_add(sums, COUNT, count)
            if word == SQUARES:
                team_add(sums, WEIGHT, count * row_weight(batch, frame, 0))
            for k in range(words):
                low, high = shared[cell + (2 * k + 1) * plane], shared[cell + (2 * k + 2) * plane]
                if low or high:
                    team_add(sums, word + k, int64(high) << 32 | int64(low))
    cuda.syncthreads()


def row_word(batch: Batch, frame: np.ndarray, slot: int, weight: int, word: int) -> int:
    if word >= SUMS:
        return row_sum(batch, frame, slot, weight, word - SUMS)
    return weight if word == WEIGHT else row_squares(batch, frame, slot, weight)


def add_wide(shared: np.ndarray, cell: int, plane: int, value: int) -> None:
    """A 64-bit add as two 32-bit ones, which shared memory does in hardware. The low one's
    old value tells whether this very addition carried.
    """
    low = value & LOW_HALF
    carry = (int64(cuda.atomic.add(shared, np.uint32(cell), np.uint32(low))) + low) >> 32
    cuda.atomic.add(shared, np.uint32(cell + plane), np.uint32(((value >> 32) + carry) & LOW_HALF))
