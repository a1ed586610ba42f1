"""Parity with rpart on real tables."""

from functools import cache

import numpy as np
import pytest

from gputree import RegressionTree, RegressionTreeCV, SplitSearch, evaluate
from tests.parity import BACKENDS, differing_if, read_csv, reason_in
from tests.rpart_case import FIELDS, RpartCase

CASES = """
    airquality car90 car90_ordered cu_mileage cu_price gaps_no_surrogates gaps_surrogatestyle1
    gaps_usesurrogate0 gaps_usesurrogate1 gaps_usesurrogate2 gaps_weights_int gaps_weights_real
    gaps_weights_zero golf growth portland_cp005 portland_deep portland_default portland_factors
    sigmoid solder stl_lead toy_grid toy_grid_full wine_deep wine_default
""".split()  # noqa: SIM905


# The fields that cannot match: cases, fields, and the reason. Each is checked to differ.
UNBOUND = [
    (
        "gaps_usesurrogate0 gaps_usesurrogate1 gaps_no_surrogates",
        "shape importance pruned cp_table true_path cv cv_head",
        "With usesurrogate 0 or 1, or no surrogates, rpart keeps rows at inner nodes.",
    ),
    ("gaps_usesurrogate0", "surrogates", "With usesurrogate 0 they place no rows."),
    ("gaps_surrogatestyle1", " ".join(FIELDS), "We lack surrogatestyle 1."),
    (
        "car90_ordered",
        "shape pruned cp_table true_path cv cv_head",
        "Where both sides weigh the same, rpart keeps undecided rows at the node.",
    ),
    ("cu_price", "cv", "The same happens in the tree of fold 4."),
    (
        "car90_ordered",
        "predictions probes",
        "An ordered level on a threshold goes down in rpart's predictions, and up here.",
    ),
    (
        "gaps_weights_zero",
        "shape sizes surrogates importance cv",
        "rpart counts zero-weight rows, also towards minsplit. Here they are no rows.",
    ),
    ("car90 wine_deep", "importance", "At marked ties, rounding gave rpart the later feature."),
    ("portland_deep portland_factors wine_deep", "cp_table", "rpart's pruning is inexact."),
    ("portland_deep gaps_weights_real wine_deep", "cv", "So is its pruning of the folds' trees."),
]

pytestmark = pytest.mark.parametrize("backend", BACKENDS)
load_case = cache(RpartCase)


@pytest.fixture
def case_named(reference, backend):
    return lambda name: load_case(reference / "rpart" / f"{name}.json", reference / "data", backend)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("name", CASES)
def test_matches_rpart(case_named, name, field):
    check = getattr(case_named(name), f"check_{field}")
    with differing_if(reason_in(UNBOUND, name, field)):
        check()


def test_the_portland_example(reference, case_named, backend):
    table = read_csv(reference / "data" / "portland_trees.csv")
    X, y = table[["Tree_Height", "Crown_Width"]], table["Carbon_Sequestration_lb"]
    folds = case_named("portland_cp005").record["folds"]
    options = {"cp": 0.005, "missing": "surrogate", "backend": backend}

    def rmse(model):
        return evaluate(model, X[1039:], y[1039:])["rmse"]

    model = RegressionTree(**options).fit(X[:1039], y[:1039])
    assert model.n_missing_targets_ == 2
    assert round(rmse(model), 5) == 15.37258
    assert [round(rmse(model.prune(cp=cp)), 1) for cp in (0.01, 0.021, 0.0077)] == [
        14.3,
        16.9,
        14.2,
    ]
    for selection, n_leaves in [("min", 10), ("1se", 7)]:
        chosen = RegressionTreeCV(cv=folds, selection=selection, **options).fit(X[:1039], y[:1039])
        assert chosen.get_n_leaves() == n_leaves


def test_the_st_louis_example_with_default_options(case_named, backend):
    case = case_named("stl_lead")
    model = RegressionTree(backend=backend).fit(case.X[:75], case.y[:75])
    scores = evaluate(model, case.X[75:], case.y[75:])
    assert round(scores["correlation"] ** 2, 7) == 0.3905506
    assert round(scores["mae"], 8) == 0.03592384


def test_the_grid_example_scores_every_first_cut(case_named, backend):
    case = case_named("toy_grid")
    with SplitSearch(case.X, case.y, min_samples_leaf=1, backend=backend) as search:
        sse = np.concatenate([search.curve(name)["sse"] for name in "XY"])
    assert list(sse.round(5)) == case.record["published"]["total_sse_first_split"]


@pytest.mark.parametrize("name", ["sigmoid", "toy_grid", "stl_lead", "growth", "wine_default"])
def test_complete_numeric_tables_need_no_surrogates(case_named, backend, name):
    case = case_named(name)
    options = case.model.parameters
    kept = {
        key: options[key] for key in ("cp", "min_samples_split", "min_samples_leaf", "max_depth")
    }
    n = case.record["n_train"]
    model = RegressionTree(backend=backend, **kept).fit(case.X[:n], case.y[:n])
    assert list(model.apply(case.X)) == [case.node_of[i] for i in case.record["pred_node"]]
