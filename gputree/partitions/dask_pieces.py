"""Dask arrays and data frames as the pieces of a table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np

from gputree.partitions.part import Part
from gputree.partitions.roles import features_among, names_in, part_of_values
from gputree.tables.sources import is_dask


@dataclass(frozen=True)
class DaskPiece:
    """`inputs` are one partition of X, then of each other collection, for `make_part`."""

    make_part: Callable[..., Part]
    inputs: list[Any]

    def parts(self, outline: bool = False) -> Iterator[Part]:
        return self.make_part(*dask.compute(*self.inputs)).parts()


def dask_pieces(X: Any, arguments: dict[str, Any]) -> list[DaskPiece]:
    """An argument names columns of X, is partitioned like X, or has all its rows in memory."""
    X = in_whole_rows(X)
    named = {name: value for name, value in arguments.items() if names_in(name, value)}
    others = {name: value for name, value in arguments.items() if name not in named}
    if named and isinstance(X, da.Array):
        raise TypeError(f"{min(named)} names a column, but the columns of an array have no names.")
    features = features_among(list(X.columns), named, "X") if named else None
    # Optimised apart, X and y would repeat the work they share, and might join partitions unlike.
    partitions = _partitions(X, optimize=not others)
    lengths = cache(partial(_lengths, X, partitions))
    aligned = [_aligned(name, value, X, lengths) for name, value in others.items()]
    return [
        DaskPiece(partial(_part, partition_place(i), features, named, list(others)), list(inputs))
        for i, inputs in enumerate(zip(partitions, *aligned, strict=True))
    ]


def partition_place(number: int) -> str:
    return f"partition {number}"


def in_whole_rows(X: Any) -> Any:
    """X, cut only between rows."""
    if getattr(X, "ndim", None) != 2:
        raise ValueError(
            "X must be a Dask data frame or a Dask array of two dimensions, not "
            f"{type(X).__name__} with {getattr(X, 'ndim', 'no')} dimension(s)."
        )
    return X.rechunk({1: -1}) if isinstance(X, da.Array) and X.numblocks[1] > 1 else X


def _partitions(collection: Any, optimize: bool = False) -> list[Any]:
    partitions = collection.to_delayed(optimize_graph=optimize)
    return list(partitions.ravel()) if isinstance(collection, da.Array) else partitions


def _lengths(X: Any, partitions: list[Any]) -> tuple[int, ...]:
    if _has_known_lengths(X):
        return X.chunks[0]
    return dask.compute(*map(dask.delayed(len), partitions))


def _has_known_lengths(collection: Any) -> bool:
    return isinstance(collection, da.Array) and not np.isnan(collection.shape[0])


def _aligned(name: str, value: Any, X: Any, lengths: Callable[[], tuple[int, ...]]) -> list[Any]:
    if is_dask(value) and not _has_known_lengths(value):
        partitions = _partitions(in_whole_rows(value) if value.ndim > 1 else value)
        if len(partitions) != X.npartitions:
            raise ValueError(
                f"{name} has {len(partitions)} partitions, but X has {X.npartitions}. "
                "Partition them alike, as when both are columns of one data frame."
            )
        return partitions
    if len(value) != sum(lengths()):
        raise ValueError(f"{name} has {len(value):,} rows, but X has {sum(lengths()):,}.")
    if is_dask(value):
        return _partitions(value.rechunk((lengths(), *value.shape[1:])))
    rows, bounds = getattr(value, "iloc", value), pairwise(accumulate(lengths(), initial=0))
    return [dask.delayed(rows[start:stop], traverse=False) for start, stop in bounds]


def _part(
    place: str,
    features: list[Any] | None,
    named: dict[str, Any],
    others: list[str],
    X: Any,
    *inputs: Any,
) -> Part:
    values = dict(zip(others, inputs, strict=True))
    values |= {k: X[names if isinstance(names, str) else list(names)] for k, names in named.items()}
    for name, value in values.items():
        if len(value) != len(X):
            raise ValueError(
                f"In {place}: {name} has {len(value):,} rows, but X has {len(X):,}. "
                "Partition them alike."
            )
    return part_of_values(place, X if features is None else X[features], values)
