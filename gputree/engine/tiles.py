"""Cutting ranges of slots into the items of a launch."""

import numpy as np

from gputree.backends import on_host
from gputree.core.stages.tiles import BEGIN, END, OWNER, Tiles

LIKELY_EXTRA_TILES = 64


def tile(spans: np.ndarray, size: int, which: np.ndarray | None = None) -> Tiles:
    """Cut each (begin, end), or just those picked, into tiles of at most `size`."""
    which = np.arange(len(spans)) if which is None else which
    counts, n_tiles = np.empty(len(which), np.int64), len(which) + LIKELY_EXTRA_TILES
    while True:
        table = np.empty((n_tiles, 3), np.int64)
        n_tiles, n_rows = _cut(spans, which, size, table, counts)
        if n_tiles <= len(table):
            return Tiles(table[:n_tiles], counts, n_rows)


@on_host
def _cut(
    spans: np.ndarray, which: np.ndarray, size: int, table: np.ndarray, counts: np.ndarray
) -> tuple[int, int]:
    """Fill as much of the table as there is, and return how many tiles and rows there are."""
    n_tiles = n_rows = 0
    for owner in range(len(which)):
        begin, end = spans[which[owner], 0], spans[which[owner], 1]
        counts[owner] = max((end - begin + size - 1) // size, 1)
        for at in range(n_tiles, min(n_tiles + counts[owner], len(table))):
            table[at, OWNER], table[at, BEGIN] = owner, begin + (at - n_tiles) * size
            table[at, END] = min(table[at, BEGIN] + size, end)
        n_tiles, n_rows = n_tiles + counts[owner], n_rows + end - begin
    return n_tiles, n_rows
