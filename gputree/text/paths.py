"""The conditions on the way to each node, merged into one per feature."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gputree.core.splits import PRIMARY, SURROGATE, UNDECIDED
from gputree.core.tree import Tree
from gputree.tables.schema import Schema
from gputree.text.conditions import Condition, branch_condition


def merged_conditions(schema: Schema, tree: Tree) -> Iterator[tuple[int, tuple[Condition, ...]]]:
    """Each node, depth first, with the conditions that its training rows, and no others, meet.

    The condition on the feature of the last split stays where that feature first appeared.
    """
    spelled_out = _spells_out_default(tree)
    stack: list[tuple[int, dict[int, Condition]]] = [(0, {})]
    while stack:
        node, by_feature = stack.pop()
        yield node, tuple(by_feature.values())
        feature = int(tree.feature[node])
        for child in reversed(tree.children(node)):
            condition = branch_condition(schema, tree, child)
            if spelled_out[node]:
                default = tree.first_child[node] + tree.splits_of(node)[0]["default"]
                condition = replace(condition, missing=bool(child == default))
            if feature in by_feature:
                condition &= by_feature[feature]
            stack.append((child, by_feature | {feature: condition}))


def leaf_conditions(schema: Schema, tree: Tree) -> Iterator[tuple[int, tuple[Condition, ...]]]:
    """`merged_conditions` for the leaves alone, from left to right."""
    return (item for item in merged_conditions(schema, tree) if not tree.n_children[item[0]])


def _spells_out_default(tree: Tree) -> np.ndarray:
    """Nodes that saw no missing value of a feature that has some elsewhere in the tree.

    New rows will bring them, so the rules say where they go, unless surrogates decide that.
    """
    table = tree.splits.table
    own = table[table["role"] != SURROGATE]
    with_gaps = own["feature"][own["count"] < tree.n_rows[own["node"]]]
    primary = table[table["role"] == PRIMARY]
    spelled_out = np.zeros(tree.n_nodes, bool)
    spelled_out[primary["node"]] = (primary["missing"] == UNDECIDED) & np.isin(
        primary["feature"], with_gaps
    )
    spelled_out[table["node"][table["role"] == SURROGATE]] = False
    return spelled_out
