"""Transforms that make squared error a sound distance between communities."""

import warnings
from typing import Any

from gputree.core.inputs import Array
from gputree.ecology.abundances import read_abundances
from gputree.tables.column import first_row, namespace_of


def hellinger(Y: Any) -> Any:
    """The square root of each species' share of its site's total.

    A data frame comes back as the same kind of frame, with its names and index. A site with
    no individuals has no shares: it stays all zero, with a warning.
    """
    values, species = read_abundances(Y)
    if len(species) == 1:
        raise ValueError("Y has one column, but shares need a column for each of several species.")
    totals = values.sum(axis=1, keepdims=True)
    empty = totals == 0
    if empty.any():
        warnings.warn(
            f"{int(empty.sum()):,} of {len(values):,} sites have no species (first: row index "
            f"{first_row(empty)}). They stay all zero; drop them if they should not count.",
            stacklevel=2,
        )
    return _like(Y, namespace_of(values).sqrt(values / (totals + empty)), species)


def _like(Y: Any, values: Array, species: tuple[str, ...]) -> Any:
    """`values` in the kind of frame that Y is, or as they are if Y is not a frame."""
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(Y):
        return type(Y)(values, index=Y.index, columns=Y.columns)
    frame = nw.from_native(Y, pass_through=True, eager_only=True)
    if not isinstance(frame, nw.DataFrame):
        return values
    return nw.from_numpy(values, list(species), backend=frame.implementation).to_native()
