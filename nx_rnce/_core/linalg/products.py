"""A sparse matrix times a table, on several threads, and diffusion over the edges by repeated products."""

import math

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors, row_slices, unit_rows
from nx_rnce._core.linalg.hints import prefetch_item
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.simd import LANES, TiledRows, load, prefetch, prefetch_to_read, store, tile_count
from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.threads import ThreadPool

_ENTRIES_PER_TASK = 1 << 16
# How far ahead the kernel prefetches.
_ENTRIES_AHEAD = 12
_ROWS_AHEAD = 4
_LARGE_TABLE = 1 << 26  # bytes


def scaled(matrix: sp.csr_array, left: np.ndarray, right: np.ndarray | None = None) -> sp.csr_array:
    """Compute diag(left) · matrix · diag(right), in float32."""
    indptr = matrix.indptr
    data = np.empty(len(matrix.data), np.float32)
    entries_per_row = len(data) // max(matrix.shape[0], 1)
    # In slices, since float64 factors would make a temporary of twice the size.
    for rows in row_slices(matrix.shape[0], entries_per_row):
        entries = slice(indptr[rows.start], indptr[rows.stop])
        values = matrix.data[entries] * np.repeat(left[rows], np.diff(indptr[rows.start : rows.stop + 1]))
        if right is not None:
            values *= right[matrix.indices[entries]]
        data[entries] = values
    return sp.csr_array((data, matrix.indices, indptr), shape=matrix.shape)


def row_sums(matrix: sp.csr_array) -> np.ndarray:
    """Sum each row. Of an adjacency matrix, these are the nodes' strengths."""
    return matrix @ np.ones(matrix.shape[1], np.float32)


def transition_matrix(matrix: sp.csr_array, damping: float | np.ndarray = 1.0) -> sp.csr_array:
    """Scale each row that has entries to the sum `damping`. At 1, a product with it gives the neighbours' mean."""
    return scaled(matrix, damping / divisors(row_sums(matrix)))


def without_loops(matrix: sp.csr_array) -> sp.csr_array:
    """Return the matrix without its diagonal."""
    loops = matrix.diagonal()
    return sp.csr_array(matrix - sp.diags_array(loops, dtype=np.float32)) if loops.any() else matrix


