"""A model tree, printed and saved."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest

from gputree import ModelTree, load
from gputree.models.container import seal, unseal
from gputree.models.storage import model_from_bytes, model_to_bytes
from tests.model_tree_cases import raw_frame
from tests.printed_rules import passes


@pytest.fixture(scope="module")
def single():
    return ModelTree().fit(*raw_frame(1500))


@pytest.fixture(scope="module")
def committee():
    return ModelTree(n_committees=3, n_neighbors=4).fit(*raw_frame(500))


def term_by_hand(text, row):
    """The name and value of the term that one entry under "Terms" describes."""
    term, name, meaning = re.match(r"((?:\w+\()?(\w+)\)?)[^:]*: (.*)", text).groups()
    value, parts = row[name], meaning.split("; ")
    if pd.isna(value):
        return term, float(parts[-1].removesuffix(" if missing"))
    if term.startswith("effect"):
        return term, float(dict(part.split(" = ") for part in parts[:-2]).get(value, 0))
    if term.startswith("days"):
        value = (value - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
    return term, np.clip(value, *map(float, parts[0].split()[2::2]))


def by_hand(printed, row, X):
    *rules, terms = printed.split("\n\n")
    entries = re.sub(r"\n {6}", " ", terms).split("\n  ")[1:]
    values = dict(term_by_hand(entry, row) for entry in entries)
    (rule,) = (
        rule
        for rule in rules
        if all(passes(text, row, X) for text in re.findall(r"^ +(?:if|and) (.*)", rule, re.M))
    )
    total = float(re.search(r"then price = (\S+)", rule)[1])
    for sign, size, term in re.findall(r"([+-]) (\S+) \* (\S+)", rule):
        total += float(sign + size) * values[term]
    return np.clip(total, *map(float, re.search(r"kept within (\S+) to (\S+)", rule).groups()))


def test_the_printed_rules_give_the_predictions(single):
    X = raw_frame(1500)[0][::5].copy()
    X.loc[X.index[:20], "sold"] += pd.Timedelta(days=5000)
    printed = str(single.rules())
    assert all(term in printed for term in ("* area", "* effect(grade)", "* days(sold)"))
    expected = [by_hand(printed, row, X) for row in X.to_dict("records")]
    assert single.predict(X) == pytest.approx(expected, rel=1e-11)


def test_each_rule_describes_its_rows(single):
    X, y = raw_frame(1500)
    leaves = single.apply(X)
    assert len(single.rules()) == single.get_n_leaves() > 2
    for rule in single.rules():
        own = y[leaves == rule.node]
        assert (rule.n, rule.range) == (len(own), (own.min(), own.max()))
        assert rule.mean == pytest.approx(own.mean())
        assert len({each.feature for each in rule.conditions}) == len(rule.conditions)


def test_an_unseen_label_gets_a_sensible_prediction(single):
    X, y = raw_frame(50)
    assert np.abs(single.predict(X.assign(town="new")) - y.mean()).max() < 6 * y.std()


def test_the_summary(single, committee):
    text = single.summary()
    assert str(single.rules()) in text
    assert re.search(
        r"Training RMSE [\d.]+, MAE [\d.]+, relative MAE 0\.\d+, correlation 0\.9", text
    )
    first = single.feature_names_in_[single.tree_.feature[0]]
    assert re.search(rf"^ +100% .*{first}$", text, re.M)
    assert "the mean of 3 members" in committee.summary()
    assert "4 nearest training rows" in committee.summary()
    assert {rule.member for rule in committee.rules()} == {0, 1, 2}


def test_saving_and_pickling(single, committee, tmp_path):
    X = raw_frame(200, seed=1)[0]
    for model in (single, committee):
        predicted = model.predict(X)
        model.save(tmp_path / "model")
        for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert np.array_equal(copy.predict(X), predicted)
            assert (copy.summary(), copy.get_params()) == (model.summary(), model.get_params())


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("terms.effects", lambda array: array[:-1]),
        ("members.1.coefficients", lambda array: array * np.nan),
        ("neighbours.features", lambda array: array + 99),
        ("neighbours.points", lambda array: array[:2]),
    ],
)
def test_a_file_with_impossible_arrays_is_refused(committee, name, spoil):
    description, arrays = unseal(model_to_bytes(committee.model_), "file")
    with pytest.raises(ValueError, match="is damaged"):
        model_from_bytes(seal(description, arrays | {name: spoil(arrays[name])}))
