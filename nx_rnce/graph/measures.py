"""Simple statistics of a graph's nodes, and versions of a graph with its edges reversed or mirrored."""

import dataclasses

import numpy as np
import scipy.sparse as sp
from scipy.special import xlogy

from nx_rnce.graph.csr import LARGEST_COUNT, CSRGraph


def sources(graph: CSRGraph) -> np.ndarray:
    """The source row of each edge, in the order of `graph.indices`."""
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
    self_loops = graph.to_scipy().diagonal() != 0
    return np.diff(graph.indptr) - self_loops == 0


def isolated(graph: CSRGraph) -> np.ndarray:
    """Flag the nodes with no edge to or from another node."""
    alone = sinks(graph)
    if graph.directed:
        alone[graph.indices[graph.indices != sources(graph)]] = False
    return alone


def symmetric_matrix(graph: CSRGraph) -> sp.csr_array:
    """The adjacency matrix with direction ignored."""
    return _plus_transpose(graph, 1) if graph.directed else graph.to_scipy()


def _plus_transpose(graph: CSRGraph, share: float) -> sp.csr_array:
    """A + `share` × Aᵀ, with the 32-bit indices that compiled code needs. SciPy widens them from 2³⁰ edges on."""
    mirror = graph.to_scipy().T.tocsr()
    mirror.data *= np.float32(share)
    matrix = graph.to_scipy() + mirror
    if matrix.nnz > LARGEST_COUNT:
        raise ValueError(
            f"This needs every edge in both directions, which makes {matrix.nnz:,}; the limit is {LARGEST_COUNT:,}. "
            "Embed a subgraph, or use method='line2' with init='random'."
        )
    matrix.indptr, matrix.indices = (part.astype(np.int32, copy=False) for part in (matrix.indptr, matrix.indices))
    return matrix


def mean_weight(graph: CSRGraph) -> np.ndarray:
    """The mean weight of each node's edges, in plus out."""
    edges = np.diff(graph.indptr) + np.bincount(graph.indices, minlength=len(graph))
    return strength(graph) / np.maximum(edges, 1)


def reverse(graph: CSRGraph) -> CSRGraph:
    """The graph with every edge turned around."""
    mirror = graph.to_scipy().T.tocsr()
    return CSRGraph(graph.nodes, mirror.indptr, mirror.indices, mirror.data, graph.directed)


def both_ways(graph: CSRGraph, share: float) -> CSRGraph:
    """A directed graph with each edge also leading backward, at `share` of its weight."""
    if not graph.directed:
        return graph
    matrix = _plus_transpose(graph, share)
    matrix.sort_indices()
    return dataclasses.replace(graph, indptr=matrix.indptr, indices=matrix.indices, weights=matrix.data, relations=None)


def step_entropy(graph: CSRGraph) -> float:
    """The mean entropy of a walk's step, in nats: the log of the effective number of choices."""
    strengths = out_strength(graph)
    weight_terms = (graph.weights * np.log(graph.weights)).sum(dtype=np.float64)
    return float((xlogy(strengths, strengths).sum() - weight_terms) / strengths.sum())


def has_times(graph: CSRGraph) -> bool:
    return graph.log is not None and graph.log.times is not None


def dislikes(graph: CSRGraph) -> sp.csr_array:
    """Flag the disliked pairs. They are no edges, and are never offered as new links."""
    if graph.log is None or graph.log.ratings is None:
        return sp.csr_array((len(graph),) * 2, dtype=bool)
    return graph.log.take(graph.log.dislikes()).flags(len(graph), graph.directed)
