"""From an edge table or a matrix to a CSRGraph. Every weight is checked here."""

import dataclasses
import numbers
import sys
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph.csr import LARGEST_COUNT, CSRGraph
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.measures import sinks
from nx_rnce.graph.relations import Relations
from nx_rnce.graph.sorting import sorted_rows

# Gives the two nodes of the edge at a position, for messages.
EdgeAt = Callable[[int], tuple[Hashable, Hashable]]

# A similarity matrix computed in floating point is often symmetric only up to rounding.
_ROUNDING = 1e-6
_CHUNK = 1 << 16
# Below this, the compiled loops save a second at most, and their first use takes several.
_MIN_EDGES_FOR_THREADS = 1 << 21


def check_size(nodes: int, entries: int) -> None:
    """Refuse a graph that is empty, or that 32-bit indices cannot hold."""
    if nodes == 0:
        raise ValueError("The graph has no nodes.")
    if max(nodes, entries) > LARGEST_COUNT:
        raise ValueError(
            f"The graph has {nodes:,} nodes and {entries:,} directed edges; the limit for each is "
            f"{LARGEST_COUNT:,}, and an undirected edge counts twice. Embed a subgraph."
        )


def _refuse_weight(value: object, edge: tuple[Hashable, Hashable]) -> NoReturn:
    raise ValueError(
        f"Edge {edge!r} has weight {value!r}. A weight is a strength: a finite number, zero or more. "
        "Correct it, or pass weight=None to ignore weights."
    )


def numeric_weights(values: Sequence[Any], edge_at: EdgeAt) -> np.ndarray:
    """Turn Python objects into floats, with 1 for None. NumPy alone would read "3" as 3 and None as NaN."""
    kinds = set(map(type, values))
    if strange := {kind for kind in kinds if not issubclass(kind, numbers.Real | Decimal | np.bool_ | None)}:
        position = next(i for i, value in enumerate(values) if type(value) in strange)
        _refuse_weight(values[position], edge_at(position))
    if type(None) in kinds:
        values = [1 if value is None else value for value in values]
    try:
        return np.array(values, np.float64)
    except OverflowError:
        position = next(i for i, value in enumerate(values) if abs(value) > sys.float_info.max)
        _refuse_weight(np.inf, edge_at(position))


def check_weights(weights: np.ndarray, edge_at: EdgeAt) -> None:
    """Refuse a negative, NaN or infinite weight."""
    if len(weights) and not (weights.min() >= 0 and weights.max() < np.inf):
        position = int(np.argmin((weights >= 0) & (weights < np.inf)))
        _refuse_weight(weights[position].item(), edge_at(position))


def edges_of_rows(nodes: Sequence[Hashable], indptr: np.ndarray, indices: np.ndarray) -> EdgeAt:
    """Name edges by their position in CSR arrays."""
    return lambda at: (nodes[int(np.searchsorted(indptr, at, side="right")) - 1], nodes[int(indices[at])])


def from_edges(
    nodes: Sequence[Hashable], tails: np.ndarray, heads: np.ndarray, weights: np.ndarray, directed: bool
) -> CSRGraph:
    """Build a graph from row numbers and checked weights. An undirected edge is listed once."""
    check_size(len(nodes), len(tails) * (1 if directed else 2))
    return _require_edges(
        _scaled_graph(nodes, _matrix(len(nodes), tails, heads, weights, mirror=not directed), directed)
    )


def _matrix(count: int, tails: np.ndarray, heads: np.ndarray, weights: np.ndarray, mirror: bool) -> sp.csr_array:
    """In sorted rows, with equal edges added and without zeros."""
    if len(tails) >= _MIN_EDGES_FOR_THREADS:
        return sorted_rows(count, tails, heads, weights, mirror)
    ends = tails.astype(np.int32, copy=False), heads.astype(np.int32, copy=False)
    matrix = sp.csr_array((np.ascontiguousarray(weights), ends), shape=(count, count))
    matrix = mirrored(matrix) if mirror else matrix
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def from_table(nodes: Sequence[Hashable], table: EdgeTable, directed: bool, may_lack_edges: bool = False) -> CSRGraph:
    """The graph of a table's rows. A disliked pair is no edge, and a table with times or ratings stays as the log."""
    check_size(len(nodes), len(table))
    disliked = table.disliked_pairs(directed)
    edges = table.take(~disliked) if disliked.any() else table
    if edges.relations is None or len(edges) == 0:
        graph = _scaled_graph(
            nodes, _summed(len(nodes), edges.sources, edges.targets, edges.weights, directed), directed
        )
    else:
        relations = _by_relation(len(nodes), edges, directed)
        graph = _scaled_graph(nodes, _matrix(len(nodes), *relations.balanced(), mirror=False), directed)
        graph = dataclasses.replace(graph, relations=relations)
    if not may_lack_edges:
        _require_edges(graph)
    is_log = table.times is not None or table.ratings is not None or table.time_error
    return dataclasses.replace(graph, log=table) if is_log else graph


def with_edges(graph: CSRGraph, table: EdgeTable, directed: bool | None = None) -> CSRGraph:
    """The same nodes, with their types and features, and other edges."""
    built = from_table(graph.nodes, table, graph.directed if directed is None else directed)
    return dataclasses.replace(built, node_types=graph.node_types, features=graph.features, reading=graph.reading)


