"""Whether a GPU can be used. Imports nothing from CUDA until asked."""

import os
from functools import cache
from importlib.util import find_spec

OLDEST_CAPABILITY = 75


def simulated() -> bool:
    return os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"


@cache
def problem() -> str | None:
    """A sentence on why not, or None."""
    if simulated():
        return None
    if not (find_spec("cupy") and find_spec("numba_cuda")):
        return "CuPy and numba-cuda are not installed; the extras cuda12 and cuda13 bring them."
    try:
        import cupy

        capability = int(cupy.cuda.Device().compute_capability)
    except (ImportError, OSError, RuntimeError) as error:
        return f"CUDA found no working GPU ({str(error).strip()})."
    if capability < OLDEST_CAPABILITY:
        return f"the GPU has compute capability {capability / 10}, and 7.5 is the least."
    return None
