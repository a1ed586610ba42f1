"""Choosing each node's frame, so that its fixed-point sums neither overflow nor lose precision.

A child keeps its parent's frame for as long as that is precise enough, because only then is its
histogram the parent's less its sibling's. Everything here follows from integer sums and extremes,
so frames are the same on every device and for every order of rows.
"""

from typing import NamedTuple

import numpy as np

from gputree.core.gains import ROUNDING
from gputree.core.keys import FLOAT64, HIGHEST, LOWEST, values_of
from gputree.core.primitives import MANY_TARGETS
from gputree.core.protocol import NodeStats
from gputree.core.stages.frames import find_extremes, sum_each_target
from gputree.core.sums import CENTRES, COUNT, SCALE, SQUARES, SUMS, WEIGHT, WEIGHT_ROOT
from gputree.engine.nodes import Nodes

# A new frame aims total weight and squares at 2**FULL_BITS. It is worn out when weight or SSE
# falls below WORN. A first guess from a node's extremes is improved until both reach FRESH, or
# FRESH_FOR_LARGE in a node whose descendants will want histograms.
FULL_BITS = 61
WORN, FRESH, FRESH_FOR_LARGE = 2.0**51, 2.0**54, 2.0**58
LARGE_ROWS = 1024
MAX_IMPROVEMENTS = 4


class Framed(NamedTuple):
    frames: np.ndarray
    totals: np.ndarray
    renewed: np.ndarray  # which nodes did not keep the frame they were given
    stats: NodeStats


class Parents(NamedTuple):
    frames: np.ndarray
    totals: np.ndarray
    of_child: np.ndarray


class Extremes(NamedTuple):
    heaviest: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def take(self, which: np.ndarray) -> "Extremes":
        return Extremes(*(array[which] for array in self))


def fixed_sse(totals: np.ndarray) -> np.ndarray:
    squared_sums = (totals[:, SUMS:].astype(float) ** 2).sum(axis=1)
    return np.maximum(totals[:, SQUARES] - squared_sums / totals[:, WEIGHT], 0.0)


@np.errstate(over="ignore", invalid="ignore")
def settle(nodes: Nodes, parents: Parents | None) -> Framed:
    """Every node's frame and sums, starting from its parent's frame if it has one."""
    everyone = np.arange(len(nodes.spans))
    if parents is None:
        frames = np.empty((len(everyone), nodes.words - 1))
        totals = np.empty((len(everyone), nodes.words), np.int64)
        renewed = np.ones(len(everyone), bool)
    else:
        frames = parents.frames[parents.of_child]
        totals = _sums_of_children(nodes.updated(frames=frames), parents)
        renewed = _precision(totals) < WORN
    varies, which = np.ones(len(everyone), bool), np.flatnonzero(renewed)
    every_extreme = _extremes(nodes, everyone) if nodes.mode == MANY_TARGETS else None
    if len(which):
        extremes = every_extreme.take(which) if every_extreme else _extremes(nodes, which)
        varies[which] = (extremes.low < extremes.high).any(axis=1)
        _renew(nodes, which, extremes, varies, frames, totals)

    weight, root = totals[:, WEIGHT].astype(float), frames[:, WEIGHT_ROOT]
    if every_extreme:
        value = _means_of_each(nodes.updated(frames=frames), every_extreme, weight)
    else:
        value = frames[:, CENTRES:] + totals[:, SUMS:] / weight[:, None] / frames[:, [SCALE]]
    sse = in_real_units(fixed_sse(totals), frames)
    stats = NodeStats(totals[:, COUNT].copy(), weight / root / root, value, sse, varies)
    return Framed(frames, totals, renewed, stats)


def _sums_of_children(nodes: Nodes, parents: Parents) -> np.ndarray:
    """A child with most of its parent's rows has the parent's sums, less its siblings'."""
    parent = parents.of_child
    is_most = 2 * nodes.sizes > parents.totals[:, COUNT][parent]
    totals, summed = np.zeros((len(parent), nodes.words), np.int64), np.flatnonzero(~is_most)
    totals[summed] = nodes.sums(summed)
    firsts = parent.searchsorted(parent[is_most])
    if len(firsts):
        ends = parent.searchsorted(parent[is_most], side="right")
        # The running sum may wrap round, which taking differences undoes.
        running = np.vstack([totals[:1] * 0, totals.cumsum(axis=0)])
        totals[is_most] = parents.totals[parent[is_most]] - (running[ends] - running[firsts])
    return totals


def in_real_units(squares: np.ndarray, frames: np.ndarray) -> np.ndarray:
    bits = np.frexp(frames[:, :CENTRES])[1] - 1
    return np.ldexp(squares, -2 * (bits[:, WEIGHT_ROOT] + bits[:, SCALE]))


def _precision(totals: np.ndarray) -> np.ndarray:
    return np.minimum(totals[:, WEIGHT], fixed_sse(totals))


