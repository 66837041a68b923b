"""Graphs with several types of node or of edge. A graph without them has one of each."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.graph.relations import Relations
from nx_rnce.graph.schema import Schema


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
        widened = {name: sp.coo_array((edges.data, edges.coords), shape=(size, size)) for name, edges in cells}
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


def has_columns_as_types(graph: CSRGraph) -> bool:
    """Whether the two node types are merely called after a table's two columns of ends."""
    roles = graph.reading.roles if graph.reading else {}
    return graph.node_types is not None and set(graph.node_types.names) == {roles.get("source"), roles.get("target")}


def two_colouring(graph: CSRGraph) -> np.ndarray:
    """Flag the nodes at an odd distance from the first of their component. Only `separates` says if that worked."""
    # In the double cover, an even path stays on its copy of the nodes and an odd one changes over.
    matrix = graph.to_scipy()
    cover = sp.block_array([[None, matrix], [matrix, None]], format="csr")
    on_first_copy, on_second_copy = connected_components(cover, directed=False)[1].reshape(2, -1)
    return on_first_copy > on_second_copy


def undirected(graph: CSRGraph) -> CSRGraph:
    """The graph with every edge leading both ways."""
    return build.with_edges(graph, graph.edge_table(), directed=False) if graph.directed else graph


def with_rows(graph: CSRGraph, rows: np.ndarray) -> CSRGraph:
    """The graph on these of its nodes, in this order. The others must have no edges."""
    new_rows = np.full(len(graph), -1, np.int32)
    new_rows[rows] = np.arange(len(rows))
    nodes = [graph.nodes[row] for row in rows.tolist()]
    types = graph.node_types and graph.node_types._replace(codes=graph.node_types.codes[rows])
    built = build.from_table(nodes, graph.edge_table().renumbered(new_rows), graph.directed)
    return dataclasses.replace(
        built, node_types=types, features=renumbered_features(graph.features, new_rows), reading=graph.reading
    )


def renumbered_features(blocks: Sequence[FeatureBlock] | None, new_rows: np.ndarray) -> tuple[FeatureBlock, ...] | None:
    """With the node `i` as `new_rows[i]`, and without the nodes whose new row is -1."""
    moved = []
    for block in blocks or ():
        rows = new_rows[block.rows]
        if (is_kept := rows >= 0).any():
            values = block.values if is_kept.all() else block.values[is_kept]
            moved.append(block._replace(rows=rows[is_kept], values=values))
    return tuple(moved) or None


def schema_of(graph: CSRGraph) -> Schema:
    """How the graph was read, completed by what it now is. A graph that was built by hand has one too."""
    schema = graph.reading or Schema.empty()
    has_ratings = graph.log is not None and graph.log.ratings is not None
    return schema._replace(
        directed=graph.directed if schema.directed is None else schema.directed,
        sides=graph.node_types.names if graph.node_types and is_bipartite(graph) else (),
        neutral_rating=graph.log.neutral_rating if graph.log is not None and has_ratings else None,
    )
