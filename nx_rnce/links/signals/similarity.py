"""Cosines between a pair's ends and their neighbourhoods: of the nodes' vectors, and of their features."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.products import diffuse, multiply_add, scaled
from nx_rnce._core.linalg.rows import dot
from nx_rnce._core.linalg.simd import TiledRows
from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.links.candidates import Candidates, nearest
from nx_rnce.links.embedding import signal_embedding
from nx_rnce.links.paths.steps import Network
from nx_rnce.links.signals.signal import Column, Reason, Signal, for_both_ends, strongest_nodes
from nx_rnce.links.signals.visitor_edges import adjacency_row, edge_matrices
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import CandidatePool, QueryBatch, Visitor
from nx_rnce.links.workspace import Workspace
from nx_rnce.methods.recommender import USER_CONSTANT
from nx_rnce.vectors.node_vectors import rows_of

# The spaces that nodes are compared in.
VECTORS, FEATURES, SMOOTHED = "vectors", "features", "smoothed features"
_SMOOTHING_DAMPING, _SMOOTHING_STEPS = 0.7, 8
# A search by vectors takes quadratic time. Among more targets than this, only a recommender does it.
_MAX_SEARCHED_TARGETS = 50_000
_MIN_DISTANT_SHARE = 0.12


class _Space(NamedTuple):
    """Nodes in one space."""

    nodes: PaddedMatrix  # unit vectors
    neighbourhoods: PaddedMatrix  # the mean of each node's neighbours' vectors, scaled to length 1
    traits: np.ndarray  # "cohesion", the length of that mean; and "fit", the node's cosine with it

    @classmethod
    def of_graph(cls, vectors: np.ndarray, adjacency: sp.csr_array, pool: ThreadPool) -> "_Space":
        nodes, means = PaddedMatrix.of(vectors), PaddedMatrix(*vectors.shape)
        unit_rows(nodes.values, out=nodes.values)
        averaging = scaled(adjacency, 1 / np.maximum(adjacency.sum(axis=1), 1e-30))
        multiply_add(averaging, nodes, means, pool, (1.0, 0.0, 0.0))
        return cls._from_means(nodes, means)

    def of_new_node(self, neighbours: np.ndarray, weights: np.ndarray, vector: np.ndarray | None) -> "_Space":
        """One row for a node outside the graph. Without a `vector`, it takes the mean of its neighbours'."""
        mean = (weights / max(weights.sum(), 1e-30) @ self.nodes.values[neighbours])[None]
        node = unit_rows(mean if vector is None else vector[None])
        return self._from_means(PaddedMatrix.of(node), PaddedMatrix.of(mean))

    @classmethod
    def _from_means(cls, nodes: PaddedMatrix, means: PaddedMatrix) -> "_Space":
        cohesion = row_norms(means.values)
        unit_rows(means.values, out=means.values)
        fit = np.einsum("ij,ij->i", nodes.values, means.values)
        return cls(nodes, means, np.column_stack([cohesion, fit]))

    def cosines(self, sources: np.ndarray, other: "_Space", targets: np.ndarray) -> np.ndarray:
        """For each pair: the cosines of the source's two vectors here with the target's two in `other`."""
        cosines = np.empty((len(sources), 4), np.float32)
        tables = self.nodes.rows, self.neighbourhoods.rows, other.nodes.rows, other.neighbourhoods.rows
        _fill_cosines(*tables, sources, targets, cosines)
        return cosines


