"""Parquet files and Dask collections, read a part at a time in one process."""

import datetime as dt
import subprocess
import sys
import tempfile
import tracemalloc

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gputree import RegressionTree, RegressionTreeCV, SplitSearch, load
from gputree.backends import Placement
from gputree.cli import main
from gputree.core.inputs import comparable, present_in
from gputree.files.parquet import ParquetTable
from gputree.files.reading import read_table
from gputree.partitions import room
from gputree.partitions.fitting import prepare_pieces
from gputree.partitions.part import Part
from gputree.tables.encoding import learn_features
from tests.partitioned import (
    FEATURES,
    N_ROWS,
    OPTIONS,
    assert_same_model,
    awkward_frame,
    dask_frame,
    slices,
    write_folder,
)


@pytest.fixture(scope="module")
def frame():
    return awkward_frame()


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    return write_folder(frame[[*FEATURES, "y", "w"]], tmp_path_factory.mktemp("data") / "table")


@pytest.fixture(scope="module")
def resident(frame):
    return RegressionTree(**OPTIONS).fit(frame[FEATURES], frame["y"], frame["w"])


def stacked(*columns):
    parts = [
        Part(f"part {i}", pd.DataFrame({"x": column}), np.zeros(len(column)))
        for i, column in enumerate(columns)
    ]
    table, stack = prepare_pieces(parts, None, Placement("reference"))
    return table.schema.features[0], stack.columns.column(0)


def objects(*items):
    return pd.Series(items, dtype=object)


NOON = dt.datetime(2024, 5, 1, 12)


@pytest.mark.parametrize(
    "parts",
    [
        (["b"], ["c", None, "a"]),
        ([None], [], ["a"]),
        ([None], [None]),
        ([True], [None], [True]),
        ([2**60 + 1], [None], [3]),
        ([1], [2**63 + 1]),
        ([1, None], [0.5]),
        ([None], [NOON.date()]),
        ([NOON.date()], [NOON]),
        ([pd.Timestamp(NOON)], [pd.Timestamp(NOON) + pd.Timedelta(1, "ns")], [None]),
        ([dt.timedelta(1)], [None]),
    ],
    ids=str,
)
def test_parts_of_a_column_add_up_to_the_whole_column(parts):
    feature, values = stacked(*(objects(*part) for part in parts))
    whole = pd.DataFrame({"x": objects(*(item for part in parts for item in part))})
    columns, (expected,), _ = learn_features(whole)
    assert (feature, values.dtype) == (expected, columns.column(0).dtype)
    np.testing.assert_array_equal(values, columns.column(0))


def test_integers_of_several_widths_keep_every_digit():
    feature, values = stacked(pd.array([5, None], "Int32"), np.array([2**60 + 1]))
    assert feature.dtype == "int64"
    assert comparable(values)[present_in(values)].tolist() == [5, 2**60 + 1]


def ordered(*levels):
    return pd.Categorical(levels[:1], levels, ordered=True)


def test_a_part_may_leave_out_ordered_levels():
    feature, values = stacked(ordered("L"), ordered("S", "M", "L"))
    assert (feature.levels, values.tolist()) == (("S", "M", "L"), [2, 0])


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (([1.5], ["a"]), "'x' holds numbers in part 0, but labels in part 1"),
        (([0.5], [1, 2**60 + 1]), r"In part 1: .* 1152921504606846977 \(row index 1\)"),
        (([-1], np.array([2**63], np.uint64)), "In part 0: Column 'x' has the number -1"),
        ((ordered("S", "L"), ordered("L", "S")), "other ordered levels in part 0 than in part 1"),
        (([NOON], [NOON.replace(tzinfo=dt.UTC)]), "without a time zone in part 0"),
        (([], []), "every partition is empty"),
    ],
)
def test_parts_that_do_not_add_up_are_refused(parts, message):
    with pytest.raises((ValueError, TypeError), match=message):
        stacked(*parts)


@pytest.mark.parametrize("memory_limit", [None, 600_000, 300_000])
def test_a_folder_gives_the_resident_tree_at_any_memory_limit(folder, resident, memory_limit):
    model = RegressionTree(**OPTIONS, memory_limit=memory_limit).fit(folder, "y", "w")
    assert_same_model(model, resident)


@pytest.mark.parametrize("memory_limit", [None, 10_000])
def test_a_folder_is_predicted_in_order(folder, frame, resident, memory_limit):
    model = resident.prune(cp=0.0).set_params(memory_limit=memory_limit)
    np.testing.assert_array_equal(model.predict(folder), resident.predict(frame))
    np.testing.assert_array_equal(model.apply(str(folder)), resident.apply(frame))


