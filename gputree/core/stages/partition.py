"""Finding a cut's neighbouring values, and moving rows to their children."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import HIGHEST, LOWEST, column_of, read_key
from gputree.core.primitives import Worker, prefetch_row, team_add, team_max, team_min, unsigned
from gputree.core.routing import Routes, route
from gputree.core.splits import UNDECIDED
from gputree.core.stages.tiles import BEGIN, END, OWNER, row_ahead
from gputree.core.sums import N_BINS, Batch, takes_part

# Columns of a node's plan. The rows that its tile t sends down branch b are counted in
# `counts[FIRST_COUNT + b * N_TILES + t]`, so a running sum of counts gives each its place.
NODE, FIRST_TILE, N_TILES, FIRST_COUNT, FIRST_PLACED = range(5)


@stage("found", team=True)
def find_neighbours(
    item: int,
    worker: Worker,
    batch: Batch,
    features: np.ndarray,
    cuts: np.ndarray,
    tiles: np.ndarray,
    found: np.ndarray,
) -> None:
    """An item is a tile of a cut's node. Some row in the cut's own bin is at or below the cut.

    `found[item]` arrives as (LOWEST, HIGHEST, 0), and becomes the last key up to the cut, the
    first key after it, and whether there is one. Only the bins nearest the cut are looked into.
    """
    owner, end = tiles[item, OWNER], tiles[item, END]
    feature, cut = features[owner], cuts[owner]
    column, bins = column_of(batch.columns, feature), batch.bins[:, feature]
    low_bin, high_bin, step = 1, N_BINS - 1, N_BINS // 2
    while step:
        low_bin += step if batch.cuts[feature, low_bin + step - 1] < cut else 0
        step //= 2
    low, high, any_after = LOWEST, HIGHEST, 0
    for slot in range(tiles[item, BEGIN] + worker.lane, end, worker.lanes):
        prefetch_row(bins, row_ahead(batch.bin_rows, slot))
        b = int(bins[unsigned(batch.bin_rows[unsigned(slot)])])
        if (b - low_bin) * (high_bin - b) >= 0 and takes_part(batch, slot):
            key = read_key(column, batch.rows[unsigned(slot)])[0]
            if key <= cut:
                low = max(low, key)
            else:
                high, high_bin, any_after = min(high, key), b, 1
    team_max(found[item], 0, low)
    team_min(found[item], 1, high)
    team_max(found[item], 2, any_after)


@stage("branch", "counts", "placed", team=True)
def mark_branches(
    item: int,
    worker: Worker,
    batch: Batch,
    ranges: np.ndarray,
    routes: Routes,
    plans: np.ndarray,
    tiles: np.ndarray,
    use_default: int,
    branch: np.ndarray,
    counts: np.ndarray,
    placed: np.ndarray,
) -> None:
    """An item is a tile of a node. Write each slot's branch, and add to the zeroed counts.

    `ranges[feature, bin]` holds floats that bracket a bin's values, which settles most rows
    without reading them. `placed` counts, by tile, the rows that each split decided.
    """
    plan, end = plans[tiles[item, OWNER]], tiles[item, END]
    fork, tile = routes.forks[plan[NODE]], item - plan[FIRST_TILE]
    threshold, brackets = fork["threshold"], ranges[fork["feature"]]
    bins, own_counts = batch.bins[:, fork["feature"]], counts[plan[FIRST_COUNT] + tile :]
    own_placed = placed[plan[FIRST_PLACED] + tile :]
    two_way = rights = by_primary = 0
    for slot in range(tiles[item, BEGIN] + worker.lane, end, worker.lanes):
        prefetch_row(bins, row_ahead(batch.bin_rows, slot))
        b = bins[unsigned(batch.bin_rows[unsigned(slot)])]
        low, high = brackets[b, 0], brackets[b, 1]
        side, test = int(low > threshold), 0
        if not max(low - threshold, threshold - high) > 0:
            side, test = route(routes, fork, batch.columns, batch.rows[unsigned(slot)])
            if test > 0:
                team_add(own_placed, test * plan[N_TILES], 1)
        by_primary += test == 0
        branch[unsigned(slot)] = side if use_default or test != UNDECIDED else UNDECIDED
        if side < 2:
            two_way += 1
            rights += side
        else:
            team_add(own_counts, side * plan[N_TILES], 1)
    if tiles[item, BEGIN] + worker.lane < end:
        team_add(own_counts, 0, two_way - rights)
        team_add(own_counts, plan[N_TILES], rights)
        team_add(own_placed, 0, by_primary)


@stage("cursors", "new_rows", team=True)
def move_rows(
    item: int,
    worker: Worker,
    rows: np.ndarray,
    branch: np.ndarray,
    plans: np.ndarray,
    tiles: np.ndarray,
    cursors: np.ndarray,
    new_rows: np.ndarray,
) -> None:
    """An item is a tile as in `mark_branches`, and `cursors` the running sum of its counts.

    Each lane reserves its places in the first two branches at once.
    """
    plan = plans[tiles[item, OWNER]]
    own = cursors[plan[FIRST_COUNT] + item - plan[FIRST_TILE] :]
    first, end = tiles[item, BEGIN] + worker.lane, tiles[item, END]
    if first >= end:
        return
    lefts = rights = 0
    for slot in range(first, end, worker.lanes):
        lefts += branch[unsigned(slot)] == 0
        rights += branch[unsigned(slot)] == 1
    left, right = team_add(own, 0, lefts), team_add(own, plan[N_TILES], rights)
    for slot in range(first, end, worker.lanes):
        side = int(branch[unsigned(slot)])
        if side < 2:
            new_rows[unsigned(left + side * (right - left))] = rows[unsigned(slot)]
            left += 1 - side
            right += side
        else:
            new_rows[team_add(own, side * plan[N_TILES], 1)] = rows[slot]


@stage("new_bins", team=True)
def copy_bins(
    item: int,
    worker: Worker,
    tiles: np.ndarray,
    bin_rows: np.ndarray,
    bins: np.ndarray,
    new_bins: np.ndarray,
) -> None:
    """An item is a tile, each of whose slots gets its row's bins."""
    for slot in range(tiles[item, BEGIN], tiles[item, END]):
        prefetch_row(bins, row_ahead(bin_rows, slot))
        old, new = bins[unsigned(bin_rows[unsigned(slot)])], new_bins[unsigned(slot)]
        for feature in range(worker.lane, len(old), worker.lanes):
            new[unsigned(feature)] = old[unsigned(feature)]
