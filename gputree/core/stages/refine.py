"""Listing the rows of the bins that survive, and zooming in on the large ones.

A *segment* is a job for one surviving bin. Its rows' slots are `members[begin:end]`, in any
order, and its context holds the sums of the missing rows and of all rows before the bin.
Segments, contexts, trackers and their finds are numbered alike, the large ones first.
"""

from typing import NamedTuple

import numpy as np

from gputree.core.compiling import stage
from gputree.core.gains import copy_find
from gputree.core.keys import HIGHEST, LOWEST, address_in, column_of, read_key
from gputree.core.primitives import (
    AGREEMENT,
    MANY_TARGETS,
    MODE,
    Worker,
    copy,
    own_sums,
    prefetch,
    prefetch_row,
    team_add,
    team_add_sums,
    team_before,
    team_max,
    team_min,
    team_sync,
    unsigned,
)
from gputree.core.stages.histogram import (
    CURSOR,
    GREATEST_KEY,
    LEAST_KEY,
    SMALL,
    WHOLE_FEATURE,
    census_of,
    counts_in,
    first_key,
    last_key,
    rows_in,
)
from gputree.core.stages.tiles import AHEAD, BEGIN, END, OWNER, TURN
from gputree.core.sums import Batch, n_words, prefetch_targets, set_row, takes_part
from gputree.core.teams import SHEET_LANES, TILE_LANES, share_of

# The columns of a *live* job, which is one with bins that survive.
AT, FEATURE, FIRST_LARGE, N_LARGE, FIRST_SMALL, N_SMALL, FIRST_MEMBER = range(7)
LIVE_WORDS = 7
# With this many live jobs in a node, a CPU shares out those rather than the rows.
MANY_JOBS = 6


class Listing(NamedTuple):
    """Where the rows of live jobs' segments go."""

    live: np.ndarray
    ranks: np.ndarray  # uint8 (live jobs, bins): from 1, the large bins first; 0 if ruled out
    trackers: np.ndarray
    members: np.ndarray  # if empty, a pass only counts them


@stage("listing", "segments", "new_contexts", team=True, lanes=SHEET_LANES)
def open_segments(
    item: int,
    worker: Worker,
    batch: Batch,
    jobs: np.ndarray,
    sheets: np.ndarray,
    contexts: np.ndarray,
    alive: np.ndarray,
    zoom_bins: int,
    listing: Listing,
    segments: np.ndarray,
    new_contexts: np.ndarray,
) -> None:
    """An item is a live job. Write its ranks, and its segments with all that goes with them."""
    live, ranks, words = listing.live[item], listing.ranks[item], n_words(batch)
    job, flags = jobs[live[AT]], alive[live[AT]]
    sheet = sheets[job["sheet"] if job["shift"] == WHOLE_FEATURE else live[AT]]
    first, end = share_of(worker, len(sheet))
    counted = 0
    for b in range(first, end):
        ranks[unsigned(b)] = 0
    for b in range(first, end if worker.lanes > 1 else first):
        counted += census_of(flags[b], rows_in(sheet, b)) if flags[b] else 0
    counted = team_before(worker, counted)[0]
    for b in range(first, end):
        if not flags[unsigned(b)]:
            continue
        n_small, n_large, n_rows = counts_in(counted)
        counted += census_of(flags[b], rows_in(sheet, b))
        rank = ranks[b] = 1 + (live[N_LARGE] + n_small if flags[b] == SMALL else n_large)
        at = segment_of(live, rank)
        segment, tracker = segments[at], listing.trackers[at]
        segment["node"], segment["feature"] = job["node"], job["feature"]
        segment["cap"], segment["floor"] = job["cap"], job["floor"]
        segment["origin"] = segment["context"] = at
        segment["begin"] = tracker[CURSOR] = live[FIRST_MEMBER] + n_rows
        segment["end"] = segment["begin"] + rows_in(sheet, b)
        copy(new_contexts[at, 0], contexts[job["context"], 0], words)
        copy(new_contexts[at, 1], sheet[b - 1], words)
        if flags[b] != SMALL:
            low = segment["low"] = max(first_key(batch, job, b), job["lowest"])
            segment["shift"] = shift_for(
                low, min(last_key(batch, job, b), job["highest"]), zoom_bins
            )
            tracker[LEAST_KEY], tracker[GREATEST_KEY] = HIGHEST, LOWEST


def segment_of(live: np.ndarray, rank: int) -> int:
    beyond = rank - 1 - live[N_LARGE]
    return live[FIRST_SMALL] + beyond if beyond >= 0 else live[FIRST_LARGE] + rank - 1


def shift_for(low: int, high: int, n_bins: int) -> int:
    """The finest equal steps from one key to another that fit the bins after the first."""
    shift = 63
    while shift and (high >> shift - 1) - (low >> shift - 1) < n_bins - 1:
        shift -= 1
    return shift


def enlist(listing: Listing, job: int, rank: int, slot: int) -> None:
    place = team_add(
        listing.trackers[unsigned(segment_of(listing.live[unsigned(job)], rank))], CURSOR, 1
    )
    if len(listing.members):
        listing.members[unsigned(place)] = slot


