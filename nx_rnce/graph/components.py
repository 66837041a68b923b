"""Connected components, with direction ignored. Unlike SciPy's search, this one copies no edges."""

from collections.abc import Hashable

import numpy as np

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.graph.csr import CSRGraph


def minor_components(graph: CSRGraph) -> dict[Hashable, int]:
    """For each node outside the largest component, a number above 0 that stands for its own."""
    roots = component_roots(graph)
    rows = np.flatnonzero(roots != np.bincount(roots).argmax())
    return {graph.nodes[row]: root + 1 for row, root in zip(rows.tolist(), roots[rows].tolist(), strict=True)}


def component_roots(graph: CSRGraph) -> np.ndarray:
    """The first row of each row's component."""
    return _roots(graph.indptr, graph.indices)


@compiled
def _roots(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """By union-find."""
    parent = np.empty(len(indptr) - 1, np.int32)
    for row in range(len(parent)):
        parent[row] = row
    for row in range(len(parent)):
        own = _find(parent, row)
        for at in range(indptr[row], indptr[row + 1]):
            other = _find(parent, indices[at])
            if other != own:
                parent[max(own, other)] = min(own, other)
                own = min(own, other)
    for row in range(len(parent)):
        parent[row] = parent[parent[row]]
    return parent


@inline
def _find(parent: np.ndarray, row: int) -> int:
    while parent[row] != row:
        parent[row] = parent[parent[row]]
        row = parent[row]
    return row
