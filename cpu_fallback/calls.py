"""Handing a call from one thread's compiled code to another's, with no Python in between."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

I64 = ir.IntType(64)
ENTRY = ir.FunctionType(ir.VoidType(), [I64, I64])


@intrinsic
def packaged(typing: Any, function: Any, job: Any) -> Any:
    """Two addresses, such that `call_at(first, second, seat)` runs `function(job, seat)`.

    The second is on the caller's stack, so the caller must outlast all such calls.
    """
    inner = function.get_call_type(typing, (job, types.int64), {})

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = function.dispatcher.overloads[inner.args]
        context.add_linking_libs([target.library])
        stored = cgutils.alloca_once_value(builder, arguments[1])
        entry = ir.Function(builder.module, ENTRY, builder.module.get_unique_name("entry"))
        entry.linkage = "internal"
        entry.attributes.add("noinline")
        body = ir.IRBuilder(entry.append_basic_block())
        loaded = body.load(body.inttoptr(entry.args[0], stored.type))
        context.call_internal_no_propagate(body, target.fndesc, inner, (loaded, entry.args[1]))
        body.ret_void()
        addresses = [builder.ptrtoint(pointer, I64) for pointer in (entry, stored)]
        return context.make_tuple(builder, signature.return_type, addresses)

    return types.UniTuple(types.int64, 2)(function, job), lower


@intrinsic
def call_at(_: Any, address: Any, first: Any, second: Any) -> Any:
    """Call a C function that takes two words, or fewer."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.call(builder.inttoptr(arguments[0], ENTRY.as_pointer()), arguments[1:])

    return types.void(types.int64, types.int64, types.int64), lower


def _element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _atomic(operation: str) -> Any:
    def update(_: Any, array: Any, index: Any, value: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointer = _element(context, builder, signature, arguments)
            return builder.atomic_rmw(operation, pointer, arguments[2], "acq_rel")

        return types.int64(array, types.int64, types.int64), lower

    return intrinsic(update)


# Each takes an int64 array, an index and a value, and returns what the element held.
atomic_add, atomic_swap = _atomic("add"), _atomic("xchg")


@intrinsic
def atomic_read(_: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_element(context, builder, signature, arguments), "acquire", 8)

    return types.int64(array, types.int64), lower
