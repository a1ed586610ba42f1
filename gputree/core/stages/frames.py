"""Passes over the targets of each node's rows. An item is a tile of the node `nodes[owner]`."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import HIGHEST, LOWEST, float_key
from gputree.core.primitives import (
    Worker,
    add,
    copy,
    nearest,
    own_sums,
    team_add,
    team_max,
    team_min,
    unsigned,
)
from gputree.core.stages.tiles import BEGIN, END, OWNER, TURN, row_ahead
from gputree.core.sums import (
    Batch,
    clear,
    n_targets,
    n_words,
    prefetch_targets,
    row_weight,
    set_row,
    takes_part,
)
from gputree.core.teams import TILE_LANES, total_sums


@stage("sums", team=True, lanes=TILE_LANES)
def sum_rows(
    item: int, worker: Worker, batch: Batch, nodes: np.ndarray, tiles: np.ndarray, sums: np.ndarray
) -> None:
    """Write the tile's sums to `sums[item]`."""
    item = tiles[item, TURN]
    frame, words = batch.frames[nodes[tiles[item, OWNER]]], n_words(batch)
    own, one = own_sums(worker.scratch, 0, words), own_sums(worker.scratch, 1, words)
    clear(own, words)
    for slot in range(tiles[item, BEGIN] + worker.lane, tiles[item, END], worker.lanes):
        prefetch_targets(batch, row_ahead(batch.rows, slot))
        if takes_part(batch, slot):
            set_row(one, batch, frame, slot)
            add(own, one, 1, words)
    total_sums(worker, own, words)
    if worker.lane == 0:
        copy(sums[item], own, words)


@stage("lowest", "highest", team=True)
def find_extremes(
    item: int,
    worker: Worker,
    batch: Batch,
    tiles: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
) -> None:
    """Widen row `item` of both (tiles, 1 + targets) arrays to the keys of weight and targets."""
    item, words = tiles[item, TURN], n_words(batch)
    low, high = own_sums(worker.scratch, 0, words), own_sums(worker.scratch, 1, words)
    for k in range(1 + n_targets(batch)):
        low[k], high[k] = HIGHEST, LOWEST
    first = tiles[item, BEGIN] + worker.lane
    for slot in range(first, tiles[item, END], worker.lanes):
        prefetch_targets(batch, row_ahead(batch.rows, slot))
        row = unsigned(batch.rows[unsigned(slot)])
        high[0] = max(high[0], float_key(batch.w[row] if len(batch.w) else 1.0))
        for target in range(n_targets(batch)):
            k, key = unsigned(1 + target), float_key(batch.y[row, unsigned(target)])
            low[k], high[k] = min(low[k], key), max(high[k], key)
    if first < tiles[item, END]:
        for k in range(1 + n_targets(batch)):
            team_min(lowest[item], k, low[k])
            team_max(highest[item], k, high[k])


@stage("sums", team=True)
def sum_each_target(
    item: int,
    worker: Worker,
    batch: Batch,
    centres: np.ndarray,
    scales: np.ndarray,
    tiles: np.ndarray,
    sums: np.ndarray,
) -> None:
    """As `sum_rows` for every node, but only SUMS, and with a scale for each target."""
    item = tiles[item, TURN]
    node = tiles[item, OWNER]
    frame, centre, scale = batch.frames[node], centres[node], scales[node]
    own = own_sums(worker.scratch, 0, n_words(batch))
    clear(own, n_targets(batch))
    first = tiles[item, BEGIN] + worker.lane
    for slot in range(first, tiles[item, END], worker.lanes):
        prefetch_targets(batch, row_ahead(batch.rows, slot))
        row = batch.rows[slot]
        weight, y = row_weight(batch, frame, row), batch.y[row]
        for target in range(n_targets(batch)):
            t = unsigned(target)
            own[t] += nearest(weight * ((y[t] - centre[t]) * scale[t]))
    if first < tiles[item, END]:
        for target in range(n_targets(batch)):
            team_add(sums[item], target, own[target])
