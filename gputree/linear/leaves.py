"""From a grown tree and its nodes' fits to a member: prune, drop weak terms, restore units."""

from typing import NamedTuple

import numpy as np

from gputree.core.tree import Tree
from gputree.growing.pruning import leaf_prices
from gputree.linear.parts import Axes, Member
from gputree.linear.protocol import VARIANCE_FLOOR, Units
from gputree.linear.ridge import Fits
from gputree.linear.rounding import rounded

# Rounding a number may move predictions by this share of the leaf's error.
ROUNDING_SHARE = 0.02


class Finish(NamedTuple):
    axes: Axes
    units: Units
    ticks: np.ndarray  # per feature: how many of its units are printed as one
    max_leaves: int
    term_df: float  # the noise that a term must remove to stay
    extrapolation: float


def member_of(grown: Tree, fits: Fits, ranges: np.ndarray, finish: Finish) -> Member:
    """`fits` and `ranges` have an entry per node, and each split's gain is net of its charge."""
    (features, centre, scale), units = finish.axes, finish.units
    stays = _paying_splits(grown, finish.max_leaves)
    kept = np.flatnonzero(np.append(True, stays[grown.parent[1:]]))
    tree, fits, (smallest, largest) = grown.subtree(stays), fits.take(kept), ranges[kept].T.copy()
    falls = fits.sse - np.bincount(tree.parent[1:], fits.sse[1:], tree.n_nodes)
    gains = np.maximum(falls[~tree.is_leaf], 0.0) / units.scale / units.scale / units.weight_scale
    tree.splits.table["gain"] = gains

    slopes, sse = np.zeros_like(fits.mean), fits.sse.copy()
    slopes[tree.is_leaf], sse[tree.is_leaf] = _without_weak_terms(fits.take(tree.is_leaf), finish)
    slopes[smallest == largest] = 0.0
    inflation = fits.n_rows / np.maximum(fits.n_rows - fits.df, 1.0)
    error = np.where(smallest < largest, np.sqrt(sse / fits.weight * inflation) / units.scale, 0.0)

    step = ROUNDING_SHARE * np.maximum(error, 1e-4 * np.sqrt(tree.sse / tree.weight))
    coefficients, spread = np.zeros((2, tree.n_nodes, len(finish.ticks)))
    spread[:, features] = np.sqrt(fits.variance) / scale
    exact, ticks = slopes * (scale / units.scale), finish.ticks[features]
    steps = step[:, None] * scale / np.sqrt(fits.variance + VARIANCE_FLOOR)
    coefficients[:, features] = (
        rounded(exact * ticks, np.minimum(steps, abs(exact) / 10) * ticks) / ticks
    )
    level = (fits.formula[:, :-1] * fits.mean).sum(axis=1) + fits.formula[:, -1]
    level = np.where(smallest < largest, level / units.scale + units.centre, smallest)
    intercept = level - (coefficients[:, features] * (fits.mean / scale + centre)).sum(axis=1)
    low, high = widened(smallest, largest, finish.extrapolation, step)
    return Member(
        tree, rounded(intercept, step), coefficients, low, high, smallest, largest, error, spread
    )


def widened(
    smallest: np.ndarray, largest: np.ndarray, share: float, step: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A range with a margin each way, which never takes it across 0."""
    margin = min(share, 1e6) * (largest - smallest)
    low = np.where(smallest >= 0, np.maximum(smallest - margin, 0.0), smallest - margin)
    high = np.where(largest <= 0, np.minimum(largest + margin, 0.0), largest + margin)
    return rounded(low, step, np.floor), rounded(high, step, np.ceil)


def _paying_splits(tree: Tree, max_leaves: int) -> np.ndarray:
    """Weakest-link pruning, at the least price that leaves few enough."""
    gains = np.zeros(tree.n_nodes)
    gains[~tree.is_leaf] = tree.splits.table["gain"]
    prices = np.where(tree.is_leaf, 0.0, leaf_prices(tree, gains))
    return prices > np.sort(prices)[-max_leaves:][0].clip(0.0)


def _without_weak_terms(fits: Fits, finish: Finish) -> tuple[np.ndarray, np.ndarray]:
    """Drop the weakest term of each formula again and again, letting the others make up for it.

    Returns the slopes, and the SSE that they leave.
    """
    slopes, sse, (n, size) = fits.formula[:, :-1].copy(), fits.sse.copy(), fits.mean.shape
    ridge = (np.minimum(fits.penalty, 1.0) / fits.n_rows)[:, None] * (
        fits.variance + VARIANCE_FLOOR
    )
    inverse = np.linalg.inv(fits.covariance + ridge[:, None] * np.eye(size))
    dropped, active = np.zeros((n, size), bool), np.arange(n)
    for _ in range(size):
        diagonal = inverse.diagonal(axis1=1, axis2=2).clip(1e-300)
        cost = (
            fits.weight[active, None] * np.minimum(slopes[active] ** 2, 1e100 * diagonal) / diagonal
        )
        cost[dropped[active]] = np.inf
        weak = cost.min(axis=1) < finish.term_df * fits.noise[active]
        if not weak.all():
            active, inverse, cost = active[weak], inverse[weak], cost[weak]
        row, term = np.arange(len(active)), cost.argmin(axis=1)
        column = inverse[row, term]
        ratio = column / column[row, term, None]
        sse[active] += cost[row, term]
        slopes[active] -= ratio * slopes[active, term, None]
        inverse -= ratio[:, :, None] * column[:, None]
        dropped[active, term] = True
    return np.where(dropped, 0.0, slopes), sse
