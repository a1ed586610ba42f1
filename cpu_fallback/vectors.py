"""Vector operations that LLVM does not find by itself. They compile for any processor."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

I64 = ir.IntType(64)
FLOATS, DOUBLES = ir.VectorType(ir.FloatType(), 4), ir.VectorType(ir.DoubleType(), 4)


class FourDoubles(types.Type):
    """A vector, where other devices have a tuple of four floats."""


FOUR = FourDoubles("FourDoubles")
register_model(FourDoubles)(lambda manager, kind: models.PrimitiveModel(manager, kind, DOUBLES))


def _vector_at(context: Any, builder: Any, array_type: Any, array: Any, index: Any, n: int) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), n)
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _four_at(context: Any, builder: Any, signature: Any, arguments: Any, which: int) -> Any:
    return _vector_at(context, builder, signature.args[which], arguments[which], I64(0), 4)


@intrinsic
def add_four(_: Any, to: Any, sums: Any, sign: Any, words: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, source = (_four_at(context, builder, signature, arguments, i) for i in (0, 1))
        old, more = builder.load(target, align=8), builder.load(source, align=8)
        adding = builder.icmp_signed(">", arguments[2], I64(0))
        builder.store(
            builder.select(adding, builder.add(old, more), builder.sub(old, more)), target, 8
        )

    return types.void(to, sums, types.int64, types.int64), lower


@intrinsic
def copy_four(_: Any, to: Any, sums: Any, words: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, source = (_four_at(context, builder, signature, arguments, i) for i in (0, 1))
        builder.store(builder.load(source, align=8), target, 8)

    return types.void(to, sums, types.int64), lower


@intrinsic
def add_four_at(_: Any, array: Any, index: Any, sums: Any) -> Any:
    """Add to the index-th four words of a contiguous array."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = builder.gep(_four_at(context, builder, signature, arguments, 0), [arguments[1]])
        more = builder.load(_four_at(context, builder, signature, arguments, 2), align=8)
        builder.store(builder.add(builder.load(target, align=8), more), target, 8)

    return types.void(array, types.int64, sums), lower


@intrinsic
def count_below(_: Any, array: Any, start: Any, key: Any) -> Any:
    """How many of array.flat[start : start + 16] are less than the key, for contiguous integers."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = _vector_at(context, builder, signature.args[0], arguments[0], arguments[1], 16)
        keys = ir.Constant(ir.VectorType(arguments[2].type, 16), ir.Undefined)
        for lane in range(16):
            keys = builder.insert_element(keys, arguments[2], cgutils.int32_t(lane))
        below = builder.icmp_signed("<", builder.load(values, align=4), keys)
        return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(16)), I64))

    return types.int64(array, types.int64, array.dtype), lower


@intrinsic
def narrow_key(_: Any, x: Any) -> Any:
    """As `keys.float_key`, but an int32 for a float32. -0.0 comes just before 0.0."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], cgutils.int32_t)
        return builder.xor(bits, builder.lshr(builder.ashr(bits, bits.type(31)), bits.type(1)))

    return types.int32(types.float32), lower


@intrinsic
def bytes_within(_: Any, values: Any, starts: Any, lengths: Any, at: Any) -> Any:
    """A bit for each of the 16 bytes from `at`: whether value - start <= length, modulo 256."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = []
        for kind, array in zip(signature.args[:3], arguments[:3], strict=True):
            data = context.make_array(kind)(context, builder, array).data
            byte = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[3]])
            sixteen = ir.VectorType(cgutils.int8_t, 16).as_pointer()
            loaded.append(builder.load(builder.bitcast(byte, sixteen), align=1))
        within = builder.icmp_unsigned("<=", builder.sub(loaded[0], loaded[1]), loaded[2])
        return builder.zext(builder.bitcast(within, ir.IntType(16)), I64)

    return types.int64(values, starts, lengths, types.int64), lower


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), lower


def _four_floats_at(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())


@intrinsic
def four_zeros(_: Any) -> Any:
    return FOUR(), lambda *_: ir.Constant(DOUBLES, None)


@intrinsic
def load_four(_: Any, values: Any, at: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = _four_floats_at(context, builder, signature, arguments, FLOATS)
        return builder.fpext(builder.load(source, align=4), DOUBLES)

    return FOUR(values, types.int64), lower


@intrinsic
def plus_times(_: Any, sums: Any, a: Any, b: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        factors = ir.Constant(DOUBLES, ir.Undefined)
        for lane in range(4):
            factors = builder.insert_element(factors, arguments[1], cgutils.int32_t(lane))
        shape = ir.FunctionType(DOUBLES, [DOUBLES] * 3)
        fused = cgutils.get_or_insert_function(builder.module, shape, "llvm.fmuladd.v4f64")
        return builder.call(fused, [factors, arguments[2], arguments[0]])

    return FOUR(FOUR, types.float64, FOUR), lower


@intrinsic
def add_four_to(_: Any, values: Any, at: Any, sums: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = _four_floats_at(context, builder, signature, arguments, DOUBLES)
        builder.store(builder.fadd(builder.load(target, align=8), arguments[2]), target, 8)

    return types.void(values, types.int64, FOUR), lower
