"""Time and peak memory of a piece of work."""

import ctypes
import gc
import statistics
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import psutil

from gputree.backends import cuda_problem
from gputree.kernels.availability import simulated


class Measured(NamedTuple):
    seconds: float
    peak_bytes: int  # beyond what was in use before
    result: Any


@cache
def gpu_name() -> str | None:
    if simulated() or cuda_problem():
        return None
    import cupy

    return cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()


def measure(work: Callable[[], Any], on_gpu: bool = False) -> Measured:
    """The median time after a warm-up, and the peak memory of a further run.

    Work that takes over 8 s runs only once, so warm up anything that compiles beforehand.
    """
    used = _gpu_bytes if on_gpu else lambda: psutil.Process().memory_info().rss
    first = _watched(work, used, on_gpu)
    if first.seconds > 8:
        return first
    repeats = min(50, max(3, int((0.4 if on_gpu else 1.5) / first.seconds)))
    times = [_timed(work, on_gpu)[0] for _ in range(repeats)]
    return _watched(work, used, on_gpu)._replace(seconds=statistics.median(times))


def gpu_seconds(work: Callable[[], Any]) -> float:
    return measure(work, on_gpu=True).seconds


def versus(work: str, ours: float, peer: str, theirs: float, target: float | None) -> dict:
    """A row that says how many times faster gputree is than a peer, and should be."""
    row = {"work": work, "seconds": ours, "peer": peer, "peer_seconds": theirs}
    met = None if target is None else theirs / ours >= target
    return row | {"speedup": theirs / ours, "target": target, "met": met}


def _timed(work: Callable[[], Any], on_gpu: bool) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    if on_gpu:
        sys.modules["cupy"].cuda.Device().synchronize()
    return time.perf_counter() - start, result


def _watched(work: Callable[[], Any], used: Callable[[], int], on_gpu: bool) -> Measured:
    gc.collect()
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
    if on_gpu:
        sys.modules["cupy"].get_default_memory_pool().free_all_blocks()
    samples, done = [used()], threading.Event()

    def watch() -> None:
        while not done.wait(0.002):
            samples.append(used())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        seconds, result = _timed(work, on_gpu)
    finally:
        done.set()
        watcher.join()
    return Measured(seconds, max(samples) - samples[0], result)


def _gpu_bytes() -> int:
    free, total = sys.modules["cupy"].cuda.Device().mem_info
    return total - free
