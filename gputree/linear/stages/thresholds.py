"""Weighing one child's formula against the other's, along a split's feature."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import column_of, read_key, read_value
from gputree.core.primitives import Worker, nearest, team_add, team_max, team_min, unsigned
from gputree.core.stages.tiles import BEGIN, END, OWNER
from gputree.core.sums import N_BINS, Batch
from gputree.linear.stages.design import Design, value_at, weight_of

# The words of a slice. A row's LOSS is its squared error on the left less that on the right.
COUNT, LOSS, FIRST_KEY, LAST_KEY = range(4)

WINDOW = np.dtype(
    [
        ("feature", "i8"),
        ("threshold", "f8"),
        ("first_key", "i8"),  # only rows from this key to the last take part
        ("last_key", "i8"),
        ("low", "f8"),  # a value's slice is 1 + (value - low) * density, or its bin if density is 0
        ("density", "f8"),
        ("scale", "f8"),  # of the fixed-point losses
        ("limit", "f8"),  # the most that a row may add
    ]
)


@stage("slices", team=True)
def fill_slices(
    item: int,
    worker: Worker,
    batch: Batch,
    design: Design,
    windows: np.ndarray,
    changes: np.ndarray,
    tiles: np.ndarray,
    slices: np.ndarray,
) -> None:
    """An item is a tile of a window's node. slices: (windows, N_BINS, 4), all empty at first.

    Slice 0 takes only LOSS, of the rows below the present threshold.
    """
    at = tiles[item, OWNER]
    window, left, right = windows[at], changes[at, 0], changes[at, 1]
    column, present_loss = column_of(batch.columns, window["feature"]), 0
    for slot in range(tiles[item, BEGIN] + worker.lane, tiles[item, END], worker.lanes):
        row = batch.rows[unsigned(slot)]
        key, present = read_key(column, row)
        if not (present and window["first_key"] <= key <= window["last_key"]):
            continue
        own, x = design.values[unsigned(row)], read_value(column, row)[0]
        residual = np.float64(own[design.n_axes + 1])
        a, b = residual - value_at(left, own), residual - value_at(right, own)
        scaled = weight_of(batch, design.units, row) * (a * a - b * b) * window["scale"]
        loss = nearest(min(max(scaled, -window["limit"]), window["limit"]))
        present_loss += loss if x < window["threshold"] else 0
        number = int(batch.bins[batch.bin_rows[unsigned(slot)], window["feature"]])
        if window["density"]:
            number = min(1 + int((x - window["low"]) * window["density"]), N_BINS - 1)
        sums = slices[at, number]
        team_add(sums, COUNT, 1)
        team_add(sums, LOSS, loss)
        team_min(sums, FIRST_KEY, key)
        team_max(sums, LAST_KEY, key)
    team_add(slices[at, 0], LOSS, present_loss)
