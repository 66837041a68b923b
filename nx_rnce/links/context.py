"""All that is known about the nodes of one graph, whichever relation is asked about."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import type_codes
from nx_rnce.linalg.dense import unit_rows
from nx_rnce.linalg.padded import PaddedMatrix
from nx_rnce.linalg.products import diffuse
from nx_rnce.links.shortlists import PathSearch
from nx_rnce.links.similarities import Space
from nx_rnce.links.steps import Network, Steps, degrees_and_strengths
from nx_rnce.runtime.threads import ThreadPool
from nx_rnce.vectors.node_vectors import NodeVectors, rows_of

_FEATURE_DAMPING, _FEATURE_STEPS = 0.7, 8


class Profiles(NamedTuple):
    """A row for each of the graph's nodes, or one row for a node that it lacks."""

    steps: Steps
    strengths: np.ndarray
    spaces: list[Space]
    traits: np.ndarray  # evidence about a node by itself, such as its degree
    are_nodes: bool


class Context:
    """A graph, its vectors and its encoded features, prepared for gathering evidence."""

    def __init__(
        self,
        graph: CSRGraph,
        vectors: NodeVectors,
        features: np.ndarray | None,
        pool: ThreadPool,
        whole: Network | None = None,
    ) -> None:
        self.features = features
        self.graph, self.types, self.network = graph, type_codes(graph), Network(graph, whole)
        self.search = PathSearch(self.network)
        values = vectors.vectors.copy()
        values[rows_of(vectors, vectors.untrained)] = 0
        self.recommends = vectors.info.get("task") == "recommend"
        # The rows whose dot products find a source's candidates.
        self.searched = values if self.recommends else unit_rows(values)
        adjacency = sum(self.network.matrices[1:], self.network.matrices[0])
        # The last column of a recommender's vectors is popularity, which the degrees say better.
        spaces = [Space.of(values[:, :-1] if self.recommends else values, adjacency, pool)]
        if features is not None:
            smoothed = PaddedMatrix.of(features)
            diffuse(adjacency, smoothed, _FEATURE_DAMPING, _FEATURE_STEPS, pool)
            spaces += [Space.of(own, adjacency, pool) for own in (features, smoothed.values)]
        self.nodes = self._profiles(self.network.matrices, self.network.outer, spaces, are_nodes=True)

    def newcomer(self, neighbours: np.ndarray, relation: Hashable) -> Profiles:
        """A node with edges of a relation, by default the largest, to `neighbours`, which are sorted rows."""
        shape = 1, len(self.graph)
        edges = sp.csr_array((np.ones(len(neighbours), np.float32), neighbours, [0, len(neighbours)]), shape=shape)
        matrices = [sp.csr_array(shape, dtype=np.float32)] * len(self.network.matrices)
        matrices[self.network.kind_of.get(relation, 0)] = edges
        # A hub says less about its neighbours.
        say = np.maximum(self.network.degree[neighbours], 1) ** -0.25
        spaces = [space.newcomer(neighbours, say) for space in self.nodes.spaces]
        return self._profiles(matrices, Steps.of(list(map(self.network.narrowed, matrices))), spaces, are_nodes=False)

    def _profiles(self, matrices: list[sp.csr_array], steps: Steps, spaces: list[Space], are_nodes: bool) -> Profiles:
        degrees, strengths = degrees_and_strengths(matrices)
        degree, log_degrees = degrees.sum(axis=1), np.log1p(self.network.degree)
        around = sum(matrix @ log_degrees for matrix in matrices) / np.maximum(strengths.sum(axis=1), 1e-30)
        traits = [np.log1p(degree), 1 / (1 + degree), around, *(space.cohesion for space in spaces)]
        if len(matrices) > 1:
            traits.append(np.log1p(degrees))
        if self.network.weighted:
            traits.append(np.log1p(strengths.sum(axis=1)))
        return Profiles(steps, strengths, spaces, np.column_stack(traits).astype(np.float32), are_nodes)
