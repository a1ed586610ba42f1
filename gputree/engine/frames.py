"""Choosing each node's frame, so that its fixed-point sums neither overflow nor lose precision.

A child keeps its parent's frame for as long as that is precise enough, because only then is its
histogram the parent's less its sibling's. Everything here follows from integer sums and extremes,
so frames are the same on every device and for every order of rows.
"""

from typing import NamedTuple

import numpy as np

from gputree.backends import on_host
from gputree.core.keys import FLOAT64, HIGHEST, LOWEST, values_of
from gputree.core.primitives import MANY_TARGETS
from gputree.core.protocol import NodeStats
from gputree.core.stages.frames import find_extremes, sum_each_target
from gputree.core.sums import CENTRES, COUNT, SCALE, SUMS, WEIGHT, WEIGHT_ROOT
from gputree.engine.nodes import Nodes
from gputree.engine.scales import (
    bits,
    fixed_sse,
    guess_frame,
    improve_frame,
    in_real_units,
    middle,
    power_of_two,
    precision,
)

# A frame is worn out when weight or SSE falls below WORN. A first guess from a node's extremes is
# improved until both reach FRESH, or FRESH_FOR_LARGE in a node whose descendants will want
# histograms.
WORN, FRESH, FRESH_FOR_LARGE = 2.0**51, 2.0**54, 2.0**58
LARGE_ROWS = 1024
MAX_IMPROVEMENTS = 4


class Framed(NamedTuple):
    frames: np.ndarray
    totals: np.ndarray
    fixed_sse: np.ndarray
    renewed: np.ndarray  # which nodes did not keep the frame they were given
    stats: NodeStats


class Parents(NamedTuple):
    frames: np.ndarray
    totals: np.ndarray
    of_child: np.ndarray


def settle(nodes: Nodes, parents: Parents | None) -> Framed:
    """Every node's frame and sums, starting from its parent's frame if it has one."""
    n, n_targets = len(nodes.spans), nodes.words - SUMS
    totals, renewed = np.empty((n, nodes.words), np.int64), np.ones(n, bool)
    if parents is None:
        frames = np.empty((n, CENTRES + n_targets))
    else:
        frames = parents.frames.take(parents.of_child, axis=0)
        summed = (2 * nodes.sizes <= parents.totals[:, COUNT][parents.of_child]).nonzero()[0]
        sums = nodes.updated(frames=frames).sums(summed)
        _inherit(parents.totals, parents.of_child, summed, sums, totals, renewed)
    stats = NodeStats(
        np.empty(n, np.int64), np.empty(n), np.empty((n, n_targets)), np.empty(n), ~renewed
    )
    which = renewed.nonzero()[0]
    every_extreme = _extremes(nodes, np.arange(n)) if nodes.mode == MANY_TARGETS else None
    if len(which):
        extremes = _extremes(nodes, which) if every_extreme is None else every_extreme[which]
        _guess(which, nodes.sizes, extremes, frames, stats.varies)
        _improve(nodes.updated(frames=frames), which, extremes, stats.varies, totals)
    impurity = np.empty(n)
    _describe(frames, totals, impurity, *stats[:4])
    if every_extreme is not None:
        stats.value[:] = _means_of_each(nodes.updated(frames=frames), every_extreme, totals)
    return Framed(frames, totals, impurity, renewed, stats)


@on_host
def _inherit(
    of_parents: np.ndarray,
    parents: np.ndarray,
    summed: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
    worn: np.ndarray,
) -> None:
    """A child that was not summed has its parent's sums, less its siblings'."""
    child = at = 0
    while child < len(parents):
        parent, first_at, most = parents[child], at, -1
        while child < len(parents) and parents[child] == parent:
            if at < len(summed) and summed[at] == child:
                for word in range(totals.shape[1]):
                    totals[child, word] = sums[at, word]
                at += 1
            else:
                most = child
            child += 1
        for word in range(totals.shape[1] if most >= 0 else 0):
            totals[most, word] = of_parents[parent, word]
            for sibling in range(first_at, at):
                totals[most, word] -= sums[sibling, word]
    for child in range(len(parents)):
        worn[child] = precision(totals[child]) < WORN


