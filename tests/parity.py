"""Comparing a fitted model with a tree recorded from rpart or mvpart.

In a record the root is node 1, and node i has the children 2i (left) and 2i + 1. Left is the side
with the lower mean, so nodes are paired by the rows that they take and never by position.
"""

from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import pytest

from gputree.core.splits import COMPETITOR, LEVELS, RANK

BACKENDS = ["reference", "cpu"]

# The first rows of a cp table, which differences deep in the folds' trees do not reach.
HEAD = 5


def close_to(expected, rel=1e-9):
    return pytest.approx(expected, rel=rel, abs=1e-11)


def read_csv(path, text_columns=()):
    """Numbers are rounded correctly, which pandas' own parser does not do in every version."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])
    for name in table.columns.difference(list(text_columns)):
        with suppress(ValueError):
            table[name] = [float(cell) for cell in table[name]]
    return table


def options_of(control):
    """Our options for R's controls."""
    return {
        "cp": control["cp"],
        "min_samples_split": control["minsplit"],
        "min_samples_leaf": max(control["minbucket"], 1),
        "max_depth": control["maxdepth"],
        "n_competitors": control["maxcompete"],
        "missing": "surrogate",
        "max_surrogates": control["maxsurrogate"],
    }


@contextmanager
def differing_if(reason):
    """With a reason, the comparison must fail: a list of known differences cannot go stale."""
    if reason is None:
        yield
    else:
        with pytest.raises(AssertionError):
            yield


def reason_in(unbound, case, field):
    """Why a field of a case cannot match, from (cases, fields, reason) rows; None if it must."""
    reasons = (
        why for cases, fields, why in unbound if case in cases.split() and field in fields.split()
    )
    return next(reasons, None)


def splits_in_role(model, node, role):
    splits = model.tree.splits_of(node)
    return splits[splits["role"] == role]


def left_branch(model, split, recorded):
    """The branch of our split that is the recorded one's left; None if the two differ."""
    feature = model.schema.features[split["feature"]]
    if feature.name != recorded["var"]:
        return None
    if "threshold" in recorded:
        same = split["threshold"] == close_to(recorded["threshold"], rel=1e-11)
        return int(split["flipped"] == (recorded["left"] == "<")) if same else None
    sides = recorded["sides"]
    if split["kind"] == RANK:
        # A level that the node lacks may lie on the threshold, and then goes up here, down in R.
        ours = {
            label: int((rank < split["threshold"]) == split["flipped"])
            for rank, label in enumerate(feature.levels)
            if label in sides and rank != split["threshold"]
        }
    else:
        assert split["kind"] == LEVELS
        ours = {feature.levels[level]: b for level, b in model.tree.splits.levels_of(split)}
        if ours.keys() != sides.keys():
            return None
    lefts = {branch ^ (sides[label] == "R") for label, branch in ours.items()}
    return int(lefts.pop()) if len(lefts) == 1 else None


class Pairing:
    """The part of a recorded tree that a model's tree shares.

    node_of: our node for each recorded id.
    left: for each id that both trees split alike, our branch that is R's left.
    parted: the ids at which the trees split differently.
    stranding: the ids of splits at which R kept some rows out of both children. Here every row
        reaches a leaf, so the children are not comparable.
    """

    def __init__(self, model, nodes, primaries):
        self.node_of, self.left, self.parted, self.stranding = {1: 0}, {}, [], []
        tree, waiting = model.tree, [1]
        while waiting:
            number = waiting.pop()
            node, children = self.node_of[number], [2 * number, 2 * number + 1]
            if tree.is_leaf[node] and number not in primaries:
                continue
            left = None
            if not tree.is_leaf[node] and number in primaries:
                left = left_branch(model, tree.splits_of(node)[0], primaries[number])
            if left is None:
                self.parted.append(number)
                continue
            self.left[number] = left
            whole, *parts = (nodes[i].get("wt", nodes[i]["n"]) for i in [number, *children])
            if sum(parts) != close_to(whole):
                self.stranding.append(number)
                continue
            first = tree.first_child[node]
            self.node_of.update(zip(children, [first + left, first + 1 - left], strict=True))
            waiting += children


def lies_under(tree, node, ancestor):
    while node > ancestor:
        node = tree.parent[node]
    return node == ancestor


def assert_same_destinations(model, X, recorded, node_of):
    """Each row passes through the last node of its recorded path that both trees have."""
    strays = []
    for row, (leaf, number) in enumerate(zip(model.apply(X), recorded, strict=True)):
        while number not in node_of:
            number //= 2
        if not lies_under(model.tree, leaf, node_of[number]):
            strays.append(row)
    assert not strays


def assert_same_competitors(model, node, recorded, count_key):
    """Equal gains in order. A cut marked as tied may be another one, or in another place."""
    ours = splits_in_role(model, node, COMPETITOR)
    assert list(ours["gain"] / model.tree.sse[node]) == close_to([s["improve"] for s in recorded])
    for split, expected in zip(ours, recorded, strict=True):
        if not expected.get("tied"):
            assert left_branch(model, split, expected) is not None, (node, expected)
            assert split["count"] == expected[count_key]


def weakest_link_path(sse_of):
    """Breiman's pruning of a recorded tree, by the book: (cp, splits, relative error) rows.

    The rows run from the root alone to the whole tree, whose cp is given as 0.
    """
    inner = {number for number in sse_of if 2 * number in sse_of}
    rows, price = [], 0.0
    while True:
        below = {}
        for number in sorted(sse_of, reverse=True):
            below[number] = (sse_of[number], 0)
            if number in inner:
                (a, i), (b, j) = below[2 * number], below[2 * number + 1]
                below[number] = (a + b, i + j + 1)
        rows.append((price / sse_of[1], below[1][1], below[1][0] / sse_of[1]))
        if not inner:
            return np.array(rows[::-1])
        prices = {
            number: (sse_of[number] - below[number][0]) / below[number][1] for number in inner
        }
        price = min(prices.values())
        for number in sorted(inner):
            if prices[number] <= price * (1 + 1e-9) or (number > 1 and number // 2 not in inner):
                inner.remove(number)
