"""Prefetches and optimization barriers for compiled code. They change the speed, never a result."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from nx_rnce._core.runtime.numba_internals import cgutils

_INT = ir.IntType(32)
# The last two arguments of llvm.prefetch.
_HIGHEST_LOCALITY = _INT(3)
_DATA_CACHE = _INT(1)


def through_assembly(builder: Any, value: Any) -> Any:
    """Pass a value through empty inline assembly, so that LLVM cannot tell where it came from."""
    same = builder.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], side_effect=False)
    same.attributes.add("readnone")
    same.attributes.add("nounwind")
    return same


@intrinsic
def opaque(_: Any, number: Any) -> Any:
    """Hide an integer from the optimizer, which would turn a selection by bit mask back into a branch."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return through_assembly(builder, args[0])

    return number(number), emit


def fetch_line(builder: Any, pointer: Any, offset: int, for_writing: bool) -> None:
    """Emit a prefetch of the cache line at `offset` bytes from `pointer`."""
    byte_pointer = ir.IntType(8).as_pointer()
    function_type = ir.FunctionType(ir.VoidType(), [byte_pointer, _INT, _INT, _INT])
    prefetch = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    address = builder.gep(builder.bitcast(pointer, byte_pointer), [_INT(offset)])
    builder.call(prefetch, [address, _INT(int(for_writing)), _HIGHEST_LOCALITY, _DATA_CACHE])


@intrinsic
def prefetch_item(_: Any, array: Any, position: Any) -> Any:
    """Prefetch an element of a contiguous array for reading."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = context.make_array(array)(context, builder, args[0]).data
        fetch_line(builder, builder.gep(start, [args[1]]), 0, for_writing=False)

    return types.void(array, types.intp), emit
