"""What ComplEx's vectors say about a triple: how likely its tail is for its head, and its head for its tail."""

import dataclasses
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

from nx_rnce._core.linalg.dense import row_norms, unit_rows
from nx_rnce._core.linalg.simd import Rows, lane_sum, load, partial_dot, tile_count
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.training.encoders import rotated
from nx_rnce.links.candidates import nearest, pool_rows
from nx_rnce.links.context import CandidatePool, Context, QueryBatch, View, Visitor
from nx_rnce.links.embedding import embed_quietly
from nx_rnce.links.signals.signal import Candidates, Column, Reason, Signal, for_both_ends
from nx_rnce.methods.new_nodes.fold_in import fold_in_by_relations

EVIDENCE = "entity and relation vectors"
_FEWEST_EDGES, _SHOWN = 200, 3
# A small graph is trained once for each of its many folds, and has too few triples to fill long vectors.
_DIM, _SMALL_DIM, _SMALL_GRAPH = 256, 64, 4000
# A softmax over all entities is taken to be one over a query's known answers and so many of the usual ones.
_USUAL_ANSWERS = 384
_NOTHING = -30.0


class Triples(Signal):
    name = "triples"
    effort = 10.0

    @classmethod
    def settings_for(cls, context: Context, by_relation: bool) -> dict[str, Any] | None:
        is_worth_it = by_relation and context.setting.horizon is None and len(context.relation_table) >= _FEWEST_EDGES
        return {} if is_worth_it else None

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        learnt = context.remembered(self.name, self._train)
        self.nodes, self._relations = learnt["entities"], learnt["relations"]
        names = "score", "chance", "chance among the new", "lead over the known"
        self.columns = for_both_ends([Column(f"as the query: {name}", EVIDENCE) for name in names])

    def _train(self) -> dict[str, Any]:
        context, options = self.context, dict[str, Any]()
        # Other folds have seen the edges that this one hides, so it takes only their settings.
        if (before := context.earlier.get(self.name)) is not None:
            options = (
                {name: before.info[name] for name in ("penalty", "samples")} if context.whole else {"init": before}
            )
        graph = dataclasses.replace(context.graph, features=None)
        dim = _SMALL_DIM if len((context.whole or context).relation_table) < _SMALL_GRAPH else _DIM
        kv = context.earlier[self.name] = embed_quietly(context, graph, task="triples", dim=dim, **options)
        assert kv.relation_vectors is not None
        relations = np.zeros((2, len(context.relations), dim), np.float32)
        numbers = {name: number for number, name in enumerate(context.relations)}
        relations[:, [numbers[name] for name in kv.relation_vectors.names]] = kv.relation_vectors.values
        table = context.relation_table
        has_edges = np.bincount(np.append(table.sources, table.targets), minlength=len(graph)) > 0
        return {"entities": kv.vectors * has_edges[:, None], "relations": relations}

    @classmethod
    def grown(cls, learnt: dict[str, Any], rows: np.ndarray, context: Context) -> dict[str, Any]:
        entities = learnt["entities"][rows] * (rows >= 0)[:, None]
        fold_in_by_relations(entities, learnt["relations"], context.relation_table, entities.any(axis=1))
        return learnt | {"entities": entities}

    def visitor_profile(self, batch: QueryBatch, visitor: Visitor) -> np.ndarray:
        tails = self.nodes[visitor.history.targets]
        direction = rotated(tails, self._relations[1, visitor.history.relations]).sum(axis=0, keepdims=True)
        return unit_rows(direction) * row_norms(tails).sum() / max(len(tails), 1)

    def _queries(self, view: View, vectors: np.ndarray) -> np.ndarray:
        return rotated(vectors, self._relations[int(view.backward), view.relation])

    def _from_one_end(
        self,
        view: View,
        vectors: np.ndarray,
        known: sp.csr_array,
        places: np.ndarray,
        answers: tuple[np.ndarray, np.ndarray],
    ) -> np.ndarray:
        """The queries have a row of `vectors` and of `known` each, and the pairs have `places` among them.

        `answers` is a table, and each pair's row in it.
        """
        queries, usual = self._queries(view, vectors), view.most_popular[:_USUAL_ANSWERS]
        scores = _dots(queries, places, *answers)
        owners = np.repeat(np.arange(len(queries)), np.diff(known.indptr))
        of_known = _dots(queries, owners, self.nodes, known.indices)
        old = np.full(len(queries), _NOTHING, np.float32)
        np.logaddexp.at(old, owners, of_known)
        of_usual = queries @ self.nodes[usual].T
        of_usual[known[:, usual].nonzero()] = _NOTHING
        new, counts = logsumexp(of_usual, axis=1), np.diff(known.indptr)
        lead = (scores - (old - np.log(np.maximum(counts, 1)))[places]) * (counts > 0)[places]
        return np.column_stack([scores, scores - np.logaddexp(old, new)[places], scores - new[places], lead])

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        view, own, opposite = batch.view, self.profile(batch), batch.view.opposite()
        (rows, places), (others, other_places) = (np.unique(end, return_inverse=True) for end in (sources, targets))
        forth = self._from_one_end(view, own[rows], batch.edges[rows], places, (self.nodes, targets))
        back = self._from_one_end(opposite, self.nodes[others], opposite.edges[others], other_places, (own, sources))
        return np.hstack([forth, back]).astype(np.float32)

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        queries = self._queries(batch.view, self.profile(batch)[batch.rows])
        return [nearest(batch, pool, queries, pool_rows(pool, self.name, self.nodes), 2 * int(sizes.min()))]

    def baselines(self, values: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        return {"vectors alone": np.exp(np.clip(values[:, 0] / 8, -80, 80))}

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        known = batch.edges[batch.rows].indices
        cosines = unit_rows(self.nodes[known]) @ self.nodes[target]
        return Reason(
            evidence,
            [int(known[at]) for at in np.argsort(-cosines)[:_SHOWN] if cosines[at] > 0 and known[at] != target],
        )


def _dots(left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray) -> np.ndarray:
    out = np.empty(len(left_rows), np.float32)
    left, right = (np.ascontiguousarray(own, np.float32) for own in (left, right))
    _fill_dots(Rows(left), left_rows.astype(np.int64), Rows(right), right_rows.astype(np.int64), out)
    return out


@compiled
def _fill_dots(left: Rows, left_rows: np.ndarray, right: Rows, right_rows: np.ndarray, out: np.ndarray) -> None:
    for p in range(len(out)):
        i, j = left_rows[p], right_rows[p]
        total = partial_dot(load(left, i, 0), load(right, j, 0))
        for t in range(1, tile_count(left)):
            total = total + partial_dot(load(left, i, t), load(right, j, t))
        out[p] = lane_sum(total)
