"""Writing CSV that a spreadsheet opens without running any of it."""

import csv
import io
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gputree.files.number_text import PLAIN_NUMBER

_FORMULA = r"^(\s*[-=+@]|[\t\r])"


def write_csv(table: pa.Table, stream: IO[bytes], with_header: bool = True) -> None:
    """UTF-8, with floats in the fewest digits that read back exactly."""
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        try:
            columns.append(_defused(column))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise ValueError(
                f"Column {name!r} has the type {column.type}, which CSV lacks."
            ) from None
    header = io.StringIO()
    names = _defused(pa.array(table.column_names, pa.string())).to_pylist()
    csv.writer(header).writerow(names)
    if with_header:
        stream.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    safe = pa.Table.from_arrays(columns, names)
    # Arrow writes uninitialised bytes for an empty batch, such as a folder's empty file gives.
    safe = pa.Table.from_batches(filter(len, safe.to_batches()), safe.schema)
    pyarrow.csv.write_csv(safe, stream, pyarrow.csv.WriteOptions(include_header=False))


def _defused(column: pa.Array) -> pa.Array:
    """An apostrophe before text that a spreadsheet would take for a formula."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _defused(column.cast(kind.value_type))
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return column
    text = column.cast(pa.large_string())
    is_number = pc.match_substring_regex(pc.utf8_trim(text, " "), "|".join(PLAIN_NUMBER.values()))
    return pc.if_else(is_number, text, pc.replace_substring_regex(text, _FORMULA, r"'\1"))
