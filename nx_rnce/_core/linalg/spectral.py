"""Fast approximate eigenvectors of the degree-regularized adjacency matrix, on several threads.

Along an eigenvector with a positive eigenvalue, neighbours are alike. With a negative one, they differ.
"""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.principal import gram
from nx_rnce._core.linalg.products import multiply_add, original_rows, reordered, scaled
from nx_rnce._core.runtime.threads import ThreadPool

# The spectral start multiplies by the matrix several times between two orthonormalizations.
_START_CYCLES = 4
_PRODUCTS_PER_CYCLE = 4
# Directions with less than this share of the largest variance are rounding noise, so whitening does not amplify them.
_MIN_VARIANCE_SHARE = 1e-5
_CHEBYSHEV_DEGREE = 6
# The start's columns have this length. At length 1, many values would be too small for float16.
_COLUMN_LENGTH = 4096


def regularized_adjacency(matrix: sp.csr_array) -> tuple[sp.csr_array, np.ndarray]:
    """A symmetric matrix divided on both sides by √(degree + mean degree), and the degrees."""
    degrees = matrix @ np.ones(matrix.shape[0])
    scale = (degrees + degrees.mean()) ** -0.5
    return scaled(matrix, scale, scale), degrees


def spectral_start(
    matrix: sp.csr_array,
    dim: int,
    pool: ThreadPool,
    generator: np.random.Generator,
    order: np.ndarray | None = None,
    compact: bool = False,
) -> PaddedMatrix:
    """Unit rows for the nodes of a symmetric adjacency matrix, which span roughly its leading eigenvectors.

    From a tiny random start, most of a run is spent on growing the tables' rank. Training does not depend on
    the basis, so power iteration on random columns is enough: the eigenvectors need not be separated.
    """
    normalized, degrees = regularized_adjacency(matrix)
    normalized = reordered(normalized, order)
    # An estimate of the largest eigenvalue: the Rayleigh quotient of a vector near its eigenvector.
    leading = degrees.sum() / (degrees.sum() + degrees.mean() * np.count_nonzero(degrees))
    table, spare = PaddedMatrix(len(degrees), dim, compact), PaddedMatrix(len(degrees), dim, compact)
    _fill_at_random(table, pool, generator)
    for cycle in range(_START_CYCLES):
        if cycle > 0:
            _whiten(table, pool, _COLUMN_LENGTH)
        for _ in range(_PRODUCTS_PER_CYCLE):
            # The shift favours the positive end of the spectrum, where neighbours are alike.
            multiply_add(normalized, table, spare, pool, (1.0, leading / 2, 0.0))
            table, spare = spare, table
    pool.for_each(lambda rows: spare.write(original_rows(rows, order), unit_rows(table.read(rows))), table.slices())
    return spare


def extreme_eigenpairs(
    matrix: sp.csr_array,
    count: int,
    sign: int,
    cycles: int,
    pool: ThreadPool,
    generator: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Roughly the `count` largest eigenvalues of `sign * matrix`, descending, and their eigenvectors as columns.

    `matrix` is symmetric, with its eigenvalues within ±1. The work is fixed, `cycles` of Chebyshev-filtered subspace
    iteration. Lanczos' method would take very long where eigenvalues lie close together.
    """
    table, spare = PaddedMatrix(matrix.shape[0], count), PaddedMatrix(matrix.shape[0], count)
    _fill_at_random(table, pool, generator)
    values = np.zeros(count)
    for _ in range(cycles):
        # The polynomial is small from -1 up to the smallest eigenvalue found so far, and grows fast above it.
        cutoff = max(values[-1], 0)
        slope = 2 * sign / (1 + cutoff)
        shift = (1 - cutoff) / (1 + cutoff)
        for degree in range(_CHEBYSHEV_DEGREE):
            terms = (2 * slope, 2 * shift, -1.0) if degree else (slope, shift, 0.0)
            multiply_add(matrix, table, spare, pool, terms)
            table, spare = spare, table
        # Twice, because one pass leaves the weakest directions shorter than 1.
        _whiten(table, pool)
        _whiten(table, pool)
        multiply_add(matrix, table, spare, pool, (sign, 0.0, 0.0))
        values, directions = np.linalg.eigh(gram(table.values, spare.values, pool))
        values, directions = values[::-1], directions[:, ::-1]
    return values, table.values @ directions.astype(np.float32)


def _fill_at_random(table: PaddedMatrix, pool: ThreadPool, generator: np.random.Generator) -> None:
    """Draw every value uniformly from ±0.5. Each slice has a seed, so any number of threads give the same table."""
    slices = table.slices()
    seeds = generator.integers(2**63, size=len(slices)).tolist()

    def fill(number: int) -> None:
        rows = slices[number]
        table.write(rows, np.random.default_rng(seeds[number]).random(table.values[rows].shape, np.float32) - 0.5)

    pool.for_each(fill, range(len(slices)))


def _whiten(table: PaddedMatrix, pool: ThreadPool, length: float = 1.0) -> None:
    """Make the columns orthogonal and of this `length`, without changing their span."""
    variances, directions = np.linalg.eigh(gram(table.values, table.values, pool))
    deviations = np.sqrt(np.maximum(variances, _MIN_VARIANCE_SHARE * variances[-1]))
    whitening = ((directions / deviations) @ directions.T * length).astype(np.float32)
    table.fill(lambda rows: table.read(rows) @ whitening, pool)
