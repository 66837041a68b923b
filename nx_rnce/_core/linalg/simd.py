"""SIMD vectors of float32 for numba.

A lane is one float of a vector. A row of a table is cut into tiles, and a tile is one LLVM vector, which LLVM splits
into whatever registers the host has. The tiling is part of a table's type, so numba compiles and caches a function
once for each row width, with every stride a constant. A table may store float16. `load` and `store` then convert, and
all arithmetic is still float32.
"""

import functools
import operator
import platform
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
    unbox,
)

from nx_rnce._core.linalg.hints import fetch_line, through_assembly
from nx_rnce._core.runtime.numba_internals import cgutils, checks_bounds, remember_type, target_features

# Floats in a cache line. Tiles are multiples of it, and scores are processed this many at a time.
LANES = 16
# Floats in 128 bits.
_QUAD = 4

Vector: TypeAlias = Any

_FLOAT = ir.FloatType()
_INT = ir.IntType(32)
# Fused multiply-adds, but no reordering, and NaN stays NaN so that divergence shows.
_FLAGS = ("contract",)


@functools.cache
def register_lanes() -> int:
    """Floats in one of the widest registers that numba compiles for."""
    features = target_features()
    if "+avx512f" in features:
        return 16
    return 8 if "+avx" in features else _QUAD


@functools.cache
def converts_float16() -> bool:
    """Whether the processor has instructions that convert between float16 and float32."""
    return "+f16c" in target_features() or platform.machine().lower() in ("arm64", "aarch64")


class TiledRows:
    """A C-ordered float32 or float16 matrix as compiled code sees it: a pointer to rows of tiles of `lanes` floats.

    With `fixed=True` the number of rows is part of the type too, so loops over them unroll.
    """

    def __init__(self, matrix: np.ndarray, lanes: int = LANES, *, fixed: bool = False) -> None:
        self.matrix = matrix
        self.lanes = lanes
        self.address = matrix.ctypes.data
        self.count = len(matrix)
        count = len(matrix) if fixed else None
        remember_type(self, _rows_type(matrix.shape[1] // lanes, lanes, count, matrix.itemsize))


class _RowsType(types.Type):
    def __init__(self, tiles: int, lanes: int, count: int | None, itemsize: int) -> None:
        self.tiles, self.lanes, self.count, self.itemsize = tiles, lanes, count, itemsize
        super().__init__(f"Rows{count}x{tiles}x{lanes}xfloat{8 * itemsize}")

    def stored_tile(self) -> Any:
        """The LLVM type of a tile in memory."""
        return ir.VectorType(_FLOAT if self.itemsize == 4 else ir.HalfType(), self.lanes)


_rows_type = functools.cache(_RowsType)


@register_model(_RowsType)
class _RowsModel(models.StructModel):
    def __init__(self, manager: Any, rows: _RowsType) -> None:
        super().__init__(manager, rows, [("start", types.CPointer(types.float32)), ("count", types.intp)])


@unbox(_RowsType)
def _unbox_rows(rows: _RowsType, given: Any, c: Any) -> NativeValue:
    def read(name: str) -> Any:
        attribute = c.pyapi.object_getattr_string(given, name)
        number = c.unbox(types.intp, attribute).value
        c.pyapi.decref(attribute)
        return number

    start = c.builder.inttoptr(read("address"), _FLOAT.as_pointer())
    return NativeValue(cgutils.make_anonymous_struct(c.builder, [start, read("count")]))


class _VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector{lanes}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.lanes))


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    """Emit a vector of the given `lanes`, which are numbered through `first` and then `second`."""
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(list(lanes)))


def _broadcast(context: Any, builder: Any, value: Any, given: Any, wanted: _VectorType) -> Any:
    """Broadcast a number to every lane. A vector is returned unchanged."""
    if isinstance(given, _VectorType):
        return value
    empty = ir.VectorType(_FLOAT, wanted.lanes)(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, types.float32), _INT(0))
    return _shuffle(builder, first, empty, [0] * wanted.lanes)


def _call_llvm(builder: Any, name: str, *args: Any) -> Any:
    """Emit a call of an LLVM intrinsic on vectors."""
    kind = ir.FunctionType(args[0].type, [arg.type for arg in args])
    name = f"llvm.{name}.v{args[0].type.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _address(context: Any, builder: Any, rows: _RowsType, table: Any, indices: Any) -> Any:
    """Emit the address of a tile. `indices` are its row and its number within the row."""
    row, tile = indices
    start, count = cgutils.unpack_tuple(builder, table, 2)
    if checks_bounds(context):
        cgutils.do_boundscheck(context, builder, row, count)
        cgutils.do_boundscheck(context, builder, tile, tile.type(rows.tiles))
    offset = builder.mul(builder.add(builder.mul(row, row.type(rows.tiles)), tile), row.type(rows.lanes))
    stored = rows.stored_tile()
    start = builder.bitcast(start, stored.element.as_pointer())
    return builder.bitcast(builder.gep(start, [offset]), stored.as_pointer())


