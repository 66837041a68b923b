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
_MOST_NODES = 1_000_000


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
    graph, rows = embedded_graph(kv, G, options)
    if (rows == UNKNOWN).any():
        raise index_of(kv).missing_error(graph.nodes[int(rows.argmin())], "kv")
    if len(graph) > _MOST_NODES:
        raise ValueError(f"Comparing all pairs of {len(graph):,} nodes would take hours. Score a subgraph.")
    X = scored_vectors(kv.vectors[rows], normalize)
    edges = sp.triu(measures.symmetric_matrix(graph), 1, format="csr").astype(bool)
    squares, closest = np.einsum("ij,ij->i", X, X), _Closest(edges.nnz)
    for first in range(0, len(X), _TILE):
        tile = slice(first, first + _TILE)
        tile_edges = edges[tile].tocsc()
        for start in range(first, len(X), _TILE):
            columns = slice(start, start + _TILE)
            distances = -2 * X[tile] @ X[columns].T
            distances += squares[tile, None]
            distances += squares[columns]
            close = distances <= closest.cut
            close = np.triu(close, 1) if start == first else close
            closest.add(distances[close], tile_edges[:, columns].toarray()[close])
    return closest.precision()


class _Closest:
    """The `wanted` smallest distances so far. Ties with the last are only counted: there may be billions."""

    def __init__(self, wanted: int) -> None:
        self.cut = np.inf
        self._wanted, self._held = wanted, 0
        self._distances: list[np.ndarray] = []
        self._is_edge: list[np.ndarray] = []
        self._tied_pairs = self._tied_edges = 0

    def add(self, distances: np.ndarray, is_edge: np.ndarray) -> None:
        self._distances.append(distances)
        self._is_edge.append(is_edge)
        self._held += len(distances)
        if self._held > 2 * self._wanted:
            self._prune()

    def _prune(self) -> None:
        distances, is_edge = np.concatenate(self._distances), np.concatenate(self._is_edge)
        if (
            len(distances) >= self._wanted
            and (cut := np.partition(distances, self._wanted - 1)[self._wanted - 1]) < self.cut
        ):
            self.cut, self._tied_pairs, self._tied_edges = cut, 0, 0
        tied, closer = distances == self.cut, distances < self.cut
        self._tied_pairs += int(tied.sum())
        self._tied_edges += int(is_edge[tied].sum())
        self._distances, self._is_edge = [distances[closer]], [is_edge[closer]]
        self._held = int(closer.sum())

    def precision(self) -> float:
        self._prune()
        shared = (self._wanted - self._held) * self._tied_edges / self._tied_pairs
        return float((self._is_edge[0].sum() + shared) / self._wanted)
