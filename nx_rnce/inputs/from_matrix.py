"""SciPy and NumPy adjacency matrices to CSR."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.options.declarations import DEFAULT_WEIGHT

# A similarity matrix computed in floating point is often symmetric only up to rounding.
_ROUNDING = 1e-6
_CHUNK = 1 << 20


def from_matrix(given: Any, weight: Hashable, nodes: Sequence[Hashable] | None = None) -> CSRGraph:
    """Entry (i, j) is the weight of the edge from i to j. An asymmetric matrix is a directed graph."""
    if given.ndim != 2 or given.shape[0] != given.shape[1]:
        raise ValueError(
            f"An adjacency matrix must be square, not of shape {given.shape}. "
            "If this lists edges, make a graph of it first."
        )
    if weight not in (None, DEFAULT_WEIGHT):
        build.refuse_weight_name(weight, [])
    nodes = range(given.shape[0]) if nodes is None else nodes
    build.check_size(len(nodes), given.nnz if sp.issparse(given) else 0)
    if given.dtype.kind not in "biuf":
        cells = (given.toarray() if sp.issparse(given) else np.asarray(given)).ravel().tolist()
        cells = [0 if cell is None else cell for cell in cells]
        given = build.numeric_weights(cells, lambda at: divmod(at, len(nodes))).reshape(given.shape)
    # Floats before anything is summed: repeated entries of a small integer type would wrap around.
    kind = np.float32 if given.dtype in (np.float32, np.bool_) else np.float64
    if sp.issparse(given) and given.format == "coo":
        given = sp.coo_array((given.data.astype(kind), given.coords), shape=given.shape)
        if weight is not None:
            build.check_weights(given.data, lambda at: (nodes[given.row[at]], nodes[given.col[at]]))
    elif given.dtype == np.float16:  # SciPy has no such matrices
        given = given.astype(kind)
    matrix = sp.csr_array(given, dtype=kind, copy=sp.issparse(given))
    if weight is None:
        matrix.data = (matrix.data != 0).astype(np.float32)
    build.check_weights(matrix.data, build.edges_of_rows(nodes, matrix.indptr, matrix.indices))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return build.from_adjacency(nodes, matrix, directed=not is_symmetric(matrix))


def is_symmetric(matrix: sp.csr_array) -> bool:
    """Whether a matrix with sorted rows equals its transpose, up to rounding."""
    # Equal sums of row and column numbers: this spares most other matrices the transposing.
    if np.diff(matrix.indptr) @ np.arange(matrix.shape[0]) != matrix.indices.sum(dtype=np.int64):
        return False
    mirror = matrix.T.tocsr()
    if not np.array_equal(matrix.indices, mirror.indices):
        return False
    chunks = (slice(start, start + _CHUNK) for start in range(0, matrix.nnz, _CHUNK))
    return all(np.allclose(matrix.data[chunk], mirror.data[chunk], _ROUNDING, 0) for chunk in chunks)
