"""Targets from a second file, matched to the rows of the first by a key."""

from dataclasses import replace

import pyarrow as pa

from gputree.cli.options import ColumnOptions
from gputree.cli.roles import columns_named
from gputree.cli.terminal import note
from gputree.cli.vetting import check_targets, refuse
from gputree.files.options import ReadOptions
from gputree.files.reading import open_table
from gputree.files.table_file import TableFile, Wanted
from gputree.text.values import counted


def read_responses(
    data: TableFile, keys: pa.ChunkedArray, columns: ColumnOptions, reading: ReadOptions
) -> pa.Table:
    """A row of targets for each of `keys`, which come from `data`."""
    with open_table(columns.responses or "", replace(reading, sheet=None), note=note) as file:
        key = file.require(columns.key or "", "given as --key")
        names = columns_named(file, columns.target, "target") or file.names
        wanted: dict[str, Wanted] = {name: "number" for name in names if name != key}
        if not wanted:
            raise ValueError(f"{file.label} has no target column beside the key {key!r}.")
        table = file.read(wanted | {key: "label"})
        targets = table.drop_columns([key])
        check_targets(file, targets)
        row_of = _rows_by_key(file, key, table[key])
    order = []
    for label, index in _rows_by_key(data, key, keys).items():
        if label not in row_of:
            refuse(data, key, index, f"is {label!r}", f"{file.label} has no row with that key")
        order.append(row_of[label])
    if unused := len(row_of) - len(order):
        note(f"Left out {counted(unused, 'row')} of {file.label} whose key is not in {data.label}.")
    return targets.take(order)


def _rows_by_key(file: TableFile, name: str, keys: pa.ChunkedArray) -> dict[str, int]:
    row_of: dict[str, int] = {}
    for index, label in enumerate(keys.cast(pa.large_string()).to_pylist()):
        if label is None:
            refuse(file, name, index, "is empty", "every row needs a key")
        if row_of.setdefault(label, index) != index:
            earlier = file.row_number(row_of[label])
            refuse(file, name, index, f"is {label!r}", f"row {earlier} already has that key")
    return row_of
