"""Connected components, with direction ignored. Unlike SciPy's function, this does not copy the edges."""

from collections.abc import Hashable

import numpy as np

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.graph.csr import CSRGraph


def minor_components(graph: CSRGraph) -> dict[Hashable, int]:
    """Map each node outside the largest component to a positive number that identifies its component."""
    roots = component_roots(graph)
    rows = np.flatnonzero(roots != np.bincount(roots).argmax())
    return {graph.nodes[row]: root + 1 for row, root in zip(rows.tolist(), roots[rows].tolist(), strict=True)}


def component_roots(graph: CSRGraph) -> np.ndarray:
    """For each row, the lowest row in its component."""
    return _roots(graph.indptr, graph.indices)


@compiled
def _roots(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Union-find, in which the lower of two roots becomes the parent."""
    parent = np.empty(len(indptr) - 1, np.int32)
    for row in range(len(parent)):
        parent[row] = row
    for row in range(len(parent)):
        root = _find_root(parent, row)
        for edge in range(indptr[row], indptr[row + 1]):
            other_root = _find_root(parent, indices[edge])
            if other_root != root:
                parent[max(root, other_root)] = min(root, other_root)
                root = min(root, other_root)
    for row in range(len(parent)):
        parent[row] = parent[parent[row]]
    return parent


@inline
def _find_root(parent: np.ndarray, row: int) -> int:
    """The root above `row`, with path halving."""
    while parent[row] != row:
        parent[row] = parent[parent[row]]
        row = parent[row]
    return row
