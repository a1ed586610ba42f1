"""The Gram matrices of both sides of a node's candidate splits, in one pass over its rows.

A row's *cell* has a bit for each candidate, set if that sends it right. Rows are sorted by node,
cell and number, so each cell is summed once, and in an order that no scheduling can change.
"""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import address_in, column_of, read_value
from gputree.core.primitives import (
    Worker,
    add_four_to,
    four_zeros,
    load_four,
    plus_times,
    prefetch,
    team_add,
    unsigned,
)
from gputree.core.routing import Routes, route
from gputree.core.stages.tiles import AHEAD, BEGIN, END, OWNER
from gputree.core.sums import Batch
from gputree.linear.protocol import N_CANDIDATES
from gputree.linear.stages.design import Design, prefetch_design, weight_of

N_CELLS = 1 << N_CANDIDATES
ROW_MASK = (1 << 32) - 1

# A lane sums a square of this side in registers, over this many rows, which stay in the cache.
SQUARE = 4
CHUNK = 64


@stage("keys", "counts", team=True)
def mark_cells(
    item: int,
    worker: Worker,
    batch: Batch,
    routes: Routes,
    first_split: np.ndarray,
    offsets: np.ndarray,
    tiles: np.ndarray,
    keys: np.ndarray,
    counts: np.ndarray,
) -> None:
    """An item is a tile of a node, whose slots plus `offsets[node]` are its places in `keys`.

    Each candidate has a fork in `routes`, and the node's start at `first_split[node]`.
    Add to the zeroed `counts[item]`: the rows of each cell, then each candidate's missing rows.
    """
    node, first, end = tiles[item, OWNER], tiles[item, BEGIN] + worker.lane, tiles[item, END]
    own, offset = worker.scratch, offsets[node]
    for word in range(N_CELLS + N_CANDIDATES):
        own[word] = 0
    for slot in range(first, end, worker.lanes):
        keys[unsigned(slot + offset)] = node * N_CELLS << 32 | np.int64(batch.rows[unsigned(slot)])
    for bit in range(first_split[node + 1] - first_split[node]):
        fork = routes.forks[first_split[node] + bit]
        column = column_of(batch.columns, fork["feature"])
        for slot in range(first, end, worker.lanes):
            prefetch(address_in(column, batch.rows[unsigned(min(slot + AHEAD, end - 1))]))
            row = batch.rows[unsigned(slot)]
            x = read_value(column, row)[0]
            side = int(x > fork["threshold"])
            if not abs(x - fork["threshold"]) > 0:
                side = route(routes, fork, batch.columns, row)[0]
                own[N_CELLS + bit] += x != x
            keys[unsigned(slot + offset)] |= np.int64(side) << (32 + bit)
    for slot in range(first, end, worker.lanes):
        own[unsigned(keys[unsigned(slot + offset)] >> 32 & (N_CELLS - 1))] += 1
    for word in range(N_CELLS + N_CANDIDATES):
        if own[word]:
            team_add(counts[item], word, own[word])


@stage("partial", team=True)
def sum_squares(
    item: int,
    worker: Worker,
    batch: Batch,
    design: Design,
    keys: np.ndarray,
    corners: np.ndarray,
    tiles: np.ndarray,
    partial: np.ndarray,
) -> None:
    """An item is a tile of a cell's keys, and a lane owns some squares of its Gram matrix.

    corners: the first row and column of each square that meets the lower triangle.
    partial: (tiles, width, width), zeroed.
    """
    gram, end = partial[item], tiles[item, END]
    for start in range(tiles[item, BEGIN], end, CHUNK):
        for place in range(
            start + CHUNK + worker.lane, min(start + 2 * CHUNK, len(keys)), worker.lanes
        ):
            prefetch_design(design, keys[unsigned(place)] & ROW_MASK)
        for square in range(worker.lane, len(corners), worker.lanes):
            i, j = corners[square, 0], corners[square, 1]
            first = second = third = fourth = four_zeros()
            for place in range(start, min(start + CHUNK, end)):
                row = keys[unsigned(place)] & ROW_MASK
                own = design.values[unsigned(row)]
                b = load_four(own, j)
                if len(batch.w):
                    b = plus_times(four_zeros(), weight_of(batch, design.units, row), b)
                first = plus_times(first, np.float64(own[unsigned(i)]), b)
                second = plus_times(second, np.float64(own[unsigned(i + 1)]), b)
                third = plus_times(third, np.float64(own[unsigned(i + 2)]), b)
                fourth = plus_times(fourth, np.float64(own[unsigned(i + 3)]), b)
            add_four_to(gram[i], j, first)
            add_four_to(gram[i + 1], j, second)
            add_four_to(gram[i + 2], j, third)
            add_four_to(gram[i + 3], j, fourth)


@stage("grams")
def sum_sides(
    item: int,
    worker: Worker,
    partial: np.ndarray,
    cells: np.ndarray,
    first_tile: np.ndarray,
    grams: np.ndarray,
) -> None:
    """An item is one matrix row of one candidate. `cells` holds each tile's; `grams` is zeroed."""
    size = grams.shape[3]
    i, bit, node = item % size, item // size % N_CANDIDATES, item // size // N_CANDIDATES
    for tile in range(first_tile[node], first_tile[node + 1]):
        to, of = grams[node, bit, cells[tile] >> bit & 1, i], partial[tile, i]
        for j in range(i + 1):
            to[unsigned(j)] += of[unsigned(j)]
