"""Counts of short paths between a pair, with several discounts for hubs."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.links.context import CandidatePool, Context, QueryBatch, Visitor
from nx_rnce.links.paths.counts import PathCounter
from nx_rnce.links.paths.search import PathSearch
from nx_rnce.links.paths.steps import Steps, degrees_and_strengths
from nx_rnce.links.paths.types import HEURISTICS, PathType, path_types
from nx_rnce.links.signals.signal import Candidates, Column, Reason, Signal

_FIXED_WEIGHTS = {HEURISTICS["resource allocation"]: 1.0, HEURISTICS["three-step paths"]: 0.3}
SHARED, THREE_STEPS = "shared neighbours", "three-step paths"
_SHOWN = 5


class Profile(NamedTuple):
    steps: Steps
    strengths: np.ndarray


class Paths(Signal):
    name = "paths"

    @classmethod
    def settings_for(cls, context: Context, by_relation: bool) -> dict[str, Any]:
        return {"types": [list(own) for own in path_types(context.network, context.is_bipartite, by_relation)]}

    def __init__(self, context: Context, types: list[list[Any]]) -> None:
        super().__init__(context)
        network = context.network
        self._types = [PathType(tuple(kinds), tuple(dampings), *rest) for kinds, dampings, *rest in types]
        self._counter, self._search = PathCounter(network, self._types), PathSearch.of(network)
        self.nodes = Profile(network.outer, network.strengths)
        self.columns = [
            Column(own.name, self._words(own), True, own.reversed(network).name, self._fixed_weight(own))
            for own in self._types
        ]

    def _words(self, path: PathType) -> str:
        directed = self.context.graph.directed
        if len(path.kinds) == 1:
            return "an edge the other way" if directed and path.kinds[0] % 2 else "another edge of this pair"
        if len(path.kinds) == 2:
            return SHARED
        return "items with the same users" if self.context.is_bipartite else THREE_STEPS

    def _fixed_weight(self, path: PathType) -> float:
        leads_forward = self.context.graph.directed and len(path.kinds) > 1 and set(path.kinds) == {0}
        alternates = self.context.graph.directed and path.kinds == (0, 1, 0)
        return 0.3 if leads_forward or alternates else _FIXED_WEIGHTS.get(path, 0.0)

    def visitor_profile(self, batch: QueryBatch, visitor: Visitor) -> Profile:
        matrices = visitor_matrices(self.context, visitor)
        return Profile(Steps.of(list(map(self.context.network.narrowed, matrices))), degrees_and_strengths(matrices)[1])

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        first, strengths = self.profile(batch)
        return self._counter.count(first, strengths, sources, targets, batch.visitor is None)

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        return [self._search.best(self.profile(batch).steps, batch.known, batch.rows, sizes, pool.allowed)]

    def baselines(self, values: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        return {name: values[:, self._types.index(own)] for name, own in HEURISTICS.items() if own in self._types}

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        network, source = self.context.network, int(batch.rows[0])
        lengths = {
            len(own.kinds) for own, column in zip(self._types, self.columns, strict=True) if column.evidence == evidence
        }
        edges, damping = network.adjacency, np.maximum(network.degree, 1) ** np.float32(-0.5)
        near, far = (sp.csr_array(edges[[node]].multiply(damping)) for node in (source, target))
        if lengths == {2}:
            through = near.multiply(far).tocoo()
            words = f"{through.nnz or 'no'} shared neighbour{'s' * (through.nnz != 1)}"
        elif lengths == {3}:
            through = near.multiply(far @ edges).tocoo()
            words = evidence if through.nnz else f"no {evidence}"
        else:
            return Reason(evidence if edges[source, target] else f"not {evidence}", [])
        return Reason(words, through.col[np.argsort(-through.data, kind="stable")[:_SHOWN]].tolist())


def visitor_matrices(context: Context, visitor: Visitor) -> list[sp.csr_array]:
    """A visitor's edges of each kind, in one row. A weight counts by its logarithm, beside the visitor's median."""
    likes, shape = visitor.history.take(~visitor.history.disliked_pairs(directed=True)), (1, len(context.graph))
    kinds = np.array(context.setting.kinds)[np.zeros(len(likes), int) if likes.relations is None else likes.relations]
    matrices = []
    for kind in range(len(context.network.matrices)):
        nodes, places = np.unique(likes.targets[kinds == kind], return_inverse=True)
        weights = np.bincount(places, likes.weights[kinds == kind]) if len(nodes) else np.ones(0)
        weights = np.log2(1 + weights / np.median(weights)) if len(nodes) else weights
        matrices.append(sp.csr_array((weights.astype(np.float32), nodes.astype(np.int32), [0, len(nodes)]), shape))
    return matrices
