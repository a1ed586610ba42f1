"""Arrays in scratch files, for what does not fit in memory."""

import math
import mmap
import os
import shutil
import tempfile

import numpy as np
from numpy.typing import DTypeLike


def scratch_space() -> int:
    return shutil.disk_usage(tempfile.gettempdir()).free


def scratch_array(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros in a file that has no name, so the system removes it however the process ends."""
    size = max(1, math.prod(shape) * np.dtype(dtype).itemsize)
    with tempfile.TemporaryFile() as file:
        # Writing to a mapped hole on a full disk would kill the process, so the room is taken now.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        else:
            file.truncate(size)
        return np.ndarray(shape, dtype, mmap.mmap(file.fileno(), size))
