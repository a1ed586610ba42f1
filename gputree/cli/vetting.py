"""Checks on a file's values. They name the row as a spreadsheet does, which the library cannot."""

from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gputree.cli.roles import Roles
from gputree.files.table_file import TableFile
from gputree.tables.arrow import arrow_column
from gputree.tables.column import first_row
from gputree.tables.conversion import floats_of, learn_column, place_of


def check_targets(file: TableFile, targets: pa.Table) -> None:
    for name, column in zip(targets.column_names, targets.columns, strict=True):
        if column.null_count == len(column):
            raise ValueError(f"Column {name!r} of {file.label} is a target but has no values.")
        if pa.types.is_floating(column.type) and pc.any(infinite := pc.is_inf(column)).as_py():
            row = first_row(np.asarray(infinite.fill_null(False)))
            refuse(file, name, row, "is infinite", "a target must be finite or missing")


def weights_in(file: TableFile, table: pa.Table, name: str) -> np.ndarray:
    weights = floats_of(arrow_column(table[name], place_of(name)), place_of(name))
    unfit = ~((weights >= 0) & (weights < np.inf))
    if unfit.any():
        row = first_row(unfit)
        found = "is empty" if np.isnan(weights[row]) else f"is {weights[row]:g}"
        refuse(file, name, row, found, "a weight must be finite and not negative")
    return weights


def labels_in(file: TableFile, table: pa.Table, name: str) -> np.ndarray:
    """A number for each row's label."""
    column = arrow_column(table[name], place_of(name)).unordered()
    _, numbers = learn_column(column, name, categorical=column.kind == "number")
    if (missing := numbers != numbers).any():
        refuse(file, name, first_row(missing), "is empty", "every row needs a group or fold")
    return numbers.astype(np.int64)


def features_in(file: TableFile, table: pa.Table, roles: Roles) -> pa.Table:
    X = table.select(roles.features)
    for name, levels in roles.ordered.items():
        X = X.set_column(roles.features.index(name), name, _as_ordered(file, table, name, levels))
    return X


def _as_ordered(file: TableFile, table: pa.Table, name: str, levels: list[str]) -> pa.Array:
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
