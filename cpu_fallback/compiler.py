"""Compiling stages for CPU threads, with a cache on disk."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np

from gputree.core import lowering
from gputree.core.compiling import fingerprint, names_for, rebound
from gputree.core.primitives import Worker
from gputree.cpu_fallback import primitives, vectors
from gputree.cpu_fallback.primitives import fetch_add

# Stages allocate nothing, so they can do without reference counts, which would slow inner loops.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_inline = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)

STAGE: Any = None

# The counts of items that all threads share, a cache line apart.
TAKEN, DONE = 0, 8


def _drive(
    counts: np.ndarray, n_items: int, step: int, spins: int, scratch: Any, arguments: tuple
) -> None:
    """Take `step` items at a time, then poll up to `spins` times for other threads to finish."""
    worker, taken, done = Worker(0, 1, scratch), counts[TAKEN:], counts[DONE:]
    start = fetch_add(taken, step)
    while start < n_items:
        end = min(start + step, n_items)
        for item in range(start, end):
            STAGE(item, worker, *arguments)
        fetch_add(done, end - start)
        start = fetch_add(taken, step)
    while spins and fetch_add(done, 0) < n_items:
        spins -= 1


@cache
def _copies(mode: int) -> dict[Any, Any]:
    return {}


@cache
def _intrinsic_sources() -> bytes:
    return b"".join(Path(str(m.__file__)).read_bytes() for m in (primitives, vectors, lowering))


@cache
def compiled(function: Any, mode: int) -> Any:
    """`_drive` for one stage. Numba compiles it, or loads it, on the first call."""
    names = names_for(primitives, mode) | {"STAGE": function}
    driver = rebound(_drive, _inline, names, _copies(mode), f"mode{mode}")
    # Numba's cache watches only this file, so the name carries the rest of the sources.
    digest = fingerprint(_drive, names, _intrinsic_sources())
    driver.__qualname__ = f"{function.__name__}_mode{mode}_{digest}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(driver)
    with suppress(RuntimeError):  # there is no folder to write to, so every process compiles
        dispatcher.enable_caching()
    return dispatcher
