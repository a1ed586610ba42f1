from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from sklearn.exceptions import NotFittedError

from gputree import RegressionTree, RegressionTreeCV, SplitSearch, evaluate
from gputree.plots import plot_cp, plot_curve, plot_partition, plot_tree
from tests.export_cases import with_formulas
from tests.mixed_table import HOSTILE, chain_model, hostile_table, mixed_table

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def fit(X, y, **options):
    return RegressionTree(backend="reference", **options).fit(X, y)


def words(ax):
    """All the text of a figure, which must be drawable."""
    ax.figure.draw_without_rendering()
    return "\n".join(text.get_text() for text in ax.figure.findobj(Text))


def assert_legible(ax):
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent().padded(-1) for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in boxes)
    assert min(text.get_fontsize() for text in ax.texts) > 4.5


@pytest.mark.parametrize("options", [{}, {"multiway": True}, {"cp": 0}], ids=str)
def test_tree_text_never_overlaps(options):
    model = fit(*mixed_table(1), **options)
    assert_legible(model.plot())
    ax = pyplot.subplots(figsize=(6, 4))[1]
    assert model.plot(ax) is ax
    assert_legible(ax)


def test_tree_shows_branches_means_and_sizes():
    x = np.where(np.arange(100) < 10, np.nan, np.arange(100))
    ax = fit(pd.DataFrame({"age": x}), np.where(x < 40, 1.5, 7.0)).plot()
    expected = {"age", "< 40", "≥ 40", "or missing", "1.5", "7", "n = 30", "n = 70"}
    assert expected <= set(words(ax).splitlines())


def test_large_trees_are_cut_and_say_so():
    model = chain_model(1499)
    assert "Cut at depth 15 of 1,499. The tree has 1,500 leaves" in words(plot_tree(model))
    assert "Cut at depth 2 of" in words(plot_tree(model, max_depth=2))
    level = np.arange(700) % 100
    ax = fit(level[:, None], level, categorical_features=[0], multiway=True).plot()
    assert "77 smaller" in words(ax)


def test_many_targets_get_bars_in_proportion():
    Y = np.repeat([np.arange(8.0), -np.arange(8.0) / 2], 20, axis=0)
    ax = fit(np.arange(40)[:, None], Y).plot()
    assert_legible(ax)
    bars = [path.vertices for path in ax.collections[-1].get_paths()[1::2]]
    lengths = np.array([corners[1, 0] - corners[0, 0] for corners in bars])
    np.testing.assert_allclose(lengths / lengths[1], Y[[0, -1]].ravel(), atol=1e-9)


def test_model_tree_has_formulas_in_its_leaves():
    X, y = mixed_table(0)
    model, _ = with_formulas(fit(X, y, max_depth=2).model_, X, n_members=2)
    ax = plot_tree(model)
    assert_legible(ax)
    member = model.committee.members[0]
    for leaf in np.flatnonzero(model.tree.is_leaf):
        strongest = np.abs(member.coefficients[leaf] * member.spread[leaf]).argmax()
        assert f"{abs(member.coefficients[leaf, strongest]):.4g} * " in words(ax)
    assert "first of a committee of 2" in words(ax)
    feature = X.columns[model.tree.feature[0]]
    drawn = plot_partition(model, X, y, feature).collections[1].get_offsets().data
    np.testing.assert_array_equal(drawn[:, 1], model.predict(X))
    with pytest.raises(TypeError, match="ModelTree has no cp table"):
        plot_cp(model)


def test_cp_plot_shows_the_table():
    model = RegressionTreeCV(cv=3, n_repeats=2, max_depth=3, backend="reference")
    table = model.fit(*mixed_table(0, 150)).cp_table_
    ax = model.plot_cp()
    lines = {line.get_label(): line for line in ax.lines}
    np.testing.assert_array_equal(lines["Training"].get_ydata(), table["rel_error"])
    np.testing.assert_array_equal(ax.containers[0].lines[0].get_ydata(), table["cv_error"])
    best = table["cv_error"].argmin()
    assert lines["Minimum + 1 SE"].get_ydata()[0] == (table["cv_error"] + table["cv_se"])[best]
    assert f"Smallest within 1 SE: {model.get_n_leaves()} lea" in words(ax)
    assert "Times best in 2 repeats" in words(ax)


