"""Plain statistics of a graph, by row."""

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph.csr import CSRGraph


def sources(graph: CSRGraph) -> np.ndarray:
    """The row in which each of `graph.indices` stands."""
    return np.repeat(np.arange(len(graph), dtype=np.int32), np.diff(graph.indptr))


def out_strength(graph: CSRGraph) -> np.ndarray:
    """The weight of the edges that leave each node."""
    return graph.to_scipy() @ np.ones(len(graph))


def strength(graph: CSRGraph) -> np.ndarray:
    """The weight of each node's edges, in plus out."""
    if not graph.directed:
        return 2 * out_strength(graph)
    return out_strength(graph) + graph.to_scipy().T @ np.ones(len(graph))


def sinks(graph: CSRGraph) -> np.ndarray:
    """Flag the nodes with no edge that leads to another node."""
    return np.diff(graph.indptr) == (graph.to_scipy().diagonal() != 0)


def isolated(graph: CSRGraph) -> np.ndarray:
    """Flag the nodes with no edge to or from another node."""
    alone = sinks(graph)
    if graph.directed:
        alone[graph.indices[graph.indices != sources(graph)]] = False
    return alone


def mean_degree(graph: CSRGraph) -> float:
    """The mean number of edges, in plus out, at the nodes that have any."""
    return len(graph.indices) * (2 if graph.directed else 1) / int(np.count_nonzero(~isolated(graph)))


def symmetric_matrix(graph: CSRGraph) -> sp.csr_array:
    """The adjacency matrix with direction ignored."""
    matrix = graph.to_scipy()
    return sp.csr_array(matrix + matrix.T) if graph.directed else matrix


def mean_weight(graph: CSRGraph) -> np.ndarray:
    """The mean weight of each node's edges, in plus out."""
    edges = np.diff(graph.indptr) + np.bincount(graph.indices, minlength=len(graph))
    return strength(graph) / np.maximum(edges, 1)


def reverse(graph: CSRGraph) -> CSRGraph:
    """The graph with every edge turned around."""
    mirror = graph.to_scipy().T.tocsr()
    return CSRGraph(graph.nodes, mirror.indptr, mirror.indices, mirror.data, graph.directed)


def undirected(graph: CSRGraph) -> CSRGraph:
    """The graph with direction ignored."""
    matrix = symmetric_matrix(graph)
    return CSRGraph(graph.nodes, matrix.indptr, matrix.indices, matrix.data, False) if graph.directed else graph
