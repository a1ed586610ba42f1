"""A batch of nodes, and the fixed-point sums that describe any set of their rows.

Sums are int64, so the order of adding cannot change them, and one set can be taken from another.
Each node has a *frame*: a centre and scales that fit its rows into that range. With `r` a row's
scaled distance from the centre, the row adds

    COUNT 1,  WEIGHT W = max(1, rint(scaled weight)),  SUMS S = rint(W r),  SQUARES rint(|S|^2 / W)

where SUMS has a word per target. In a search for surrogates, a row that the primary split sends
left adds (1, W, 1, W), one sent right (1, W, 0, -W), and one it cannot decide nothing.
"""

from typing import NamedTuple

import numpy as np

from gputree.core.primitives import (
    AGREEMENT,
    MANY_TARGETS,
    MODE,
    SDR,
    multiply,
    nearest,
    prefetch_row,
    unsigned,
)

COUNT, WEIGHT, SQUARES, SUMS = range(4)

# A frame's columns. Weights are scaled twice by WEIGHT_ROOT, since one factor could overflow.
WEIGHT_ROOT, SCALE, CENTRES = range(3)

N_BINS = 256
# Rows in a feature's sheet. With a power of two, one bin of every feature would fall in the same
# set of a CPU's cache, and a table with many missing values would take six times as long.
SHEET_ROWS = N_BINS + 2


class Batch(NamedTuple):
    """What the stages read. A node owns a range of *slots*, and each slot holds a row."""

    columns: np.ndarray  # as `keys` describes them
    bins: np.ndarray  # uint8 (rows, features and padding); bin 0 holds the missing values
    cuts: np.ndarray  # int64 (features, N_BINS): bin b holds cuts[b - 1] < key <= cuts[b]
    mixed: np.ndarray  # uint8 (features, N_BINS): 0 if every key in the bin equals its cut
    n_bins: np.ndarray  # int64 (features,): later bins are unused, and hold anything in a sheet
    y: np.ndarray  # float64 (rows, targets)
    w: np.ndarray  # float64 (rows,), or empty if all weights are 1
    rows: np.ndarray  # int32 (slots,)
    bin_rows: np.ndarray  # int32 (slots,): where in `bins` each one is; usually `rows` itself
    branch: np.ndarray  # int32 (slots,), in a search for surrogates: the primary split's choice
    frames: np.ndarray  # float64 (nodes, 2 + targets)
    totals: np.ndarray  # int64 (nodes, words): each node's sums
    min_leaf: int = 1
    learn_missing: int = 0
    multiway: int = 0
    exact: int = 1


def n_targets(batch: Batch) -> int:
    return batch.y.shape[1] if MODE == MANY_TARGETS else 1


def n_words(batch: Batch) -> int:
    return SUMS + n_targets(batch)


def takes_part(batch: Batch, slot: int) -> bool:
    return batch.branch[unsigned(slot)] >= 0 if MODE == AGREEMENT else True


def row_weight(batch: Batch, frame: np.ndarray, row: int) -> int:
    weight = batch.w[unsigned(row)] if len(batch.w) else 1.0
    return max(1, nearest(weight * frame[WEIGHT_ROOT] * frame[WEIGHT_ROOT]))


def scaled(y: np.ndarray, frame: np.ndarray, weight: int, target: int) -> int:
    return nearest(
        weight * ((y[unsigned(target)] - frame[unsigned(CENTRES + target)]) * frame[SCALE])
    )


def row_sum(batch: Batch, frame: np.ndarray, slot: int, weight: int, target: int) -> int:
    if MODE == AGREEMENT:
        return weight * (1 - 2 * int(batch.branch[unsigned(slot)]))
    return scaled(batch.y[unsigned(batch.rows[unsigned(slot)])], frame, weight, target)


def row_squares(batch: Batch, frame: np.ndarray, slot: int, weight: int) -> int:
    if MODE == AGREEMENT:
        return 1 - int(batch.branch[unsigned(slot)])
    squares = 0.0
    for target in range(n_targets(batch)):
        s = float(row_sum(batch, frame, slot, weight, target))
        squares += multiply(s, s)
    return nearest(squares / weight)


def set_row(sums: np.ndarray, batch: Batch, frame: np.ndarray, slot: int) -> None:
    """Overwrite `sums` with those of one row that takes part."""
    row = unsigned(batch.rows[unsigned(slot)])
    weight = row_weight(batch, frame, row)
    sums[COUNT], sums[WEIGHT] = 1, weight
    if MODE != MANY_TARGETS:
        sums[SQUARES] = row_squares(batch, frame, slot, weight)
        sums[SUMS] = row_sum(batch, frame, slot, weight, 0)
        return
    # The same numbers, in one loop that can be vectorised and one that must keep its order.
    y, squares = batch.y[row], 0.0
    for target in range(len(y)):
        sums[unsigned(SUMS + target)] = scaled(y, frame, weight, target)
    for target in range(len(y)):
        s = float(sums[unsigned(SUMS + target)])
        squares += multiply(s, s)
    sums[SQUARES] = nearest(squares / weight)


def add_row(sums: np.ndarray, batch: Batch, frame: np.ndarray, slot: int) -> None:
    """Add what a gain needs of a row that takes part: only SDR needs SQUARES."""
    row = unsigned(batch.rows[unsigned(slot)])
    weight, y = row_weight(batch, frame, row), batch.y[row]
    sums[COUNT] += 1
    sums[WEIGHT] += weight
    if MODE == SDR:
        sums[SQUARES] += row_squares(batch, frame, slot, weight)
    if MODE == AGREEMENT:
        sums[SUMS] += row_sum(batch, frame, slot, weight, 0)
    else:
        for target in range(n_targets(batch)):
            sums[unsigned(SUMS + target)] += scaled(y, frame, weight, target)


def prefetch_targets(batch: Batch, row: int) -> None:
    if MODE != AGREEMENT:
        for target in range(0, n_targets(batch), 8):
            prefetch_row(batch.y[:, target], row)
    if len(batch.w):
        prefetch_row(batch.w, row)


def clear(sums: np.ndarray, words: int) -> None:
    for word in range(words):
        sums[unsigned(word)] = 0
