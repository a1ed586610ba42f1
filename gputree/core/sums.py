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

from gputree.core.primitives import AGREEMENT, MANY_TARGETS, MODE, multiply, nearest, unsigned

COUNT, WEIGHT, SQUARES, SUMS = range(4)

# A frame's columns. Weights are scaled twice by WEIGHT_ROOT, since one factor could overflow.
WEIGHT_ROOT, SCALE, CENTRES = range(3)

N_BINS = 256


class Batch(NamedTuple):
    """What the stages read. A node owns a range of *slots*, and each slot holds a row."""

    columns: np.ndarray  # as `keys` describes them
    bins: np.ndarray  # uint8 (rows, features and padding); bin 0 holds the missing values
    cuts: np.ndarray  # int64 (features, N_BINS): bin b holds cuts[b - 1] < key <= cuts[b]
    mixed: np.ndarray  # uint8 (features, N_BINS): 0 if every key in the bin equals its cut
    y: np.ndarray  # float64 (rows, targets)
    w: np.ndarray  # float64 (rows,), or empty if all weights are 1
    rows: np.ndarray  # int32 (slots,)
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


def row_sum(batch: Batch, frame: np.ndarray, slot: int, weight: int, target: int) -> int:
    if MODE == AGREEMENT:
        return weight * (1 - 2 * int(batch.branch[unsigned(slot)]))
    y = batch.y[unsigned(batch.rows[unsigned(slot)]), unsigned(target)]
    return nearest(weight * ((y - frame[unsigned(CENTRES + target)]) * frame[SCALE]))


def row_squares(batch: Batch, frame: np.ndarray, slot: int, weight: int) -> int:
    if MODE == AGREEMENT:
        return 1 - int(batch.branch[unsigned(slot)])
    squares = 0.0
    for target in range(n_targets(batch)):
        s = float(row_sum(batch, frame, slot, weight, target))
        squares += multiply(s, s)
    return nearest(squares / weight)


def add_row(sums: np.ndarray, batch: Batch, frame: np.ndarray, slot: int, squares: bool) -> None:
    """Add a row that takes part. SQUARES is the costly word, and can be left out."""
    weight = row_weight(batch, frame, batch.rows[unsigned(slot)])
    sums[COUNT] += 1
    sums[WEIGHT] += weight
    if squares:
        sums[SQUARES] += row_squares(batch, frame, slot, weight)
    for target in range(n_targets(batch)):
        sums[unsigned(SUMS + target)] += row_sum(batch, frame, slot, weight, target)


def clear(sums: np.ndarray, words: int) -> None:
    for word in range(words):
        sums[unsigned(word)] = 0


def copy(to: np.ndarray, sums: np.ndarray, words: int) -> None:
    for word in range(words):
        to[unsigned(word)] = sums[unsigned(word)]


def add(to: np.ndarray, sums: np.ndarray, sign: int, words: int) -> None:
    for word in range(words):
        to[unsigned(word)] += sign * sums[unsigned(word)]
