"""Predictions for a partitioned table."""

from os import PathLike
from typing import Any, Literal

import numpy as np

from gputree.backends import Placement
from gputree.models.fitted import FittedModel
from gputree.partitions.part import located
from gputree.partitions.room import room_for
from gputree.tables.sources import is_dask

type Method = Literal["predict", "apply"]


def predict_partitioned(model: FittedModel, method: Method, X: Any, placement: Placement) -> Any:
    """A lazy collection for a Dask collection, and an array for a path."""
    if is_dask(X):
        from gputree.partitions.lazy import predict_lazily

        return predict_lazily(model, method, X, placement)
    return _predict_parquet(model, method, X, placement)


def result_form(model: FittedModel, method: Method) -> tuple[tuple[int, ...], np.dtype]:
    """The shape and dtype of one row's result."""
    if method == "apply":
        return (), np.dtype(np.int64)
    return () if model.schema.flat_target else (len(model.schema.targets),), np.dtype(np.float64)


def _predict_parquet(
    model: FittedModel, method: Method, path: str | PathLike, placement: Placement
) -> np.ndarray:
    from gputree.files.parquet_runs import runs_of
    from gputree.partitions.parquet_pieces import open_parquet

    table, names = open_parquet(path), model.schema.names
    # Where names do not match, the model sees every column, and goes by position or says why not.
    names = names if set(names) <= set(table.names) else table.names
    table.refuse_repeats(names)
    runs = runs_of(table)
    n_rows = sum(run.n_rows for run in runs)
    shape, dtype = result_form(model, method)
    n_bytes = n_rows * np.empty(shape, dtype).nbytes
    room = room_for(f"the results of {n_rows:,} rows", n_bytes, placement.memory_limit)
    results, start = room.array((n_rows, *shape), dtype), 0
    for run in runs:
        for batch in run.batches(names, placement.memory_limit):
            X = batch.read(dict.fromkeys(names, "raw"))
            with located(batch.label, batch.first_row):
                results[start : start + len(X)] = getattr(model, method)(X, placement)
            start += len(X)
    return results
