"""One exact tree, whatever the backend, code path, threads, memory or row order."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from gputree import RegressionTree, RegressionTreeCV
from gputree.cpu_fallback import device, threads
from tests.paths import PATHS, forced
from tests.random_tables import (
    assert_identical_trees,
    assert_same_trees,
    random_options,
    random_table,
    same_groups,
)


def case(seed):
    n_targets = 3 if seed % 4 == 3 else 1
    table = random_table(seed, [30, 300, 3000][seed % 3], 4, n_targets)
    return table, random_options(seed, n_targets)


@pytest.mark.parametrize("seed", range(60))
def test_every_cpu_path_agrees_with_the_reference(seed, monkeypatch):
    table, options = case(seed)
    ours = RegressionTree(backend="cpu", **options).fit(*table)
    reference = RegressionTree(backend="reference", **options).fit(*table)
    assert_same_trees(ours.tree_, reference.tree_)
    rng = np.random.default_rng(seed)
    new_rows = table[0].apply(lambda column: column.sample(frac=1, random_state=rng).array)
    np.testing.assert_array_equal(ours.apply(new_rows), reference.apply(new_rows))
    defaults = device.SIZES
    for path in PATHS:
        monkeypatch.setattr(device, "SIZES", forced(defaults, path))
        assert_identical_trees(
            RegressionTree(backend="cpu", **options).fit(*table).tree_, ours.tree_
        )


@pytest.mark.parametrize("n_features", [16, 23, 150])
@pytest.mark.parametrize("options", [{"missing": "surrogate"}, {"n_competitors": 100}])
def test_wide_tables_agree_with_the_reference(n_features, options):
    rng = np.random.default_rng(n_features)
    X, y = rng.random((3000, n_features)), rng.normal(size=3000)
    ours, reference = (
        RegressionTree(max_depth=2, backend=backend, n_jobs=1, **options).fit(X, y).tree_
        for backend in ("cpu", "reference")
    )
    assert_same_trees(ours, reference)


@pytest.mark.parametrize("seed", range(100, 112))
def test_row_order_threads_and_memory_change_nothing(seed, monkeypatch):
    (X, y, w), options = case(seed)
    tree = RegressionTree(n_jobs=1, **options).fit(X, y, w).tree_
    order = np.random.default_rng(seed).permutation(len(y))
    monkeypatch.setattr(threads, "WORK_PER_THREAD", 1)
    monkeypatch.setattr(device, "SIZES", forced(device.SIZES, "subtraction, zoom and tiles"))
    other = RegressionTree(n_jobs=5, memory_limit=400_000, **options)
    other.fit(X.iloc[order], y[order], None if w is None else w[order])
    assert_identical_trees(other.tree_, tree)


@pytest.mark.parametrize("seed", range(200, 212))
def test_training_rows_reach_the_leaves_that_counted_them(seed):
    (X, y, w), options = case(seed)
    model = RegressionTree(**options).fit(X, y, w)
    leaves = model.apply(X)[slice(None) if w is None else w > 0]
    tree = model.tree_
    np.testing.assert_array_equal(
        np.bincount(leaves, minlength=tree.n_nodes), tree.n_rows * tree.is_leaf
    )


@pytest.mark.parametrize("seed", [1, 4, 7, 10, 19])
def test_cross_validation_agrees_with_the_reference(seed):
    table, options = case(seed)
    ours, reference = (
        RegressionTreeCV(cv=4, n_repeats=2, backend=backend, **options).fit(*table).cp_table_
        for backend in ("cpu", "reference")
    )
    for name, column in reference.items():
        np.testing.assert_allclose(ours[name], column, rtol=1e-7, err_msg=name)


@pytest.mark.parametrize(
    ("n_targets", "options"),
    [
        (1, {"max_depth": 7}),
        (1, {"max_leaf_nodes": 45}),
        (1, {"max_depth": 5, "weighted": True}),
        (1, {"max_depth": 5, "gaps": True}),
        (6, {"max_depth": 6}),
    ],
)
def test_the_same_groups_as_scikit_learn(n_targets, options):
    options, rng = dict(options), np.random.default_rng(n_targets)
    # scikit-learn treats values within 1e-7 as equal.
    X = rng.random((20_000, 6), np.float32) * 1024
    y = np.sin(X @ rng.normal(size=(6, n_targets)) / 600) + rng.normal(size=(len(X), n_targets))
    w = rng.exponential(size=len(X)) if options.pop("weighted", False) else None
    if options.pop("gaps", False):
        X[rng.random(X.shape) < 0.1] = np.nan
    ours = RegressionTree(**options).fit(X, y, w)
    theirs = DecisionTreeRegressor(min_samples_split=20, min_samples_leaf=7, **options).fit(X, y, w)
    assert same_groups(ours.apply(X), theirs.apply(X))
    np.testing.assert_allclose(ours.predict(X).ravel(), theirs.predict(X).ravel(), atol=1e-12)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


@pytest.mark.parametrize(
    "layout",
    [np.asfortranarray, lambda X: np.repeat(X, 2, axis=1)[:, ::2], lambda X: X[::-1].copy()[::-1]],
)
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u8", "i4", "u1", "i2"])
def test_dtype_and_layout_change_nothing(dtype, layout):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 250, (2000, 3))
    y = np.sin(X[:, 0] / 30) + rng.normal(size=len(X))
    expected = RegressionTree(max_depth=5).fit(X.astype(float), y)
    stored = layout(X.astype(dtype))
    model = RegressionTree(max_depth=5).fit(stored, y)
    assert_identical_trees(model.tree_, expected.tree_)
    np.testing.assert_array_equal(model.predict(stored), expected.predict(X + 0.25))
