"""Parity with mvpart, MVPARTwrap and labdsv on real communities."""

from functools import cache

import pytest

from gputree.core.splits import COMPETITOR
from gputree.ecology import indicator_species
from tests.mvpart_case import FIELDS, MvpartCase, assert_same_errors, assert_same_minimum
from tests.parity import BACKENDS, differing_if, reason_in, splits_in_role

CASES = ["doubs", "mite", "mite_controls", "mite_factors", "mite_missing", "spider"]

# The fields that cannot match: cases, fields, and the reason. Each is checked to differ.
UNBOUND = [
    (
        "mite_missing",
        "groups cp_table true_path pruned cv cv_head minimum one_se",
        "mvpart keeps rows that lack a split's feature at that node.",
    ),
    ("mite", "cp_table", "mvpart's pruning is inexact in row 11."),
    (
        "mite mite_factors",
        "cv",
        "A held-out level that a node lacks goes right in mvpart, and to the heavier side here.",
    ),
    ("mite_controls", "minimum one_se", "mvpart never chooses the root."),
]

load_case = cache(MvpartCase)


@pytest.fixture(params=BACKENDS)
def case_named(reference, request):
    folder = reference / "mvpart"
    return lambda name: load_case(folder / f"{name}.json", reference / "data", request.param)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("name", CASES)
def test_matches_mvpart(case_named, name, field):
    check = getattr(case_named(name), f"check_{field}")
    with differing_if(reason_in(UNBOUND, name, field)):
        check()


@pytest.mark.parametrize("case_named", ["cpu"], indirect=True)  # 2,000 trees: not the reference
def test_a_hundred_repeats_of_ten_folds(case_named):
    doubs, mite = case_named("doubs"), case_named("mite")
    run = doubs.record["cv"][-1]
    fitted = doubs.cross_validated(run)
    assert fitted.cp_table_["times_best"].sum() == 100
    assert_same_errors(fitted, run, slice(None))
    assert_same_minimum(fitted, run)
    assert fitted.get_n_leaves() == 2
    # From the third row on, some fold meets a level that one of its nodes lacks.
    run = mite.record["cv"][-1]
    assert_same_errors(mite.cross_validated(run), run, slice(2))


def test_the_doubs_example(case_named):
    case = case_named("doubs")
    model = case.estimator.prune(n_leaves=2)
    assert list(model.cp_table_["cp"][:2].round(7)) == [0.4369561, 0.1044982]
    names, competitors = model.feature_names_in_, splits_in_role(model.model_, 0, COMPETITOR)
    assert (names[model.tree_.feature[0]], model.tree_.threshold[0]) == ("alt", 361.5)
    assert list(names[competitors["feature"]]) == [s["var"] for s in case.splits[1][1:5]]
    table = indicator_species(case.Y, model.apply(case.X))
    trout = next(row for row in table.rows() if row["species"] == "TRU")
    assert round(trout["indval"], 7) == 0.8674301
    assert trout["p_value"] == 0.001


def test_the_mite_example(case_named):
    table = case_named("mite").estimator.cp_table_
    assert (table["n_leaves"][1], round(table["rel_error"][1], 3)) == (2, 0.748)
    assert round(table["cp"][10], 7) == 0.0160359
