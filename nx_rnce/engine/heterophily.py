"""Heterophily: the negative end of the graph's spectrum, which is lost when node and context vectors are added.

Along an eigenvector with a negative eigenvalue, neighbours have opposite signs, and so have a node's two vectors.
That is a small loss in a graph of communities. But where edges join unlike nodes, such as adjectives and nouns,
these eigenvectors are most of what tells one class from another.
"""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.principal import gram
from nx_rnce._core.linalg.products import original_rows, reordered
from nx_rnce._core.linalg.spectral import extreme_eigenpairs, regularized_adjacency
from nx_rnce.engine.job import Job

_EIGENPAIRS = 16
# At most a quarter of the table's directions are replaced.
_DIRECTIONS_PER_EIGENPAIR = 4
# Rough eigenvalues decide whether the negative end is used. Only then are its eigenvectors computed well.
_ROUGH_CYCLES = 2
_PRECISE_CYCLES = 8
_MAX_WEIGHT = 0.8


def add_negative_end(job: Job, matrix: sp.csr_array, table: PaddedMatrix) -> float:
    """Replace the weakest directions of the table's unit rows by the negative end of a symmetric matrix's spectrum.

    Returns the weight of the new directions beside the others. In most graphs that is 0, and the table is unchanged.
    """
    directions = min(table.values.shape[1], job.data.active)
    count = min(_EIGENPAIRS, directions // _DIRECTIONS_PER_EIGENPAIR)
    if count == 0:
        return 0.0
    order = job.data.order
    normalized = reordered(regularized_adjacency(matrix)[0], order)
    generator = job.stream.child("negative end").generator()

    def eigenpairs(sign: int, cycles: int) -> tuple[np.ndarray, np.ndarray]:
        return extreme_eigenpairs(normalized, _EIGENPAIRS, sign, cycles, job.pool, generator)

    positive = eigenpairs(1, _ROUGH_CYCLES)[0]
    negative = eigenpairs(-1, _ROUGH_CYCLES)[0]
    weight = _negative_end_weight(positive[0], positive[1], negative[0])
    if weight == 0:
        return 0.0
    values, vectors = eigenpairs(-1, _PRECISE_CYCLES)
    gains = np.maximum(values[:count], 0).astype(np.float32)
    _, axes = np.linalg.eigh(gram(table.values, table.values, job.pool))
    weakest = axes[:, :count].astype(np.float32)
    for positions in table.slices():
        rows = original_rows(positions, order)
        block = table.read(rows)
        new_coordinates = weight * unit_rows(vectors[positions, :count] * gains)
        table.write(rows, unit_rows(block + (new_coordinates - block @ weakest) @ weakest.T))
    return weight


def _negative_end_weight(first: float, second: float, negative: float) -> float:
    """The weight, from the two largest eigenvalues and the magnitude of the most negative."""
    # The first eigenvector only reflects the degrees, so the second measures the communities.
    outweighs_communities = np.interp(negative / max(second, 1e-6), (1.0, 1.2), (0, 1))
    # In a bipartite graph the negative end mirrors the positive, and would only separate a node from its neighbours.
    is_not_bipartite = np.interp(negative / max(first, 1e-6), (0.6, 0.8), (1, 0))
    return round(float(_MAX_WEIGHT * outweighs_communities * is_not_bipartite), 2)
