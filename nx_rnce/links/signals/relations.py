"""How many edges of the asked relation each end has, and whether its other relations tend to come with that one."""

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.messages import counted
from nx_rnce.links.signals.signal import Column, Reason, Signal, for_both_ends
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import QueryBatch, Visitor

_OF_AN_END = "edges of this relation at the {}"
_OF_THE_RELATION = "how common this relation is"


def asked_kinds(batch: QueryBatch) -> tuple[int, int]:
    """The kinds of step that lead from the batch's sources to their targets, and back."""
    directed = batch.view.snapshot.graph.directed
    kind = 2 * int(batch.view.relation or 0) + (batch.view.backward and directed)
    return kind, kind ^ directed


class RelationDegrees(Signal):
    """Its profile is a matrix with each node's number of steps of each kind."""

    name = "relation degrees"

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        table = snapshot.relation_table
        forward_kinds = 2 * np.asarray(table.relations)
        nodes = np.append(table.sources, table.targets)
        kinds = np.append(forward_kinds, forward_kinds ^ snapshot.graph.directed)
        shape = len(snapshot.graph), 2 * len(snapshot.relations)
        self.graph_profile = sp.csr_array((np.ones(len(nodes), np.float32), (nodes, kinds)), shape=shape)
        has_kind = sp.csr_array(self.graph_profile > 0, dtype=np.float32)
        self._node_counts = has_kind.sum(axis=0)
        self._step_counts = self.graph_profile.sum(axis=0)
        # The "fit": of the nodes that have the column's kind, the share that have the row's kind too.
        self._fits = sp.csr_array((has_kind.T @ has_kind).multiply(1 / (self._node_counts + 1)))

        names = "edges of its inverse", "lacks the relation", "best fit", "mean fit", "usual edges"
        traits = [Column("edges of the relation", _OF_AN_END, fixed_weight=0.3)]
        traits += [Column(name, _OF_AN_END) for name in names]
        self.columns = [*for_both_ends(traits), Column("size of the relation", _OF_THE_RELATION)]

    def visitor_profile(self, visitor: Visitor) -> sp.csr_array:
        history = visitor.history
        cells = history.sources, 2 * np.asarray(history.relations)
        return sp.csr_array((np.ones(len(history), np.float32), cells), shape=(1, self.graph_profile.shape[1]))

    def _traits(self, profile: sp.csr_array, nodes: np.ndarray, kind: int, inverse: int) -> np.ndarray:
        """The columns about one end, for `nodes` that are asked for a step of this `kind`."""
        distinct, row_of_node = np.unique(nodes, return_inverse=True)
        counts, size = profile[distinct], len(distinct)
        kind_counts = np.diff(counts.indptr)
        rows = np.repeat(np.arange(size), kind_counts)
        degrees = np.bincount(rows, counts.data * (counts.indices == kind), size)
        inverse_degrees = np.bincount(rows, counts.data * (counts.indices == inverse), size)

        fit_by_kind = self._fits[[kind]].toarray()[0]
        fit_by_kind[kind] = 0
        fits = fit_by_kind[counts.indices]
        best_fits = np.zeros(size)
        np.maximum.at(best_fits, rows, fits)
        mean_fits = np.bincount(rows, fits, size) / np.maximum(kind_counts, 1)

        usual_degree = self._step_counts[kind] / max(self._node_counts[kind], 1)
        traits = [np.log1p(degrees), np.log1p(inverse_degrees), degrees == 0]
        traits += [np.log(best_fits + 1e-3), np.log(mean_fits + 1e-3), np.full(size, np.log1p(usual_degree))]
        return np.column_stack(traits).astype(np.float32)[row_of_node]

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        kind, inverse = asked_kinds(batch)
        of_sources = self._traits(self.profile(batch), sources, kind, inverse)
        of_targets = self._traits(self.graph_profile, targets, inverse, kind)
        size = np.full((len(sources), 1), np.log1p(self._step_counts[kind]), np.float32)
        return np.hstack([of_sources, of_targets, size])

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        relation = self.snapshot.relations[batch.view.relation or 0]
        if evidence == _OF_THE_RELATION:
            return Reason(f"how common {relation!r} is", [])
        kind, inverse = asked_kinds(batch)
        source_name, target_name = batch.names(target)
        if evidence.endswith("target"):
            name, count = target_name, self.graph_profile[target, inverse]
        else:
            name, count = source_name, self.profile(batch)[batch.rows[0], kind]
        return Reason(f"{name} has {counted(int(count), 'edge')} of {relation!r}", [])