@on_host
def _describe(
    frames: np.ndarray,
    totals: np.ndarray,
    impurity: np.ndarray,
    n_rows: np.ndarray,
    weight: np.ndarray,
    value: np.ndarray,
    sse: np.ndarray,
) -> None:
    for node in range(len(frames)):
        frame, sums = frames[node], totals[node]
        impurity[node], n_rows[node] = fixed_sse(sums), sums[COUNT]
        sse[node] = in_real_units(impurity[node], frame)
        weight[node] = sums[WEIGHT] / frame[WEIGHT_ROOT] / frame[WEIGHT_ROOT]
        for target in range(value.shape[1]):
            offset = float(sums[SUMS + target]) / float(sums[WEIGHT]) / frame[SCALE]
            value[node, target] = frame[CENTRES + target] + offset


def _extremes(nodes: Nodes, which: np.ndarray) -> np.ndarray:
    """(nodes, 2, 1 + targets): `low` and `high`, as `scales` takes them."""
    tiles, counts, n_rows = nodes.tiles(which)
    keys = np.empty((2, len(tiles), nodes.words - 2), np.int64)
    keys[0], keys[1] = HIGHEST, LOWEST
    nodes.launch(find_extremes, len(tiles), tiles, keys[0], keys[1], work=2 * n_rows)
    extremes = np.empty((len(which), 2, nodes.words - 2), np.int64)
    extremes[:, 0] = nodes.by_node(np.minimum, keys[0], counts)
    extremes[:, 1] = nodes.by_node(np.maximum, keys[1], counts)
    return values_of(extremes, FLOAT64)


@on_host
def _guess(
    which: np.ndarray,
    sizes: np.ndarray,
    extremes: np.ndarray,
    frames: np.ndarray,
    varies: np.ndarray,
) -> None:
    for at in range(len(which)):
        low, high = extremes[at, 0], extremes[at, 1]
        guess_frame(frames[which[at]], sizes[which[at]], low, high)
        for k in range(1, len(low)):
            varies[which[at]] |= low[k] < high[k]


def _improve(
    nodes: Nodes, which: np.ndarray, extremes: np.ndarray, varies: np.ndarray, totals: np.ndarray
) -> None:
    """Sum these nodes, improving the batch's frames until they are precise enough."""
    for _ in range(MAX_IMPROVEMENTS):
        totals[which], poor = nodes.sums(which), np.empty(len(which), bool)
        if not _improve_poor(which, extremes, varies, totals, nodes.batch.frames, poor):
            return
        which, extremes = which[poor], extremes[poor]
    totals[which] = nodes.sums(which)


@on_host
def _improve_poor(
    which: np.ndarray,
    extremes: np.ndarray,
    varies: np.ndarray,
    totals: np.ndarray,
    frames: np.ndarray,
    poor: np.ndarray,
) -> int:
    n_poor = 0
    for at in range(len(which)):
        sums = totals[which[at]]
        goal = FRESH if sums[COUNT] < LARGE_ROWS else FRESH_FOR_LARGE
        poor[at] = (precision(sums) if varies[which[at]] else float(sums[WEIGHT])) < goal
        if poor[at]:
            improve_frame(frames[which[at]], sums, extremes[at, 0], extremes[at, 1])
            n_poor += 1
    return n_poor


def _means_of_each(nodes: Nodes, extremes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """A frame has one scale, which would blur the mean of a target far smaller than the others."""
    centres, scales = np.empty((2, len(totals), nodes.words - SUMS))
    _scale_each(extremes, centres, scales)
    tiles, counts, n_rows = nodes.tiles()
    sums = np.zeros((len(tiles), centres.shape[1]), np.int64)
    nodes.launch(sum_each_target, len(tiles), centres, scales, tiles, sums, work=2 * n_rows)
    return centres + nodes.by_node(np.add, sums, counts) / totals[:, [WEIGHT]] / scales


@on_host
def _scale_each(extremes: np.ndarray, centres: np.ndarray, scales: np.ndarray) -> None:
    for node in range(len(centres)):
        for target in range(centres.shape[1]):
            low, high = extremes[node, 0, 1 + target], extremes[node, 1, 1 + target]
            centres[node, target], reach = middle(low, high)
            scales[node, target] = power_of_two(-1 - bits(reach))
