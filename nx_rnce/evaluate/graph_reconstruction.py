"""Network reconstruction."""

from collections.abc import Hashable
from typing import Any, Unpack

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.options.declarations import GraphOptions, TableOptions
from nx_rnce._core.options.signatures import refuse_unknown
from nx_rnce.evaluate.scoring import scored_vectors
from nx_rnce.graph import measures
from nx_rnce.graph.index import UNKNOWN
from nx_rnce.io.embedded_graph import embedded_graph
from nx_rnce.io.later_rows import AS_BEFORE
from nx_rnce.vectors.node_vectors import NodeVectors, as_node_vectors, index_of

_TILE = 1024
_MAX_NODES = 1_000_000


def reconstruction(
    kv: NodeVectors,
    G: Any,
    *,
    normalize: bool = False,
    weight: Hashable = AS_BEFORE,
    edge_type: Hashable = None,
    time: Hashable = None,
    rating: Hashable = None,
    **table: Unpack[TableOptions],
) -> float:
    """The share of edges among the closest pairs of nodes, taking as many pairs as there are edges.

    Distance is Euclidean, direction and self-loops are ignored, and pairs that tie for the last place share
    it. Nothing is random. Time grows with the square of the nodes, and memory with the edges.

    Parameters
    ----------
    kv : NodeVectors
    G : graph or path
        Of up to a million nodes. It is read as the graph of `kv` was.
    normalize : bool
        Scale the vectors to length 1 first.
    weight : str or None
        An edge whose weight is zero does not count. By default, the attribute that `kv` was made with.
    edge_type, time, rating : str or False, optional
        The columns or edge attributes that have these roles: see :func:`~nx_rnce.to_csr`.
    **table
        A table's `source`, `target`, `directed`, `bipartite` and `dropna`.

    Returns
    -------
    float

    Examples
    --------
    >>> import networkx as nx, nx_rnce
    >>> G = nx.ring_of_cliques(6, 5)
    >>> nx_rnce.evaluate.reconstruction(nx_rnce.embed(G, task="reconstruction", seed=0), G) > 0.9
    True
    """
    refuse_unknown(reconstruction, table)
    kv = as_node_vectors(kv)
    options = GraphOptions.checked(weight=weight, edge_type=edge_type, time=time, rating=rating, **table)
    graph, vector_rows = embedded_graph(kv, G, options)
    if (vector_rows == UNKNOWN).any():
        raise index_of(kv).missing_error(graph.nodes[int(vector_rows.argmin())], "kv")
    if len(graph) > _MAX_NODES:
        raise ValueError(f"Comparing all pairs of {len(graph):,} nodes would take hours. Score a subgraph.")
    X = scored_vectors(kv.vectors[vector_rows], normalize)
    edges = sp.triu(measures.symmetric_matrix(graph), 1, format="csr").astype(bool)
    squared_lengths = np.einsum("ij,ij->i", X, X)
    closest = _ClosestPairs(edges.nnz)
    for first_row in range(0, len(X), _TILE):
        rows = slice(first_row, first_row + _TILE)
        edges_of_rows = edges[rows].tocsc()
        for first_column in range(first_row, len(X), _TILE):
            columns = slice(first_column, first_column + _TILE)
            distances = -2 * X[rows] @ X[columns].T
            distances += squared_lengths[rows, None]
            distances += squared_lengths[columns]
            is_close = distances <= closest.cut_off
            if first_column == first_row:  # each pair once
                is_close = np.triu(is_close, 1)
            closest.add(distances[is_close], edges_of_rows[:, columns].toarray()[is_close])
    return closest.precision()


class _ClosestPairs:
    """The `count` smallest distances so far. Ties at the `cut_off` are only counted, since there may be billions."""

    def __init__(self, count: int) -> None:
        self.cut_off = np.inf
        self._count = count
        self._held_count = 0
        self._distances: list[np.ndarray] = []
        self._is_edge: list[np.ndarray] = []
        self._tied_pairs = self._tied_edges = 0

    def add(self, distances: np.ndarray, is_edge: np.ndarray) -> None:
        self._distances.append(distances)
        self._is_edge.append(is_edge)
        self._held_count += len(distances)
        if self._held_count > 2 * self._count:
            self._prune()

    def _prune(self) -> None:
        """Lower the cut-off if possible, and keep only the pairs below it."""
        distances, is_edge = np.concatenate(self._distances), np.concatenate(self._is_edge)
        if len(distances) >= self._count:
            cut_off = np.partition(distances, self._count - 1)[self._count - 1]
            if cut_off < self.cut_off:
                self.cut_off = cut_off
                self._tied_pairs = self._tied_edges = 0
        is_tied, is_closer = distances == self.cut_off, distances < self.cut_off
        self._tied_pairs += int(is_tied.sum())
        self._tied_edges += int(is_edge[is_tied].sum())
        self._distances, self._is_edge = [distances[is_closer]], [is_edge[is_closer]]
        self._held_count = int(is_closer.sum())

    def precision(self) -> float:
        """The share of edges. The tied pairs share the places that are left."""
        self._prune()
        expected_tied_edges = (self._count - self._held_count) * self._tied_edges / self._tied_pairs
        return float((self._is_edge[0].sum() + expected_tied_edges) / self._count)
