"""Proposing splits from histograms of a sample of each node's rows.

A *sheet* is one feature's histogram in one node, int64 (bins, words), in fixed point so that the
order of rows cannot matter. Its words are COUNT, WEIGHT, TARGET, RESIDUAL, and, when looking for
interactions, the residual times each chosen axis, padded with zeros to a multiple of four.
"""

from typing import NamedTuple

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import float_key
from gputree.core.primitives import Worker, add, nearest, prefetch_row, team_add_sums, unsigned
from gputree.core.stages.tiles import AHEAD, BEGIN, END, OWNER
from gputree.core.sums import N_BINS, Batch, clear
from gputree.linear.protocol import KINK, MEAN, SHRINK, SLOPE_SHRINK
from gputree.linear.stages.design import Design, prefetch_design, target_of, weight_of
from gputree.linear.stages.heap import heap_sort

COUNT, WEIGHT, TARGET, RESIDUAL, PRODUCTS = range(5)

# A node's weight becomes this. Every quantity is scaled to a root mean square of at most 1, so
# no sum exceeds it by more than rounding.
ONE = 2.0**50
HASH_RANGE = 1 << 31

NODE = np.dtype(
    [
        ("sampled", "i8"),  # a row takes part if its hash is below this
        ("least", "f8"),  # the least share of rows on a side
        ("weight_scale", "f8"),
        ("target_centre", "f8"),
        ("target_scale", "f8"),
        ("residual_scale", "f8"),
    ]
)
CUT = np.dtype([("gain", "f8"), ("bin", "i8"), ("missing", "i8"), ("default", "i8")])


class Chosen(NamedTuple):
    """As in `Wanted`."""

    axes: np.ndarray
    centre: np.ndarray
    scale: np.ndarray


class Features(NamedTuple):
    """One entry for each feature that has sheets."""

    feature: np.ndarray
    nominal: np.ndarray  # its place among the unordered categories, or -1
    x: np.ndarray  # (features, N_BINS): the coordinate of each bin's middle; 0 if it has none


def row_hash(row: int) -> np.int64:
    mixed = (np.int64(row) + 1) * 1_664_525_021 % HASH_RANGE
    return (mixed ^ mixed >> 15) * 1_103_515_245 % HASH_RANGE


@stage("sheets", team=True)
def fill_sheets(
    item: int,
    worker: Worker,
    batch: Batch,
    design: Design,
    nodes: np.ndarray,
    chosen: Chosen,
    features: np.ndarray,
    drawn: np.ndarray,
    n_groups: int,
    tiles: np.ndarray,
    sheets: np.ndarray,
) -> None:
    """An item is one group of features for one tile. sheets: zeroed (nodes, features, ...).

    drawn: (nodes, some), the places in `features` of those to fill; -1 pads the end.
    """
    tile, group, words, own = item // n_groups, item % n_groups, sheets.shape[3], worker.scratch
    at, end = tiles[tile, OWNER], tiles[tile, END]
    node, axes, centre, scale = nodes[at], chosen.axes[at], chosen.centre[at], chosen.scale[at]
    places, n_drawn = drawn[at], drawn.shape[1]
    while n_drawn and places[n_drawn - 1] < 0:
        n_drawn -= 1
    low, high = group * n_drawn // n_groups, (group + 1) * n_drawn // n_groups
    clear(own, words)
    for slot in range(tiles[tile, BEGIN] + worker.lane, end, worker.lanes):
        later = unsigned(min(slot + AHEAD, end - 1))
        row, ahead = batch.rows[unsigned(slot)], batch.rows[later]
        if row_hash(ahead) < node["sampled"]:
            prefetch_design(design, ahead)
            prefetch_row(batch.y, ahead)
            prefetch_row(batch.bins, batch.bin_rows[later])
        if row_hash(row) >= node["sampled"]:
            continue
        values, bins = (
            design.values[unsigned(row)],
            batch.bins[unsigned(batch.bin_rows[unsigned(slot)])],
        )
        w = weight_of(batch, design.units, row) * node["weight_scale"]
        y = (target_of(batch, design.units, row) - node["target_centre"]) * node["target_scale"]
        r = w * values[unsigned(design.n_axes + 1)] * node["residual_scale"]
        own[COUNT], own[WEIGHT] = 1, max(1, nearest(w))
        own[TARGET], own[RESIDUAL] = nearest(w * y), nearest(r)
        for k in range(min(words - PRODUCTS, len(axes))):
            u = unsigned(k)
            own[unsigned(PRODUCTS + k)] = nearest(
                r * (values[unsigned(axes[u])] - centre[u]) * scale[u]
            )
        for i in range(low, high):
            place = unsigned(places[unsigned(i)])
            sums = sheets[unsigned(at), place, bins[unsigned(features[place])]]
            team_add_sums(sums, own, 4)
            for word in range(PRODUCTS, words, 4):
                team_add_sums(sums[unsigned(word) :], own[unsigned(word) :], 4)


def scan_scratch(words: int) -> int:
    return 2 * N_BINS + 2 * words


def centred(sums: np.ndarray, total: np.ndarray, word: int, share: float) -> float:
    return sums[unsigned(word)] - share * total[unsigned(word)]


