"""A table whose partitions differ in every way that they can."""

from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from tests.random_tables import assert_identical_trees

N_ROWS = 3000
# Two partitions are empty, one has one row, and rows 1000 to 1400 have no target or value.
BOUNDS = [0, 0, 700, 701, 1000, 1400, 1400, N_ROWS]
FEATURES = ["x", "town", "size", "wide", "small", "flag", "moment", "code"]
OPTIONS = {"max_depth": 6, "categorical_features": ["code"], "n_competitors": 1}


def awkward_frame():
    rng, n = np.random.default_rng(0), N_ROWS
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=n),
            "town": pd.array(rng.choice(["b", "c", "d"], n), "str"),
            "size": pd.Categorical(rng.choice(["S", "L"], n), ["S", "M", "L"], ordered=True),
            "wide": pd.array(2**60 + rng.integers(0, 100, n), "Int64"),
            "small": pd.array(rng.integers(0, 100, n), "Int16"),
            "flag": pd.array(rng.random(n) < 0.5, "boolean"),
            "moment": np.datetime64("2024-01-01", "ns") + rng.integers(0, 10**6, n) * 10**9,
            "code": rng.integers(0, 5, n),
            "w": rng.integers(0, 4, n),
            "site": pd.array([f"s{i}" for i in rng.integers(0, 30, n)], "str"),
            "fold": rng.integers(0, 3, n),
        }
    )
    frame.loc[800:860, "town"] = "a"
    frame.loc[2900:, "code"] = 77
    frame.loc[2999, "moment"] += pd.Timedelta(1, "ns")
    effects = [
        frame["x"] > 0,
        3 * (frame["town"] == "a"),
        frame["wide"] > 2**60 + 40,
        frame["size"] == "L",
        2 * (frame["code"] == 77),
        frame["moment"] > "2024-01-06",
    ]
    frame["y"] = sum(effect.to_numpy(float) for effect in effects) + rng.normal(0, 0.3, n)
    frame["z"] = frame["flag"].to_numpy(float) + frame["small"].to_numpy(float) / 50
    for name in [*FEATURES[:-1], "y"]:
        frame.loc[1000:1399, name] = None
    frame.loc[2000:2100, "x"] = np.nan
    return frame


def slices(frame, bounds=BOUNDS):
    return [frame.iloc[start:stop] for start, stop in pairwise(bounds)]


def dask_frame(parts):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(list(map(dask.delayed, parts)), parts[0][:0], verify_meta=False)


def write_folder(frame, folder, bounds=BOUNDS):
    folder.mkdir()
    for number, part in enumerate(slices(frame, bounds)):
        part.to_parquet(folder / f"part-{number}.parquet", index=False, row_group_size=500)
    return folder


def assert_same_model(a, b):
    assert a.model_.schema == b.model_.schema
    assert a.n_missing_targets_ == b.n_missing_targets_
    assert a.get_n_leaves() > 1
    assert_identical_trees(a.model_.grown, b.model_.grown)
    assert_identical_trees(a.tree_, b.tree_)
    for name, column in a.cp_table_.items():
        np.testing.assert_allclose(column, b.cp_table_[name], rtol=1e-9, err_msg=name)
