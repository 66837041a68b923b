"""The Louvain method (Blondel et al. 2008), with the queue of the Leiden method (Traag et al. 2019)."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from nx_rnce._core.runtime.jit import compiled

# A move must gain this share of the node's strength. Otherwise rounding errors could make nodes swap for ever.
_MIN_GAIN = 1e-9


def louvain(matrix: sp.csr_array, resolution: float, generator: np.random.Generator) -> np.ndarray:
    """A community's number for each row of a symmetric matrix of positive weights. Each community is connected."""
    community = np.arange(matrix.shape[0])
    level = matrix.astype(np.float64)  # the graph whose nodes are the communities so far
    while level.nnz:
        size = level.shape[0]
        strengths = level.sum(axis=1)
        indptr = level.indptr.astype(np.int64)
        indices = level.indices.astype(np.int32, copy=False)
        null_scale = resolution / strengths.sum()
        labels = _move_nodes(indptr, indices, level.data, strengths, null_scale, generator.permutation(size))
        # A node that leaves its community can disconnect it, so split each community into its components.
        is_internal = np.repeat(labels, np.diff(indptr)) == labels[indices]
        internal_edges = sp.csr_array((is_internal, indices.copy(), indptr), level.shape)
        internal_edges.eliminate_zeros()
        count, labels = connected_components(internal_edges, connection="strong")
        if count == size:
            break
        membership = sp.csr_array((np.ones(size), labels, np.arange(size + 1)), shape=(size, count))
        community = labels[community]
        level = membership.T.tocsr() @ (level @ membership)
    return community


@compiled
def _move_nodes(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    strengths: np.ndarray,
    null_scale: float,
    queue: np.ndarray,
) -> np.ndarray:
    """Move each node to the neighbouring community that raises modularity most, until no move raises it.

    The null model expects the weight `null_scale` × the product of their strengths between two sets of nodes.
    """
    size = len(strengths)
    community = np.arange(size)
    totals = strengths.copy()  # by community
    weight_to = np.zeros(size)  # by community, from the node in hand
    candidates = np.empty(size, np.int64)
    is_queued = np.ones(size, np.bool_)
    head, queued = 0, size  # the queue is a ring buffer
    while queued:
        node = queue[head]
        head = (head + 1) % size
        queued -= 1
        is_queued[node] = False

        candidate_count = 0
        for edge in range(indptr[node], indptr[node + 1]):
            if indices[edge] != node:
                other = community[indices[edge]]
                if weight_to[other] == 0:
                    candidates[candidate_count] = other
                    candidate_count += 1
                weight_to[other] += weights[edge]

        best = current = community[node]
        totals[current] -= strengths[node]
        best_gain = weight_to[current] - null_scale * strengths[node] * totals[current] + _MIN_GAIN * strengths[node]
        for position in range(candidate_count):
            other = candidates[position]
            gain = weight_to[other] - null_scale * strengths[node] * totals[other]
            if gain > best_gain:
                best, best_gain = other, gain
            weight_to[other] = 0
        totals[best] += strengths[node]
        community[node] = best

        if best != current:
            for edge in range(indptr[node], indptr[node + 1]):
                neighbour = indices[edge]
                if community[neighbour] != best and not is_queued[neighbour]:
                    queue[(head + queued) % size] = neighbour
                    queued += 1
                    is_queued[neighbour] = True
    return community
