"""Which branch a row takes. Fitting and prediction both ask here."""

from typing import NamedTuple

import numpy as np

from gputree.core.keys import column_of, read_value
from gputree.core.primitives import unsigned
from gputree.core.ranges import rows_in_ranges
from gputree.core.splits import (
    COMPETITOR,
    LEVELS,
    PRESENCE,
    PRIMARY,
    RANK,
    THRESHOLD,
    UNDECIDED,
    Splits,
)

# A node, packed so that a plain comparison needs nothing else.
FORK = np.dtype(
    [
        ("threshold", "f8"),  # NaN if the primary split is not a plain threshold
        ("feature", "i4"),
        ("first_child", "i4"),  # negative for a leaf
        ("first_split", "i4"),
        ("n_tests", "i4"),  # the primary and its surrogates
    ],
    align=True,
)

# A split with fewer than one in this many of the levels is searched rather than looked up.
MAX_SPARSENESS = 32


class Routes(NamedTuple):
    forks: np.ndarray
    splits: np.ndarray
    levels: np.ndarray
    lookups: np.ndarray  # int64 (splits + 1,): split i has `direct[lookups[i] : lookups[i + 1]]`
    direct: np.ndarray  # int32: the branch of each level from 0, if that takes little room


def routes_of(splits: Splits, first_child: np.ndarray) -> Routes:
    table = splits.table
    at = np.flatnonzero(table["role"] == PRIMARY)
    nodes = table["node"][at]
    forks = np.zeros(len(first_child), FORK)
    forks["first_child"] = first_child
    plain = table["kind"][at] == THRESHOLD
    forks["threshold"][nodes] = np.where(plain, table["threshold"][at], np.nan)
    forks["feature"][nodes] = table["feature"][at]
    forks["first_split"][nodes] = at
    forks["n_tests"] = np.bincount(table["node"][table["role"] != COMPETITOR], minlength=len(forks))
    return Routes(forks, table, splits.levels, *direct_lookups(splits))


def direct_lookups(splits: Splits, wanted: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The last two fields of `Routes`."""
    lookups = np.zeros(len(splits) + 1, np.int64)
    if not (wanted and len(splits.levels)):
        return lookups, np.empty(0, np.int32)
    starts, counts = splits.table["level_start"], splits.table["level_count"]
    sizes = splits.levels[:, 0].take(starts + counts - 1, mode="clip") + 1
    counts = counts * (sizes <= MAX_SPARSENESS * counts)
    lookups[1:] = (sizes * (counts > 0)).cumsum()
    direct = np.full(lookups[-1], UNDECIDED, np.int32)
    levels = rows_in_ranges(splits.levels, starts, counts)
    direct[lookups[:-1].repeat(counts) + levels[:, 0]] = levels[:, 1]
    return lookups, direct


def branch_of_level(routes: Routes, index: int, level: int) -> int:
    start, end = routes.lookups[unsigned(index)], routes.lookups[unsigned(index + 1)]
    if start < end:
        return routes.direct[unsigned(start + level)] if 0 <= level < end - start else UNDECIDED
    split, levels = routes.splits[unsigned(index)], routes.levels
    start, count = split["level_start"], split["level_count"]
    while count > 1:
        half = count >> 1
        start += half if levels[unsigned(start + half), 0] <= level else 0
        count -= half
    return levels[unsigned(start), 1] if levels[unsigned(start), 0] == level else UNDECIDED


def decide(routes: Routes, index: int, columns: np.ndarray, row: int) -> int:
    split = routes.splits[unsigned(index)]
    x, residual = read_value(column_of(columns, split["feature"]), row)
    if x != x:
        return split["missing"]
    if split["kind"] == LEVELS:
        return branch_of_level(routes, index, int(x))
    if split["kind"] == PRESENCE:
        return 0
    if split["kind"] == RANK and x < 0:
        return UNDECIDED
    below = x < split["threshold"]
    if x == split["threshold"]:
        below = residual < split["residual"]
    return 1 if below == split["flipped"] else 0


def route(routes: Routes, fork: np.void, columns: np.ndarray, row: int) -> tuple[int, int]:
    """The row's branch, and which of the node's splits decided it (UNDECIDED if none did)."""
    for test in range(fork["n_tests"]):
        branch = decide(routes, fork["first_split"] + test, columns, row)
        if branch != UNDECIDED:
            return branch, test
    return routes.splits[fork["first_split"]]["default"], UNDECIDED


def child_of(routes: Routes, fork: np.void, columns: np.ndarray, row: int) -> int:
    x = read_value(column_of(columns, fork["feature"]), row)[0]
    # One test that almost always passes, so that the side itself costs no mispredicted branch.
    if abs(x - fork["threshold"]) > 0:
        return fork["first_child"] + (x > fork["threshold"])
    return fork["first_child"] + route(routes, fork, columns, row)[0]
