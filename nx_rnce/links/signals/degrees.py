"""How many edges each end of a pair has, and how many its neighbours have."""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.messages import counted
from nx_rnce.links.paths.steps import degrees_and_strengths
from nx_rnce.links.signals.signal import Column, Reason, Signal, for_both_ends
from nx_rnce.links.signals.visitor_edges import adjacency_row, edge_matrices
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import QueryBatch, Visitor


def trait_names(kinds: int, weighted: bool) -> list[str]:
    """The names of the columns about one node, in a network with so many `kinds` of step."""
    names = ["degree", "inverse degree", "degree of neighbours"]
    if kinds > 1:
        names += [f"degree of kind {kind}" for kind in range(kinds)]
    if weighted:
        names.append("strength")
    return names


class Degrees(Signal):
    name = "degrees"

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        network = snapshot.network
        weights = {"source degree": 0.05, "target degree": 0.05}
        if snapshot.graph.directed:  # the source's edges out, and the target's edges in
            weights |= {"source degree of kind 0": 0.1, "target degree of kind 1": 0.1}
        names = trait_names(len(network.matrices), network.weighted)
        columns = for_both_ends([Column(name, "popularity of the {}") for name in names])
        self.columns = [column._replace(fixed_weight=weights.get(column.name, 0.0)) for column in columns]
        self._log_degrees = np.log1p(network.degree)
        self.graph_profile = self._traits(network.matrices)

    def _traits(self, matrices: list[sp.csr_array]) -> np.ndarray:
        """The columns of `trait_names`, for each row of the matrices."""
        degrees, strengths = degrees_and_strengths(matrices)
        degree, strength = degrees.sum(axis=1), strengths.sum(axis=1)
        mean_of_neighbours = sum(matrix @ self._log_degrees for matrix in matrices) / np.maximum(strength, 1e-30)
        traits = [np.log1p(degree), 1 / (1 + degree), mean_of_neighbours]
        if len(matrices) > 1:
            traits.append(np.log1p(degrees))
        if self.snapshot.network.weighted:
            traits.append(np.log1p(strength))
        return np.column_stack(traits).astype(np.float32)

    def visitor_profile(self, visitor: Visitor) -> np.ndarray:
        return self._traits(edge_matrices(visitor, self.snapshot))

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.hstack([self.profile(batch)[sources], self.graph_profile[targets]])

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        source_name, target_name = batch.names(target)
        if evidence.endswith("target"):
            return Reason(f"{target_name} has {counted(int(self.snapshot.network.degree[target]), 'edge')}", [])
        degree = adjacency_row(batch).nnz if batch.visitor else int(self.snapshot.network.degree[batch.rows[0]])
        return Reason(f"{source_name} has {counted(degree, 'edge')}", [])
