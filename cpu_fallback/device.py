"""The CPU as a device."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gputree.core.compiling import Stage
from gputree.core.device import Sizes
from gputree.core.inputs import MAX_ROWS, Array, on_gpu, to_host
from gputree.core.scratch import scratch_array, scratch_space
from gputree.core.stages.partition import mark_branches
from gputree.core.stages.predict import BLOCK, find_leaves
from gputree.core.stages.refine import collect
from gputree.core.stages.tiles import Tiles
from gputree.cpu_fallback import binning, histogram, memory, partition, predict, refine, threads
from gputree.cpu_fallback.binning import CACHE_LINE

# `python -m bench sizes` times other values.
SIZES = Sizes(
    sorted_node_rows=64,
    sorted_segment_rows=128,
    zoom_bins=65,
    kept_histogram_rows=512,
    tile_rows=2048,
    many_tiles=MAX_ROWS,
    team_rows=MAX_ROWS,
    batch_bytes=16 << 20,
    bin_alignment=1,
    level_lookups=True,
)

# Stages that have a version tuned for a CPU, with the scratch that it needs.
FASTER = {
    find_leaves: (predict.find_leaves, 2 * BLOCK),
    collect: (refine.collect, refine.SCRATCH),
    mark_branches: (partition.mark_branches, partition.BLOCK),
}


class CpuDevice:
    name = "cpu"
    far_name = "space in the temporary folder"
    far_memory_is_paged = True

    def __init__(self, n_jobs: int | None = None) -> None:
        self._n_jobs = n_jobs
        self.sizes = SIZES

    @property
    def parallel_items(self) -> int:
        return 2 * threads.thread_count(self._n_jobs)

    def free_memory(self) -> int:
        return memory.free_memory()

    def far_memory(self) -> int:
        return scratch_space()

    def far_empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        return scratch_array(shape, dtype)

    def put_for_search(self, block: Array, far: bool) -> np.ndarray:
        return memory.fit_for_searching(to_host(block))

    def holds(self, array: Array) -> bool:
        return not on_gpu(array)

    def put(self, array: Array) -> np.ndarray:
        return to_host(array)

    put_block = put

    def get(self, array: np.ndarray) -> np.ndarray:
        return array

    def hand_over(self, array: np.ndarray, to_gpu: bool) -> np.ndarray:
        return array

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        size = (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
        if size < 1 << 16:
            return np.empty(shape, dtype)
        # A vector that straddles two cache lines costs twice as much to update.
        room = np.empty(size + CACHE_LINE, np.uint8)
        return np.ndarray(shape, dtype, room, -room.ctypes.data % CACHE_LINE)

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        return np.zeros(shape, dtype)

    def address(self, array: np.ndarray) -> int:
        return array.__array_interface__["data"][0]

    def sort(self, array: np.ndarray) -> None:
        array.sort()

    def launch(
        self,
        stage: Stage,
        n_items: int,
        *arguments: Any,
        work: float,
        mode: int = 0,
        scratch: int = 0,
        common: int = 0,
    ) -> None:
        stage, scratch = FASTER.get(stage, (stage, scratch))
        n_threads = min(n_items, int(work / threads.WORK_PER_THREAD))
        n_threads = min(n_threads, threads.thread_count(self._n_jobs)) if n_threads > 1 else 1
        if n_items:
            threads.run(
                stage.function, mode, n_items, arguments, (scratch, common), n_threads, work
            )

    def bin_rows(self, columns: Array, cuts: Array, bins: Array, mixed: Array) -> None:
        binning.bin_rows(self, columns, cuts, bins, mixed)

    def histogram_tile_rows(self, n_rows: int, pool: Array) -> int:
        return histogram.tile_rows(self, n_rows, pool)

    def build_histograms(
        self, batch: Any, tasks: np.ndarray, tiles: Tiles, first: int, pool: Array, mode: int
    ) -> None:
        histogram.build_histograms(self, batch, tasks, tiles, first, pool, mode)
