"""What is known of the nodes without any label. Each part is made on first use."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import divisors, row_norms, unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.principal import gram, leading_axes, principal_components, times
from nx_rnce._core.linalg.products import multiply_add, scaled
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.weights import tempered
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import cells_of
from nx_rnce.methods.features.encoding import parts_of
from nx_rnce.methods.features.fusion import without_loops

_COMPONENTS, _FEW_COLUMNS, _LEADING, _MOST_RELATIONS = 128, 32, 16, 8
_SPREADING, _STEPS = 0.85, 15
_FULL_PART = 8


class Context:
    """A graph, its `vectors` as unit rows, and the threads and random streams of one fit."""

    def __init__(self, graph: CSRGraph, vectors: np.ndarray, pool: ThreadPool, stream: Stream) -> None:
        self.graph, self.vectors, self.pool, self.stream = graph, vectors, pool, stream
        self.adjacency = without_loops(measures.symmetric_matrix(tempered(graph)))
        self.adjacency.sort_indices()
        self.strengths = self.adjacency @ np.ones(len(graph), np.float32)
        self.walk = scaled(self.adjacency, 1 / divisors(self.strengths))

    def product(self, matrix: sp.csr_array, values: np.ndarray) -> np.ndarray:
        out = PaddedMatrix(*values.shape)
        multiply_add(matrix, PaddedMatrix.of(values), out, self.pool, (1.0, 0.0, 0.0))
        return out.values

    def mean_over(self, matrix: sp.csr_array, values: np.ndarray) -> np.ndarray:
        """For each node, the weighted mean of the rows that its edges in `matrix` lead to."""
        return self.product(matrix, values) / divisors(matrix @ np.ones(len(values), np.float32))[:, None]

    def spread(self, values: np.ndarray, steps: int = _STEPS) -> np.ndarray:
        """Label spreading (Zhou et al. 2004), up to a factor."""
        start, current, spare = PaddedMatrix.of(values), PaddedMatrix.of(values), PaddedMatrix(*values.shape)
        for _ in range(steps):
            multiply_add(self._normalized, current, spare, self.pool, (_SPREADING, 1.0, 0.0), start)
            current, spare = spare, current
        return current.values

    @cached_property
    def _normalized(self) -> sp.csr_array:
        scale = divisors(self.strengths) ** -0.5
        return scaled(self.adjacency, scale, scale)

    @cached_property
    def channels(self) -> list[tuple[sp.csr_array, sp.csr_array]]:
        """The edges of each of the largest relations, each way, with their reverse. None in a plain graph."""
        graph = self.graph
        if not graph.directed and len(graph.relations or ()) < 2:
            return []
        channels = []
        for cells in sorted(cells_of(tempered(graph)).values(), key=lambda own: -own.nnz)[:_MOST_RELATIONS]:
            forward = without_loops(cells.tocsr())
            backward = forward.T.tocsr() if graph.directed else forward
            channels += [(forward, backward), (backward, forward)][: 1 + graph.directed]
        return channels

    @cached_property
    def feature_parts(self) -> list[Any]:
        """Matrices with a row for each node: TF-IDF, which is sparse, or measurements. Rows are about 1 long."""
        parts = []
        for rows, values in parts_of(self.graph.features or ()):
            if not sp.issparse(values):
                values /= np.float32(np.sqrt(max(values.shape[1], _FULL_PART)))
            if not np.array_equal(rows, np.arange(len(self.graph))):
                places = np.ones(len(rows), np.float32), (rows, np.arange(len(rows)))
                values = sp.csr_array(places, shape=(len(self.graph), len(rows))) @ values
            parts.append(values)
        return parts

    @cached_property
    def feature_tables(self) -> list[np.ndarray]:
        """Each part, dense and centred. A wide one is reduced to its principal components, the strongest first."""
        tables, generator = [], self.stream.child("components").generator()
        for values in self.feature_parts:
            if values.shape[1] <= _FEW_COLUMNS:
                table = values.toarray() if sp.issparse(values) else values
                tables.append(table - table.mean(axis=0))
            else:
                table = principal_components(values, _COMPONENTS, self.pool, generator)
                if sp.issparse(values):
                    unit_rows(table, out=table)
                tables.append(self.components(table, _COMPONENTS))
        return tables

    @cached_property
    def leading_features(self) -> np.ndarray:
        """Few columns, for trees: narrow parts as they are, and the first components of the others."""
        tables = [own if own.shape[1] <= _FEW_COLUMNS else own[:, :_LEADING] for own in self.feature_tables]
        return np.hstack([np.empty((len(self.graph), 0), np.float32), *tables])

    def components(self, table: np.ndarray, count: int = _LEADING) -> np.ndarray:
        """The first principal components."""
        mean = table.mean(axis=0, dtype=np.float64)
        axes = leading_axes(gram(table, table, self.pool) / len(table) - np.outer(mean, mean), count)[1]
        components = times(table, axes, self.pool)
        components -= (mean @ axes).astype(np.float32)
        return components


def typical_length(table: np.ndarray) -> float:
    """The root mean square of the rows' distances from their mean, or 1 if they are all the same."""
    variance = np.mean(row_norms(table) ** 2, dtype=np.float64) - np.sum(table.mean(axis=0, dtype=np.float64) ** 2)
    return float(np.sqrt(variance)) if variance > 1e-6 else 1.0


def total(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """The sum of one or more, as a new array."""
    first, *others = arrays
    return sum(others, start=first.copy())
