"""The Gram matrices of the sides of candidate splits."""

import numpy as np

from gputree.core.ranges import starts_of
from gputree.core.routing import routes_of
from gputree.core.splits import Splits
from gputree.core.stages.tiles import OWNER, by_span
from gputree.engine.nodes import Nodes, spans_of
from gputree.engine.tiles import tile
from gputree.linear.protocol import N_CANDIDATES, Sides
from gputree.linear.stages.design import Design
from gputree.linear.stages.grams import N_CELLS, SQUARE, mark_cells, sum_sides, sum_squares

# Float sums depend on where tiles end, so these must not follow the threads or the free memory.
LEAST_TILE_ROWS = 512
MAX_TILES = 4096
PARTIAL_BYTES = 64 << 20

# (cells, candidates, 2): whether a cell lies on a side.
_ON_SIDE = (np.arange(N_CELLS)[:, None] >> np.arange(N_CANDIDATES) & 1)[..., None] == [0, 1]


def sides_of(nodes: Nodes, design: Design, which: np.ndarray, candidates: Splits) -> Sides:
    device, sizes = nodes.device, nodes.sizes[which]
    tiles, n_tiles, n_rows = nodes.tiles(which)
    keys = device.empty(n_rows, np.int64)
    counts = np.zeros((len(tiles), N_CELLS + N_CANDIDATES), np.int64)
    first_split = np.append(candidates.table["node"].searchsorted(which), len(candidates))
    each = candidates.take(np.arange(len(candidates)))
    each.table["node"] = np.arange(len(each))
    routes = routes_of(each, np.zeros(len(each), np.int32))
    offsets = starts_of(sizes) - nodes.spans[which, 0]
    nodes.launch(
        mark_cells,
        len(tiles),
        *(routes, first_split, offsets, tiles, keys, counts),
        work=8 * n_rows,
        scratch=counts.shape[1],
    )
    device.sort(keys.reshape(1, n_rows))
    counts = by_span(np.add, counts, n_tiles)

    width, size = design.values.shape[1], design.n_axes + 2
    per_cell = counts[:, :N_CELLS].ravel()
    cells = np.flatnonzero(per_cell)
    max_tiles = min(MAX_TILES, max(1, PARTIAL_BYTES // (8 * width**2)))
    tiles = tile(spans_of(per_cell)[cells], max(LEAST_TILE_ROWS, -(-n_rows // max_tiles))).table
    corners = SQUARE * np.argwhere(np.tri(width // SQUARE))
    partial = device.zeros((len(tiles), width, width), np.float64)
    work = 3 * n_rows * len(corners)
    nodes.launch(sum_squares, len(tiles), design, keys, corners.copy(), tiles, partial, work=work)

    cells = cells[tiles[:, OWNER]]
    first_tile = cells.searchsorted(np.arange(len(which) + 1) * N_CELLS)
    grams = device.zeros((len(which), N_CANDIDATES, 2, size, size), np.float64)
    n_items, work = len(which) * N_CANDIDATES * size, len(tiles) * size**2
    device.launch(sum_sides, n_items, partial, cells, first_tile, grams, work=work)
    per_side = np.einsum("nc,cks->nks", counts[:, :N_CELLS], _ON_SIDE)
    return Sides(per_side, device.get(grams), counts[:, N_CELLS:])
