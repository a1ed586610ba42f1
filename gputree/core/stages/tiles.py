"""Ranges of slots, cut into the items of a launch."""

from typing import NamedTuple

import numpy as np

from gputree.core.primitives import unsigned
from gputree.core.ranges import starts_of

# A stage's loop reads the rows this many slots ahead into the cache.
AHEAD = 96

# A stage that reads scattered rows takes the tile `tiles[item, TURN]` in place of `item`.
OWNER, BEGIN, END, TURN = range(4)


class Tiles(NamedTuple):
    table: np.ndarray  # int64 (tiles, 4): the span's position, the tile's begin and end, a turn
    counts: np.ndarray  # the tiles of each span; an empty span keeps one
    n_rows: int


def row_ahead(rows: np.ndarray, slot: int) -> int:
    """The row that a loop over slots should prefetch. Past its tile's end, the next tile gains."""
    return rows[unsigned(min(slot + AHEAD, len(rows) - 1))]


def by_span(combine: np.ufunc, per_tile: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """One row per span from one row per tile."""
    return (
        per_tile if len(per_tile) == len(counts) else combine.reduceat(per_tile, starts_of(counts))
    )
