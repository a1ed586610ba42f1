"""What Arrow data will take once read. pyarrow tells only after allocating it.

Field numbers are those of Arrow's Message.fbs and File.fbs.
"""

import os
import struct
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

_MESSAGE_HEADER, _DICTIONARY_DATA = 2, 1
_BATCH_NODES, _BATCH_BUFFERS, _BATCH_COMPRESSION = 1, 2, 3
_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3
_TRAILER = struct.Struct("<I6x")  # the footer's length and the magic word


class _Flatbuffer(NamedTuple):
    """A table of a flatbuffer, at a position in `data`."""

    data: bytes
    at: int

    @staticmethod
    def root(data: bytes) -> "_Flatbuffer":
        return _Flatbuffer(data, struct.unpack_from("<I", data)[0])

    def child(self, field: int) -> "_Flatbuffer":
        """What a field points to. Its `at` is 0 if the field is absent."""
        fields, slot = self.at - self._number("<i", self.at), 4 + 2 * field
        offset = self._number("<H", fields + slot) if slot < self._number("<H", fields) else 0
        place = self.at + offset
        return _Flatbuffer(self.data, offset and place + self._number("<I", place))

    def records(self, field: int, layout: str) -> Iterator[tuple[int, ...]]:
        at = self.child(field).at
        size = at and struct.calcsize(layout) * self._number("<I", at)
        return struct.iter_unpack(layout, self.data[at + 4 : at + 4 + size])

    def _number(self, code: str, at: int) -> int:
        return struct.unpack_from(code, self.data, at)[0]


def messages_of_file(file: pa.NativeFile) -> Iterator[pa.ipc.Message]:
    """Those that the footer lists, which are those that a reader would read."""
    end = file.seek(-_TRAILER.size, os.SEEK_END)
    (length,) = _TRAILER.unpack(file.read(_TRAILER.size))
    footer = _Flatbuffer.root(file.read_at(length, end - length))
    for field in (_FOOTER_DICTIONARIES, _FOOTER_BATCHES):
        for (offset,) in footer.records(field, "<q16x"):
            file.seek(offset)
            yield pa.ipc.read_message(file)


def size_of(message: pa.ipc.Message) -> tuple[int, int]:
    """The bytes and the cells of a batch or a dictionary."""
    data, body = message.metadata.to_pybytes(), message.body or b""
    # Before version 5 of the format, compression was declared elsewhere.
    if b"ARROW:experimental_compression" in data:
        raise pa.ArrowInvalid("it is compressed in an outdated way")
    batch = _Flatbuffer.root(data).child(_MESSAGE_HEADER)
    if message.type == "dictionary":
        batch = batch.child(_DICTIONARY_DATA)
    packed, n_bytes = batch.child(_BATCH_COMPRESSION).at, 0
    for start, length in batch.records(_BATCH_BUFFERS, "<qq"):
        unpacked = struct.unpack_from("<q", body, start)[0] if packed and length else 0
        n_bytes += max(length, unpacked, 0)
    return n_bytes, sum(max(0, length) for length, _ in batch.records(_BATCH_NODES, "<qq"))
