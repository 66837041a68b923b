"""NetworkX and igraph graphs to CSR. igraph itself is never imported here."""

import dataclasses
from collections.abc import Hashable, Iterator, Mapping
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

_AT_ONCE = 512


def from_networkx(G: nx.Graph, options: GraphOptions) -> CSRGraph:
    """Read the adjacency dictionaries in flat passes that stay out of the interpreter's loop."""
    nodes, adjacency = list(G), dict(G.adjacency())
    rows = [adjacency[node] for node in nodes]
    indptr = np.concatenate([[0], np.cumsum(np.fromiter(map(len, rows), np.int64, len(rows)))])
    build.check_size(len(nodes), indptr[-1])

    neighbours: Iterator[Any] = chain.from_iterable(rows)
    if set(map(type, nodes)) != {int} or nodes != list(range(len(nodes))):
        neighbours = map(dict(zip(nodes, range(len(nodes)), strict=True)).__getitem__, neighbours)
    indices = np.fromiter(neighbours, np.int32, indptr[-1])
    if G.is_multigraph():
        rows = list(_values(rows))
        parallel = np.fromiter(map(len, rows), np.int64, len(rows))
        indptr, indices = np.concatenate([[0], np.cumsum(parallel)])[indptr], np.repeat(indices, parallel)

    # Most edges of most graphs have no attributes.
    attributes = list(_values(rows)) if any(_values(rows)) else []

    def cells_of(name: Hashable) -> list[Any]:
        return [data.get(name) for data in attributes]

    given, sizes = _weights_and_sizes(attributes)
    only_weights = sizes == {1} and None not in given
    names = [DEFAULT_WEIGHT] if only_weights else sorted(set(chain.from_iterable(attributes)), key=str)
    roles = attribute_roles(names, cells_of, options)
    if roles.keys() - {"weight"}:
        sources = np.repeat(np.arange(len(nodes), dtype=np.int32), np.diff(indptr))
        listed = np.ones(len(sources), bool) if G.is_directed() else sources <= indices
        attributes = list(compress(attributes, listed.tolist()))
        ends = sources[listed], indices[listed]
        quiet = options if "weight" in roles else dataclasses.replace(options, weight=None)  # it has warned already
        return attribute_edges(nodes, ends, names, cells_of, quiet, G.is_directed()).graph()

    # With weights at most, the dictionaries are the matrix already, and need no table between.
    weights, edge_at = np.ones(len(indices), np.float32), build.edges_of_rows(nodes, indptr, indices)
    if roles:
        weights = build.numeric_weights(given if only_weights else cells_of(names[roles["weight"]]), edge_at)
        build.check_weights(weights, edge_at)
    matrix = sp.csr_array((weights, indices, indptr.astype(np.int32)), shape=(len(nodes), len(nodes)))
    # The transpose of a symmetric matrix is itself with its rows sorted, and takes linear time.
    graph = build.from_adjacency(nodes, matrix if G.is_directed() else matrix.T.tocsr(), G.is_directed())
    used = {role: names[at] for role, at in roles.items()}
    return dataclasses.replace(graph, reading=Schema(used, [name for name in names if name not in used.values()], {}))


def _weights_and_sizes(attributes: list[Mapping[Any, Any]]) -> tuple[list[Any], set[int]]:
    """A few dictionaries at a time, so that each is fetched from memory once."""
    weights, sizes = list[Any](), set[int]()
    for start in range(0, len(attributes), _AT_ONCE):
        some = attributes[start : start + _AT_ONCE]
        sizes.update(map(len, some))
        weights += [data.get(DEFAULT_WEIGHT) for data in some]
    return weights, sizes


def _values(mappings: list[Mapping[Any, Any]]) -> Iterator[Any]:
    return chain.from_iterable(map(methodcaller("values"), mappings))


def from_igraph(g: Any, options: GraphOptions) -> CSRGraph:
    """`weight` names an edge attribute or, as igraph allows, lists one weight for each edge."""
    ends = np.fromiter(chain.from_iterable(g.get_edgelist()), np.int32, 2 * g.ecount()).reshape(-1, 2).T
    listed = {}
    if options.weight is not None and not isinstance(options.weight, str):
        listed[DEFAULT_WEIGHT] = weights = list(options.weight)  # type: ignore[call-overload]
        if len(weights) != g.ecount():
            raise ValueError(f"There are {len(weights):,} weights for {g.ecount():,} edges. Give one for each.")
        options = dataclasses.replace(options, weight=DEFAULT_WEIGHT)
    names = list(dict.fromkeys([*listed, *g.es.attributes()]))
    edges = attribute_edges(
        node_names(g), (ends[0], ends[1]), names, lambda name: listed.get(name) or g.es[name], options, g.is_directed()
    )
    if listed:  # a later graph needs its own list
        edges.reading.roles["weight"] = "<list>"
    return edges.graph()
