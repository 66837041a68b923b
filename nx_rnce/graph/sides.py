"""The two sides of a bipartite graph, such as users and items."""

import dataclasses
from typing import Any

import networkx as nx
import numpy as np

from nx_rnce._core.runtime.extras import is_instance
from nx_rnce.graph import typed
from nx_rnce.graph.csr import CSRGraph, NodeTypes

UNNAMED_SIDES = "source", "target"


def with_sides_of_keys(graph: CSRGraph) -> CSRGraph:
    """Nodes like ("user", 5) and ("item", 8) have the types "user" and "item", if every edge joins one of each."""
    if graph.node_types is not None or not all(type(node) is tuple and len(node) == 2 for node in graph.nodes):
        return graph
    sides = [node[0] for node in graph.nodes]  # type: ignore[index]
    names = tuple(dict.fromkeys(sides))
    if len(names) != 2 or not all(isinstance(name, str) for name in names):
        return graph
    return _with_sides(graph, np.array([side == names[1] for side in sides]), names)


def with_declared_sides(graph: CSRGraph, G: Any) -> CSRGraph:
    """Also heed the attribute by which NetworkX or igraph marks a bipartite graph."""
    marks: list[Any] = []
    if isinstance(G, nx.Graph):
        marks = [mark for _, mark in G.nodes(data="bipartite")]
    elif is_instance(G, "igraph", "Graph") and "type" in G.vs.attributes():
        marks = G.vs["type"]
    is_bit = (isinstance(mark, int | np.integer | np.bool_) and mark in (0, 1) for mark in marks)
    if graph.node_types is not None or len(marks) != len(graph) or not all(is_bit):
        return graph
    return _with_sides(graph, np.array(marks, bool), (0, 1))


def as_users_and_items(graph: CSRGraph) -> CSRGraph:
    """An undirected graph whose first type is the users. Without types, each component's first node is a user."""
    if graph.node_types is None:
        graph = _with_sides(graph, typed.two_colouring(graph), UNNAMED_SIDES)
    if not typed.is_bipartite(graph):
        raise ValueError(
            "task='recommend' needs a bipartite graph of users and items, and this one has edges within a side. "
            "Pass bipartite=True with a table or a square matrix, or use LinkPredictor, which takes any graph."
        )
    return users_first(graph)


def users_first(graph: CSRGraph) -> CSRGraph:
    """A bipartite graph without direction. Where all edges led one way, they began at the users."""
    if not (types := graph.node_types) or not typed.is_bipartite(graph):
        return graph
    if first_side(graph) == 1:
        graph = dataclasses.replace(graph, node_types=NodeTypes(1 - types.codes, types.names[::-1]))
    return typed.undirected(graph)


def first_side(graph: CSRGraph) -> int:
    """The code of the users' type. Sides that are marked 0 and 1 stay in that order."""
    types = graph.node_types
    return int(types is not None and types.names != (0, 1) and bool(types.codes[np.diff(graph.indptr) > 0].all()))


def _with_sides(graph: CSRGraph, second: np.ndarray, names: tuple[Any, ...]) -> CSRGraph:
    if not typed.separates(graph, second):
        return graph
    return dataclasses.replace(graph, node_types=NodeTypes(second.astype(np.int32), names))
