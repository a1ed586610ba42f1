"""From the cuts that a search picked to splits with thresholds."""

import numpy as np

from gputree.backends import on_host
from gputree.core.keys import FLOAT64, HIGHEST, LOWEST, value_of
from gputree.core.primitives import AGREEMENT, ONE_TARGET
from gputree.core.splits import LEVELS, PRESENCE, SPLIT, Splits
from gputree.core.stages.partition import find_neighbours
from gputree.engine.nodes import Nodes
from gputree.engine.search import Picks


def splits_of(nodes: Nodes, picks: Picks) -> Splits:
    """The picks as splits, of which only what routes a row is filled in, less the default."""
    table, known = picks.table, nodes.table
    ordered = known.n_levels[table["feature"]] == 0
    _complete(nodes, table, ordered & (table["cut"] == table["after"]))
    if nodes.mode == AGREEMENT:
        # As in rpart, a surrogate's threshold also heeds rows that the primary cannot decide.
        partial = table["count"] < nodes.sizes[table["node"]]
        _complete(nodes._replace(mode=ONE_TARGET), table, ordered & partial)
    splits = np.zeros(len(table), SPLIT)
    _write_splits(table, known.storage, known.n_levels, nodes.batch.multiway, splits)
    return Splits(splits, picks.levels)


def _complete(nodes: Nodes, picks: np.ndarray, chosen: np.ndarray) -> None:
    """Set these picks' keys to those on either side of the cut; both the same if none follows."""
    at = chosen.nonzero()[0]
    if not len(at):
        return
    tiles, counts, n_rows = nodes.tiles(picks["node"][at])
    found = np.empty((len(tiles), 3), np.int64)
    found[:] = LOWEST, HIGHEST, 0
    # Only whether a row takes part matters here, so one compiled stage serves the other modes.
    nodes = nodes._replace(mode=AGREEMENT if nodes.mode == AGREEMENT else ONE_TARGET, words=4)
    arguments = picks["feature"][at], picks["cut"][at], tiles, found
    nodes.launch(find_neighbours, len(tiles), *arguments, work=2 * n_rows)
    low, any_after = nodes.by_node(np.maximum, found[:, ::2], counts).T
    picks["cut"][at] = low
    picks["after"][at] = np.where(any_after, nodes.by_node(np.minimum, found[:, 1], counts), low)


@on_host
def _write_splits(
    picks: np.ndarray, storage: np.ndarray, n_levels: np.ndarray, multiway: int, splits: np.ndarray
) -> None:
    for at in range(len(picks)):
        pick, split = picks[at], splits[at]
        split["node"], split["feature"], split["n_branches"] = pick["node"], pick["feature"], 2
        split["missing"], split["threshold"] = pick["missing"], np.nan
        if n_levels[pick["feature"]]:
            split["kind"], split["level_start"] = LEVELS, pick["cut"]
            split["level_count"] = pick["after"]
            if multiway:
                split["n_branches"] = max(pick["after"], pick["missing"] + 1)
        elif pick["cut"] == pick["after"]:
            split["kind"] = PRESENCE
        else:
            _write_threshold(split, pick["cut"], pick["after"], storage[pick["feature"]])


def _write_threshold(split: np.void, low_key: int, high_key: int, storage: int) -> None:
    """By the rules of `core.thresholds`."""
    low, split["low_residual"] = value_of(low_key, storage)
    high, split["high_residual"] = value_of(high_key, storage)
    middle = (low + high) / 2 if abs(low + high) < np.inf else low / 2 + high / 2
    split["low"], split["high"] = low, high
    split["threshold"] = (middle if low < middle <= high else high) + 0.0
    if storage > FLOAT64 and max(abs(low), abs(high)) >= 2.0**52:
        key = (low_key >> 1) + (high_key >> 1) + ((low_key | high_key) & 1)
        split["threshold"], split["residual"] = value_of(key, storage)
