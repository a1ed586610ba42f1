import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

from gputree import RegressionTree, RegressionTreeCV
from gputree.text.explain import explain
from gputree.text.nodes import nodes
from gputree.text.rules import rules
from gputree.text.summary import summary
from tests.export_cases import with_formulas
from tests.mixed_table import HOSTILE, chain_model, hostile_table, mixed_table
from tests.printed_rules import passes

i = np.arange(100)


def fit(X, y, weights=None, **options):
    return RegressionTree(**{"backend": "reference"} | options).fit(X, y, weights)


@pytest.fixture(scope="module")
def surrogates():
    X, y = mixed_table(0)
    return fit(X, y.mask(y.index < 3), missing="surrogate", n_competitors=2), X


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": "surrogate"},
        {"missing": "surrogate", "max_surrogates": 1},
        {"multiway": True},
        {"backend": "cpu", "missing": "surrogate"},
        {"backend": "cpu", "exact": False},
    ],
    ids=str,
)
def test_printed_rules_route_every_training_row(seed, options):
    X, y = mixed_table(seed, 120, gaps=0.2)
    model = fit(X, y, cp=0, min_samples_leaf=2, min_samples_split=6, **options)
    printed = {}
    for paragraph in str(model.rules()).split("\n\n"):
        head, *lines = paragraph.splitlines()
        printed[int(re.match(r"Leaf (\d+)", head)[1])] = [line[6:] for line in lines]
    assert len(printed) == model.get_n_leaves() > 20
    for row, leaf in zip(X.to_dict("records"), model.apply(X), strict=True):
        met = [node for node, rule in printed.items() if all(passes(c, row, X) for c in rule)]
        assert met == [leaf]


def test_rules_merge_conditions_and_place_missing_values():
    x = np.where(i < 10, np.nan, i)
    model = fit(pd.DataFrame({"x": x}), np.select([x < 40, x >= 70], [0.0, 9.0], 5.0))
    assert [[str(c) for c in rule.conditions] for rule in model.rules()] == [
        ["x < 40"],
        ["40 <= x < 70 or missing"],
        ["x >= 70"],
    ]
    assert [(rule.n, rule.value) for rule in model.rules()] == [(30, 0), (40, 5), (30, 9)]


def test_missing_against_present():
    model = fit(pd.DataFrame({"x": np.where(i < 30, np.nan, 1.0)}), 1.0 * (i < 30))
    assert list(model.nodes()["condition"]) == ["all rows", "x is not missing", "x is missing"]


def test_nodes_match_the_rows_that_reach_them():
    X, y = mixed_table(1)
    model = fit(X, y)
    table = pd.DataFrame(model.nodes()).query("is_leaf")
    groups = y.groupby(model.apply(X))
    np.testing.assert_array_equal(table["node"], list(groups.groups))
    np.testing.assert_array_equal(table["n"], groups.size())
    np.testing.assert_allclose(table["mean"], groups.mean())
    np.testing.assert_allclose(table["sd"], groups.std(ddof=0))
    np.testing.assert_allclose(table["se"], groups.sem())
    np.testing.assert_allclose(table["sse"], groups.var(ddof=0) * groups.size())
    assert "weight" not in table
    assert fit(X, y, np.full(len(y), 0.5)).nodes()["weight"][0] == 150


def test_splits_match_rpart(reference):
    case = json.loads((reference / "rpart" / "airquality.json").read_text())
    data = pd.read_csv(reference / "data" / case["data"])
    X = data[[feature["name"] for feature in case["features"]]]
    table = pd.DataFrame(
        fit(X, data[case["target"]], missing="surrogate", n_competitors=4).splits()
    )
    root = case["nodes"][0]
    expected = pd.DataFrame([root["split"], *root["competitors"], *root["surrogates"]])
    assert list(table["feature"]) == list(expected["var"])
    for name in ("threshold", "improve", "agree", "adj", "count"):
        np.testing.assert_allclose(table[name], expected[name], rtol=1e-9)


def test_splits_of_a_leaf_and_of_no_node(surrogates):
    model, _ = surrogates
    assert model.splits(model.tree_.n_nodes - 1).n_rows == 0
    for node in (-1, model.tree_.n_nodes, "0"):
        with pytest.raises(ValueError, match="node must be a node number from 0 to"):
            model.splits(node)


