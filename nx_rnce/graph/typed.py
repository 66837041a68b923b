"""Graphs with several types of node or of edge. A graph without them has one of each."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.relations import Relations


def type_codes(graph: CSRGraph) -> np.ndarray:
    return np.zeros(len(graph), np.int32) if graph.node_types is None else graph.node_types.codes


def relations_of(graph: CSRGraph) -> Mapping[Hashable, sp.csr_array]:
    return graph.relations or {None: graph.to_scipy()}


def with_more_nodes(graph: CSRGraph, nodes: Sequence[Hashable], codes: Sequence[int] = ()) -> CSRGraph:
    """The graph, followed by nodes without edges. If it has types, `codes` gives theirs."""
    if not len(nodes):
        return graph
    size, types = len(graph) + len(nodes), graph.node_types
    if isinstance(relations := graph.relations, Relations):
        cells = relations.cells.items()
        relations = Relations({name: sp.coo_array((own.data, own.coords), shape=(size, size)) for name, own in cells})
    return dataclasses.replace(
        graph,
        nodes=[*graph.nodes, *nodes],
        indptr=np.pad(graph.indptr, (0, len(nodes)), mode="edge"),
        relations=relations,
        node_types=types and types._replace(codes=np.append(types.codes, codes).astype(np.int32)),
    )


def separates(graph: CSRGraph, second_side: np.ndarray) -> bool:
    """Whether every edge joins a flagged node and another."""
    return bool((np.repeat(second_side, np.diff(graph.indptr)) != second_side[graph.indices]).all())


def is_bipartite(graph: CSRGraph) -> bool:
    """Whether the graph has two types of node, and every edge joins one of each."""
    return graph.node_types is not None and len(graph.node_types.names) == 2 and separates(graph, type_codes(graph))


def two_colouring(graph: CSRGraph) -> np.ndarray:
    """Flag the nodes at an odd distance from the first of their component. Only `separates` says if that worked."""
    # In the double cover, an even path stays on its copy of the nodes and an odd one changes over.
    matrix = graph.to_scipy()
    cover = sp.block_array([[None, matrix], [matrix, None]], format="csr")
    own, opposite = connected_components(cover, directed=False)[1].reshape(2, -1)
    return own > opposite


def undirected(graph: CSRGraph) -> CSRGraph:
    """The graph with every edge leading both ways."""
    return build.with_edges(graph, graph.edge_table(), directed=False) if graph.directed else graph
