"""Moving thresholds to where two formulas fit best, by zooming in on a histogram of losses."""

import numpy as np

from gputree.core.gains import PICK
from gputree.core.keys import HIGHEST, LOWEST, values_of
from gputree.core.splits import Splits, no_levels
from gputree.core.sums import N_BINS
from gputree.engine.nodes import Nodes
from gputree.engine.search import Picks
from gputree.engine.thresholds import splits_of
from gputree.engine.tiles import tile
from gputree.linear.stages.design import Design
from gputree.linear.stages.thresholds import COUNT, FIRST_KEY, LAST_KEY, LOSS, WINDOW, fill_slices

# Each pass after the first narrows the window about 128 times.
MAX_PASSES = 4


def moved_thresholds(
    nodes: Nodes,
    design: Design,
    splits: Splits,
    changes: np.ndarray,
    sse: np.ndarray,
    least: int,
) -> Splits:
    table = splits.table
    node, feature = table["node"].astype(np.int64), table["feature"].astype(np.int64)
    windows = np.zeros(len(table), WINDOW)
    windows["feature"], windows["threshold"] = feature, table["threshold"]
    windows["first_key"], windows["last_key"] = LOWEST, HIGHEST
    windows["limit"] = 2.0**61 / nodes.sizes[node]
    windows["scale"] = windows["limit"] / np.maximum(sse, 1e-280)

    # For each split: COUNT and LOSS before its window, and the best cut so far.
    before, finds = np.zeros((len(table), 2), np.int64), np.zeros(len(table), PICK)
    loss, active = np.zeros(len(table), np.int64), np.arange(len(table))
    for step in range(MAX_PASSES):
        slices = _slices(nodes, design, node[active], windows[active], changes[active])
        if not step:
            loss[:] = present_loss = slices[:, 0, LOSS]
        slices, row = slices[:, 1:], np.arange(len(active))
        upto = before[active, None] + slices[..., :FIRST_KEY].cumsum(axis=1)
        count = upto[..., COUNT]
        allowed = (slices[..., COUNT] > 0) & (count < count[:, -1:]) & (count >= least)
        allowed &= table["count"][active, None] - count >= least
        best = np.where(allowed, upto[..., LOSS], HIGHEST).argmin(axis=1)
        below, above = slices[row, best], slices[row, (count > count[row, best, None]).argmax(1)]

        found = allowed[row, best]
        at, below, above, upto = active[found], below[found], above[found], upto[row, best][found]
        finds["cut"][at], finds["after"][at] = below[:, LAST_KEY], above[:, FIRST_KEY]
        loss[at], before[at] = upto[:, LOSS], upto - below[:, :FIRST_KEY]
        windows["first_key"][at], windows["last_key"][at] = below[:, FIRST_KEY], above[:, LAST_KEY]
        mixed = (below[:, FIRST_KEY] < below[:, LAST_KEY]) | (
            above[:, FIRST_KEY] < above[:, LAST_KEY]
        )
        active = _zoom(windows, at[mixed], nodes.table.storage)
        if not len(active):
            break

    at = np.flatnonzero(loss < present_loss)
    finds["node"], finds["feature"], finds["missing"] = node, feature, table["missing"]
    moved = splits_of(nodes, Picks(finds[at], no_levels()))
    moved.table["default"] = table["default"][at]
    moved.table["gain"] = ((present_loss - loss) / windows["scale"])[at]
    return moved


def _slices(
    nodes: Nodes, design: Design, which: np.ndarray, windows: np.ndarray, changes: np.ndarray
) -> np.ndarray:
    slices = np.tile([0, 0, HIGHEST, LOWEST], (len(which), N_BINS, 1))
    tiles = tile(nodes.spans[which], nodes.device.sizes.team_rows).table
    work = nodes.sizes[which].sum() * (4 + design.n_axes * (windows["density"][0] == 0))
    nodes.launch(fill_slices, len(tiles), design, windows, changes, tiles, slices, work=work)
    return slices


@np.errstate(all="ignore")
def _zoom(windows: np.ndarray, which: np.ndarray, storage: np.ndarray) -> np.ndarray:
    """Slice these windows evenly, and return those for which that can be done."""
    for window in (windows[at] for at in which):
        keys = np.array([window["first_key"], window["last_key"]])
        low, high = values_of(keys, storage[window["feature"]]).astype(float)
        window["low"], window["density"] = low, (N_BINS - 1) / (high - low)
    density = windows["density"][which]
    return which[(density > 0) & (density < np.inf)]
