"""The primitives of `gputree.core.primitives` for a GPU, where a team is a block of threads."""

import numpy as np

from gputree.core.lowering import loader, sums_room
from gputree.kernels.toolkit import cgutils, cuda, intrinsic, libdevice, types

if intrinsic is not None:
    load_float32 = intrinsic(loader(types, types.float32, types.float64))
    load_float64 = intrinsic(loader(types, types.float64, types.float64))
    load_int64 = intrinsic(loader(types, types.int64, types.int64))
    load_int32 = intrinsic(loader(types, types.int32, types.int64))
    load_uint8 = intrinsic(loader(types, types.uint8, types.int64))
    own_sums = intrinsic(sums_room(types, cgutils, in_registers=False))
    own_sums_of_one = intrinsic(sums_room(types, cgutils, in_registers=True))
    float_bits = libdevice.double_as_longlong
    multiply = libdevice.dmul_rn
    nearest = libdevice.double2ll_rn
    unsigned = np.uint64


def team_add(array: np.ndarray, index: int, value: int) -> int:
    return cuda.atomic.add(array, np.int64(index), np.int64(value))


def team_min(array: np.ndarray, index: int, value: int) -> None:
    cuda.atomic.min(array, np.int64(index), np.int64(value))


def team_max(array: np.ndarray, index: int, value: int) -> None:
    cuda.atomic.max(array, np.int64(index), np.int64(value))


def team_claim(array: np.ndarray, index: int, value: int) -> int:
    return cuda.atomic.cas(array, np.int64(index), np.int64(0), np.int64(value))
