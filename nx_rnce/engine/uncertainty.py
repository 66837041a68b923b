"""A vector shows how little is known of its node.

Smoothing makes a leaf a near copy of its neighbour, so a hub's nearest nodes would be its leaves. Each vector therefore
gets a random part, which is long if the node's edges are little evidence. That lowers its cosine with other nodes.
The part is made of random marks of the node's neighbours, so nodes that share several neighbours share most of it.
"""

from typing import Any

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


def strengths(graph: CSRGraph, option: float, trust: dict[str, Any]) -> np.ndarray:
    """For each node, the option `uncertainty`, less as far as features have placed the node."""
    by_node = np.full(len(graph), option, np.float32)
    for block in graph.features or ():
        by_node[block.rows] = option * (1 - trust["feature_share"])
    return by_node


def random_parts(adjacency: sp.csr_array, degrees: np.ndarray, strength: np.ndarray, pool: ThreadPool) -> np.ndarray:
    """Each node's random part, from a symmetric matrix. `strength` multiplies its variance.

    The `degrees` may count further edges than the matrix has.
    """
    degrees = np.maximum(degrees, 1).astype(np.float32)
    # How much an edge to each node says about its other end: an edge to a hub says little.
    evidence = np.maximum(degrees**-0.5, _MIN_EDGE_EVIDENCE)
    adjacency = without_loops(adjacency)
    neighbours = sp.csr_array((evidence[adjacency.indices], adjacency.indices, adjacency.indptr), adjacency.shape)
    totals = neighbours @ np.ones(len(evidence), np.float32)
    variances = strength * _SCALE * (totals > 0) / divisors(totals)
    # The marks are the same in every run, so that they do not change its answers.
    marks = np.random.default_rng(0).random((len(evidence), _DIRECTIONS), np.float32) - 0.5
    parts = sparse_product(neighbours, marks, pool)
    # Reversed, since a node's own mark must be unrelated to the one that it gives its neighbours.
    parts += (_OWN_WEIGHT / degrees**2)[:, None] * marks[:, ::-1]
    unit_rows(parts, out=parts)
    parts *= np.sqrt(variances, dtype=np.float32)[:, None]
    return parts


def add_parts(unit_vectors: np.ndarray, parts: np.ndarray, sample: np.ndarray, pool: ThreadPool) -> None:
    """Add the parts in the weakest directions of the rows `sample`, and restore length 1, in place."""
    weakest = np.linalg.eigh(gram(sample, sample, pool))[1][:, : parts.shape[1]].T.astype(np.float32)

    def add(rows: slice) -> None:
        unit_rows(unit_vectors[rows] + parts[rows] @ weakest, out=unit_vectors[rows])

    pool.for_each(add, row_slices(*unit_vectors.shape))
