"""Two graphs in the forms that matching needs, with their types, relations and features numbered alike."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.products import scaled, transition_matrix, without_loops
from nx_rnce._core.runtime.messages import some, warn
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import cells_of, has_columns_as_types
from nx_rnce.matching.nodes.features import joint_features
from nx_rnce.matching.nodes.witnesses import Edges
from nx_rnce.matching.refinement import combined, refined

_KIND_MARKS = 1 << 20
_MAX_REFINEMENTS = 200


class SideFeatures(NamedTuple):
    values: PaddedMatrix
    squared_norms: np.ndarray
    nearby: PaddedMatrix  # the direction of the sum of the neighbours' features


class Side:
    """One of the two graphs. `kinds` and `weights` have an entry for each pair of neighbours, in both directions."""

    def __init__(
        self,
        weights: sp.csr_array,
        kinds: sp.csr_array,
        types: np.ndarray,
        features: np.ndarray | None,
        feature_codes: np.ndarray,
        out_degrees: np.ndarray | None,
    ) -> None:
        self.weights, self._about_nodes = weights, (kinds, types, features, feature_codes, out_degrees)
        self.adjacency = sp.csr_array((np.ones_like(weights.data), weights.indices, weights.indptr), weights.shape)
        ends = self.adjacency.nonzero()
        indptr, indices = weights.indptr.astype(np.int32), weights.indices.astype(np.int32)
        relative_weights = weights.data / np.median(weights.data)
        self.edges = Edges(indptr, indices, kinds[ends], kinds[ends[::-1]], relative_weights, types, feature_codes)
        self.degrees = np.diff(indptr).astype(np.float32)
        roots = np.maximum(self.degrees, 1) ** -0.5
        self.spreading = scaled(self.adjacency, roots, roots)
        self.shape = _shape(self.adjacency, self.degrees, out_degrees)
        self.mean_log_degree = self.shape[:, 0].mean()
        self.features = None
        if features is not None:
            nearby = PaddedMatrix.of(unit_rows(self.adjacency @ features))
            self.features = SideFeatures(PaddedMatrix.of(features), row_norms(features) ** 2, nearby)

    def __len__(self) -> int:
        return len(self.degrees)

    def equals(self, known_rows: np.ndarray, by_weight: bool) -> np.ndarray:
        """For each node, how many cannot be told from it, itself included. Known nodes are told from all."""
        edges = self.edges
        names = np.zeros(len(self), np.uint64)
        names[known_rows] = known_rows + 1
        colours = combined(combined(edges.types.astype(np.uint64), edges.feature_codes.astype(np.uint64)), names)
        edge_colours = combined(edges.kinds.astype(np.uint64), edges.weights.view(np.uint32) * by_weight)
        tails, classes_before = np.repeat(np.arange(len(self)), np.diff(edges.indptr)), 0
        for _ in range(_MAX_REFINEMENTS):
            _, classes, sizes = np.unique(colours, return_inverse=True, return_counts=True)
            if len(sizes) == classes_before:
                break
            colours, classes_before = refined(colours, tails, edges.indices, edge_colours), len(sizes)
        return sizes[classes]

    def without(self, edges: np.ndarray) -> "Side":
        hidden = sp.csr_array((np.ones(len(edges), np.float32), tuple(edges.T)), self.weights.shape)
        return Side(self.weights - self.weights.multiply(hidden + hidden.T), *self._about_nodes)


def sides_of(graphs: Sequence[CSRGraph], pool: ThreadPool, generator: np.random.Generator) -> tuple[Side, Side]:
    """Direction, relations, types, weights and features count only where both graphs have them."""
    directed = all(graph.directed for graph in graphs)
    weighted = all(graph.weighted for graph in graphs)
    relations = _common_names([list(graph.relations or ()) for graph in graphs], "relations")
    names = [graph.node_types.names if graph.node_types else () for graph in graphs]
    if set(names[0]) != set(names[1]) and all(map(has_columns_as_types, graphs)):
        names[1] = names[0]
    type_names = _common_names(names, "node types")
    if type_names and (lone := set(names[0]) ^ set(names[1])):
        warn(f"Only one graph has the node types {some(sorted(lone, key=str))}, so those nodes get no partner.")
    features, feature_codes = joint_features(graphs, pool, generator)
    sides = []
    for graph, of_types, values, codes in zip(graphs, names, features, feature_codes, strict=True):
        weights = without_loops(measures.symmetric_matrix(graph)).sorted_indices()
        if not weighted:
            weights.data[:] = 1
        types = np.zeros(len(graph), np.int32)
        if type_names and graph.node_types:
            types = np.array(list(map(type_names.index, of_types)), np.int32)[graph.node_types.codes]
        out_degrees = np.diff(graph.indptr) if directed else None
        sides.append(Side(weights, _edge_kinds(graph, relations, directed), types, values, codes, out_degrees))
    return sides[0], sides[1]


def _common_names(names: Sequence[Sequence[Hashable]], what: str) -> list[Hashable]:
    """The names of both graphs, or none if they share none."""
    if set(names[0]) & set(names[1]):
        return list(dict.fromkeys([*names[0], *names[1]]))
    if names[0] and names[1]:
        warn(
            f"The {what} are not used, since one graph has {some(names[0])} and the other {some(names[1])}. "
            "Name them alike."
        )
    return []


def _edge_kinds(graph: CSRGraph, relations: list[Hashable], directed: bool) -> sp.csr_array:
    """For each pair of neighbours, the sum of a random mark for each relation and direction between them."""
    marks = np.random.default_rng(0).integers(1, _KIND_MARKS, (max(len(relations), 1), 2))
    rows, columns, values = [], [], []
    for name, cells in (cells_of(graph) if relations else {None: graph.to_scipy().tocoo()}).items():
        forward, backward = marks[relations.index(name) if relations else 0]
        if not directed:  # then an edge counts the same, whether it is listed one way or both
            cells, backward = (cells + cells.T).tocoo(), forward
        rows += [cells.row, cells.col]
        columns += [cells.col, cells.row]
        values += [np.full(cells.nnz, forward), np.full(cells.nnz, backward)]
    return sp.csr_array((np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))), (len(graph),) * 2)


def _shape(adjacency: sp.csr_array, degrees: np.ndarray, out_degrees: np.ndarray | None) -> np.ndarray:
    """The degree, its means one and two steps away, the triangles, and with direction the edges that leave."""
    step = transition_matrix(adjacency)
    columns = [np.log1p(degrees)]
    for _ in range(2):
        columns.append(step @ columns[-1])
    columns.append(np.log1p(_triangles(adjacency, degrees)) / 2)
    if out_degrees is not None:
        columns.append(np.log1p(out_degrees))
    return np.column_stack(columns).astype(np.float32)


def _triangles(adjacency: sp.csr_array, degrees: np.ndarray) -> np.ndarray:
    """By node. Each edge leads up to the higher degree, so that no product passes through all pairs at a hub."""
    rank = np.argsort(np.argsort(degrees, kind="stable"))
    rows, columns = adjacency.nonzero()
    is_up = rank[rows] < rank[columns]
    up = sp.csr_array((adjacency.data[is_up], (rows[is_up], columns[is_up])), adjacency.shape)
    lowest_and_highest = (up @ up).multiply(up)
    middle = (up.T @ up).multiply(up)
    return lowest_and_highest.sum(axis=1) + lowest_and_highest.sum(axis=0) + middle.sum(axis=1)
