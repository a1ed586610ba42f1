"""Running a stage on several threads."""

import ctypes
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import numpy as np

from gputree.cpu_fallback.board import BOARD_WORDS, LEFT, TAKEN, YIELD, drive, help_out
from gputree.cpu_fallback.compiler import compiled

# Nanoseconds of work that are worth a helper who is polling, and one who must be woken.
WORK_PER_THREAD, WORK_PER_SLEEPER = 10_000, 100_000
LONG_WORK = 200_000_000
# Keeps the memory of different threads in different cache lines.
PADDING = 16


@cache
def n_cores() -> int:
    """The cores that this process may use, under affinity masks and container quotas."""
    from joblib import cpu_count

    return cpu_count()


def thread_count(n_jobs: int | None) -> int:
    """`n_jobs` as joblib reads it, except that None is every core."""
    if n_jobs is None:
        return n_cores()
    return n_jobs if n_jobs > 0 else max(1, n_cores() + 1 + n_jobs)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(64, n_cores()), "gputree")


@cache
def _yield_address() -> int:
    if sys.platform == "win32":
        function = ctypes.windll.kernel32.SwitchToThread
    else:
        function = ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class Crew:
    """One thread's board, and the helpers that poll it."""

    def __init__(self) -> None:
        self.board, self._woken = np.zeros(BOARD_WORDS, np.int64), 0
        self.board[YIELD] = _yield_address()

    @property
    def n_awake(self) -> int:
        return self._woken - self.board.item(LEFT)

    def wake(self, n_helpers: int) -> None:
        for _ in range(n_helpers - self.n_awake):
            _pool().submit(_compiled_help(), self.board, np.zeros(PADDING, np.int64))
            self._woken += 1


@cache
def _compiled_help() -> Any:
    """Compiled here, since no helper's failure would be noticed."""
    function = compiled(help_out)
    function.compile("(int64[::1], int64[::1])")
    return function


class _Crews(threading.local):
    def __init__(self) -> None:
        self.own = Crew()


_crews = cache(_Crews)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=_crews.cache_clear)


def run(
    function: Any,
    mode: int,
    n_items: int,
    arguments: tuple,
    memory: tuple[int, int],
    n_threads: int,
    work: float,
) -> None:
    """memory: the words of `Worker.scratch` and of `Worker.common`."""
    driver, is_long = compiled(drive, mode, function), work > LONG_WORK * n_threads
    crew = Crew() if is_long else _crews().own
    step = max(1, n_items // max(32 * n_threads, int(work / LONG_WORK * 8)))
    room = np.empty((n_threads, memory[0] + memory[1] + PADDING), np.int64)
    if n_threads > 1:
        if not driver.overloads:
            # Helpers would give up while it compiles.
            driver(crew.board, 0, step, room, memory[0], arguments)
        crew.wake(min(n_threads - 1, int(work / WORK_PER_SLEEPER)))
    crew.board[TAKEN] = 0
    if not is_long:
        driver(crew.board, n_items, step, room, memory[0], arguments)
        return
    # Compiled code cannot be interrupted, so during long work this thread only waits.
    driving = _pool().submit(driver, crew.board, n_items, step, room, memory[0], arguments)
    try:
        # In short spells, since Polars and others make a signal resume a wait rather than end it.
        while wait([driving], timeout=0.1).not_done:
            pass
    finally:
        # Stages read raw addresses, so no item may outlive its caller.
        crew.board[TAKEN] = n_items
        driving.result()
