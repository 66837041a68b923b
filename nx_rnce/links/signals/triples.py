"""What ComplEx's vectors say about a triple: how likely its tail is for its head, and its head for its tail."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.linalg.rows import dot
from nx_rnce._core.linalg.simd import TiledRows
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.training.encoders import rotated
from nx_rnce.links.candidates import Candidates, nearest
from nx_rnce.links.signals.signal import Column, Reason, Signal, for_both_ends, strongest_nodes
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.triple_vectors import triple_vectors
from nx_rnce.links.views import CandidatePool, QueryBatch, View, Visitor
from nx_rnce.links.workspace import Workspace
from nx_rnce.methods.new_nodes.fold_in import fold_in_by_relations

_MIN_TRIPLES = 200
# A softmax over all entities is approximated by one over a query's known answers and so many popular ones.
_POPULAR_ANSWERS = 384
# A score that adds nothing to a softmax.
_MIN_SCORE = -30.0


class Triples(Signal):
    """Its profile is the entities' vectors."""

    name = "triples"

    @classmethod
    def settings_for(cls, snapshot: Snapshot) -> dict[str, Any] | None:
        return {} if len(snapshot.relation_table) >= _MIN_TRIPLES else None

    @classmethod
    def cost(cls, settings: dict[str, Any]) -> float:
        return 15.0

    @classmethod
    def prepare(cls, snapshot: Snapshot, workspace: Workspace, **settings: Any) -> Self:
        return cls(snapshot, **workspace.learn_once(cls.name, lambda: triple_vectors(snapshot, workspace)))

    def __init__(self, snapshot: Snapshot, entities: np.ndarray, relations: np.ndarray) -> None:
        super().__init__(snapshot)
        self._entities = self.graph_profile = entities
        self._relations = relations  # a table for asking for tails, and one for heads
        names = "score", "chance", "chance among the new", "lead over the known"
        evidence = "entity and relation vectors"
        self.columns = for_both_ends([Column(f"as the query: {name}", evidence, is_support=True) for name in names])

    @classmethod
    def grown(cls, learnt: dict[str, Any], rows: np.ndarray, snapshot: Snapshot) -> dict[str, Any]:
        entities = learnt["entities"][rows] * (rows >= 0)[:, None]
        fold_in_by_relations(entities, learnt["relations"], snapshot.relation_table, entities.any(axis=1))
        return learnt | {"entities": entities}

    def visitor_profile(self, visitor: Visitor) -> np.ndarray:
        """The direction of the heads that its tails predict, at the mean length of those tails."""
        tails = self._entities[visitor.history.targets]
        direction = rotated(tails, self._relations[1, visitor.history.relations]).sum(axis=0, keepdims=True)
        return unit_rows(direction) * row_norms(tails).sum() / max(len(tails), 1)

    def _queries(self, view: View, vectors: np.ndarray) -> np.ndarray:
        """For entities with these vectors: vectors whose dot product with an answer is the triple's score."""
        return rotated(vectors, self._relations[int(view.backward), view.relation])

    def _columns_of_one_end(
        self,
        view: View,
        vectors: np.ndarray,
        edges: sp.csr_array,
        ends: np.ndarray,
        answer_vectors: np.ndarray,
        answers: np.ndarray,
    ) -> np.ndarray:
        """Ask from each pair's end, a row of `vectors` and `edges`, for its answer, a row of `answer_vectors`."""
        distinct, query_of_pair = np.unique(ends, return_inverse=True)
        queries, known = self._queries(view, vectors[distinct]), edges[distinct]
        scores = _dot_products(queries, query_of_pair, answer_vectors, answers)

        # For each query, the log-sum-exp of the scores of its known answers, and of the popular ones that are new.
        known_counts = np.diff(known.indptr)
        query_of_known = np.repeat(np.arange(len(queries)), known_counts)
        known_total = np.full(len(queries), _MIN_SCORE, np.float32)
        known_scores = _dot_products(queries, query_of_known, self._entities, known.indices)
        np.logaddexp.at(known_total, query_of_known, known_scores)
        popular = view.most_popular[:_POPULAR_ANSWERS]
        popular_scores = queries @ self._entities[popular].T
        popular_scores[known[:, popular].nonzero()] = _MIN_SCORE
        new_total = logsumexp(popular_scores, axis=1)

        chance = scores - np.logaddexp(known_total, new_total)[query_of_pair]
        chance_among_new = scores - new_total[query_of_pair]
        known_mean = known_total - np.log(np.maximum(known_counts, 1))
        lead_over_known = (scores - known_mean[query_of_pair]) * (known_counts > 0)[query_of_pair]
        return np.column_stack([scores, chance, chance_among_new, lead_over_known])

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        source_vectors, opposite = self.profile(batch), batch.view.opposite()
        of_sources = self._columns_of_one_end(batch.view, source_vectors, batch.edges, sources, self._entities, targets)
        of_targets = self._columns_of_one_end(
            opposite, self._entities, opposite.edges, targets, source_vectors, sources
        )
        return np.hstack([of_sources, of_targets]).astype(np.float32)

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        queries = self._queries(batch.view, self.profile(batch)[batch.rows])
        return [nearest(batch, pool, queries, self._entities, self.name, 2 * int(sizes.min()))]

    def baselines(self, values: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        # In the order of the scores, but positive, as a plain method's must be.
        return {"vectors alone": np.exp(np.clip(values[:, 0] / 8, -80, 80))}

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        """Name the source's known answers that are most like the target."""
        known = batch.edges[batch.rows].indices
        similarities = unit_rows(self._entities[known]) @ self._entities[target]
        subject = "the vectors of {} and {}".format(*batch.names(target))
        relation = self.snapshot.relations[batch.view.relation or 0]
        via = strongest_nodes(known, similarities * (known != target), 3)
        return Reason(f"{subject} fit {relation!r}", via, f"{subject} do not fit {relation!r}")


def _dot_products(left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray) -> np.ndarray:
    """Of `left[left_rows]` and `right[right_rows]`, row by row, without copying those rows."""
    out = np.empty(len(left_rows), np.float32)
    left, right = np.ascontiguousarray(left, np.float32), np.ascontiguousarray(right, np.float32)
    _fill_dot_products(TiledRows(left), left_rows.astype(np.int64), TiledRows(right), right_rows.astype(np.int64), out)
    return out


@compiled
def _fill_dot_products(
    left: TiledRows, left_rows: np.ndarray, right: TiledRows, right_rows: np.ndarray, out: np.ndarray
) -> None:
    for pair in range(len(out)):
        out[pair] = dot(left, left_rows[pair], right, right_rows[pair])
