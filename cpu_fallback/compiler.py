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


def _drive(counter: np.ndarray, n_items: int, step: int, scratch: Any, arguments: tuple) -> None:
    """Take `step` items at a time from a counter that all threads share."""
    worker = Worker(0, 1, scratch)
    while True:
        start = fetch_add(counter, step)
        if start >= n_items:
            return
        for item in range(start, min(start + step, n_items)):
            STAGE(item, worker, *arguments)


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
