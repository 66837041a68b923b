"""A start that already knows the graph's broad structure.

From a tiny random start, most of a run goes on growing the tables' rank. This start spans roughly the
leading eigenvectors of the degree-regularized adjacency matrix. Training is blind to rotation, so
filtering random columns is enough, and no eigenvector is ever singled out.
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


def spectral_start(matrix: sp.csr_array, dim: int, pool: ThreadPool, generator: np.random.Generator) -> PaddedMatrix:
    """Unit rows for the nodes of a symmetric adjacency matrix."""
    degrees = matrix @ np.ones(matrix.shape[0])
    scale = (degrees + degrees.mean()) ** -0.5
    normalized = scaled(matrix, scale, scale)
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


def _whiten(table: PaddedMatrix, pool: ThreadPool) -> None:
    """Make the columns orthonormal without changing their span."""
    gram = sum((table.values[rows].T @ table.values[rows]).astype(np.float64) for rows in table.slices())
    strengths, directions = np.linalg.eigh(gram)
    mixing = ((directions / np.sqrt(np.maximum(strengths, _WEAKEST * strengths[-1]))) @ directions.T).astype(np.float32)
    pool.for_each(lambda rows: np.matmul(table.values[rows], mixing, out=table.values[rows]), table.slices())
