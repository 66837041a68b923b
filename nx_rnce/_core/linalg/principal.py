"""Principal components, with the same bits on any number of threads."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.products import multiply_add
from nx_rnce._core.runtime.threads import ThreadPool

_ROUNDS = 2
# Directions with less than this share of the largest variance are rounding noise.
_WEAKEST = 1e-6
_PIECES_AT_ONCE = 16


def gram(left: np.ndarray, right: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """`left.T @ right`, summed in float64 from pieces of rows."""
    total, pieces = np.zeros((left.shape[1], right.shape[1])), row_slices(*left.shape)
    products: dict[int, np.ndarray] = {}
    for first in range(0, len(pieces), _PIECES_AT_ONCE):
        some = pieces[first : first + _PIECES_AT_ONCE]
        pool.for_each(lambda rows: products.update({rows.start: left[rows].T @ right[rows]}), some)
        for rows in some:
            total += products.pop(rows.start)
    return total


def times(values: np.ndarray, mapping: np.ndarray, pool: ThreadPool, out: np.ndarray | None = None) -> np.ndarray:
    """`values @ mapping` in float32. `out` may be `values`."""
    result, narrow = np.empty((len(values), mapping.shape[1]), np.float32) if out is None else out, mapping.astype("f")
    pool.for_each(lambda rows: np.matmul(values[rows], narrow, out=result[rows]), row_slices(*values.shape))
    return result


def leading_axes(covariance: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` largest eigenvalues, falling, and their eigenvectors as columns."""
    values, axes = np.linalg.eigh(covariance)
    return np.maximum(values[::-1][:count], 0), axes[:, ::-1][:, :count]


def principal_components(matrix: Any, count: int, pool: ThreadPool, generator: np.random.Generator) -> np.ndarray:
    """The rows in an orthonormal basis of at most `count` directions, which span roughly the strongest.

    The matrix is dense or CSR, float32, and is not centred here. Subspace iteration only ever multiplies by it.
    """
    if matrix.shape[1] <= count:
        return _product(matrix, np.eye(matrix.shape[1], dtype=np.float32), pool)
    mirror = matrix.T.tocsr() if sp.issparse(matrix) else None
    rows = generator.random((matrix.shape[0], min(count, matrix.shape[0])), np.float32) - 0.5
    for _ in range(_ROUNDS + 1):
        basis = gram(matrix, rows, pool).astype(np.float32) if mirror is None else _product(mirror, rows, pool)
        variances, axes = leading_axes(gram(basis, basis, pool), count)
        whitening = axes / np.sqrt(np.maximum(variances, _WEAKEST * variances[0]) + 1e-30)
        rows = _product(matrix, times(basis, whitening, pool, out=basis), pool)
    return rows


def _product(matrix: Any, values: np.ndarray, pool: ThreadPool) -> np.ndarray:
    if not sp.issparse(matrix):
        return times(matrix, values, pool)
    out = PaddedMatrix(matrix.shape[0], values.shape[1])
    multiply_add(matrix, PaddedMatrix.of(values), out, pool, (1.0, 0.0, 0.0), added=out)
    return out.values
