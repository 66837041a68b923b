"""A node's place in the graph, in terms that carry over from one region to another."""

import numpy as np

from nx_rnce._core.runtime.jit import compiled
from nx_rnce.graph.typed import type_codes
from nx_rnce.labels.context import Context

_MOST_WEDGES, _NODES_A_TASK, _MOST_TYPES = 256, 2048, 8


def place_columns(context: Context) -> np.ndarray:
    """Degrees and clustering, those of the neighbours, and the mix of relations and of types around each node."""
    adjacency, walk, ones = context.adjacency, context.walk, np.ones(len(context.graph), np.float32)
    degree, clustered = np.log1p(np.diff(adjacency.indptr), dtype=np.float32), clustering(context)
    around = walk @ degree
    deviation = np.sqrt(np.maximum(walk @ degree**2 - around**2, 0))
    likeness = np.einsum("ij,ij->i", context.vectors, context.product(walk, context.vectors))
    columns = [degree, clustered, around, walk @ around, deviation, walk @ clustered, np.log1p(walk.T @ ones), likeness]
    if context.graph.weighted:
        columns += [np.log1p(context.strengths), context.strengths / np.maximum(np.diff(adjacency.indptr), 1)]
    strengths = [matrix @ ones for matrix, _ in context.channels]
    for own in strengths:
        columns += [np.log1p(own), own / (sum(strengths) + 1e-9)]
    if context.graph.node_types:
        codes = type_codes(context.graph)
        for code in np.argsort(-np.bincount(codes), kind="stable")[:_MOST_TYPES]:
            columns += [codes == code, walk @ (ones * (codes == code))]
    return np.column_stack(columns).astype(np.float32)


def clustering(context: Context) -> np.ndarray:
    """The share of the pairs of each node's neighbours that are joined. For a hub it is that of a sample."""
    adjacency, shares = context.adjacency, np.zeros(len(context.graph), np.float32)
    indptr, indices = (part.astype(np.int32, copy=False) for part in (adjacency.indptr, adjacency.indices))
    draws = context.stream.child("wedges").generator().random(_MOST_WEDGES)

    def task(start: int, stop: int) -> None:
        _closed_wedges(indptr, indices, draws, start, stop, shares)

    context.pool.for_slices(task, len(shares), _NODES_A_TASK)
    return shares


@compiled
def _closed_wedges(
    indptr: np.ndarray, indices: np.ndarray, draws: np.ndarray, start: int, stop: int, shares: np.ndarray
) -> None:
    for node in range(start, stop):
        first, degree = indptr[node], int(indptr[node + 1] - indptr[node])
        wedges = degree * (degree - 1) // 2
        tried, closed = min(wedges, len(draws)), 0
        for at in range(tried):
            # One from each of `tried` equal ranges. Wedge w joins two neighbours that lie w // degree + 1 apart.
            wedge = at if tried == wedges else min(int((at + draws[at]) * wedges / tried), wedges - 1)
            one, other = indices[first + wedge % degree], indices[first + (wedge + wedge // degree + 1) % degree]
            low, high = indptr[one], indptr[one + 1]
            while low < high:
                middle = low + (high - low) // 2
                if indices[middle] < other:
                    low = middle + 1
                else:
                    high = middle
            closed += low < indptr[one + 1] and indices[low] == other
        shares[node] = closed / max(tried, 1)
