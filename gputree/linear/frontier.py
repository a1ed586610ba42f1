"""A frontier that chooses among a few candidate splits by fitting their children."""

from dataclasses import dataclass, field

import numpy as np

from gputree.core.device import Device
from gputree.core.protocol import Frontier, SplitRules
from gputree.core.ranges import batches, rank_in_run
from gputree.core.splits import LEVELS, THRESHOLD, UNDECIDED, Splits
from gputree.linear.protocol import N_CANDIDATES, VARIANCE_FLOOR, Rows, Units, Wanted
from gputree.linear.ridge import Fits, fit_residuals

# Penalties, in rows, on the root's coefficients and on a child's distance from its parent's.
ROOT_PENALTY, PENALTY = 1.0, 40.0
# A candidate keeps this share of its node's rows on each side.
LEAST_SHARE = 0.1
# Interactions are sought in nodes of this many rows, or of this share of all, among so many axes.
INTERACTION_ROWS, INTERACTION_SHARE, INTERACTION_AXES = 1000, 0.125, 20
# A threshold is moved if its split removes this share of the SSE, and the move this much noise.
# It moves again if that saved this share of what is left.
DECISIVE, WORTH_MOVING, WORTH_REPEATING, MAX_MOVES = 0.15, 8.0, 0.05, 4
# A node disowns its parent's formula if that leaves this many times the SSE of its mean.
MISLEADING = 10.0
# A branch ends after this many splits in a row that do not pay.
MAX_UNPAID = 2
# The Gram matrices of one batch of nodes.
BATCH_BYTES = 32 << 20
# A stiffness under which a coefficient cannot change.
FROZEN = 1e30


@dataclass(frozen=True)
class Context:
    """What all the frontiers of one member share. The lists gain an entry for each depth."""

    rows: Rows
    host: Device
    units: Units
    n_features: int
    axis_features: np.ndarray
    frozen: np.ndarray  # per axis: its coefficient stays at `start`
    start: np.ndarray  # the formula that the root improves on
    split_df: float  # what a split must remove beyond its children's degrees of freedom
    feature_share: float  # of the features that each node may cut and refit
    random: np.random.Generator
    fits: list[Fits] = field(default_factory=list)
    ranges: list[np.ndarray] = field(default_factory=list)

    def draw_features(self, n_nodes: int) -> np.ndarray:
        """bool (nodes, features): which ones each node may use."""
        n_drawn = max(1, round(self.feature_share * self.n_features))
        first = np.tile(np.arange(self.n_features) < n_drawn, (n_nodes, 1))
        return self.random.permuted(first, axis=1)

    def stiffness(self, features: np.ndarray) -> np.ndarray:
        return np.where(self.frozen | ~features[:, self.axis_features], FROZEN, 1.0).copy()


def model_root(context: Context) -> "ModelFrontier":
    inner = context.rows.root()
    fits = _fitted_afresh(context, inner, context.start[None], np.zeros(1, np.int64))
    return ModelFrontier(context, inner, fits, np.zeros(1, np.int64))


def _fitted_afresh(
    context: Context, inner: Frontier, formulas: np.ndarray, nodes: np.ndarray
) -> Fits:
    """Fit these nodes on all features, with the root's penalty. Every node has a formula."""
    context.rows.visit(inner, formulas)
    found = []
    for part in _batches(nodes, formulas):
        grams = context.rows.sides(inner, part, Splits()).grams[:, 0, 0].copy()
        stiffness = context.stiffness(np.ones((len(part), context.n_features), bool))
        n_rows = inner.stats.n_rows[part]
        found.append(
            fit_residuals(context.host, grams, n_rows, formulas[part], stiffness, ROOT_PENALTY)
        )
    return Fits.joined(found)


def _refit_misled(context: Context, inner: Frontier, fits: Fits) -> np.ndarray:
    """Start again in the nodes whose parent's formula was bent by a far target that they lack.

    Shrinking towards that formula would harm them, and its residuals round their targets away.
    Returns the SSE that each node is spared.
    """
    stats, units = inner.stats, context.units
    own_sse = stats.sse * units.scale * units.scale * units.weight_scale
    is_misled = (own_sse > 0) & (fits.inherited_sse > MISLEADING * own_sse)
    spared = np.where(is_misled, fits.inherited_sse - own_sse, 0.0)
    if len(misled := np.flatnonzero(is_misled)):
        formulas = fits.formula.copy()
        formulas[misled] = context.start
        formulas[misled, -1] = (stats.value[misled, 0] - units.centre) * units.scale
        fits.put(misled, _fitted_afresh(context, inner, formulas, misled))
    return spared


