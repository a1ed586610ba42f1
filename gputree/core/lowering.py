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


def register_sums(types: Any, cgutils: Any) -> Callable:
    """`own_sums` for one target: four words in the caller's frame, which become registers."""

    def own_sums(_: Any, scratch: Any, words: Any) -> Any:
        result = types.Array(types.int64, 1, "C")

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            array = context.make_array(result)(context, builder)
            four, eight = (context.get_constant(types.intp, n) for n in (4, 8))
            array.data = cgutils.alloca_once(builder, context.get_data_type(types.int64), size=4)
            array.nitems, array.itemsize = four, eight
            array.shape = cgutils.pack_array(builder, [four])
            array.strides = cgutils.pack_array(builder, [eight])
            return array._getvalue()

        return result(scratch, words), lower

    return own_sums
