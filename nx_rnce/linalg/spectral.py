"""The two ends of the spectrum of the degree-regularized adjacency matrix.

At the positive end neighbours are alike. At the negative end they differ, and nodes are alike if their neighbours are.
"""

import numpy as np
import scipy.sparse as sp

from nx_rnce.linalg.dense import unit_rows
from nx_rnce.linalg.padded import PaddedMatrix
from nx_rnce.linalg.products import multiply_add, scaled
from nx_rnce.runtime.threads import ThreadPool

_CYCLES, _DEGREE = 4, 4
# Directions weaker than this share of the strongest are rounding noise, and are not blown up.
_WEAKEST = 1e-5
_CHEBYSHEV_DEGREE = 6


def regularized_adjacency(matrix: sp.csr_array) -> tuple[sp.csr_array, np.ndarray]:
    """A symmetric matrix divided on both sides by √(degree + mean degree), and the degrees."""
    degrees = matrix @ np.ones(matrix.shape[0])
    scale = (degrees + degrees.mean()) ** -0.5
    return scaled(matrix, scale, scale), degrees


def spectral_start(matrix: sp.csr_array, dim: int, pool: ThreadPool, generator: np.random.Generator) -> PaddedMatrix:
    """Unit rows for the nodes of a symmetric adjacency matrix, which span roughly its leading eigenvectors.

    From a tiny random start, most of a run goes on growing the tables' rank. Training is blind to
    rotation, so filtering random columns is enough, and no eigenvector is ever singled out.
    """
    normalized, degrees = regularized_adjacency(matrix)
    # The Rayleigh quotient of a vector near the leading one.
    leading = degrees.sum() / (degrees.sum() + degrees.mean() * np.count_nonzero(degrees))
    table, spare = PaddedMatrix(len(degrees), dim), PaddedMatrix(len(degrees), dim)
    table.fill_uniform(1.0, generator)
    for cycle in range(_CYCLES):
        if cycle:
            _whiten(table, pool)
        for _ in range(_DEGREE):
            # The shift favours the positive end of the spectrum, where neighbours are alike.
            multiply_add(normalized, table, spare, pool, (1.0, leading / 2, 0.0))
            table, spare = spare, table
    unit_rows(table.values, out=table.values)
    return table


def extreme_eigenpairs(
    matrix: sp.csr_array, count: int, sign: int, cycles: int, pool: ThreadPool, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Roughly the `count` largest eigenvalues of `sign * matrix`, falling, and their eigenvectors as columns.

    `matrix` is symmetric, with its eigenvalues within ±1. The work is fixed, `cycles` of Chebyshev-filtered subspace
    iteration, whereas Lanczos would go on for long wherever eigenvalues crowd.
    """
    table, spare = PaddedMatrix(matrix.shape[0], count), PaddedMatrix(matrix.shape[0], count)
    table.fill_uniform(1.0, generator)
    values = np.zeros(count)
    for _ in range(cycles):
        # The polynomial stays small from -1 up to the least eigenvalue so far, and soars beyond it.
        least = max(values[-1], 0)
        slope, shift = 2 * sign / (1 + least), (1 - least) / (1 + least)
        for order in range(_CHEBYSHEV_DEGREE):
            multiply_add(matrix, table, spare, pool, (2 * slope, 2 * shift, -1.0) if order else (slope, shift, 0.0))
            table, spare = spare, table
        # Twice, since once leaves the weakest directions short.
        _whiten(table, pool)
        _whiten(table, pool)
        multiply_add(matrix, table, spare, pool, (sign, 0.0, 0.0))
        values, directions = np.linalg.eigh(inner_products(table, spare))
        values, directions = values[::-1], directions[:, ::-1]
    return values, table.values @ directions.astype(np.float32)


def inner_products(left: PaddedMatrix, right: PaddedMatrix) -> np.ndarray:
    """Of each column of `left` with each of `right`."""
    total = np.zeros((left.values.shape[1], right.values.shape[1]))
    for rows in left.slices():
        total += left.values[rows].T @ right.values[rows]
    return total


def _whiten(table: PaddedMatrix, pool: ThreadPool) -> None:
    """Make the columns orthonormal without changing their span."""
    strengths, directions = np.linalg.eigh(inner_products(table, table))
    mixing = ((directions / np.sqrt(np.maximum(strengths, _WEAKEST * strengths[-1]))) @ directions.T).astype(np.float32)
    pool.for_each(lambda rows: np.matmul(table.values[rows], mixing, out=table.values[rows]), table.slices())
