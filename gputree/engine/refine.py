"""From the best cut at a bin's edge to the best cut of all."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gputree.core.gains import FIND
from gputree.core.inputs import Array
from gputree.core.keys import HIGHEST, LOWEST
from gputree.core.ranges import batches, rank_in_run, starts_of
from gputree.core.stages import refine as stages
from gputree.core.stages.histogram import search_sheets
from gputree.core.stages.sorting import scan_segments, scratch_words
from gputree.core.stages.tiles import tile
from gputree.engine.nodes import Nodes, spans_of
from gputree.engine.sharing import pooled_segments, summed

# The jobs that share a pass over rows, whose flags should stay in the cache.
MAX_GROUP = 64
ZOOM_BITS = 6
ZOOM_BINS = 2 + (1 << ZOOM_BITS)


class Sheets(NamedTuple):
    """Jobs' histograms. Zoomed ones also have their rows' slots and bins."""

    sheets: Array
    contexts: Array
    members: Array = None
    bins: Array = None


def refine(
    nodes: Nodes, jobs: np.ndarray, source: Sheets
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Origins and finds that include every cut that reaches its job's floor: first the best
    edge of each job, then cuts inside the bins.

    Each zoom settles ZOOM_BITS of a 64-bit key, which limits how deep this calls itself.
    """
    device, n_bins = nodes.device, source.sheets.shape[1]
    alive, finds = device.zeros(source.sheets.shape[:2], np.uint8), np.zeros(len(jobs), FIND)
    nodes.launch(
        search_sheets,
        len(jobs),
        *(jobs, source.sheets, source.contexts, alive, finds),
        work=300 * len(jobs),
    )
    yield jobs["origin"], finds
    jobs = jobs.take(np.flatnonzero(jobs["n_alive"]))
    per_segment = jobs.itemsize + FIND.itemsize + 16 * nodes.words
    # Among peers, the rows of small bins are copied whole.
    per_row = 5 + 24 * nodes.words * nodes.shared
    cost = per_row * jobs["rows_alive"] + per_segment * jobs["n_alive"] + 9 * n_bins
    for part in batches(cost, nodes.budget):
        segments, contexts, members = _collect(nodes, jobs[part], source, alive)
        small = nodes.worth_sorting(segments["size"], device.sizes.sorted_segment_rows)
        if small.any():
            few = segments.take(np.flatnonzero(small))
            yield few["origin"], _sort_and_scan(nodes, few, contexts, members)
        if small.all():
            continue
        large = segments.take(np.flatnonzero(~small))
        bins = nodes.per_row(len(members), np.uint8)
        step = max(1, nodes.budget // (2 * ZOOM_BINS * nodes.words * 8))
        for start in range(0, len(large), step):
            some = large[start : start + step]
            zoomed = _zoom(nodes, some, contexts, members, bins)
            varied = np.flatnonzero(some["lowest"] < some["highest"])
            if len(varied):
                yield from refine(nodes, some.take(varied), zoomed)


def _collect(
    nodes: Nodes, jobs: np.ndarray, source: Sheets, alive: Array
) -> tuple[np.ndarray, Array, Array]:
    """The jobs' surviving bins as segments, with their contexts and members."""
    device = nodes.device
    segments = jobs.repeat(jobs["n_alive"])
    starts = np.column_stack([starts_of(jobs["n_alive"]), starts_of(jobs["rows_alive"])])
    spans = np.zeros((len(segments), 4), np.int64)
    contexts = device.empty((len(segments), 2, nodes.words), np.int64)
    cursors = device.empty((len(jobs), source.sheets.shape[1]), np.int64)
    flags = device.empty(cursors.shape, np.uint8)
    nodes.launch(
        stages.open_segments,
        len(jobs),
        *(jobs, starts, source.sheets, source.contexts, alive, spans, contexts, cursors, flags),
        work=len(jobs) * source.sheets.shape[1],
    )
    segments["size"], segments["context"] = spans[:, 1] - spans[:, 0], np.arange(len(segments))
    segments["lowest"], segments["highest"], spans = spans[:, 2], spans[:, 3], spans[:, :2]
    if nodes.shared:
        # The sheets count every peer's rows, so this peer's are counted in a first pass.
        live, places = device.get(flags) != 0, np.zeros(cursors.shape, np.int64)
        _enlist(nodes, jobs, source, flags, places, np.empty(0, np.int32))
        spans = spans_of(places[live])
        places[live] = spans[:, 0]
        cursors = device.put(places)
    segments["begin"], segments["end"] = spans.T
    members = nodes.per_row(int(spans[-1, 1]), np.int32)
    _enlist(nodes, jobs, source, flags, cursors, members)
    return segments, contexts, members


def _enlist(
    nodes: Nodes, jobs: np.ndarray, source: Sheets, flags: Array, cursors: Array, members: Array
) -> None:
    device = nodes.device
    n_cells = int((jobs["end"] - jobs["begin"]).sum())
    if source.members is None:
        groups = _groups(jobs, n_cells / device.parallel_items)
        tiles = _tiles(nodes, jobs.take(groups[:-1]))
        features = jobs["feature"].copy()
        nodes.launch(
            stages.collect,
            len(tiles),
            features,
            groups,
            tiles,
            flags,
            cursors,
            members,
            work=2 * n_cells,
        )
    else:
        tiles = _tiles(nodes, jobs)
        device.launch(
            stages.collect_zoomed,
            len(tiles),
            *(tiles, source.members, source.bins, flags, cursors, members),
            work=n_cells,
        )


def _groups(jobs: np.ndarray, max_cells: float) -> np.ndarray:
    """Where runs of jobs start that share one pass over their node's rows, and where all end."""
    run = np.append(0, jobs["node"][1:] != jobs["node"][:-1]).cumsum()
    size = np.clip(max_cells // np.maximum(jobs["end"] - jobs["begin"], 1), 1, MAX_GROUP)
    return np.append(np.flatnonzero(rank_in_run(run) % size == 0), len(jobs))


def _tiles(nodes: Nodes, jobs: np.ndarray) -> np.ndarray:
    return tile(np.column_stack([jobs["begin"], jobs["end"]]), nodes.device.sizes.team_rows)[0]


def _sort_and_scan(
    nodes: Nodes, segments: np.ndarray, contexts: Array, members: Array
) -> np.ndarray:
    finds, sizes = np.zeros(len(segments), FIND), segments["size"]
    if nodes.shared:
        nodes, members = pooled_segments(nodes, segments, members)
    nodes.launch(
        scan_segments,
        len(segments),
        *(segments, contexts, members, finds),
        work=25 * int(sizes.sum()),
        scratch=scratch_words(int(sizes.max()), nodes.words),
    )
    return finds


def _zoom(
    nodes: Nodes, segments: np.ndarray, contexts: Array, members: Array, bins: Array
) -> Sheets:
    """Give each segment a sheet of equal steps between its lowest and highest key."""
    low = segments["low"] = segments["lowest"]
    width = (segments["highest"] - low).view(np.uint64)
    segments["shift"] = np.maximum(np.frexp(width)[1] - ZOOM_BITS, 0)
    segments["sheet"] = np.arange(len(segments))
    sheets = nodes.device.zeros((len(segments), ZOOM_BINS, nodes.words), np.int64)
    tiles, extremes = _tiles(nodes, segments), np.tile([HIGHEST, LOWEST], (len(segments), 1))
    work = 8 * int((segments["end"] - segments["begin"]).sum())
    nodes.launch(
        stages.zoom, len(tiles), segments, tiles, members, bins, extremes, sheets, work=work
    )
    segments["lowest"] = nodes.peers.combine(np.minimum, extremes[:, 0])
    segments["highest"] = nodes.peers.combine(np.maximum, extremes[:, 1])
    sheets = summed(nodes, sheets) if nodes.shared else sheets
    work = len(segments) * ZOOM_BINS
    nodes.launch(stages.finish_zoom, len(segments), segments, contexts, sheets, work=work)
    return Sheets(sheets, contexts, members, bins)
