"""Running a stage on several threads."""

import os
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import numpy as np

from gputree.cpu_fallback.compiler import DONE, TAKEN, compiled

# Waking a thread costs about this many nanoseconds of work.
WORK_PER_THREAD = 100_000
# Sleeping costs as much again, so the caller first polls for the last items, about this often.
SPINS = 50_000
LONG_WORK = 200_000_000


@cache
def n_cores() -> int:
    """The cores that this process may use, under affinity masks and container quotas."""
    from joblib import cpu_count

    return cpu_count()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(64, n_cores()), "gputree")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_count(n_jobs: int | None) -> int:
    """`n_jobs` as joblib reads it, except that None is every core."""
    if n_jobs is None:
        return n_cores()
    return n_jobs if n_jobs > 0 else max(1, n_cores() + 1 + n_jobs)


def run(
    function: Any,
    mode: int,
    n_items: int,
    arguments: tuple,
    scratch: int,
    n_threads: int,
    work: float,
) -> None:
    drive = compiled(function, mode)
    counts = np.zeros(DONE + 1, np.int64)
    step = max(1, n_items // max(32 * n_threads, int(work / LONG_WORK * 8)))

    def take_part(spins: int = 0) -> None:
        drive(counts, n_items, step, spins, np.empty(scratch, np.int64), arguments)

    # Compiled code cannot be interrupted, so during long work this thread only waits.
    waits = bool(work > LONG_WORK * n_threads)
    helpers = [_pool().submit(take_part) for _ in range(n_threads - (not waits))]
    try:
        if not waits:
            take_part(SPINS)
        # In short spells, since Polars and others make a signal resume a wait rather than end it.
        while waits and wait(helpers, timeout=0.1).not_done:
            pass
    finally:
        # Stages read raw addresses, so no item may outlive its caller. An idle helper may.
        counts[TAKEN] = n_items
        for helper in helpers:
            if not helper.cancel() and counts[DONE] < n_items:
                helper.result()