def test_summary_has_every_part(surrogates):
    text = surrogates[0].summary()
    parts = ["for outcome", "297 rows", "3 rows dropped", "rel_error", "Importance", "competitor"]
    for part in [*parts, "surrogate", "improve", "agree", "adj", "sse"]:
        assert part in text
    assert text.count(" *\n") == surrogates[0].get_n_leaves()
    assert repr(text) == str(text)


def test_each_printed_cp_prunes_to_its_row():
    model = RegressionTreeCV(cv=3, backend="reference").fit(*mixed_table(2, 150))
    section = model.summary(max_leaves=None, digits=1).split("\n\n")[1]
    rows = [line.split() for line in section.splitlines()[2:]]
    assert len(rows) == model.cp_table_.n_rows
    for cp, _, n_leaves, *_ in rows:
        assert model.prune(cp=float(cp)).get_n_leaves() == int(n_leaves)
    assert "this tree, 1 SE" in section
    assert "minimum" in section


def test_means_far_from_zero_stay_apart():
    assert "= 1000000001\n" in str(fit(i[:, None], 1e9 + (i >= 37)).rules())


@pytest.mark.parametrize("y", [np.ones(100), np.zeros((100, 6))])
def test_tree_without_splits(y):
    model = fit(i[:, None], y)
    assert "1 leaf, depth 0" in model.summary()
    assert [rule.conditions for rule in model.rules()] == [()]
    assert model.explain([5]).leaf == 0


def test_target_names_carry_through():
    X, Y = hostile_table(n_targets=2)
    model = fit(X, Y)
    assert {f"mean_{name}" for name in Y} <= set(model.nodes())
    for shown in (model.summary(), model.rules(), model.explain(X.iloc[0])):
        assert all(name in str(shown) for name in Y)
        assert HOSTILE[0] in str(shown)
        assert "<img" not in shown._repr_html_()


def test_very_deep_tree_prints():
    model = chain_model(1499)
    brief = summary(model)
    assert len(brief.splitlines()) < 220
    assert "Cut at depth 63 of 1499" in brief
    assert summary(model, max_leaves=None).count(" *") == 1500
    assert nodes(model).n_rows == 2999
    found = rules(model)
    assert len(found[0].conditions) == 1499
    assert "1,460 more rules" in repr(found)
    assert len(explain(model, np.zeros(1499)).steps) == 1500


def test_explanations_agree_with_predict(surrogates):
    model, _ = surrogates
    X, _ = mixed_table(5, 40, gaps=0.4)
    told = [model.explain(X.iloc[row]) for row in range(len(X))]
    assert [each.prediction for each in told] == model.predict(X).tolist()
    assert [each.leaf for each in told] == model.apply(X).tolist()
    assert any("is missing; surrogate" in str(each) for each in told)


def test_explanation_of_a_model_tree():
    X, y = mixed_table(0)
    model, _ = with_formulas(fit(X, y).model_, X, n_members=2)
    told = explain(model, X.iloc[0])
    assert (told.prediction, told.leaf) == (model.predict(X)[0], model.apply(X)[0])
    n_terms = np.count_nonzero(model.committee.members[0].coefficients[told.leaf])
    assert str(told).count(" * ") == n_terms
    assert "first of a committee of 2" in str(told)


def test_explain_takes_a_row_in_any_form():
    X = pd.DataFrame({"a": 2**60 + i, "b": np.array(["u", "v"])[i % 2]})
    model = fit(X, 1.0 * (i >= 37) + 3 * (i % 2))
    row = {"a": 2**60 + 37, "b": "v"}
    forms = [row, list(row.values()), X.iloc[37], X.iloc[[37]], pl.DataFrame([row])]
    for form in forms:
        reasons = [step.reason for step in model.explain(form).steps]
        assert reasons == ["all rows", "b = v", f"a = {2**60 + 37}, so a >= {2**60 + 36}"]
    with pytest.raises(ValueError, match="one row, but was given 100"):
        model.explain(X)
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        model.explain({"a": 1})
    unseen = str(model.explain({"a": None, "b": "w"}))
    assert "b has a label not seen at fit; takes the default branch" in unseen
    assert "a is missing; takes the default branch" in unseen


def test_explanation_is_true_of_a_row_between_training_values():
    model = fit(np.repeat([348.0, 375.0], 20)[:, None], np.repeat([0.0, 1.0], 20))
    assert model.nodes()["condition"][1] == "x0 < 360"
    assert model.explain([361.0]).steps[1].reason == "x0 = 361, so x0 < 370"
