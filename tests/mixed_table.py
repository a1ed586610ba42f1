"""A generated table with every kind of column, for the tests of files, text and pictures."""

import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd

from gputree import RegressionTree
from gputree.core.splits import Splits
from gputree.core.tree import Tree
from gputree.growing.pruning import cp_table
from gputree.tables.schema import Feature

HOSTILE = ["</script><img src=x onerror=alert(1)>", r"$\frac{$", '=1+"2"', "a, b and c", "<!--"]


def mixed_table(seed, n=300, gaps=0.1):
    """Features that all bear on the target and resemble each other, so that surrogates arise."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=n)

    def whole(high):
        rank = (shared + rng.normal(size=n)).argsort().argsort()
        return rank * high // n

    start = pd.Timestamp("2024-03-01")
    sizes = ["XXS", "XS", "S", "M", "L", "XL", "XXL"]
    X = pd.DataFrame(
        {
            "real": whole(n) / 7 - 20,
            "narrow": (whole(30) / 10).astype("f4"),
            "wide": pd.array(2**60 + whole(50), "Int64"),
            "colour": np.array(["red", "dark green", "b, c", "it's", "x or y", "6"])[whole(6)],
            "size": pd.Categorical.from_codes(whole(7), sizes, ordered=True),
            "flag": pd.array(whole(2) == 1, "boolean"),
            "day": [(start + pd.Timedelta(days=int(k))).date() for k in whole(60)],
            "moment": start.tz_localize("America/New_York") + pd.to_timedelta(whole(n) * 7001, "s"),
            "clock": [dt.time(int(k) // 60, int(k) % 60, 30) for k in whole(1440)],
            "wait": pd.to_timedelta((whole(n) - n // 2) * 1234_567_890_123, "ns"),
        }
    )
    y = pd.Series(sum(rng.random() * X[name].rank() / n for name in X), name="outcome")
    y += rng.normal(size=n) * 0.3
    for name in X:
        X[name] = X[name].mask(rng.random(n) < gaps)
    return X, y


def hostile_table(n_targets=1):
    """Names and labels that are markup in HTML, mathtext or a spreadsheet."""
    row = np.arange(100)
    X = pd.DataFrame({HOSTILE[0]: np.array(HOSTILE)[row % 5], HOSTILE[1]: row})
    y = 10.0 * (row % 5) + 7 * (row >= 50)
    Y = pd.DataFrame({HOSTILE[1] + "</title>": y, "$b$": -y})
    return X, Y.iloc[:, 0] if n_targets == 1 else Y


def chain_model(depth):
    """The tree that `np.eye(depth + 1)` gives, without the time it takes to fit."""
    options = {"min_samples_split": 2, "min_samples_leaf": 1, "backend": "reference"}
    stump = RegressionTree(**options).fit([[0.0], [1.0]], [0.0, 1.0]).model_
    node = np.arange(2 * depth + 1)
    inner = np.append(0, node[1:-2:2])
    n_rows = np.ones(len(node), np.int64)
    n_rows[inner] = depth + 1 - np.arange(depth)
    table = stump.tree.splits.table.repeat(depth)
    table["node"], table["feature"], table["count"] = inner, np.arange(depth), n_rows[inner]
    n_children = (2 * (n_rows > 1)).astype(np.int32)
    sse = n_rows - 1.0
    tree = Tree(
        n_children, n_rows, n_rows * 1.0, node[:, None] / 2, sse, sse / depth, Splits(table)
    )
    schema = replace(stump.schema, features=tuple(Feature(f"x{k}") for k in range(depth)))
    return replace(stump, schema=schema, grown=tree, cp=0.0, cp_table=cp_table(tree, 0.0))
