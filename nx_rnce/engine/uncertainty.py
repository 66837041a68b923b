"""A vector shows how little is known of its node.

Smoothing makes a leaf a near copy of its neighbour, so a hub's nearest nodes would be its leaves. Each vector therefore
gets a random part, which is long if the node's edges are little evidence. That lowers its cosine with other nodes.
The part is made of random marks of the node's neighbours, so nodes that share several neighbours share most of it.
"""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors, row_slices, unit_rows
from nx_rnce._core.linalg.principal import gram
from nx_rnce._core.linalg.products import sparse_product, without_loops
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.graph.csr import CSRGraph

# Shorter vectors have no directions to spare.
MIN_DIM = 64
# In more directions, chance likenesses are rarer, but a classifier finds more noise to fit.
_DIRECTIONS = 16
# Beside a unit vector, the random part's squared length is this / the node's evidence.
_SCALE = 0.047
_MIN_EDGE_EVIDENCE = 1 / 16
# A node's own mark has the weight this / degree². So two leaves of one hub share almost nothing.
_OWN_WEIGHT = 2.0


def edge_evidence(adjacency: sp.csr_array) -> np.ndarray:
    """For each node, how much an edge to it says about the other end. An edge to a hub says little."""
    degrees = np.maximum(np.diff(adjacency.indptr), 1).astype(np.float32)
    return np.maximum(degrees**-0.5, _MIN_EDGE_EVIDENCE)


def typical_edge_evidence(adjacency: sp.csr_array) -> float:
    """The evidence of a random node's first edge, on average. It stands in where degrees are not known."""
    first_edges = adjacency.indptr[:-1][np.diff(adjacency.indptr) > 0]
    return round(float(edge_evidence(adjacency)[adjacency.indices[first_edges]].mean()), 3)


def strengths(graph: CSRGraph, option: float, feature_share: float) -> np.ndarray:
    """For each node, the option `uncertainty`, less as far as features have placed the node."""
    by_node = np.full(len(graph), option, np.float32)
    for block in graph.features or ():
        by_node[block.rows] = option * (1 - feature_share)
    return by_node


def random_parts(adjacency: sp.csr_array, evidence: np.ndarray, strength: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """Each node's random part, from a symmetric matrix and its `edge_evidence`. `strength` multiplies the variance."""
    adjacency = without_loops(adjacency)
    neighbours = sp.csr_array((evidence[adjacency.indices], adjacency.indices, adjacency.indptr), adjacency.shape)
    totals = neighbours @ np.ones(len(evidence), np.float32)
    variances = strength * _SCALE * (totals > 0) / divisors(totals)
    # The marks are the same in every run, so that they do not change its answers.
    marks = np.random.default_rng(0).random((len(evidence), _DIRECTIONS), np.float32) - 0.5
    parts = sparse_product(neighbours, marks, pool)
    own_weights = _OWN_WEIGHT / np.maximum(np.diff(adjacency.indptr), 1) ** 2.0
    # Reversed, since a node's own mark must be unrelated to the one that it gives its neighbours.
    parts += own_weights.astype(np.float32)[:, None] * marks[:, ::-1]
    unit_rows(parts, out=parts)
    parts *= np.sqrt(variances, dtype=np.float32)[:, None]
    return parts


def add_parts(unit_vectors: np.ndarray, parts: np.ndarray, sample: np.ndarray, pool: ThreadPool) -> None:
    """Add the parts in the weakest directions of the rows `sample`, and restore length 1, in place."""
    weakest = np.linalg.eigh(gram(sample, sample, pool))[1][:, : parts.shape[1]].T.astype(np.float32)

    def add(rows: slice) -> None:
        unit_rows(unit_vectors[rows] + parts[rows] @ weakest, out=unit_vectors[rows])

    pool.for_each(add, row_slices(*unit_vectors.shape))