def test_folder_keys_and_types_that_differ_between_files_are_read_as_one_table(tmp_path):
    rng = np.random.default_rng(0)
    for year, x in ((2023, np.arange(50)), (2024, rng.random(50)), (2025, pa.nulls(50))):
        (tmp_path / f"year={year}").mkdir()
        table = pa.table({"x": x, "y": year + rng.random(50), "z": rng.random(50)})
        pq.write_table(table, tmp_path / f"year={year}" / "a.parquet")
    whole = read_table(tmp_path)
    expected = RegressionTree(cp=0).fit(whole.select(["x", "year"]), whole.select(["y", "z"]))
    assert_same_model(RegressionTree(cp=0).fit(tmp_path, ["y", "z"]), expected)


def test_groups_and_folds_may_be_columns_of_a_file(frame, tmp_path):
    X, y, path = frame[FEATURES], frame["y"], tmp_path / "table.parquet"
    frame[[*FEATURES, "y", "site"]].to_parquet(path)
    expected = RegressionTreeCV(cv=3, **OPTIONS).fit(X, y, groups=frame["site"])
    assert_same_model(RegressionTreeCV(cv=3, **OPTIONS).fit(path, "y", groups="site"), expected)
    expected = RegressionTreeCV(cv=frame["site"].to_numpy(), max_depth=2).fit(X, y)
    model = RegressionTreeCV(cv="site", max_depth=2).fit(path, "y")
    assert_same_model(model, expected)
    assert model.model_.parameters == expected.model_.parameters


def test_a_search_takes_a_folder(folder, frame):
    expected = SplitSearch(frame[FEATURES], frame["y"], frame["w"]).by_feature()
    found = SplitSearch(folder, "y", "w").by_feature()
    assert list(found["feature"]) == list(expected["feature"])
    np.testing.assert_array_equal(found["gain"], expected["gain"])


def test_errors_name_the_file_and_its_row(tmp_path):
    y = np.zeros(5000)
    pq.write_table(pa.table({"x": y, "y": y}), tmp_path / "a.parquet")
    pq.write_table(
        pa.table({"x": y, "y": np.where(np.arange(5000) == 4321, np.inf, y)}),
        tmp_path / "b.parquet",
    )
    with pytest.raises(ValueError, match=r"b\.parquet: The target 'y' is infinite .* index 4321"):
        RegressionTree(memory_limit=100_000).fit(tmp_path, "y")
    with pytest.raises(ValueError, match=r"no column 'Y' \(given as y\). Did you mean 'y'"):
        RegressionTree().fit(tmp_path, "Y")
    with pytest.raises(TypeError, match="y must be the name of a column, not ndarray"):
        RegressionTree().fit(tmp_path, y)
    with pytest.raises(FileNotFoundError):
        RegressionTree().fit(tmp_path / "absent", "y")


def test_what_fits_nowhere_is_refused_with_both_sizes(folder, monkeypatch):
    monkeypatch.setattr(room, "scratch_space", lambda: 50_000)
    with pytest.raises(MemoryError, match=r"3,000 rows.* kB of scratch space.* 50.0 kB in"):
        RegressionTree(memory_limit=100_000).fit(folder, "y")


