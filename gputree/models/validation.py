"""Checks on a tree from outside. Compiled code follows its indices without looking."""

from typing import Any

import numpy as np

from gputree.core.ranges import expand
from gputree.core.splits import (
    COMPETITOR,
    LEVELS,
    PRESENCE,
    PRIMARY,
    RANK,
    SURROGATE,
    THRESHOLD,
    UNDECIDED,
)
from gputree.core.tree import Tree
from gputree.tables.schema import Schema


class InvalidModelError(ValueError):
    """The message completes "The file is damaged: ..."."""


def require(holds: Any, cause: str) -> None:
    """`holds` is a truth value, or an array that must be true throughout."""
    if not (holds.all() if isinstance(holds, np.ndarray) else holds):
        raise InvalidModelError(cause)


def within(values: np.ndarray, start: Any, stop: Any) -> np.ndarray:
    return (start <= values) & (values < stop)


def check_tree(tree: Tree, schema: Schema) -> None:
    """Each step relies on the ones before it."""
    _check_nodes(tree)
    _check_owners(tree)
    _check_splits(tree, schema)
    _check_levels(tree, schema)


def _check_nodes(tree: Tree) -> None:
    not_a_tree = "its nodes do not form one tree"
    require((tree.is_leaf | (tree.n_children > 1)).all() and tree.n_roots == 1, not_a_tree)
    require(tree.parent < np.arange(tree.n_nodes), not_a_tree)
    require(
        within(tree.complexity, 0, np.inf).all()
        and (tree.complexity[1:] <= tree.complexity[tree.parent[1:]]).all(),
        "a node would be pruned after its parent",
    )
    require(
        (tree.n_rows > 0) & (tree.weight > 0) & within(tree.sse, 0, np.inf),
        "a node's size or error is impossible",
    )
    require(np.isfinite(tree.value), "a node's mean is not finite")


def _check_owners(tree: Tree) -> None:
    node, role = tree.splits.table["node"], tree.splits.table["role"]
    require(within(node, 0, tree.n_nodes), "a split belongs to no node")
    require(within(role, PRIMARY, COMPETITOR + 1), "a split has an unknown role")
    require(np.diff(node * np.int64(3) + role) >= 0, "its splits are out of order")
    require(
        np.array_equal(node[role == PRIMARY], np.flatnonzero(~tree.is_leaf))
        and not tree.is_leaf[node].any(),
        "its splits do not match its nodes",
    )


def _check_splits(tree: Tree, schema: Schema) -> None:
    table = tree.splits.table
    feature, kind, n_branches = table["feature"], table["kind"], table["n_branches"]
    require(within(feature, 0, len(schema.features)), "a split names an unknown feature")
    expected = np.select([schema.n_levels > 0, schema.ordered], [LEVELS, RANK], THRESHOLD)
    require((kind == expected[feature]) | (kind == PRESENCE), "a split does not suit its feature")
    routes = np.isin(table["role"], (PRIMARY, SURROGATE))
    require(
        np.where(kind == LEVELS, n_branches >= 2, n_branches == 2)
        & (~routes | (n_branches == tree.n_children[table["node"]]))
        & within(table["missing"], UNDECIDED, n_branches)
        & within(table["default"], 0, n_branches),
        "a split leads to a branch that does not exist",
    )
    cuts = table[(kind == THRESHOLD) | (kind == RANK)]
    require(~np.isnan(cuts["threshold"]), "a threshold is not a number")
    for name, prefix in (("threshold", ""), ("low", "low_"), ("high", "high_")):
        whole = cuts[f"{prefix}residual"] != 0
        require(np.abs(cuts[name][whole]) <= 2.0**64, "an integer threshold is too large")


def _check_levels(tree: Tree, schema: Schema) -> None:
    table, levels = tree.splits.table, tree.splits.levels
    start, count = table["level_start"], table["level_count"].astype(np.int64)
    require(
        (count >= 0).all()
        and count.sum() <= len(levels)
        and within(start, 0, len(levels) - count + 1).all(),
        "a split's levels lie outside the table of levels",
    )
    owner = np.arange(len(table)).repeat(count)
    level, branch = levels[expand(start, count)].T
    require(
        within(level, 0, schema.n_levels[table["feature"][owner]])
        & within(branch, 0, table["n_branches"][owner]),
        "a split names a level or a branch that does not exist",
    )
    require((np.diff(level) > 0) | (np.diff(owner) > 0), "a split's levels are out of order")
