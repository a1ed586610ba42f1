"""A CUDA GPU as a device."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gputree.core.compiling import Stage
from gputree.core.device import Sizes
from gputree.core.inputs import Array, Columns, on_gpu
from gputree.kernels.arrays import Arguments, GpuArray, array_at, contiguous
from gputree.kernels.availability import simulated
from gputree.kernels.runtime import Kernel, Runtime

SIZES = Sizes(
    sorted_node_rows=128,
    sorted_segment_rows=128,
    spare_comparisons=0,
    kept_histogram_rows=1024,
    tile_rows=4096,
    team_rows=4096,
    batch_bytes=1 << 30,
    bin_alignment=8,
)
THREADS = 128
BLOCKS_PER_PROCESSOR = 16
MAX_SCRATCH_BYTES = 128 << 20


def open_device(columns: Columns) -> "CudaDevice":
    """The GPU that holds the columns, or else the current one."""
    if simulated():
        return _device(None)
    import cupy

    return _device((columns.blocks[0].device if columns.on_gpu else cupy.cuda.Device()).id)


@cache
def _device(device_id: int | None) -> "CudaDevice":
    if device_id is None:
        from gputree.kernels.simulator import SimulatedRuntime

        return CudaDevice(SimulatedRuntime())
    from gputree.kernels.cupy_runtime import CupyRuntime

    return CudaDevice(CupyRuntime(device_id))


class CudaDevice:
    name = "cuda"
    far_name = "host memory"
    far_memory_is_paged = False

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.sizes = SIZES

    @property
    def parallel_items(self) -> int:
        """Tiles already make items enough, so jobs should share their passes over rows."""
        return 1

    def free_memory(self) -> int:
        return self.runtime.free_memory() - MAX_SCRATCH_BYTES

    def far_memory(self) -> int:
        import psutil

        return psutil.virtual_memory().available

    def far_empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> GpuArray:
        """Pinned host memory, which kernels read and write across the bus as they run."""
        owner, address = self.runtime.allocate_on_host(math.prod(shape) * np.dtype(dtype).itemsize)
        return contiguous(owner, address, tuple(map(int, shape)), np.dtype(dtype))

    def put_for_search(self, block: Array, far: bool) -> GpuArray:
        if on_gpu(block) or not far:
            return self.put_block(block)
        copy = self.far_empty(block.shape, block.dtype)
        array_at(copy.address, copy.shape, copy.dtype)[...] = block
        return copy

    def holds(self, array: Array) -> bool:
        return isinstance(array, GpuArray) or on_gpu(array)

    def put(self, array: Array) -> GpuArray:
        if isinstance(array, GpuArray):
            return array
        if on_gpu(array):
            return self.runtime.adopt(array)
        copy = self.empty(array.shape, array.dtype)
        self.runtime.upload(copy.address, array)
        return copy

    def put_block(self, block: Array) -> GpuArray:
        if on_gpu(block) or abs(block.strides[0]) >= abs(block.strides[1]):
            return self.put(block)
        copy = self.put(block.T)
        return GpuArray(copy.owner, copy.address, block.shape, block.dtype, copy.strides[::-1])

    def get(self, array: GpuArray) -> np.ndarray:
        data = self.runtime.download(array.address, array.nbytes)
        return np.ndarray(array.shape, array.dtype, data)

    def hand_over(self, array: GpuArray, to_gpu: bool) -> Array:
        return self.runtime.hand_over(array) if to_gpu else self.get(array)

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> GpuArray:
        return self._allocate(shape, dtype, zeroed=False)

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> GpuArray:
        return self._allocate(shape, dtype, zeroed=True)

    def address(self, array: GpuArray) -> int:
        return array.address

    def sort(self, array: GpuArray) -> None:
        self.runtime.sort_rows(array)

    def launch(
        self,
        stage: Stage,
        n_items: int,
        *arguments: Any,
        work: float = 0,
        mode: int = 0,
        scratch: int = 0,
        threads: int = THREADS,
        shared_bytes: int = 0,
    ) -> None:
        if not n_items:
            return
        card = self.runtime.card
        threads = min(threads, card.max_threads)
        blocks = n_items if stage.team else -(-n_items // threads)
        affordable = MAX_SCRATCH_BYTES // (8 * threads * max(scratch, 1))
        blocks = max(1, min(blocks, card.processors * BLOCKS_PER_PROCESSOR, affordable))
        room = self.empty((blocks * threads, scratch), np.int64)

        flat = Arguments()
        head = flat.add(n_items), flat.add(room)
        named = zip(stage.parameters, arguments, strict=True)
        rest = tuple(flat.add(value, name in stage.writes) for name, value in named)
        packed, n_written = flat.packed()
        guests = self.put(packed)
        flat.point_at(guests.address)
        kernel = Kernel(stage, mode, (*head, (tuple, rest)), threads)
        self.runtime.launch(kernel, int(blocks), shared_bytes, flat.words)
        if n_written:
            flat.unpack(self.runtime.download(guests.address, n_written))

    def bin_rows(self, columns: Array, cuts: Array, bins: Array, mixed: Array) -> None:
        from gputree.kernels.binning import bin_rows

        bin_rows(self, columns, cuts, bins, mixed)

    def build_histograms(
        self, batch: Any, tasks: np.ndarray, first_feature: int, pool: Array, mode: int
    ) -> None:
        from gputree.kernels.histogram import build_histograms

        build_histograms(self, batch, tasks, first_feature, pool, mode)

    def _allocate(self, shape: Any, dtype: DTypeLike, zeroed: bool) -> GpuArray:
        shape = tuple(map(int, shape if isinstance(shape, tuple) else (shape,)))
        owner, address = self.runtime.allocate(math.prod(shape) * np.dtype(dtype).itemsize, zeroed)
        return contiguous(owner, address, shape, np.dtype(dtype))
