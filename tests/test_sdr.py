"""The play-golf tutorial's multiway tree, grown by standard deviation reduction."""

import json

import numpy as np
import pytest

from gputree import RegressionTree, SplitSearch
from tests.parity import BACKENDS, close_to, read_csv

pytestmark = pytest.mark.parametrize("backend", BACKENDS)


@pytest.fixture
def golf(reference):
    record = json.loads((reference / "sdr" / "golf.json").read_text())
    table = read_csv(reference / "data" / record["data"])
    return record, table[record["features"]], table[record["target"]]


def options(backend):
    return {"criterion": "sdr", "multiway": True, "min_samples_leaf": 1, "backend": backend}


def test_the_tree_is_the_tutorials(golf, backend):
    record, X, y = golf
    model = RegressionTree(min_samples_split=4, min_relative_std=0.1, **options(backend)).fit(X, y)
    tree = model.tree_
    rows_of = {node: [] for node in range(tree.n_nodes)}
    for row, node in enumerate(model.apply(X)):
        while node >= 0:
            rows_of[node].append(row)
            node = tree.parent[node]
    assert sorted(rows_of.values()) == sorted(node["rows"] for node in record["nodes"])
    for node, rows in rows_of.items():
        (recorded,) = (other for other in record["nodes"] if other["rows"] == rows)
        assert tree.value[node, 0] == close_to(recorded["mean"])
        assert np.sqrt(tree.sse[node] / tree.weight[node]) == close_to(recorded["sd"])
        assert recorded["split"] == (None if tree.is_leaf[node] else X.columns[tree.feature[node]])
    assert list(model.predict(X)) == close_to(record["predictions"])


def test_every_features_reduction_is_the_tutorials(golf, backend):
    record, X, y = golf
    with SplitSearch(X, y, **options(backend)) as search:
        for node in record["nodes"]:
            if node["split"]:
                table = search.by_feature(node["rows"])
                gains = dict(zip(table["feature"], table["gain"], strict=True))
                assert gains == close_to(dict.fromkeys(X.columns, 0) | node["sdr"])
