"""What node and context vectors lose when they are added: the negative end of the graph's spectrum.

Along an eigenvector with a negative eigenvalue, neighbours have opposite signs, and so have a node's two vectors.
That is little loss in a graph of communities. But where edges join unlike nodes, as adjectives stand beside nouns,
it is most of what tells one kind from another.
"""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.spectral import extreme_eigenpairs, inner_products, regularized_adjacency
from nx_rnce.engine.job import Job

_EIGENPAIRS, _COLUMNS_AN_EIGENPAIR = 16, 4
_CYCLES_TO_LOOK, _CYCLES_TO_USE = 2, 8
_FULL_WEIGHT = 0.8


def add_negative_end(job: Job, matrix: sp.csr_array, table: PaddedMatrix) -> float:
    """Put the negative end of a symmetric matrix in place of the weakest directions of the table's unit rows.

    Returns its weight beside theirs. In most graphs that is 0, and the table stays as it is.
    """
    count = min(_EIGENPAIRS, table.values.shape[1] // _COLUMNS_AN_EIGENPAIR, job.data.active // _COLUMNS_AN_EIGENPAIR)
    if count == 0:
        return 0.0
    normalized, generator = regularized_adjacency(matrix)[0], job.stream.child("negative end").generator()
    positive, negative = (
        extreme_eigenpairs(normalized, _EIGENPAIRS, sign, _CYCLES_TO_LOOK, job.pool, generator, job.data.order)[0]
        for sign in (1, -1)
    )
    if not (weight := _weight(positive[0], positive[1], negative[0])):
        return 0.0
    values, vectors = extreme_eigenpairs(
        normalized, _EIGENPAIRS, -1, _CYCLES_TO_USE, job.pool, generator, job.data.order
    )
    gains = np.maximum(values[:count], 0).astype(np.float32)
    weakest = np.linalg.eigh(inner_products(table, table, job.pool))[1][:, :count].astype(np.float32)
    for rows in table.slices():
        own = table.values[rows]
        own += (weight * unit_rows(vectors[rows, :count] * gains) - own @ weakest) @ weakest.T
        unit_rows(own, out=own)
    return weight


def _weight(first: float, second: float, negative: float) -> float:
    """From the two largest eigenvalues and the size of the most negative. The first says only what the degrees are."""
    outweighs_communities = np.interp(negative / max(second, 1e-6), (1.0, 1.2), (0, 1))
    # In a bipartite graph the negative end mirrors the positive, and would only part a node from its neighbours.
    is_no_mirror = np.interp(negative / max(first, 1e-6), (0.6, 0.8), (1, 0))
    return round(float(_FULL_WEIGHT * outweighs_communities * is_no_mirror), 2)