@pytest.mark.parametrize(
    "pair", [("real", "colour"), ("size", "day"), ("moment", "wait"), ("clock", "flag")]
)
def test_each_point_lies_in_the_box_that_predicts_it(pair):
    X, y = mixed_table(2, gaps=0)
    X = X[list(pair)]
    model = fit(X, y, cp=0.003)
    ax = model.plot_partition(X, y, pair)
    boxes, _, points = ax.collections
    inside = np.array([path.contains_points(points.get_offsets()) for path in boxes.get_paths()])
    np.testing.assert_array_equal(inside.sum(axis=0), 1)
    np.testing.assert_array_equal(boxes.get_array()[inside.argmax(axis=0)], model.predict(X))
    assert all(name in words(ax) for name in pair)


def test_partition_over_one_feature_says_what_it_leaves_out():
    i = np.arange(100)
    X = pd.DataFrame({"a": i, "b": i % 2})
    model = fit(X, 10.0 * (i >= 40) + i % 2, cp=0)
    ax = model.plot_partition(features="a")
    steps = sorted(segment.tolist() for segment in ax.collections[0].get_segments())
    assert (steps[0][1], steps[1][0]) == ([39.5, 0.5], [39.5, 10.5])
    assert "4 leaves in 2 groups" in words(ax)
    with pytest.raises(ValueError, match="first splits on 'a'"):
        model.plot_partition(features="b")
    with pytest.raises(ValueError, match=r"no feature 'A'\. Did you mean 'a'"):
        model.plot_partition(features="A")


def test_predictions_and_importances():
    X, y = mixed_table(0)
    y[:5] = np.nan
    model = fit(X, y)
    ax = model.plot_predictions(X, y)
    expected = np.column_stack([model.predict(X), y])[5:]
    np.testing.assert_array_equal(ax.collections[0].get_offsets(), expected)
    assert f"RMSE {evaluate(model, X, y)['rmse']:.4g}" in words(ax)
    ax = model.plot_importances(max_features=3)
    top = np.argsort(-model.feature_importances_)[:3]
    assert [label.get_text() for label in ax.get_yticklabels()] == list(X.columns[top])
    np.testing.assert_allclose(ax.containers[0].datavalues, model.feature_importances_[top])


@pytest.mark.parametrize("feature", ["real", "size", "day", "wait", "wide"])
def test_curve_marks_the_least_sse(feature):
    search = SplitSearch(*mixed_table(0), backend="reference")
    ax = plot_curve(search, feature)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), search.curve(feature)["sse"])
    assert ax.lines[1].get_ydata() == search.curve(feature)["sse"].min()
    assert "Best cut" in words(ax)


@pytest.mark.parametrize("n_targets", [1, 2])
def test_dollar_signs_stay_text(n_targets):
    X, y = hostile_table(n_targets)
    model = fit(X, y)
    search = SplitSearch(X, y, backend="reference")
    pictures = [model.plot(), model.plot_partition(X, y), model.plot_importances()]
    pictures += [model.plot_predictions(X, y, target=0), plot_curve(search, 1)]
    for ax in pictures:
        assert HOSTILE[1] in words(ax)
        assert not any(t.get_parse_math() for t in ax.figure.findobj(Text) if "$" in t.get_text())


@pytest.mark.parametrize("y", [np.ones(60), np.arange(60) // 20], ids=["constant", "steps"])
def test_infinite_features_and_a_lone_root(y):
    X = np.repeat([-np.inf, 0, np.inf], 20)[:, None]
    model = fit(X, y)
    pictures = [model.plot(), model.plot_cp(), model.plot_partition(X, y)]
    pictures += [model.plot_predictions(X, y), model.plot_importances()]
    for ax in pictures:
        assert words(ax)
        assert np.isfinite(ax.axis()).all()


def test_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        plot_tree(RegressionTree())
