"""The primitives of `gputree.core.primitives` for a CPU, where a team is one thread."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gputree.core.lowering import loader, sums_room
from gputree.core.primitives import add
from gputree.cpu_fallback import vectors

I32, I64 = ir.IntType(32), ir.IntType(64)

load_float32 = intrinsic(loader(types, types.float32, types.float64))
load_float64 = intrinsic(loader(types, types.float64, types.float64))
load_int64 = intrinsic(loader(types, types.int64, types.int64))
load_int32 = intrinsic(loader(types, types.int32, types.int64))
load_uint8 = intrinsic(loader(types, types.uint8, types.int64))
own_sums = intrinsic(sums_room(types, cgutils, in_registers=False))
own_sums_of_one = intrinsic(sums_room(types, cgutils, in_registers=True))
add_of_one, copy_of_one, count_below = vectors.add_four, vectors.copy_four, vectors.count_below
four_zeros, load_four = vectors.four_zeros, vectors.load_four
plus_times, add_four_to = vectors.plus_times, vectors.add_four_to
unsigned = np.uint64


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [pointer, I32(0), I32(3), I32(1)])

    return types.void(types.int64), lower


def prefetch_row(array: np.ndarray, index: int) -> None:
    prefetch(np.int64(array.ctypes.data) + index * array.strides[0])


@intrinsic
def float_bits(_: Any, x: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], I64)

    return types.int64(types.float64), lower


@intrinsic
def nearest(_: Any, x: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rint = builder.module.declare_intrinsic("llvm.rint", [ir.DoubleType()])
        return builder.fptosi(builder.call(rint, arguments), I64)

    return types.int64(types.float64), lower


@intrinsic
def float_of_bits(_: Any, bits: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.DoubleType())

    return types.float64(types.int64), lower


def team_add(array: np.ndarray, index: int, value: int) -> int:
    old = array[unsigned(index)]
    array[unsigned(index)] = old + value
    return old


def team_add_sums(to: np.ndarray, sums: np.ndarray, words: int) -> None:
    add(to, sums, 1, words)


def team_min(array: np.ndarray, index: int, value: int) -> None:
    array[index] = min(array[index], value)


def team_max(array: np.ndarray, index: int, value: int) -> None:
    array[index] = max(array[index], value)


def team_claim(array: np.ndarray, index: int, value: int) -> int:
    old = array[index]
    if old == 0:
        array[index] = value
    return old
