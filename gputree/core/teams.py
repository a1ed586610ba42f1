"""Work that the lanes of a team do together. Every lane must make the same calls."""

import numpy as np

from gputree.core.gains import Best
from gputree.core.primitives import Worker, team_before, team_largest, team_sync, unsigned

# Team sizes on a GPU, for an item that is a sheet and for one that is a tile of rows.
SHEET_LANES, TILE_LANES = 32, 256

# Of an int64 that holds two numbers.
LOW_HALF = 0xFFFFFFFF


def share_of(worker: Worker, n: int) -> tuple[int, int]:
    """This lane's part of 0 to n. Earlier lanes have earlier parts."""
    size = (n + worker.lanes - 1) // worker.lanes
    return min(worker.lane * size, n), min((worker.lane + 1) * size, n)


def team_total(worker: Worker, value: int) -> int:
    return team_before(worker, value)[1]


def total_sums(worker: Worker, sums: np.ndarray, words: int) -> None:
    """Replace each lane's sums by those of all lanes."""
    for word in range(words):
        sums[unsigned(word)] = team_before(worker, sums[unsigned(word)])[1]


def sums_before(worker: Worker, sums: np.ndarray, start: np.ndarray, words: int) -> None:
    """Replace each lane's sums by `start` plus those of earlier lanes."""
    for word in range(words):
        at = unsigned(word)
        sums[at] = team_before(worker, sums[at])[0] + start[at]


def team_best(worker: Worker, best: Best) -> tuple[Best, bool]:
    """Whether this lane's cut is the team's best, given that earlier lanes tried earlier cuts.

    The result has the best one's gain in every lane, and is complete in the one lane that won.
    """
    top, lane = team_largest(worker, best.gain), float(worker.lane)
    if worker.lanes == 1 or top == 0:
        return best, lane == 0
    winner = -team_largest(worker, -lane if best.gain == top else -np.inf)
    earlier = best.gain if lane < winner else best.second if lane == winner else 0.0
    second = team_largest(worker, earlier)
    return Best(top, second, best.cut, best.after, best.way, best.lean), lane == winner


def sort_keys(worker: Worker, keys: np.ndarray, spare: np.ndarray, n: int) -> None:
    """Merge sort the first n keys, which any lane may just have written."""
    begin, end = share_of(worker, n)
    team_sync()
    width = 1
    while width < n:
        _merge_runs(keys, spare, n, width, begin, end)
        team_sync()
        _merge_runs(spare, keys, n, 2 * width, begin, end)
        team_sync()
        width *= 4


def _merge_runs(runs: np.ndarray, to: np.ndarray, n: int, width: int, at: int, end: int) -> None:
    """Write places `at` to `end` of the merges of neighbouring runs."""
    while at < end:
        first = at & -2 * width
        middle, last = min(first + width, n), min(first + 2 * width, n)
        a, most = max(first, at - (last - middle)), min(middle, at)
        while a < most:
            tried = (a + most) >> 1
            if runs[unsigned(tried)] <= runs[unsigned(middle + at - tried - 1)]:
                a = tried + 1
            else:
                most = tried
        b, stop = middle + at - a, min(end, last)
        while (at < stop) & (a < middle) & (b < last):
            x, y = runs[unsigned(a)], runs[unsigned(b)]
            to[unsigned(at)] = min(x, y)
            a, b, at = a + int(x <= y), b + int(x > y), at + 1
        rest = (a if a < middle else b) - at
        while at < stop:
            to[unsigned(at)] = runs[unsigned(at + rest)]
            at += 1
