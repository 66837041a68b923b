"""A sparse matrix times a table, on several threads."""

import numpy as np
import scipy.sparse as sp

from nx_rnce.linalg.dense import row_slices, unit_rows
from nx_rnce.linalg.padded import PaddedMatrix
from nx_rnce.linalg.simd import Rows, load, prefetch_to_read, store, tile_count
from nx_rnce.runtime.jit import compiled
from nx_rnce.runtime.threads import ThreadPool

_ENTRIES_A_TASK = 1 << 16
_ENTRIES_AHEAD = 6
_LARGE_TABLE = 1 << 26  # bytes


def scaled(matrix: sp.csr_array, left: np.ndarray, right: np.ndarray | None = None) -> sp.csr_array:
    """diag(left) · matrix · diag(right), in float32."""
    data, indptr, rows = np.empty(len(matrix.data), np.float32), matrix.indptr, matrix.shape[0]
    # In pieces, since the factors may be float64.
    for some in row_slices(rows, len(data) // max(rows, 1)):
        entries = slice(indptr[some.start], indptr[some.stop])
        values = matrix.data[entries] * np.repeat(left[some], np.diff(indptr[some.start : some.stop + 1]))
        if right is not None:
            values *= right[matrix.indices[entries]]
        data[entries] = values
    return sp.csr_array((data, matrix.indices, indptr), shape=matrix.shape)


def multiply_add(
    matrix: sp.csr_array,
    table: PaddedMatrix,
    out: PaddedMatrix,
    pool: ThreadPool,
    terms: tuple[float, float, float],
    added: PaddedMatrix | None = None,
) -> None:
    """With `terms = (a, b, c)`, set `out = a * matrix @ table + b * added + c * out`.

    `matrix` is float32, `out` is not `table`, and `added` is `table` unless given.
    """
    indptr, indices = (part.astype(np.int32, copy=False).view(np.uint32) for part in (matrix.indptr, matrix.indices))
    a, b, c = map(float, terms)
    extra = (added or table).rows

    def task(start: int, stop: int) -> None:
        _multiply_add(indptr, indices, matrix.data, start, stop, a, table.rows, b, extra, c, out.rows)

    rows = matrix.shape[0]
    pool.for_slices(task, rows, max(_ENTRIES_A_TASK * rows // (matrix.nnz + rows), 1))


def smooth(
    matrix: sp.csr_array, table: PaddedMatrix, damping: float | np.ndarray, steps: int, pool: ThreadPool
) -> PaddedMatrix:
    """`diffuse` unit rows, and make them unit rows again."""
    unit_rows(table.values, out=table.values)
    diffuse(matrix, table, damping, steps, pool)
    unit_rows(table.values, out=table.values)
    return table


def diffuse(
    matrix: sp.csr_array, table: PaddedMatrix, damping: float | np.ndarray, steps: int, pool: ThreadPool
) -> None:
    """Mix each row with the others by personalized PageRank, in place. `damping` is one number, or one for each row."""
    strengths = matrix @ np.ones(matrix.shape[0], np.float32)
    dampings = np.asarray(damping, np.float32)
    walk, kept = scaled(matrix, dampings / np.where(strengths > 0, strengths, 1)), 1 - dampings[..., None]
    rows, dim = table.values.shape
    # Columns mix on their own, so a large table goes in halves, and its two working copies take the room of one.
    width = dim if table.padded.nbytes < _LARGE_TABLE else -(-dim // 2)
    mixed, spare = PaddedMatrix(rows, width), PaddedMatrix(rows, width)
    for first in range(0, dim, width):
        own = table.values[:, first : first + width]
        used = slice(0, own.shape[1])
        mixed.values[:, used] = own
        for _ in range(steps):
            np.multiply(own, kept, out=spare.values[:, used])
            multiply_add(walk, mixed, spare, pool, (1.0, 0.0, 1.0), spare)
            mixed, spare = spare, mixed
        own[:] = mixed.values[:, used]


@compiled
def _multiply_add(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    start: int,
    stop: int,
    a: float,
    table: Rows,
    b: float,
    added: Rows,
    c: float,
    out: Rows,
) -> None:
    last = len(indices) - 1
    for i in range(start, stop):
        for t in range(tile_count(table)):
            total = b * load(added, i, t) + c * load(out, i, t)
            for e in range(np.int64(indptr[i]), np.int64(indptr[i + 1])):
                prefetch_to_read(table, indices[min(e + _ENTRIES_AHEAD, last)], t)
                total = total + (a * data[e]) * load(table, indices[e], t)
            store(out, i, t, total)
