"""A sparse matrix times a table, on several threads, and diffusion over the edges by repeated products."""

import math

import numpy as np
import scipy.sparse as sp
from numpy import uint64 as index  # numba checks a signed index for wrapping around

from nx_rnce._core.linalg.dense import divisors, row_slices, unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.precision import as_float32, copy_into
from nx_rnce._core.linalg.simd import TiledRows, load, prefetch_to_read, store, tile_count
from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.threads import ThreadPool

_ENTRIES_PER_TASK = 1 << 16
# How far ahead the kernel prefetches.
_ENTRIES_AHEAD = 64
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


def reordered(matrix: sp.csr_array, order: np.ndarray | None) -> sp.csr_array:
    """A square matrix with its rows and columns in `order`. A row's entries stay in their sequence, unsorted.

    If the order keeps neighbours together, a product finds most of a table's rows in the cache.
    """
    if order is None:
        return matrix
    position_of = np.empty(len(order), matrix.indices.dtype)
    position_of[order] = np.arange(len(order))
    rows = matrix[order]
    for entries in row_slices(rows.nnz, 1):
        rows.indices[entries] = position_of[rows.indices[entries]]
    return sp.csr_array((rows.data, rows.indices, rows.indptr), shape=matrix.shape)


def original_rows(positions: slice, order: np.ndarray | None) -> slice | np.ndarray:
    """The rows that are at these positions of a `reordered` matrix."""
    return positions if order is None else order[positions]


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
) -> None:
    """With `terms = (a, b, c)`, set `out = a * matrix @ table + b * added + c * out`.

    `matrix` is float32, `out` is not `table`, and `added` is `table` unless given.
    """
    indptr, indices = (part.astype(np.int32, copy=False).view(np.uint32) for part in (matrix.indptr, matrix.indices))
    a, b, c = map(float, terms)
    added_rows = (added or table).rows

    def task(start: int, stop: int) -> None:
        _multiply_add(indptr, indices, matrix.data, start, stop, a, table.rows, b, added_rows, c, out.rows)

    row_count = matrix.shape[0]
    rows_per_task = max(_ENTRIES_PER_TASK * row_count // (matrix.nnz + row_count), 1)
    pool.for_slices(task, row_count, rows_per_task)


def normalize(table: PaddedMatrix, pool: ThreadPool) -> None:
    """Scale each row to length 1, in place."""
    table.fill(lambda rows: unit_rows(table.read(rows)), pool)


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
    step_matrix = reordered(transition_matrix(matrix, damping), order)
    propagate(step_matrix, table.values, 1 - damping, steps, pool, order)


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
    With an `order`, the matrix is `reordered`, and the other arguments are not.
    """
    row_count, dim = values.shape
    restarts = np.broadcast_to(np.asarray(restart, np.float32)[..., None], (row_count, 1))
    # Columns are independent. A large table is done in two halves, so that the working copies take half the memory.
    width = dim if values.nbytes < _LARGE_TABLE else math.ceil(dim / 2)
    restarted, *working = (PaddedMatrix(row_count, width, values.dtype == np.float16) for _ in range(3))

    def propagate_columns(columns: np.ndarray) -> None:
        current, following = working
        used = slice(0, columns.shape[1])

        def gather(positions: slice) -> None:
            rows = original_rows(positions, order)
            start = columns[rows]
            copy_into(current.values[:, used], positions, start)
            copy_into(restarted.values[:, used], positions, as_float32(start) * restarts[rows])

        def scatter(positions: slice) -> None:
            copy_into(columns, original_rows(positions, order), current.values[positions, used])

        pool.for_each(gather, current.slices())
        for _ in range(steps):
            multiply_add(step_matrix, current, following, pool, (1.0, 1.0, 0.0), restarted)
            current, following = following, current
        pool.for_each(scatter, current.slices())

    for first in range(0, dim, width):
        propagate_columns(values[:, first : first + width])


@compiled
def _multiply_add(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    start: int,
    stop: int,
    a: float,
    table: TiledRows,
    b: float,
    added: TiledRows,
    c: float,
    out: TiledRows,
) -> None:
    """The kernel of `multiply_add`, for the rows from `start` to `stop`. It waits on memory, so it prefetches."""
    last = len(indices) - 1
    for row in range(start, stop):
        for tile in range(tile_count(table)):
            total = b * load(added, row, tile) + c * load(out, row, tile)
            for entry in range(np.int64(indptr[row]), np.int64(indptr[row + 1])):
                prefetch_to_read(table, indices[index(min(entry + _ENTRIES_AHEAD, last))], tile)
                total = total + (a * data[index(entry)]) * load(table, indices[index(entry)], tile)
            store(out, row, tile, total)
