"""The binary format between the Python client and the server.

A packet is an 8-byte little-endian length, that much JSON, and then the bytes of each array in
the order that the JSON mentions them. The JSON is Python's, so it keeps NaN, infinities and
integers of any width. Nothing in a packet names code.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from gputree.core.inputs import Array, on_gpu, to_host

MEDIA_TYPE = "application/vnd.gputree.packet"
MAX_JSON_BYTES = 64 << 20

_LENGTH_BYTES = 8
_PIECE_BYTES = 1 << 20
_DTYPE = re.compile(r"\|[biu]1|<[iuf][248]|<[mM]8(\[[A-Za-z]{1,2}\])?")


class Packet:
    """A value ready to send. Iterating gives its bytes in pieces, and copies no whole array."""

    def __init__(self, value: Any) -> None:
        self._arrays: list[Array] = []
        text = json.dumps(value, default=self._tagged, separators=(",", ":")).encode()
        self._head = len(text).to_bytes(_LENGTH_BYTES, "little") + text
        self.size = len(self._head) + sum(array.nbytes for array in self._arrays)

    def __iter__(self) -> Iterator[bytes]:
        yield self._head
        for array in self._arrays:
            step = max(1, _PIECE_BYTES * len(array) // max(1, array.nbytes))
            for start in range(0, len(array), step):
                yield to_host(array[start : start + step]).tobytes()

    def _tagged(self, value: Any) -> Any:
        if isinstance(value, np.datetime64 | np.timedelta64):
            return {"$time": [value.dtype.str, int(value.view(np.int64))]}
        if isinstance(value, np.generic):
            return value.item()
        if not (isinstance(value, np.ndarray) or on_gpu(value)):
            raise TypeError(f"A {type(value).__name__} cannot be sent to a server.")
        if value.dtype == object:
            return {"$objects": value.tolist()}
        self._arrays.append(value)
        return {"$array": [value.dtype.str, value.shape]}


def read_packet(stream: Any, size: int) -> Any:
    """The value in the next `size` bytes of a binary file. Tuples come back as lists."""
    left = size

    def read(dtype: np.dtype, shape: list[int]) -> np.ndarray:
        nonlocal left
        n_bytes = math.prod(map(int, shape)) * dtype.itemsize
        if not 0 <= n_bytes <= left:
            raise ValueError("it is shorter than it says")
        left -= n_bytes
        array = np.empty(shape, dtype)
        if n_bytes and stream.readinto(array.reshape(-1).view(np.uint8)) != n_bytes:
            raise ValueError("it is cut short")
        return array

    def untagged(value: dict[str, Any]) -> Any:
        match value:
            case {"$array": [dtype, shape]}:
                return read(_dtype(dtype), shape)
            case {"$time": [dtype, count]}:
                return np.int64(count).view(_dtype(dtype))
            case {"$objects": items}:
                return np.fromiter(map(tupled, items), object, len(items))
        return value

    try:
        length = int(read(np.dtype("<u8"), [1])[0])
        if length > MAX_JSON_BYTES:
            raise ValueError(f"its names and labels take more than {MAX_JSON_BYTES:,} bytes")
        value = json.loads(read(np.dtype("u1"), [length]).tobytes(), object_hook=untagged)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"The packet cannot be read: {error}.") from None
    if left:
        raise ValueError("The packet cannot be read: it is longer than it says.")
    return value


def tupled(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _dtype(code: str) -> np.dtype:
    if not _DTYPE.fullmatch(code):
        raise ValueError(f"{code!r} is not a type of number or time")
    return np.dtype(code)
