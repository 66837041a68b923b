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


def cells_of(graph: CSRGraph) -> Mapping[Hashable, sp.coo_array]:
    """As `relations_of`, in a form whose memory does not grow with the nodes."""
    relations = relations_of(graph)
    return (relations if isinstance(relations, Relations) else Relations(relations)).cells


def with_more_nodes(graph: CSRGraph, nodes: Sequence[Hashable], codes: Sequence[int] = ()) -> CSRGraph:
    """The graph, followed by nodes without edges. If it has types, `codes` gives theirs."""
    if not len(nodes):
        return graph
    size, types = len(graph) + len(nodes), graph.node_types
    if isinstance(relations := graph.relations, Relations):
        cells = relations.cells.items()
        widened = {name: sp.coo_array((own.data, own.coords), shape=(size, size)) for name, own in cells}
        relations = Relations(widened, relations.units)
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


def with_rows(graph: CSRGraph, rows: np.ndarray) -> CSRGraph:
    """The same edges between some of its nodes, in another order."""
    places, table, types = np.full(len(graph), -1, np.int32), graph.edge_table(), graph.node_types
    places[rows] = np.arange(len(rows))
    blocks = [(block, places[block.rows] >= 0) for block in graph.features or ()]
    features = [
        own._replace(rows=places[own.rows[kept]], values=own.values if kept.all() else own.values[kept])
        for own, kept in blocks
        if kept.any()
    ]
    moved = dataclasses.replace(
        graph,
        nodes=[graph.nodes[row] for row in rows.tolist()],
        node_types=types and types._replace(codes=types.codes[rows]),
        features=tuple(features) or None,
    )
    return build.with_edges(moved, table.replace(sources=places[table.sources], targets=places[table.targets]))
