"""Inputs that other regression trees get wrong."""

import pickle

import numpy as np
import pandas as pd
import pytest

from gputree import RegressionTree
from tests.random_tables import assert_identical_trees

i = np.arange(100)
STEP = 1.0 * (i >= 37)


@pytest.fixture(params=["cpu", "reference"])
def fit(request):
    def fit(X, y, w=None, max_depth=1, **options):
        X = X[:, None] if X.ndim == 1 else X
        options = {"cp": 0, "min_samples_split": 2, "min_samples_leaf": 1} | options
        return RegressionTree(max_depth=max_depth, backend=request.param, **options).fit(X, y, w)

    return fit


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (1_700_000_000 + i, STEP),
        (2**60 + i, STEP),
        (np.int64(-(2**63)) + i, STEP),
        (np.int64(2**63 - 100) + i, STEP),
        (np.uint64(2**64 - 100) + i.astype(np.uint64), STEP),
        (np.datetime64("2026-01-01", "ns") + i, STEP),
        (i * 1e-10, STEP),
        (i * 5e-324, STEP),
        (1 + i * 2.0**-52, STEP),
        (1e308 + i * 5e305, STEP),
        (i, 1e9 + STEP),
        (i, 1e-9 * STEP),
        (i, 1e150 * STEP),
        (i, 1e-140 * STEP),
        (np.r_[-np.inf, 1:98, np.inf, np.inf], 1.0 * (i >= 98)),
        (np.r_[-np.inf, 1:98, np.inf, np.inf], 1.0 * (i >= 1)),
        (np.where(i < 37, -np.inf, np.inf), STEP),
        (np.where(i < 37, np.inf, np.nan), STEP),
    ],
)
def test_a_step_is_found_exactly_at_any_scale(fit, x, y):
    np.testing.assert_array_equal(fit(x, y).predict(x[:, None]), y)


def test_negative_zero_is_zero(fit):
    assert fit(np.where(i < 37, -0.0, 0.0), STEP).get_n_leaves() == 1


def test_a_rare_tail_is_not_lost_to_binning(fit):
    k = np.arange(100_000)
    tree = fit(k, 1000.0 * (k >= 99_990)).tree_
    assert (tree.n_rows[2], tree.value[2, 0]) == (10, 1000)


def test_thresholds_agree_with_predict(fit):
    rows = np.arange(200) / 20
    for start in range(1, 100):
        model = fit(i / 10, 1.0 * (i >= start))
        np.testing.assert_array_equal(
            model.predict(rows[:, None]), rows >= model.tree_.threshold[0]
        )


def test_a_thousand_categories(fit):
    k = np.arange(20_000) % 1000
    X = pd.DataFrame({"c": pd.Categorical([f"c{v:03}" for v in k])})
    np.testing.assert_array_equal(fit(X, 1.0 * (k % 2)).predict(X), k % 2)


def test_an_unseen_category_takes_the_heavier_side(fit):
    X = pd.DataFrame({"c": pd.Categorical(["a"] * 70 + ["b"] * 20 + [None] * 10)})
    model = fit(X, np.repeat([1.0, 2, 9], [70, 20, 10]), max_depth=None)
    assert model.predict(pd.DataFrame({"c": ["a", "z", None]})).tolist() == [1, 1, 9]


def test_categories_are_matched_by_label(fit):
    model = fit(
        pd.DataFrame({"c": pd.Categorical(list("abcd") * 25)}), 1.0 * (i % 4), max_depth=None
    )
    rows = pd.DataFrame({"c": pd.Categorical(["d", "b"], categories=["d", "b"])})
    assert model.predict(rows).tolist() == [3, 1]


def test_columns_are_matched_by_name(fit):
    X = pd.DataFrame({"a": i, "b": i % 7})
    np.testing.assert_array_equal(fit(X, STEP).predict(X[["b", "a"]]), STEP)


@pytest.mark.parametrize(("start", "expected"), [(20, 1), (50, 0), (80, 0)])
def test_a_gap_seen_only_at_predict_takes_the_heavier_side(fit, start, expected):
    assert fit(i, 1.0 * (i >= start)).predict([[np.nan]]) == expected


