"""The boxes into which a tree divides one or two features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from gputree.core.splits import LEVELS, PRESENCE, RANK
from gputree.core.tree import Tree
from gputree.plots.scales import Scale
from gputree.tables.schema import Schema

Span = tuple[float, float]
# Splits after this many no longer decide the order of a category's levels.
_ORDERING_SPLITS = 32


@dataclass(frozen=True)
class Side:
    """One side of the picture: a feature, its scale, and the part of it that is in view."""

    feature: int
    scale: Scale
    limits: Span


def within_view(tree: Tree, features: Sequence[int]) -> np.ndarray:
    """The nodes that split on these features, as all their ancestors do."""
    splits = np.isin(tree.feature, features)
    for layer in list(tree.layers())[1:]:
        splits[layer] &= splits[tree.parent[layer]]
    return splits


def best_features(tree: Tree) -> list[int]:
    """The root's feature, and the other with which the most SSE is removed in view."""
    if tree.n_nodes == 1:
        return [0]
    first = int(tree.feature[0])
    alone = within_view(tree, [first])
    below = tree.feature[1:][alone[tree.parent[1:]] & ~alone[1:] & ~tree.is_leaf[1:]]
    others = np.unique(below).tolist()
    if not others:
        return [first]
    return [first, max(others, key=lambda f: tree.sse_fall[within_view(tree, [first, f])].sum())]


def level_order(schema: Schema, tree: Tree, feature: int) -> list[int]:
    """An order of a category's levels in which those that stay together are neighbours."""
    n_levels = len(schema.features[feature].levels)
    nodes = np.flatnonzero(tree.feature == feature)[:_ORDERING_SPLITS]
    if not (schema.n_levels[feature] and len(nodes)):
        return list(range(n_levels))
    return np.lexsort([_level_branches(tree, node, n_levels) for node in nodes[::-1]]).tolist()


def regions(tree: Tree, sides: Sequence[Side]) -> Iterator[tuple[int, list[list[Span]]]]:
    """Each leaf of a tree that splits only on `sides`, with the spans it covers along each."""
    side_of = {side.feature: position for position, side in enumerate(sides)}
    stack = [(0, [[side.limits] for side in sides])]
    while stack:
        node, spans = stack.pop()
        if not tree.n_children[node]:
            yield node, spans
            continue
        at = side_of[tree.feature[node]]
        for child, allowed in zip(tree.children(node), _spans(tree, node, sides[at]), strict=True):
            overlaps = ((max(a, c), min(b, d)) for a, b in spans[at] for c, d in allowed)
            if narrowed := [(start, stop) for start, stop in overlaps if start < stop]:
                stack.append((child, [*spans[:at], narrowed, *spans[at + 1 :]]))


def _spans(tree: Tree, node: int, side: Side) -> list[list[Span]]:
    """For each branch, the places of the values that take it."""
    split = tree.splits_of(node)[0]
    if split["kind"] == PRESENCE:
        return [[side.limits], []]
    if split["kind"] not in (LEVELS, RANK):
        cut = float(side.scale.place(split["threshold"]))
        return [[(-np.inf, cut)], [(cut, np.inf)]]
    spans: list[list[Span]] = [[] for _ in tree.children(node)]
    order, start = list(side.scale.order), -0.5
    for branch, run in groupby(_level_branches(tree, node, len(order))[order]):
        stop = start + len(list(run))
        spans[branch].append((start, stop))
        start = stop
    return spans


def _level_branches(tree: Tree, node: int, n_levels: int) -> np.ndarray:
    split = tree.splits_of(node)[0]
    if split["kind"] == RANK:
        return (np.arange(n_levels) >= split["threshold"]).astype(int)
    branches = np.full(n_levels, split["default"])
    levels, listed = tree.splits.levels_of(split).T
    branches[levels] = listed
    return branches
