"""pandas, Polars and Arrow tables."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gputree.core.inputs import UNSEEN_LEVEL
from gputree.tables.encoding import encode_features, learn_features
from gputree.tables.schema import Feature
from gputree.tables.targets import encode_targets
from tests.test_tables import lists_of, schema_of

HOUR = 3_600_000_000
PARIS = ZoneInfo("Europe/Paris")

# Each column's values, the feature that it is, and its numbers.
COLUMNS = {
    "big": ([2**60 + 1, None, -3], Feature("big", dtype="int64"), [2**60 + 1, None, -3]),
    "real": ([np.inf, None, 0.5], Feature("real"), [np.inf, None, 0.5]),
    "money": ([Decimal("1.10"), None, Decimal("-0.30")], Feature("money"), [1.1, None, -0.3]),
    "text": (["b", None, "a"], Feature("text", "category", ("a", "b")), [1, None, 0]),
    "flag": ([True, None, True], Feature("flag", "category", (False, True)), [1, None, 1]),
    "day": (
        [dt.date(1970, 1, 2), None, dt.date(1969, 12, 31)],
        Feature("day", "date", unit="us"),
        [24 * HOUR, None, -24 * HOUR],
    ),
    "zoned": (
        [dt.datetime(1970, 1, 1, 3, tzinfo=PARIS), None, None],
        Feature("zoned", "datetime", unit="us", time_zone="Europe/Paris"),
        [2 * HOUR, None, None],
    ),
    "clock": (
        [dt.time(5), None, dt.time()],
        Feature("clock", "time", unit="us"),
        [5 * HOUR, None, 0],
    ),
    "span": (
        [dt.timedelta(hours=-1), None, dt.timedelta(microseconds=1)],
        Feature("span", "duration", unit="us"),
        [-HOUR, None, 1],
    ),
    "empty": ([None] * 3, Feature("empty", "category"), [None] * 3),
}
DATA = {name: values for name, (values, _, _) in COLUMNS.items()}


def sliced_chunks(data):
    padded = pa.table({name: values[:1] * 9 + values for name, values in data.items()})
    return pa.concat_tables([padded[9:10], padded[10:]])


LIBRARIES = {
    "arrow": pa.table,
    "arrow chunks": sliced_chunks,
    "arrow slice": lambda data: pa.concat_tables([pa.table(data)] * 4).combine_chunks()[9:],
    "arrow batch": pa.record_batch,
    "polars": pl.DataFrame,
    "pandas objects": lambda data: pd.DataFrame(data, dtype=object),
    "pandas arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas nullable": lambda data: pd.DataFrame({k: pd.array(v) for k, v in data.items()}),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_the_same_features_and_numbers(library):
    frame = LIBRARIES[library](DATA)
    columns, features, named = learn_features(frame)
    expected = [numbers for _, _, numbers in COLUMNS.values()]
    assert named
    assert list(features) == [feature for _, feature, _ in COLUMNS.values()]
    assert lists_of(columns) == expected
    assert lists_of(encode_features(frame, schema_of(pa.table(DATA)))) == expected


def test_numbers_are_read_in_place():
    values = np.arange(5.0)
    for frame in (pd.DataFrame({"x": values}, copy=False), pa.table({"x": values})):
        assert np.shares_memory(learn_features(frame)[0].blocks[0], values)


FRAMES = {"pandas": pd.DataFrame} | {k: LIBRARIES[k] for k in ("polars", "arrow", "arrow chunks")}


@pytest.mark.parametrize("library", FRAMES)
@pytest.mark.parametrize("n_copies", [1, 1000])
def test_a_frame_of_floats_is_read_alike_whether_short_or_long(library, n_copies):
    data = {"a": [0.5, None, 2.0] * n_copies, "b": [1.0, 3.0, 1.0] * n_copies}
    frame, reordered = FRAMES[library](data), FRAMES[library]({"b": data["b"], "a": data["a"]})
    columns, features, _ = learn_features(frame)
    assert features == (Feature("a"), Feature("b"))
    assert lists_of(columns) == list(data.values())
    assert n_copies > 1 or len(columns.blocks) == 1
    for new in (frame, reordered):
        assert lists_of(encode_features(new, schema_of(frame))) == list(data.values())
        with_levels = encode_features(new, schema_of(frame, ["b"]))
        assert lists_of(with_levels) == [data["a"], [0, 1, 0] * n_copies]


def test_a_long_pandas_frame_is_read_in_place_however_it_is_stored():
    values = np.random.default_rng(0).random((2, 5000))
    apart = pd.DataFrame({"a": values[0], "b": values[1]}, copy=False)
    for frame, n_blocks in ((pd.DataFrame(values.T, copy=False), 1), (apart, 2)):
        blocks = learn_features(frame)[0].blocks
        assert [np.shares_memory(block, values) for block in blocks] == [True] * n_blocks


def test_pandas_columns_can_be_read_by_public_methods_alone(monkeypatch):
    frame = pd.DataFrame(DATA)
    columns, features, _ = learn_features(frame)
    monkeypatch.delattr(pd.DataFrame, "_iter_column_arrays")
    assert learn_features(frame)[1] == features
    assert lists_of(learn_features(frame)[0]) == lists_of(columns)


def test_repeated_objects_are_labelled_by_value():
    twins = ["".join(letters) for letters in ("ab", "ab")]
    cells = [*twins, None, "c", np.nan] * 1000 + ["late"]
    columns, (feature,), _ = learn_features(pd.DataFrame({"x": cells}, dtype=object))
    assert feature.levels == ("ab", "c", "late")
    assert lists_of(columns) == [[0, 0, None, 1, None] * 1000 + [2]]
    with pytest.raises(TypeError, match=r"mixes text with numbers \(first: 7, row index 5001"):
        learn_features(pd.DataFrame({"x": [*cells, 7]}, dtype=object))


def test_a_few_rows_of_a_category_with_many_levels():
    labels = [f"{k:04}" for k in range(1000)]
    frame = pd.DataFrame({"x": pd.Categorical(["new", None, *labels])})
    for table in (frame, pa.table(frame), pl.from_pandas(frame)):
        columns = encode_features(table[:4], schema_of(frame[2:]))
        assert lists_of(columns) == [[UNSEEN_LEVEL, None, 0, 1]]


def test_a_long_decimal_becomes_its_nearest_float():
    digits = np.random.default_rng(0).integers(10**17, size=200)
    values = [Decimal(int(number)).scaleb(-9) for number in digits]
    assert lists_of(learn_features(pa.table({"x": values}))[0]) == [list(map(float, values))]


@pytest.mark.parametrize(
    "column",
    [
        pd.DataFrame({"x": pd.Categorical(["L", "S", None], ["S", "M", "L"], ordered=True)}),
        pl.DataFrame({"x": pl.Series(["L", "S", None], dtype=pl.Enum(["S", "M", "L"]))}),
        pa.table(
            {"x": pa.DictionaryArray.from_arrays([2, 0, None], ["S", "M", "L"], ordered=True)}
        ),
    ],
)
def test_an_ordered_category_keeps_its_declared_levels(column):
    columns, (feature,), _ = learn_features(column)
    assert feature == Feature("x", "ordered", ("S", "M", "L"))
    assert (lists_of(columns), columns.n_levels[0], columns.ordered[0]) == ([[2, 0, None]], 0, True)


def test_levels_depend_on_neither_row_order_nor_library():
    random = np.random.default_rng(0)
    labels = [f"level {k}" for k in range(1000)]
    for _ in range(3):
        text = random.permutation(labels * 2).tolist()
        halves = [pa.array(half).dictionary_encode() for half in (text[:700], text[700:])]
        for frame in (
            pd.DataFrame({"x": pd.Categorical(text, ["unused", *labels[::-1]])}),
            pl.DataFrame({"x": pl.Series(text, dtype=pl.Categorical)}),
            pa.table({"x": pa.chunked_array(halves)}),
        ):
            columns, (feature,), _ = learn_features(frame)
            assert feature.levels == tuple(sorted(labels))
            assert [feature.levels[int(k)] for k in columns.column(0)] == text


def test_intervals_are_labelled_by_their_text():
    (feature,) = learn_features(pd.DataFrame({"x": pd.cut([1, 5], [0, 2, 9])}))[1]
    assert feature == Feature("x", "ordered", ("(0, 2]", "(2, 9]"))


def test_columns_are_matched_by_name_and_levels_by_label():
    schema = schema_of(pd.DataFrame({"t": ["a", "b"], "n": [1, 2], "x": [0.5, 1]}), ["n"])
    new = pl.DataFrame({"extra": [[1], [2]], "x": [True, None], "n": [2.0, 7.0], "t": ["z", "b"]})
    assert lists_of(encode_features(new, schema)) == [
        [UNSEEN_LEVEL, 1],
        [1, UNSEEN_LEVEL],
        [1, None],
    ]
    assert lists_of(encode_features([["b", 1, 3]], schema)) == [[1], [0], [3]]


def test_a_frame_without_names_is_matched_by_position():
    schema = schema_of(pd.DataFrame(np.eye(2)))
    assert (schema.named, schema.names) == (False, ["x0", "x1"])
    assert lists_of(encode_features(pd.DataFrame({"b": [1], "a": [2]}), schema)) == [[1], [2]]


@pytest.mark.parametrize("kind", [pa.null(), pa.string(), pa.float32(), pa.date32(), pa.bool_()])
def test_a_column_without_values_is_missing_whatever_its_type(kind):
    blank = pa.table(dict.fromkeys(DATA, pa.nulls(2, kind)))
    assert lists_of(encode_features(blank, schema_of(pa.table(DATA)))) == [[None] * 2] * len(DATA)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("real", "1.5", r"'real' held numbers at fit, but now holds text \(first: '1.5'"),
        ("real", dt.date.min, "'real' held numbers at fit, but now holds dates"),
        ("text", 1, "'text' held labels such as 'a' at fit, but now holds numbers"),
        ("flag", "yes", "'flag' held labels such as False"),
        ("day", 5, "'day' held dates"),
        ("zoned", dt.datetime(2020, 1, 1), "with a time zone at fit.*without a time zone"),
        ("clock", dt.timedelta(1), "'clock' held times at fit, but now holds durations"),
    ],
)
def test_a_column_of_another_kind_is_refused(name, value, message):
    with pytest.raises(TypeError, match=message):
        encode_features(pa.table(DATA | {name: [value] * 3}), schema_of(pa.table(DATA)))


def test_an_absent_column_is_named_with_its_nearest():
    with pytest.raises(ValueError, match=r"lacks the column 'price'.*Did you mean 'Price'"):
        encode_features(pa.table({"Price": [1]}), schema_of(pa.table({"price": [1]})))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "2 columns named 'a'"),
        (pa.table([[1], [2]], ["a", "a"]), "2 columns named 'a'"),
        (pd.DataFrame({"a": []}), "no rows"),
        (pd.Series([1, 2]), "Reshape your data"),
        (pl.LazyFrame({"a": [1]}), r"X.collect\(\)"),
        (pl.DataFrame({"a": [[1]]}), "'a' has the type large_list"),
        (pd.DataFrame({"a": [1j]}), "Complex data not supported: Column 'a'"),
        (pd.DataFrame({"a": pd.arrays.SparseArray([1])}), "'a' is sparse"),
        (pd.DataFrame({"a": pd.period_range("2020", periods=1)}), "'a' has the type"),
        (
            pd.DataFrame({"a": ["x", 1, "y"]}),
            r"'a' mixes text with numbers \(first: 1, row index 1",
        ),
    ],
)
def test_bad_frames(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        learn_features(X)


@pytest.mark.parametrize(
    ("y", "names", "flat"),
    [
        (pd.Series([True, None, False], dtype="boolean", name="ok"), ("ok",), True),
        (pd.Series([1, None, 0], dtype="Int64", index=[7, 5, 3]), ("y",), True),
        (pl.Series("n", [1, None, 0]), ("n",), True),
        (pa.chunked_array([[1.0, None], [0.0]]), ("y",), True),
        (pl.DataFrame({"a": [1, None, 0], "b": [1.0, 1.0, 0.0]}), ("a", "b"), False),
    ],
)
def test_targets_keep_their_names(y, names, flat):
    targets, *found = encode_targets(y, pd.Series([1, 2, 3]), 3)
    assert found == [names, flat]
    assert targets.values[targets.usable, 0].tolist() == [1, 0]
    assert targets.n_missing == 1


def test_arrow_needs_neither_pandas_nor_polars():
    script = """
import sys

class Absent:
    def find_spec(self, name, *_):
        if name in ("pandas", "polars"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent())
import pyarrow as pa
from gputree.tables.encoding import learn_features
print(learn_features(pa.record_batch({"t": ["b", "a"]}))[1][0].levels)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "('a', 'b')\n"
