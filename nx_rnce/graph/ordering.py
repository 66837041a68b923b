"""An order of the nodes in which neighbours stand close together.

Work that follows it finds most rows of a large table in the cache. It comes from label propagation with a limit on a
community's size: first nodes join their neighbours, and then whole communities do.
"""

import numpy as np

from nx_rnce._core.linalg.hints import prefetch_item
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.graph.csr import CSRGraph

# The tables of a smaller graph fit the cache as they are.
FEWEST_NODES = 30_000
# For each level: the most nodes in a community, and the passes over the edges.
_LEVELS = (256, 3), (2048, 1)
_ENTRIES_A_CALL, _ENTRIES_AHEAD = 1 << 24, 24


def community_order(graph: CSRGraph) -> np.ndarray | None:
    """The rows, community by community. None for a graph that is too small to gain."""
    count = len(graph)
    if count < FEWEST_NODES:
        return None
    indptr, indices = graph.indptr.view(np.uint32), graph.indices.view(np.uint32)
    order, labels = np.arange(count, dtype=np.uint32), np.arange(count, dtype=np.uint32)
    votes, rivals = np.zeros(count, np.uint32), np.empty(count + 1, np.uint32)
    for largest, passes in _LEVELS:
        # A unit is a community of the level before, and moves as a whole.
        bounds = np.flatnonzero(np.diff(labels[order], prepend=-1, append=-1))
        sizes = np.bincount(labels, minlength=count).astype(np.uint32)
        step = max(_ENTRIES_A_CALL * len(bounds) // (len(indices) + count), 1)
        for _ in range(passes):
            for first in range(0, len(bounds) - 1, step):  # in pieces, so that Ctrl-C gets its turn
                _propagate(
                    indptr, indices, order, bounds[first : first + step + 1], largest, labels, sizes, votes, rivals
                )
        order = order[np.argsort(labels[order], kind="stable")]
    return order


@compiled
def _propagate(
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
    largest: int,
    labels: np.ndarray,
    sizes: np.ndarray,
    votes: np.ndarray,
    rivals: np.ndarray,
) -> None:
    """Move each unit to the community that most of its outer edges lead to, among those with room for it."""
    last = len(indices) - 1
    for unit in range(len(bounds) - 1):
        start, stop = bounds[unit], bounds[unit + 1]
        own, met = labels[order[start]], 0
        sizes[own] -= stop - start
        for at in range(start, stop):
            for e in range(np.int64(indptr[order[at]]), np.int64(indptr[order[at] + 1])):
                prefetch_item(labels, indices[min(e + _ENTRIES_AHEAD, last)])
                label = labels[indices[e]]
                rivals[met] = label
                met += votes[label] == 0
                votes[label] += 1
        best, most = own, np.int64(0)
        for at in range(met):
            label = rivals[at]
            # A tie goes to the larger community, so that some grow at all.
            worth = np.int64(votes[label]) * largest + np.int64(sizes[label])
            if worth > most and 0 < sizes[label] <= largest - (stop - start):
                best, most = label, worth
            votes[label] = 0
        sizes[best] += stop - start
        for at in range(start, stop):
            labels[order[at]] = best
