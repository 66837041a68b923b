"""Dense products and principal components whose results do not depend on the number of threads."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce._core.linalg.precision import as_float32
from nx_rnce._core.linalg.products import sparse_product
from nx_rnce._core.runtime.threads import ThreadPool

_SUBSPACE_ITERATIONS = 3
# Directions with less than this share of the largest variance are rounding noise.
_MIN_VARIANCE_SHARE = 1e-6
# Limits the memory of the partial products in `gram`.
_SLICES_PER_BATCH = 16


def gram(left: np.ndarray, right: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """Compute `left.T @ right` from slices of rows, which are summed in float64 and in a fixed order."""
    total = np.zeros((left.shape[1], right.shape[1]))
    slices = row_slices(*left.shape)
    products: dict[int, np.ndarray] = {}

    def multiply(rows: slice) -> None:
        block = as_float32(left[rows])
        products[rows.start] = block.T @ (block if right is left else right[rows])

    for first in range(0, len(slices), _SLICES_PER_BATCH):
        batch = slices[first : first + _SLICES_PER_BATCH]
        pool.for_each(multiply, batch)
        for rows in batch:
            total += products.pop(rows.start)
    return total


def mean_and_covariance(table: np.ndarray, pool: ThreadPool) -> tuple[np.ndarray, np.ndarray]:
    """Compute the columns' means and covariance matrix, in float64, without a centred copy of the table."""
    mean = table.mean(axis=0, dtype=np.float64)
    return mean, gram(table, table, pool) / len(table) - np.outer(mean, mean)


def times(values: np.ndarray, mapping: np.ndarray, pool: ThreadPool, out: np.ndarray | None = None) -> np.ndarray:
    """Compute `values @ mapping` in float32. `out` may be `values`."""
    result = np.empty((len(values), mapping.shape[1]), np.float32) if out is None else out
    mapping = mapping.astype(np.float32)
    pool.for_each(lambda rows: np.matmul(values[rows], mapping, out=result[rows]), row_slices(*values.shape))
    return result


def leading_axes(covariance: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` largest eigenvalues, in descending order, and their eigenvectors as columns."""
    values, axes = np.linalg.eigh(covariance)
    return np.maximum(values[::-1][:count], 0), axes[:, ::-1][:, :count]


def component_axes(table: np.ndarray, count: int, pool: ThreadPool) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of a dense table of few columns, and the axes of its first `count` principal components."""
    mean, covariance = mean_and_covariance(table, pool)
    return mean, np.ascontiguousarray(leading_axes(covariance, count)[1])


def principal_components(matrix: Any, count: int, pool: ThreadPool, generator: np.random.Generator) -> np.ndarray:
    """Project the rows onto their `principal_basis`."""
    multiply = sparse_product if sp.issparse(matrix) else times
    return multiply(matrix, principal_basis(matrix, count, pool, generator), pool)


def principal_basis(matrix: Any, count: int, pool: ThreadPool, generator: np.random.Generator) -> np.ndarray:
    """Find at most `count` orthonormal directions, which span roughly the strongest ones of the rows.

    The matrix is dense or CSR, float32, and of any width. It is not centred. The method is randomized subspace
    iteration, which only multiplies by the matrix.
    """
    is_sparse = sp.issparse(matrix)
    multiply = sparse_product if is_sparse else times
    if matrix.shape[1] <= count:
        return np.eye(matrix.shape[1], dtype=np.float32)
    transposed = matrix.T.tocsr() if is_sparse else matrix.T

    def refined(projected: np.ndarray) -> np.ndarray:
        if is_sparse:
            basis = sparse_product(transposed, projected, pool)
        else:
            basis = gram(matrix, projected, pool).astype(np.float32)
        variances, axes = leading_axes(gram(basis, basis, pool), count)
        whitening = axes / np.sqrt(np.maximum(variances, _MIN_VARIANCE_SHARE * variances[0]) + 1e-30)
        return times(basis, whitening, pool, out=basis)

    basis = refined(generator.random((matrix.shape[0], min(count, matrix.shape[0])), np.float32) - 0.5)
    for _ in range(_SUBSPACE_ITERATIONS - 1):
        basis = refined(multiply(matrix, basis, pool))
    return basis
