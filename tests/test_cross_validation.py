import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, RepeatedKFold, TimeSeriesSplit

from gputree import RegressionTree, RegressionTreeCV
from gputree.core.inputs import Targets
from gputree.core.peers import ALONE
from gputree.core.protocol import listed
from gputree.growing.folds import make_folds
from gputree.growing.share import Share
from tests.random_tables import random_table

rng = np.random.default_rng(0)
X = rng.random((400, 3))
Y = np.sin(6 * X[:, 0]) + X[:, 1] + 0.5 * rng.normal(size=400)
W = rng.exponential(size=400)


def assert_same_tables(a, b):
    for name in a.cp_table_:
        np.testing.assert_allclose(a.cp_table_[name], b.cp_table_[name], rtol=1e-10, err_msg=name)


@pytest.mark.parametrize("cv", [KFold(5), TimeSeriesSplit(3)])
@pytest.mark.parametrize("options", [{}, {"max_leaf_nodes": 6}, {"criterion": "sdr", "cp": 0}])
def test_errors_equal_those_of_separate_fits(cv, options):
    model = RegressionTreeCV(cv=cv, **options).fit(X, Y, W)
    cps, variance = model.cp_table_["cp"], np.cov(Y, aweights=W, ddof=0)
    errors, weights = [], []
    for train, test in cv.split(X):
        fold = RegressionTree(**(options | {"cp": 0})).fit(X[train], Y[train], W[train])
        scale = variance / np.cov(Y[train], aweights=W[train], ddof=0)
        trees = (fold.prune(cp=cp) for cp in np.r_[1, np.sqrt(cps[1:] * cps[:-1]) * scale])
        errors.append([(tree.predict(X[test]) - Y[test]) ** 2 / variance for tree in trees])
        weights.append(W[test])
    q, w = np.hstack(errors), np.hstack(weights)
    np.testing.assert_allclose(model.cp_table_["cv_error"], np.average(q, 1, w))
    np.testing.assert_allclose(
        model.cp_table_["cv_se"] ** 2, np.cov(q, aweights=w, ddof=0).diagonal() / len(w)
    )


def test_the_two_choices():
    least = RegressionTreeCV(selection="min").fit(X, Y)
    table = least.cp_table_
    best = table["cv_error"].argmin()
    close = table["cv_error"] <= table["cv_error"][best] + table["cv_se"][best]
    assert least.get_n_leaves() == table["n_leaves"][best]
    assert RegressionTreeCV().fit(X, Y).get_n_leaves() == table["n_leaves"][close][0]
    assert least.prune(cp=1e-4).get_n_leaves() == table["n_leaves"][-1] > least.get_n_leaves()


def test_noise_and_constants_keep_the_root():
    assert RegressionTreeCV().fit(X, np.random.default_rng(1).normal(size=400)).get_n_leaves() == 1
    assert RegressionTreeCV().fit(X, np.ones(400)).cp_table_["cv_error"].tolist() == [0]


def test_the_scale_of_the_weights_changes_nothing():
    assert_same_tables(RegressionTreeCV().fit(X, Y, W), RegressionTreeCV().fit(X, Y, W * 1e6))


def test_rows_that_do_not_count_change_nothing():
    kept = W > 0.3
    y = np.where(W < 0.1, np.nan, Y)
    assert_same_tables(
        RegressionTreeCV().fit(X, y, 1.0 * kept), RegressionTreeCV().fit(X[kept], Y[kept])
    )


def test_batches_of_folds_change_nothing():
    few_at_a_time = RegressionTreeCV(n_repeats=4, memory_limit=100_000).fit(X, Y)
    assert_same_tables(few_at_a_time, RegressionTreeCV(n_repeats=4).fit(X, Y))
    assert few_at_a_time.cp_table_["times_best"].sum() == 4


def test_ways_to_name_the_same_folds():
    x, y = X[:60], Y[:60]
    expected = RegressionTreeCV(cv=LeaveOneOut()).fit(x, y)
    for cv in (60, 1000, np.arange(60), [f"f{k}" for k in range(60)], LeaveOneOut().split(x)):
        assert_same_tables(RegressionTreeCV(cv=cv).fit(x, y), expected)


def test_a_repeating_splitter_counts_its_repeats():
    model = RegressionTreeCV(cv=RepeatedKFold(n_splits=3, n_repeats=5, random_state=0)).fit(X, Y)
    assert model.cp_table_["times_best"].sum() == 5


@pytest.mark.parametrize("cv", [4, GroupKFold(4)])
def test_groups_share_a_fold(cv):
    groups = np.arange(400) % 13
    targets = Targets(Y[:, None])
    made = make_folds(cv, 1, 0, groups, Share(targets, ALONE, None)).each
    folds = [(listed(fold.train, targets), listed(fold.test, targets)) for fold in made]
    assert len(folds) == 4
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(400))


@pytest.mark.parametrize(
    ("options", "groups", "message"),
    [
        ({"cv": 1}, None, "cv must be at least 2"),
        ({"cv": "ten"}, None, "cv must be a number of folds"),
        ({"cv": [0, 1]}, None, "cv needs one label for each of 400 rows"),
        ({"cv": [([0, 400], [1])]}, None, "Fold 0 of cv names row 400"),
        ({"cv": []}, None, "holds out no usable row"),
        ({"cv": KFold(), "n_repeats": 2}, None, "n_repeats needs"),
        ({"selection": "best"}, None, "selection must be one of"),
        ({"random_state": "a"}, None, "random_state must be"),
        ({}, np.zeros(400), "groups needs at least 2"),
        ({}, np.r_[np.nan, 1:400], "groups has missing labels"),
    ],
)
def test_bad_folds_are_refused(options, groups, message):
    with pytest.raises(ValueError, match=message):
        RegressionTreeCV(**options).fit(X, Y, groups=groups)


@pytest.mark.parametrize("seed", range(6))
def test_folds_skip_only_surrogates_that_no_row_needs(seed, monkeypatch):
    table = random_table(seed, 500)
    estimator = RegressionTreeCV(missing="surrogate", cv=4, cp=0.002)
    sparing = estimator.fit(*table).cp_table_["cv_error"]
    monkeypatch.setattr("gputree.growing.cross_validation.replace", lambda growth, **_: growth)
    np.testing.assert_array_equal(estimator.fit(*table).cp_table_["cv_error"], sparing)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_seed_gives_the_same_folds_in_every_release_and_on_any_threads(n_jobs):
    targets = Targets(np.zeros((200_000, 1)))
    folds = list(make_folds(7, 1, 3, None, Share(targets, ALONE, None), n_jobs).each)
    held_out = [listed(fold.test, targets) for fold in folds]
    assert [len(rows) for rows in held_out] == [len(fold.test) for fold in folds]
    assert [(len(rows), rows.sum()) for rows in held_out[::6]] == [
        (28572, 2857395370),
        (28571, 2857646092),
    ]
