"""Peers that each hold some of the rows grow the tree of the whole table."""

import numpy as np
import pytest
from sklearn.model_selection import KFold

from gputree import RegressionTree, RegressionTreeCV
from gputree.cpu_fallback import device
from tests.paths import PATHS, forced
from tests.random_tables import assert_identical_trees, random_options, random_table
from tests.thread_peers import fit_on_peers


@pytest.mark.parametrize("seed", range(36))
def test_any_partitioning_gives_the_same_tree(seed, monkeypatch):
    n_targets = 3 if seed % 5 == 3 else 1
    X, y, w = random_table(seed, [40, 400, 3000, 1000, 3000][seed % 5], 4, n_targets)
    if seed % 7 == 0:
        y[: len(y) * 3 // 4] = np.nan
    estimator = RegressionTree(backend="cpu", **random_options(seed, n_targets))
    expected = estimator.fit(X, y, w).tree_
    monkeypatch.setattr(device, "SIZES", forced(device.SIZES, list(PATHS)[seed % len(PATHS)]))
    for model in fit_on_peers(estimator, X, y, w, seed, n_peers=2 + seed % 3):
        assert_identical_trees(model.tree, expected)


def test_inexact_trees_too_where_every_value_has_a_bin():
    X, y, w = random_table(0, 1500)
    estimator = RegressionTree(backend="cpu", cp=0, exact=False)
    assert_identical_trees(
        fit_on_peers(estimator, X, y, w, 0)[0].tree, estimator.fit(X, y, w).tree_
    )


@pytest.mark.parametrize(
    ("options", "groups"),
    [({"cv": 4, "n_repeats": 2}, None), ({"cv": 3}, np.arange(900) % 17), ({"cv": KFold(3)}, None)],
)
def test_folds_do_not_depend_on_the_partitioning(options, groups, monkeypatch):
    monkeypatch.setattr("gputree.growing.folds.SHUFFLED_ROWS", 100)
    X, y, _ = random_table(1, 900)
    w = np.arange(900) % 4
    estimator = RegressionTreeCV(backend="cpu", max_depth=4, **options)
    expected = estimator.fit(X, y, w, groups).model_
    for model in fit_on_peers(estimator, X, y, w, 0, groups=groups):
        assert_identical_trees(model.tree, expected.tree)
        for name, column in expected.cp_table.items():
            np.testing.assert_allclose(model.cp_table[name], column, rtol=1e-12)


def test_peers_agree_on_unseeded_folds():
    X, y, _ = random_table(1, 300)
    for cv in (3, KFold(3, shuffle=True)):
        estimator = RegressionTreeCV(backend="cpu", cv=cv, random_state=None, max_depth=1)
        errors = [model.cp_table["cv_error"][0] for model in fit_on_peers(estimator, X, y, None, 0)]
        assert errors[0] == errors[1] == errors[2] == pytest.approx(1.01, abs=0.05)
