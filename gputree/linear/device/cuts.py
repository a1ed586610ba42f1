"""Each node's candidate splits."""

from typing import NamedTuple

import numpy as np

from gputree.core.gains import PICK
from gputree.core.primitives import MANY_TARGETS
from gputree.core.protocol import SplitRules
from gputree.core.ranges import batches, expand, starts_of
from gputree.core.splits import Splits
from gputree.core.stages.binning import MAX_BINNED_LEVELS
from gputree.core.sums import N_BINS
from gputree.engine.frontier import DeviceFrontier
from gputree.engine.search import Picks
from gputree.engine.thresholds import splits_of
from gputree.engine.tiles import tile
from gputree.linear.parts import Axes, Terms
from gputree.linear.protocol import INTERACTION, MEAN, TIE, Wanted
from gputree.linear.stages.cuts import (
    CUT,
    HASH_RANGE,
    NODE,
    ONE,
    PRODUCTS,
    Chosen,
    Features,
    fill_sheets,
    scan_scratch,
    scan_sheets,
)
from gputree.linear.stages.design import Design

# A larger node is sampled down to about this many rows. Its candidates are then fitted on all.
SAMPLE_ROWS, INTERACTION_SAMPLE_ROWS = 8192, 2048
# An item fills about this much histogram, which should stay in a CPU's second-level cache.
GROUP_BYTES = 512 << 10


class Best(NamedTuple):
    """One entry per candidate."""

    node: np.ndarray
    feature: np.ndarray
    cut: np.ndarray  # CUT
    branches: np.ndarray  # (candidates, N_BINS), for categories, as `scan_sheets` writes them


