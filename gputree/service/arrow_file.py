"""Uploads in Arrow's file or stream format."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from gputree.files.table_file import TableFile, Wanted
from gputree.service.arrow_sizes import messages_of_file, size_of

FILE_MAGIC, STREAM_MAGIC = b"ARROW1", b"\xff\xff\xff\xff"


class ArrowFile(TableFile):
    """Columns keep their stored types."""

    def __init__(self, path: Path, label: str, is_stream: bool) -> None:
        self.label, self._path = label, path
        self._reader = pa.ipc.open_stream if is_stream else pa.ipc.open_file
        self._messages = pa.ipc.MessageReader.open_stream if is_stream else messages_of_file
        with self._opened() as file:
            self.header = self._reader(file).schema.names

    def sizes(self) -> Iterator[tuple[int, int]]:
        """Each batch's bytes and cells, without unpacking it."""
        with self._opened() as file:
            yield from (size_of(m) for m in self._messages(file) if m.type != "schema")

    def _read(self, wanted: dict[int, Wanted]) -> pa.Table:
        with self._opened() as file:
            table = self._reader(file).read_all().select(list(wanted))
            table.validate(full=True)
            return pa.Table.from_arrays(list(map(_detached, table.columns)), table.column_names)

    @contextmanager
    def _opened(self) -> Iterator[pa.NativeFile]:
        try:
            with pa.OSFile(str(self._path)) as file:
                yield file
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, EOFError, struct.error, UnicodeError) as error:
            raise ValueError(f"{self.label} cannot be read as Arrow: {error}") from None


def _detached(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A column that is used in place would keep the whole of its batch in memory."""
    in_place = column.num_chunks == 1 and pa.types.is_primitive(column.type)
    return pa.concat_arrays(column.chunks) if in_place else column
