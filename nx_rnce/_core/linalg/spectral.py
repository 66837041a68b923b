"""The two ends of the spectrum of the degree-regularized adjacency matrix.

At the positive end neighbours are alike. At the negative end they differ, and nodes are alike if their neighbours are.
"""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.products import multiply_add, normalize, scaled
from nx_rnce._core.runtime.threads import ThreadPool

_CYCLES, _DEGREE = 4, 4
# Directions weaker than this share of the strongest are rounding noise, and are not blown up.
_WEAKEST = 1e-5
_CHEBYSHEV_DEGREE, _MOST_SUMS = 6, 32


def regularized_adjacency(matrix: sp.csr_array) -> tuple[sp.csr_array, np.ndarray]:
    """A symmetric matrix divided on both sides by √(degree + mean degree), and the degrees."""
    degrees = matrix @ np.ones(matrix.shape[0])
    scale = (degrees + degrees.mean()) ** -0.5
    return scaled(matrix, scale, scale), degrees


def spectral_start(
    matrix: sp.csr_array, dim: int, pool: ThreadPool, generator: np.random.Generator, order: np.ndarray | None = None
) -> PaddedMatrix:
    """Unit rows for the nodes of a symmetric adjacency matrix, which span roughly its leading eigenvectors.

    From a tiny random start, most of a run goes on growing the tables' rank. Training is blind to
    rotation, so filtering random columns is enough, and no eigenvector is ever singled out.
    """
    normalized, degrees = regularized_adjacency(matrix)
    # The Rayleigh quotient of a vector near the leading one.
    leading = degrees.sum() / (degrees.sum() + degrees.mean() * np.count_nonzero(degrees))
    table, spare = PaddedMatrix(len(degrees), dim), PaddedMatrix(len(degrees), dim)
    _fill_at_random(table, pool, generator)
    for cycle in range(_CYCLES):
        if cycle:
            _whiten(table, pool)
        for _ in range(_DEGREE):
            # The shift favours the positive end of the spectrum, where neighbours are alike.
            multiply_add(normalized, table, spare, pool, (1.0, leading / 2, 0.0), order=order)
            table, spare = spare, table
    normalize(table, pool)
    return table


def extreme_eigenpairs(
    matrix: sp.csr_array,
    count: int,
    sign: int,
    cycles: int,
    pool: ThreadPool,
    generator: np.random.Generator,
    order: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Roughly the `count` largest eigenvalues of `sign * matrix`, falling, and their eigenvectors as columns.

    `matrix` is symmetric, with its eigenvalues within ±1. The work is fixed, `cycles` of Chebyshev-filtered subspace
    iteration, whereas Lanczos would go on for long wherever eigenvalues crowd.
    """
    table, spare = PaddedMatrix(matrix.shape[0], count), PaddedMatrix(matrix.shape[0], count)
    _fill_at_random(table, pool, generator)
    values = np.zeros(count)
    for _ in range(cycles):
        # The polynomial stays small from -1 up to the least eigenvalue so far, and soars beyond it.
        least = max(values[-1], 0)
        slope, shift = 2 * sign / (1 + least), (1 - least) / (1 + least)
        for degree in range(_CHEBYSHEV_DEGREE):
            terms = (2 * slope, 2 * shift, -1.0) if degree else (slope, shift, 0.0)
            multiply_add(matrix, table, spare, pool, terms, order=order)
            table, spare = spare, table
        # Twice, since once leaves the weakest directions short.
        _whiten(table, pool)
        _whiten(table, pool)
        multiply_add(matrix, table, spare, pool, (sign, 0.0, 0.0), order=order)
        values, directions = np.linalg.eigh(inner_products(table, spare, pool))
        values, directions = values[::-1], directions[:, ::-1]
    return values, table.values @ directions.astype(np.float32)


def inner_products(left: PaddedMatrix, right: PaddedMatrix, pool: ThreadPool) -> np.ndarray:
    """Of each column of `left` with each of `right`. The sums have one order on any number of threads."""
    slices = left.slices()
    totals = np.zeros((min(len(slices), _MOST_SUMS), left.values.shape[1], right.values.shape[1]))

    def add_up(number: int) -> None:
        for rows in slices[number :: len(totals)]:
            totals[number] += left.values[rows].T @ right.values[rows]

    pool.for_each(add_up, range(len(totals)))
    return totals.sum(axis=0)


def _fill_at_random(table: PaddedMatrix, pool: ThreadPool, generator: np.random.Generator) -> None:
    def fill(task: tuple[slice, int]) -> None:
        values = table.values[task[0]]
        np.subtract(np.random.default_rng(task[1]).random(values.shape, np.float32), 0.5, out=values)

    slices = table.slices()
    pool.for_each(fill, list(zip(slices, generator.integers(2**63, size=len(slices)).tolist(), strict=True)))


def _whiten(table: PaddedMatrix, pool: ThreadPool) -> None:
    """Make the columns orthonormal without changing their span."""
    strengths, directions = np.linalg.eigh(inner_products(table, table, pool))
    mixing = ((directions / np.sqrt(np.maximum(strengths, _WEAKEST * strengths[-1]))) @ directions.T).astype(np.float32)
    pool.for_each(lambda rows: np.matmul(table.values[rows], mixing, out=table.values[rows]), table.slices())
