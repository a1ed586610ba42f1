"""Predictions as a Dask collection, partitioned like X."""

from dataclasses import dataclass, replace
from typing import Any

import dask
import dask.array as da
import numpy as np

from gputree.backends import Placement
from gputree.core.inputs import Array, to_host
from gputree.models.fitted import FittedModel
from gputree.partitions.dask_pieces import in_whole_rows, partition_place
from gputree.partitions.part import located
from gputree.partitions.predicting import Method, result_form


@dataclass(frozen=True)
class Answerer:
    model: FittedModel
    method: Method
    placement: Placement

    def values(self, X: Any, number: int) -> Array:
        if not len(X):
            return self.none_like(X)
        with located(partition_place(number)):
            return getattr(self.model, self.method)(X, self.placement)

    def none_like(self, X: Any) -> Array:
        """No results, on the GPU if X is an array there."""
        shape, dtype = result_form(self.model, self.method)
        like = X if hasattr(X, "__cuda_array_interface__") else np.empty(0)
        return np.empty_like(like, dtype, shape=(0, *shape))

    def framed(self, values: Array, X: Any) -> Any:
        names = ["leaf"] if self.method == "apply" else list(self.model.schema.targets)
        frame = type(X)(to_host(values).reshape(len(X), len(names)), index=X.index, columns=names)
        return frame[names[0]] if values.ndim == 1 else frame


def predict_lazily(model: FittedModel, method: Method, X: Any, placement: Placement) -> Any:
    """An array for an array. For a data frame, a series or a data frame with its index."""
    X = in_whole_rows(X)
    # Dask runs a task on each thread already.
    answerer = Answerer(model, method, replace(placement, n_jobs=placement.n_jobs or 1))
    shared = dask.delayed(answerer, traverse=False)  # sent to each worker once
    empty = answerer.none_like(X._meta)
    if not isinstance(X, da.Array):
        meta = answerer.framed(empty, X._meta)
        return X.map_partitions(_of_partition, shared, meta=meta, enforce_metadata=False)
    shape = {"drop_axis": 1} if empty.ndim == 1 else {"chunks": (X.chunks[0], empty.shape[1:])}
    return X.map_blocks(_of_block, shared, meta=empty, dtype=empty.dtype, **shape)


def _of_block(X: Array, answerer: Answerer, block_id: tuple[int, ...] = (0,)) -> Array:
    return answerer.values(X, block_id[0])


def _of_partition(X: Any, answerer: Answerer, partition_info: dict | None = None) -> Any:
    return answerer.framed(answerer.values(X, (partition_info or {}).get("number", 0)), X)
