"""The two kernels that run stages. `STAGE` and `LANES` are bound when one is compiled."""

from typing import Any

import numpy as np

from gputree.core.primitives import Worker, int64
from gputree.kernels.toolkit import cuda

STAGE: Any = None
LANES = 0


def run_alone(n_items: int, scratch: np.ndarray, common: np.ndarray, arguments: tuple) -> None:
    """A thread takes an item at a time. scratch: (threads, words)."""
    thread = int64(cuda.blockIdx.x) * LANES + cuda.threadIdx.x
    worker = Worker(0, 1, scratch[thread], common[0])
    for item in range(thread, n_items, int64(cuda.gridDim.x) * LANES):
        STAGE(item, worker, *arguments)


def run_in_teams(n_items: int, scratch: np.ndarray, common: np.ndarray, arguments: tuple) -> None:
    """A block takes an item at a time. scratch: (threads, words); common: (blocks, words)."""
    lane, block = int64(cuda.threadIdx.x), int64(cuda.blockIdx.x)
    worker = Worker(lane, LANES, scratch[block * LANES + lane], common[block])
    for item in range(block, n_items, int64(cuda.gridDim.x)):
        STAGE(item, worker, *arguments)
        if common.shape[1]:
            cuda.syncthreads()
