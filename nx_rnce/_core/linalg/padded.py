"""Float32 matrices, laid out for SIMD."""

import contextlib
import mmap

import numpy as np

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.linalg.simd import LANES, TiledRows, register_lanes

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

    Attributes
    ----------
    padded : the vectors with the padding
    values : a view of the vectors without the padding
    rows : the same memory, to pass to compiled code
    """

    def __init__(self, rows: int, dim: int) -> None:
        count, lanes = _tiling(dim)
        self.padded = aligned_zeros(rows, count * lanes)
        self.values = self.padded[:, :dim]
        self.rows = TiledRows(self.padded, lanes)

    @classmethod
    def of(cls, values: np.ndarray) -> "PaddedMatrix":
        """Copy a matrix into a table."""
        table = cls(*values.shape)
        table.values[:] = values
        return table

    def slices(self) -> list[slice]:
        """Slices of the rows, each small enough for one task."""
        return row_slices(*self.padded.shape)

    def fill_uniform(self, half_width: float, generator: np.random.Generator) -> None:
        """Draw every value uniformly from ±`half_width`."""
        for rows in self.slices():
            values = self.values[rows]
            values[:] = generator.random(values.shape, np.float32)
            values -= 0.5
            values *= 2 * half_width

    def release(self) -> np.ndarray:
        """Remove the padding in place, and return a C-ordered matrix. The table cannot be used afterward."""
        if self.values.flags.c_contiguous:
            return self.values
        packed = self.padded.ravel()[: self.values.size].reshape(self.values.shape)
        for rows in self.slices():
            packed[rows] = self.values[rows].copy()
        return packed