def test_a_large_file_never_enters_memory_and_leaves_no_scratch(tmp_path, monkeypatch):
    X = np.random.default_rng(0).random((200_000, 16))
    path, scratch = tmp_path / "large.parquet", tmp_path / "scratch"
    pq.write_table(pa.table({f"x{j}": X[:, j] for j in range(16)}), path, use_dictionary=False)
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    model = RegressionTree(max_depth=3, memory_limit=X.nbytes // 8)
    model.fit(path, "x0")  # compiles and imports
    before, arrow = pa.total_allocated_bytes(), []
    tracemalloc.start()
    try:
        model.fit(path, "x0", progress=lambda _: arrow.append(pa.total_allocated_bytes() - before))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak + max(arrow) < X.nbytes / 2

    def interrupt(share):
        if share > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.fit(path, "x0", progress=interrupt)
    assert not list(scratch.iterdir())


def test_dask_frames_are_fitted_without_a_cluster(frame, resident):
    table = dask_frame(slices(frame))
    for X, y, w in (
        (table[FEATURES], table["y"], table["w"]),
        (table[[*FEATURES, "y", "w"]], "y", "w"),
        (table[FEATURES], frame["y"], frame["w"].to_numpy()),
    ):
        assert_same_model(RegressionTree(**OPTIONS).fit(X, y, w), resident)
    predicted = resident.predict(table)
    assert predicted.npartitions == table.npartitions
    expected = pd.Series(resident.predict(frame), name="y")
    pd.testing.assert_series_equal(predicted.compute(), expected)
    np.testing.assert_array_equal(resident.apply(table).compute(), resident.apply(frame))


@pytest.mark.parametrize("shape", [(500,), (500, 1), (500, 3)])
def test_dask_arrays_may_be_chunked_in_any_way(shape):
    rng = np.random.default_rng(0)
    X, y = rng.random((500, 4), np.float32), rng.random(shape)
    lazy = da.from_array(X, ((100, 0, 400), (1, 3)))
    model = RegressionTree(max_depth=4).fit(lazy, da.from_array(y, 70))
    assert_same_model(model, RegressionTree(max_depth=4).fit(X, y))
    for method in (model.predict, model.apply):
        result, expected = method(lazy), method(X)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_array_equal(result.compute(), expected)


def test_collections_that_do_not_line_up_are_refused(frame, resident):
    X = dask_frame(slices(frame[FEATURES], [0, 900, N_ROWS]))
    for bounds, message in (
        ([0, N_ROWS], "y has 1 partitions, but X has 2"),
        ([0, 800, N_ROWS], "In partition 0: y has 800 rows, but X has 900"),
    ):
        with pytest.raises(ValueError, match=message):
            RegressionTree().fit(X, dask_frame(slices(frame, bounds))["y"])
    with pytest.raises(ValueError, match=r"In partition \d: X lacks the column 'town'"):
        resident.predict(X.drop(columns="town")).compute()


def test_a_table_that_changes_between_readings_is_refused():
    lengths = iter([30, 40])
    X = da.from_delayed(dask.delayed(lambda: np.ones((next(lengths), 2)))(), (np.nan, 2), float)
    with pytest.raises(ValueError, match="changed while it was read"):
        RegressionTree().fit(X, X[:, 0])


@pytest.mark.parametrize(
    "options",
    [
        "-t y --drop z,site,fold --weights w --categorical code --ordered town=d,c,b,a --na 42",
        "-t y,z --folds fold --max-depth 3",
        "-t y --cv 3 --groups size --max-depth 3",
        "-t code,fold --features x,town --hellinger --max-depth 2",
    ],
)
def test_the_command_line_fits_the_same_tree_in_batches(frame, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    write_folder(frame.assign(size=frame["size"].fillna("M")), tmp_path / "table")
    assert main(f"fit table {options} --out whole".split()) == 0
    monkeypatch.setattr(ParquetTable, "_stored", None)  # only batches can be read now
    assert main(f"fit table {options} --out parts --memory-limit 250kB".split()) == 0
    assert_same_model(load("parts"), load("whole"))


def test_the_command_line_predicts_the_same_in_batches(folder, frame, tmp_path, capsys):
    known = frame[frame["town"] != "b"]
    RegressionTree().fit(known[FEATURES], known["y"]).save(tmp_path / "model")
    command = f"predict {tmp_path / 'model'} {folder} --keep town,w --leaf".split()
    assert main(command) == 0
    whole = capsys.readouterr()
    assert "labels that it did not have at fit" in whole.err
    command += ["--memory-limit", "50kB"]
    assert main(command) == 0
    assert capsys.readouterr() == whole
    assert main([*command, "--out", str(tmp_path / "out.parquet")]) == 0
    with pq.ParquetFile(tmp_path / "out.parquet") as file:
        assert file.num_row_groups > 1
        expected = load(tmp_path / "model").predict(frame)
        np.testing.assert_array_equal(file.read()["predicted_y"], expected)


@pytest.mark.parametrize("option", ["--holdout 0.2", "--indicators", "--cv loo"])
def test_options_that_need_the_whole_table_are_refused_by_name(folder, capsys, option):
    assert main(f"fit {folder} -t y --memory-limit 250kB {option}".split()) == 1
    message = capsys.readouterr().err
    assert message.startswith(f"Error: {option.removesuffix(' 0.2')} needs the whole table")


def test_plain_arrays_load_none_of_this():
    code = (
        "import sys, numpy, gputree; X = numpy.eye(3);"
        "gputree.RegressionTree(backend='reference').fit(X, X[0]).predict(X);"
        "print([m for m in sys.modules if m.startswith(('dask', 'gputree.partitions'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
