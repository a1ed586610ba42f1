"""The one place that imports Numba's CUDA target, or its simulator."""

from importlib import import_module
from unittest.mock import patch

import numpy as np
from numba import cuda, from_dtype, types
from numba.core import cgutils

from gputree.kernels.availability import simulated

if not simulated():
    from numba.cuda import libdevice
    from numba.cuda.extending import intrinsic

    # This module of numba-cuda names a function that NumPy 2.5 has removed, and no kernel calls.
    with patch.object(np, "row_stack", getattr(np, "row_stack", lambda tup: None), create=True):
        import_module("numba.cuda.np.arrayobj")
else:
    # The simulator runs plain Python, so nothing is lowered.
    intrinsic = libdevice = None

# The simulator's blocks are tiny, and should still have several warps.
WARP = 2 if simulated() else 32

__all__ = ["WARP", "cgutils", "cuda", "from_dtype", "intrinsic", "libdevice", "types"]