def order_levels(
    sheet: np.ndarray, total: np.ndarray, first: int, last: int, order: np.ndarray, keys: np.ndarray
) -> None:
    """Sort bins by their shrunken means, of whichever word from `first` to `last` varies most."""
    prior, most, by = SHRINK * total[WEIGHT] / total[COUNT], -1.0, first
    for word in range(first, last):
        between = 0.0
        for b in order:
            s = centred(sheet[b], total, word, sheet[b, WEIGHT] / total[WEIGHT])
            between += s * s / (sheet[b, WEIGHT] + prior)
        if between > most:
            most, by = between, word
    for b in order:
        s = centred(sheet[b], total, by, sheet[b, WEIGHT] / total[WEIGHT])
        keys[b] = float_key(s / (sheet[b, WEIGHT] + prior))
    heap_sort(order, len(order), keys)


def with_bin(moments: tuple, x: float, sums: np.ndarray) -> tuple:
    """The weighted sums of x, x^2 and x r, with a bin's added."""
    wx = x * sums[WEIGHT]
    return moments[0] + wx, moments[1] + wx * x, moments[2] + x * sums[RESIDUAL]


def slope_gain(moments: tuple, weight: float, residual: float, ridge: float) -> float:
    mean = moments[0] / weight
    products = moments[2] - mean * residual
    return products * products / (max(moments[1] - mean * moments[0], 0.0) + ridge)


@stage("cuts", "branches")
def scan_sheets(
    item: int,
    worker: Worker,
    nodes: np.ndarray,
    features: Features,
    first_score: int,
    sheets: np.ndarray,
    cuts: np.ndarray,
    branches: np.ndarray,
) -> None:
    """An item is one entry of the zeroed `cuts`, (nodes, scores, features).

    branches: zeroed (nodes, scores, categories, N_BINS); 1 + the branch of each bin with rows.
    Launch it for MANY_TARGETS, in which sums may have any number of words.
    """
    k, words = item % cuts.shape[2], sheets.shape[3]
    at, kind = item // cuts.shape[2] // cuts.shape[1], item // cuts.shape[2] % cuts.shape[1]
    sheet, cut, score, x = sheets[at, k], cuts[at, kind, k], first_score + kind, features.x[k]
    order, keys = worker.scratch[:N_BINS], worker.scratch[N_BINS : 2 * N_BINS]
    total, left = worker.scratch[2 * N_BINS :], worker.scratch[2 * N_BINS + words :]
    first, last = (TARGET, RESIDUAL) if score == MEAN else (RESIDUAL, words)
    nominal, n_bins, whole = features.nominal[k] >= 0, 0, (0.0, 0.0, 0.0)
    clear(total, words)
    for b in range(N_BINS):
        if sheet[unsigned(b), COUNT]:
            add(total, sheet[unsigned(b)], 1, words)
            whole = with_bin(whole, x[unsigned(b)], sheet[unsigned(b)])
            order[unsigned(n_bins)] = b
            n_bins += nominal or b > 0
    if not n_bins:
        return
    if nominal:
        order_levels(sheet, total, first, last, order[:n_bins], keys)

    weight = float(total[WEIGHT])
    per_row, least = weight / total[COUNT], nodes[at]["least"] * total[COUNT]
    variance = whole[1] / weight - (whole[0] / weight) ** 2
    slopes = score == KINK and variance > 1e-12 * whole[1] / weight
    ridge = SLOPE_SHRINK * per_row * variance
    unsplit = slope_gain(whole, weight, total[RESIDUAL], SHRINK * per_row * variance)
    best, position = 0.0, 0
    for way in range(2 if sheet[0, COUNT] and not nominal else 1):
        clear(left, words)
        if not (way or nominal):
            add(left, sheet[0], 1, words)
        moments = (0.0, 0.0, 0.0)
        for i in range(n_bins):
            sums = sheet[unsigned(order[unsigned(i)])]
            add(left, sums, 1, words)
            moments = with_bin(moments, x[unsigned(order[unsigned(i)])], sums)
            if min(left[COUNT], total[COUNT] - left[COUNT]) < least:
                continue
            on_left, on_right = float(left[WEIGHT]), float(total[WEIGHT] - left[WEIGHT])
            share, gain = on_left / weight, 0.0
            for word in range(first, last):
                s = centred(left, total, word, share)
                gain += s * s
            a, b = on_left + SHRINK * per_row, on_right + SHRINK * per_row
            gain *= (a + b) / (a * b)
            if slopes:
                rest = whole[0] - moments[0], whole[1] - moments[1], whole[2] - moments[2]
                gain += slope_gain(moments, on_left, left[RESIDUAL], ridge) - unsplit
                gain += slope_gain(rest, on_right, total[RESIDUAL] - left[RESIDUAL], ridge)
            if gain > best:
                best, position = gain, i
                cut["missing"], cut["default"] = way, on_right > on_left
    cut["gain"], cut["bin"] = best, order[position]
    if not sheet[0, COUNT]:
        cut["missing"] = cut["default"]
    if nominal:
        for i in range(n_bins):
            branches[at, kind, features.nominal[k], order[i]] = 1 if i <= position else 2
