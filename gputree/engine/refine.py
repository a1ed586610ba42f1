"""From the best cut at a bin's edge to the best cut of all."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from gputree.backends import on_host
from gputree.core.gains import FIND
from gputree.core.inputs import MAX_ROWS, Array
from gputree.core.primitives import MANY_TARGETS
from gputree.core.stages import refine as stages
from gputree.core.stages.histogram import JOB, TRACKER_WORDS, counts_in, search_sheets
from gputree.core.stages.refine import (
    AT,
    FEATURE,
    FIRST_LARGE,
    FIRST_MEMBER,
    FIRST_SMALL,
    LIVE_WORDS,
    MANY_JOBS,
    N_LARGE,
    N_SMALL,
    Listing,
)
from gputree.core.stages.sorting import common_words, scan_segments
from gputree.engine.nodes import Nodes
from gputree.engine.sharing import merge_zoomed, pooled_segments, with_own_spans
from gputree.engine.tiles import tile

# The jobs that share a pass over rows, whose ranks should stay in the cache.
MAX_GROUP = 64
NO_TRACKERS = np.empty((0, TRACKER_WORDS), np.int64)


class WholeFeatures(NamedTuple):
    """Where jobs come from: one for each question and each of `width` features."""

    sheets: Array
    questions: np.ndarray
    first_feature: int
    width: int


class Zoomed(NamedTuple):
    """Where jobs come from that are segments: their sheets, and their rows' slots and bins."""

    sheets: Array
    contexts: Array
    trackers: Array
    members: Array
    bins: Array
    n_rows: int  # roughly, in all


class Count(NamedTuple):
    """Of some live jobs."""

    jobs: int
    large: int
    small: int
    rows: int


def refine(nodes: Nodes, jobs: Array, source: WholeFeatures | Zoomed, finds: Array) -> None:
    """Make each job's find its best cut, provided that reaches its floor.

    Each zoom settles some bits of a 64-bit key, which limits how deep this calls itself.
    """
    device, sheets, n_bins = nodes.device, source.sheets, source.sheets.shape[1]
    contexts, trackers = source[1:3] if isinstance(source, Zoomed) else (sheets, NO_TRACKERS)
    alive, census = device.zeros((len(jobs), n_bins), np.uint8), device.empty(len(jobs), np.int64)
    nodes.launch(
        search_sheets,
        len(jobs),
        *(jobs, sheets, contexts, trackers, device.sizes.sorted_segment_rows, alive, census, finds),
        work=400 * len(jobs),
    )
    census = device.get(census)
    waiting = census.nonzero()[0]
    per_segment = JOB.itemsize + FIND.itemsize + 8 * TRACKER_WORDS + 16 * nodes.words
    # Among peers, the rows of small bins are copied whole.
    costs = n_bins + 8 * LIVE_WORDS, per_segment, 5 + 24 * nodes.words * nodes.shared
    while len(waiting):
        live = np.empty((len(waiting), LIVE_WORDS), np.int64)
        count = Count(*_list_live(census, waiting, costs, nodes.budget, live))
        waiting = waiting[count.jobs :]
        _search_bins(nodes, jobs, source, contexts, alive, live[: count.jobs], count, finds)


@on_host
def _list_live(
    census: np.ndarray, waiting: np.ndarray, costs: tuple, budget: int, live: np.ndarray
) -> tuple[int, int, int, int]:
    """List as many jobs as fit the budget, at these costs per job, segment and row."""
    n = n_large = n_small = n_rows = 0
    while n < len(waiting):
        small, large, rows = counts_in(census[waiting[n]])
        budget -= costs[0] + costs[1] * (small + large) + costs[2] * rows
        if n and budget < 0:
            break
        live[n, AT], live[n, N_LARGE], live[n, N_SMALL] = waiting[n], large, small
        live[n, FIRST_LARGE], live[n, FIRST_SMALL], live[n, FIRST_MEMBER] = n_large, n_small, n_rows
        n, n_large, n_small, n_rows = n + 1, n_large + large, n_small + small, n_rows + rows
    for at in range(n):
        live[at, FIRST_SMALL] += n_large
    return n, n_large, n_small, n_rows


def _search_bins(
    nodes: Nodes,
    jobs: Array,
    source: WholeFeatures | Zoomed,
    contexts: Array,
    alive: Array,
    live: np.ndarray,
    count: Count,
    finds: Array,
) -> None:
    """Search the surviving bins of these live jobs as segments, and merge what they hold."""
    device, n = nodes.device, count.large + count.small
    collect = _collector(nodes, jobs, source, live)
    segments, new_contexts = device.empty(n, JOB), device.empty((n, 2, nodes.words), np.int64)
    listing = Listing(
        device.put(live),
        device.empty((len(live), alive.shape[1]), np.uint8),
        device.empty((n, TRACKER_WORDS), np.int64),
        nodes.per_row(0 if nodes.shared else count.rows, np.int32),
    )
    nodes.launch(
        stages.open_segments,
        len(live),
        *(jobs, source.sheets, contexts, alive, device.sizes.zoom_bins),
        *(listing, segments, new_contexts),
        work=len(live) * alive.shape[1] + 30 * n,
    )
    if nodes.shared:
        segments, listing = with_own_spans(nodes, segments, listing, collect)
    collect(listing)

    inner = device.empty(n, FIND)
    if count.small:
        _sort_and_scan(nodes, segments[count.large :], new_contexts, listing.members, count, inner)
    if count.large:
        _zoom(nodes, segments[: count.large], new_contexts, listing, count, inner)
    device.launch(stages.merge_finds, len(live), jobs, listing.live, inner, finds, work=10 * n)


