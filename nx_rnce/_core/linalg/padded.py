"""Matrices that are laid out for SIMD."""

import contextlib
import mmap
from collections.abc import Callable

import numpy as np

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.linalg.precision import as_float32, copy_into
from nx_rnce._core.linalg.simd import LANES, TiledRows, converts_float16, register_lanes
from nx_rnce._core.runtime.threads import ThreadPool

_HUGE_PAGE_BYTES = 1 << 21
# Half of the registers that AVX2 and SSE have.
_REGISTERS_PER_TILE = 8


def _tiling(dim: int) -> tuple[int, int]:
    """The number of tiles in a row of `dim` floats, and the number of floats in a tile."""
    count = -(-dim // (_REGISTERS_PER_TILE * register_lanes()))
    return count, -(-dim // (count * LANES)) * LANES


def table_bytes(rows: int, dim: int) -> int:
    """The memory that `PaddedMatrix(rows, dim)` takes."""
    count, lanes = _tiling(dim)
    return 4 * rows * count * lanes


def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """A float32 matrix that starts on a cache line, and on huge pages if it is large."""
    size = 4 * rows * columns
    if size < _HUGE_PAGE_BYTES or not hasattr(mmap, "MADV_HUGEPAGE"):
        spare = np.zeros(rows * columns + LANES, np.float32)
        start = -(spare.ctypes.data // 4) % LANES
        return spare[start : start + rows * columns].reshape(rows, columns)
    memory = mmap.mmap(-1, size + 2 * _HUGE_PAGE_BYTES, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    start = -np.frombuffer(memory, np.uint8).ctypes.data % _HUGE_PAGE_BYTES
    return np.frombuffer(memory, np.float32, rows * columns, start).reshape(rows, columns)


def scratch_rows(like: TiledRows, count: int) -> TiledRows:
    """`count` rows of working memory, tiled as `like` is."""
    return TiledRows(aligned_zeros(count, like.matrix.shape[1]), like.lanes, fixed=True)


def partial_sums(like: TiledRows, count: int) -> TiledRows:
    """`count` rows of working memory, with room for a `partial_dot` of each tile of `like`."""
    return register_rows(count, like.matrix.shape[1] // like.lanes)


def register_rows(count: int, registers: int = 1) -> TiledRows:
    """`count` rows of working memory, in which each tile is one SIMD register."""
    return TiledRows(aligned_zeros(count, registers * register_lanes()), register_lanes())


class PaddedMatrix:
    """`rows` vectors of `dim` floats, padded to whole tiles with zeros, which every update keeps at zero.

    A `compact` table stores float16, if the processor can convert those. It lies in the first half of a float32
    table's memory, whose second half costs nothing until `widen` touches it.

    Attributes
    ----------
    padded : the vectors with the padding
    values : a view of the vectors without the padding
    rows : the same memory, to pass to compiled code
    """

    def __init__(self, rows: int, dim: int, compact: bool = False) -> None:
        count, self._lanes = _tiling(dim)
        self._dim = dim
        self._wide = aligned_zeros(rows, count * self._lanes)
        if compact and converts_float16():
            self._store_in(self._wide.ravel().view(np.float16)[: self._wide.size].reshape(self._wide.shape))
        else:
            self._store_in(self._wide)

    def _store_in(self, padded: np.ndarray) -> None:
        self.padded = padded
        self.values = padded[:, : self._dim]
        self.rows = TiledRows(padded, self._lanes)

    @classmethod
    def of(cls, values: np.ndarray) -> "PaddedMatrix":
        """Copy a matrix into a table, which is compact if the matrix is float16."""
        table = cls(len(values), values.shape[1], compact=values.dtype == np.float16)
        table.values[:] = values
        return table

    @property
    def is_compact(self) -> bool:
        return self.padded is not self._wide

    def zeros_like(self, dim: int | None = None) -> "PaddedMatrix":
        """A new table with as many rows and the same precision."""
        return PaddedMatrix(len(self.values), dim or self._dim, self.is_compact)

    def slices(self) -> list[slice]:
        """Slices of the rows, each small enough for one task."""
        return row_slices(*self.padded.shape)

    def read(self, rows: slice | np.ndarray) -> np.ndarray:
        """Some rows as float32. They may be a view or a copy."""
        return as_float32(self.values[rows])

    def write(self, rows: slice | np.ndarray, values: np.ndarray) -> None:
        """Overwrite some rows."""
        copy_into(self.values, rows, values)

    def fill(self, values_of: Callable[[slice], np.ndarray], pool: ThreadPool) -> None:
        """Overwrite each slice of rows with `values_of(rows)`."""
        pool.for_each(lambda rows: self.write(rows, values_of(rows)), self.slices())

    def fill_uniform(self, half_width: float, generator: np.random.Generator) -> None:
        """Draw every value uniformly from ±`half_width`."""
        for rows in self.slices():
            values = generator.random(self.values[rows].shape, np.float32)
            values -= 0.5
            values *= 2 * half_width
            self.write(rows, values)

    def widen(self, pool: ThreadPool) -> None:
        """Make a compact table float32, in place."""
        if not self.is_compact:
            return

        def widen_rows(rows: slice) -> None:
            copy_into(self._wide, rows, self.padded[rows])

        # Wide row i overwrites the compact rows 2i and 2i + 1. So the later half of what is left can go at once.
        waiting = self.slices()
        while waiting:
            kept = (len(waiting) + 1) // 2 if len(waiting) > 1 else 0
            pool.for_each(widen_rows, waiting[kept:])
            waiting = waiting[:kept]
        self._store_in(self._wide)

    def release(self) -> np.ndarray:
        """Remove the padding in place, and return a C-ordered matrix. The table cannot be used afterward."""
        if self.values.flags.c_contiguous:
            return self.values
        packed = self.padded.ravel()[: self.values.size].reshape(self.values.shape)
        for rows in self.slices():
            packed[rows] = self.values[rows].copy()
        return packed
