"""A graph's edges as the steps that paths are made of.

A step's kind is a relation, or a group of relations, and a direction. In a directed graph, an even kind leads along an
edge and the next odd kind leads against it. So `kind ^ directed` is the kind of the same edge walked the other way.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.graph.typed import cells_of

# A path leaves a node by at most this many edges of each kind, which keeps the work linear in the number of edges.
_MAX_DEGREE = 512
# For rules, a step's weight is the product of its ends' degrees to minus this power.
RULE_DAMPING = 0.4


class WeightedSteps(NamedTuple):
    """Compressed sparse rows: the nodes that each node's steps lead to, and a weight or a row of weights for each."""

    indptr: np.ndarray
    nodes: np.ndarray
    weights: np.ndarray

    def neighbours(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For every step from these rows: the position of its row in `rows`, and the node that it leads to."""
        starts = self.indptr[rows]
        positions = np.repeat(np.arange(len(rows)), self.indptr[rows + 1] - starts)
        return positions, self.nodes[starts[positions] + ranks_in_groups(positions)]


class TypedSteps(NamedTuple):
    """As `WeightedSteps`, with a kind for each step. A row is sorted by kind, and may name a node once for each."""

    indptr: np.ndarray
    nodes: np.ndarray
    weights: np.ndarray
    kinds: np.ndarray

    @classmethod
    def from_matrices(cls, matrices: list[sp.csr_array]) -> "TypedSteps":
        """From one matrix of weights for each kind."""
        side_by_side = matrices[0] if len(matrices) == 1 else sp.hstack(matrices, format="csr")
        kinds, nodes = np.divmod(side_by_side.indices, matrices[0].shape[1])
        weights = side_by_side.data.astype(np.float32)
        return cls(side_by_side.indptr.astype(np.int64), nodes.astype(np.uint32), weights, kinds.astype(np.uint8))

    @classmethod
    def of(cls, node_count: int, table: EdgeTable, directed: bool) -> "TypedSteps":
        """The steps for rules, from a table in which no edge repeats. The relation r leads forward as the kind 2r."""
        table = table.take(table.sources != table.targets)
        sources = np.append(table.sources, table.targets)
        nodes = np.append(table.targets, table.sources)
        forward_kinds = 2 * np.asarray(table.relations, np.int64)
        kinds = np.append(forward_kinds, forward_kinds ^ directed)
        _, groups, sizes = np.unique(node_and_kind_codes(sources, kinds), return_inverse=True, return_counts=True)
        source_degrees = sizes[groups].astype(np.float32)
        target_degrees = np.roll(source_degrees, len(table))
        weights = (source_degrees * target_degrees) ** np.float32(-RULE_DAMPING)
        order = np.lexsort((nodes, groups))
        indptr = np.searchsorted(sources[order], np.arange(node_count + 1))
        return cls(indptr, nodes[order].astype(np.uint32), weights[order], kinds[order].astype(np.int32))

    def of_new_node(self, edges: EdgeTable, directed: bool) -> "TypedSteps":
        """One row of steps for rules, of a node outside the graph that has these edges into it."""
        kinds, nodes = np.unique([2 * np.asarray(edges.relations), edges.targets], axis=1).astype(np.int32)
        source_degrees = np.bincount(kinds)[kinds]
        steps_back = [len(self.positions_of(node, kind ^ directed)) for node, kind in zip(nodes, kinds, strict=True)]
        target_degrees = np.array(steps_back) + 1.0
        weights = ((source_degrees * target_degrees) ** -RULE_DAMPING).astype(np.float32)
        return TypedSteps(np.array([0, len(nodes)]), nodes.astype(np.uint32), weights, np.ascontiguousarray(kinds))

    def positions_of(self, node: int, kind: int) -> np.ndarray:
        """The positions of a node's steps of one kind."""
        start, stop = self.indptr[node : node + 2]
        return start + np.flatnonzero(self.kinds[start:stop] == kind)

    def sources(self) -> np.ndarray:
        """The node that each step starts at."""
        return np.repeat(np.arange(len(self.indptr) - 1, dtype=np.uint32), np.diff(self.indptr))

    def without_kinds(self) -> WeightedSteps:
        return WeightedSteps(self.indptr, self.nodes, self.weights)


class Network:
    """A graph prepared for counting paths: no self-loops, weights on a log scale, and a cap on the edges of hubs.

    Attributes
    ----------
    matrices : the edges of each kind
    reverse : for each kind, the kind of the same edges walked the other way
    adjacency : the sum of `matrices`
    degrees, strengths : the number and the total weight of each node's edges, in a column for each kind
    degree : each node's number of edges of all kinds
    end_steps : the steps that a path may begin or end with
    middle_steps : the `end_steps` that both their ends have kept, so that a path counts the same from either end
    """

    def __init__(self, graph: CSRGraph, kind_of: dict[Hashable, int], weighted: bool) -> None:
        """`kind_of` gives the kind of each relation, walked forward."""
        edges_by_relation = cells_of(graph)
        self.weighted = weighted
        self.matrices: list[sp.csr_array] = []
        for kind in sorted(set(kind_of.values())):
            parts = [_log_scaled(edges) for name, edges in edges_by_relation.items() if kind_of[name] == kind]
            weights, rows, columns = map(np.concatenate, zip(*parts, strict=True))
            forward = sp.csr_array((weights, (rows, columns)), shape=(len(graph), len(graph)))
            self.matrices += [forward, forward.T.tocsr()] if graph.directed else [forward]
        self.reverse = [kind ^ graph.directed for kind in range(len(self.matrices))]
        self.adjacency = sum(self.matrices[1:], self.matrices[0])
        self.degrees, self.strengths = degrees_and_strengths(self.matrices)
        self.degree = self.degrees.sum(axis=1)

        capped = [self.capped(matrix) for matrix in self.matrices]
        self.end_steps = self.middle_steps = TypedSteps.from_matrices(capped)
        if self.degrees.max() > _MAX_DEGREE:
            mutual = [capped[kind].multiply(capped[back].T > 0).tocsr() for kind, back in enumerate(self.reverse)]
            self.middle_steps = TypedSteps.from_matrices(mutual)

    def capped(self, matrix: sp.csr_array, max_degree: int | None = None) -> sp.csr_array:
        """Of a hub's edges, keep the `max_degree` to the nodes of highest degree: most paths go through them."""
        max_degree = max_degree or _MAX_DEGREE
        hubs = np.flatnonzero(np.diff(matrix.indptr) > max_degree)
        if len(hubs) == 0:
            return matrix
        matrix = matrix.copy()
        for start, stop in zip(matrix.indptr[hubs], matrix.indptr[hubs + 1], strict=True):
            order = np.argsort(-self.degree[matrix.indices[start:stop]], kind="stable")
            matrix.data[start + order[max_degree:]] = 0
        matrix.eliminate_zeros()
        return matrix


def degrees_and_strengths(matrices: list[sp.csr_array]) -> tuple[np.ndarray, np.ndarray]:
    """The number of entries in each row and their sum, in a column for each matrix."""
    degrees = np.column_stack([np.diff(matrix.indptr) for matrix in matrices])
    strengths = np.column_stack([matrix.sum(axis=1) for matrix in matrices])
    return degrees.astype(np.float32), strengths.astype(np.float32)


def node_and_kind_codes(nodes: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Numbers that sort by node and then by kind."""
    return (nodes.astype(np.int64) << 16) | kinds


def ranks_in_groups(sorted_groups: np.ndarray) -> np.ndarray:
    """Number the members of each group from 0."""
    return np.arange(len(sorted_groups)) - np.searchsorted(sorted_groups, sorted_groups)


def best_in_groups(groups: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of each group's `count` highest scores, by group and then the highest first."""
    order = np.lexsort((-scores, groups))
    return order[ranks_in_groups(groups[order]) < count]


def _log_scaled(edges: sp.coo_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights, rows and columns without self-loops. A weight w becomes log2(1 + w / median), so the median is 1."""
    is_kept = edges.row != edges.col
    weights = edges.data[is_kept]
    if len(weights):
        weights = np.log2(1 + weights / np.median(weights).astype(float)).clip(1e-3).astype(np.float32)
    return weights, edges.row[is_kept], edges.col[is_kept]
