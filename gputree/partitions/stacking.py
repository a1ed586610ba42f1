"""The second reading of a table's pieces: their rows, encoded, in one set of arrays."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from gputree.core.inputs import (
    MAX_ROWS,
    NULLABLE_INT64,
    UNSEEN_LEVEL,
    Array,
    Columns,
    Targets,
    comparable,
    present_in,
    to_host,
)
from gputree.partitions.part import Part, Piece, each_column, located
from gputree.partitions.room import Room, room_for
from gputree.partitions.survey import Layout
from gputree.tables.column import LABELLED, first_row
from gputree.tables.conversion import encode_column, place_of
from gputree.tables.encoding import encode_features
from gputree.tables.numbers import MISSING_INT64
from gputree.tables.schema import Feature
from gputree.tables.targets import read_targets

_CHANGED = "The table changed while it was read. A fit reads it twice, and needs the same rows."


@dataclass(frozen=True)
class Stack:
    columns: Columns
    targets: Targets
    labels: dict[str, np.ndarray]
    memory_left: int | None


def stack_bytes(layout: Layout, n_rows: int, n_usable: int) -> int:
    return n_rows * layout.row_bytes + 4 * n_usable * (n_usable < n_rows)


def stack_of(
    pieces: Iterable[Piece],
    layout: Layout,
    counts: tuple[int, int],
    memory_limit: int | None,
    pause: Callable[[], None],
) -> Stack:
    """`counts` are the rows and the usable rows that the survey found in these pieces."""
    stack = _empty_stack(layout, *counts, memory_limit)
    filled = (0, 0)
    for piece in pieces:
        for part in piece.parts():
            pause()
            with located(part.place, part.first_row):
                filled = _fill(stack, layout, part, *filled)
    if filled != counts:
        raise ValueError(_CHANGED)
    return stack


def _empty_stack(layout: Layout, n_rows: int, n_usable: int, memory_limit: int | None) -> Stack:
    if n_rows > MAX_ROWS:
        raise ValueError(
            f"One process would hold {n_rows:,} rows, but the limit is {MAX_ROWS:,}. "
            "Spread the table over more workers of a cluster."
        )
    schema = layout.schema
    room = room_for(f"{n_rows:,} rows", stack_bytes(layout, n_rows, n_usable), memory_limit)
    targets = Targets(
        room.array((n_rows, len(schema.targets)), np.float64),
        room.array((n_rows,), np.float64) if layout.weighted else None,
        room.array((n_usable,), np.int32) if n_usable < n_rows else None,
        layout.n_missing,
    )
    labels = {name: room.array((n_rows,), dtype) for name, (_, dtype) in layout.labels.items()}
    columns = Columns(_empty_blocks(layout, n_rows, room), schema.n_levels, schema.ordered)
    return Stack(columns, targets, labels, room.memory_left)


def _empty_blocks(layout: Layout, n_rows: int, room: Room) -> tuple[np.ndarray, ...]:
    """Column by column, so that one feature is few pages; but a matrix is cheapest as it came."""
    runs = [(dtype, len(list(run))) for dtype, run in groupby(layout.dtypes)]
    if layout.row_major and room.in_memory:
        return tuple(room.array((n_rows, width), dtype) for dtype, width in runs)
    return tuple(room.array((width, n_rows), dtype).T for dtype, width in runs)


def _fill(stack: Stack, layout: Layout, part: Part, start: int, n_usable: int) -> tuple[int, int]:
    columns = encode_features(part.X, layout.schema)
    targets, _, _ = read_targets(part.y, part.sample_weight, columns.n_rows)
    rows = slice(start, start + columns.n_rows)
    usable = slice(n_usable, n_usable + targets.n_usable)
    if rows.stop > stack.columns.n_rows or usable.stop > stack.targets.n_usable:
        raise ValueError(_CHANGED)
    _fill_features(stack.columns, layout, columns, rows)
    stack.targets.values[rows] = to_host(targets.values)
    if stack.targets.weights is not None:
        stack.targets.weights[rows] = to_host(targets.weights)
    if stack.targets.usable is not None:
        own = np.arange(columns.n_rows) if targets.usable is None else targets.usable
        stack.targets.usable[usable] = start + own
    for name, (feature, dtype) in layout.labels.items():
        values = encode_column(part.label_column(name), feature)
        stack.labels[name][rows] = _stored(values, feature, dtype)
    return rows.stop, usable.stop


def _fill_features(whole: Columns, layout: Layout, columns: Columns, rows: slice) -> None:
    target, block = whole.blocks[0], columns.blocks[0]
    one_block = len(whole.blocks) == len(columns.blocks) == 1 and target.dtype == block.dtype
    if one_block and layout.schema.all_numbers:
        target[rows] = to_host(block)
        return
    each = zip(each_column(whole), each_column(columns), layout.schema.features, strict=True)
    for column, values, feature in each:
        column[rows] = _stored(values, feature, column.dtype)


def _stored(values: Array, feature: Feature, dtype: np.dtype) -> np.ndarray:
    """The same values in the whole column's dtype."""
    values = to_host(values)
    if feature.kind in LABELLED and (values == UNSEEN_LEVEL).any():
        raise ValueError(_CHANGED)
    if values.dtype == dtype:
        return values
    present = present_in(values)
    numbers = np.where(present, comparable(values), 0)
    nullable = dtype == NULLABLE_INT64
    with np.errstate(invalid="ignore"):
        cast = numbers.astype(np.int64 if nullable else dtype)
        lost = (cast.astype(numbers.dtype) != numbers) | ((cast < 0) != (numbers < 0))
    if nullable:
        lost |= cast == MISSING_INT64
    if lost.any():
        row = first_row(lost)
        others = "missing values" if nullable else f"{feature.dtype} values"
        raise ValueError(
            f"{place_of(feature.name)} has the number {numbers[row]} (row index {row}), and "
            f"{others} elsewhere. No 64-bit type holds both. Convert the column to floats."
        )
    if not present.all():
        if dtype.kind not in "fm":
            raise ValueError(_CHANGED)
        cast[~present] = MISSING_INT64 if nullable else np.nan
    return cast.view(dtype)