@stage("listing", team=True, lanes=TILE_LANES)
def collect(
    item: int, worker: Worker, batch: Batch, groups: np.ndarray, tiles: np.ndarray, listing: Listing
) -> None:
    """An item is a tile of a node's slots, for live jobs `groups[owner]` to `groups[owner + 1]`.

    Tiles share their cursors, so the CPU has a version of its own.
    """
    item = tiles[item, TURN]
    first, last = groups[tiles[item, OWNER]], groups[tiles[item, OWNER] + 1]
    live, ranks = listing.live[first:last], listing.ranks[first:]
    for slot in range(tiles[item, BEGIN] + worker.lane, tiles[item, END], worker.lanes):
        if takes_part(batch, slot):
            bins = batch.bins[unsigned(batch.bin_rows[unsigned(slot)])]
            for job in range(len(live)):
                rank = ranks[unsigned(job), bins[unsigned(live[unsigned(job), FEATURE])]]
                if rank:
                    enlist(listing, first + job, rank, slot)


def part_of_members(segment: np.void, part: int, n_parts: int) -> tuple[int, int]:
    begin, size = segment["begin"], segment["end"] - segment["begin"]
    return begin + size * part // n_parts, begin + size * (part + 1) // n_parts


@stage("zoomed", "trackers", "sheets", team=True, lanes=TILE_LANES)
def zoom(
    item: int,
    worker: Worker,
    batch: Batch,
    segments: np.ndarray,
    n_parts: int,
    members: np.ndarray,
    zoomed: np.ndarray,
    trackers: np.ndarray,
    sheets: np.ndarray,
) -> None:
    """An item is one part of a segment. Add its rows to the segment's zeroed sheet.

    `zoomed` gets each member's bin there, and the segment's tracker the extremes of their keys.
    With one target, a team of many lanes first fills a sheet in its common memory, word by word.
    """
    at, words = item // n_parts, n_words(batch)
    segment, sheet, tracker = segments[at], sheets[at], trackers[at]
    begin, end = part_of_members(segment, item % n_parts, n_parts)
    frame, shift = batch.frames[segment["node"]], segment["shift"]
    column, own = column_of(batch.columns, segment["feature"]), own_sums(worker.scratch, 0, words)
    in_common, common = worker.lanes > 1 and MODE != MANY_TARGETS, worker.common
    for i in range(worker.lane, len(sheet) * words * in_common, worker.lanes):
        common[unsigned(i)] = 0
    team_sync()
    low, high, last, origin = HIGHEST, LOWEST, len(members) - 1, segment["low"] >> shift
    for i in range(begin + worker.lane, end, worker.lanes):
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
        b = zoomed[unsigned(i)] = 1 + ((key >> shift) - origin)
        set_row(own, batch, frame, slot)
        if in_common:
            for word in range(words):
                team_add(common, word * len(sheet) + b, own[unsigned(word)])
        else:
            team_add_sums(sheet[unsigned(b)], own, words)
    team_sync()
    for i in range(worker.lane, len(sheet) * words * in_common, worker.lanes):
        b, word = i // words, i % words
        if common[unsigned(b)]:
            team_add(sheet[unsigned(b)], word, common[unsigned(word * len(sheet) + b)])
    team_min(tracker, LEAST_KEY, low)
    team_max(tracker, GREATEST_KEY, high)


@stage("listing", team=True, lanes=TILE_LANES)
def collect_zoomed(
    item: int,
    worker: Worker,
    segments: np.ndarray,
    n_parts: int,
    members: np.ndarray,
    zoomed: np.ndarray,
    listing: Listing,
) -> None:
    """As `collect`, where an item is one part of a live job that is a zoomed segment."""
    job = item // n_parts
    begin, end = part_of_members(segments[listing.live[job, AT]], item % n_parts, n_parts)
    for i in range(begin + worker.lane, end, worker.lanes):
        rank = listing.ranks[job, zoomed[unsigned(i)]]
        if rank:
            enlist(listing, job, rank, members[unsigned(i)])


@stage("finds")
def merge_finds(
    item: int,
    worker: Worker,
    jobs: np.ndarray,
    live: np.ndarray,
    inner: np.ndarray,
    finds: np.ndarray,
) -> None:
    """An item is a live job, whose find becomes the highest gain at the lowest cut.

    `inner` holds the finds of its segments.
    """
    find = finds[jobs[live[item, AT]]["origin"]]
    for rank in range(1, live[item, N_LARGE] + live[item, N_SMALL] + 1):
        other = inner[segment_of(live[item], rank)]
        if other["gain"] == 0:
            continue
        top = max(find["gain"], other["gain"])
        second = max(gain_below(find, top), gain_below(other, top))
        if other["gain"] == top and (find["gain"] < top or is_earlier(other, find)):
            copy_find(find, other)
        find["second"] = second


def gain_below(find: np.void, top: float) -> float:
    return find["gain"] if find["gain"] < top else find["second"]


def is_earlier(a: np.void, b: np.void) -> bool:
    return a["cut"] < b["cut"] or (a["cut"] == b["cut"] and a["missing"] < b["missing"])
