"""A sparse matrix times a table, on several threads."""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_slices, unit_rows
from nx_rnce._core.linalg.hints import prefetch_item
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.simd import LANES, Rows, load, prefetch, prefetch_to_read, store, tile_count
from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.threads import ThreadPool

_ENTRIES_A_TASK = 1 << 16
_ENTRIES_AHEAD, _ROWS_AHEAD = 12, 4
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
    order: np.ndarray | None = None,
) -> None:
    """With `terms = (a, b, c)`, set `out = a * matrix @ table + b * added + c * out`.

    `matrix` is float32, `out` is not `table`, and `added` is `table` unless given.
    An `order` of the rows in which neighbours stand together saves time, and changes no result.
    """
    indptr, indices = (part.astype(np.int32, copy=False).view(np.uint32) for part in (matrix.indptr, matrix.indices))
    a, b, c = map(float, terms)
    extra = (added or table).rows

    def task(start: int, stop: int) -> None:
        own = np.arange(start, stop, dtype=np.uint32) if order is None else order[start:stop]
        _multiply_add(indptr, indices, matrix.data, own, a, table.rows, b, extra, c, out.rows)

    rows = matrix.shape[0]
    pool.for_slices(task, rows, max(_ENTRIES_A_TASK * rows // (matrix.nnz + rows), 1))


def smooth(
    matrix: sp.csr_array,
    table: PaddedMatrix,
    damping: float | np.ndarray,
    steps: int,
    pool: ThreadPool,
    order: np.ndarray | None = None,
) -> PaddedMatrix:
    """`diffuse` unit rows, and make them unit rows again."""
    normalize(table, pool)
    diffuse(matrix, table, damping, steps, pool, order)
    normalize(table, pool)
    return table


def normalize(table: PaddedMatrix, pool: ThreadPool) -> None:
    """Scale each row to length 1."""
    pool.for_each(lambda rows: unit_rows(table.values[rows], out=table.values[rows]), table.slices())


def diffuse(
    matrix: sp.csr_array,
    table: PaddedMatrix,
    damping: float | np.ndarray,
    steps: int,
    pool: ThreadPool,
    order: np.ndarray | None = None,
) -> None:
    """Mix each row with the others by personalized PageRank, in place. `damping` is one number, or one for each row."""
    strengths = matrix @ np.ones(matrix.shape[0], np.float32)
    dampings = np.asarray(damping, np.float32)
    walk, kept = scaled(matrix, dampings / np.where(strengths > 0, strengths, 1)), 1 - dampings[..., None]
    rows, dim = table.values.shape
    kept = np.broadcast_to(kept, (rows, 1))
    # Columns mix on their own, so a large table goes in halves, and its two working copies take the room of one.
    width = dim if table.padded.nbytes < _LARGE_TABLE else -(-dim // 2)
    mixed, spare = PaddedMatrix(rows, width), PaddedMatrix(rows, width)

    def copy(values: np.ndarray, out: np.ndarray, factors: np.ndarray | None = None) -> None:
        def task(some: slice) -> None:
            np.multiply(values[some], 1 if factors is None else factors[some], out=out[some])

        pool.for_each(task, mixed.slices())

    for first in range(0, dim, width):
        own = table.values[:, first : first + width]
        used = slice(0, own.shape[1])
        copy(own, mixed.values[:, used])
        for _ in range(steps):
            copy(own, spare.values[:, used], kept)
            multiply_add(walk, mixed, spare, pool, (1.0, 0.0, 1.0), spare, order)
            mixed, spare = spare, mixed
        copy(mixed.values[:, used], own)


@compiled
def _multiply_add(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    rows: np.ndarray,
    a: float,
    table: Rows,
    b: float,
    added: Rows,
    c: float,
    out: Rows,
) -> None:
    last = len(rows) - 1
    # A second cursor runs some entries ahead, from row to row, and fetches what they point to.
    row_ahead, entry_ahead, stop_ahead = 0, np.int64(indptr[rows[0]]) + _ENTRIES_AHEAD, np.int64(indptr[rows[0] + 1])
    for r in range(len(rows)):
        i, coming = rows[r], rows[min(r + _ROWS_AHEAD, last)]
        prefetch_item(indptr, rows[min(r + 2 * _ROWS_AHEAD, last)])
        for e in range(np.int64(indptr[coming]), min(np.int64(indptr[coming + 1]), indptr[coming] + 64), LANES):
            prefetch_item(indices, e)
            prefetch_item(data, e)
        cursor = row_ahead, entry_ahead, stop_ahead
        for t in range(tile_count(table)):
            row_ahead, entry_ahead, stop_ahead = cursor
            prefetch_to_read(added, coming, t)
            prefetch(out, coming, t)
            total = b * load(added, i, t) + c * load(out, i, t)
            for e in range(np.int64(indptr[i]), np.int64(indptr[i + 1])):
                while entry_ahead >= stop_ahead and row_ahead < last:
                    row_ahead += 1
                    entry_ahead += np.int64(indptr[rows[row_ahead]]) - stop_ahead
                    stop_ahead = np.int64(indptr[rows[row_ahead] + 1])
                prefetch_to_read(table, indices[np.minimum(entry_ahead, len(indices) - 1)], t)
                entry_ahead += 1
                total = total + (a * data[e]) * load(table, indices[e], t)
            store(out, i, t, total)
