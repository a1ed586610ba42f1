"""A tree's nodes, and one node's splits, as tables."""

from numbers import Integral
from typing import Any

import numpy as np

from gputree.core.splits import SURROGATE, THRESHOLD, exact_value
from gputree.core.tree import Tree
from gputree.models.fitted import FittedModel
from gputree.search.results import as_times
from gputree.tables.results import Table
from gputree.tables.schema import Feature
from gputree.text.conditions import branch_text, levels_text, split_condition
from gputree.text.values import name_text

ROLES = ("primary", "surrogate", "competitor")


def nodes(model: FittedModel) -> Table:
    """One row per node, in order of node number.

    `sd` divides by the weight, and `se` is sd / sqrt(n - 1). With many targets, `sd`, `se` and
    `sse` cover them all, and each has a column `mean_<name>`.
    """
    schema, tree = model.schema, model.tree
    names = ["mean"] if len(schema.targets) == 1 else [f"mean_{name}" for name in schema.targets]
    sd = np.sqrt(tree.sse / tree.weight)
    return Table(
        {
            "node": np.arange(tree.n_nodes),
            "parent": tree.parent.copy(),
            "depth": tree.depth.copy(),
            "is_leaf": tree.is_leaf,
            "condition": [branch_text(schema, tree, node) for node in range(tree.n_nodes)],
            "n": tree.n_rows.copy(),
            **({"weight": tree.weight.copy()} if is_weighted(tree) else {}),
            **dict(zip(names, tree.value.T.copy(), strict=True)),
            "sd": sd,
            "se": sd / np.sqrt(np.where(tree.n_rows > 1, tree.n_rows - 1, np.nan)),
            "sse": tree.sse.copy(),
        }
    )


def splits(model: FittedModel, node: int = 0, max_levels: int | None = None) -> Table:
    """A node's primary split, its competitors, then its surrogates. A leaf has none.

    `condition` is what goes to the first child, and `threshold` is exact. `improve` is `gain` as
    a share of the node's SSE, or of its standard deviation under "sdr". `count` is the rows that
    had the feature; for a surrogate, the rows that it placed.
    """
    tree = model.tree
    if not isinstance(node, Integral) or not 0 <= int(node) < tree.n_nodes:
        raise ValueError(f"node must be a node number from 0 to {tree.n_nodes - 1}, not {node!r}.")
    return split_table(model, tree.splits_of(int(node)), max_levels)


def split_table(model: FittedModel, own: np.ndarray, max_levels: int | None) -> Table:
    """`splits` for the SPLIT records of any number of nodes, which stay in order of node."""
    schema, tree = model.schema, model.tree
    own = own[np.lexsort((own["role"] == SURROGATE, own["node"]))]
    stands_in = own["role"] == SURROGATE
    features = [schema.features[feature] for feature in own["feature"]]
    whole = tree.sse[own["node"]]
    if model.parameters.get("criterion") == "sdr":
        whole = np.sqrt(whole / tree.weight[own["node"]])
    gain = np.where(stands_in, np.nan, own["gain"])
    return Table(
        {
            "role": [ROLES[role] for role in own["role"]],
            "feature": [feature.name for feature in features],
            "condition": [_first_branch(model, split, max_levels) for split in own],
            "threshold": list(map(_exact_threshold, features, own)),
            "gain": gain,
            "improve": gain / whole,
            "agree": np.where(stands_in, own["agreement"], np.nan),
            "adj": np.where(stands_in, own["adjusted"], np.nan),
            "count": own["count"].astype(np.int64),
        }
    )


def is_weighted(tree: Tree) -> bool:
    return not np.allclose(tree.weight, tree.n_rows, rtol=1e-9, atol=0)


def _first_branch(model: FittedModel, split: np.void, max_levels: int | None) -> str:
    splits = model.tree.splits
    if split["n_branches"] == 2:
        return split_condition(model.schema, splits, split, 0).text(max_levels)
    feature = model.schema.features[split["feature"]]
    levels = tuple(splits.levels_of(split)[:, 0].tolist())
    return (
        f"{name_text(feature.name)}: a branch each for {levels_text(feature, levels, max_levels)}"
    )


def _exact_threshold(feature: Feature, split: np.void) -> Any:
    if split["kind"] != THRESHOLD:
        return np.nan
    threshold = exact_value(split)
    return as_times(feature, np.array([-int(-threshold // 1)]))[0] if feature.unit else threshold
