import numpy as np
import pandas as pd
import pytest

from gputree import RegressionTree, RegressionTreeCV, SplitSearch
from tests.random_tables import assert_identical_trees

rng = np.random.default_rng(0)
N = 2000
X = pd.DataFrame(
    {"a": rng.random(N), "b": rng.integers(0, 40, N), "c": rng.choice(list("pqr"), N), "flat": 1.0}
)
Y = (3 * (X.a > 0.3) + np.sin(X.b) + (X.c == "q") + rng.normal(size=N)).to_numpy()


def sse(y):
    return ((y - y.mean()) ** 2).sum()


@pytest.mark.parametrize("rows", [None, np.arange(N) % 3 == 0, np.arange(50, 120)])
def test_best_is_the_root_of_a_tree_on_those_rows(rows):
    x, y = (X, Y) if rows is None else (X.iloc[rows], Y[rows])
    split, tree = SplitSearch(X, Y).best(rows), RegressionTree(max_depth=1).fit(x, y).tree_
    left = (x.a < split.threshold).to_numpy()
    assert (split.feature, split.threshold) == ("a", tree.threshold[0])
    assert (split.left.n, split.right.n) == (left.sum(), (~left).sum())
    assert (split.left.mean, split.right.mean) == pytest.approx((y[left].mean(), y[~left].mean()))
    assert split.gain == pytest.approx(sse(y) - sse(y[left]) - sse(y[~left]))


def test_by_feature_is_each_feature_alone():
    table = pd.DataFrame(SplitSearch(X, Y).by_feature()).set_index("feature")
    assert table.gain.is_monotonic_decreasing
    assert table.gain["flat"] == 0
    assert table.levels["c"] == ("p", "r")
    for name in "abc":
        alone = SplitSearch(X[[name]], Y).best()
        assert (table.gain[name], table.n_left[name]) == (alone.gain, alone.left.n)


def test_the_curve_is_every_allowed_threshold():
    search = SplitSearch(X, Y, min_samples_leaf=100)
    curve = search.curve("b")
    cuts = [t for t in np.arange(39) + 0.5 if 100 <= (X.b < t).sum() <= N - 100]
    assert curve["threshold"].tolist() == cuts
    np.testing.assert_allclose(curve["sse"], [sse(Y[X.b < t]) + sse(Y[X.b > t]) for t in cuts])
    curve = search.curve(0)
    assert curve["threshold"][curve["sse"].argmin()] == search.best().threshold


def test_a_new_target_and_fits_share_the_table():
    with SplitSearch(X, Y) as search:
        w = np.arange(N) % 3
        other = search.with_target(X.b**2, w)
        assert other.best() == SplitSearch(X, X.b**2, w).best()
        for estimator in (RegressionTree, RegressionTreeCV):
            assert_identical_trees(estimator().fit(search).tree_, estimator().fit(X, Y).tree_)
        with pytest.raises(ValueError, match="holds its own y"):
            RegressionTree().fit(search, Y)
    with pytest.raises(ValueError, match="closed"):
        search.best()
    assert other.best().feature == "b"


def test_no_split_is_none():
    assert SplitSearch(X, np.ones(N)).best() is None
    assert SplitSearch(X, Y).best([0, 1, 2]) is None


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda search: search.best([N]), "rows names row 2000"),
        (lambda search: search.best([True]), "rows is a mask of shape"),
        (lambda search: search.best([]), "rows picks no row"),
        (lambda search: search.best([0.5]), "whole row numbers"),
        (lambda search: search.curve("flta"), "Did you mean 'flat'"),
        (lambda search: search.curve("c"), "unordered category"),
    ],
)
def test_bad_questions_are_refused(ask, message):
    with pytest.raises(ValueError, match=message):
        ask(SplitSearch(X, Y))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("start", [np.uint64(2**64 - 40), np.int64(2**63 - 40)])
def test_the_curve_of_the_widest_integers_is_exact(start):
    x = start + np.arange(40, dtype=start.dtype)
    curve = SplitSearch(x[:, None], np.arange(40.0), min_samples_leaf=1).curve(0)
    assert curve["threshold"].tolist() == x[1:].tolist()
