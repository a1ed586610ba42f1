"""Cutting ranges of slots into the items of a launch."""

import numpy as np

from gputree.core.primitives import unsigned
from gputree.core.ranges import starts_of

# A stage's loop reads the rows this many slots ahead into the cache.
AHEAD = 48

OWNER, BEGIN, END = range(3)


def row_ahead(rows: np.ndarray, slot: int) -> int:
    """The row that a loop over slots should prefetch. Past its tile's end, the next tile gains."""
    return rows[unsigned(min(slot + AHEAD, len(rows) - 1))]


def tile(spans: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut each (begin, end) into tiles of at most `size`; an empty span keeps one tile.

    Returns int64 (tiles, 3), holding the span's position, begin and end, and the tiles per span.
    """
    counts = np.maximum((spans[:, 1] - spans[:, 0] + (size - 1)) // size, 1)
    tiles = np.empty((counts.sum(), 3), np.int64)
    if len(tiles) == len(spans):
        tiles[:, OWNER], tiles[:, BEGIN:] = np.arange(len(spans)), spans
        return tiles, counts
    owner = tiles[:, OWNER] = np.arange(len(spans)).repeat(counts)
    tiles[:, BEGIN] = (spans[:, 0] - starts_of(counts) * size)[owner] + np.arange(len(tiles)) * size
    tiles[:, END] = np.minimum(tiles[:, BEGIN] + size, spans[:, 1][owner])
    return tiles, counts


def by_span(combine: np.ufunc, per_tile: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """One row per span from one row per tile."""
    return (
        per_tile if len(per_tile) == len(counts) else combine.reduceat(per_tile, starts_of(counts))
    )
