"""From the user's y and sample_weight to the targets that backends read."""

import math
from typing import Any

import numpy as np

from gputree.core.inputs import Array, Targets, to_host
from gputree.tables.arrays import ArraySource
from gputree.tables.column import Source, first_row, namespace_of
from gputree.tables.conversion import floats_of
from gputree.tables.numbers import storable
from gputree.tables.sources import open_source, refuse_repeats


def encode_targets(
    y: Any, sample_weight: Any, n_rows: int
) -> tuple[Targets, tuple[str, ...], bool]:
    """The targets, their names, and whether y had one dimension."""
    targets, names, flat = read_targets(y, sample_weight, n_rows)
    if not targets.n_usable:
        if targets.weights is not None and not targets.weights.any():
            raise ValueError("Every sample_weight is zero, so no row is left to fit.")
        raise no_usable_row(n_rows, targets.n_missing)
    return targets, names, flat


def no_usable_row(n_rows: int, n_missing: int) -> ValueError:
    return ValueError(
        "No row is left to fit: every row lacks a target (y is NaN or missing)"
        + ("." if n_missing == n_rows else " or has a sample_weight of zero.")
    )


def read_targets(y: Any, sample_weight: Any, n_rows: int) -> tuple[Targets, tuple[str, ...], bool]:
    """As `encode_targets`, for part of a table: it may have no usable row."""
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    source, flat = open_source(y, "y")
    _check_length(source, "y", n_rows)
    n_targets = source.shape[1]
    if not n_targets:
        raise ValueError("y has no columns.")
    names = source.names or (["y"] if n_targets == 1 else [f"y{k}" for k in range(n_targets)])
    refuse_repeats(names, "y")
    values = _floats(source, [f"The target {name!r}" for name in names])
    complete = _complete_rows(values, names)
    weights, weighed = (None, None) if sample_weight is None else _weights(sample_weight, n_rows)

    n_missing = 0 if complete is None else n_rows - int(complete.sum())
    usable = complete
    if weighed is not None:
        usable = weighed if complete is None else weighed & complete
    if usable is None:
        return Targets(values, weights), tuple(names), flat
    rows = np.flatnonzero(usable).astype(np.int32)
    return Targets(values, weights, rows, n_missing), tuple(names), flat


def _check_length(source: Source, argument: str, n_rows: int) -> None:
    if source.shape[0] != n_rows:
        raise ValueError(f"{argument} has {source.shape[0]:,} rows, but X has {n_rows:,}.")


def _floats(source: Source, places: list[str]) -> Array:
    """The source as an aligned C-contiguous float64 matrix, NaN where a value is missing."""
    if isinstance(source, ArraySource) and (matrix := source.matrix()) is not None:
        return storable(namespace_of(matrix).ascontiguousarray(matrix, np.float64), places[0])
    values = np.empty(source.shape)
    for position, place in enumerate(places):
        values[:, position] = floats_of(source.column(position, place), place)
    return values


def _complete_rows(values: Array, names: list[str]) -> np.ndarray | None:
    """Which rows have every target; None if all do."""
    if _sum_is_finite(values):
        return None
    xp = namespace_of(values)
    finite = xp.isfinite(values)
    if finite.all():
        return None
    infinite = xp.isinf(values)
    if infinite.any():
        row, target = divmod(first_row(infinite.ravel()), len(names))
        raise ValueError(
            f"The target {names[target]!r} is infinite at row index {row}. Correct the value, or "
            "mark it as missing to drop the row."
        )
    return to_host(finite.all(axis=1))


def _weights(sample_weight: Any, n_rows: int) -> tuple[Array, np.ndarray | None]:
    """The weights, and which are positive: None if all are."""
    source, _ = open_source(sample_weight, "sample_weight")
    if source.shape[1] != 1:
        raise ValueError(f"sample_weight has {source.shape[1]} columns, but must have one.")
    _check_length(source, "sample_weight", n_rows)
    weights = _floats(source, ["sample_weight"]).reshape(n_rows)
    if not n_rows or (_sum_is_finite(weights) and float(weights.min()) > 0):
        return weights, None
    unfit = ~((weights >= 0) & (weights < np.inf))
    if unfit.any():
        row = first_row(unfit)
        raise ValueError(
            f"sample_weight is {float(weights[row]):g} at row index {row}, but weights must be "
            "finite and not negative."
        )
    positive = to_host(weights > 0)
    return weights, None if positive.all() else positive


def _sum_is_finite(values: Array) -> bool:
    """If so, every value is. On a GPU this takes one reduction and one wait."""
    with np.errstate(all="ignore"):
        return math.isfinite(float(values.sum()))
