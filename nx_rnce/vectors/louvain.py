"""The Louvain method (Blondel et al. 2008), with the queue of the Leiden method (Traag et al. 2019)."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from nx_rnce._core.runtime.jit import compiled

# A move must gain more than rounding could, as a share of the node's strength, or nodes might swap for ever.
_LEAST_GAIN = 1e-9


def louvain(matrix: sp.csr_array, resolution: float, generator: np.random.Generator) -> np.ndarray:
    """A community's number for each row of a symmetric matrix of positive weights. Each community is connected."""
    community, level = np.arange(matrix.shape[0]), matrix.astype(np.float64)
    while level.nnz:
        strengths, size = level.sum(axis=1), level.shape[0]
        indptr, indices = level.indptr.astype(np.int64), level.indices.astype(np.int32, copy=False)
        moved = _move_nodes(
            indptr, indices, level.data, strengths, resolution / strengths.sum(), generator.permutation(size)
        )
        # A node that moves on can leave its community in pieces.
        inner = sp.csr_array((np.repeat(moved, np.diff(indptr)) == moved[indices], indices.copy(), indptr), level.shape)
        inner.eliminate_zeros()
        count, moved = connected_components(inner, connection="strong")
        if count == size:
            break
        merge = sp.csr_array((np.ones(size), moved, np.arange(size + 1)), shape=(size, count))
        community, level = moved[community], merge.T.tocsr() @ (level @ merge)
    return community


@compiled
def _move_nodes(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, strengths: np.ndarray, price: float, queue: np.ndarray
) -> np.ndarray:
    """Move each node to the neighbouring community that raises modularity most, until none would."""
    size = len(strengths)
    community, totals = np.arange(size), strengths.copy()
    is_waiting, links, met = np.ones(size, np.bool_), np.zeros(size), np.empty(size, np.int64)
    head, waiting = 0, size
    while waiting:
        node = queue[head]
        head, waiting, is_waiting[node] = (head + 1) % size, waiting - 1, False
        count = 0
        for at in range(indptr[node], indptr[node + 1]):
            if indices[at] != node:
                other = community[indices[at]]
                if links[other] == 0:
                    met[count] = other
                    count += 1
                links[other] += weights[at]
        best = own = community[node]
        totals[own] -= strengths[node]
        most = links[own] - price * strengths[node] * totals[own] + _LEAST_GAIN * strengths[node]
        for position in range(count):
            other = met[position]
            gain = links[other] - price * strengths[node] * totals[other]
            if gain > most:
                best, most = other, gain
            links[other] = 0
        totals[best] += strengths[node]
        community[node] = best
        if best != own:
            for at in range(indptr[node], indptr[node + 1]):
                neighbour = indices[at]
                if community[neighbour] != best and not is_waiting[neighbour]:
                    queue[(head + waiting) % size] = neighbour
                    waiting, is_waiting[neighbour] = waiting + 1, True
    return community
