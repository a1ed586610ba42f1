from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gputree import RegressionTree
from gputree.ecology import discriminant_species, hellinger, indicator_species, indicators

COUNTS = {"carp": [1, 0, 9], "pike": [3, 2, 16]}
ROOTS_OF_SHARES = [[0.5, 0.75**0.5], [0, 1], [0.6, 0.8]]


def community(seed, n_sites=60, n_species=5):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"depth": rng.random(n_sites), "bed": rng.choice(list("abc"), n_sites)})
    rates = X[["depth"]].to_numpy() * rng.random(n_species) * 4
    rates[X["bed"] == "a", 0] += 9
    return X, rng.poisson(rates)


def plain_indicator_values(Y, groups):
    members = [Y[groups == label] for label in np.unique(groups)]
    means = np.array([rows.mean(axis=0) for rows in members])
    return means / means.sum(axis=0) * [(rows > 0).mean(axis=0) for rows in members]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_hellinger_keeps_the_kind_of_frame_and_its_names(make):
    result = hellinger(make(COUNTS))
    assert type(result) is type(make(COUNTS))
    assert_allclose(np.column_stack([result["carp"], result["pike"]]), ROOTS_OF_SHARES)


def test_hellinger_keeps_an_index_and_leaves_its_input_alone():
    frame = pd.DataFrame(COUNTS, index=list("xyz"), dtype=float).set_axis([7, 8], axis=1)
    result = hellinger(frame)
    assert (list(result.index), list(result.columns)) == (list("xyz"), [7, 8])
    array = frame.to_numpy(copy=True)
    assert_allclose(hellinger(array), ROOTS_OF_SHARES)
    assert_array_equal(array.T, list(COUNTS.values()))


def test_an_empty_site_stays_zero_with_a_warning():
    with pytest.warns(UserWarning, match=r"1 of 2 sites have no species \(first: row index 1\)"):
        assert_array_equal(hellinger([[0, 4], [0, 0]]), [[0, 1], [0, 0]])


@pytest.mark.parametrize("function", [hellinger, lambda Y: indicator_species(Y, [0, 0, 1])])
@pytest.mark.parametrize(
    ("pike", "message"),
    [
        ([1, -2, 1], "'pike' at row index 1 is -2"),
        ([1, 1, None], "'pike' at row index 2 is missing"),
        ([np.inf, 1, 1], "'pike' is infinite at row index 0"),
        (["few", "many", "few"], "'pike' must be numeric"),
    ],
)
def test_bad_abundances_are_named(function, pike, message):
    with pytest.raises(ValueError, match=message):
        function(pd.DataFrame(COUNTS | {"pike": pike}))


@pytest.mark.parametrize(("Y", "message"), [([1, 2], "one column"), (np.ones((0, 2)), "one site")])
def test_hellinger_needs_sites_and_species(Y, message):
    with pytest.raises(ValueError, match=message):
        hellinger(Y)


@pytest.mark.parametrize("multiway", [False, True])
def test_discriminant_shares_are_each_species_fall_in_sse(multiway):
    X, Y = community(0)
    w = np.random.default_rng(0).uniform(0.5, 2, len(Y))
    model = RegressionTree(max_depth=1, multiway=multiway).fit(X, Y, w)
    leaves = model.apply(X)

    def sse(rows):
        return w[rows] @ (Y[rows] - np.average(Y[rows], axis=0, weights=w[rows])) ** 2

    fall = sse(leaves > 0) - sum(sse(leaves == leaf) for leaf in set(leaves))
    table = discriminant_species(model)
    assert model.get_n_leaves() == 2 + multiway
    assert_allclose(table["share"], fall / fall.sum())
    assert_allclose(table["share_of_total"], fall / sse(leaves > 0).sum())
    assert set(table["feature"]) == {"bed"}
    assert table["highest_in"][0] == leaves[X["bed"] == "a"][0]


def test_discriminant_shares_add_up_to_what_the_pruned_tree_explains():
    X, Y = community(1)
    model = RegressionTree(cp=0, min_samples_leaf=2).fit(X, Y).prune(n_leaves=4)
    table = pd.DataFrame(discriminant_species(model.model_))
    assert_allclose(table.groupby("node")["share"].sum(), [1, 1, 1])
    assert table["share_of_total"].sum() == pytest.approx(1 - model.cp_table_["rel_error"][3])
    assert discriminant_species(model.prune(n_leaves=1)).n_rows == 0


def test_discriminant_species_needs_a_fitted_tree():
    with pytest.raises(TypeError, match="has been fitted"):
        discriminant_species(RegressionTree())


@pytest.mark.parametrize("seed", range(5))
def test_indicator_values_follow_their_definition(seed):
    X, Y = community(seed)
    expected = plain_indicator_values(Y, X["bed"].to_numpy())
    table = indicator_species(Y, X["bed"], n_permutations=9)
    assert list(table) == ["species", "group", "indval", "p_value"]
    assert_allclose(table["indval"], expected.max(axis=0))
    assert list(table["group"]) == ["abc"[group] for group in expected.argmax(axis=0)]


def test_p_values_approach_those_of_every_possible_labelling():
    Y = np.array([[0.3, 1, 0], [0.1, 1, 0], [0, 1, 2], [0, 1, 0.7], [0.2, 1, 1], [0, 1, 0]])
    groups = np.array([0, 0, 1, 1, 1, 2])
    observed = plain_indicator_values(Y, groups).max(axis=0)
    every = [plain_indicator_values(Y, np.array(g)).max(axis=0) for g in set(permutations(groups))]
    exact = (np.array(every) >= observed - 1e-12).mean(axis=0)
    assert_allclose(indicator_species(Y, groups, 20_000)["p_value"], exact, atol=0.01)


def test_p_values_depend_on_the_seed_and_not_on_batching(monkeypatch):
    X, Y = community(2)
    first = indicator_species(Y, X["bed"], 99)["p_value"]
    assert first[0] == 0.01
    assert (indicator_species(Y, X["bed"], 99, random_state=1)["p_value"] != first).any()
    monkeypatch.setattr(indicators, "BATCH_CELLS", 500)
    assert_array_equal(indicator_species(Y, X["bed"], 99)["p_value"], first)


def test_an_absent_species_and_an_empty_site_have_defined_values():
    Y = pd.DataFrame({"carp": [2, 1, 0, 0], "ghost": [0, 0, 0, 0]})
    groups = pd.Categorical(["up", "up", "down", "down"], ["up", "mid", "down"], ordered=True)
    carp, ghost = indicator_species(Y, groups).rows()
    assert (carp["group"], carp["indval"]) == ("up", 1)
    assert ghost == {"species": "ghost", "group": None, "indval": 0, "p_value": 1}


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([0, 1], "each of 3 sites, but has 2"),
        (["a", None, "b"], "no label at row index 1"),
        ([4, 4, 4], "one group"),
    ],
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises(ValueError, match=message):
        indicator_species(pd.DataFrame(COUNTS), groups)
