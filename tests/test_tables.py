"""Arrays, lists, targets and weights."""

import datetime as dt
import subprocess
import sys
import types
from decimal import Decimal

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from gputree.core.inputs import MAX_ROWS, NULLABLE_INT64, STORAGE_DTYPES, UNSEEN_LEVEL
from gputree.tables.encoding import encode_features, learn_features
from gputree.tables.schema import Feature, Schema
from gputree.tables.targets import encode_targets

NAN = np.nan


def schema_of(X, categorical_features=None):
    return Schema(*learn_features(X, categorical_features)[1:])


def lists_of(columns):
    """Each column as Python values, with None where one is missing."""
    listed = (columns.column(feature).tolist() for feature in range(columns.n_features))
    return [[value if value == value else None for value in column] for column in listed]


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u8", "i4", "u1"])
@pytest.mark.parametrize("view", [np.asarray, np.asfortranarray, lambda X: X[::-2, 1::2]])
def test_storage_dtypes_are_read_in_place(dtype, view):
    X = view(np.arange(48, dtype=dtype).reshape(8, 6))
    X.flags.writeable = False
    columns, features, named = learn_features(X)
    assert not named
    assert features[1] == Feature("x1", dtype=X.dtype.name)
    for (block,) in (columns.blocks, encode_features(X, Schema(features, named)).blocks):
        assert block.__array_interface__ == X.__array_interface__


def test_a_memory_map_is_read_in_place(tmp_path):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", "f4", (5, 2))
    assert np.shares_memory(learn_features(X)[0].blocks[0], X)


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "u2", "u4", "f2", ">f8", ">i8", ">u2", "g"])
def test_other_numbers_are_widened_without_loss(dtype):
    kind = np.dtype(dtype).kind
    values = [0, np.iinfo(dtype).max, np.iinfo(dtype).min] if kind in "iu" else [0, 1.5, 65504]
    X = np.array(values).astype(dtype)[:, None]
    (block,) = learn_features(X)[0].blocks
    assert block.dtype in STORAGE_DTYPES
    assert block.tolist() == X.tolist()


def test_unaligned_numbers_are_copied():
    X = np.zeros(33, "u1")[1:].view("f8").reshape(2, 2)
    assert not X.flags.aligned
    assert learn_features(X)[0].blocks[0].flags.aligned
    assert encode_features(X, schema_of(X)).blocks[0].flags.aligned


def test_masked_cells_are_missing():
    X = np.ma.masked_equal([[2**60 + 1, 7], [7, 3]], 7)
    assert lists_of(learn_features(X)[0]) == [[2**60 + 1, None], [None, 3]]
    assert lists_of(encode_features(X, schema_of(X.data))) == [[2**60 + 1, None], [None, 3]]
    assert encode_targets(np.ma.masked_equal([1, 7], 7), None, 2)[0].usable.tolist() == [0]


def test_each_column_of_a_list_has_its_own_type():
    X = [
        [2**60 + 1, 0.5, "b", True, dt.date(1970, 1, 2), Decimal("0.1"), 2**64 - 1],
        [None, NAN, NAN, None, None, None, 0],
        [3, 2, "a", False, dt.date(1970, 1, 1), Decimal(2), 1],
    ]
    columns, features, _ = learn_features(X)
    assert [f.kind for f in features[1:5]] == ["number", "category", "category", "date"]
    assert lists_of(columns) == [
        [2**60 + 1, None, 3],
        [0.5, None, 2.0],
        [1, None, 0],
        [1, None, 0],
        [86_400_000_000, None, 0],
        [0.1, None, 2.0],
        [2**64 - 1, 0, 1],
    ]


def test_a_large_integer_in_a_list_of_floats_is_not_rounded():
    assert lists_of(learn_features([[2**60 + 1, 0.5]])[0]) == [[2**60 + 1], [0.5]]


@pytest.mark.parametrize("dtype", ["U", "S", "T", "O"])
def test_string_arrays_are_categories(dtype):
    columns, (feature,), _ = learn_features(np.array([["b"], ["a"], ["b"]], dtype))
    assert feature.levels == ("a", "b")
    assert lists_of(columns) == [[1, 0, 1]]


def test_a_structured_array_has_names():
    columns, features, named = learn_features(np.array([(1, "k")], [("n", "i2"), ("t", "U1")]))
    assert named
    assert [(f.name, f.kind) for f in features] == [("n", "number"), ("t", "category")]
    assert lists_of(columns) == [[1], [0]]