def _batches(nodes: np.ndarray, formulas: np.ndarray) -> list[np.ndarray]:
    size = 2 * N_CANDIDATES * 8 * (formulas.shape[1] + 1) ** 2
    return [nodes[part] for part in batches(np.full(len(nodes), size), BATCH_BYTES)]


class ModelFrontier:
    """Wraps a backend's frontier. A split's `gain` is the SSE that it saves, less its charge."""

    def __init__(self, context: Context, inner: Frontier, fits: Fits, unpaid: np.ndarray) -> None:
        self._context, self._inner, self._fits, self._unpaid = context, inner, fits, unpaid
        self.stats = inner.stats
        self._features = context.draw_features(len(unpaid))
        self._children = fits.take(np.zeros(0, int))
        context.fits.append(fits)
        context.ranges.append(context.rows.visit(inner, fits.formula))

    def search(self, nodes: np.ndarray, rules: SplitRules, n_best: int, last: bool) -> Splits:
        nodes = nodes[~self._fits.is_exact[nodes] & (self._unpaid[nodes] < MAX_UNPAID)]
        if not len(nodes):
            return Splits()
        found = [self._search(part, rules.min_leaf) for part in _batches(nodes, self._fits.formula)]
        self._children = Fits.joined([children for _, children in found])
        return Splits.merged([splits for splits, _ in found])

    def surrogates(self, primaries: Splits, rules: SplitRules, n_best: int) -> Splits:
        return self._inner.surrogates(primaries, rules, n_best)

    def split(self, splits: Splits) -> tuple["ModelFrontier", np.ndarray]:
        """Takes all that the last search found.

        A far target makes every gain look like noise, so a split that frees a child from one
        has its `gain` raised, in place, to what that child is spared.
        """
        inner, placed = self._inner.split(splits)
        spared, gain = (
            _pairs(_refit_misled(self._context, inner, self._children)),
            splits.table["gain"],
        )
        np.maximum(gain, spared, out=gain, where=spared > 0)
        unpaid = np.where(gain > 0, 0, self._unpaid[splits.table["node"]] + 1)
        return ModelFrontier(self._context, inner, self._children, unpaid.repeat(2)), placed

    def _search(self, nodes: np.ndarray, min_leaf: int) -> tuple[Splits, Fits]:
        """At most one split for each node, and the fits of its children."""
        rows, fits = self._context.rows, self._fits
        candidates = _distinct(rows.candidates(self._inner, self._wanted(nodes, min_leaf)))
        splits, children = self._best(*self._fitted(candidates, min_leaf))
        table = splits.table
        moving = (table["kind"] == THRESHOLD) & (table["gain"] > DECISIVE * fits.sse[table["node"]])
        for _ in range(MAX_MOVES):
            if moving.any():
                moving = self._move(splits, children, np.flatnonzero(moving), min_leaf)
        table["missing"][table["count"] == fits.n_rows[table["node"]]] = UNDECIDED
        table["default"] = children.weight[1::2] > children.weight[::2]
        return splits, children

    def _wanted(self, nodes: np.ndarray, min_leaf: int) -> Wanted:
        context, fits = self._context, self._fits.take(nodes)
        strength = fits.formula[:, :-1] ** 2 * fits.variance
        axes = np.sort(np.argsort(-strength, axis=1, kind="stable")[:, :INTERACTION_AXES], axis=1)
        enough = min(INTERACTION_ROWS, INTERACTION_SHARE * context.fits[0].n_rows[0])
        return Wanted(
            node=nodes,
            least=np.maximum(min_leaf, np.ceil(LEAST_SHARE * fits.n_rows)),
            features=self._features[nodes],
            rms=np.sqrt(fits.sse / fits.weight),
            interacts=fits.n_rows >= enough,
            axes=axes,
            axis_centre=np.take_along_axis(fits.mean, axes, 1),
            axis_scale=(np.take_along_axis(fits.variance, axes, 1) + VARIANCE_FLOOR) ** -0.5,
        )

    def _fitted(self, candidates: Splits, min_leaf: int) -> tuple[Splits, Fits]:
        """The candidates whose sides are large enough, with gains and counts, and those sides."""
        context, fits = self._context, self._fits
        if not len(candidates):
            return candidates, fits.take(np.zeros(0, int))
        nodes, at = np.unique(candidates.table["node"].astype(np.int64), return_inverse=True)
        sides, rank = context.rows.sides(self._inner, nodes, candidates), rank_in_run(at)
        allowed = sides.n_rows[at, rank].min(axis=1) >= min_leaf
        splits, at, rank = candidates.take(allowed), at[allowed], rank[allowed]
        table, node = splits.table, nodes[at]
        children = fit_residuals(
            context.host,
            sides.grams[at, rank].reshape(-1, *sides.grams.shape[3:]),
            sides.n_rows[at, rank].ravel(),
            fits.formula[node.repeat(2)],
            context.stiffness(self._features[node.repeat(2)]),
            PENALTY,
        )
        table["count"] = fits.n_rows[node] - sides.n_missing[at, rank]
        df = _pairs(children.df) + context.split_df + self._grouping_df(splits)
        table["gain"] = fits.sse[node] - _pairs(children.sse) - df * fits.noise[node]
        return splits, children

    def _grouping_df(self, splits: Splits) -> np.ndarray:
        """The best grouping of many levels removes about this much noise by chance."""
        table = splits.table
        levels = np.minimum(table["level_count"], self._fits.n_rows[table["node"]])
        return np.where(table["kind"] == LEVELS, np.maximum(levels - 2, 0), 0)

    def _best(self, splits: Splits, children: Fits) -> tuple[Splits, Fits]:
        """For each node, the candidate that is best by Akaike's criterion."""
        node = splits.table["node"]
        score = splits.table["gain"] - _pairs(children.df) * self._fits.noise[node]
        order = np.lexsort((-score, node))
        best = order[rank_in_run(node[order]) == 0]
        return splits.take(best), children.take(_both(best))

    def _move(self, splits: Splits, children: Fits, at: np.ndarray, min_leaf: int) -> np.ndarray:
        """Improve these thresholds in place, and flag those to try again.

        A candidate lies at the edge of a bin, and knows of no formula but its parent's.
        """
        fits, node, own = self._fits, splits.table["node"][at], children.take(_both(at))
        changes = own.formula.reshape(len(at), 2, -1) - fits.formula[node, None]
        moved = self._context.rows.moved(
            self._inner, splits.take(at), changes, fits.sse[node], min_leaf
        )
        noise = _pairs(own.sse) / np.maximum(fits.n_rows[node] - _pairs(own.df), 1.0)
        worth = moved.table["gain"] > WORTH_MOVING * noise[node.searchsorted(moved.table["node"])]
        moved, refitted = self._fitted(moved.take(worth), min_leaf)
        at = splits.table["node"].searchsorted(moved.table["node"])
        better = np.flatnonzero(moved.table["gain"] > splits.table["gain"][at])
        saved = moved.table["gain"] - splits.table["gain"][at]
        again = at[saved > WORTH_REPEATING * _pairs(refitted.sse)]
        splits.table[at[better]] = moved.table[better]
        children.put(_both(at[better]), refitted.take(_both(better)))
        return np.isin(np.arange(len(splits)), again)


def _distinct(candidates: Splits) -> Splits:
    """Without the thresholds that a node has already."""
    table, is_new = candidates.table, np.ones(len(candidates), bool)
    for step in range(1, N_CANDIDATES):
        names = ("node", "feature", "threshold", "residual", "missing")
        is_new[step:] &= ~np.all([table[name][step:] == table[name][:-step] for name in names], 0)
    return candidates.take(is_new)


def _pairs(per_child: np.ndarray) -> np.ndarray:
    return per_child[::2] + per_child[1::2]


def _both(splits: np.ndarray) -> np.ndarray:
    """The positions of these splits' children."""
    return (2 * splits[:, None] + np.arange(2)).ravel()
