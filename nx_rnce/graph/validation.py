"""Checks of a user's CSRGraph. It may be hand-built, unpickled or edited, and compiled code checks no bounds."""

import dataclasses
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.jit import compiled
from nx_rnce.graph import build, measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.relations import Relations

_ROUNDING = 1e-4


def validated(G: Any, weight: Hashable = "weight") -> Any:
    """Refuse a CSRGraph that is no graph, and put any other into the form that `to_csr` gives. Other inputs pass.

    A graph that has that form already costs a few passes over its arrays, and none is copied.
    """
    if not isinstance(G, CSRGraph):
        return G
    nodes = G.nodes.tolist() if hasattr(G.nodes, "tolist") else G.nodes
    # Building it anew checks the bounds, and forgets what was cached.
    graph = dataclasses.replace(G, nodes=nodes if isinstance(nodes, Sequence) else list(nodes))
    if weight is None:
        graph = dataclasses.replace(graph, weights=np.ones_like(graph.weights), weight_unit=1.0)
    if not isinstance(graph.nodes, range) and len(set(graph.nodes)) < len(graph):
        raise ValueError(
            f"The CSRGraph lists the node {Counter(graph.nodes).most_common(1)[0][0]!r} twice. Rename one."
        )
    build.check_weights(graph.weights, build.edges_of_rows(graph.nodes, graph.indptr, graph.indices))
    if not _is_tidy(graph):
        tidy = build.from_adjacency(graph.nodes, graph.to_scipy().astype(np.float64), graph.directed)
        graph = dataclasses.replace(graph, indptr=tidy.indptr, indices=tidy.indices, weights=tidy.weights)
    if not graph.directed and (at := _first_unmirrored(graph.indptr, graph.indices, graph.weights)) >= 0:
        u, v = build.edges_of_rows(graph.nodes, graph.indptr, graph.indices)(at)
        raise ValueError(
            f"The CSRGraph is undirected, but its edge {(u, v)!r} has no {(v, u)!r} of equal weight. "
            "List each edge in both rows, or pass directed=True."
        )
    _check_attachments(graph)
    return graph


def _check_attachments(graph: CSRGraph) -> None:
    size, types = len(graph), graph.node_types
    if types and (types.codes.shape != (size,) or not 0 <= types.codes.min() <= types.codes.max() < len(types.names)):
        raise ValueError("The CSRGraph's node_types do not give each node a type. Pass node_type to to_csr instead.")
    relations = graph.relations.cells if isinstance(graph.relations, Relations) else {}
    for name, edges in relations.items():
        if edges.shape != (size, size) or not (_are_below(edges.row, size) and _are_below(edges.col, size)):
            raise ValueError(f"The CSRGraph's relation {name!r} does not fit it. Pass edge_type to to_csr instead.")
    if graph.log is not None:
        check_table(graph.log, size)
    for _, _, rows, values in graph.features or ():
        if len(rows) != values.shape[0] or values.dtype.char not in "fd" or not 0 <= rows.min() <= rows.max() < size:
            raise ValueError("The CSRGraph's features do not fit its nodes. Pass features to to_csr instead.")
        if sp.issparse(values):
            values.check_format()


def check_table(table: EdgeTable, size: int) -> None:
    """Refuse a table that is not one of a graph of `size` nodes."""
    fits = all(column.shape == (len(table),) for column in table.columns().values())
    fits = fits and _are_below(table.sources, size) and _are_below(table.targets, size)
    fits = fits and (table.relations is None or _are_below(table.relations, len(table.relation_names)))
    fits = fits and (table.times is None or bool(np.isfinite(table.times).all()))
    if not (fits and np.isfinite(table.weights).all() and (table.weights > 0).all()):
        raise ValueError("The graph's table of edges does not fit its nodes. Let to_csr build it.")


def _are_below(numbers: np.ndarray, limit: int) -> bool:
    return numbers.dtype.kind in "iu" and (len(numbers) == 0 or 0 <= numbers.min() <= numbers.max() < limit)


def _is_tidy(graph: CSRGraph) -> bool:
    """Whether the rows rise, the weights are positive with mean 1, and an edge joins two nodes."""
    weights = graph.weights
    if len(weights) == 0 or weights.min() == 0 or abs(weights.mean(dtype=np.float64) - 1) > _ROUNDING:
        return False
    only_loops = len(weights) <= len(graph) and measures.sinks(graph).all()
    return graph.to_scipy().has_canonical_format and not only_loops


@compiled
def _first_unmirrored(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray) -> int:
    """The position of an edge that has no mirror image, or -1. Unlike a transpose, this copies no edges."""
    # The rows rise, so each row's edges to earlier rows are met in their order.
    next_unchecked = indptr[:-1].copy()
    for row in range(len(next_unchecked)):
        for at in range(next_unchecked[row], indptr[row + 1]):
            other = indices[at]
            mirror = next_unchecked[other]
            if other < row or mirror == indptr[other + 1] or indices[mirror] > row:
                return at
            if indices[mirror] < row:
                return mirror
            if abs(weights[mirror] - weights[at]) > _ROUNDING * weights[at]:
                return at
            next_unchecked[other] += 1
    return -1