@pytest.mark.parametrize(
    ("dtype", "kind", "unit", "count"),
    [
        ("M8[D]", "date", "us", 3 * 86_400 * 10**6),
        (">M8[s]", "datetime", "us", 3 * 10**6),
        ("M8[ns]", "datetime", "ns", 3),
        ("m8[ms]", "duration", "us", 3000),
        ("m8[ns]", "duration", "ns", 3),
    ],
)
def test_time_arrays_become_counts(dtype, kind, unit, count):
    columns, (feature,), _ = learn_features(np.array([[3], ["NaT"]], object).astype(dtype))
    assert (feature.kind, feature.unit, columns.blocks[0].dtype) == (kind, unit, NULLABLE_INT64)
    assert lists_of(columns) == [[count, None]]


def test_times_are_converted_to_the_fitted_unit_or_refused():
    fine, coarse = (schema_of(np.array([[1]], f"M8[{unit}]")) for unit in ("ns", "us"))
    assert lists_of(encode_features(np.array([[2]], "M8[s]"), fine)) == [[2 * 10**9]]
    assert lists_of(encode_features(np.array([[2999], [-1]], "M8[ns]"), coarse)) == [[2, -1]]
    with pytest.raises(ValueError, match=r"'x0'.*row index 1.*nanoseconds"):
        encode_features(np.array([["2020-01-01"], ["9999-12-31"]], "M8[D]"), fine)
    with pytest.raises(ValueError, match=r"'x0'.*row index 0.*microseconds"):
        learn_features(np.array([[2**62]], "M8[s]"))


@pytest.mark.parametrize("choice", [[1], [-2], 1, ["x1"], "x1", [False, True, False]])
def test_chosen_columns_of_an_array_are_categories(choice):
    X = np.array([[0.5, 30, 1], [1.5, NAN, 2], [2.5, 10, 3]])
    columns, features, _ = learn_features(X, choice)
    assert features[1].levels == (10, 30)
    assert columns.n_levels.tolist() == [0, 2, 0]
    assert lists_of(columns)[1] == [1, None, 0]
    assert np.shares_memory(columns.blocks[0], X)
    again = encode_features(np.array([[0, 10, 0], [0, 20, 0]]), Schema(features, False))
    assert lists_of(again)[1] == [0, UNSEEN_LEVEL]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ([3], "position 3, but X has 2"),
        ([True], "mask of 1 values"),
        (["x11"], "'x11'.*Did you mean 'x1'"),
        ([0.5], "names, positions or a mask"),
    ],
)
def test_bad_categorical_features(choice, message):
    with pytest.raises((ValueError, TypeError), match=message):
        learn_features(np.eye(2), choice)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (None, "not NoneType"),
        ("data.csv", "not str"),
        ({"a": [1]}, "not dict"),
        ([], "no rows"),
        (np.empty((0, 3)), "no rows"),
        (np.empty((3, 0)), r"0 feature\(s\) \(shape=\(3, 0\)\)"),
        ([1, 2], "Reshape your data"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        ([[1, 2], [3, 4], [5]], "row index 2 has 1 values"),
        (np.eye(2) * 1j, "Complex data not supported"),
        (sparse.eye(2), "sparse"),
        (np.broadcast_to(0.0, (MAX_ROWS + 1, 1)), "the limit is 2,147,483,647"),
        ([[1.5], [2.5], ["few"]], r"'x0' mixes numbers with text \(first: 'few', row index 2\)"),
        ([[1], [{}]], r"'x0' holds a dict \(row index 1\)"),
        ([[2**60 + 1], [0.5]], "1152921504606846977, which float64 would round"),
        ([[10**400], [1]], "float64 would round"),
        ([[2**64 - 1], [None]], r"smaller than 2\*\*63"),
        (np.ones((1, 1), "m8[M]"), "months or years"),
        ([[dt.datetime(2020, 1, 1)], [dt.datetime(2020, 1, 1, tzinfo=dt.UTC)]], "time zone"),
    ],
)
def test_bad_features(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        learn_features(X)


def test_an_array_needs_the_fitted_number_of_columns():
    with pytest.raises(ValueError, match="X has 3 features, but gputree is expecting 2"):
        encode_features(np.eye(3), schema_of(np.eye(2)))


def test_rows_without_a_target_or_a_weight_are_not_usable():
    y = [[1, 2], [None, 2], [3, 4], [5, NAN], [6, 7]]
    targets, names, flat = encode_targets(y, [1, 1, 0, 0, 2], 5)
    assert (names, flat, targets.n_missing) == (("y0", "y1"), False, 2)
    assert_array_equal(targets.usable, np.array([0, 4], np.int32), strict=True)
    assert_array_equal(targets.weights, [1.0, 1, 0, 0, 2], strict=True)


def test_plain_targets_are_not_copied():
    y = np.arange(3.0)
    targets, names, flat = encode_targets(y, None, 3)
    assert (names, flat, targets.usable, targets.weights) == (("y",), True, None, None)
    assert np.shares_memory(targets.values, y)
    assert encode_targets(np.eye(3)[:, ::2], None, 3)[0].values.flags.c_contiguous


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        (None, None, "requires y to be passed"),
        ([1, 2, 3], None, "y has 3 rows, but X has 2"),
        (1.0, None, "y has 0 dimensions"),
        (np.empty((2, 0)), None, "y has no columns"),
        ([[0, 0], [0, np.inf]], None, "'y1' is infinite at row index 1"),
        (["a", "b"], None, r"'y' must be numeric.*'a', row index 0"),
        (np.array([1, 2], "M8[D]"), None, "'y' must be numeric, but holds dates"),
        ([NAN, None], None, "every row lacks a target"),
        ([NAN, 1], [1, 0], "or has a sample_weight of zero"),
        ([1, 2], [1], "sample_weight has 1 rows"),
        ([1, 2], np.eye(2), "sample_weight has 2 columns"),
        ([1, 2], [1, -1], "sample_weight is -1 at row index 1"),
        ([1, 2], [NAN, 1], "sample_weight is nan at row index 0"),
        ([1, 2], [1, np.inf], "sample_weight is inf at row index 1"),
        ([1, 2], [0, 0], "Every sample_weight is zero"),
    ],
)
def test_bad_targets(y, weights, message):
    with pytest.raises(ValueError, match=message):
        encode_targets(y, weights, 2)


