import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from gputree import RegressionTree
from tests.random_tables import assert_identical_trees, random_options, random_table


def noisy_xor(seed, n=600):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 3), np.float32) * 1024
    return X, ((X[:, 0] > 512) ^ (X[:, 1] > 512)) + rng.normal(size=n) * 0.4


def least_cost(tree, price):
    """By dynamic programming: the least SSE plus price per leaf of any subtree."""
    cost = tree.sse + price
    for node in reversed(range(tree.n_nodes)):
        if tree.n_children[node]:
            cost[node] = min(cost[node], cost[tree.children(node)].sum())
    return cost[0]


@pytest.mark.parametrize("seed", range(16))
def test_growing_at_cp_gives_the_best_subtree_of_the_full_tree(seed):
    table = noisy_xor(seed) if seed % 2 else random_table(seed, 400)
    options = random_options(seed, 1) | {"max_depth": None, "multiway": seed % 4 == 0}
    full = RegressionTree(cp=0, **options).fit(*table)
    for cp in (0.002, 0.01, 0.04):
        tree, price = RegressionTree(cp=cp, **options).fit(*table).tree_, cp * full.tree_.sse[0]
        assert_identical_trees(tree, full.prune(cp=cp).tree_)
        cost = tree.sse[tree.is_leaf].sum() + price * tree.n_leaves
        assert cost == pytest.approx(least_cost(full.tree_, price), rel=1e-9)


def test_a_weak_split_stays_if_those_under_it_pay():
    grid = np.indices((2, 2)).reshape(2, 4).T.repeat(50, axis=0)
    y = (grid[:, 0] ^ grid[:, 1]) + 0.001 * grid[:, 0]
    assert RegressionTree(cp=0.3).fit(grid, y).get_n_leaves() == 4
    assert RegressionTree(cp=0.34).fit(grid, y).get_n_leaves() == 1


def test_the_cp_table_is_scikit_learns_pruning_path():
    X, y = noisy_xor(0, 3000)
    table = RegressionTree(cp=0).fit(X, y).cp_table_
    peer = DecisionTreeRegressor(min_samples_split=20, min_samples_leaf=7)
    path = peer.cost_complexity_pruning_path(X, y)
    np.testing.assert_allclose(table["cp"], path.ccp_alphas[::-1] / y.var(), rtol=1e-7)
    np.testing.assert_allclose(table["rel_error"], path.impurities[::-1] / y.var(), rtol=1e-9)


def test_every_row_of_the_table_can_be_picked():
    X, y = noisy_xor(1)
    model = RegressionTree(cp=0.001).fit(X, y)
    for row in model.cp_table_.rows():
        pruned = model.prune(cp=row["cp"])
        assert pruned.get_n_leaves() == row["n_leaves"] == row["n_splits"] + 1
        assert 1 - pruned.score(X, y) == pytest.approx(row["rel_error"])
    sizes = model.cp_table_["n_leaves"]
    for limit in (1, 2, 5, 11, 10**6):
        assert model.prune(n_leaves=limit).get_n_leaves() == sizes[sizes <= limit].max()
    assert model.get_n_leaves() == sizes[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either cp or n_leaves"),
        ({"cp": 0.1, "n_leaves": 2}, "either cp or n_leaves"),
        ({"cp": 0.001}, "grown to cp=0.01"),
        ({"cp": -1}, "cp must be"),
        ({"n_leaves": 0}, "n_leaves must be"),
    ],
)
def test_bad_pruning_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        RegressionTree().fit(*noisy_xor(0)).prune(**arguments)


def test_a_constant_target_has_a_one_row_table():
    model = RegressionTree().fit(np.arange(50.0)[:, None], np.full(50, 0.1))
    assert list(model.cp_table_.rows()) == [
        {"cp": 0.01, "n_splits": 0, "n_leaves": 1, "rel_error": 1}
    ]
    assert model.predict([[3.0]]) == 0.1


def test_a_multiway_split_that_exceeds_the_leaf_limit_is_passed_over():
    X = np.c_[np.arange(400) // 200, np.arange(400) % 5]
    y = 100.0 * X[:, 0] + X[:, 1]
    options = {"multiway": True, "categorical_features": [1]}
    sizes = [
        RegressionTree(max_leaf_nodes=k, **options).fit(X, y).get_n_leaves() for k in (5, 6, 10)
    ]
    assert sizes == [2, 6, 10]
