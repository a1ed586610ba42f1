"""The two kernels that run stages. `STAGE` is bound when one is compiled."""

from typing import Any

import numpy as np

from gputree.core.primitives import Worker
from gputree.kernels.toolkit import cuda, int64

STAGE: Any = None


def run_alone(n_items: int, scratch: np.ndarray, arguments: tuple) -> None:
    """A thread takes an item at a time. scratch: (threads, words)."""
    thread = int64(cuda.blockIdx.x) * cuda.blockDim.x + cuda.threadIdx.x
    worker = Worker(0, 1, scratch[thread])
    for item in range(thread, n_items, int64(cuda.gridDim.x) * cuda.blockDim.x):
        STAGE(item, worker, *arguments)


def run_in_teams(n_items: int, scratch: np.ndarray, arguments: tuple) -> None:
    """A block takes an item at a time. scratch: (threads, words)."""
    lane, lanes, block = int64(cuda.threadIdx.x), int64(cuda.blockDim.x), cuda.blockIdx.x
    worker = Worker(lane, lanes, scratch[block * lanes + lane])
    for item in range(int64(block), n_items, int64(cuda.gridDim.x)):
        STAGE(item, worker, *arguments)
