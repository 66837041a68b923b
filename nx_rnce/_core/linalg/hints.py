"""Hints to the processor and to LLVM, which change no result."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from nx_rnce._core.runtime.numba_internals import cgutils

_INT = ir.IntType(32)


def through_assembly(builder: Any, value: Any) -> Any:
    same = builder.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], side_effect=False)
    same.attributes.add("readnone")
    same.attributes.add("nounwind")
    return same


@intrinsic
def opaque(_: Any, number: Any) -> Any:
    """An integer that LLVM knows nothing about. Otherwise it turns a choice by a mask back into a branch."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return through_assembly(builder, args[0])

    return number(number), emit


def fetch_line(builder: Any, pointer: Any, offset: int, for_writing: bool) -> None:
    bytes_ = ir.IntType(8).as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [bytes_, _INT, _INT, _INT])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    line, keep_close, data = builder.gep(builder.bitcast(pointer, bytes_), [_INT(offset)]), _INT(3), _INT(1)
    builder.call(hint, [line, _INT(int(for_writing)), keep_close, data])


@intrinsic
def prefetch_item(_: Any, array: Any, position: Any) -> Any:
    """Start fetching an item of a contiguous array, to read it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = context.make_array(array)(context, builder, args[0]).data
        fetch_line(builder, builder.gep(start, [args[1]]), 0, for_writing=False)

    return types.void(array, types.intp), emit
