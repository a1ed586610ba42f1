"""The runtime for Numba's CUDA simulator, which runs the real kernels as Python threads.

Memory is host memory reached only by address, and arguments are rebuilt from the words that a
real launch would get, so everything but CuPy itself is exercised.
"""

import threading
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from gputree.kernels.arrays import GpuArray, array_at, as_bytes
from gputree.kernels.compiler import bound_driver
from gputree.kernels.runtime import Card, Kernel
from gputree.kernels.toolkit import WARP, cuda

BARRIER_SECONDS = 60

_one_launch = threading.Lock()


class SimulatedRuntime:
    """A tiny card, since each simulated thread is a real one."""

    card = Card(processors=1, shared_bytes=64 << 10, max_threads=4)

    def free_memory(self) -> int:
        return 1 << 30

    def allocate(self, n_bytes: int, zeroed: bool) -> tuple[Any, int]:
        # A GPU's fresh memory holds anything.
        memory = np.full(n_bytes + 1, 0 if zeroed else 0xA5, np.uint8)
        return memory, memory.ctypes.data

    def allocate_on_host(self, n_bytes: int) -> tuple[Any, int]:
        return self.allocate(n_bytes, zeroed=False)

    def upload(self, address: int, data: np.ndarray) -> None:
        array_at(address, data.shape, data.dtype)[...] = data

    def download(self, address: int, data: np.ndarray) -> None:
        as_bytes(data)[:] = array_at(address, (data.nbytes,), np.dtype(np.uint8))

    def adopt(self, array: Any) -> GpuArray:
        raise TypeError("The CUDA simulator cannot read an array on a real GPU.")

    def hand_over(self, array: GpuArray) -> Any:
        return array_at(array.address, array.shape, array.dtype).copy()

    def sort(self, array: GpuArray) -> None:
        array_at(array.address, array.shape, array.dtype).sort()

    def launch(self, kernel: Kernel, blocks: int, shared_bytes: int, words: bytes) -> None:
        if shared_bytes > self.card.shared_bytes:
            raise ValueError(f"{kernel.stage.name} asks for too much shared memory.")
        remaining = iter(np.frombuffer(words, np.int64).tolist())
        arguments = [_rebuilt(signature, remaining) for signature in kernel.signature]
        with _one_launch:
            _RunningKernel.barrier = threading.Barrier(kernel.threads, timeout=BARRIER_SECONDS)
            _thread[blocks, kernel.threads, 0, shared_bytes](lambda: _driver(kernel)(*arguments))


@cuda.jit
def _thread(run: Callable[[], None]) -> None:
    # The simulator asks this in a loop that would take the interpreter from the kernel's threads.
    thread: Any = threading.current_thread()
    thread.is_alive = lambda: thread.join(0.1) or threading.Thread.is_alive(thread)
    with np.errstate(all="ignore"):
        run()


class _RunningKernel:
    """Stands for `cuda` in the stages: during a launch, the simulator replaces this module's."""

    barrier: threading.Barrier

    def __init__(self) -> None:
        self._offered: dict[int, Any] = {}

    def syncthreads(self) -> None:
        """Unlike the simulator's own, this fails if a thread skips it."""
        self.barrier.wait()

    def shfl_sync(self, mask: int, value: Any, source: int) -> Any:
        lane = cuda.threadIdx.x
        self._offered[lane] = value
        self.barrier.wait()
        value = self._offered[lane - lane % WARP + source]
        self.barrier.wait()
        return value

    def shfl_up_sync(self, mask: int, value: Any, distance: int) -> Any:
        place = cuda.threadIdx.x % WARP
        return self.shfl_sync(mask, value, place - distance if place >= distance else place)

    def shfl_xor_sync(self, mask: int, value: Any, bits: int) -> Any:
        return self.shfl_sync(mask, value, cuda.threadIdx.x % WARP ^ bits)

    def __getattr__(self, name: str) -> Any:
        return getattr(cuda, name)


@cache
def _driver(kernel: Kernel) -> Any:
    return bound_driver(kernel, lambda function: function, {}, cuda=_RunningKernel())


def _rebuilt(signature: Any, words: Iterator[int]) -> Any:
    if isinstance(signature, str):
        word = np.int64(next(words))
        return word if signature == "int" else word.view(np.float64)
    kind, inner = signature
    if isinstance(inner, tuple):
        parts = [_rebuilt(part, words) for part in inner]
        return tuple(parts) if kind is tuple else kind(*parts)
    _, _, size, itemsize, address, *layout = (next(words) for _ in range(5 + 2 * inner))
    array = array_at(address, tuple(layout[:inner]), kind)
    if size and (array.size, array.itemsize, *array.strides) != (size, itemsize, *layout[inner:]):
        raise ValueError("A kernel was given an array that is not contiguous.")
    return array