class Proposer:
    """Categories with more levels than bins have no sheets. In a table that has any, the
    backend's own exact search proposes the MEAN candidate.
    """

    def __init__(
        self,
        frontier: DeviceFrontier,
        terms: Terms,
        axes: Axes,
    ) -> None:
        device, table = frontier.nodes.device, frontier.nodes.table
        self._n_levels = n_levels = table.n_levels
        self._cuts = device.get(table.cuts)
        self._binned = binned = np.flatnonzero(n_levels <= MAX_BINNED_LEVELS)
        is_nominal = n_levels[binned] > 0
        self._nominal = np.where(is_nominal, is_nominal.cumsum() - 1, -1)
        x = _bin_coordinates(device.get(table.ranges), terms, axes)[binned]
        self._features = Features(*map(device.put, (binned, self._nominal, x)))

    def candidates(self, frontier: DeviceFrontier, design: Design, wanted: Wanted) -> Splits:
        parts, has_wide = [], len(self._binned) < len(self._n_levels)
        if has_wide:
            exact = frontier.search(
                wanted.node, SplitRules(min_leaf=int(wanted.least.min())), 1, True
            )
            exact.table["gain"] = 0.0
            parts.append(exact)
        if len(self._binned):
            some = Wanted(*(array[wanted.interacts] for array in wanted))
            found = self._scored(frontier, design, wanted, MEAN + has_wide, INTERACTION)
            found += self._scored(frontier, design, some, INTERACTION, INTERACTION + 1)
            best = Best(*map(np.concatenate, zip(*found, strict=True)))
            parts.append(self._splits(frontier, best))
        return Splits.merged(parts)

    def _scored(
        self, frontier: DeviceFrontier, design: Design, wanted: Wanted, first: int, last: int
    ) -> list[Best]:
        """The best cuts under the scores from `first` up to `last`, some nodes at a time."""
        words = PRODUCTS + -(-wanted.axes.shape[1] // 4) * 4 * (first == INTERACTION)
        sizes = np.full(len(wanted.node), len(self._binned) * N_BINS * words * 8)
        found = []
        for part in batches(sizes, frontier.nodes.budget):
            some = Wanted(*(array[part] for array in wanted))
            cuts, branches = self._scan(frontier, design, some, words, first, last)
            gains = cuts["gain"]
            most = gains.max(axis=2, keepdims=True)
            at, score = np.nonzero(most[..., 0] > 0)
            k = (gains >= most * (1 - TIE)).argmax(axis=2)[at, score]
            own = branches[at, score, self._nominal[k]]
            found.append(Best(some.node[at], self._binned[k], cuts[at, score, k], own))
        return found

    def _scan(
        self,
        frontier: DeviceFrontier,
        design: Design,
        wanted: Wanted,
        words: int,
        first: int,
        last: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        nodes, n, width = frontier.nodes, len(wanted.node), len(self._binned)
        device, sizes = nodes.device, nodes.sizes[wanted.node]
        sample = INTERACTION_SAMPLE_ROWS if first == INTERACTION else SAMPLE_ROWS
        records = _node_records(frontier, design, wanted, sample)
        sheets = device.zeros((n, width, N_BINS, words), np.int64)
        tiles = tile(nodes.spans[wanted.node], device.sizes.team_rows).table
        n_groups = -(-width // max(1, GROUP_BYTES // (N_BINS * words * 8)))
        places = np.where(wanted.features[:, self._binned], np.arange(width), -1)
        drawn = np.sort(places, axis=1)[:, ::-1].copy()
        chosen = Chosen(wanted.axes, wanted.axis_centre, wanted.axis_scale)
        nodes.launch(
            fill_sheets,
            len(tiles) * n_groups,
            *(design, records, chosen, self._features.feature, drawn, n_groups, tiles, sheets),
            work=sizes.sum() * n_groups + np.minimum(sizes, sample).sum() * width * words / 2,
            scratch=words,
        )
        cuts = np.zeros((n, last - first, width), CUT)
        branches = np.zeros((n, last - first, max(1, self._nominal.max() + 1), N_BINS), np.int8)
        device.launch(
            scan_sheets,
            cuts.size,
            *(records, self._features, first, sheets, cuts, branches),
            work=cuts.size * N_BINS * (4 + words),
            mode=MANY_TARGETS,
            scratch=scan_scratch(words),
        )
        return cuts, branches

    def _splits(self, frontier: DeviceFrontier, best: Best) -> Splits:
        if not len(best.node):
            return Splits()
        n_levels, default = self._n_levels[best.feature], best.cut["default"]
        branches = np.where(best.branches > 0, best.branches - 1, default[:, None])
        finds = np.zeros(len(default), PICK)
        finds["node"], finds["feature"] = best.node, best.feature
        keys = self._cuts[best.feature, best.cut["bin"]]
        finds["cut"] = np.where(n_levels > 0, starts_of(n_levels), keys)
        finds["after"] = np.where(n_levels > 0, n_levels, finds["cut"])
        finds["missing"] = np.where(n_levels > 0, branches[:, 0], best.cut["missing"])
        level, owner = expand(0 * n_levels, n_levels), np.arange(len(default)).repeat(n_levels)
        levels = np.column_stack([level, branches[owner, level + 1]]).astype(np.int32)
        splits = splits_of(frontier.nodes, Picks(finds, levels))
        splits.table["default"] = default
        return splits


def _node_records(
    frontier: DeviceFrontier, design: Design, wanted: Wanted, sample: int
) -> np.ndarray:
    stats, units, node = frontier.stats, design.units, wanted.node
    n_rows, weight = stats.n_rows[node], stats.weight[node]
    records = np.zeros(len(node), NODE)
    records["sampled"] = np.minimum(sample / n_rows, 1.0) * HASH_RANGE
    records["least"] = (wanted.least - 0.5) / n_rows
    records["weight_scale"] = ONE / np.maximum(weight * units.weight_scale, 1e-280)
    records["target_centre"] = (stats.value[node, 0] - units.centre) * units.scale
    sd = np.sqrt(stats.sse[node] / weight) * units.scale
    records["target_scale"] = 1 / (sd + 1e-15 * np.abs(records["target_centre"]) + 1e-300)
    records["residual_scale"] = 1 / wanted.rms
    return records


def _bin_coordinates(ranges: np.ndarray, terms: Terms, axes: Axes) -> np.ndarray:
    x = np.zeros(ranges.shape[:2])
    for feature, centre, scale in zip(*axes, strict=True):
        if not len(terms.effects[feature]):
            middles = ranges[feature, 1:].clip(terms.low[feature], terms.high[feature]).mean(axis=1)
            x[feature, 1:] = (middles - centre) * scale
    return x
