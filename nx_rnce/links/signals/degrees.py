"""How many edges each end has, and how many its neighbours have."""

import numpy as np
import scipy.sparse as sp

from nx_rnce.links.context import Context, QueryBatch, Visitor
from nx_rnce.links.paths.steps import degrees_and_strengths
from nx_rnce.links.signals.paths import visitor_matrices
from nx_rnce.links.signals.signal import Column, Reason, Signal, for_both_ends

_EVIDENCE = "popularity of the {}"


def trait_names(kinds: int, weighted: bool) -> list[str]:
    by_kind = [f"degree of kind {kind}" for kind in range(kinds) if kinds > 1]
    return ["degree", "inverse degree", "degree of neighbours", *by_kind, *["strength"] * weighted]


class Degrees(Signal):
    name = "degrees"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        network = context.network
        names = trait_names(len(network.matrices), network.weighted)[1:]
        self.columns = for_both_ends(
            [Column("degree", _EVIDENCE, weight=0.05), *(Column(own, _EVIDENCE) for own in names)]
        )
        if context.graph.directed:
            leading = "source degree of kind 0", "target degree of kind 1"
            self.columns = [own._replace(weight=0.1) if own.name in leading else own for own in self.columns]
        self._log_degrees = np.log1p(network.degree)
        self.nodes = self._traits(network.matrices)

    def _traits(self, matrices: list[sp.csr_array]) -> np.ndarray:
        degrees, strengths = degrees_and_strengths(matrices)
        degree, strength = degrees.sum(axis=1), strengths.sum(axis=1)
        around = sum(matrix @ self._log_degrees for matrix in matrices) / np.maximum(strength, 1e-30)
        traits = [np.log1p(degree), 1 / (1 + degree), around]
        traits += [np.log1p(degrees)] * (len(matrices) > 1) + [np.log1p(strength)] * self.context.network.weighted
        return np.column_stack(traits).astype(np.float32)

    def visitor_profile(self, batch: QueryBatch, visitor: Visitor) -> np.ndarray:
        return self._traits(visitor_matrices(self.context, visitor))

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.hstack([self.profile(batch)[sources], self.nodes[targets]])

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        degree = int(self.context.network.degree[target if evidence.endswith("target") else batch.rows[0]])
        return Reason(f"{evidence}: {degree:,} edge{'s' * (degree != 1)}", [])
