"""A CUDA GPU as a device."""

import math
import struct
import threading
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gputree.core.compiling import Stage
from gputree.core.device import Sizes
from gputree.core.inputs import Array, Columns, on_gpu
from gputree.core.stages.tiles import Tiles
from gputree.kernels.arguments import Arguments
from gputree.kernels.arrays import GpuArray, array_at, words_of
from gputree.kernels.availability import simulated
from gputree.kernels.runtime import EXCHANGE_WORDS, Kernel, Runtime
from gputree.kernels.sorting import sort_row

SIZES = Sizes(
    sorted_node_rows=192,
    sorted_segment_rows=512,
    zoom_bins=256,
    kept_histogram_rows=1024,
    tile_rows=4096,
    many_tiles=2048,
    team_rows=4096,
    batch_bytes=1 << 30,
    bin_alignment=8,
    level_lookups=False,
)
THREADS = 128
# The arguments of the drivers that come before a stage's own.
HEAD = "int", "int", (np.dtype(np.int64), 2)
MAX_SCRATCH_BYTES = 128 << 20
MAX_BLOCKS = 2**31 - 1

_RANGE = struct.Struct("2q").pack
_opening = threading.Lock()


def open_device(columns: Columns) -> "CudaDevice":
    """The GPU that holds the columns, or else the current one."""
    device_id = None
    if not simulated():
        import cupy

        device_id = (columns.blocks[0].device if columns.on_gpu else cupy.cuda.Device()).id
    with _opening:
        return _device(device_id)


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
        return GpuArray(owner, address, tuple(map(int, shape)), np.dtype(dtype))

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
        data = np.empty(array.shape, array.dtype)
        self.runtime.download(array.address, data)
        return data

    def hand_over(self, array: GpuArray, to_gpu: bool) -> Array:
        return self.runtime.hand_over(array) if to_gpu else self.get(array)

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> GpuArray:
        return self._allocate(shape, dtype, zeroed=False)

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> GpuArray:
        return self._allocate(shape, dtype, zeroed=True)

    def address(self, array: GpuArray) -> int:
        return array.address

    def sort(self, array: GpuArray) -> None:
        if len(array) == 1:
            self.runtime.sort(array)
        else:
            self.launch(sort_row, len(array), array, self.empty(array.shape, array.dtype))

    def launch(
        self,
        stage: Stage,
        n_items: int,
        *arguments: Any,
        work: float = 0,
        mode: int = 0,
        scratch: int = 0,
        common: int = 0,
        shared_bytes: int = 0,
    ) -> None:
        if not n_items:
            return
        runtime = self.runtime
        threads = min(stage.lanes or THREADS, runtime.card.max_threads)
        per_block = 1 if stage.lanes else threads
        blocks = min(-(-n_items // per_block), MAX_BLOCKS)
        if scratch:
            blocks = min(blocks, max(1, MAX_SCRATCH_BYTES // (8 * threads * scratch)))
        flat = Arguments()
        kernel = Kernel(
            stage, mode, (*HEAD, (tuple, flat.add(arguments, stage.is_written))), threads
        )
        # The guests and the scratch, which the stream keeps until it is done.
        n_bytes = flat.guest_bytes + 8 * blocks * threads * scratch
        _owner, guests = runtime.allocate(n_bytes, False) if n_bytes else (None, 0)
        if flat.guest_bytes:
            runtime.upload(guests, flat.buffer())
        words = words_of(guests + flat.guest_bytes, (blocks * threads, scratch), 8)
        words += flat.words(guests)
        shared_bytes = shared_bytes or 8 * (EXCHANGE_WORDS + common)
        for first in range(0, n_items, blocks * per_block):
            end = min(first + blocks * per_block, n_items)
            needed = int(-((first - end) // per_block))
            runtime.launch(kernel, needed, shared_bytes, _RANGE(first, end) + words)
        for offset, array in flat.written:
            runtime.download(guests + offset, array)

    def bin_rows(self, columns: Array, cuts: Array, bins: Array, mixed: Array) -> None:
        from gputree.kernels.binning import bin_rows

        bin_rows(self, columns, cuts, bins, mixed)

    def histogram_tile_rows(self, n_rows: int, pool: Array) -> int:
        """As long as leaves every processor a few, since each tile ends by adding up its sheets."""
        n_groups = -(-pool.shape[1] // 32) * -(-(pool.shape[3] - 2) // 3)
        return max(self.sizes.tile_rows, n_rows * n_groups // (4 * self.runtime.card.processors))

    def build_histograms(
        self, batch: Any, tasks: np.ndarray, tiles: Tiles, first: int, pool: Array, mode: int
    ) -> None:
        from gputree.kernels.histogram import build_histograms

        build_histograms(self, batch, tasks, tiles, first, pool, mode)

    def _allocate(self, shape: Any, dtype: DTypeLike, zeroed: bool) -> GpuArray:
        shape, dtype = shape if isinstance(shape, tuple) else (shape,), np.dtype(dtype)
        owner, address = self.runtime.allocate(int(math.prod(shape) * dtype.itemsize), zeroed)
        return GpuArray(owner, address, shape, dtype)
