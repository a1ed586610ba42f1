"""Primitives whose LLVM code is the same on every device, as bodies for Numba's `intrinsic`.

Each backend passes in its own Numba modules, since this package imports none.
"""

from collections.abc import Callable
from typing import Any


def loader(types: Any, stored: Any, result: Any) -> Callable:
    """Read a `stored` at an address, and widen it to `result`."""

    def load(_: Any, address: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointer = builder.inttoptr(arguments[0], context.get_data_type(stored).as_pointer())
            return context.cast(builder, builder.load(pointer), stored, result)

        return result(types.int64), lower

    return load


def sums_room(types: Any, cgutils: Any, in_registers: bool) -> Callable:
    """`own_sums`. For one target it is four words of the caller's stack, which become registers."""

    def own_sums(_: Any, scratch: Any, which: Any, words: Any) -> Any:
        result = types.Array(types.int64, 1, "C")

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            array, size = context.make_array(result)(context, builder), arguments[2]
            if in_registers:
                array.data = cgutils.alloca_once(builder, size.type, size=4)
            else:
                room = context.make_array(scratch)(context, builder, arguments[0]).data
                array.data = builder.gep(room, [builder.mul(arguments[1], size)])
            array.nitems, array.itemsize = size, size.type(8)
            array.shape = cgutils.pack_array(builder, [size])
            array.strides = cgutils.pack_array(builder, [size.type(8)])
            return array._getvalue()

        return result(scratch, types.int64, types.int64), lower

    return own_sums
