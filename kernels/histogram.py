"""Building histograms in shared memory.

Shared memory holds a *cell* of uint32 for each bin and feature, in that order: one for COUNT, and
a low and a high one for each other word. That is an odd number, and lanes visit a row's features
in rotated order, so with 32 features every lane of a warp is on its own bank whatever the data.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gputree.core.compiling import stage
from gputree.core.inputs import Array
from gputree.core.primitives import Worker, int64, team_add, unsigned
from gputree.core.stages.histogram import END_SLOT, FIRST_SLOT, FRAME, PARENT, PLACE
from gputree.core.stages.tiles import BEGIN, END, OWNER, Tiles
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
from gputree.core.teams import LOW_HALF
from gputree.kernels.arrays import GpuArray
from gputree.kernels.toolkit import cuda, types

if TYPE_CHECKING:
    from gputree.kernels.device import CudaDevice

LANES = 1024
MAX_WORDS = 3  # per pass over the rows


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
    tiles: Tiles,
    first_feature: int,
    pool: Array,
    mode: int,
) -> None:
    end_feature = min(first_feature + pool.shape[1], len(batch.columns))
    first_word = WEIGHT if len(batch.w) else SQUARES
    cell = 1 + 2 * min(MAX_WORDS, pool.shape[3] - first_word)
    span, group = end_feature - first_feature // 8 * 8, 32
    most_bytes = device.runtime.card.shared_bytes - 8 * LANES
    while group > 8 and (cell * group * N_BINS * 4 > most_bytes or group >= 2 * span):
        group //= 2
    n_passes = -(-(pool.shape[3] - first_word) // MAX_WORDS)
    layout = Layout(first_feature, end_feature, group, -(-span // group), first_word, n_passes)
    bins: Array = batch.bins
    eights = GpuArray(bins, bins.address, (len(bins), bins.shape[1] // 8), np.dtype(np.int64))
    if len(tiles.table) > len(tasks):
        places = tasks[tiles.counts > 1, PLACE]
        sheets = pool.reshape(pool.shape[0], pool.shape[1], pool.shape[2] * pool.shape[3])
        device.launch(clear_sheet, len(places) * pool.shape[1], places, sheets)
    device.launch(
        add_tile,
        len(tiles.table) * layout.n_groups * n_passes,
        *(batch, eights, tasks, tiles.table, layout, pool),
        mode=mode,
        shared_bytes=cell * group * N_BINS * 4 + 8 * LANES,
    )


@stage("sheets", team=True)
def clear_sheet(item: int, worker: Worker, places: np.ndarray, sheets: np.ndarray) -> None:
    """A block owns one feature of one place."""
    sheet = sheets[places[item // sheets.shape[1]], item % sheets.shape[1]]
    for i in range(worker.lane, len(sheet), worker.lanes):
        sheet[unsigned(i)] = 0


@stage("pool", team=True, lanes=LANES)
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

    eights: the bins, eight to an int64. A node's place must be cleared if it has several tiles.
    """
    shared = cuda.shared.array(0, types.uint32)
    at, rest = (
        item // (layout.n_groups * layout.n_passes),
        item % (layout.n_groups * layout.n_passes),
    )
    task, group = tasks[tiles[at, OWNER]], layout.group
    first_eight = layout.first_feature // 8 + rest % layout.n_groups * (group // 8)
    word = layout.first_word + rest // layout.n_groups * MAX_WORDS
    words, counts = min(MAX_WORDS, n_words(batch) - word), word == layout.first_word
    frame, cell = batch.frames[task[FRAME]], 1 + 2 * words
    exchange, beyond = cuda.shared.array(0, types.int64), cell * group * N_BINS // 2
    for i in range(worker.lane, beyond, worker.lanes):
        exchange[unsigned(i)] = 0
    # The last group may have fewer turns than the others.
    n_parts, turns = min(group // 8, eights.shape[1] - first_eight), group // 8
    while turns >= 2 * n_parts > 0:
        turns >>= 1
    cuda.syncthreads()

    for slot in range(tiles[at, BEGIN] + worker.lane, tiles[at, END], worker.lanes):
        if not takes_part(batch, slot):
            continue
        row = batch.bin_rows[unsigned(slot)]
        weight = row_weight(batch, frame, batch.rows[unsigned(slot)])
        first = row_word(batch, frame, slot, weight, word)
        second = row_word(batch, frame, slot, weight, word + 1) if words > 1 else 0
        third = row_word(batch, frame, slot, weight, word + 2) if words > 2 else 0
        for turn in range(turns):
            part = (turn + (worker.lane >> 3)) & (turns - 1)
            if part >= n_parts:
                continue
            eight = eights[unsigned(row), unsigned(first_eight + part)]
            cells = cells_of(eight, worker.lane, 8 * part, group, cell)
            if counts:
                for own in cells:
                    cuda.atomic.add(shared, own, np.uint32(1))
            add_wide(shared, cells, 1, first)
            if words > 1:
                add_wide(shared, cells, 3, second)
            if words > 2:
                add_wide(shared, cells, 5, third)
    cuda.syncthreads()

    # A *line* is one word of one feature. Threads take a stretch of its bins each, and learn the
    # sums of earlier stretches through the words that follow the cells.
    lowest = COUNT if counts else word
    n_lines = group * (word + words - lowest)
    n_stretches = 1
    while 2 * n_stretches * n_lines <= worker.lanes:
        n_stretches *= 2
    size, unit_weight, stride = N_BINS // n_stretches, row_weight(batch, frame, 0), group * cell
    alone = tiles[at, END] - tiles[at, BEGIN] == task[END_SLOT] - task[FIRST_SLOT]
    for step in range(2):
        for i in range(worker.lane, n_lines * n_stretches, worker.lanes):
            line, start = i % n_lines, i // n_lines * size
            own, out = line // (word + words - lowest), lowest + line % (word + words - lowest)
            feature, total = 8 * first_eight + own, 0
            if not layout.first_feature <= feature < layout.end_feature:
                continue
            low = own * cell + (1 + 2 * (out - word) if out >= word else 0)
            factor = unit_weight if out == WEIGHT else 1
            for earlier in range(line, i if step else line, n_lines):
                total += exchange[unsigned(beyond + earlier)]
            sheet = pool[task[PLACE], feature - layout.first_feature]
            parent = pool[task[PARENT], feature - layout.first_feature]
            for b in range(start, min(start + size, batch.n_bins[feature])):
                value = int64(shared[unsigned(low + b * stride)])
                if out >= word:
                    total += value | int64(shared[unsigned(low + b * stride + 1)]) << 32
                else:
                    total += value * factor
                if step and alone:
                    sheet[unsigned(b), unsigned(out)] = total
                elif step:
                    team_add(sheet[unsigned(b)], out, total)
                if step and task[PARENT] >= 0:
                    team_add(parent[unsigned(b)], out, -total)
            if not step:
                exchange[unsigned(beyond + i)] = total
        cuda.syncthreads()


def row_word(batch: Batch, frame: np.ndarray, slot: int, weight: int, word: int) -> int:
    if word >= SUMS:
        return row_sum(batch, frame, slot, weight, word - SUMS)
    return weight if word == WEIGHT else row_squares(batch, frame, slot, weight)


def cells_of(eight: int, lane: int, first: int, group: int, cell: int) -> tuple:
    """Where the cells of eight features start, in this lane's order."""
    bits, down, up = np.uint64(eight), np.uint64(8 * lane & 63), np.uint64(-8 * lane & 63)
    turned = bits >> down | bits << up
    of = int64(turned), lane, first * cell, group * cell, cell
    return (
        cell_of(of, 0),
        cell_of(of, 1),
        cell_of(of, 2),
        cell_of(of, 3),
        cell_of(of, 4),
        cell_of(of, 5),
        cell_of(of, 6),
        cell_of(of, 7),
    )


def cell_of(of: tuple, step: int) -> int:
    turned, lane, start, stride, cell = of
    return int64(np.uint32((turned >> 8 * step & 255) * stride + (step + lane & 7) * cell + start))


def add_wide(shared: np.ndarray, cells: tuple, offset: int, value: int) -> None:
    """A 64-bit add as two 32-bit ones, which shared memory does in hardware. The low one's
    old value tells whether this very addition carried.
    """
    low = value & LOW_HALF
    for own in cells:
        carry = (int64(cuda.atomic.add(shared, own + offset, np.uint32(low))) + low) >> 32
        cuda.atomic.add(shared, own + offset + 1, np.uint32(((value >> 32) + carry) & LOW_HALF))
