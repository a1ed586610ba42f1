"""Paths of conditions pick the rows that they say."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from gputree import SplitSearch
from tests.service_cases import awkward_table, bits

X, Y, _ = awkward_table()
SINGLE = float(X["single"].dropna().iloc[0])


@pytest.fixture(scope="module")
def search():
    return SplitSearch(X, Y, min_samples_leaf=1)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        (("plain", "<", 0), X["plain"] < 0),
        ({"feature": 0, "op": ">=", "value": 0.25}, X["plain"] >= 0.25),
        (("single", "<", np.nextafter(SINGLE, 9)), X["single"] <= SINGLE),
        (("single", ">", SINGLE, True), ~(X["single"] <= SINGLE)),
        (("infinite", "<", np.inf), X["infinite"] < 1),
        (("infinite", "<=", "-inf"), X["infinite"] < 0),
        (("wide", "<=", 2**62 + 17), X["wide"] <= 2**62 + 17),
        (("wide", ">", float(2**62)), X["wide"] > 2**62),
        (("unsigned", ">", 2**64 - 30), X["unsigned"] > 2**64 - 30),
        (("nullable", "<", 2**60 + 2), (X["nullable"] < 2**60 + 2).fillna(False)),
        (("code", "<", 1.5), X["code"] < 2),
        (("code", "<", 10**30), X["code"] < 9),
        (("moment", "<", X["moment"][3]), X["moment"] < X["moment"][3]),
        (("zoned", ">=", "1970-02-01T00:00Z"), X["zoned"] >= "1970-02-01"),
        (("zoned", "<", dt.date(1970, 2, 1)), X["zoned"] < "1970-02-01"),
        (("span", ">", dt.timedelta(seconds=30)), X["span"] > pd.Timedelta(30, "s")),
        (("text", "in", {"a", ""}), X["text"].isin(["a", ""])),
        (("text", "not in", ["a"]), X["text"].notna() & (X["text"] != "a")),
        (("size", "<=", "M"), X["size"] <= "M"),
        (("gap", "missing"), X["gap"].isna()),
        (("gap", "present"), X["gap"].notna()),
    ],
)
def test_a_condition_picks_its_rows(search, condition, rows):
    rows = rows.to_numpy(bool)
    assert bits(search.best(where=[condition])) == bits(search.best(rows))


def test_conditions_narrow_rows_and_each_other(search):
    rows = (X["plain"] > 0) & X["flag"] & (X.index < 300)
    found = search.best(range(300), where=[("plain", ">", 0), ("flag", "in", [True])])
    assert found == search.best(rows.to_numpy())


@pytest.mark.parametrize("options", [{}, {"missing": "surrogate"}, {"multiway": True}], ids=str)
def test_a_sides_condition_picks_that_side(options):
    checked = 0
    for name in X:
        search = SplitSearch(X[[name]].assign(row=np.arange(len(X))), Y, min_samples_leaf=1)
        split = SplitSearch(X[[name]], Y, **options).best()
        for side in split.sides if split else ():
            assert search.curve("row", where=[side.condition]).n_rows == side.n - 1, side
            checked += 1
    assert checked >= 26


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (("plain", "<", 0), "list of conditions such as"),
        ("plain < 0", "not a str"),
        ([("plane", "<", 0)], "Did you mean 'plain'"),
        ([("plain", "=", 0)], "op must be one of"),
        ([("plain", "<", np.nan)], "cannot be compared with nan"),
        ([("plain", "<", 10**400)], "cannot be compared"),
        ([("plain", "in", [0])], "not a category"),
        ([("plain", "<", -99)], "where picks no row"),
        ([("text", "<", "a")], "unordered category"),
        ([("text", "in", "a")], "takes a list of levels"),
        ([("text", "in", ["z"])], "has no level 'z'"),
        ([("moment", "<", "soon")], "holds datetimes"),
    ],
)
def test_a_bad_condition_is_explained(search, where, message):
    with pytest.raises(ValueError, match=message):
        search.best(where=where)
