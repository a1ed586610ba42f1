import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from gputree import RegressionTree, RegressionTreeCV, SplitSearch, backends, evaluate
from tests.random_tables import assert_identical_trees

rng = np.random.default_rng(0)
X = rng.random((5000, 4))
Y = np.sin(6 * X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=len(X))
ROWS_ARE_COUNTED = {
    "check_sample_weight_equivalence_on_dense_data": "size limits and folds count rows, not weight"
}


@parametrize_with_checks(
    [RegressionTree(), RegressionTreeCV()], expected_failed_checks=lambda _: ROWS_ARE_COUNTED
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_without_size_limits_weights_are_repeated_rows():
    w = np.random.default_rng(1).integers(0, 4, 300)
    model = RegressionTree(min_samples_split=2, min_samples_leaf=1, max_depth=6)
    weighted = clone(model).fit(X[:300], Y[:300], w).predict(X)
    np.testing.assert_allclose(
        weighted, model.fit(X[:300].repeat(w, 0), Y[:300].repeat(w)).predict(X)
    )


def test_pipelines_searches_and_pickles():
    pipeline = make_pipeline(StandardScaler(), RegressionTree())
    search = GridSearchCV(pipeline, {"regressiontree__max_depth": [1, 5]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"regressiontree__max_depth": 5}
    np.testing.assert_array_equal(search.predict(X), pickle.loads(pickle.dumps(search)).predict(X))


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "mae"},
        {"cp": -0.1},
        {"cp": "small"},
        {"cp": np.nan},
        {"min_samples_leaf": 0},
        {"min_samples_split": 0.5},
        {"max_depth": -1},
        {"max_leaf_nodes": 0},
        {"missing": "drop"},
        {"max_surrogates": -1},
        {"n_competitors": True},
        {"multiway": "yes"},
        {"min_relative_std": -1},
        {"backend": "gpu"},
        {"n_jobs": 0},
        {"memory_limit": "1GB"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must be"):
        RegressionTree(**options).fit(X, Y)


def test_sdr_takes_one_target():
    with pytest.raises(ValueError, match="takes one target, but y has 2"):
        RegressionTree(criterion="sdr").fit(X, np.c_[Y, Y])


def test_too_little_memory_is_refused_with_both_sizes():
    with pytest.raises(
        MemoryError, match=r"needs [\d.]+ kB of CPU memory, but memory_limit is 1.0 kB"
    ):
        RegressionTree(memory_limit=1000).fit(X, Y)


def test_without_a_gpu_cuda_is_an_error_and_auto_is_the_cpu(monkeypatch):
    monkeypatch.setattr(backends, "cuda_problem", lambda: "there is none.")
    monkeypatch.setattr(backends, "CELLS_WORTH_A_GPU", 0)
    with pytest.raises(RuntimeError, match="backend='cuda' cannot run: there is none"):
        RegressionTree(backend="cuda").fit(X, Y)
    model = RegressionTree().fit(X, Y)
    assert model.backend_ == "cpu"
    np.testing.assert_array_equal(model.predict(X), model.set_params(backend="cuda").predict(X))


@pytest.mark.parametrize(("n_jobs", "asks"), [(1, True), (2, True), (3, False)])
def test_auto_wants_a_gpu_sooner_with_fewer_threads(n_jobs, asks, monkeypatch):
    asked = []
    monkeypatch.setattr(backends, "cuda_problem", lambda: asked.append(1) or "there is none.")
    monkeypatch.setattr(backends, "CELLS_WORTH_A_GPU", X.size // 2)
    RegressionTree(n_jobs=n_jobs).fit(X, Y)
    assert bool(asked) == asks


def test_rows_without_a_target_are_dropped_and_counted():
    model = RegressionTree().fit(X, np.r_[[np.nan] * 3, Y[3:]])
    assert model.n_missing_targets_ == 3
    assert_identical_trees(model.tree_, RegressionTree().fit(X[3:], Y[3:]).tree_)


def test_inexact_trees_cut_between_bins_and_fit_nearly_as_well():
    exact, binned = (RegressionTree(max_depth=9, exact=e).fit(X, Y) for e in (True, False))
    assert binned.score(X, Y) == pytest.approx(exact.score(X, Y), abs=0.005)
    searches = [SplitSearch(X[:, :1], Y, exact=exact) for exact in (True, False)]
    steps = [1.0 * (X[:, 0] >= value) for value in np.sort(X[:, 0])[2000:2040]]
    cuts = [{search.with_target(y).best().left.n for y in steps} for search in searches]
    assert cuts[0] == set(range(2000, 2040))
    assert len(cuts[1]) <= 5
    tree = binned.tree_
    np.testing.assert_array_equal(np.bincount(binned.apply(X)), tree.n_rows * tree.is_leaf)


def test_inexact_trees_are_exact_on_few_values():
    few = (X * 200).round()
    exact, binned = (RegressionTree(max_depth=9, exact=e).fit(few, Y) for e in (True, False))
    assert_identical_trees(binned.tree_, exact.tree_)


def test_progress_rises_to_one_and_can_stop_a_fit():
    shares = []
    RegressionTreeCV().fit(X, Y, progress=shares.append)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    with pytest.raises(ZeroDivisionError):
        RegressionTree().fit(X, Y, progress=lambda share: 1 / share)


def test_fitting_arrays_imports_no_file_or_gpu_library():
    script = (
        "import sys, numpy, gputree; x = numpy.arange(99.0)[:, None];"
        "gputree.RegressionTree().fit(x, x).predict(x);"
        "print({'cupy', 'duckdb', 'matplotlib', 'numba.cuda', 'sqlglot'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_evaluate():
    model = RegressionTree().fit(X, Y)
    predicted = model.predict(X)[1:]
    expected = {
        "rmse": metrics.root_mean_squared_error(Y[1:], predicted),
        "mse": metrics.mean_squared_error(Y[1:], predicted),
        "mae": metrics.mean_absolute_error(Y[1:], predicted),
        "r2": metrics.r2_score(Y[1:], predicted),
        "correlation": np.corrcoef(Y[1:], predicted)[0, 1],
    }
    assert evaluate(model, X, np.r_[np.nan, Y[1:]]) == pytest.approx(expected)


def test_evaluate_matches_targets_by_name():
    targets = pd.DataFrame({"a": Y, "b": X[:, 2]})
    model = RegressionTree().fit(X, targets)
    assert model.target_names_.tolist() == ["a", "b"]
    assert evaluate(model, X, targets[["b", "a"]]) == evaluate(model, X, targets)


def test_a_thousand_targets_within_a_memory_limit():
    targets = np.outer(Y[:600], np.arange(1000)) + np.random.default_rng(0).normal(size=(600, 1000))
    limited = RegressionTree(max_depth=3, memory_limit=10_000_000).fit(X[:600], targets)
    assert_identical_trees(limited.tree_, RegressionTree(max_depth=3).fit(X[:600], targets).tree_)
