"""A message between peers, in the form that a Dask connection takes."""

import pickle
from typing import Any, NamedTuple

import numpy as np
from distributed.protocol import to_serialize

# A larger array travels as a frame of its own, without a copy. A smaller one is cheaper inline.
_FRAME_BYTES = 1 << 16
_ALIGNMENT = 16


class Packet(NamedTuple):
    content: dict[str, Any]
    n_bytes: int


def packed(message: Any) -> Packet:
    frames: list[memoryview] = []

    def keep_inline(buffer: pickle.PickleBuffer) -> bool:
        if (frame := buffer.raw()).nbytes >= _FRAME_BYTES:
            frames.append(frame)
        return frame.nbytes < _FRAME_BYTES

    body = pickle.dumps(message, protocol=5, buffer_callback=keep_inline)
    content = {"body": body, "frames": [to_serialize(frame) for frame in frames]}
    return Packet(content, len(body) + sum(frame.nbytes for frame in frames))


def unpacked(content: dict[str, Any]) -> Any:
    return pickle.loads(content["body"], buffers=map(_aligned, content["frames"]))


def _aligned(frame: Any) -> np.ndarray:
    """Frames are cut from one buffer at any offset, but compiled code needs aligned arrays."""
    data = np.frombuffer(frame, np.uint8)
    return data.copy() if data.ctypes.data % _ALIGNMENT or not data.flags.writeable else data
