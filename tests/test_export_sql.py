import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlglot
from numpy.testing import assert_allclose, assert_array_equal

from gputree import RegressionTree
from gputree.export import sql, sql_formulas, to_sql
from tests import databases
from tests.export_cases import CASES, case

REFUSED = {
    ("sqlite", "duration"): "SQLite cannot express column 'duration': it holds durations",
    ("sqlite", "unsigned"): "SQLite cannot express column 'unsigned': .* beyond its integers",
    ("postgres", "nanoseconds"): "PostgreSQL cannot express column 'nanoseconds'",
}


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres"])
def database(request):
    if request.param == "postgres":
        with databases.postgres_server() as run:
            yield request.param, run
    else:
        yield request.param, getattr(databases, f"in_{request.param}")


def stump(X):
    return RegressionTree(min_samples_split=2, min_samples_leaf=1).fit(X, [0.0, 1.0])


@pytest.mark.parametrize("name", CASES)
def test_the_expression_equals_predict(database, name):
    (dialect, run), (model, rows, expected) = database, case(name)
    if message := REFUSED.get((dialect, name.removeprefix("formulas_"))):
        with pytest.raises(ValueError, match=message):
            to_sql(model, dialect)
        return
    for column, target in enumerate(model.schema.targets):
        assert_array_equal(run(to_sql(model, dialect, target), rows), expected[:, column])


@pytest.mark.parametrize("name", ["surrogates", "multiway", "bushy"])
def test_splits_joined_by_and_mean_the_same(monkeypatch, name):
    model, rows, expected = case(name)
    monkeypatch.setattr(sql, "MAX_NESTING", 2)
    assert_array_equal(databases.in_sqlite(to_sql(model, "sqlite"), rows), expected[:, 0])


@pytest.mark.parametrize(("name", "levels"), [("1499_deep", 1), ("bushy", sql.MAX_NESTING)])
def test_nesting_is_bounded(name, levels):
    words = re.findall("CASE|END", to_sql(case(name)[0], "duckdb"))
    assert np.cumsum([1 if word == "CASE" else -1 for word in words]).max() == levels


def test_long_sums_are_grouped(monkeypatch):
    model, rows, expected = case("formulas")
    monkeypatch.setattr(sql_formulas, "MAX_ADDENDS", 3)
    assert_allclose(databases.in_sqlite(to_sql(model, "sqlite"), rows), expected[:, 0], atol=1e-12)


def test_an_array_of_booleans_scores_boolean_columns(database):
    dialect, run = database
    model = stump(np.array([[False], [True]]))
    assert list(run(model.to_sql(dialect), pa.table({"x0": [True, None, False]}))) == [1, 0, 0]


def test_sqlite_reads_the_usual_spellings_of_a_time():
    model = stump(pd.DataFrame({"at": pd.to_datetime(["2024-03-01", "2024-03-02"], utc=True)}))
    spellings = {
        "2024-03-01": 0,
        "2024-03-01T11:59:59.9999Z": 0,
        "2024-03-01 13:00:00.5+01:30": 0,
        "2024-03-01T12:00": 1,
        "2024-03-01 11:00-01:00": 1,
    }
    scores = databases.in_sqlite(model.to_sql("sqlite"), pa.table({"at": list(spellings)}))
    assert list(scores) == list(spellings.values())


def test_sqlite_does_not_take_an_absent_column_for_a_string():
    with pytest.raises(databases.sqlite3.OperationalError, match="no such column: x0"):
        databases.in_sqlite(stump([[0], [1]]).to_sql("sqlite"), pa.table({"other": [1]}))


@pytest.mark.parametrize("dialect", ["mysql", "snowflake", "spark"])
def test_other_dialects_keep_names_labels_and_logic(dialect):
    model, rows, expected = case("multiway")
    back = sqlglot.transpile(to_sql(model, dialect), dialect, "duckdb")[0]
    no_nan = ~np.isnan(rows["float64"].fill_null(0))
    assert_array_equal(databases.in_duckdb(back, rows)[no_nan], expected[no_nan, 0])


@pytest.mark.parametrize(
    ("X", "dialect", "message"),
    [
        ({"a": [0, 1], "A": [0, 1]}, "duckdb", "column 'A': it cannot tell that name from 'a'"),
        ({"x" * 63 + "1": [0, 1], "x" * 64: [0, 1]}, "postgres", "cannot tell that name"),
        ({"": [0, 1], "b": [0, 1]}, "sqlite", "its name is empty"),
        ({"c": ["a\0", "b\0"]}, "sqlite", "column 'c': the label .* holds a NUL"),
        ({"c": pd.Categorical(["a", 1])}, "duckdb", "'c' has both text and numbers"),
        ({"t": np.array(["12000", "13000"], "M8[s]")}, "duckdb", "'t': .* years 1 to 9999"),
        ({"x": [0, 1]}, "postgress", "dialect must be sqlite, duckdb, postgres or one of"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(X, dialect, message):
    with pytest.raises(ValueError, match=message):
        stump(pd.DataFrame(X)).to_sql(dialect)


def test_many_targets_need_a_name():
    model = case("many_targets")[0]
    with pytest.raises(ValueError, match=r"3 targets\. Name the target"):
        to_sql(model, "duckdb")
    with pytest.raises(ValueError, match=r"no target 'Y1'\. Did you mean 'y1'"):
        to_sql(model, "duckdb", "Y1")
