"""What the CUDA device asks of CuPy, or of the simulator that stands in for it."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from gputree.core.compiling import Stage
from gputree.kernels.arrays import GpuArray

ENTRY = "gputree_kernel"
# Shared memory starts with a word for each warp, through which a team combines its results.
EXCHANGE_WORDS = 32


class Kernel(NamedTuple):
    stage: Stage
    mode: int
    signature: tuple  # as `Arguments` describes it
    threads: int  # per block


class Card(NamedTuple):
    processors: int
    shared_bytes: int  # the most that a block can have
    max_threads: int  # per block


class Runtime(Protocol):
    """Work is queued in order. Only `download` waits for it."""

    @property
    def card(self) -> Card: ...

    def free_memory(self) -> int: ...

    def allocate(self, n_bytes: int, zeroed: bool) -> tuple[Any, int]:
        """An owner of the memory, and its address."""

    def allocate_on_host(self, n_bytes: int) -> tuple[Any, int]:
        """As `allocate`, of host memory that has the same address for kernels."""

    def upload(self, address: int, data: np.ndarray) -> None:
        """Copy a host array, in C order."""

    def download(self, address: int, data: np.ndarray) -> None:
        """Fill a contiguous host array."""

    def adopt(self, array: Any) -> GpuArray:
        """A user's GPU array."""

    def hand_over(self, array: GpuArray) -> Any: ...

    def sort(self, array: GpuArray) -> None:
        """Sort a whole allocation as one list."""

    def launch(self, kernel: Kernel, blocks: int, shared_bytes: int, words: bytes) -> None: ...
