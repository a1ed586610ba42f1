"""Compiling stages and bookkeeping for the CPU, with a cache on disk."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

from gputree.core import lowering
from gputree.core.compiling import fingerprint, names_for, rebound, specialise
from gputree.cpu_fallback import calls, primitives, vectors

# Stages allocate nothing, so they can do without reference counts, which would slow inner loops.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_inline = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


@cache
def _copies(mode: int) -> dict[Any, Any]:
    return {}


@cache
def _intrinsic_sources() -> bytes:
    modules = calls, primitives, vectors, lowering
    return b"".join(Path(str(module.__file__)).read_bytes() for module in modules)


@cache
def compiled(function: Any, mode: int = 0, stage: Any = None, nogil: bool = True) -> Any:
    """A function for Python to call, with `STAGE` bound. The first call compiles or loads it."""
    names = names_for(primitives, mode) | {"STAGE": stage}
    # What calls STAGE differs from stage to stage, so its copies cannot be shared.
    shared = _copies(mode)
    if stage:
        specialise(stage, _inline, names, shared, f"mode{mode}")
    name = (stage or function).__name__
    done, label = (dict(shared), f"{name}_mode{mode}") if stage else (shared, f"mode{mode}")
    copy = rebound(function, _inline, names, done, label)
    # Numba's cache watches only one file, so the name carries the rest of the sources.
    copy.__qualname__ = f"{name}_mode{mode}_{fingerprint(function, names, _intrinsic_sources())}"
    dispatcher = numba.njit(nogil=nogil, **_OPTIONS)(copy)
    with suppress(RuntimeError):  # there is no folder to write to, so every process compiles
        dispatcher.enable_caching()
    return dispatcher
