"""The one place that imports Numba's CUDA target, or its simulator."""

from numba import cuda, from_dtype, types
from numba.core import cgutils

from gputree.kernels.availability import simulated

if not simulated():
    from numba.cuda import libdevice
    from numba.cuda.extending import intrinsic
else:
    # The simulator runs plain Python, so nothing is lowered.
    intrinsic = libdevice = None

__all__ = ["cgutils", "cuda", "from_dtype", "intrinsic", "libdevice", "types"]
