"""One node's candidate splits. Every row takes part, and every distinct value is a cut."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gputree.core.inputs import comparable, present_in
from gputree.core.splits import LEVELS, PRESENCE, SPLIT, Splits
from gputree.core.thresholds import midpoints, with_residuals
from gputree.linear.protocol import SHRINK, SLOPE_SHRINK


class Scored(NamedTuple):
    """A node's rows under one score."""

    w: np.ndarray  # averaging 1
    centred: np.ndarray  # (rows, quantities), each with a weighted mean of 0
    least: float  # the fewest rows on a side


def threshold_split(values: np.ndarray, goes_left: np.ndarray) -> Splits:
    """The split of a column that sends these of its present values left."""
    table, present, x = np.zeros(1, SPLIT), present_in(values), comparable(values)
    table["n_branches"], table["threshold"] = 2, np.nan
    if goes_left[present].all():
        table["kind"] = PRESENCE
        return Splits(table)
    x = x.astype(float if x.dtype.kind == "f" else np.uint64 if x.dtype == "u8" else np.int64)
    low, high = x[present & goes_left].max()[None], x[present & ~goes_left].min()[None]
    table["threshold"], table["residual"] = midpoints(low, high)
    table["low"], table["low_residual"] = with_residuals(low)
    table["high"], table["high_residual"] = with_residuals(high)
    return Splits(table)


def ascending(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The present rows in order of value, and which of them is the last with its value."""
    rows = np.flatnonzero(present_in(values))
    rows = rows[comparable(values)[rows].argsort(kind="stable")]
    return rows, np.append(values[rows][1:] != values[rows][:-1], True)[: len(rows)]


def best_cut(
    values: np.ndarray, n_levels: int, x: np.ndarray | None, scored: Scored
) -> tuple[float, Splits]:
    """A feature's best gain and split. `x` holds its coordinates if slopes count."""
    best, goes_left = 0.0, np.zeros(len(values), bool)
    for order, is_cut in _by_level(values, n_levels, scored) if n_levels else _by_value(values):
        gains = _gains(order, x, scored) * is_cut[:-1]
        if gains.max() > best:
            best, goes_left = gains.max(), np.argsort(order) <= gains.argmax()
    if not best:
        return 0.0, Splits()
    present, default = present_in(values), int(scored.w[goes_left].sum() < len(values) / 2)
    if n_levels:
        branches = np.full(n_levels, default)
        branches[values[present].astype(int)] = ~goes_left[present]
        levels = np.column_stack([np.arange(n_levels), branches]).astype(np.int32)
        split = Splits(np.zeros(1, SPLIT), levels)
        split.table["kind"], split.table["level_count"] = LEVELS, n_levels
        split.table["n_branches"], split.table["threshold"] = 2, np.nan
    else:
        split = threshold_split(values, goes_left)
    split.table["missing"] = default if present.all() else not goes_left[~present][0]
    split.table["default"] = default
    return best, split


def _by_value(values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Orders of the rows, and after which rows to cut: missing ones first, then last."""
    (rows, is_cut), missing = ascending(values), np.flatnonzero(~present_in(values))
    never = np.zeros(len(missing), bool)
    yield np.append(missing, rows), np.append(never, is_cut)
    yield np.append(rows, missing), np.append(is_cut, never)


def _by_level(
    values: np.ndarray, n_levels: int, scored: Scored
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    code = np.nan_to_num(values + 1).astype(int)
    weights = np.bincount(code, scored.w, n_levels + 1) + SHRINK
    sums = np.array([np.bincount(code, scored.w * each, n_levels + 1) for each in scored.centred.T])
    means = sums[(sums**2 / weights).sum(axis=1).argmax()] / weights
    order = np.lexsort((code, means[code]))
    yield order, np.append(np.diff(code[order]) != 0, True)


def _gains(order: np.ndarray, x: np.ndarray | None, scored: Scored) -> np.ndarray:
    """The gain of cutting after each row but the last."""
    w, centred, n = scored.w[order], scored.centred[order], len(order)
    on_left = w.cumsum()[:-1]
    squares = ((w[:, None] * centred).cumsum(axis=0)[:-1] ** 2).sum(axis=1)
    gains = squares * (1 / (on_left + SHRINK) + 1 / (n - on_left + SHRINK))
    if x is not None and np.ptp(x):
        x, r = x[order] - np.average(x, weights=scored.w), centred[:, 0]
        variance = np.average(x**2, weights=w)
        gains += _slope_gains(w, x, r, SLOPE_SHRINK * variance)[:-1]
        gains += _slope_gains(w[::-1], x[::-1], r[::-1], SLOPE_SHRINK * variance)[-2::-1]
        gains -= _slope_gains(w, x, r, SHRINK * variance)[-1]
    n_left = np.arange(1, n)
    return np.where(np.minimum(n_left, n - n_left) >= scored.least, gains, 0.0)


def _slope_gains(w: np.ndarray, x: np.ndarray, r: np.ndarray, ridge: float) -> np.ndarray:
    """What a shrunken slope in x removes from the SSE of the rows up to each one."""
    weight, sum_x, sum_r, sum_xx, sum_xr = (w * [x**0, x, r, x * x, x * r]).cumsum(axis=1)
    mean = sum_x / np.maximum(weight, 1e-300)
    return (sum_xr - mean * sum_r) ** 2 / np.maximum(sum_xx - mean * sum_x + ridge, 1e-300)
