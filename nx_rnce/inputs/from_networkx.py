"""NetworkX graphs and their views to CSR."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import chain
from operator import methodcaller
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp

from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.inputs.weights import point_to_attributes
from nx_rnce.options.declarations import DEFAULT_WEIGHT


def from_networkx(G: nx.Graph, weight: Hashable) -> CSRGraph:
    """Read the adjacency dictionaries in flat passes that stay out of the interpreter's loop."""
    nodes = list(G)
    adjacency = dict(G.adjacency())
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
    weights = _weights(rows, len(indices), weight, build.edges_of_rows(nodes, indptr, indices))
    matrix = sp.csr_array((weights, indices, indptr.astype(np.int32)), shape=(len(nodes), len(nodes)))
    # The transpose of a symmetric matrix is itself with its rows sorted, and takes linear time.
    return build.from_adjacency(nodes, matrix if G.is_directed() else matrix.T.tocsr(), G.is_directed())


def _values(mappings: list[Mapping[Any, Any]]) -> Iterator[Any]:
    return chain.from_iterable(map(methodcaller("values"), mappings))


def _weights(rows: list[Mapping[Any, Any]], count: int, name: Hashable, edge_at: build.EdgeAt) -> np.ndarray:
    if name is None or (name == DEFAULT_WEIGHT and not any(_values(rows))):
        return np.ones(count, np.float32)
    if count and not any(name in data for data in _values(rows)):
        others = sorted(set(chain.from_iterable(_values(rows))), key=str)
        if name != DEFAULT_WEIGHT:
            build.refuse_weight_name(name, others)
        point_to_attributes(others, lambda other: (data.get(other) for data in _values(rows)))
        return np.ones(count, np.float32)
    weights = build.numeric_weights([data.get(name, 1) for data in _values(rows)], edge_at)
    build.check_weights(weights, edge_at)
    return weights
