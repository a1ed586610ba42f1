"""The two kernels that run stages. `STAGE` and `LANES` are bound when one is compiled.

A launch takes the items from `first` to `end`, and scratch is (threads, words). Neither kernel
loops over items, which would cost a third more registers.
"""

from typing import Any

import numpy as np

from gputree.core.primitives import Worker, int64, unsigned
from gputree.kernels.runtime import EXCHANGE_WORDS
from gputree.kernels.toolkit import cuda, types

STAGE: Any = None
LANES = 0


def run_alone(first: int, end: int, scratch: np.ndarray, arguments: tuple) -> None:
    """A thread takes an item."""
    thread = int64(cuda.blockIdx.x) * LANES + cuda.threadIdx.x
    if first + thread < end:
        own = scratch[unsigned(thread)]
        STAGE(first + thread, Worker(0, 1, own, own), *arguments)


def run_in_teams(first: int, end: int, scratch: np.ndarray, arguments: tuple) -> None:
    """A block takes an item, and its common memory is shared memory."""
    lane, block = int64(cuda.threadIdx.x), int64(cuda.blockIdx.x)
    common = cuda.shared.array(0, types.int64)[EXCHANGE_WORDS:]
    worker = Worker(lane, LANES, scratch[unsigned(block * LANES + lane)], common)
    STAGE(first + block, worker, *arguments)
