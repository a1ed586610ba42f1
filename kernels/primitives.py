"""The primitives of `gputree.core.primitives` for a GPU, where a team is a block of threads.

A block has a power of two of them, and at least a warp.
"""

import numpy as np

from gputree.core.lowering import loader, sums_room
from gputree.core.primitives import Worker, int64, unsigned
from gputree.kernels.toolkit import WARP, cgutils, cuda, intrinsic, libdevice, types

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
else:

    def own_sums_of_one(scratch: np.ndarray, which: int, words: int) -> np.ndarray:
        return np.full(4, 0xA5A5A5A5)


WHOLE_WARP = 0xFFFFFFFF
WARP_BITS = WARP.bit_length() - 1


def team_sync() -> None:
    cuda.syncthreads()


def team_before(worker: Worker, value: int) -> tuple[int, int]:
    """Lanes pass sums on over doubling distances, and warps through shared memory."""
    shared, place, upto = cuda.shared.array(0, types.int64), worker.lane & WARP - 1, int64(value)
    for bit in range(WARP_BITS):
        earlier = cuda.shfl_up_sync(WHOLE_WARP, upto, 1 << bit)
        upto += earlier if place >= 1 << bit else 0
    if worker.lanes == WARP:
        cuda.syncthreads()
        return upto - value, cuda.shfl_sync(WHOLE_WARP, upto, WARP - 1)
    own, total = worker.lane >> WARP_BITS, 0
    if place == WARP - 1:
        shared[unsigned(own)] = upto
    cuda.syncthreads()
    for warp in range(worker.lanes >> WARP_BITS):
        upto += shared[unsigned(warp)] if warp < own else 0
        total += shared[unsigned(warp)]
    cuda.syncthreads()
    return upto - value, total


def team_largest(worker: Worker, value: float) -> float:
    shared = cuda.shared.array(0, types.float64)
    for bit in range(WARP_BITS):
        value = max(value, cuda.shfl_xor_sync(WHOLE_WARP, value, 1 << bit))
    if worker.lanes > WARP:
        if worker.lane & WARP - 1 == 0:
            shared[unsigned(worker.lane >> WARP_BITS)] = value
        cuda.syncthreads()
        for warp in range(worker.lanes >> WARP_BITS):
            value = max(value, shared[unsigned(warp)])
    cuda.syncthreads()
    return value


def team_add(array: np.ndarray, index: int, value: int) -> int:
    return cuda.atomic.add(array, np.int64(index), np.int64(value))


def team_min(array: np.ndarray, index: int, value: int) -> None:
    if value < array[unsigned(index)]:
        cuda.atomic.min(array, np.int64(index), np.int64(value))


def team_max(array: np.ndarray, index: int, value: int) -> None:
    if value > array[unsigned(index)]:
        cuda.atomic.max(array, np.int64(index), np.int64(value))


def team_claim(array: np.ndarray, index: int, value: int) -> int:
    return cuda.atomic.cas(array, np.int64(index), np.int64(0), np.int64(value))
