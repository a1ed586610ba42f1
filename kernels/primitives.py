"""The primitives of `gputree.core.primitives` for a GPU, where a team is a block of threads.

A block has a power of two of them, and at least two words of shared memory for each.
"""

import numpy as np

from gputree.core.lowering import loader, sums_room
from gputree.core.primitives import Worker, int64, unsigned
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
    float_of_bits = libdevice.longlong_as_double
    multiply = libdevice.dmul_rn
    nearest = libdevice.double2ll_rn
    unsigned = np.uint64  # type: ignore[assignment]


def team_sync() -> None:
    cuda.syncthreads()


def team_before(worker: Worker, value: int) -> tuple[int, int]:
    """Lanes pass sums on over doubling distances, through two halves of shared memory in turn."""
    shared, lane, lanes = cuda.shared.array(0, types.int64), worker.lane, worker.lanes
    upto, half, distance = int64(value), 0, 1
    while distance < lanes:
        shared[unsigned(half + lane)] = upto
        cuda.syncthreads()
        upto += shared[unsigned(half + lane - distance)] if lane >= distance else 0
        half, distance = lanes - half, 2 * distance
    shared[unsigned(half + lane)] = upto
    cuda.syncthreads()
    total = shared[unsigned(half + lanes - 1)]
    cuda.syncthreads()
    return upto - value, total


def team_largest(worker: Worker, value: float) -> float:
    shared, lane, lanes = cuda.shared.array(0, types.float64), worker.lane, worker.lanes
    half, distance = 0, 1
    while distance < lanes:
        shared[unsigned(half + lane)] = value
        cuda.syncthreads()
        value = max(value, shared[unsigned(half + (lane ^ distance))])
        half, distance = lanes - half, 2 * distance
    cuda.syncthreads()
    return value


def team_add(array: np.ndarray, index: int, value: int) -> int:
    return cuda.atomic.add(array, np.int64(index), np.int64(value))


def team_min(array: np.ndarray, index: int, value: int) -> None:
    cuda.atomic.min(array, np.int64(index), np.int64(value))


def team_max(array: np.ndarray, index: int, value: int) -> None:
    cuda.atomic.max(array, np.int64(index), np.int64(value))


def team_claim(array: np.ndarray, index: int, value: int) -> int:
    return cuda.atomic.cas(array, np.int64(index), np.int64(0), np.int64(value))
