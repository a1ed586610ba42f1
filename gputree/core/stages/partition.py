"""Finding a cut's neighbouring values, and moving rows to their children."""

from typing import NamedTuple

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import HIGHEST, LOWEST, column_of, keys_below, read_key
from gputree.core.primitives import (
    Worker,
    int64,
    prefetch_row,
    team_add,
    team_before,
    team_max,
    team_min,
    unsigned,
)
from gputree.core.routing import Routes, branch_of_level, route
from gputree.core.splits import LEVELS, UNDECIDED
from gputree.core.stages.binning import MAX_BINNED_LEVELS
from gputree.core.stages.tiles import BEGIN, END, OWNER, TURN, row_ahead
from gputree.core.sums import N_BINS, Batch, takes_part
from gputree.core.teams import LOW_HALF, TILE_LANES, team_total

# A node to divide, which serves as its FORK. The rows that its tile t sends down branch b are
# counted in `counts[first_count + b * n_tiles + t]`. The rows that each test decides follow.
PLAN = np.dtype(
    [
        ("threshold", "f8"),
        ("feature", "i8"),
        ("first_split", "i8"),
        ("n_tests", "i8"),
        ("n_branches", "i8"),
        ("first_tile", "i8"),
        ("n_tiles", "i8"),
        ("first_count", "i8"),
    ]
)


@stage("found", team=True, lanes=TILE_LANES)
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
    item = tiles[item, TURN]
    owner, end = tiles[item, OWNER], tiles[item, END]
    feature, cut = features[owner], cuts[owner]
    column, bins = column_of(batch.columns, feature), batch.bins[:, feature]
    low_bin, high_bin = max(keys_below(batch.cuts[feature], cut), 1), N_BINS - 1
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


def doubtful_bins(ranges: np.ndarray, threshold: float) -> tuple[int, int]:
    """The first bin that may reach the threshold, and the last that may not exceed it."""
    first, last, step = 1, N_BINS - 1, N_BINS // 2
    while step:
        first += step * (ranges[unsigned(first + step - 1), 1] < threshold)
        last -= step * (ranges[unsigned(last - step + 1), 0] > threshold)
        step //= 2
    return first, last


class Marking(NamedTuple):
    routes: Routes  # whose forks are plans
    ranges: np.ndarray  # floats that bracket each bin's values
    tiles: np.ndarray
    use_default: int  # otherwise a row that no split decides is marked UNDECIDED


def plain_branch(b: int, first: int, last: int, if_missing: int) -> tuple[int, bool]:
    """The branch of a bin, given the doubtful ones, and whether it takes `mark_closely` to tell."""
    side = int(b > last) + (b == 0) * if_missing
    return side, ((b - first) | (last - b) >= 0) | (side >> 1 != 0)


def mark_closely(
    batch: Batch,
    marking: Marking,
    item: int,
    slot: int,
    b: int,
    branch: np.ndarray,
    counts: np.ndarray,
) -> tuple[int, int, int]:
    """Mark a row in bin b. Return what it adds to branch 0, branch 1 and the primary's count."""
    routes, plan = marking.routes, marking.routes.forks[marking.tiles[item, OWNER]]
    own, side, test = plan["first_count"] + item - plan["first_tile"], UNDECIDED, 0
    if 0 < b <= MAX_BINNED_LEVELS and routes.splits[plan["first_split"]]["kind"] == LEVELS:
        side = branch_of_level(routes, plan["first_split"], b - 1)
    if side == UNDECIDED:
        side, test = route(routes, plan, batch.columns, batch.rows[unsigned(slot)])
    branch[unsigned(slot)] = side if marking.use_default or test != UNDECIDED else UNDECIDED
    if test > 0:
        team_add(counts, own + (plan["n_branches"] + test) * plan["n_tiles"], 1)
    if side > 1:
        team_add(counts, own + side * plan["n_tiles"], 1)
    return int(side == 0), int(side == 1), int(test == 0)


def add_counts(plan: np.void, item: int, marked: tuple[int, int, int], counts: np.ndarray) -> None:
    own = plan["first_count"] + item - plan["first_tile"]
    team_add(counts, own, marked[0])
    team_add(counts, own + plan["n_tiles"], marked[1])
    team_add(counts, own + plan["n_branches"] * plan["n_tiles"], marked[2])


@stage("branch", "counts", team=True, lanes=TILE_LANES)
def mark_branches(
    item: int,
    worker: Worker,
    batch: Batch,
    marking: Marking,
    branch: np.ndarray,
    counts: np.ndarray,
) -> None:
    """An item is a tile of a node. Write each slot's branch, and add to the zeroed counts.

    A row's bin settles its branch, mostly without its value.
    """
    item = marking.tiles[item, TURN]
    tile, plan = marking.tiles[item], marking.routes.forks[marking.tiles[item, OWNER]]
    first, last = doubtful_bins(marking.ranges[plan["feature"]], plan["threshold"])
    bins = batch.bins[:, plan["feature"]]
    if_missing = marking.routes.splits[plan["first_split"]]["missing"]
    lefts = rights = decided = 0
    for slot in range(tile[BEGIN] + worker.lane, tile[END], worker.lanes):
        b = int64(bins[unsigned(batch.bin_rows[unsigned(slot)])])
        side, in_doubt = plain_branch(b, first, last, if_missing)
        branch[unsigned(slot)], marked = side, (1 - side, side, 1)
        if in_doubt:
            marked = mark_closely(batch, marking, item, slot, b, branch, counts)
        lefts, rights, decided = lefts + marked[0], rights + marked[1], decided + marked[2]
    marked = team_total(worker, lefts), team_total(worker, rights), team_total(worker, decided)
    if worker.lane == 0:
        add_counts(plan, item, marked, counts)


@stage("new_rows", team=True, lanes=TILE_LANES)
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
    """An item is a tile as in `mark_branches`, and `cursors` say where its counted rows start.

    The first two branches keep their rows in order. Later ones use up their cursors.
    """
    plan, end = plans[tiles[item, OWNER]], tiles[item, END]
    own = cursors[plan["first_count"] + item - plan["first_tile"] :]
    left, right = own[0], own[plan["n_tiles"]]
    for start in range(tiles[item, BEGIN], end, worker.lanes):
        slot = start + worker.lane
        side = int64(branch[unsigned(slot)]) if slot < end else 2
        before, moved = team_before(worker, 1 << 32 * side if side < 2 else 0)
        if side < 2:
            a, b = left + (before & LOW_HALF), right + (before >> 32)
            new_rows[unsigned(a + side * (b - a))] = rows[unsigned(slot)]
        elif slot < end:
            new_rows[team_add(own, side * plan["n_tiles"], 1)] = rows[slot]
        left, right = left + (moved & LOW_HALF), right + (moved >> 32)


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
