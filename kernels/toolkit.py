"""The one place that imports Numba's CUDA target, or its simulator."""

from typing import Any

import numpy as np
from numba import cuda, from_dtype, types
from numba.core import cgutils

from gputree.kernels.availability import simulated

if not simulated():
    from numba.cuda import libdevice
    from numba.cuda.extending import intrinsic
else:
    # The simulator runs plain Python, so nothing is lowered.
    intrinsic = libdevice = None

# A cast, which to a kernel gives just another integer.
int64: Any = np.int64

__all__ = ["cgutils", "cuda", "from_dtype", "int64", "intrinsic", "libdevice", "types"]
