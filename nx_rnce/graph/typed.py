"""Graphs with several types of node or of edge. A graph without them has one of each."""

import dataclasses
from collections.abc import Hashable, Sequence

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph


def type_codes(graph: CSRGraph) -> np.ndarray:
    return np.zeros(len(graph), np.int32) if graph.node_types is None else graph.node_types.codes


def relations_of(graph: CSRGraph) -> dict[Hashable, sp.csr_array]:
    return graph.relations or {None: graph.to_scipy()}


def with_relations(graph: CSRGraph, relations: dict[Hashable, sp.csr_array]) -> CSRGraph:
    """The same nodes with other edges. A graph without edge types has the one relation None."""
    merged = build.from_adjacency(graph.nodes, _balanced_sum(list(relations.values())), graph.directed)
    named = None if list(relations) == [None] else relations
    return dataclasses.replace(
        graph, indptr=merged.indptr, indices=merged.indices, weights=merged.weights, relations=named
    )


def _balanced_sum(matrices: list[sp.csr_array]) -> sp.csr_array:
    """A relation's share of the weight follows the number of nodes that it joins, however many edges it has."""
    if len(matrices) == 1:
        return matrices[0].copy()
    joined = (np.count_nonzero(edges.sum(axis=0) + edges.sum(axis=1)) for edges in matrices)
    first, *rest = (
        edges * np.float32(nodes / (edges.sum() or 1)) for edges, nodes in zip(matrices, joined, strict=True)
    )
    return sum(rest, first)


def with_more_nodes(graph: CSRGraph, nodes: Sequence[Hashable]) -> CSRGraph:
    """The graph, followed by nodes without edges."""
    if not len(nodes):
        return graph
    size, types = len(graph) + len(nodes), graph.node_types

    def longer(indptr: np.ndarray) -> np.ndarray:
        return np.pad(indptr, (0, len(nodes)), mode="edge")

    relations = graph.relations and {
        name: sp.csr_array((edges.data, edges.indices, longer(edges.indptr)), shape=(size, size))
        for name, edges in graph.relations.items()
    }
    if types:
        own = [node[0] if isinstance(node, tuple) and node else None for node in nodes]
        if strange := [node for node, name in zip(nodes, own, strict=True) if name not in types.names]:
            raise ValueError(f"{strange[0]!r} is no node of the graph, and has no type. Give it one by node_type.")
        types = types._replace(codes=np.append(types.codes, list(map(types.names.index, own))).astype(np.int32))
    return dataclasses.replace(
        graph, nodes=[*graph.nodes, *nodes], indptr=longer(graph.indptr), relations=relations, node_types=types
    )


def rows_in(whole: CSRGraph, part: CSRGraph) -> np.ndarray:
    """Where each node of `part` stands in `whole`."""
    row_of = dict(zip(whole.nodes, range(len(whole)), strict=True))
    return np.array([row_of[node] for node in part.nodes], np.int64)


def with_node_data_of(part: CSRGraph, whole: CSRGraph) -> CSRGraph:
    """A graph on some of the nodes of `whole`, with the types and features that they have there."""
    rows, places = rows_in(whole, part), np.full(len(whole), -1)
    places[rows] = np.arange(len(part))
    kept = ((block, np.flatnonzero(places[block.rows] >= 0)) for block in whole.features or ())
    blocks = tuple(
        block._replace(rows=places[block.rows[own]], values=block.values[own]) for block, own in kept if len(own)
    )
    types = whole.node_types and whole.node_types._replace(codes=whole.node_types.codes[rows])
    return dataclasses.replace(part, features=blocks or None, node_types=types)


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
    if not graph.directed:
        return graph
    mirrored = {name: build.mirrored(edges) for name, edges in relations_of(graph).items()}
    return with_relations(dataclasses.replace(graph, directed=False), mirrored)
