"""Cutting ranges of slots into the items of a launch."""

import numpy as np

from gputree.backends import on_host
from gputree.core.inputs import MAX_ROWS
from gputree.core.stages.tiles import BEGIN, END, OWNER, TURN, Tiles

LIKELY_EXTRA_TILES = 64


def tile(
    spans: np.ndarray, size: int, which: np.ndarray | None = None, many: int = MAX_ROWS
) -> Tiles:
    """Cut each (begin, end), or just those picked, into tiles of at most `size`.

    That is multiplied until the rows would fill fewer than twice `many`.
    """
    which = np.arange(len(spans)) if which is None else which
    counts, n_tiles = np.empty(len(which), np.int64), len(which) + LIKELY_EXTRA_TILES
    while True:
        table = np.empty((n_tiles, 4), np.int64)
        n_tiles, n_rows = _cut(spans, which, size, table, counts)
        if n_tiles <= len(table):
            return Tiles(table[:n_tiles], counts, n_rows)
        size *= max(n_rows // (size * many), 1)


def interleave(tiles: Tiles) -> None:
    """Take turns by how far a tile is through its span.

    Each node's rows are in the table's order, so all nodes then move through the table together,
    and share the cache lines that they fetch.
    """
    progress = np.empty(len(tiles.table), np.uint16)
    _measure_progress(tiles.counts, progress)
    tiles.table[:, TURN] = progress.argsort(kind="stable")


@on_host
def _measure_progress(counts: np.ndarray, progress: np.ndarray) -> None:
    at = 0
    for count in counts:
        for k in range(count):
            progress[at + k] = (2 * k + 1) * 2**15 // count
        at += count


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
            table[at, TURN] = at
        n_tiles, n_rows = n_tiles + counts[owner], n_rows + end - begin
    return n_tiles, n_rows
