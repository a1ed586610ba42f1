"""Memory, copies and launches through CuPy, on the calling thread's current stream."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cupy
import cupyx
import numpy as np
from cuda.bindings import driver
from cupy.cuda import get_current_stream, runtime

from gputree import __version__, core
from gputree.atomic import write_atomically
from gputree.core.compiling import fingerprint
from gputree.kernels.arrays import GpuArray
from gputree.kernels.runtime import ENTRY, Card, Kernel

# One thread cannot copy into pinned memory as fast as the bus takes it from there.
STAGING_BYTES = 16 << 20
STAGING_THREADS = 8
MAX_PARAMETER_BYTES = 4096

# Threads that need the same kernel would otherwise each compile it.
_compiling = threading.Lock()


class _Parameters(threading.local):
    """Room for a launch's words, and the pointer to each that the driver takes."""

    def __init__(self) -> None:
        words = np.zeros(MAX_PARAMETER_BYTES, np.uint8)
        self._pointers = words.ctypes.data + np.arange(0, len(words), 8)
        self.words, self.address = words.data, self._pointers.ctypes.data
        self.has_context = False


class CupyRuntime:
    def __init__(self, device_id: int) -> None:
        self._id, self._parameters = device_id, _Parameters()
        with self._current() as device:
            self._capability = divmod(int(device.compute_capability), 10)
            about = device.attributes
        self.card = Card(
            about["MultiProcessorCount"],
            about["MaxSharedMemoryPerBlockOptin"],
            about["MaxThreadsPerBlock"],
        )
        self._functions: dict[Kernel, tuple[Any, int]] = {}

    def free_memory(self) -> int:
        with self._current() as device:
            return device.mem_info[0] + cupy.get_default_memory_pool().free_bytes()

    def allocate(self, n_bytes: int, zeroed: bool) -> tuple[Any, int]:
        with self._current():
            memory = cupy.cuda.alloc(n_bytes)
            if zeroed and n_bytes:
                memory.memset_async(0, n_bytes)
        return memory, memory.ptr

    def allocate_on_host(self, n_bytes: int) -> tuple[Any, int]:
        # Not from CuPy's pinned pool, which rounds up to a power of two and reuses memory at once.
        # Freeing this waits for the kernels that may still be reading it.
        with self._current():
            flags = runtime.hostAllocPortable | runtime.hostAllocMapped
            memory = cupy.cuda.PinnedMemory(max(int(n_bytes), 1), flags)
        return memory, memory.ptr

    def upload(self, address: int, data: np.ndarray) -> None:
        with self._current():
            if data.nbytes > 2 * STAGING_BYTES:
                self._upload_in_parallel(address, data)
            elif data.nbytes:
                # From pageable memory, this returns once the driver has its own copy.
                # Given an array of one element, it would take that element for the address.
                data, stream = np.ascontiguousarray(data), get_current_stream().ptr
                _check(driver.cuMemcpyHtoDAsync(address, data.ctypes.data, data.nbytes, stream))

    def download(self, address: int, data: np.ndarray) -> None:
        with self._current():
            stream = get_current_stream()
            if data.nbytes:
                _check(driver.cuMemcpyDtoHAsync(data.ctypes.data, address, data.nbytes, stream.ptr))
            stream.synchronize()

    def adopt(self, array: Any) -> GpuArray:
        with self._current():
            array = array if array.device.id == self._id else cupy.array(array)
        return GpuArray(array, array.data.ptr, array.shape, array.dtype, array.strides)

    def hand_over(self, array: GpuArray) -> Any:
        with self._current():
            # The caller may now free the input, or read the result, on another stream.
            get_current_stream().synchronize()
            return cupy.ndarray(array.shape, array.dtype, array.owner)

    def sort(self, array: GpuArray) -> None:
        with self._current():
            cupy.ndarray((array.nbytes // array.dtype.itemsize,), array.dtype, array.owner).sort()

    def launch(self, kernel: Kernel, blocks: int, shared_bytes: int, words: bytes) -> None:
        """Through the driver, since CuPy takes longer over the words than most kernels run."""
        with self._current():
            _, function = self._functions.get(kernel) or self._load(kernel)
            parameters, shape = self._parameters, (blocks, 1, 1, kernel.threads, 1, 1, shared_bytes)
            parameters.words[: len(words)] = words
            stream = get_current_stream().ptr
            _check(driver.cuLaunchKernel(function, *shape, stream, parameters.address, 0))

    def _load(self, kernel: Kernel) -> tuple[Any, int]:
        """What keeps the kernel loaded, and its handle."""
        with _compiling:
            path = self._cubin(kernel)
        function = cupy.RawModule(path=str(path)).get_function(ENTRY)
        function.max_dynamic_shared_size_bytes = self.card.shared_bytes - function.shared_size_bytes
        return self._functions.setdefault(kernel, (function, function.kernel.ptr))

    def _current(self) -> Any:
        if not self._parameters.has_context:
            # The driver's calls need the context that the runtime binds on a thread's first use.
            with cupy.cuda.Device(self._id):
                runtime.setDevice(self._id)
            self._parameters.has_context = True
        return cupy.cuda.Device(self._id)

    def _upload_in_parallel(self, address: int, data: np.ndarray) -> None:
        data = data.reshape(-1) if data.flags.c_contiguous else data
        row_bytes = data.nbytes // len(data)
        if row_bytes > STAGING_BYTES:
            for index, row in enumerate(data):
                self.upload(address + index * row_bytes, row)
            return
        step = STAGING_BYTES // row_bytes

        def copy(first: int) -> None:
            with self._current():
                stream = cupy.cuda.Stream(non_blocking=True)
                pinned = cupyx.empty_pinned((step * row_bytes,), np.uint8)
                for start in range(first * step, len(data), STAGING_THREADS * step):
                    part = data[start : start + step]
                    np.copyto(np.ndarray(part.shape, part.dtype, pinned), part)
                    target, kind = address + start * row_bytes, runtime.memcpyHostToDevice
                    runtime.memcpyAsync(target, pinned.ctypes.data, part.nbytes, kind, stream.ptr)
                    stream.synchronize()

        # The pool may have handed out memory that queued work is still using.
        get_current_stream().synchronize()
        with ThreadPoolExecutor(STAGING_THREADS) as threads:
            list(threads.map(copy, range(STAGING_THREADS)))

    def _cubin(self, kernel: Kernel) -> Path:
        """The compiled kernel, kept beside CuPy's own and named after all that it depends on."""
        key = repr((kernel.signature, kernel.threads, self._capability)).encode() + _sources()
        digest = fingerprint(kernel.stage.function, {"MODE": kernel.mode}, key)
        folder = Path(os.environ.get("CUPY_CACHE_DIR", "~/.cupy/kernel_cache")).expanduser()
        path = folder / f"gputree_{kernel.stage.name}_{kernel.mode}_{digest}.cubin"
        if not path.exists():
            from gputree.kernels.compiler import compile_kernel

            cubin = compile_kernel(kernel, self._capability).cubin
            folder.mkdir(parents=True, exist_ok=True)
            write_atomically(path, cubin)
        return path


def _check(result: tuple) -> None:
    if result[0] != driver.CUresult.CUDA_SUCCESS:
        raise cupy.cuda.driver.CUDADriverError(int(result[0]))


@cache
def _sources() -> bytes:
    # Besides the primitives, these define the named tuples whose fields a kernel reads by place.
    folders = Path(__file__).parent, Path(core.__file__).parent
    files = sorted(file for folder in folders for file in folder.rglob("*.py"))
    # A driver for CUDA 12 cannot load what CUDA 13 compiled.
    versions = __version__, version("numba-cuda"), runtime.runtimeGetVersion()
    return repr(versions).encode() + b"".join(file.read_bytes() for file in files)
