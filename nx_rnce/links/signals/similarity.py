"""Cosines between a pair's ends and their neighbourhoods: of the nodes' vectors, and of their features."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.linalg.padded import PaddedMatrix
from nx_rnce._core.linalg.products import diffuse, multiply_add, scaled
from nx_rnce._core.linalg.rows import dot
from nx_rnce._core.linalg.simd import Rows
from nx_rnce._core.runtime.jit import compiled
from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.graph.typed import type_codes
from nx_rnce.links.candidates import nearest, pool_rows
from nx_rnce.links.context import NEXT, CandidatePool, Context, QueryBatch, Visitor
from nx_rnce.links.embedding import signal_embedding
from nx_rnce.links.signals.paths import visitor_matrices
from nx_rnce.links.signals.signal import Candidates, Column, Reason, Signal, for_both_ends
from nx_rnce.methods.recommender import USER_CONSTANT
from nx_rnce.vectors.node_vectors import rows_of

VECTORS, FEATURES, SMOOTHED = "vectors", "features", "smoothed features"
_FEATURE_DAMPING, _FEATURE_STEPS = 0.7, 8
# Searching by vectors is quadratic. Beyond so many targets, only a recommender does it.
_MOST_SEARCHED = 50_000
# A recommender's vectors propose this many times as many candidates as its paths.
_RECOMMENDED = 3
# Vectors know what lies beyond three steps. They are trained if so many edges have no shorter way round.
_FAR_SHARE, _SAMPLE, _SHOWN = 0.12, 500, 3


class Space(NamedTuple):
    """Each node's unit vector, and the mean direction of its neighbours' vectors."""

    own: PaddedMatrix
    around: PaddedMatrix
    cohesion: np.ndarray  # the length of that mean, and the node's cosine with it

    @classmethod
    def of(cls, vectors: np.ndarray, adjacency: sp.csr_array, pool: ThreadPool) -> "Space":
        own, around = PaddedMatrix.of(vectors), PaddedMatrix(*vectors.shape)
        unit_rows(own.values, out=own.values)
        multiply_add(
            scaled(adjacency, 1 / np.maximum(adjacency.sum(axis=1), 1e-30)), own, around, pool, (1.0, 0.0, 0.0)
        )
        return cls._finished(own, around)

    @classmethod
    def _finished(cls, own: PaddedMatrix, around: PaddedMatrix) -> "Space":
        lengths = row_norms(around.values)
        unit_rows(around.values, out=around.values)
        return cls(own, around, np.column_stack([lengths, np.einsum("ij,ij->i", own.values, around.values)]))

    def for_visitor(self, neighbours: np.ndarray, weights: np.ndarray, own: np.ndarray | None) -> "Space":
        mean = (weights / max(weights.sum(), 1e-30) @ self.own.values[neighbours])[None]
        return self._finished(PaddedMatrix.of(unit_rows(mean if own is None else own[None])), PaddedMatrix.of(mean))


class Similarity(Signal):
    name = "similarity"

    @classmethod
    def settings_for(cls, context: Context, by_relation: bool) -> dict[str, Any] | None:
        spaces = [FEATURES, SMOOTHED] if context.features is not None else []
        if context.is_bipartite:
            needs_vectors = context.setting.horizon != NEXT
        else:
            needs_vectors = (
                not (context.relations or context.setting.horizon) and _share_far_apart(context) > _FAR_SHARE
            )
        spaces = [VECTORS, *spaces] if needs_vectors else spaces
        return {"spaces": spaces} if spaces else None

    @classmethod
    def cost(cls, settings: dict[str, Any]) -> float:
        return 2.0 if VECTORS in settings["spaces"] else 1.0

    def __init__(self, context: Context, spaces: list[str]) -> None:
        super().__init__(context)
        self._names, adjacency = spaces, context.network.adjacency
        self._recommends = context.is_bipartite and VECTORS in spaces
        self.is_last_resort = not self._recommends and FEATURES not in spaces
        tables = dict.fromkeys([FEATURES], context.features)
        if VECTORS in spaces:
            kv = context.embedding = context.embedding or signal_embedding(context)
            values = kv.vectors.copy()
            values[rows_of(kv, kv.untrained)] = 0
            # The last column of a recommender's vectors is popularity, which the degrees say better.
            tables[VECTORS] = values[:, :-1] if self._recommends else values
        with context.threads() as pool:
            if SMOOTHED in spaces:
                smoothed = PaddedMatrix.of(np.asarray(context.features))
                diffuse(adjacency, smoothed, _FEATURE_DAMPING, _FEATURE_STEPS, pool)
                tables[SMOOTHED] = smoothed.values
            self.nodes = [Space.of(np.asarray(tables[name]), adjacency, pool) for name in spaces]
        self._searched = 0 if self._recommends else len(spaces) - 1
        self._rows = values if self._recommends else self.nodes[self._searched].own.values
        self.columns = [column for name in spaces for column in space_columns(name)]

    def visitor_profile(self, batch: QueryBatch, visitor: Visitor) -> list[Space]:
        edges = sp.hstack(visitor_matrices(self.context, visitor), format="csr")
        neighbours = edges.indices % len(self.context.graph)
        # A hub says less about its neighbours.
        weights = edges.data * np.maximum(self.context.network.degree[neighbours], 1) ** -0.25
        return [
            space.for_visitor(neighbours, weights, None if name == VECTORS else visitor.features)
            for name, space in zip(self._names, self.nodes, strict=True)
        ]

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        parts = []
        for own, other in zip(self.profile(batch), self.nodes, strict=True):
            cosines = np.empty((len(sources), 4), np.float32)
            _cosines(own.own.rows, own.around.rows, sources, other.own.rows, other.around.rows, targets, cosines)
            parts += [cosines, own.cohesion[sources], other.cohesion[targets]]
        return np.hstack(parts)

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        if not self._recommends and len(pool.by_popularity) > _MOST_SEARCHED:
            return []
        if batch.visitor is None:
            queries = self._rows[batch.rows]
        else:
            own = self.profile(batch)[self._searched].own.values
            queries = np.pad(own, ((0, 0), (0, int(self._recommends))), constant_values=USER_CONSTANT)
        count = int(sizes.min()) * (_RECOMMENDED if self._recommends else 1)
        return [nearest(batch, pool, queries, pool_rows(pool, self.name, self._rows), count)]

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        vectors = self.nodes[self._names.index(VECTORS if VECTORS in evidence else FEATURES)].own.values
        source, types = int(batch.rows[0]), type_codes(self.context.graph)
        neighbours = self.context.network.adjacency[[source]].indices
        neighbours = neighbours[(types[neighbours] == types[target]) & (neighbours != target)]
        cosines = vectors[neighbours] @ vectors[target]
        closest = [at for at in np.argsort(-cosines, kind="stable")[:_SHOWN] if cosines[at] > 0]
        return Reason(evidence, neighbours[closest].tolist())


def space_columns(space: str) -> list[Column]:
    evidence = f"similar {VECTORS if space == VECTORS else FEATURES}"
    across = f"{space}: source and around target", f"{space}: around source and target"
    return [
        Column(f"{space}: ends", evidence, weight=1.0 if space != SMOOTHED else 0.0),
        Column(across[0], evidence, mirror=across[1]),
        Column(across[1], evidence, mirror=across[0]),
        Column(f"{space}: around both", evidence),
        *for_both_ends([Column(f"{space}: {name}", evidence) for name in ("cohesion", "fit")]),
    ]


def _share_far_apart(context: Context) -> float:
    """Of a sample of the edges between nodes that have others too, the share that lie on no cycle of three or four."""
    edges = sp.csr_array(context.network.narrowed(context.network.adjacency, 64) > 0, dtype=np.float32)
    cells, degrees = context.network.adjacency.tocoo(), np.diff(context.network.adjacency.indptr)
    eligible = np.flatnonzero((degrees[cells.row] > 1) & (degrees[cells.col] > 1))
    if len(eligible) == 0:
        return 1.0
    chosen = eligible[:: -(-len(eligible) // _SAMPLE)]
    ends = [
        sp.csr_array((np.ones(len(chosen)), (np.arange(len(chosen)), own[chosen])), (len(chosen), edges.shape[0]))
        for own in cells.coords
    ]
    near, far = (
        sp.csr_array((own @ edges) > other, dtype=np.float32) for own, other in zip(ends, ends[::-1], strict=True)
    )
    return float(np.mean((near + near @ edges).multiply(far).sum(axis=1) == 0))


@compiled
def _cosines(
    X: Rows, near_x: Rows, sources: np.ndarray, Y: Rows, near_y: Rows, targets: np.ndarray, out: np.ndarray
) -> None:
    for p in range(len(sources)):
        i, j = sources[p], targets[p]
        out[p, 0], out[p, 1] = dot(X, i, Y, j), dot(X, i, near_y, j)
        out[p, 2], out[p, 3] = dot(near_x, i, Y, j), dot(near_x, i, near_y, j)
