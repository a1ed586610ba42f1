"""Checks on a file's values. They name the row as a spreadsheet does, which the library cannot."""

import re
import shlex
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gputree.cli.terminal import note
from gputree.files.number_text import matching
from gputree.files.table_file import TableFile
from gputree.tables.arrow import arrow_column
from gputree.tables.column import first_row
from gputree.tables.conversion import learn_column, place_of

_FEWEST_IDS = 10  # fewer rows differ from each other by chance
_GLANCE = 1000  # rows
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|key|no|nr|index)$|[a-z]I[dD]$")
_AMOUNT = r"^[-+]?([$€£¥] ?[-+]?[0-9][0-9., ]*|[0-9][0-9., ]*(%|[$€£¥]|°?[A-Za-zµ/]{1,4}[²³]?))$"


def check_targets(file: TableFile, targets: pa.Table) -> None:
    for name, column in zip(targets.column_names, targets.columns, strict=True):
        if column.null_count == len(column):
            raise ValueError(f"Column {name!r} of {file.label} is a target but has no values.")
        if pa.types.is_floating(column.type) and pc.any(infinite := pc.is_inf(column)).as_py():
            row = first_row(np.asarray(infinite.fill_null(False)))
            refuse(file, name, row, "is infinite", "a target must be finite or missing")


def weights_in(file: TableFile, table: pa.Table, name: str) -> np.ndarray:
    weights = table[name].cast(pa.float64(), safe=False).to_numpy()
    unfit = ~((weights >= 0) & (weights < np.inf))
    if unfit.any():
        row = first_row(unfit)
        found = "is empty" if np.isnan(weights[row]) else f"is {weights[row]:g}"
        refuse(file, name, row, found, "a weight must be finite and not negative")
    return weights


def labels_in(file: TableFile, table: pa.Table, name: str) -> np.ndarray:
    """A number for each row's label."""
    column = arrow_column(table[name], place_of(name))
    _, numbers = learn_column(column, name, categorical=column.kind == "number")
    if (missing := numbers != numbers).any():
        refuse(file, name, first_row(missing), "is empty", "every row needs a group or fold")
    return numbers.astype(np.int64)


def as_ordered(file: TableFile, table: pa.Table, name: str, levels: list[str]) -> pa.Array:
    text = table[name].cast(pa.large_string()).combine_chunks()
    labels = pa.array(levels, pa.large_string())
    ranks = pc.index_in(text, labels)
    if ranks.null_count > text.null_count:
        row = first_row(np.asarray(pc.and_(ranks.is_null(), text.is_valid())))
        refuse(file, name, row, f"is {text[row].as_py()!r}", "--ordered does not list that level")
    return pa.DictionaryArray.from_arrays(ranks, labels, ordered=True)


def refuse(file: TableFile, name: str, index: int, found: str, rule: str) -> NoReturn:
    raise ValueError(
        f"Column {name!r} of {file.label} {found} in row {file.row_number(index)}, but {rule}."
    )


def point_out_suspects(features: pa.Table) -> None:
    """Columns that a tree can use, but that the user probably did not mean it to."""
    for name, column in zip(features.column_names, features.columns, strict=True):
        if column.null_count == len(column):
            note(f"Column {name!r} has no values.")
        elif example := _amount_with_unit(column):
            note(
                f"Column {name!r} is read as a category, but looks like numbers with a unit, such "
                f"as {example!r}. Remove the unit to split on the amount."
            )
        elif _names_rows(name, column):
            note(
                f"Column {name!r} is different in every row, like an id. A tree can memorise it; "
                f"leave it out with --drop {shlex.quote(name)}."
            )


def _amount_with_unit(column: pa.ChunkedArray) -> str | None:
    if not _is_text(column.type):
        return None
    words = column[:_GLANCE].cast(pa.large_string()).unique().drop_null()
    return words[0].as_py() if len(words) > 2 and matching(words, _AMOUNT).all() else None


def _names_rows(name: str, column: pa.ChunkedArray) -> bool:
    if len(column) < _FEWEST_IDS or column.null_count:
        return False
    if pa.types.is_integer(column.type):
        # Distinct integers can also be measurements, so they must count rows or be called ids.
        low, high = pc.min_max(column).as_py().values()
        if high - low + 1 != len(column) and not _ID_NAME.search(name):
            return False
    elif not _is_text(column.type):
        return False
    return all(len(part.unique()) == len(part) for part in (column[:_GLANCE], column))


def _is_text(kind: pa.DataType) -> bool:
    return getattr(kind, "value_type", kind) in (pa.string(), pa.large_string()) and (
        not pa.types.is_nested(kind)
    )
