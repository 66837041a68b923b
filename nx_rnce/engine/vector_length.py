"""The length of vectors that suits a linear classifier at its usual regularization.

Long vectors weaken the regularization. That helps where neighbours have similar vectors and a few directions hold most
of the variance. Where edges are noisy and the variance is spread widely, the classifier would overfit.
"""

import numpy as np

from nx_rnce.graph.csr import CSRGraph

_LENGTH_SCALE = 16.5
_MIN_LENGTH = 1.7
_MAX_LENGTH = 2.75
# Between these mean squared lengths of the random parts, the upper limit falls to the lower.
_NOISE_RANGE = 0.05, 0.24
_SAMPLE_SIZE = 8192


def suitable_length(graph: CSRGraph, unit_vectors: np.ndarray, active: np.ndarray) -> float:
    """A multiple of √(mean cosine of an edge's ends / effective rank of the `active` rows), within limits."""
    edges = _even_sample(len(graph.indices))
    tails = np.searchsorted(graph.indptr, edges.astype(graph.indptr.dtype), side="right") - 1
    edge_cosine = np.einsum("ij,ij->i", unit_vectors[tails], unit_vectors[graph.indices[edges]]).mean(dtype=float)
    active_rows = np.flatnonzero(active)
    sample = unit_vectors[active_rows[_even_sample(len(active_rows))]].astype(float)
    sample -= sample.mean(axis=0)
    covariance = sample.T @ sample
    inverse_rank = np.sum(covariance**2) / (np.trace(covariance) ** 2 or 1)
    length = _LENGTH_SCALE * np.sqrt(max(edge_cosine, 0) * inverse_rank)
    return round(float(np.clip(length, _MIN_LENGTH, _MAX_LENGTH)), 2)


def limited_by_noise(length: float, random_parts: np.ndarray) -> float:
    """The same length, or less if the vectors have long random parts, which a classifier would fit too."""
    noise = np.einsum("ij,ij->i", random_parts, random_parts).mean(dtype=float)
    return round(min(length, float(np.interp(noise, _NOISE_RANGE, (_MAX_LENGTH, _MIN_LENGTH)))), 2)


def _even_sample(count: int) -> np.ndarray:
    """Evenly spaced positions below `count`."""
    size = min(count, _SAMPLE_SIZE)
    return np.arange(size, dtype=np.int64) * count // size
