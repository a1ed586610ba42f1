"""From the cuts that a search picked to splits with thresholds."""

from dataclasses import replace

import numpy as np

from gputree.core.keys import FLOAT64, HIGHEST, INT64, LOWEST, UINT64, values_of
from gputree.core.primitives import AGREEMENT, ONE_TARGET
from gputree.core.ranges import starts_of
from gputree.core.splits import LEVELS, PRESENCE, SPLIT, Splits
from gputree.core.stages.partition import find_neighbours
from gputree.core.thresholds import midpoints, with_residuals
from gputree.engine.nodes import Nodes
from gputree.engine.search import Picks


def splits_of(nodes: Nodes, picks: Picks) -> Splits:
    """The picks in the same order, with all but their roles and gains filled in."""
    finds, table = picks.finds, np.zeros(len(picks.node), SPLIT)
    table["node"], table["feature"], table["n_branches"] = picks.node, picks.feature, 2
    table["missing"], table["threshold"] = finds["missing"], np.nan
    nominal = nodes.table.n_levels[picks.feature] > 0
    if nominal.any():
        table["kind"][nominal] = LEVELS
        table["level_count"] = finds["after"] * nominal
        table["level_start"] = starts_of(table["level_count"])
        if nodes.batch.multiway:
            table["n_branches"][nominal] = np.maximum(finds["after"], finds["missing"] + 1)[nominal]

    low, high = finds["cut"].copy(), finds["after"].copy()
    _complete(nodes, picks, np.flatnonzero(~nominal & (low == high)), low, high)
    if nodes.mode == AGREEMENT:
        # As in rpart, a surrogate's threshold also heeds rows that the primary cannot decide.
        partial = picks.finds["count"] < nodes.sizes[picks.node]
        every_row = replace(nodes, mode=ONE_TARGET)
        _complete(every_row, picks, np.flatnonzero(~nominal & partial), low, high)
    table["kind"][~nominal & (low == high)] = PRESENCE

    own = nodes.table.storage[picks.feature]
    family = np.where(own <= FLOAT64, FLOAT64, np.where(own == UINT64, UINT64, INT64))
    cut = ~nominal & (low != high)
    for kind in set(family[cut].tolist()):
        at = np.flatnonzero(cut & (family == kind))
        a, b = values_of(low[at], kind), values_of(high[at], kind)
        table["threshold"][at], table["residual"][at] = midpoints(a, b)
        table["low"][at], table["low_residual"][at] = with_residuals(a)
        table["high"][at], table["high_residual"][at] = with_residuals(b)
    return Splits(table, picks.levels)


def _complete(
    nodes: Nodes, picks: Picks, at: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    """Set these picks' keys to those on either side of `low`; both the same if none follows."""
    if not len(at):
        return
    tiles, counts, n_rows = nodes.tiles(picks.node[at])
    found = np.tile([LOWEST, HIGHEST, 0], (len(tiles), 1))
    # Only whether a row takes part matters here, so one compiled stage serves the other modes.
    nodes = replace(nodes, mode=AGREEMENT if nodes.mode == AGREEMENT else ONE_TARGET, words=4)
    nodes.launch(
        find_neighbours, len(tiles), picks.feature[at], low[at], tiles, found, work=2 * n_rows
    )
    low[at], any_after = nodes.by_node(np.maximum, found[:, ::2], counts).T
    high[at] = np.where(any_after, nodes.by_node(np.minimum, found[:, 1], counts), low[at])
