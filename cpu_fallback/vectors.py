"""Vector operations that LLVM does not find by itself. They compile for any processor."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

I64 = ir.IntType(64)


def _vector_at(context: Any, builder: Any, array_type: Any, array: Any, index: Any, n: int) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), ir.VectorType(I64, n).as_pointer())


@intrinsic
def add_four(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """target.flat[at : at + 4] += source.flat[start : start + 4], for contiguous int64."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to = _vector_at(context, builder, signature.args[0], *arguments[:2], 4)
        of = _vector_at(context, builder, signature.args[2], *arguments[2:], 4)
        builder.store(builder.add(builder.load(to, align=8), builder.load(of, align=8)), to, 8)

    return types.void(target, types.int64, source, types.int64), lower


@intrinsic
def count_below(_: Any, array: Any, start: Any, key: Any) -> Any:
    """How many of array.flat[start : start + 16] are less than the key, for contiguous int64."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = _vector_at(context, builder, signature.args[0], *arguments[:2], 16)
        keys = ir.Constant(ir.VectorType(I64, 16), ir.Undefined)
        for lane in range(16):
            keys = builder.insert_element(keys, arguments[2], cgutils.int32_t(lane))
        below = builder.icmp_signed("<", builder.load(values, align=8), keys)
        return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(16)), I64))

    return types.int64(array, types.int64, types.int64), lower