def _define_binary(function: Callable[..., Any], build: Callable[[Any, Any, Any], Any]) -> None:
    """Make `function` work lane by lane on two vectors, or on a vector and a number."""

    @type_callable(function)
    def _(context: Any) -> Any:
        def result_type(left, right):  # type: ignore[no-untyped-def]
            vectors = {side for side in (left, right) if isinstance(side, _VectorType)}
            return vectors.pop() if len(vectors) == 1 else None

        return result_type

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sides = zip(args, signature.args, strict=True)
        return build(builder, *(_broadcast(context, builder, *side, signature.return_type) for side in sides))

    for sides in (_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType):
        lower_builtin(function, *sides)(emit)


def at_most(x: Vector, limit: Vector) -> Vector:
    """The smaller of each lane and `limit`. Compiled code only."""


def at_least(x: Vector, limit: Vector) -> Vector:
    """The larger of each lane and `limit`. Compiled code only."""


_define_binary(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FLAGS))
_define_binary(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FLAGS))
_define_binary(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FLAGS))
_define_binary(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define_binary(at_most, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
_define_binary(at_least, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))


@intrinsic
def load(_: Any, table: Any, row: Any, tile: Any) -> Any:
    """Read one tile of a row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = builder.load(_address(context, builder, table, args[0], args[1:]), align=table.itemsize)
        return builder.fpext(stored, ir.VectorType(_FLOAT, table.lanes))  # of float32, this emits nothing

    return _VectorType(table.lanes)(table, types.intp, types.intp), emit


@intrinsic
def store(_: Any, table: Any, row: Any, tile: Any, x: Any) -> Any:
    """Write one tile of a row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        stored = builder.fptrunc(args[3], table.stored_tile())
        builder.store(stored, _address(context, builder, table, args[0], args[1:3]), align=table.itemsize)

    return types.void(table, types.intp, types.intp, _VectorType(table.lanes)), emit


def _view(table: _RowsType, lanes: int) -> Any:
    """Define an intrinsic that views a tile as a table of one row, with tiles of `lanes` floats.

    Its address passes through an empty piece of assembly. Otherwise LLVM adds the tile's offset again
    in every instruction, and Intel's processors split each such instruction in two.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.bitcast(_address(context, builder, table, args[0], args[1:]), _FLOAT.as_pointer())
        return cgutils.make_anonymous_struct(builder, [through_assembly(builder, start), args[1].type(1)])

    return _rows_type(table.lanes // lanes, lanes, 1, table.itemsize)(table, types.intp, types.intp), emit


@intrinsic
def one_tile(_: Any, table: Any, row: Any, tile: Any) -> Any:
    """View a tile as a table of one row and one tile, which needs less address arithmetic."""
    return _view(table, table.lanes)


@intrinsic
def by_register(_: Any, table: Any, row: Any, tile: Any) -> Any:
    """View a tile as a row of single registers. Work on it then fits beside a tile that is held in registers."""
    return _view(table, register_lanes())


def _prefetch(table: _RowsType, for_writing: bool, lines: slice = slice(None)) -> Any:
    """Define an intrinsic that prefetches the cache `lines` of a tile."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = _address(context, builder, table, args[0], args[1:])
        for offset in range(0, table.itemsize * table.lanes, 4 * LANES)[lines]:
            fetch_line(builder, start, offset, for_writing)

    return types.void(table, types.intp, types.intp), emit


@intrinsic
def prefetch(_: Any, table: Any, row: Any, tile: Any) -> Any:
    """Prefetch a tile for writing."""
    return _prefetch(table, for_writing=True)


@intrinsic
def prefetch_even(_: Any, table: Any, row: Any, tile: Any) -> Any:
    """Prefetch the even cache lines of a tile. A core can wait for only a few lines at once."""
    return _prefetch(table, for_writing=True, lines=slice(0, None, 2))


@intrinsic
def prefetch_odd(_: Any, table: Any, row: Any, tile: Any) -> Any:
    """Prefetch the odd cache lines of a tile."""
    return _prefetch(table, for_writing=True, lines=slice(1, None, 2))


@intrinsic
def prefetch_to_read(_: Any, table: Any, row: Any, tile: Any) -> Any:
    """Prefetch a tile for reading, which does not invalidate the copies in other cores."""
    return _prefetch(table, for_writing=False)


@intrinsic
def tile_count(_: Any, table: Any) -> Any:
    """How many tiles make a row."""
    return types.intp(table), lambda context, *_: context.get_constant(types.intp, table.tiles)


@intrinsic
def row_count(_: Any, table: Any) -> Any:
    """How many rows a fixed table has."""
    return types.intp(table), lambda context, *_: context.get_constant(types.intp, table.count)


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """A vector with `number` in each of its LANES lanes."""
    lanes = _VectorType(LANES)
    return lanes(number), lambda context, builder, signature, args: _broadcast(context, builder, args[0], number, lanes)


@intrinsic
def zero_tile(_: Any, table: Any) -> Any:
    """A tile of zeros to start a sum. They are -0.0, because LLVM can then drop the first addition."""
    return _VectorType(table.lanes)(table), lambda *_: ir.VectorType(_FLOAT, table.lanes)([-0.0] * table.lanes)


@intrinsic
def first_lane(_: Any, x: Any) -> Any:
    """The number in lane 0."""
    return types.float32(x), lambda context, builder, signature, args: builder.extract_element(args[0], _INT(0))


@intrinsic
def partial_dot(_: Any, x: Any, y: Any) -> Any:
    """One register of numbers whose sum is the dot product of two tiles."""
    width = register_lanes()

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = None
        for start in range(0, x.lanes, width):
            a, b = (_shuffle(builder, arg, arg, range(start, start + width)) for arg in args)
            total = builder.fmul(a, b) if total is None else _call_llvm(builder, "fmuladd", a, b, total)
        return total

    return _VectorType(width)(x, y), emit


@intrinsic
def lane_sum(_: Any, x: Any) -> Any:
    """The sum of a register's lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = args[0]
        while (half := total.type.count // 2) > 0:
            low, high = (_shuffle(builder, total, total, range(at, at + half)) for at in (0, half))
            total = builder.fadd(low, high)
        return builder.extract_element(total, _INT(0))

    return types.float32(x), emit


def _merge(builder: Any, a: Any, b: Any, rows: int) -> Any:
    """Reduce two vectors, each with the partial sums of `rows` rows, to one with the partial sums of all those rows."""
    width = a.type.count
    if rows >= width:
        return _shuffle(builder, a, b, range(2 * width))
    if rows < _QUAD:
        # Stay within groups of 128 bits for as long as possible: a shuffle across them is slower.
        lanes = [quad + at for quad in range(0, width, _QUAD) for at in (0, 2, width, width + 2)]
        step = 1
    else:
        lanes = [quad + at for quad in range(0, 2 * width, 2 * _QUAD) for at in range(_QUAD)]
        step = _QUAD
    return builder.fadd(_shuffle(builder, a, b, lanes), _shuffle(builder, a, b, [lane + step for lane in lanes]))


@intrinsic
def lane_sums(_: Any, partials: Any, first: Any) -> Any:
    """Sum LANES rows of partial sums at once, at two shuffles a row. Lane i is the sum of row `first + i`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integer = args[1].type

        def sum_of_tiles(row: Any) -> Any:
            tiles = (_address(context, builder, partials, args[0], (row, integer(t))) for t in range(partials.tiles))
            return functools.reduce(builder.fadd, [builder.load(tile, align=4) for tile in tiles])

        sums = [sum_of_tiles(builder.add(args[1], integer(i))) for i in range(LANES)]
        while len(sums) > 1:
            sums = [_merge(builder, a, b, LANES // len(sums)) for a, b in zip(sums[::2], sums[1::2], strict=True)]
        return sums[0]

    return _VectorType(LANES)(partials, types.intp), emit


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    """The square root of each lane."""
    return x(x), lambda context, builder, signature, args: _call_llvm(builder, "sqrt", args[0])


@intrinsic
def split_power(_: Any, x: Any) -> Any:
    """`(k, 2**k)` for the whole number k nearest each lane, which must lie within ±126."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = args[0].type
        ints = ir.VectorType(_INT, x.lanes)
        biased = builder.fptosi(builder.fadd(args[0], floats([127.5] * x.lanes)), ints)
        whole = builder.sitofp(builder.sub(biased, ints([127] * x.lanes)), floats)
        power = builder.bitcast(builder.shl(biased, ints([23] * x.lanes)), floats)
        return context.make_tuple(builder, signature.return_type, (whole, power))

    return types.UniTuple(x, 2)(x), emit


@intrinsic
def split_exponent(_: Any, x: Any) -> Any:
    """`(k, m)` with `x = m * 2**k` and 1 <= m < 2, for positive lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = args[0].type
        ints = ir.VectorType(_INT, x.lanes)
        bits = builder.bitcast(args[0], ints)
        exponent = builder.sub(builder.lshr(bits, ints([23] * x.lanes)), ints([127] * x.lanes))
        mantissa = builder.sub(bits, builder.shl(exponent, ints([23] * x.lanes)))
        halves = builder.sitofp(exponent, floats), builder.bitcast(mantissa, floats)
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(x, 2)(x), emit