class Similarity(Signal):
    name = "similarity"

    @classmethod
    def settings_for(cls, snapshot: Snapshot, uses_vectors: bool) -> dict[str, Any] | None:
        spaces = [VECTORS] if uses_vectors else []
        if snapshot.features is not None:
            spaces += [FEATURES, SMOOTHED]
        return {"spaces": spaces} if spaces else None

    @classmethod
    def cost(cls, settings: dict[str, Any]) -> float:
        return 2.0 if VECTORS in settings["spaces"] else 1.0

    @classmethod
    def prepare(cls, snapshot: Snapshot, workspace: Workspace, **settings: Any) -> Self:
        return cls(snapshot, workspace, **settings)

    def __init__(self, snapshot: Snapshot, workspace: Workspace, spaces: list[str]) -> None:
        super().__init__(snapshot)
        self._is_recommender = snapshot.is_bipartite and VECTORS in spaces
        self.is_last_resort = not self._is_recommender and FEATURES not in spaces
        self.columns = [column for name in spaces for column in space_columns(name)]
        adjacency = snapshot.network.adjacency
        tables = {FEATURES: np.asarray(snapshot.features)}
        if VECTORS in spaces:
            vectors = _trained_vectors(snapshot, workspace)
            # The last column of a recommender's vectors is popularity, which the degrees give better.
            tables[VECTORS] = vectors[:, :-1] if self._is_recommender else vectors
        with workspace.threads() as pool:
            if SMOOTHED in spaces:
                smoothed = PaddedMatrix.of(tables[FEATURES])
                diffuse(adjacency, smoothed, _SMOOTHING_DAMPING, _SMOOTHING_STEPS, pool)
                tables[SMOOTHED] = smoothed.values
            self.graph_profile = {name: _Space.of_graph(tables[name], adjacency, pool) for name in spaces}
        self._search_space = VECTORS if self._is_recommender else spaces[-1]
        self._search_table = vectors if self._is_recommender else self.graph_profile[self._search_space].nodes.values

    def visitor_profile(self, visitor: Visitor) -> dict[str, _Space]:
        edges = sp.hstack(edge_matrices(visitor, self.snapshot), format="csr")
        neighbours = edges.indices % len(self.snapshot.graph)
        # A hub says less about its neighbours.
        weights = edges.data * np.maximum(self.snapshot.network.degree[neighbours], 1) ** -0.25
        return {
            name: space.of_new_node(neighbours, weights, None if name == VECTORS else visitor.features)
            for name, space in self.graph_profile.items()
        }

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        parts = []
        for name, of_sources in self.profile(batch).items():
            of_targets = self.graph_profile[name]
            cosines = of_sources.cosines(sources, of_targets, targets)
            parts += [cosines, of_sources.traits[sources], of_targets.traits[targets]]
        return np.hstack(parts)

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        if not self._is_recommender and len(pool.by_popularity) > _MAX_SEARCHED_TARGETS:
            return []
        if batch.visitor is None:
            queries = self._search_table[batch.rows]
        else:
            queries = self.profile(batch)[self._search_space].nodes.values.copy()
            if self._is_recommender:
                queries = np.pad(queries, ((0, 0), (0, 1)), constant_values=USER_CONSTANT)
        # A recommender's vectors find better candidates than its paths, so they propose more.
        count = int(sizes.min()) * (3 if self._is_recommender else 1)
        return [
            nearest(batch, pool, queries, self._search_table, self.name, count),
            *self._newcomers(batch, pool, sizes),
        ]

    def _newcomers(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        """A recommender has no vectors for items without edges. Propose those by their features."""
        if not self._is_recommender or FEATURES not in self.graph_profile:
            return []
        if "newcomers" not in pool.cache:
            is_new = pool.allowed & (self.snapshot.network.degree == 0)
            pool.cache["newcomers"] = CandidatePool(is_new, np.flatnonzero(is_new), {})
        newcomers = pool.cache["newcomers"]
        if len(newcomers.by_popularity) == 0:
            return []
        tastes = self.profile(batch)[FEATURES].neighbourhoods.values[batch.rows]
        return [
            nearest(batch, newcomers, tastes, self.graph_profile[FEATURES].nodes.values, self.name, int(sizes.min()))
        ]

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        """Name the source's neighbours that are most like the target."""
        vectors = self.graph_profile[VECTORS if VECTORS in evidence else FEATURES].nodes.values
        types = self.snapshot.types
        neighbours = adjacency_row(batch).indices
        neighbours = neighbours[(types[neighbours] == types[target]) & (neighbours != target)]
        source_name, target_name = batch.names(target)
        subject = f"by {'its vector' if VECTORS in evidence else 'its features'}, {target_name}"
        likes = f"the items of {source_name}" if self.snapshot.is_bipartite else f"{source_name} and its neighbours"
        via = strongest_nodes(neighbours, vectors[neighbours] @ vectors[target], 3)
        return Reason(f"{subject} is like {likes}", via, f"{subject} is not much like {likes}")


def space_columns(space: str) -> list[Column]:
    """The four cosines, and the two traits of each end."""
    evidence = f"similar {VECTORS if space == VECTORS else FEATURES}"
    around_target = f"{space}: source and around target"
    around_source = f"{space}: around source and target"
    cosines = [
        Column(f"{space}: ends", evidence, fixed_weight=0.0 if space == SMOOTHED else 1.0),
        Column(around_target, evidence, mirror=around_source),
        Column(around_source, evidence, mirror=around_target),
        Column(f"{space}: around both", evidence),
    ]
    traits = for_both_ends([Column(f"{space}: cohesion", evidence), Column(f"{space}: fit", evidence)])
    return [column._replace(is_support=True) for column in cosines] + traits


def _trained_vectors(snapshot: Snapshot, workspace: Workspace) -> np.ndarray:
    """The graph's embedding, which is trained once and kept in the workspace, with zeros for nodes without edges."""
    embedding = workspace.embedding = workspace.embedding or signal_embedding(snapshot, workspace)
    vectors = embedding.vectors.copy()
    vectors[rows_of(embedding, embedding.untrained)] = 0
    return vectors


def has_distant_edges(network: Network, sample_size: int = 500, max_degree: int = 64) -> bool:
    """Whether many edges have ends that no other path of two or three steps joins. Edges to leaves are left out."""
    edges = network.adjacency.tocoo()
    degrees = np.diff(network.adjacency.indptr)
    eligible = np.flatnonzero((degrees[edges.row] > 1) & (degrees[edges.col] > 1))
    if len(eligible) == 0:
        return True
    sample = eligible[:: math.ceil(len(eligible) / sample_size)]
    # Each of these matrices flags some nodes, in a row for each edge of the sample.
    identity = sp.eye_array(len(degrees), format="csr")
    sources, targets = identity[edges.row[sample]], identity[edges.col[sample]]
    step = sp.csr_array(network.capped(network.adjacency, max_degree) > 0, dtype=np.float32)
    beside_source = sp.csr_array((sources @ step) > targets, dtype=np.float32)
    beside_target = sp.csr_array((targets @ step) > sources, dtype=np.float32)
    path_counts = (beside_source + beside_source @ step).multiply(beside_target).sum(axis=1)
    return bool(np.mean(path_counts == 0) > _MIN_DISTANT_SHARE)


@compiled
def _fill_cosines(
    source_vectors: TiledRows,
    around_sources: TiledRows,
    target_vectors: TiledRows,
    around_targets: TiledRows,
    sources: np.ndarray,
    targets: np.ndarray,
    out: np.ndarray,
) -> None:
    for pair in range(len(sources)):
        source, target = sources[pair], targets[pair]
        out[pair, 0] = dot(source_vectors, source, target_vectors, target)
        out[pair, 1] = dot(source_vectors, source, around_targets, target)
        out[pair, 2] = dot(around_sources, source, target_vectors, target)
        out[pair, 3] = dot(around_sources, source, around_targets, target)
