"""What each end has of the relation that is asked about, and whether nodes like it have that relation."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce.links.context import Context, QueryBatch, Visitor
from nx_rnce.links.signals.signal import Column, Reason, Signal, for_both_ends

_EVIDENCE, _SHAPE = "edges of this relation at the {}", "how common this relation is"


def asked_kinds(batch: QueryBatch) -> tuple[int, int]:
    """The kinds of step that lead from the batch's sources to their targets, and back."""
    view, directed = batch.view, batch.view.context.graph.directed
    forward = 2 * int(view.relation or 0) + (view.backward and directed)
    return forward, forward ^ directed


class RelationDegrees(Signal):
    name = "relation degrees"

    @classmethod
    def settings_for(cls, context: Context, by_relation: bool) -> dict[str, Any] | None:
        return {} if by_relation else None

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        table, directed = context.relation_table, context.graph.directed
        kinds, shape = 2 * np.asarray(table.relations), (len(context.graph), 2 * len(context.relations))
        cells = np.append(table.sources, table.targets), np.append(kinds, kinds + directed)
        self.nodes = sp.csr_array((np.ones(2 * len(table), np.float32), cells), shape=shape)
        has = sp.csr_array(self.nodes > 0, dtype=np.float32)
        self._owners, self._sizes = has.sum(axis=0), self.nodes.sum(axis=0)
        # By kind: the share of the nodes with another kind that have this one too.
        self._shares = sp.csr_array((has.T @ has).multiply(1 / (self._owners + 1)))
        names = ["edges of the relation", "edges of its inverse"]
        traits = [Column(name, _EVIDENCE, weight=0.3 * (name == names[0])) for name in names]
        traits += [Column(name, _EVIDENCE) for name in ("lacks the relation", "best fit", "mean fit", "usual edges")]
        self.columns = [*for_both_ends(traits), Column("size of the relation", _SHAPE)]

    def visitor_profile(self, batch: QueryBatch, visitor: Visitor) -> sp.csr_array:
        history = visitor.history
        cells = history.sources, 2 * np.asarray(history.relations)
        return sp.csr_array((np.ones(len(history), np.float32), cells), shape=(1, self.nodes.shape[1]))

    def _traits(self, table: sp.csr_array, nodes: np.ndarray, kind: int, inverse: int) -> np.ndarray:
        rows, places = np.unique(nodes, return_inverse=True)
        own, shares = table[rows], self._shares[[kind]].toarray()[0]
        owners, shares[kind] = np.repeat(np.arange(len(rows)), np.diff(own.indptr)), 0
        degrees = [np.bincount(owners, own.data * (own.indices == each), len(rows)) for each in (kind, inverse)]
        best, total = np.zeros(len(rows)), np.bincount(owners, shares[own.indices], len(rows))
        np.maximum.at(best, owners, shares[own.indices])
        fits = np.log(np.column_stack([best, total / np.maximum(np.diff(own.indptr), 1)]) + 1e-3)
        usual = np.full(len(rows), np.log1p(self._sizes[kind] / max(self._owners[kind], 1)))
        return np.column_stack([*np.log1p(degrees), degrees[0] == 0, fits, usual]).astype(np.float32)[places]

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        forward, backward = asked_kinds(batch)
        size = np.full((len(sources), 1), np.log1p(self._sizes[forward]), np.float32)
        ends = (
            self._traits(self.profile(batch), sources, forward, backward),
            self._traits(self.nodes, targets, backward, forward),
        )
        return np.hstack([*ends, size])

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        if evidence == _SHAPE:
            return Reason(evidence, [])
        is_target = evidence.endswith("target")
        count = self.nodes[target if is_target else batch.rows[0], asked_kinds(batch)[is_target]]
        return Reason(f"{evidence}: {int(count):,}", [])
