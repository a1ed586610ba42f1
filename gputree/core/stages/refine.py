"""Listing the rows of the bins that survive, and zooming in on the large ones.

A *segment* is a job for one surviving bin. Its rows' slots are `members[begin:end]`, in any
order, and its context holds the sums of the missing rows and of all rows before the bin.
"""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import HIGHEST, LOWEST, address_in, column_of, read_key
from gputree.core.primitives import (
    AGREEMENT,
    MODE,
    Worker,
    copy,
    own_sums,
    prefetch,
    prefetch_row,
    team_add,
    team_add_sums,
    team_max,
    team_min,
    unsigned,
)
from gputree.core.stages.histogram import accumulate, first_key, last_key, rows_in
from gputree.core.stages.tiles import AHEAD, BEGIN, END, OWNER, row_ahead
from gputree.core.sums import (
    Batch,
    n_words,
    prefetch_targets,
    set_row,
    takes_part,
)


@stage("spans", "new_contexts", "cursors", "flags")
def open_segments(
    item: int,
    worker: Worker,
    batch: Batch,
    jobs: np.ndarray,
    starts: np.ndarray,
    sheets: np.ndarray,
    contexts: np.ndarray,
    alive: np.ndarray,
    spans: np.ndarray,
    new_contexts: np.ndarray,
    cursors: np.ndarray,
    flags: np.ndarray,
) -> None:
    """An item is a job, whose segments and members are numbered from `starts[item]`.

    `spans` gets each segment's range of members and of keys.
    `flags[item, b]` says whether bin b is alive, and `cursors[item, b]` where its members start.
    """
    job, words = jobs[item], n_words(batch)
    sheet, segment, member = sheets[job["sheet"]], starts[item, 0], starts[item, 1]
    for b in range(len(sheet)):
        cursors[item, b], flags[item, b] = member, alive[job["sheet"], b]
        if flags[item, b]:
            spans[segment, 0] = member
            member += rows_in(sheet, b)
            spans[segment, 1] = member
            spans[segment, 2] = max(first_key(batch, job, b), job["lowest"])
            spans[segment, 3] = min(last_key(batch, job, b), job["highest"])
            copy(new_contexts[segment, 0], contexts[job["context"], 0], words)
            copy(new_contexts[segment, 1], sheet[b - 1], words)
            segment += 1


def enlist(members: np.ndarray, place: int, slot: int) -> None:
    """With no room for members, a pass only counts them."""
    if len(members):
        members[unsigned(place)] = slot


@stage("cursors", "members", team=True)
def collect(
    item: int,
    worker: Worker,
    batch: Batch,
    features: np.ndarray,
    groups: np.ndarray,
    tiles: np.ndarray,
    flags: np.ndarray,
    cursors: np.ndarray,
    members: np.ndarray,
) -> None:
    """An item is a tile of a node's slots, for jobs `groups[owner]` to `groups[owner + 1]`."""
    first, last = groups[tiles[item, OWNER]], groups[tiles[item, OWNER] + 1]
    own_features, own_flags = features[first:last], flags[first:last]
    firsts, lasts = batch.bins[:, features[first]], batch.bins[:, features[last - 1]]
    for slot in range(tiles[item, BEGIN] + worker.lane, tiles[item, END], worker.lanes):
        prefetch_row(firsts, row_ahead(batch.bin_rows, slot))
        prefetch_row(lasts, row_ahead(batch.bin_rows, slot))
        if takes_part(batch, slot):
            bins = batch.bins[unsigned(batch.bin_rows[unsigned(slot)])]
            for job in range(len(own_features)):
                b = bins[unsigned(own_features[unsigned(job)])]
                if own_flags[unsigned(job), b]:
                    enlist(members, team_add(cursors[unsigned(first + job)], b, 1), slot)


def zoomed_bin(segment: np.void, key: int) -> int:
    return 1 + ((key >> segment["shift"]) - (segment["low"] >> segment["shift"]))


@stage("zoomed", "extremes", "sheets", team=True)
def zoom(
    item: int,
    worker: Worker,
    batch: Batch,
    segments: np.ndarray,
    tiles: np.ndarray,
    members: np.ndarray,
    zoomed: np.ndarray,
    extremes: np.ndarray,
    sheets: np.ndarray,
) -> None:
    """An item is a tile of a segment. Add its rows to the segment's zeroed sheet.

    `zoomed` gets each member's bin there, and `extremes[segment]` is widened to their keys.
    """
    owner, end, words = tiles[item, OWNER], tiles[item, END], n_words(batch)
    segment = segments[owner]
    frame, sheet = batch.frames[segment["node"]], sheets[segment["sheet"]]
    column, own = column_of(batch.columns, segment["feature"]), own_sums(worker.scratch, 0, words)
    low, high, last = HIGHEST, LOWEST, len(members) - 1
    for i in range(tiles[item, BEGIN] + worker.lane, end, worker.lanes):
        farther = members[unsigned(min(i + AHEAD, last))]
        prefetch_row(batch.rows, farther)
        if MODE == AGREEMENT:
            prefetch_row(batch.branch, farther)
        ahead = batch.rows[unsigned(members[unsigned(min(i + AHEAD // 2, last))])]
        prefetch(address_in(column, ahead))
        prefetch_targets(batch, ahead)
        slot = members[unsigned(i)]
        key = read_key(column, batch.rows[unsigned(slot)])[0]
        low, high = min(low, key), max(high, key)
        b = zoomed[unsigned(i)] = zoomed_bin(segment, key)
        set_row(own, batch, frame, slot)
        team_add_sums(sheet[unsigned(b)], own, words)
    team_min(extremes[owner], 0, low)
    team_max(extremes[owner], 1, high)


@stage("sheets")
def finish_zoom(
    item: int,
    worker: Worker,
    batch: Batch,
    segments: np.ndarray,
    contexts: np.ndarray,
    sheets: np.ndarray,
) -> None:
    """An item is a segment, whose sheet becomes cumulative."""
    sheet = sheets[segments[item]["sheet"]]
    copy(sheet[0], contexts[segments[item]["context"], 1], n_words(batch))
    words = n_words(batch)
    accumulate(sheet, len(sheet), own_sums(worker.scratch, 0, words), words)


@stage("cursors", "new_members", team=True)
def collect_zoomed(
    item: int,
    worker: Worker,
    tiles: np.ndarray,
    members: np.ndarray,
    zoomed: np.ndarray,
    flags: np.ndarray,
    cursors: np.ndarray,
    new_members: np.ndarray,
) -> None:
    """As `collect`, where an item is a tile of a zoomed segment."""
    own_flags, cursor = flags[tiles[item, OWNER]], cursors[tiles[item, OWNER]]
    for i in range(tiles[item, BEGIN] + worker.lane, tiles[item, END], worker.lanes):
        b = zoomed[unsigned(i)]
        if own_flags[b]:
            enlist(new_members, team_add(cursor, b, 1), members[unsigned(i)])