def sparse_product(matrix: sp.csr_array, values: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """Compute `matrix @ values` for a float32 matrix."""
    out = PaddedMatrix(matrix.shape[0], values.shape[1])
    multiply_add(matrix, PaddedMatrix.of(values), out, pool, (1.0, 0.0, 0.0), added=out)
    return out.values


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
    An `order` of the rows that keeps neighbours together saves cache misses, and changes no result.
    """
    indptr, indices = (part.astype(np.int32, copy=False).view(np.uint32) for part in (matrix.indptr, matrix.indices))
    a, b, c = map(float, terms)
    added_rows = (added or table).rows

    def task(start: int, stop: int) -> None:
        rows = np.arange(start, stop, dtype=np.uint32) if order is None else order[start:stop]
        _multiply_add(indptr, indices, matrix.data, rows, a, table.rows, b, added_rows, c, out.rows)

    row_count = matrix.shape[0]
    rows_per_task = max(_ENTRIES_PER_TASK * row_count // (matrix.nnz + row_count), 1)
    pool.for_slices(task, row_count, rows_per_task)


def normalize(table: PaddedMatrix, pool: ThreadPool) -> None:
    """Scale each row to length 1, in place."""
    pool.for_each(lambda rows: unit_rows(table.values[rows], out=table.values[rows]), table.slices())


def smooth(
    matrix: sp.csr_array,
    table: PaddedMatrix,
    damping: float | np.ndarray,
    steps: int,
    pool: ThreadPool,
    order: np.ndarray | None = None,
) -> PaddedMatrix:
    """`diffuse` the rows, scaled to length 1 before and after."""
    normalize(table, pool)
    diffuse(matrix, table, damping, steps, pool, order)
    normalize(table, pool)
    return table


def diffuse(
    matrix: sp.csr_array,
    table: PaddedMatrix,
    damping: float | np.ndarray,
    steps: int,
    pool: ThreadPool,
    order: np.ndarray | None = None,
) -> None:
    """Mix each row with the others by personalized PageRank, in place. `damping` is one number, or one for each row."""
    damping = np.asarray(damping, np.float32)
    propagate(transition_matrix(matrix, damping), table.values, 1 - damping, steps, pool, order)


def propagate(
    step_matrix: sp.csr_array,
    values: np.ndarray,
    restart: float | np.ndarray,
    steps: int,
    pool: ThreadPool,
    order: np.ndarray | None = None,
) -> None:
    """Repeat `x = step_matrix @ x + restart * values` from `x = values`, and write the result into `values`.

    Personalized PageRank and label spreading are both of this form. `restart` is one number, or one for each row.
    """
    row_count, dim = values.shape
    restarts = np.broadcast_to(np.asarray(restart, np.float32)[..., None], (row_count, 1))
    # Columns are independent. A large table is done in two halves, so that the working copies take half the memory.
    width = dim if values.nbytes < _LARGE_TABLE else math.ceil(dim / 2)
    current = PaddedMatrix(row_count, width)
    following = PaddedMatrix(row_count, width)

    def copy(source: np.ndarray, out: np.ndarray, factors: np.ndarray | None = None) -> None:
        def task(rows: slice) -> None:
            np.multiply(source[rows], 1 if factors is None else factors[rows], out=out[rows])

        pool.for_each(task, current.slices())

    for first in range(0, dim, width):
        start = values[:, first : first + width]
        used = slice(0, start.shape[1])
        copy(start, current.values[:, used])
        for _ in range(steps):
            copy(start, following.values[:, used], restarts)
            multiply_add(step_matrix, current, following, pool, (1.0, 0.0, 1.0), following, order)
            current, following = following, current
        copy(current.values[:, used], start)


@compiled
def _multiply_add(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    rows: np.ndarray,
    a: float,
    table: TiledRows,
    b: float,
    added: TiledRows,
    c: float,
    out: TiledRows,
) -> None:
    """The kernel of `multiply_add`, for the given rows. It waits on memory, so most of it is prefetching."""
    last = len(rows) - 1
    # A second cursor runs some entries ahead, from row to row, and prefetches the table rows that they point to.
    row_ahead = 0
    entry_ahead = np.int64(indptr[rows[0]]) + _ENTRIES_AHEAD
    stop_ahead = np.int64(indptr[rows[0] + 1])
    for position in range(len(rows)):
        row = rows[position]
        coming = rows[min(position + _ROWS_AHEAD, last)]
        prefetch_item(indptr, rows[min(position + 2 * _ROWS_AHEAD, last)])
        for entry in range(np.int64(indptr[coming]), min(np.int64(indptr[coming + 1]), indptr[coming] + 64), LANES):
            prefetch_item(indices, entry)
            prefetch_item(data, entry)
        cursor = row_ahead, entry_ahead, stop_ahead
        for tile in range(tile_count(table)):
            row_ahead, entry_ahead, stop_ahead = cursor
            prefetch_to_read(added, coming, tile)
            prefetch(out, coming, tile)
            total = b * load(added, row, tile) + c * load(out, row, tile)
            for entry in range(np.int64(indptr[row]), np.int64(indptr[row + 1])):
                while entry_ahead >= stop_ahead and row_ahead < last:
                    row_ahead += 1
                    entry_ahead += np.int64(indptr[rows[row_ahead]]) - stop_ahead
                    stop_ahead = np.int64(indptr[rows[row_ahead] + 1])
                prefetch_to_read(table, indices[np.minimum(entry_ahead, len(indices) - 1)], tile)
                entry_ahead += 1
                total = total + (a * data[entry]) * load(table, indices[entry], tile)
            store(out, row, tile, total)
