"""Merging what peers found among their own rows. A process on its own needs none of this."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gputree.core.inputs import Array
from gputree.core.keys import FLOAT32, FLOAT64, INT32, INT64, UINT8
from gputree.core.peers import ALONE
from gputree.core.ranges import rank_in_run, starts_of
from gputree.core.stages.histogram import CURSOR, GREATEST_KEY, LEAST_KEY, PARENT
from gputree.core.stages.refine import Listing
from gputree.core.stages.sharing import (
    BRANCH,
    ROW_WEIGHT,
    TARGETS,
    pack_rows,
    pack_sheets,
    unpack_sheets,
)
from gputree.core.stages.tally import Tally
from gputree.core.stages.tiles import BEGIN, END, OWNER, Tiles
from gputree.core.sums import COUNT, SHEET_ROWS
from gputree.engine.nodes import Nodes, read_only, spans_of
from gputree.engine.tiles import tile

_WIDENED: dict[int, int] = {FLOAT32: FLOAT64, INT32: INT64, UINT8: INT64}


def build_shared_histograms(
    nodes: Nodes, tasks: np.ndarray, tiles: Tiles, features: slice, pool: Array
) -> None:
    """As `Device.build_histograms`, over the rows of all peers. Only built sheets travel."""
    device, own = nodes.device, tasks.copy()
    own[:, PARENT] = -1
    device.build_histograms(nodes.batch, own, tiles, features.start, pool, nodes.mode)
    offsets = np.append(0, device.get(nodes.table.n_bins[features]).cumsum() * nodes.words)
    sheets = pool.reshape(pool.shape[0], pool.shape[1], SHEET_ROWS * nodes.words)
    packed = np.empty((len(tasks), offsets[-1]), np.int64)
    n_items, work = len(tasks) * (len(offsets) - 1), packed.size / 2
    device.launch(pack_sheets, n_items, tasks, offsets, sheets, packed, work=work)
    packed = nodes.peers.combine(np.add, packed)
    device.launch(unpack_sheets, n_items, tasks, offsets, sheets, packed, work=work)


def with_own_spans(
    nodes: Nodes, segments: Array, listing: Listing, collect: Callable[[Listing], None]
) -> tuple[Array, Listing]:
    """Sheets count every peer's rows, so a first pass counts this peer's, and room is made."""
    device = nodes.device
    collect(listing)
    segments, trackers = device.get(segments), device.get(listing.trackers)
    spans = spans_of(trackers[:, CURSOR] - segments["begin"])
    trackers[:, CURSOR] = segments["begin"] = spans[:, 0]
    segments["end"] = spans[:, 1]
    members = nodes.per_row(int(spans[-1, 1]), np.int32)
    return device.put(segments), listing._replace(trackers=device.put(trackers), members=members)


def merge_zoomed(nodes: Nodes, sheets: Array, trackers: Array) -> tuple[Array, Array]:
    device, combine, trackers = nodes.device, nodes.peers.combine, nodes.device.get(trackers)
    for how, word in ((np.minimum, LEAST_KEY), (np.maximum, GREATEST_KEY)):
        trackers[:, word] = combine(how, trackers[:, word].copy())
    return device.put(combine(np.add, device.get(sheets))), device.put(trackers)


def pooled_nodes(nodes: Nodes, which: np.ndarray) -> Nodes:
    """The same nodes as if on one machine, with the rows of these small ones only."""
    no_members, from_first = np.empty(0, np.int32), np.zeros(len(which), np.int64)
    n_features = len(nodes.table.storage)
    pooled, own = _pooled(nodes, no_members, nodes.spans[which], from_first, n_features)
    spans = np.zeros_like(nodes.spans)
    spans[which] = own
    return pooled._replace(spans=spans)


def pooled_segments(nodes: Nodes, segments: Array, members: Array) -> tuple[Nodes, Array, Array]:
    """Nodes, segments and members that hold all peers' rows of these segments."""
    segments = nodes.device.get(segments).copy()
    spans = np.column_stack([segments["begin"], segments["end"]])
    pooled, spans = _pooled(nodes, members, spans, segments["feature"], 1)
    segments["begin"], segments["end"] = spans.T
    return pooled, nodes.device.put(segments), pooled.batch.rows