def test_arrays_need_only_numpy():
    script = """
import sys
from gputree.tables.encoding import learn_features
from gputree.tables.targets import encode_targets
learn_features([[1, "a"]]), encode_targets([1], [1], 1)
print(*sorted({"cupy", "narwhals", "pandas", "pyarrow", "sklearn"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


class Tensor:
    """Another library's array, which says through DLPack where it is."""

    def __init__(self, array, device):
        self.array = array
        self.__dlpack_device__ = lambda: (device, 0)


def test_a_dlpack_array_on_the_host_is_read_in_place():
    class OnHost:
        def __dlpack__(self, **options):
            return X.__dlpack__(**options)

        def __dlpack_device__(self):
            return X.__dlpack_device__()

    X = np.eye(2)
    assert np.shares_memory(learn_features(OnHost())[0].blocks[0], X)


def test_a_gpu_array_stays_there_and_is_waited_for(monkeypatch):
    waits = []

    class OnGpu(np.ndarray):
        device = types.SimpleNamespace(id=0, synchronize=lambda: waits.append(True))

    cupy = types.SimpleNamespace(ndarray=OnGpu, from_dlpack=lambda t: t.array.view(OnGpu))
    cupy.cuda = types.SimpleNamespace(Device=lambda: types.SimpleNamespace(id=0))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    (block,) = learn_features(Tensor(np.eye(2), device=2))[0].blocks
    assert isinstance(block, OnGpu)
    assert waits == [True]
    OnGpu.device.id = 1
    with pytest.raises(ValueError, match="X is on GPU 1, but the current GPU is 0"):
        learn_features(Tensor(np.eye(2), device=2))


def test_a_gpu_array_without_cupy_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ImportError, match=r"X is on a GPU.*cuda12"):
        learn_features(Tensor(np.eye(2), device=2))


def test_targets_and_weights_whose_sums_overflow_are_all_usable():
    targets, _, _ = encode_targets([1e308, 1e308], [1e308, 1e308], 2)
    assert (targets.usable, targets.n_missing) == (None, 0)


@pytest.mark.parametrize(
    ("dtype", "odd"),
    [
        *((dtype, 5) for dtype in ("u1", "i4", "u8", "f4")),
        *(("f8", odd) for odd in (-0.0, 2.5, NAN, np.inf, 1e-300)),
        *(("i8", odd) for odd in (-1, 299, 300, 2**63 - 1)),
    ],
)
def test_numbers_as_labels_are_numbered_in_order(dtype, odd):
    x = (3 * np.random.default_rng(0).integers(40, size=300)).astype(dtype)
    x[7] = odd
    columns, (feature,), _ = learn_features(x[:, None], [0])
    values = [value if value == value else None for value in x.tolist()]
    assert list(feature.levels) == sorted(set(values) - {None})
    (numbers,) = lists_of(columns)
    assert [None if n is None else feature.levels[int(n)] for n in numbers] == values
    assert {type(level) for level in feature.levels if level != odd} == {int}
