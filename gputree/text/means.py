"""A node's prediction in words."""

from collections.abc import Callable

import numpy as np

from gputree.core.tree import Tree
from gputree.tables.schema import Schema
from gputree.text.values import listed, mean_formatter, name_text

# With more targets than this, only those with the largest means are named.
NAMED_TARGETS = 4


def telling_targets(tree: Tree, limit: int) -> np.ndarray:
    """In their own order, the `limit` targets whose means vary most between the leaves."""
    spread = tree.weight[tree.is_leaf] @ (tree.value[tree.is_leaf] - tree.value[0]) ** 2
    return np.sort(np.argsort(-spread, kind="stable")[:limit])


def means_formatter(
    schema: Schema, tree: Tree, digits: int = 4, max_targets: int | None = NAMED_TARGETS
) -> Callable[[np.ndarray], str]:
    """Turns a row of `tree.value` into "price = 3.5", or "a = 1, b = 2" for many targets."""
    as_text = mean_formatter(tree, digits)
    names = [name_text(name) for name in schema.targets]

    def text(means: np.ndarray) -> str:
        shown = np.arange(len(names))
        if max_targets is not None and len(names) > max_targets:
            shown = np.argsort(-np.abs(means), kind="stable")[: max_targets - 1]
        return listed([f"{names[k]} = {as_text(means[k])}" for k in shown], len(names))

    return text


def plain_means(schema: Schema, means: np.ndarray) -> float | tuple[float, ...]:
    """One row's prediction as a float, or as a tuple if y was a table."""
    return float(means[0]) if schema.flat_target else tuple(means.tolist())
