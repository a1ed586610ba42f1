"""Properties of the engine's parts, and paths that only some tables take."""

import numpy as np
import pytest

from gputree import RegressionTree
from gputree.backends import Placement, host_device, open_backend
from gputree.core.compiling import stage
from gputree.core.gains import PICK
from gputree.core.inputs import Targets
from gputree.core.keys import FLOAT64, INT64, LOWEST, UINT64, values_of
from gputree.core.ranges import rows_in_ranges
from gputree.core.splits import SPLIT
from gputree.core.stages.tiles import TURN
from gputree.core.teams import sort_keys
from gputree.core.thresholds import midpoints, with_residuals
from gputree.engine import thresholds
from gputree.engine.tiles import interleave, tile
from gputree.tables.encoding import learn_features


def binned(x):
    columns = learn_features(x[:, None])[0]
    backend = open_backend(columns, Targets(np.zeros((len(x), 1))), Placement("cpu"))
    table = backend.roots([None]).nodes.table
    return table.bins[:, 0], table.mixed[0]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("n_values", [3, 100, 200, 2000, 10**6])
def test_bins_keep_order_and_an_unmarked_one_holds_one_value(dtype, n_values):
    rng = np.random.default_rng(n_values)
    odd = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-45, -1e-45, 3e38, 1, 1 + 2**-23, 1 + 2**-52]
    x = np.r_[rng.integers(n_values, size=40_000) / 7 - 5, odd, rng.choice(odd[:5], 4000)]
    x = rng.permutation(x).astype(dtype)
    bins, mixed = binned(x)
    np.testing.assert_array_equal(bins == 0, np.isnan(x))
    for b in set(bins.tolist()) - {0}:
        assert (x[bins > b] > x[bins == b].max()).all()
        assert mixed[b] or len(set(x[bins == b])) == 1


def test_a_common_value_has_a_bin_to_itself_and_leaves_the_rest_to_others():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(200_000) < 0.9, 0.0, rng.normal(size=200_000))
    bins, mixed = binned(x)
    (zero,) = set(bins[x == 0])
    assert not mixed[zero]
    assert len(set(bins)) > 200
    assert np.bincount(bins[x != 0]).max() < 0.02 * (x != 0).sum()


@stage("keys")
def sort_all(item, worker, keys):
    sort_keys(worker, keys, worker.common, len(keys))


def test_merge_sort():
    rng = np.random.default_rng(0)
    for n in (*range(1, 40), 1000, 4097):
        keys = rng.integers(-n, n, n) * 2**50
        expected = np.sort(keys)
        host_device().launch(sort_all, 1, keys, work=0, common=n)
        np.testing.assert_array_equal(keys, expected)


def test_interleaved_tiles_cover_each_slot_once_and_advance_together():
    ends = np.random.default_rng(0).integers(0, 3000, 20).cumsum()
    spans = np.column_stack([np.r_[0, ends[:-1]], ends])
    tiles = tile(spans, 7)
    interleave(tiles)
    owner, begin, end, _ = tiles.table[tiles.table[:, TURN]].T
    assert sorted(np.concatenate(list(map(np.arange, begin, end)))) == list(range(ends[-1]))
    progress = ((begin - spans[owner, 0]) // 7 + 0.5) / tiles.counts[owner]
    assert np.diff(progress).min() > -1e-4


@pytest.mark.parametrize("storage", [FLOAT64, INT64, UINT64])
def test_compiled_thresholds_are_the_specified_ones(storage):
    rng = np.random.default_rng(0)
    keys = rng.integers(LOWEST, 2**63 - 9, 3000) >> rng.choice([0, 0, 9, 11, 40], 3000)
    keys = np.unique(np.r_[keys, keys + rng.integers(1, 4, 3000)])
    keys = keys[~np.isnan(values_of(keys, storage))]
    picks = np.zeros(len(keys) - 1, PICK)
    picks["cut"], picks["after"] = keys[:-1], keys[1:]
    splits = np.zeros(len(picks), SPLIT)
    thresholds._write_splits(picks, np.array([storage]), np.zeros(1, np.int64), 0, splits)
    low, high = values_of(keys[:-1], storage), values_of(keys[1:], storage)
    expected = *midpoints(low, high), *with_residuals(low), *with_residuals(high)
    names = "threshold", "residual", "low", "low_residual", "high", "high_residual"
    for name, values in zip(names, expected, strict=True):
        np.testing.assert_array_equal(splits[name], values, name)


@pytest.mark.parametrize("n_features", [15, 16, 70, 131])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_many_features_that_survive_give_the_reference_tree(n_features, n_jobs):
    rng = np.random.default_rng(n_features)
    X, y = rng.random((6000, n_features)), rng.normal(size=6000)
    X[rng.random(X.shape) < 0.02] = np.nan
    options = {"max_depth": 3, "cp": 0, "missing": "surrogate", "n_competitors": 3}
    ours = RegressionTree(backend="cpu", n_jobs=n_jobs, **options).fit(X, y).tree_
    expected = RegressionTree(backend="reference", **options).fit(X, y).tree_
    for name in ("node", "role", "feature", "threshold"):
        np.testing.assert_array_equal(ours.splits.table[name], expected.splits.table[name])


@pytest.mark.parametrize("many", [1, 10, 100])
def test_tiles_grow_rather_than_become_too_many(many):
    spans = np.array([[0, 5], [5, 5], [5, 70_000], [80_000, 100_000]])
    table, counts, n_rows = tile(spans, 16, many=many)
    assert many <= len(table) == counts.sum() <= 2 * many + len(spans)
    slots = np.concatenate([np.arange(begin, end) for _, begin, end, _ in table])
    np.testing.assert_array_equal(slots, np.r_[:70_000, 80_000:100_000])
    assert n_rows == len(slots)


@pytest.mark.parametrize("longest", [3, 1000])
def test_rows_in_ranges(longest):
    rng = np.random.default_rng(longest)
    array, (starts, lengths) = rng.random((2000, 2)), rng.integers(longest, size=(2, 20))
    expected = [
        array[start + i] for start, n in zip(starts, lengths, strict=True) for i in range(n)
    ]
    np.testing.assert_array_equal(rows_in_ranges(array, starts, lengths), expected)
