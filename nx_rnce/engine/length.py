"""The length that suits a linear classifier at its usual regularization.

Long vectors let it fit more closely. That pays where edges agree with the vectors and few directions hold their
variance. Where edges are noisy and the variance is spread widely, it would fit the noise.
"""

import numpy as np

from nx_rnce.graph.csr import CSRGraph

_SCALE, _SHORTEST, _LONGEST = 15.0, 1.5, 2.75
_SAMPLE = 8192


def suitable_length(graph: CSRGraph, unit_vectors: np.ndarray, active: np.ndarray) -> float:
    """From the mean cosine of an edge's ends, and the effective rank of the rows that are flagged `active`."""
    edges = _spread(len(graph.indices))
    tails = np.searchsorted(graph.indptr, edges.astype(graph.indptr.dtype), side="right") - 1
    agreement = np.einsum("ij,ij->i", unit_vectors[tails], unit_vectors[graph.indices[edges]]).mean(dtype=float)
    rows = unit_vectors[np.flatnonzero(active)[_spread(int(active.sum()))]].astype(float)
    rows -= rows.mean(axis=0)
    covariance = rows.T @ rows
    inverse_rank = np.sum(covariance**2) / (np.trace(covariance) ** 2 or 1)
    return round(float(np.clip(_SCALE * np.sqrt(max(agreement, 0) * inverse_rank), _SHORTEST, _LONGEST)), 2)


def _spread(count: int) -> np.ndarray:
    """Evenly spaced positions below `count`."""
    size = min(count, _SAMPLE)
    return np.arange(size) * count // size
