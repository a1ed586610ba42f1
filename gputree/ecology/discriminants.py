"""Which species each split of a tree separates."""

from typing import Any

import numpy as np

from gputree.core.ranges import starts_of
from gputree.models.model import Model
from gputree.tables.results import Table


def discriminant_species(model: Any) -> Table:
    """A row for each split and species of a fitted tree.

    node, feature : the split.
    share : the species' part of the SSE that the split removes; a split's shares add up to 1.
    share_of_total : the same as a part of the root's SSE; all rows add up to the tree's R².
    highest_in : the child in which the species has its highest mean.
    """
    fitted = getattr(model, "model_", model)
    if not isinstance(fitted, Model):
        raise TypeError(
            "discriminant_species needs a RegressionTree or RegressionTreeCV that has been "
            f"fitted, and this {type(model).__name__} is not one."
        )
    tree, schema = fitted.tree, fitted.schema
    nodes = np.flatnonzero(~tree.is_leaf)
    # Every node but the root is a child, and children come in their parents' order.
    between = tree.weight[1:, None] * (tree.value[1:] - tree.value[tree.parent[1:]]) ** 2
    fall = np.add.reduceat(between, starts_of(tree.n_children[nodes]))
    whole = fall.sum(axis=1, keepdims=True)
    highest = [
        tree.first_child[n] + tree.value[tree.children(n)].argmax(axis=0) for n in nodes.tolist()
    ]
    n_species = len(schema.targets)
    return Table(
        {
            "node": nodes.repeat(n_species),
            "feature": np.array(schema.names, object)[tree.feature[nodes]].repeat(n_species),
            "species": np.tile(np.array(schema.targets, object), len(nodes)),
            "share": (fall / np.where(whole > 0, whole, 1.0)).ravel(),
            "share_of_total": fall.ravel() / tree.sse[0],
            "highest_in": np.array(highest, np.int64).ravel(),
        }
    )
