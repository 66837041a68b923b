"""Edges with a type each, to a graph of several relations."""

import dataclasses
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from nx_rnce.graph import build, typed
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.runtime.messages import suggestion

_MOST_RELATIONS = 200


def with_edge_types(
    graph: CSRGraph, ends: Sequence[np.ndarray], weights: np.ndarray, labels: Any, may_repeat: bool = False
) -> CSRGraph:
    """Sort the graph's edges, given again as rows, by their `labels`.

    Where edges `may_repeat`, as in a table, a relation that lists every pair both ways has one edge for each.
    """
    codes, names = pd.factorize(labels if isinstance(labels, pd.Series) else pd.Series(labels, dtype=object))
    if len(codes) and codes.min() < 0:
        edge = tuple(graph.nodes[own[codes.argmin()]] for own in ends)
        raise ValueError(f"Edge {edge!r} has no edge type. Give every edge one, or leave out edge_type.")
    if len(names) > _MOST_RELATIONS:
        raise ValueError(
            f"edge_type has {len(names):,} different values, and the limit is {_MOST_RELATIONS}. "
            "Check that it names the relations, and merge the rare ones."
        )
    relations = {}
    for code, name in enumerate(names.tolist()):
        own = (codes == code) & (weights > 0) & (ends[0] != ends[1])
        if own.any():
            rows = graph.nodes, ends[0][own], ends[1][own], weights[own], graph.directed
            relations[name] = (build.from_rows if may_repeat else build.from_edges)(*rows).to_scipy()
    return typed.with_relations(graph, relations)


def with_edge_attribute(graph: CSRGraph, G: Any, name: Hashable, weight: Any) -> CSRGraph:
    """The relations of a NetworkX or igraph graph, which is converted already."""
    if isinstance(G, nx.Graph):
        edges, row = list(G.edges(data=True)), dict(zip(graph.nodes, range(len(graph)), strict=True))
        require_attribute(name, {key for *_, data in edges for key in data})
        ends = np.array([(row[u], row[v]) for u, v, _ in edges], np.int32).T
        labels, weights = ([data.get(key) for *_, data in edges] for key in (name, weight))
    else:
        require_attribute(name, G.es.attributes())
        ends, labels = np.array(G.get_edgelist(), np.int32).T, G.es[name]
        named = G.es[weight] if isinstance(weight, str) and weight in G.es.attributes() else [1] * G.ecount()
        weights = named if weight is None or isinstance(weight, str) else list(weight)
    return with_edge_types(
        graph, list(ends), np.array([1 if each is None else each for each in weights], float), labels
    )


def require_attribute(name: Hashable, available: Iterable[Hashable]) -> None:
    if name not in (available := sorted(available, key=str)):
        others = suggestion(name, available) if available else "The edges have no attributes."
        raise ValueError(f"No edge has the attribute {name!r}, which edge_type names. {others}")


def unweighted(graph: CSRGraph) -> CSRGraph:
    if not graph.relations:
        return dataclasses.replace(graph, weights=np.ones_like(graph.weights))
    return typed.with_relations(
        graph, {name: sp.csr_array(own > 0, dtype=np.float32) for name, own in graph.relations.items()}
    )
