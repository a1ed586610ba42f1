"""Parquet read a batch at a time, so that no table or row group need fit in memory."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gputree.files.options import ReadOptions
from gputree.files.parquet import ParquetTable, explained

_BATCH_BYTES = 16 << 20
_FEWEST_BATCH_ROWS = 1024
_READ_BUFFER_BYTES = 1 << 16  # for each column
# A large file is cut between row groups into runs of about this size, for workers to share.
_RUN_BYTES = 128 << 20


class ParquetBatch(ParquetTable):
    """Some rows of one file, which are typed and numbered as the file's are."""

    def __init__(self, rows: pa.Table, run: "ParquetRun", first_row: int) -> None:
        self.label, self.options, self.header = run.label, run.options, rows.column_names
        self.first_row, self._rows = first_row, rows

    def row_number(self, index: int) -> int:
        return self.first_row + index + 1

    def _stored(self, names: list[str]) -> pa.Table:
        return self._rows.select(names)


@dataclass(frozen=True)
class ParquetRun:
    """Consecutive row groups of one file.

    schema: the types that the files of its folder have in common.
    keys: the values of the `key=value` folders above it.
    """

    path: Path
    label: str
    options: ReadOptions
    schema: pa.Schema
    keys: dict[str, Any]
    row_groups: range
    first_row: int
    n_rows: int

    def batches(
        self, names: list[str], memory_limit: int | None, zeroed: Collection[str] = ()
    ) -> Iterator[ParquetBatch]:
        """The columns in `zeroed` are not read, and hold zeros of their type."""
        size = min(_BATCH_BYTES, (memory_limit or 8 * _BATCH_BYTES) // 8)
        n_rows = max(_FEWEST_BATCH_ROWS, size // (8 * len(names)))
        first_row = self.first_row
        with (
            explained(self.label),
            pq.ParquetFile(self.path, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False) as file,
        ):
            stored = set(file.schema_arrow.names)
            read = [name for name in names if name in stored and name not in zeroed]
            for batch in file.iter_batches(n_rows, self.row_groups, read, use_threads=False):
                columns = [self._column(batch, name, name in zeroed) for name in names]
                yield ParquetBatch(pa.Table.from_arrays(columns, names), self, first_row)
                first_row += batch.num_rows

    def _column(self, batch: pa.RecordBatch, name: str, zeroed: bool) -> pa.Array:
        kind = self.schema.field(name).type
        if zeroed:
            zeros = pa.py_buffer(np.zeros(batch.num_rows * kind.byte_width, np.uint8))
            return pa.Array.from_buffers(kind, batch.num_rows, [None, zeros])
        if batch.schema.get_field_index(name) < 0:
            return pa.repeat(pa.scalar(self.keys.get(name), kind), batch.num_rows)
        column = batch.column(name)
        return column if column.type == kind else column.cast(kind)


def runs_of(table: ParquetTable) -> list[ParquetRun]:
    """All rows, in the order in which `table.read` gives them."""
    runs = []
    for path, label, keys in _files(table):
        with explained(label):
            metadata = pq.read_metadata(path)
        file = (path.absolute(), label, table.options, table.schema, keys)
        start = first_row = n_rows = 0
        for stop in range(1, metadata.num_row_groups + 1):
            n_rows += metadata.row_group(stop - 1).num_rows
            if 8 * n_rows * len(table.schema) >= _RUN_BYTES or stop == metadata.num_row_groups:
                runs.append(ParquetRun(*file, range(start, stop), first_row, n_rows))
                start, first_row, n_rows = stop, first_row + n_rows, 0
    runs = [run for run in runs if run.n_rows]
    if not runs:
        raise ValueError(f"{table.label} has column names but no rows.")
    return runs


def _files(table: ParquetTable) -> Iterator[tuple[Path, str, dict[str, Any]]]:
    if not table.folder:
        yield table.path, table.label, {}
        return
    from pyarrow.dataset import get_partition_keys

    for file in table.folder.get_fragments():
        yield Path(file.path), file.path, get_partition_keys(file.partition_expression)
