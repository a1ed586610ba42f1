"""How much memory this process may still take, and what to do about files that exceed it."""

import mmap
from contextlib import suppress
from pathlib import Path

import numpy as np

from gputree.core.scratch import scratch_array, scratch_space

CONTAINER = Path("/sys/fs/cgroup")
COPIED_BYTES = 16 << 20


def free_memory() -> int:
    """The least of what the machine, a container and `ulimit -d` leave."""
    import psutil

    free = [psutil.virtual_memory().available]
    with suppress(OSError, ValueError, KeyError):
        usage = dict(map(str.split, (CONTAINER / "memory.stat").read_text().splitlines()))
        free.append(int((CONTAINER / "memory.max").read_text()) - int(usage["anon"]))
    if psutil.LINUX:
        process = psutil.Process()
        limit = process.rlimit(psutil.RLIMIT_DATA)[0]
        if limit != psutil.RLIM_INFINITY:
            free.append(limit - process.memory_info().data)
    return max(min(free), 0)


def fit_for_searching(block: np.ndarray) -> np.ndarray:
    """The block itself, or a copy by columns if it is a file of rows that memory cannot cache.

    A search reads a few features of scattered rows, which would fetch such a file over and over.
    """
    owner: object = block
    while isinstance(owner, np.ndarray):
        owner = owner.base
    by_rows = abs(block.strides[0]) > block.itemsize
    if not (
        isinstance(owner, mmap.mmap)
        and by_rows
        and free_memory() < block.nbytes < scratch_space() / 2
    ):
        return block
    copy = scratch_array(block.shape[::-1], block.dtype).T
    step = max(1, COPIED_BYTES // (block.shape[1] * block.itemsize))
    for start in range(0, len(block), step):
        copy[start : start + step] = block[start : start + step]
    return copy
