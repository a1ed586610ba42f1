"""From the user's X to the columns that backends read."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from gputree.core.inputs import MAX_ROWS, Array, Columns
from gputree.tables.column import Source
from gputree.tables.conversion import encode_column, learn_column, place_of
from gputree.tables.numbers import PLAIN_DTYPES, name_of, storable
from gputree.tables.schema import Feature, Schema
from gputree.tables.sources import open_features, refuse_repeats, suggestion


def learn_features(
    X: Any, categorical_features: Any = None
) -> tuple[Columns, tuple[Feature, ...], bool]:
    """The columns of X, what each one is, and whether their names are the user's."""
    source = open_features(X)
    names = source.names or [f"x{position}" for position in range(source.shape[1])]
    refuse_repeats(names, "X")
    categorical = chosen_positions(categorical_features, names)
    matrix = source.matrix()
    dtype = "" if matrix is None else name_of(matrix.dtype)
    features, converted = [], {}
    for position, name in enumerate(names):
        if matrix is not None and position not in categorical:
            feature = Feature(name, dtype=dtype)
        else:
            column = source.column(position, place_of(name))
            feature, converted[position] = learn_column(column, name, position in categorical)
        features.append(feature)
    schema = Schema(tuple(features), named=source.names is not None)
    return _assemble(matrix, converted, schema), schema.features, schema.named


def encode_features(X: Any, schema: Schema) -> Columns:
    """The columns of X as the features of a fitted model."""
    if (
        type(X) is np.ndarray
        and X.shape[1:] == schema.n_levels.shape
        and schema.all_numbers
        and X.dtype in PLAIN_DTYPES
        and X.flags.aligned
        and 0 < len(X) <= MAX_ROWS
    ):
        return Columns((X,), schema.n_levels, schema.ordered)
    source = open_features(X)
    positions = _match(source, schema)
    matrix = source.matrix() if positions == range(source.shape[1]) else None
    if matrix is not None and schema.all_numbers:
        return Columns((storable(matrix, "X"),), schema.n_levels, schema.ordered)
    converted = {}
    for number, feature in enumerate(schema.features):
        if matrix is None or feature.kind != "number":
            column = source.column(positions[number], place_of(feature.name))
            converted[number] = encode_column(column, feature, schema.numberings[number])
    return _assemble(matrix, converted, schema)


def _assemble(matrix: Array | None, converted: dict[int, Array], schema: Schema) -> Columns:
    """A block for each converted column, and for each run of the matrix's columns between."""
    blocks: list[Array] = []
    for is_converted, group in groupby(range(len(schema.features)), converted.__contains__):
        run = list(group)
        if is_converted or matrix is None:
            blocks.extend(converted[position][:, None] for position in run)
        else:
            blocks.append(storable(matrix[:, run[0] : run[-1] + 1], "X"))
    return Columns(tuple(blocks), schema.n_levels, schema.ordered)


def _match(source: Source, schema: Schema) -> Sequence[int]:
    """Where each of the schema's features is in the source: a range if they are in its order."""
    wanted = schema.names
    if source.names is not None and source.names != wanted:
        position_of = {name: position for position, name in enumerate(source.names)}
        absent = [name for name in wanted if name not in position_of]
        needed = set(wanted)
        if not absent:
            refuse_repeats([name for name in source.names if name in needed], "X")
            return [position_of[name] for name in wanted]
        if schema.named:
            others = f" (and {len(absent) - 1} more)" if len(absent) > 1 else ""
            unused = [name for name in source.names if name not in needed]
            raise ValueError(
                f"X lacks the column {absent[0]!r}{others}, which the model was fitted on. "
                + suggestion(absent[0], source.names, among=unused)
            )
    if source.shape[1] != len(wanted):
        raise ValueError(
            f"X has {source.shape[1]} features, but gputree is expecting {len(wanted)} features "
            "as input, in the order they had at fit."
        )
    return range(len(wanted))


def chosen_positions(choice: Any, names: list[str]) -> set[int]:
    """`categorical_features` as positions, from names, positions or a mask."""
    if choice is None:
        return set()
    items = list(choice) if isinstance(choice, Iterable) and type(choice) is not str else [choice]
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(
                f"categorical_features is a mask of {len(items)} values, but X has {len(names)} "
                "columns."
            )
        return {position for position, chosen in enumerate(items) if chosen}
    return {_position(item, names) for item in items}


def _position(item: Any, names: list[str]) -> int:
    if isinstance(item, str):
        if item not in names:
            raise ValueError(
                f"categorical_features names {str(item)!r}, which is not a column of X. "
                + suggestion(item, names)
            )
        return names.index(item)
    if isinstance(item, bool) or not isinstance(item, int | np.integer):
        raise TypeError(
            f"categorical_features takes column names, positions or a mask, not {item!r}."
        )
    if not -len(names) <= item < len(names):
        raise ValueError(
            f"categorical_features has the position {item}, but X has {len(names)} columns."
        )
    return int(item) % len(names)
