"""What the models know of the nodes apart from their labels: vectors, edges, features, times and ratings."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors, row_norms, unit_rows
from nx_rnce._core.linalg.principal import component_axes, principal_basis, times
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
from nx_rnce.labels.activity import activity_scales, activity_tables
from nx_rnce.methods.features.parts import MAX_NARROW_COLUMNS, feature_parts

# How many principal components of a wide table the linear models read, and how many the trees read.
_LINEAR_COMPONENTS = 128
TREE_COMPONENTS = 16
_MAX_RELATIONS = 8
_SPREADING_DAMPING = 0.85
# After an update, a standardized column lies at most so far from 0.
_MAX_STANDARD_SCORE = 8


class EdgeChannel(NamedTuple):
    """The edges of one relation in one direction, or the dislikes; and the same reversed."""

    forward: sp.csr_array
    backward: sp.csr_array


def plain_adjacency(graph: CSRGraph) -> sp.csr_array:
    """Without direction and loops, and with extreme weights tempered."""
    adjacency = without_loops(measures.symmetric_matrix(tempered(graph)))
    adjacency.sort_indices()
    return adjacency


class NodeInputs:
    """A graph and its unit `vectors`, with the threads and the random stream of one fit.

    The tables are made on first use. Their scales and axes are kept in `learnt`, as plain values. Given those of an
    earlier fit, each column means on a grown graph what it meant then.
    """

    def __init__(
        self, graph: CSRGraph, vectors: np.ndarray, pool: ThreadPool, stream: Stream, learnt: dict[str, Any]
    ) -> None:
        self.graph = graph
        self.vectors = vectors
        self.pool = pool
        self.stream = stream
        self.learnt = learnt
        self.adjacency = plain_adjacency(graph)
        self.degrees = np.diff(self.adjacency.indptr)
        self.strengths = row_sums(self.adjacency)
        self.walk = transition_matrix(self.adjacency)
        self.place: np.ndarray | None = None  # kept by `place_columns`

    def learn_once(self, name: str, learn: Callable[[], Any]) -> Any:
        if name not in self.learnt:
            self.learnt[name] = learn()
        return self.learnt[name]

    def standardized(self, name: str, table: np.ndarray) -> np.ndarray:
        """With a mean of 0 and a variance of 1 in each column."""
        means, deviations = self.learn_once(
            f"scale of {name}", lambda: np.array([table.mean(axis=0), table.std(axis=0)])
        )
        scores = (table - means) / np.where(deviations > 1e-5, deviations, np.inf)
        return scores.clip(-_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE).astype(np.float32)

    def components(self, name: str, table: np.ndarray, count: int) -> np.ndarray:
        """The first principal components of a dense table, centred, the strongest first."""
        mean, axes = self.learn_once(f"axes of {name}", lambda: list(component_axes(table, count, self.pool)))
        components = times(table, axes, self.pool)
        components -= (mean @ axes).astype(np.float32)
        return components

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
        """The largest relations and any dislikes, each in both directions if it is directed. None in a plain graph."""
        graph = self.graph
        by_relation = cells_of(tempered(graph))

        def largest_relations() -> list[Any]:
            if not graph.directed and len(by_relation) < 2:
                return []
            return sorted(by_relation, key=lambda name: -by_relation[name].nnz)[:_MAX_RELATIONS]

        no_edges = sp.coo_array((len(graph),) * 2, dtype=np.float32)
        matrices = [by_relation.get(name, no_edges).tocsr() for name in self.learn_once("relations", largest_relations)]
        dislikes = measures.dislikes(graph)
        if self.learn_once("has dislikes", lambda: dislikes.nnz > 0):
            matrices.append(dislikes.astype(np.float32))
        channels = []
        for forward in map(without_loops, matrices):
            if graph.directed:
                backward = forward.T.tocsr()
                channels += [EdgeChannel(forward, backward), EdgeChannel(backward, forward)]
            else:
                channels.append(EdgeChannel(forward, forward))
        return channels

    @cached_property
    def activity(self) -> dict[str, np.ndarray]:
        """Standardized columns about times and ratings, by their kind of evidence."""
        scales = self.learn_once("activity", lambda: activity_scales(self.graph))
        return {kind: self.standardized(kind, table) for kind, table in activity_tables(self.graph, scales).items()}

    @cached_property
    def feature_matrices(self) -> list[Any]:
        """Each part of the features, sparse or dense, with a row of about length 1 for each node that has it."""
        node_count = len(self.graph)
        matrices = []
        for rows, values in feature_parts(self.graph.features or (), self.learnt.setdefault("features", {})):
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
        for number, values in enumerate(self.feature_matrices):
            if values.shape[1] <= MAX_NARROW_COLUMNS:
                table = values.toarray() if sp.issparse(values) else values
                tables.append(table - self.learn_once(f"mean of part {number}", partial(table.mean, axis=0)))
                continue
            find_basis = partial(principal_basis, values, _LINEAR_COMPONENTS, self.pool, generator)
            basis = self.learn_once(f"basis of part {number}", find_basis)
            if sp.issparse(values):
                table = sparse_product(values, basis, self.pool)
                unit_rows(table, out=table)
            else:
                table = times(values, basis, self.pool)
            tables.append(self.components(f"part {number}", table, _LINEAR_COMPONENTS))
        return tables

    @cached_property
    def leading_features(self) -> np.ndarray:
        """The features in few columns, for trees: narrow parts as they are, and the first components of wide ones."""
        tables = [np.empty((len(self.graph), 0), np.float32)]
        for table in self.feature_tables:
            tables.append(table if table.shape[1] <= MAX_NARROW_COLUMNS else table[:, :TREE_COMPONENTS])
        return np.hstack(tables)


def standard_distance(table: np.ndarray) -> float:
    """Return the root mean square distance of the rows from their mean, or 1 if they are all the same."""
    variance = np.mean(row_norms(table) ** 2, dtype=np.float64) - np.sum(table.mean(axis=0, dtype=np.float64) ** 2)
    return float(np.sqrt(variance)) if variance > 1e-6 else 1.0