def _by_relation(count: int, table: EdgeTable, directed: bool) -> Relations:
    assert table.relations is not None
    order, sizes = np.argsort(table.relations, kind="stable"), np.bincount(table.relations)
    matrices, units = {}, []
    for name, rows in zip(table.relation_names, np.split(order, sizes.cumsum()[:-1]), strict=False):
        if len(rows) == 0:
            continue
        # Among its own nodes, so that a small relation costs little in a large graph.
        members, ends = np.unique(np.append(table.sources[rows], table.targets[rows]), return_inverse=True)
        edges = _summed(len(members), ends[: len(rows)], ends[len(rows) :], table.weights[rows], directed).tocoo()
        weights, unit = _with_mean_one(edges.data, np.empty(edges.nnz, np.float32))
        units.append(unit)
        matrices[name] = sp.coo_array((weights, (members[edges.row], members[edges.col])), shape=(count, count))
    return Relations(matrices, units)


def _summed(count: int, tails: np.ndarray, heads: np.ndarray, weights: np.ndarray, directed: bool) -> sp.csr_array:
    """Repeated rows add, unless an undirected table lists every edge both ways."""
    if directed:
        return _matrix(count, tails, heads, weights, mirror=False)
    matrix = _if_symmetric(count, tails, heads, weights)
    return _matrix(count, tails, heads, weights, mirror=True) if matrix is None else matrix


def lists_both_ways(count: int, table: EdgeTable) -> bool:
    """Whether every pair stands in the table in both directions, with equal weight."""
    return _if_symmetric(count, table.sources, table.targets, table.weights) is not None


def _if_symmetric(count: int, tails: np.ndarray, heads: np.ndarray, weights: np.ndarray) -> sp.csr_array | None:
    if not _could_be_symmetric(tails, heads, weights):
        return None
    matrix = _matrix(count, tails, heads, weights, mirror=False)
    return matrix if _are_close(matrix, _matrix(count, heads, tails, weights, mirror=False)) else None


def _could_be_symmetric(tails: np.ndarray, heads: np.ndarray, weights: np.ndarray) -> bool:
    """A quick test that most asymmetric tables fail: the weighted sum of source minus target must be zero."""
    net = total = 0.0
    with np.errstate(all="ignore"):
        for start in range(0, len(tails), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            steps = np.multiply(tails[chunk] - heads[chunk], weights[chunk], dtype=np.float64)
            net, total = net + steps.sum(), total + np.abs(steps, out=steps).sum()
    return not abs(net) > 2 * _ROUNDING * total


def is_symmetric(matrix: sp.csr_array) -> bool:
    """Whether a matrix with sorted rows equals its transpose, up to rounding."""
    # Equal sums of row and column numbers: this spares most other matrices the transposing.
    if np.diff(matrix.indptr) @ np.arange(matrix.shape[0]) != matrix.indices.sum(dtype=np.int64):
        return False
    return _are_close(matrix, matrix.T.tocsr())


def _are_close(matrix: sp.csr_array, mirror: sp.csr_array) -> bool:
    if not (np.array_equal(matrix.indptr, mirror.indptr) and np.array_equal(matrix.indices, mirror.indices)):
        return False
    chunks = (slice(start, start + _CHUNK) for start in range(0, matrix.nnz, _CHUNK))
    return all(np.allclose(matrix.data[chunk], mirror.data[chunk], _ROUNDING, 0) for chunk in chunks)


def mirrored(matrix: sp.csr_array) -> sp.csr_array:
    """Add each edge the other way round too, except a self-loop."""
    mirror = sp.csr_array(matrix.T)
    if len(loops := np.flatnonzero(mirror.diagonal())):
        mirror[loops, loops] = 0
    return matrix + mirror


def from_adjacency(nodes: Sequence[Hashable], matrix: sp.csr_array, directed: bool) -> CSRGraph:
    """Build a graph from a matrix of checked weights, which it takes over."""
    check_size(len(nodes), matrix.nnz)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return _require_edges(_scaled_graph(nodes, matrix, directed, spare=np.empty(matrix.nnz, np.float32)))


def _scaled_graph(
    nodes: Sequence[Hashable], matrix: sp.csr_array, directed: bool, spare: np.ndarray | None = None
) -> CSRGraph:
    """Scale the weights to mean 1. They go to `spare` if that is given, or else over the matrix's."""
    check_size(len(nodes), matrix.nnz)
    if matrix.nnz and matrix.data.max() == np.inf:  # a sum of finite ones
        check_weights(matrix.data, edges_of_rows(nodes, matrix.indptr, matrix.indices))
    if spare is None:
        spare = matrix.data if matrix.dtype == np.float32 else np.empty(matrix.nnz, np.float32)
    weights, unit = _with_mean_one(matrix.data, spare)
    return CSRGraph(nodes, matrix.indptr, matrix.indices, weights, directed, weight_unit=unit)


def _require_edges(graph: CSRGraph) -> CSRGraph:
    if len(graph.indices) <= len(graph) and sinks(graph).all():
        raise ValueError(
            "The graph has no edges between distinct nodes (a dislike or a weight of zero is no edge), "
            "so there is nothing to learn from."
        )
    return graph


def _with_mean_one(weights: np.ndarray, out: np.ndarray) -> tuple[np.ndarray, float]:
    """The scaled weights, and the weight that became 1."""
    largest = float(weights.max(initial=0)) or 1.0
    if len(weights) == 0 or weights.min() == largest:
        out.fill(1)
        return out, largest
    # By the largest first, so that the sum cannot overflow.
    scaled = np.divide(weights, largest, out=out, casting="same_kind")
    mean = scaled.mean(dtype=np.float64)
    scaled /= mean
    # However light, an edge stays an edge.
    return np.maximum(scaled, 1e-30, out=scaled), largest * float(mean)