def test_a_zero_weight_row_is_no_row(fit):
    x, y = np.array([0.0, 1, 2, 3, 10, 11]), np.array([0.0, 0, 99, 99, 1, 1])
    model = fit(x, y, np.array([1.0, 1, 0, 0, 1, 1]))
    assert_identical_trees(model.tree_, fit(x[[0, 1, 4, 5]], y[[0, 1, 4, 5]]).tree_)
    assert model.tree_.threshold[0] == 5.5


def test_ties_go_to_the_lowest_feature_then_the_lowest_threshold(fit):
    tree = fit(np.c_[i, i], 1.0 * ((i < 20) | (i >= 80))).tree_
    assert (tree.feature[0], tree.threshold[0]) == (0, 19.5)


@pytest.mark.parametrize("n", [100, 50_000])
@pytest.mark.parametrize(("extra", "first_wins"), [(1e-12, True), (1e-8, False)])
def test_a_later_cut_must_win_by_more_than_a_tie(fit, n, extra, first_wins):
    k = np.arange(n)
    y = (k < 0.21 * n) + (1 + extra) * (k >= 0.79 * n)
    assert fit(k, y).tree_.n_rows[1] == round((0.21 if first_wins else 0.79) * n)


def test_balanced_xor_gains_nothing(fit):
    X = np.c_[i % 2, i // 2 % 2]
    assert fit(X, 0.1 + 0.3 * (X[:, 0] ^ X[:, 1]), max_depth=None).get_n_leaves() == 1


def test_an_outlier_does_not_blur_the_other_splits(fit):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 3))
    y = X[:, 0] + rng.normal(size=3000) * 0.1
    X[0], y[0] = 2, 1e12
    with_outlier, without = fit(X, y, max_depth=7), fit(X[1:], y[1:], max_depth=6)
    np.testing.assert_allclose(with_outlier.predict(X[1:]), without.predict(X[1:]), rtol=1e-12)


@pytest.mark.parametrize("scale", [1e-250, 1e-6, 1e200])
def test_the_scale_of_the_weights_does_not_matter(fit, scale):
    rng = np.random.default_rng(0)
    X, y, w = rng.random((500, 2)), rng.normal(size=500), rng.exponential(size=500)
    expected = fit(X, y, w, max_depth=4).predict(X)
    np.testing.assert_allclose(fit(X, y, w * scale, max_depth=4).predict(X), expected, rtol=1e-11)


def test_a_tiny_target_keeps_its_precision_beside_a_huge_one(fit):
    rng = np.random.default_rng(0)
    Y = np.c_[1e12 * STEP, 1e-12 * rng.random(100), np.full(100, 0.1)]
    expected = [Y[:37].mean(axis=0), Y[37:].mean(axis=0)]
    np.testing.assert_allclose(fit(i, Y).tree_.value[1:], expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("scale", "word"), [(1e200, "large"), (1.7e308, "large"), (1e-200, "small")]
)
def test_squares_that_float64_cannot_hold_are_refused(scale, word):
    with pytest.raises(ValueError, match=f"too {word} for float64"):
        RegressionTree().fit(i[:, None], scale * (2 * STEP - 1))


def test_a_tree_1499_deep():
    X, y = np.eye(1500, dtype=np.uint8), np.arange(1500.0)
    model = RegressionTree(cp=0, min_samples_split=2, min_samples_leaf=1).fit(X, y)
    assert (model.get_depth(), model.get_n_leaves()) == (1499, 1500)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), y)
    assert len(model.summary()) > 1000


def test_levels_with_equal_means_keep_their_order_whatever_the_weights(fit):
    X = pd.DataFrame({"c": list("abcdefgh")})
    for seed in range(10):
        w = np.random.default_rng(seed).lognormal(size=8)
        model = fit(X, np.r_[[0.1] * 7, 0.7], w, min_samples_leaf=3)
        assert model.apply(X).tolist() == [1] * 5 + [2] * 3