def _renew(
    nodes: Nodes,
    which: np.ndarray,
    extremes: Extremes,
    varies: np.ndarray,
    frames: np.ndarray,
    totals: np.ndarray,
) -> None:
    nodes = nodes.updated(frames=frames)
    frames[which] = _from_extremes(extremes, nodes.sizes[which])
    for step in range(MAX_IMPROVEMENTS + 1):
        sums = totals[which] = nodes.sums(which)
        goal = np.where(sums[:, COUNT] < LARGE_ROWS, FRESH, FRESH_FOR_LARGE)
        poor = np.where(varies[which], _precision(sums), sums[:, WEIGHT]) < goal
        if step == MAX_IMPROVEMENTS or not poor.any():
            return
        which, extremes = which[poor], extremes.take(poor)
        frames[which] = _from_sums(frames[which], sums[poor], extremes)


def _extremes(nodes: Nodes, which: np.ndarray) -> Extremes:
    tiles, counts, n_rows = nodes.tiles(which)
    shape = (len(tiles), nodes.words - 2)
    low, high = np.full(shape, HIGHEST), np.full(shape, LOWEST)
    nodes.launch(find_extremes, len(tiles), tiles, low, high, work=2 * n_rows)
    low = values_of(nodes.by_node(np.minimum, low, counts), FLOAT64)
    high = values_of(nodes.by_node(np.maximum, high, counts), FLOAT64)
    return Extremes(high[:, 0], low[:, 1:], high[:, 1:])


def _bits(x: np.ndarray) -> np.ndarray:
    """The least e with x < 2**e."""
    return np.frexp(x)[1]


def _power_of_two(exponent: np.ndarray) -> np.ndarray:
    return np.ldexp(1.0, np.minimum(exponent, 1020))


def _round_centres(centres: np.ndarray, spread: np.ndarray, extremes: Extremes) -> np.ndarray:
    """Centres with few bits, so that round targets give exact sums and exact means."""
    step = np.maximum(_bits(spread) - 3, _bits(centres) - 60)
    rounded = np.ldexp(np.rint(np.ldexp(centres, -step)), step)
    return np.minimum(np.maximum(rounded, extremes.low), extremes.high)


def _middles(extremes: Extremes) -> tuple[np.ndarray, np.ndarray]:
    """A centre for each target, and half the distance from it to the farthest value."""
    low, high = extremes.low / 2, extremes.high / 2
    centres = _round_centres(low + high, high - low, extremes)
    return centres, np.maximum(high - centres / 2, centres / 2 - low)


def _from_extremes(extremes: Extremes, sizes: np.ndarray) -> np.ndarray:
    centres, reach = _middles(extremes)
    largest = _bits(reach.max(axis=1))
    length = np.sqrt((np.ldexp(reach, -largest[:, None]) ** 2).sum(axis=1))
    frames = np.empty((len(sizes), CENTRES + centres.shape[1]))
    weight_bits = (
        FULL_BITS - _bits(sizes * np.frexp(extremes.heaviest)[0]) - _bits(extremes.heaviest)
    )
    frames[:, WEIGHT_ROOT] = _power_of_two(weight_bits // 2)
    frames[:, SCALE] = _power_of_two(-1 - largest - _bits(length))
    frames[:, CENTRES:] = centres
    return frames


def _from_sums(frames: np.ndarray, sums: np.ndarray, extremes: Extremes) -> np.ndarray:
    """A better frame. The SSE is overestimated by its rounding error, so nothing can overflow."""
    weight, scale = sums[:, [WEIGHT]].astype(float), frames[:, [SCALE]]
    means = sums[:, SUMS:] / weight
    sse = fixed_sse(sums) + 4 * sums[:, COUNT] + ROUNDING * sums[:, SQUARES]
    # Rounding the centres of all targets together adds a small share to the squares.
    spread = np.sqrt(sse[:, None] / weight / means.shape[1]) / scale
    centres = _round_centres(frames[:, CENTRES:] + means / scale, spread, extremes)
    squares = sse + (weight * ((centres - frames[:, CENTRES:]) * scale - means) ** 2).sum(axis=1)
    growth = np.maximum(FULL_BITS - _bits(weight[:, 0]), 0) // 2
    better = np.empty_like(frames)
    better[:, WEIGHT_ROOT] = np.ldexp(frames[:, WEIGHT_ROOT], growth)
    stretch = (FULL_BITS - _bits(squares)) // 2 - growth
    better[:, SCALE] = _power_of_two(_bits(scale[:, 0]) - 1 + stretch)
    better[:, CENTRES:] = centres
    return better


def _means_of_each(nodes: Nodes, extremes: Extremes, weight: np.ndarray) -> np.ndarray:
    """A frame has one scale, which would blur the mean of a target far smaller than the others."""
    centres, reach = _middles(extremes)
    scales = _power_of_two(-1 - _bits(reach))
    tiles, counts, n_rows = nodes.tiles(slice(None))
    sums = np.zeros((len(tiles), centres.shape[1]), np.int64)
    nodes.launch(sum_each_target, len(tiles), centres, scales, tiles, sums, work=2 * n_rows)
    return centres + nodes.by_node(np.add, sums, counts) / weight[:, None] / scales