def _pooled(
    nodes: Nodes, members: Array, spans: np.ndarray, features: np.ndarray, n_cells: int
) -> tuple[Nodes, np.ndarray]:
    device, batch, lengths = nodes.device, nodes.batch, spans[:, 1] - spans[:, 0]
    first_cell = TARGETS + batch.y.shape[1]
    packed = np.empty((lengths.sum(), first_cell + n_cells * (1 if batch.exact else 2)), np.int64)
    tiles = tile(spans, device.sizes.tile_rows).table
    starts = starts_of(tiles[:, END] - tiles[:, BEGIN])
    device.launch(
        pack_rows,
        len(tiles),
        *(batch, members, features[tiles[:, OWNER]], n_cells, tiles, starts, packed),
        work=5 * packed.size,
    )
    all_lengths, parts = zip(*nodes.peers.gather((lengths, packed)), strict=True)
    owners = np.concatenate([np.arange(len(spans)).repeat(own) for own in all_lengths])
    packed = np.concatenate(parts).take(owners.argsort(kind="stable"), axis=0)

    def part(columns: slice | int, dtype: type) -> Array:
        values = packed[:, columns]
        values = values.view(float) if dtype is float else values
        return device.put(np.ascontiguousarray(values, dtype))

    cells, rows = device.put(packed), device.put(np.arange(len(packed), dtype=np.int32))
    storage = nodes.table.storage
    columns = np.empty((len(storage), 3), np.int64)
    # With one cell to a row, every feature reads the same column.
    columns[:, 0] = device.address(cells) + 8 * (first_cell + np.arange(len(storage)) % n_cells)
    columns[:, 1], columns[:, 2] = (
        packed.shape[1] * 8,
        [_WIDENED.get(s, s) for s in map(int, storage)],
    )
    batch = batch._replace(
        columns=device.put(columns),
        bins=part(slice(first_cell + n_cells, None), np.uint8),
        y=read_only(part(slice(TARGETS, first_cell), float)),
        w=read_only(part(ROW_WEIGHT, float)) if len(batch.w) else batch.w,
        rows=rows,
        bin_rows=rows,
        branch=part(BRANCH, np.int32),
    )
    table = replace(nodes.table, blocks=(cells,))
    return nodes._replace(batch=batch, table=table, peers=ALONE), spans_of(
        np.sum(all_lengths, axis=0)
    )


def merged_tally(nodes: Nodes, jobs: np.ndarray, tally: Tally) -> Tally:
    """Peers hash a level to different entries, so the filled ones travel and are listed anew."""
    claims, sums = nodes.device.get(tally.claims), nodes.device.get(tally.sums)
    filled = np.flatnonzero(sums[:, COUNT])
    job = jobs["begin"].searchsorted(filled, side="right") - 1
    labels = job << 32 | np.where(claims[filled], claims[filled], filled - jobs["begin"][job])
    labels, parts = map(
        np.concatenate, zip(*nodes.peers.gather((labels, sums[filled])), strict=True)
    )
    distinct, index = np.unique(labels, return_inverse=True)
    job, claim = distinct >> 32, distinct & 0xFFFFFFFF
    # The missing rows, whose claim is 0, keep a job's first entry.
    entry = jobs["begin"][job]
    entry[claim > 0] += 1 + rank_in_run(job[claim > 0])
    claims, sums = np.zeros_like(claims), np.zeros_like(sums)
    claims[entry] = claim
    np.add.at(sums, entry[index], parts)
    return tally._replace(claims=nodes.device.put(claims), sums=nodes.device.put(sums))
