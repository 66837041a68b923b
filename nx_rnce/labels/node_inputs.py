"""What the models know of the nodes apart from their labels: vectors, edges and features."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors, unit_rows
from nx_rnce._core.linalg.principal import exact_components, principal_components
from nx_rnce._core.linalg.products import (
    propagate,
    row_sums,
    scaled,
    sparse_product,
    transition_matrix,
    without_loops,
)
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.weight_tempering import tempered
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import cells_of
from nx_rnce.methods.features.parts import MAX_NARROW_COLUMNS, feature_parts

# How many principal components of a wide table the linear models read, and how many the trees read.
_LINEAR_COMPONENTS = 128
TREE_COMPONENTS = 16
_MAX_RELATIONS = 8
_SPREADING_DAMPING = 0.85


class EdgeChannel(NamedTuple):
    """The edges of one relation in one direction, and the same edges reversed."""

    forward: sp.csr_array
    backward: sp.csr_array


class NodeInputs:
    """A graph and its unit `vectors`, with the threads and the random stream of one fit.

    `adjacency` ignores direction and loops. The tables that not every model needs are made on first use.
    """

    def __init__(self, graph: CSRGraph, vectors: np.ndarray, pool: ThreadPool, stream: Stream) -> None:
        self.graph = graph
        self.vectors = vectors
        self.pool = pool
        self.stream = stream
        self.adjacency = without_loops(measures.symmetric_matrix(tempered(graph)))
        self.adjacency.sort_indices()
        self.degrees = np.diff(self.adjacency.indptr)
        self.strengths = row_sums(self.adjacency)
        self.walk = transition_matrix(self.adjacency)

    def neighbour_means(self, values: np.ndarray) -> np.ndarray:
        """For each node, take the weighted mean of its neighbours' rows of `values`."""
        return sparse_product(self.walk, values, self.pool)

    def means_along(self, edges: sp.csr_array, values: np.ndarray) -> np.ndarray:
        """For each node, take the weighted mean of the rows of `values` that its `edges` lead to."""
        return sparse_product(edges, values, self.pool) / divisors(row_sums(edges))[:, None]

    def spread(self, values: np.ndarray, steps: int) -> np.ndarray:
        """Diffuse `values` as label spreading does (Zhou et al. 2004), up to a constant factor."""
        spread = values.copy()
        propagate(self._spreading_step, spread, restart=1.0, steps=steps, pool=self.pool)
        return spread

    @cached_property
    def _spreading_step(self) -> sp.csr_array:
        scale = divisors(self.strengths) ** -0.5
        return scaled(self.adjacency, _SPREADING_DAMPING * scale, scale)

    @cached_property
    def channels(self) -> list[EdgeChannel]:
        """The largest relations, each in both directions if the graph is directed. None in a plain graph."""
        graph = self.graph
        if not graph.directed and len(graph.relations or ()) < 2:
            return []
        by_size = sorted(cells_of(tempered(graph)).values(), key=lambda edges: -edges.nnz)
        channels = []
        for edges in by_size[:_MAX_RELATIONS]:
            forward = without_loops(edges.tocsr())
            if graph.directed:
                backward = forward.T.tocsr()
                channels += [EdgeChannel(forward, backward), EdgeChannel(backward, forward)]
            else:
                channels.append(EdgeChannel(forward, forward))
        return channels

    @cached_property
    def feature_matrices(self) -> list[Any]:
        """Each part of the features, sparse or dense, with a row of about length 1 for each node that has it."""
        node_count = len(self.graph)
        matrices = []
        for rows, values in feature_parts(self.graph.features or ()):
            if not sp.issparse(values):
                values /= np.float32(np.sqrt(values.shape[1]))
            if not np.array_equal(rows, np.arange(node_count)):
                ones = np.ones(len(rows), np.float32)
                to_graph_rows = sp.csr_array((ones, (rows, np.arange(len(rows)))), shape=(node_count, len(rows)))
                values = to_graph_rows @ values
            matrices.append(values)
        return matrices

    @cached_property
    def feature_tables(self) -> list[np.ndarray]:
        """Each part, dense and centred. A wide one is reduced to its principal components, the strongest first."""
        generator = self.stream.child("components").generator()
        tables = []
        for values in self.feature_matrices:
            if values.shape[1] <= MAX_NARROW_COLUMNS:
                table = values.toarray() if sp.issparse(values) else values
                tables.append(table - table.mean(axis=0))
            else:
                table = principal_components(values, _LINEAR_COMPONENTS, self.pool, generator)
                if sp.issparse(values):
                    unit_rows(table, out=table)
                tables.append(exact_components(table, _LINEAR_COMPONENTS, self.pool))
        return tables

    @cached_property
    def leading_features(self) -> np.ndarray:
        """The features in few columns, for trees: narrow parts as they are, and the first components of wide ones."""
        tables = [np.empty((len(self.graph), 0), np.float32)]
        for table in self.feature_tables:
            tables.append(table if table.shape[1] <= MAX_NARROW_COLUMNS else table[:, :TREE_COMPONENTS])
        return np.hstack(tables)
