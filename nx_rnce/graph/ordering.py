"""A cache-friendly order of the nodes, in which neighbours are close together.

Work that follows this order finds most rows of a large table in the cache. It comes from label propagation with a
limit on a community's size. First single nodes move between communities, and then whole communities do.
"""

import numpy as np

from nx_rnce._core.linalg.hints import prefetch_item
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.graph.csr import CSRGraph

# The tables of a smaller graph fit in the cache in any order.
_MIN_NODES = 30_000
# For each level: the maximum size of a community, and the number of passes over the edges.
_LEVELS = (256, 3), (2048, 1)
# Compiled code returns after this many edges, so that Ctrl-C is noticed.
_ENTRIES_PER_CALL = 1 << 24
_PREFETCH_DISTANCE = 24


def community_order(graph: CSRGraph) -> np.ndarray | None:
    """The rows, community by community. None for a graph that is too small to gain."""
    count = len(graph)
    if count < _MIN_NODES:
        return None
    indptr, indices = graph.indptr.view(np.uint32), graph.indices.view(np.uint32)
    order = np.arange(count, dtype=np.uint32)
    labels = np.arange(count, dtype=np.uint32)
    votes = np.zeros(count, np.uint32)
    candidates = np.empty(count + 1, np.uint32)
    for max_size, passes in _LEVELS:
        # A unit is a community of the level before, and moves as a whole.
        bounds = np.flatnonzero(np.diff(labels[order], prepend=-1, append=-1))
        sizes = np.bincount(labels, minlength=count).astype(np.uint32)
        step = max(_ENTRIES_PER_CALL * len(bounds) // (len(indices) + count), 1)
        for _ in range(passes):
            for first in range(0, len(bounds) - 1, step):
                unit_bounds = bounds[first : first + step + 1]
                _propagate(indptr, indices, order, unit_bounds, max_size, labels, sizes, votes, candidates)
        order = order[np.argsort(labels[order], kind="stable")]
    return order


@compiled
def _propagate(
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
    max_size: int,
    labels: np.ndarray,
    sizes: np.ndarray,
    votes: np.ndarray,
    candidates: np.ndarray,
) -> None:
    """Move each unit to the community that most of its outer edges lead to, among those with room for it."""
    last = len(indices) - 1
    for unit in range(len(bounds) - 1):
        start, stop = bounds[unit], bounds[unit + 1]
        current = labels[order[start]]
        candidate_count = 0
        sizes[current] -= stop - start
        for position in range(start, stop):
            for edge in range(np.int64(indptr[order[position]]), np.int64(indptr[order[position] + 1])):
                prefetch_item(labels, indices[min(edge + _PREFETCH_DISTANCE, last)])
                label = labels[indices[edge]]
                candidates[candidate_count] = label
                candidate_count += votes[label] == 0
                votes[label] += 1
        best, best_score = current, np.int64(0)
        for number in range(candidate_count):
            label = candidates[number]
            # A tie goes to the larger community, which helps the first ones to grow.
            score = np.int64(votes[label]) * max_size + np.int64(sizes[label])
            if score > best_score and 0 < sizes[label] <= max_size - (stop - start):
                best, best_score = label, score
            votes[label] = 0
        sizes[best] += stop - start
        for position in range(start, stop):
            labels[order[position]] = best
