"""Uploads in Arrow's file or stream format."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from gputree.files.table_file import TableFile, Wanted

FILE_MAGIC, STREAM_MAGIC = b"ARROW1", b"\xff\xff\xff\xff"

# Field numbers in Arrow's Message.fbs.
_MESSAGE_HEADER, _DICTIONARY_DATA = 2, 1
_BATCH_NODES, _BATCH_BUFFERS, _BATCH_COMPRESSION = 1, 2, 3


class ArrowFile(TableFile):
    """A file is read as the stream inside it, so the batches read are the batches measured."""

    def __init__(self, path: Path, label: str) -> None:
        self.label, self._path = label, path
        with self._stream() as stream:
            self.header = pa.ipc.open_stream(stream).schema.names

    def sizes(self) -> Iterator[tuple[int, int]]:
        """Each batch's bytes and cells, without unpacking it."""
        with self._stream() as stream:
            for message in pa.ipc.MessageReader.open_stream(stream):
                if message.type != "schema":
                    yield _size_of(message)

    def _read(self, wanted: dict[int, Wanted]) -> pa.Table:
        with self._stream() as stream:
            table = pa.ipc.open_stream(stream).read_all().select(list(wanted))
            table.validate(full=True)
            return pa.Table.from_arrays(list(map(_detached, table.columns)), table.column_names)

    @contextmanager
    def _stream(self) -> Iterator[pa.NativeFile]:
        try:
            with pa.OSFile(str(self._path)) as file:
                # Writers pad the file's magic word to different lengths.
                file.seek(max(0, file.read(128).find(STREAM_MAGIC)))
                yield file
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, struct.error, UnicodeError) as error:
            raise ValueError(f"{self.label} cannot be read as Arrow: {error}") from None


def _detached(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """A column that is used in place would keep the whole of its batch in memory."""
    in_place = column.num_chunks == 1 and pa.types.is_primitive(column.type)
    return pa.concat_arrays(column.chunks) if in_place else column


def _size_of(message: pa.ipc.Message) -> tuple[int, int]:
    """pyarrow tells a batch's size only after allocating it, so this reads its flatbuffer."""
    data, body = message.metadata.to_pybytes(), message.body or b""

    def number(code: str, at: int) -> int:
        return struct.unpack_from(code, data, at)[0]

    def child(table: int, field: int) -> int:
        """Where a table's field points, or 0 if it is absent."""
        fields, slot = table - number("<i", table), 4 + 2 * field
        offset = number("<H", fields + slot) if slot < number("<H", fields) else 0
        return offset and table + offset + number("<I", table + offset)

    def pairs(at: int) -> Iterator[tuple[int, int]]:
        return struct.iter_unpack("<qq", data[at + 4 :][: 16 * number("<I", at)] if at else b"")

    batch = child(number("<I", 0), _MESSAGE_HEADER)
    if message.type == "dictionary":
        batch = child(batch, _DICTIONARY_DATA)
    # Before version 5 of the format, compression was declared elsewhere.
    if message.metadata_version < pa.ipc.MetadataVersion.V5 and b"experimental_compression" in data:
        raise pa.ArrowInvalid("it is compressed in an outdated way")
    packed, n_bytes = child(batch, _BATCH_COMPRESSION), 0
    for start, length in pairs(child(batch, _BATCH_BUFFERS)):
        unpacked = struct.unpack_from("<q", body, start)[0] if packed and length else 0
        n_bytes += max(length, unpacked)
    return n_bytes, sum(max(0, length) for length, _ in pairs(child(batch, _BATCH_NODES)))
