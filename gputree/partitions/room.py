"""Whether large arrays go in memory or in scratch files."""

import tempfile
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from gputree.backends import host_device
from gputree.core.scratch import scratch_array, scratch_space
from gputree.engine.memory import in_bytes


@dataclass(frozen=True)
class Room:
    """`memory_left` is what remains of the memory limit, if there is one."""

    in_memory: bool
    memory_left: int | None

    def array(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        return np.empty(shape, dtype) if self.in_memory else scratch_array(shape, dtype)


def memory_available(memory_limit: int | None) -> int:
    free = host_device().free_memory()
    return free if memory_limit is None else min(free, memory_limit)


def room_for(what: str, n_bytes: int, memory_limit: int | None) -> Room:
    """Memory if half of it will do, which leaves the other half to the work on the arrays."""
    available = memory_available(memory_limit)
    if 2 * n_bytes <= available:
        return Room(True, None if memory_limit is None else memory_limit - n_bytes)
    if n_bytes > (space := scratch_space()):
        raise MemoryError(
            f"There is no room for {what}: that takes {in_bytes(2 * n_bytes)} of memory or "
            f"{in_bytes(n_bytes)} of scratch space, but {in_bytes(available)} of memory is "
            f"available, and {in_bytes(space)} in {tempfile.gettempdir()}. "
            "Set TMPDIR to a folder on a larger disk."
        )
    return Room(False, memory_limit)
