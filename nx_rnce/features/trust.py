"""What the data say, without labels, about the worth of the features and of the edges."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.features.encoding import Encoded
from nx_rnce.linalg.dense import divisors
from nx_rnce.linalg.padded import PaddedMatrix
from nx_rnce.linalg.principal import gram, leading_axes
from nx_rnce.linalg.products import multiply_add, scaled
from nx_rnce.linalg.spectral import spectral_start
from nx_rnce.runtime.threads import ThreadPool

# In units of the mean variance. Without it, faint directions would agree by chance.
_RIDGE = 3.0
_HIDDEN, _MOST_HIDDEN, _FEWEST_HIDDEN, _COLUMNS = 0.1, 20_000, 30, 32


class Agreement(NamedTuple):
    """How far nearby nodes share their features, in the direction where they do most. 0 is as by chance."""

    one_step: float | None  # None if no two nodes with features are neighbours
    two_steps: float
    directions: np.ndarray  # as columns
    shares: np.ndarray  # how much of each is shared, from 0, to 1 for the most


def agreement(matrix: sp.csr_array, features: Encoded, pool: ThreadPool) -> Agreement:
    """The maximum autocorrelation factors of the features, over a symmetric matrix without loops."""
    own, present = features.table, features.present.astype(np.float32)
    inverse = 1 / divisors(matrix.sum(axis=1))
    walk, near, far = scaled(matrix, inverse), PaddedMatrix(*own.values.shape), PaddedMatrix(*own.values.shape)
    # A walk that is back after two steps says nothing.
    returns = sp.csr_array((walk.data * matrix.data, walk.indices, walk.indptr), shape=walk.shape) @ inverse
    multiply_add(walk, own, near, pool, (1.0, 0.0, 0.0))
    np.multiply(own.values, returns[:, None], out=far.values)
    multiply_add(walk, near, far, pool, (1.0, 0.0, -1.0))
    reach = walk @ present.astype(float)
    masses = present @ reach, present @ (walk @ reach - returns)

    variances, axes = leading_axes(gram(own.values, own.values, pool) / present.sum(), own.values.shape[1])
    whitening = axes / np.sqrt(variances + _RIDGE * variances.mean())
    strengths, shared = [], np.zeros_like(axes)
    for around, mass in zip((near, far), masses, strict=True):
        correlations = whitening.T @ gram(own.values, around.values, pool) @ whitening / max(mass, 1)
        correlations = (correlations + correlations.T) / 2
        lowest, highest = np.linalg.eigvalsh(correlations)[[0, -1]]
        # Chance spreads the correlations equally far to both sides.
        strengths.append(max(float(highest - max(-lowest, 0.5 / np.sqrt(max(mass, 1)))), 0.0))
        shared += strengths[-1] * correlations
    shares, rotation = leading_axes(shared, len(shared))
    return Agreement(strengths[0] if masses[0] else None, strengths[1], whitening @ rotation, shares / (shares[0] or 1))


def edge_predictability(matrix: sp.csr_array, pool: ThreadPool, generator: np.random.Generator) -> float | None:
    """How well the other edges predict hidden ones, beyond what degrees do, as 2 AUC - 1. None if they are too few."""
    edges = sp.triu(matrix, 1, format="coo")
    hidden = generator.random(edges.nnz, np.float32) < min(_HIDDEN, _MOST_HIDDEN / edges.nnz)
    tails, heads = edges.row[hidden], edges.col[hidden]
    edges.data[hidden] = 0
    kept = sp.csr_array(edges + edges.T)
    placed = (np.diff(kept.indptr)[tails] > 0) & (np.diff(kept.indptr)[heads] > 0)
    if placed.sum() < _FEWEST_HIDDEN:
        return None
    vectors = spectral_start(kept, _COLUMNS, pool, generator).values
    tails, heads = vectors[tails[placed]], vectors[heads[placed]]
    true, false = (np.einsum("ij,ij->i", tails, own) for own in (heads, generator.permutation(heads)))
    return max(float(2 * np.searchsorted(np.sort(false), true).mean() / len(false) - 1), 0.0)
