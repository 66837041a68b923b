"""SciPy and NumPy adjacency matrices to CSR."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.options.declarations import DEFAULT_WEIGHT


def from_matrix(given: Any, weight: Hashable, nodes: Sequence[Hashable] | None = None) -> CSRGraph:
    """Entry (i, j) is the weight of the edge from i to j. An asymmetric matrix is a directed graph."""
    if given.ndim != 2 or given.shape[0] != given.shape[1]:
        raise ValueError(
            f"An adjacency matrix must be square, not of shape {given.shape}. "
            "If this lists edges, make a graph of it first."
        )
    nodes = range(given.shape[0]) if nodes is None else nodes
    matrix = checked_matrix(given, weight, nodes, nodes)
    return build.from_adjacency(nodes, matrix, directed=not build.is_symmetric(matrix))


def checked_matrix(given: Any, weight: Hashable, rows: Sequence[Hashable], columns: Sequence[Hashable]) -> sp.csr_array:
    """A copy with checked weights, in sorted rows without zeros. A cell that is masked or None is no edge."""
    if weight not in (None, DEFAULT_WEIGHT):
        build.refuse_weight_name(weight, [])
    build.check_size(max(given.shape), given.nnz if sp.issparse(given) else 0)
    if np.ma.isMaskedArray(given):
        given = given.filled(0)

    def edge(row: int, column: int) -> tuple[Hashable, Hashable]:
        return rows[row], columns[column]

    if given.dtype.kind not in "biuf":
        cells = (given.toarray() if sp.issparse(given) else np.asarray(given)).ravel().tolist()
        cells = [0 if cell is None else cell for cell in cells]
        given = build.numeric_weights(cells, lambda at: edge(*divmod(at, len(columns)))).reshape(given.shape)
    # Floats before anything is summed: repeated entries of a small integer type would wrap around.
    kind = np.float32 if given.dtype in (np.float32, np.bool_) else np.float64
    if sp.issparse(given) and given.format == "coo":
        given = sp.coo_array((given.data.astype(kind), given.coords), shape=given.shape)
        if weight is not None:
            build.check_weights(given.data, lambda at: edge(given.row[at], given.col[at]))
    elif given.dtype == np.float16:  # SciPy has no such matrices
        given = given.astype(kind)
    matrix = sp.csr_array(given, dtype=kind, copy=sp.issparse(given))
    if weight is None:
        matrix.data = (matrix.data != 0).astype(np.float32)
    build.check_weights(
        matrix.data, lambda at: edge(int(np.searchsorted(matrix.indptr, at, "right")) - 1, matrix.indices[at])
    )
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix
