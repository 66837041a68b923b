"""NetworkX and igraph graphs to CSR. igraph itself is never imported here."""

import dataclasses
from collections.abc import Collection, Hashable, Iterator, Mapping
from itertools import chain, compress
from operator import methodcaller
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, GraphOptions
from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.schema import Schema
from nx_rnce.io.edges import attribute_edges, attribute_roles
from nx_rnce.io.node_data.attributes import node_names

# So many edges' dictionaries stay in the processor's cache between two passes over them.
_DICTS_IN_CACHE = 512


def refuse_table_options(G: Any, options: GraphOptions, allowed: Collection[str] = ()) -> None:
    """Refuse options such as `source`, which mean nothing for a graph object."""
    given = [name for name in options.only_for_tables() if name not in allowed]
    if given:
        raise ValueError(f"{given[0]} is an option for edge tables, and has no effect on a {type(G).__name__}.")


def from_networkx(G: nx.Graph, options: GraphOptions) -> CSRGraph:
    """Read the adjacency dictionaries by `map` and `chain`, which is several times as fast as a loop in Python."""
    nodes = list(G)
    indptr, indices, attributes = _adjacency_arrays(G, nodes)

    def cells_of(name: Hashable) -> list[Any]:
        return [edge.get(name) for edge in attributes]

    only_weights = _weights_if_nothing_else(attributes)
    names = [DEFAULT_WEIGHT] if only_weights else sorted(set(chain.from_iterable(attributes)), key=str)
    roles = attribute_roles(names, cells_of, options)
    if roles.keys() - {"weight"}:
        sources = np.repeat(np.arange(len(nodes), dtype=np.int32), np.diff(indptr))
        is_kept = np.ones(len(sources), bool) if G.is_directed() else sources <= indices  # each edge once
        attributes = list(compress(attributes, is_kept.tolist()))
        if "weight" not in roles:  # so that no warning about weights comes a second time
            options = dataclasses.replace(options, weight=None)
        ends = sources[is_kept], indices[is_kept]
        return attribute_edges(nodes, ends, names, cells_of, options, G.is_directed()).graph()

    # With weights at most, the arrays are the matrix already, and need no edge table between.
    weights = np.ones(len(indices), np.float32)
    if roles:
        edge_at = build.edges_of_rows(nodes, indptr, indices)
        weights = build.numeric_weights(only_weights or cells_of(names[roles["weight"]]), edge_at)
        build.check_weights(weights, edge_at)
    matrix = sp.csr_array((weights, indices, indptr.astype(np.int32)), shape=(len(nodes), len(nodes)))
    # The transpose of a symmetric matrix is itself with its rows sorted, and takes linear time.
    graph = build.from_adjacency(nodes, matrix if G.is_directed() else matrix.T.tocsr(), G.is_directed())
    used = {role: names[at] for role, at in roles.items()}
    return dataclasses.replace(graph, reading=Schema(used, [name for name in names if name not in used.values()], {}))


def _adjacency_arrays(G: nx.Graph, nodes: list[Hashable]) -> tuple[np.ndarray, np.ndarray, list[Mapping[Any, Any]]]:
    """Unsorted CSR arrays with an entry for each parallel edge, and each entry's attributes if any edge has some."""
    adjacency = dict(G.adjacency())
    rows = [adjacency[node] for node in nodes]
    indptr = _offsets(rows)
    build.check_size(len(nodes), indptr[-1])

    neighbours: Iterator[Any] = chain.from_iterable(rows)
    are_row_numbers = set(map(type, nodes)) == {int} and nodes == list(range(len(nodes)))
    if not are_row_numbers:
        row_of = dict(zip(nodes, range(len(nodes)), strict=True))
        neighbours = map(row_of.__getitem__, neighbours)
    indices = np.fromiter(neighbours, np.int32, indptr[-1])
    if G.is_multigraph():  # which has one more level of dictionaries
        rows = list(_all_values(rows))
        offsets = _offsets(rows)
        indptr = offsets[indptr]
        indices = np.repeat(indices, np.diff(offsets))
    return indptr, indices, list(_all_values(rows)) if any(_all_values(rows)) else []


def _offsets(mappings: list[Mapping[Any, Any]]) -> np.ndarray:
    """Where each one's entries begin if all are put end to end, and at last their total."""
    return np.concatenate([[0], np.cumsum(np.fromiter(map(len, mappings), np.int64, len(mappings)))])


def _all_values(mappings: list[Mapping[Any, Any]]) -> Iterator[Any]:
    return chain.from_iterable(map(methodcaller("values"), mappings))


def _weights_if_nothing_else(attributes: list[Mapping[Any, Any]]) -> list[Any] | None:
    """The edges' weights, if each has one and no other attribute. That usual case then needs no further pass."""
    weights: list[Any] = []
    for start in range(0, len(attributes), _DICTS_IN_CACHE):
        chunk = attributes[start : start + _DICTS_IN_CACHE]
        if set(map(len, chunk)) != {1}:
            return None
        weights += [edge.get(DEFAULT_WEIGHT) for edge in chunk]
    return None if None in weights else weights


def from_igraph(g: Any, options: GraphOptions) -> CSRGraph:
    """`weight` names an edge attribute or, as igraph allows, lists one weight for each edge."""
    ends = np.fromiter(chain.from_iterable(g.get_edgelist()), np.int32, 2 * g.ecount()).reshape(-1, 2)
    names = g.es.attributes()
    listed_weights = None
    if options.weight is not None and not isinstance(options.weight, str):
        listed_weights = list(options.weight)  # type: ignore[call-overload]
        if len(listed_weights) != g.ecount():
            raise ValueError(f"There are {len(listed_weights):,} weights for {g.ecount():,} edges. Give one for each.")
        options = dataclasses.replace(options, weight=DEFAULT_WEIGHT)
        names = list(dict.fromkeys([DEFAULT_WEIGHT, *names]))

    def cells_of(name: str) -> list[Any]:
        return listed_weights if name == DEFAULT_WEIGHT and listed_weights is not None else g.es[name]

    edges = attribute_edges(node_names(g), (ends[:, 0], ends[:, 1]), names, cells_of, options, g.is_directed())
    if listed_weights is not None:  # a later graph needs its own list
        edges.reading.roles["weight"] = "<list>"
    return edges.graph()
