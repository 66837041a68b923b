"""What the data say, without labels, about the worth of the features and of the edges."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.principal import gram, leading_axes
from nx_rnce._core.linalg.products import multiply_add, scaled
from nx_rnce._core.linalg.spectral import spectral_start
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.methods.features.encoding import Encoded

# In units of the mean variance. Without it, faint directions would agree by chance.
_RIDGE = 3.0
_HIDDEN, _MOST_HIDDEN, _FEWEST_HIDDEN, _COLUMNS = 0.1, 20_000, 30, 32
_NODES_A_COLUMN, _SHUFFLED_ROWS, _MOST_SHUFFLES = 12, 3000, 5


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
    reach = walk @ present.astype(float)
    masses = np.maximum([present @ reach, present @ (walk @ reach - returns)], 1)
    variances, axes = leading_axes(gram(own.values, own.values, pool) / present.sum(), own.values.shape[1])
    whitening = axes / np.sqrt(variances + _RIDGE * variances.mean())

    def correlations(table: PaddedMatrix) -> np.ndarray:
        """After one step, and after two."""
        multiply_add(walk, table, near, pool, (1.0, 0.0, 0.0))
        np.multiply(table.values, returns[:, None], out=far.values)
        multiply_add(walk, near, far, pool, (1.0, 0.0, -1.0))
        sums = np.array([whitening.T @ gram(table.values, around.values, pool) @ whitening for around in (near, far)])
        return (sums + sums.transpose(0, 2, 1)) / (2 * masses[:, None, None])

    found = correlations(own)
    lowest, highest = _extremes(found)
    # Among many nodes, chance spreads the correlations equally far to both sides.
    chance = np.maximum(-lowest, 0.5 / np.sqrt(masses))
    shares, rotation = leading_axes(np.tensordot(np.maximum(highest - chance, 0), found, 1), len(axes))
    if shuffled := [_extremes(correlations(table))[1] for table in _shuffled(features)]:
        chance = np.maximum(chance, np.mean(shuffled, axis=0))
    one_step, two_steps = np.maximum(highest - chance, 0).tolist()
    return Agreement(one_step if present @ reach else None, two_steps, whitening @ rotation, shares / (shares[0] or 1))


def _extremes(matrices: np.ndarray) -> np.ndarray:
    """The lowest eigenvalue of each, and the highest."""
    return np.linalg.eigvalsh(matrices)[:, [0, -1]].T


def _shuffled(features: Encoded) -> Iterator[PaddedMatrix]:
    """The features on the wrong nodes, if the columns are so many that some would fit the graph by chance."""
    values, rows = features.table.values, np.flatnonzero(features.present)
    if len(rows) < _NODES_A_COLUMN * values.shape[1]:
        table, generator = PaddedMatrix(*values.shape), np.random.default_rng(0)
        for _ in range(int(np.clip(_SHUFFLED_ROWS // len(rows), 1, _MOST_SHUFFLES))):
            table.values[rows] = values[generator.permutation(rows)]
            yield table


def edges_alone() -> dict[str, float | None]:
    """The entries of `kv.info["trust"]` where no node with an edge owes anything to features."""
    unmeasured = "agreement_one_step", "agreement_two_steps", "coherence", "edge_predictability", "coverage"
    return {"feature_share": 0.0, "smoothing": 0.0, **dict.fromkeys(unmeasured)}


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
