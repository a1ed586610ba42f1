"""The growth loop: a batch of trees, one depth at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gputree.core.protocol import Backend, Frontier, NodeStats, RowSet, SplitRules
from gputree.core.ranges import starts_of
from gputree.core.splits import PRIMARY, RANK, SURROGATE, THRESHOLD, Splits
from gputree.core.tree import Tree
from gputree.growing.stopping import LeafBudget, PaymentBound

# Told, after each depth, the share of the work that is done. Raising from it stops the fit.
Progress = Callable[[float], None]


@dataclass(frozen=True)
class Growth:
    """How far a tree grows, and what is recorded on the way."""

    rules: SplitRules = field(default_factory=SplitRules)
    min_split: int = 20
    max_depth: int | None = None
    max_leaves: int | None = None
    min_relative_std: float = 0.0
    n_competitors: int = 0
    max_surrogates: int = 0
    every_surrogate: bool = True  # otherwise only those that a row of the table could need


def grow(
    backend: Backend,
    row_sets: Sequence[RowSet],
    growth: Growth,
    price: float = 0.0,
    progress: Progress | None = None,
    roots: Frontier | None = None,
) -> Tree:
    """Grow a tree on each row set. The result is not pruned, and its complexities are 0.

    `price` is the SSE, per unit of a root's weight, that pruning will charge for a leaf.
    Branches that could never pay it are not grown. `roots` saves making `backend.roots(row_sets)`
    again.
    """
    frontier = roots or backend.roots(row_sets)
    # The leaf limit applies before pruning, so it must see the branches that will not pay.
    payment = PaymentBound(frontier.stats, 0.0 if growth.max_leaves else price)
    budget = LeafBudget(growth.max_leaves, len(row_sets), growth.rules)
    layers: list[tuple[NodeStats, Splits]] = []
    all_rows = frontier.stats.n_rows.sum()
    while len(layers) != growth.max_depth:
        stats = frontier.stats
        nodes = np.flatnonzero(_may_split(stats, growth) & payment.may_pay())
        if progress:
            progress(_share_done(stats.n_rows[nodes].sum() / all_rows, len(layers), growth))
        if not len(nodes):
            break
        last = len(layers) + 1 == growth.max_depth
        splits = frontier.search(nodes, growth.rules, 1 + growth.n_competitors, last)
        splits = budget.admit(splits, stats)
        if not len(splits):
            break
        frontier, splits = _divide(backend, frontier, splits, growth)
        payment.descend(splits, frontier.stats)
        layers.append((stats, splits))
    return budget.trim(_assemble([*layers, (frontier.stats, Splits())]))


def _may_split(stats: NodeStats, growth: Growth) -> np.ndarray:
    allowed = stats.varies & (stats.n_rows >= max(growth.min_split, 2 * growth.rules.min_leaf))
    if growth.min_relative_std:
        size = np.linalg.norm(stats.value, axis=1)
        allowed &= np.sqrt(stats.sse / stats.weight) >= growth.min_relative_std * size
    return allowed


def _share_done(rows_left: float, depth: int, growth: Growth) -> float:
    """A guess: rows drain away near the end, and depths cost about the same until then."""
    by_depth = depth / growth.max_depth if growth.max_depth else depth / (depth + 10)
    return float(1 - rows_left * (1 - by_depth))


def _divide(
    backend: Backend, frontier: Frontier, splits: Splits, growth: Growth
) -> tuple[Frontier, Splits]:
    """The children, and the splits completed with what only dividing the rows can tell."""
    if growth.max_surrogates:
        primaries = splits.primaries()
        if not growth.every_surrogate:
            feature, n_listed = primaries.table["feature"], primaries.table["level_count"]
            lacks_levels = n_listed < backend.columns.n_levels[feature]
            primaries = primaries.take(backend.has_gaps[feature] | lacks_levels)
        mimics = frontier.surrogates(primaries, growth.rules, growth.max_surrogates)
        splits = Splits.merged([splits, mimics])
    table = splits.table
    table["kind"][(table["kind"] == THRESHOLD) & backend.columns.ordered[table["feature"]]] = RANK
    children, placed = frontier.split(splits)
    if growth.max_surrogates:
        table["count"] = np.where(table["role"] == SURROGATE, placed, table["count"])
        _default_to_heavier(table, placed, frontier.stats, children.stats)
    return children, splits


def _default_to_heavier(
    table: np.ndarray, placed: np.ndarray, parents: NodeStats, children: NodeStats
) -> None:
    """Surrogates can change which child is heavier. A default that took training rows stays."""
    at = np.flatnonzero(table["role"] == PRIMARY)
    left = starts_of(table["n_branches"][at])
    unused = np.add.reduceat(placed, at) == parents.n_rows[table["node"][at]]
    free = unused & (table["n_branches"][at] == 2)
    table["default"][at[free]] = (children.weight[left + 1] > children.weight[left])[free]


def _assemble(layers: list[tuple[NodeStats, Splits]]) -> Tree:
    n_nodes = 0
    for stats, splits in layers:
        splits.table["node"] += n_nodes
        n_nodes += len(stats.n_rows)
    splits = Splits.merged([splits for _, splits in layers])
    stats = NodeStats(*map(np.concatenate, zip(*(stats for stats, _ in layers), strict=True)))
    n_children = np.zeros(n_nodes, np.int32)
    primary = splits.table["role"] == PRIMARY
    n_children[splits.table["node"][primary]] = splits.table["n_branches"][primary]
    return Tree(
        n_children, stats.n_rows, stats.weight, stats.value, stats.sse, np.zeros(n_nodes), splits
    )
