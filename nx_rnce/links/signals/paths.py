"""Counts of the short paths between a pair's ends, with several discounts for hubs."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nx_rnce._core.runtime.messages import counted
from nx_rnce.links.candidates import Candidates
from nx_rnce.links.paths.counts import PathCounter
from nx_rnce.links.paths.search import PathSearch
from nx_rnce.links.paths.steps import TypedSteps, degrees_and_strengths
from nx_rnce.links.paths.types import HEURISTICS, PathType, path_types
from nx_rnce.links.signals.signal import Column, Reason, Signal, strongest_nodes
from nx_rnce.links.signals.visitor_edges import adjacency_row, edge_matrices
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import CandidatePool, QueryBatch, Visitor

_FIXED_WEIGHTS = {HEURISTICS["resource allocation"]: 1.0, HEURISTICS["three-step paths"]: 0.3}
# In a directed graph, the kind 0 leads along an edge and 1 against it.
_FIXED_WEIGHTS_BY_DIRECTIONS = {(0, 0): 0.3, (0, 0, 0): 0.3, (0, 1, 0): 0.3}


class _PathProfile(NamedTuple):
    first_steps: TypedSteps
    strengths: np.ndarray  # by kind


class Paths(Signal):
    name = "paths"

    @classmethod
    def settings_for(cls, snapshot: Snapshot, counts_other_relations: bool = False) -> dict[str, Any]:
        types = path_types(snapshot.network, snapshot.is_bipartite, counts_other_relations)
        return {"types": [list(path) for path in types]}

    def __init__(self, snapshot: Snapshot, types: list[list[Any]]) -> None:
        super().__init__(snapshot)
        network = snapshot.network
        self._types = [PathType(tuple(kinds), tuple(dampings), *rest) for kinds, dampings, *rest in types]
        self._counter = PathCounter(network, self._types)
        self._search = PathSearch.of(network)
        self.graph_profile = _PathProfile(network.end_steps, network.strengths)
        self.columns = [self._column(path) for path in self._types]

    def _column(self, path: PathType) -> Column:
        directed = self.snapshot.graph.directed
        if len(path.kinds) == 1:
            evidence = "an edge the other way" if directed and path.kinds[0] % 2 else "another edge of this pair"
        elif len(path.kinds) == 2:
            evidence = "shared neighbours"
        else:
            evidence = "items with the same users" if self.snapshot.is_bipartite else "three-step paths"
        weight = _FIXED_WEIGHTS.get(path, 0.0)
        if directed:
            weight = _FIXED_WEIGHTS_BY_DIRECTIONS.get(path.kinds, weight)
        mirror = path.reversed(self.snapshot.network).name
        return Column(path.name, evidence, is_count=True, mirror=mirror, fixed_weight=weight)

    def visitor_profile(self, visitor: Visitor) -> _PathProfile:
        matrices = edge_matrices(visitor, self.snapshot)
        first_steps = TypedSteps.from_matrices([self.snapshot.network.capped(matrix) for matrix in matrices])
        return _PathProfile(first_steps, degrees_and_strengths(matrices)[1])

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        first_steps, strengths = self.profile(batch)
        return self._counter.count(first_steps, strengths, sources, targets, in_graph=batch.visitor is None)

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        first_steps = self.profile(batch).first_steps.without_kinds()
        return [self._search.best(first_steps, batch.known, batch.rows, sizes, pool.allowed)]

    def baselines(self, values: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        return {name: values[:, self._types.index(path)] for name, path in HEURISTICS.items() if path in self._types}

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        """Name the source's neighbours that the strongest paths go through."""
        adjacency, from_source = self.snapshot.network.adjacency, adjacency_row(batch)
        source_name, target_name = batch.names(target)
        path = self._types[[column.evidence for column in self.columns].index(evidence)]
        if len(path.kinds) == 1:
            return Reason(self._direct_edge_in_words(batch, target, path.kinds[0]), [])
        damping = self._explanation_damping
        from_target = adjacency[[target]]
        around_target = np.zeros(len(damping), np.float32)
        around_target[from_target.indices] = from_target.data * damping[from_target.indices]
        neighbours, weights = from_source.indices, from_source.data * damping[from_source.indices]
        if len(path.kinds) == 2:
            strengths = weights * around_target[neighbours]
            count = int(np.count_nonzero(strengths))
            words = counted(count, "shared neighbour") if count else "no shared neighbours"
            return Reason(words, strongest_nodes(neighbours, strengths, 5))
        # A path that goes through one of its ends says nothing.
        if batch.visitor is None:
            around_target[batch.rows[0]] = 0
        strengths = weights * (adjacency[neighbours] @ around_target) * (neighbours != target)
        via = strongest_nodes(neighbours, strengths, 5)
        if self.snapshot.is_bipartite:
            shares = "shares users" if via else "shares no users"
            return Reason(f"{target_name} {shares} with the items of {source_name}", via)
        some = "neighbours" if via else "no neighbours"
        return Reason(f"{some} of {source_name} are linked to neighbours of {target_name}", via)

    def _direct_edge_in_words(self, batch: QueryBatch, target: int, kind: int) -> str:
        source_name, target_name = batch.names(target)
        network = self.snapshot.network
        matrices = network.matrices if batch.visitor is None else edge_matrices(batch.visitor, self.snapshot)
        edges = "an edge" if matrices[kind][batch.rows[0], target] else "no edge"
        if not self.snapshot.graph.directed:
            return f"{edges} between {source_name} and {target_name}"
        start, end = (target_name, source_name) if kind % 2 else (source_name, target_name)
        return f"{edges} from {start} to {end}"

    @cached_property
    def _explanation_damping(self) -> np.ndarray:
        return np.maximum(self.snapshot.network.degree, 1) ** np.float32(-0.5)
