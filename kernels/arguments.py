"""How arguments reach a kernel."""

import struct
from typing import Any

import numpy as np

from gputree.kernels.arrays import GpuArray, words_of

ALIGNMENT = 16

_INT, _FLOAT = struct.Struct("q").pack, struct.Struct("d").pack


class Arguments:
    """A launch's arguments as the 8-byte words of Numba's calling convention.

    A *signature* mirrors an argument: "int", "float", (dtype, dimensions) for an array, or
    (class, signatures) for a tuple. Host arrays are *guests*, which travel in one buffer.
    """

    def __init__(self) -> None:
        self._words: list[bytes] = []
        self._guests: list[tuple[int, int, np.ndarray]] = []  # where in the words and the buffer
        self.written: list[tuple[int, np.ndarray]] = []  # the guests to copy back, by offset
        self.guest_bytes = 0

    def add(self, values: tuple, written: tuple[bool, ...]) -> tuple:
        """Append arguments, and return their signatures."""
        words, signatures = self._words, []
        signature: Any
        for value, is_written in zip(values, written, strict=True):
            if type(value) is GpuArray:
                words.append(value.words)
                signature = value.signature
            elif isinstance(value, np.ndarray):
                self._guests.append((len(words), self.guest_bytes, value))
                if is_written and value.size:
                    self.written.append((self.guest_bytes, value))
                self.guest_bytes += value.nbytes + -value.nbytes % ALIGNMENT
                words.append(b"")
                signature = value.dtype, value.ndim
            elif isinstance(value, tuple):
                signature = type(value), self.add(value, (is_written,) * len(value))
            else:
                signature = "float" if isinstance(value, float) else "int"
                words.append(_FLOAT(value) if signature == "float" else _INT(int(value)))
            signatures.append(signature)
        return tuple(signatures)

    def buffer(self) -> np.ndarray:
        """The guests' bytes."""
        parts: list[Any] = []
        for _, _, array in self._guests:
            parts += np.ascontiguousarray(array), bytes(-array.nbytes % ALIGNMENT)
        return np.frombuffer(b"".join(parts), np.uint8)

    def words(self, address: int) -> bytes:
        """Given where the buffer lies."""
        for at, offset, array in self._guests:
            self._words[at] = words_of(address + offset, array.shape, array.itemsize)
        return b"".join(self._words)
