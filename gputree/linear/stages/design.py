"""Passes over a table before a fit, and over the rows of each depth."""

from typing import NamedTuple

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import HIGHEST, LOWEST, column_of, float_key, read_value
from gputree.core.primitives import Worker, prefetch_row, team_max, team_min, unsigned
from gputree.core.stages.tiles import AHEAD, BEGIN, END, OWNER
from gputree.core.sums import Batch
from gputree.linear.protocol import Units
from gputree.linear.stages.terms import BLOCK

N_ERROR_SUMS = 9


class Design(NamedTuple):
    values: np.ndarray  # float32 (rows, n_axes + 2), padded with anything to a multiple of 4
    n_axes: int
    units: Units


def weight_of(batch: Batch, units: Units, row: int) -> float:
    return batch.w[unsigned(row)] * units.weight_scale if len(batch.w) else 1.0


def target_of(batch: Batch, units: Units, row: int) -> float:
    return (batch.y[unsigned(row), 0] - units.centre) * units.scale


def prefetch_design(design: Design, row: int) -> None:
    for k in range(0, design.values.shape[1] + 15, 16):
        prefetch_row(design.values[unsigned(row)], min(k, design.values.shape[1] - 1))


def value_at(formula: np.ndarray, coordinates: np.ndarray) -> float:
    n_axes, even, odd = len(formula) - 1, 0.0, 0.0
    for k in range(0, n_axes - 1, 2):
        even += formula[unsigned(k)] * coordinates[unsigned(k)]
        odd += formula[unsigned(k + 1)] * coordinates[unsigned(k + 1)]
    if n_axes & 1:
        even += formula[n_axes - 1] * coordinates[n_axes - 1]
    return even + odd + formula[n_axes]


@stage("sample")
def read_rows(
    item: int, worker: Worker, batch: Batch, rows: np.ndarray, sample: np.ndarray
) -> None:
    """An item is one of the rows. sample: (features + 2, rows), ending in target and weight."""
    row, n_features = rows[item], len(batch.columns)
    for feature in range(n_features):
        sample[feature, item] = read_value(column_of(batch.columns, feature), row)[0]
    sample[n_features, item] = batch.y[row, 0]
    sample[n_features + 1, item] = batch.w[row] if len(batch.w) else 1.0


@stage("lowest", "highest", team=True)
def find_finite_extremes(
    item: int,
    worker: Worker,
    batch: Batch,
    tiles: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
) -> None:
    """An item is a tile. Widen its row of both (tiles, features) arrays of keys."""
    for feature in range(len(batch.columns)):
        column, low, high = column_of(batch.columns, feature), np.inf, -np.inf
        for slot in range(tiles[item, BEGIN] + worker.lane, tiles[item, END], worker.lanes):
            x = read_value(column, batch.rows[unsigned(slot)])[0]
            if abs(x) < np.inf:
                low, high = min(low, x), max(high, x)
        team_min(lowest[item], feature, float_key(low))
        team_max(highest[item], feature, float_key(high))


@stage("design", "extremes", team=True)
def write_residuals(
    item: int,
    worker: Worker,
    batch: Batch,
    design: Design,
    formulas: np.ndarray,
    tiles: np.ndarray,
    extremes: np.ndarray,
) -> None:
    """An item is a tile of a node. Also widen `extremes[item]` to the keys of its targets."""
    formula, end = formulas[tiles[item, OWNER]], tiles[item, END]
    low, high = HIGHEST, LOWEST
    for slot in range(tiles[item, BEGIN] + worker.lane, end, worker.lanes):
        prefetch_design(design, batch.rows[unsigned(min(slot + AHEAD, end - 1))])
        row = batch.rows[unsigned(slot)]
        own, key = design.values[unsigned(row)], float_key(batch.y[unsigned(row), 0])
        residual = target_of(batch, design.units, row) - value_at(formula, own)
        own[unsigned(design.n_axes)], own[unsigned(design.n_axes + 1)] = 1.0, residual
        low, high = min(low, key), max(high, key)
    team_min(extremes[item], 0, low)
    team_max(extremes[item], 1, high)


@stage("values", "total", team=True)
def reflect_targets(
    item: int, worker: Worker, y: np.ndarray, values: np.ndarray, total: np.ndarray
) -> None:
    """An item is BLOCK rows. Add a member's values to `total`, and make them the next targets."""
    for row in range(item * BLOCK + worker.lane, min(len(total), (item + 1) * BLOCK), worker.lanes):
        total[row] += values[row]
        values[row] = y[row, 0] + (y[row, 0] - values[row])


@stage("sums")
def sum_fit(
    item: int,
    worker: Worker,
    batch: Batch,
    units: Units,
    fitted: np.ndarray,
    tiles: np.ndarray,
    sums: np.ndarray,
) -> None:
    """An item is a tile of the root, whose rows are in order. Add to the zeroed `sums[item]`."""
    own = sums[item]
    for slot in range(tiles[item, BEGIN], tiles[item, END]):
        row = batch.rows[unsigned(slot)]
        w, y = weight_of(batch, units, row), target_of(batch, units, row)
        f = (fitted[unsigned(row)] - units.centre) * units.scale
        values = (1.0, y, f, y * y, f * f, y * f, (y - f) * (y - f), abs(y - f), abs(y))
        for k in range(N_ERROR_SUMS):
            own[k] += w * values[k]
