"""Measures, without labels, of how informative the features and the edges are. They make `kv.info["trust"]`."""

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
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.methods.features.encoding import EncodedFeatures
from nx_rnce.validation.splitters import split_at_random

# Added to each variance before whitening, in units of the mean variance. Weak directions would agree by chance.
_WHITENING_PENALTY = 3.0
# With fewer nodes for each column than this, chance agreement is measured on shuffled features.
_MIN_NODES_PER_COLUMN = 12
_SHUFFLED_ROWS = 3000
_MAX_SHUFFLES = 5

_HIDDEN_SHARE = 0.1
_MIN_HIDDEN_EDGES = 30
_MAX_HIDDEN_EDGES = 20_000
_SPECTRAL_DIM = 32


class FeatureAgreement(NamedTuple):
    """The correlation of the features of nearby nodes beyond chance, in the direction where it is highest."""

    one_step: float | None  # None if no two nodes with features are neighbours
    two_steps: float
    directions: np.ndarray  # as columns, in descending order of correlation
    strengths: np.ndarray  # each direction's correlation as a share of the highest


def agreement(adjacency: sp.csr_array, features: EncodedFeatures, pool: ThreadPool) -> FeatureAgreement:
    """Find the features' maximum autocorrelation factors. `adjacency` is symmetric and has no loops."""
    table = features.table
    width = table.values.shape[1]
    inverse_strengths = 1 / divisors(adjacency.sum(axis=1))
    walk = scaled(adjacency, inverse_strengths)
    # Walks that return after two steps compare a node with itself, and are subtracted.
    there_and_back = sp.csr_array((walk.data * adjacency.data, walk.indices, walk.indptr), shape=walk.shape)
    return_chances = there_and_back @ inverse_strengths

    # If each node with features starts one walk, this many end at another such node, after one step and after two.
    present = features.present.astype(float)
    present_nearby = walk @ present
    walk_counts = np.array([present @ present_nearby, present @ (walk @ present_nearby - return_chances)])
    has_neighbours_with_features = walk_counts[0] > 0
    walk_counts = np.maximum(walk_counts, 1)

    variances, axes = leading_axes(gram(table.values, table.values, pool) / present.sum(), width)
    whitening = axes / np.sqrt(variances + _WHITENING_PENALTY * variances.mean())
    near = PaddedMatrix(*table.values.shape)
    far = PaddedMatrix(*table.values.shape)

    def autocorrelations(table: PaddedMatrix) -> np.ndarray:
        """Return the symmetric correlation matrices of the whitened columns, after one step and after two."""
        multiply_add(walk, table, near, pool, (1.0, 0.0, 0.0))
        np.multiply(table.values, return_chances[:, None], out=far.values)
        multiply_add(walk, near, far, pool, (1.0, 0.0, -1.0))
        sums = np.array([whitening.T @ gram(table.values, around.values, pool) @ whitening for around in (near, far)])
        return (sums + sums.transpose(0, 2, 1)) / (2 * walk_counts[:, None, None])

    correlations = autocorrelations(table)
    eigenvalues = np.linalg.eigvalsh(correlations)
    lowest, highest = eigenvalues[:, 0], eigenvalues[:, -1]
    # Chance spreads the eigenvalues about equally far to both sides of 0, so the lowest shows how far. With very few
    # columns it does not, and half a standard error is the floor.
    by_chance = np.maximum(-lowest, 0.5 / np.sqrt(walk_counts))
    combined = np.tensordot(np.maximum(highest - by_chance, 0), correlations, 1)
    strengths, rotation = leading_axes(combined, width)

    highest_when_shuffled = [np.linalg.eigvalsh(autocorrelations(shuffled))[:, -1] for shuffled in _shuffles(features)]
    if highest_when_shuffled:
        by_chance = np.maximum(by_chance, np.mean(highest_when_shuffled, axis=0))
    one_step, two_steps = np.maximum(highest - by_chance, 0).tolist()
    return FeatureAgreement(
        one_step=one_step if has_neighbours_with_features else None,
        two_steps=two_steps,
        directions=whitening @ rotation,
        strengths=strengths / (strengths[0] or 1),
    )


def _shuffles(features: EncodedFeatures) -> Iterator[PaddedMatrix]:
    """Yield the features shuffled among the nodes, if there are so many columns that some fit the graph by chance."""
    values = features.table.values
    rows = np.flatnonzero(features.present)
    if len(rows) >= _MIN_NODES_PER_COLUMN * values.shape[1]:
        return
    shuffled = PaddedMatrix(*values.shape)
    generator = np.random.default_rng(0)
    for _ in range(int(np.clip(_SHUFFLED_ROWS // len(rows), 1, _MAX_SHUFFLES))):
        shuffled.values[rows] = values[generator.permutation(rows)]
        yield shuffled


def edge_predictability(adjacency: sp.csr_array, pool: ThreadPool, generator: np.random.Generator) -> float | None:
    """Measure how well a spectral embedding of the other edges predicts hidden ones, as 2 AUC - 1.

    The negatives are the hidden edges with their heads shuffled, so degrees do not help. None if the edges are too few.
    """
    edges = sp.triu(adjacency, 1, format="coo")
    share = min(_HIDDEN_SHARE, _MAX_HIDDEN_EDGES / edges.nnz)
    left, hidden, *_ = split_at_random(EdgeTable(edges.row, edges.col, edges.data), share, generator)
    tails, heads = hidden.sources, hidden.targets
    upper_half = sp.csr_array((left.weights, (left.sources, left.targets)), shape=adjacency.shape)
    training = sp.csr_array(upper_half + upper_half.T)
    has_edges = np.diff(training.indptr) > 0
    is_testable = has_edges[tails] & has_edges[heads]
    if is_testable.sum() < _MIN_HIDDEN_EDGES:
        return None
    vectors = spectral_start(training, _SPECTRAL_DIM, pool, generator).values
    tail_vectors, head_vectors = vectors[tails[is_testable]], vectors[heads[is_testable]]
    positives = np.einsum("ij,ij->i", tail_vectors, head_vectors)
    negatives = np.einsum("ij,ij->i", tail_vectors, generator.permutation(head_vectors))
    auc = np.searchsorted(np.sort(negatives), positives).mean() / len(negatives)
    return max(float(2 * auc - 1), 0.0)


def edges_alone() -> dict[str, float | None]:
    """Return the entries of `kv.info["trust"]` for a run in which features played no part for the nodes with edges."""
    unmeasured = "agreement_one_step", "agreement_two_steps", "coherence", "edge_predictability", "coverage"
    return {"feature_share": 0.0, "smoothing": 0.0, **dict.fromkeys(unmeasured)}