def _collector(
    nodes: Nodes, jobs: Array, source: WholeFeatures | Zoomed, live: np.ndarray
) -> Callable[[Listing], None]:
    """What lists the members of these live jobs' segments."""
    if isinstance(source, Zoomed):
        n_parts = _n_parts(nodes, source.n_rows, len(jobs))
        arguments = stages.collect_zoomed, len(live) * n_parts, jobs, n_parts
        work = source.n_rows * len(live) / len(jobs)
        return partial(nodes.device.launch, *arguments, source.members, source.bins, work=work)
    device = nodes.device
    groups, owners = np.empty(len(live) + 1, np.int64), np.empty(len(live), np.int64)
    n_groups = _group(live, *source[1:], 1, groups, owners)
    if len(live) < MANY_JOBS * n_groups or device.parallel_items == 1:
        tiles, _, n_rows = nodes.tiles(owners[:n_groups])
    else:
        n_groups = _group(live, *source[1:], device.parallel_items, groups, owners)
        tiles, _, n_rows = tile(nodes.spans, device.sizes.team_rows, owners[:n_groups])
    work = n_rows * (2 + len(live) / n_groups / 2)
    return partial(nodes.launch, stages.collect, len(tiles), groups, tiles, work=work)


@on_host
def _group(
    live: np.ndarray,
    questions: np.ndarray,
    first_feature: int,
    width: int,
    n_shares: int,
    groups: np.ndarray,
    owners: np.ndarray,
) -> int:
    """Note each job's feature, where runs start that share a pass over rows, and their nodes.

    A run is cut short once it has its share of all the jobs' cells.
    """
    n = n_cells = 0
    for job in range(len(live)):
        question = questions[live[job, AT] // width]
        n_cells += question["end"] - question["begin"]
    for job in range(len(live)):
        question = questions[live[job, AT] // width]
        node, n_rows = question["node"], question["end"] - question["begin"]
        live[job, FEATURE] = first_feature + live[job, AT] % width
        size = job - groups[n - 1] if n and node == owners[n - 1] else MAX_GROUP
        if size == MAX_GROUP or size * n_rows * n_shares > n_cells:
            groups[n], owners[n] = job, node
            n += 1
    groups[n] = len(live)
    return n


def _n_parts(nodes: Nodes, n_rows: int, n_segments: int) -> int:
    """Into how many items to cut each segment. On a CPU, where they may not share one, it is 1."""
    return -(-min(n_rows // n_segments, MAX_ROWS) // nodes.device.sizes.team_rows)


def _sort_and_scan(
    nodes: Nodes, segments: Array, contexts: Array, members: Array, count: Count, finds: Array
) -> None:
    most = min(count.rows, nodes.device.sizes.sorted_segment_rows)
    if nodes.shared:
        nodes, segments, members = pooled_segments(nodes, segments, members)
    nodes.launch(
        scan_segments,
        len(segments),
        *(segments, contexts, members, finds),
        work=25 * min(count.rows, most * count.small),
        common=common_words(most),
    )


def _zoom(
    nodes: Nodes, segments: Array, contexts: Array, listing: Listing, count: Count, finds: Array
) -> None:
    """Give each segment a sheet of equal steps between its extreme keys, and search that."""
    device, members, n_bins = nodes.device, listing.members, nodes.device.sizes.zoom_bins
    bins = nodes.per_row(len(members), np.uint8)
    common = n_bins * nodes.words * (nodes.mode != MANY_TARGETS)
    step = max(1, nodes.budget // (2 * n_bins * nodes.words * 8))
    for start in range(0, count.large, step):
        some = segments[start : start + step]
        trackers = listing.trackers[start : start + len(some)]
        n_rows = count.rows * len(some) // count.large
        sheets = device.zeros((len(some), n_bins, nodes.words), np.int64)
        n_parts = _n_parts(nodes, n_rows, len(some))
        arguments = some, n_parts, members, bins, trackers, sheets
        nodes.launch(stages.zoom, len(some) * n_parts, *arguments, work=8 * n_rows, common=common)
        if nodes.shared:
            sheets, trackers = merge_zoomed(nodes, sheets, trackers)
        refine(nodes, some, Zoomed(sheets, contexts, trackers, members, bins, n_rows), finds)
