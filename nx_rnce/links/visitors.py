"""Asking for a source that the graph lacks: by its history, or by other nodes that stand in for it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import expit, logit

from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.tensors import as_array
from nx_rnce.io.node_data.blocks import matrix_block, table_blocks, with_more_rows
from nx_rnce.links.ranking import Scorer
from nx_rnce.links.signals.signal import Reason
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import CandidatePool, QueryBatch, View, Visitor
from nx_rnce.methods.features.encoding import look_alikes
from nx_rnce.validation.ranking_metrics import Scored, entries

# Additive smoothing of a vote among similar nodes, whose weights sum to 1.
_EXTRA_VOTES = 0.1
# As a share of the log's events.
_CROWD_HALF_LIFE = 0.05


class StandIns:
    """Other nodes, whose edges answer for a visitor without a history. Their scores are log-odds of a share."""

    view: View
    type: int  # of the visitor

    def candidates(self, scorer: Scorer, pool: CandidatePool, k: int) -> np.ndarray:
        raise NotImplementedError

    def shares(self, scorer: Scorer, targets: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def reason(self) -> Reason:
        raise NotImplementedError

    def scores(self, scorer: Scorer, targets: np.ndarray) -> np.ndarray:
        return logit(self.shares(scorer, targets).clip(1e-12, 1 - 1e-6)).astype(np.float32)

    def top(self, scorer: Scorer, pool: CandidatePool, k: int) -> Scored:
        candidates = self.candidates(scorer, pool, k)
        return Scored(np.zeros(len(candidates), np.int64), candidates, self.scores(scorer, candidates)).top(k)


class Voters(StandIns):
    """The nodes whose features are like the visitor's. Their `weights` sum to 1."""

    def __init__(self, batch: QueryBatch, weights: np.ndarray) -> None:
        self.view, self.type = batch.view, batch.type
        self._batch, self._weights = batch, weights

    def candidates(self, scorer: Scorer, pool: CandidatePool, k: int) -> np.ndarray:
        """The targets that the voters have, or are likely to get."""
        existing = self._batch.edges[self._batch.rows].indices
        predicted = scorer.shortlist(self._batch, pool, k, repeats=False).top(k).targets
        return np.union1d(existing[pool.allowed[existing]], predicted)

    def shares(self, scorer: Scorer, targets: np.ndarray) -> np.ndarray:
        """For each target, the voters' mean probability of an edge to it."""
        batch, weights = self._batch, self._weights
        positions = np.repeat(np.arange(len(weights)), len(targets))
        target_numbers = np.tile(np.arange(len(targets)), len(weights))
        sources, targets = batch.rows[positions], targets[target_numbers]
        probabilities = np.where(entries(batch.edges, sources, targets), 1, expit(scorer(batch, positions, targets)))
        probabilities *= ~entries(batch.view.barred, sources, targets)
        votes = weights[positions] * (sources != targets)
        totals = np.bincount(target_numbers, votes * probabilities)
        return totals / (np.bincount(target_numbers, votes) + _EXTRA_VOTES)

    def reason(self) -> Reason:
        closest = self._batch.rows[np.argsort(-self._weights, kind="stable")[:3]]
        return Reason("nodes with similar features have it, or are likely to", closest.tolist())


class Crowd(StandIns):
    """All sources, for a visitor of whom nothing is known. A ranker has hardly ever seen such a source."""

    def __init__(self, view: View, source_type: int) -> None:
        self.view, self.type = view, source_type
        snapshot, self._popularity = view.snapshot, view.popularity
        if snapshot.has_times:
            likes = snapshot.likes
            if view.relation is not None:
                likes = likes.with_relations((snapshot.relations[view.relation],))
            if not (snapshot.graph.directed or snapshot.is_bipartite):
                likes = likes.followed_by(likes.reversed())
            weights = np.exp2(-snapshot.clock.ages(likes) / _CROWD_HALF_LIFE)
            self._popularity = np.bincount(likes.targets, weights, len(snapshot.graph))

    def candidates(self, scorer: Scorer, pool: CandidatePool, k: int) -> np.ndarray:
        return pool.by_popularity

    def shares(self, scorer: Scorer, targets: np.ndarray) -> np.ndarray:
        """Each target's share of the edges, or of the recent events."""
        return self._popularity[targets] / max(self._popularity[self.view.pool(self.type).allowed].sum(), 1e-12)

    def reason(self) -> Reason:
        return Reason("its recent popularity" if self.view.snapshot.has_times else "its popularity", [])


def similar_nodes(features: Any, snapshot: Snapshot, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flagged nodes whose features are most like one row of `features`, and weights that sum to 1."""
    blocks, row = snapshot.graph.features, np.array([len(snapshot.graph)])
    if not blocks:
        raise ValueError("This predictor has no features to compare with. Fit it with features.")
    features = as_pandas(features)
    if isinstance(features, pd.Series | Mapping):
        features = pd.DataFrame([dict(features)])
    elif not isinstance(features, pd.DataFrame):
        features = as_array(features)
        features = features.reshape(1, -1) if features.ndim == 1 else features
    if features.shape[0] != 1:
        raise ValueError(f"features must be one row, and has {features.shape[0]:,}.")
    if isinstance(features, pd.DataFrame):
        new_blocks = list(table_blocks(features, row))
    else:
        new_blocks = [matrix_block("matrix", features, row)]
    return look_alikes(with_more_rows(blocks, new_blocks), np.append(among, False), len(snapshot.graph))


def visitor_batch(view: View, visitor: Visitor, source_type: int) -> QueryBatch:
    history, node_count = visitor.history, len(view.snapshot.graph)

    def flags(is_kept: np.ndarray) -> sp.csr_array:
        targets = np.unique(history.targets[is_kept]).astype(np.int32)
        indptr = np.array([0, len(targets)], np.int32)
        return sp.csr_array((np.ones(len(targets), bool), targets, indptr), (1, node_count))

    is_disliked = history.disliked_pairs(directed=True)
    has_relation = np.ones(len(history), bool) if view.relation is None else history.relations == view.relation
    known, edges = flags(has_relation | is_disliked), flags(has_relation & ~is_disliked)
    return QueryBatch(view, np.zeros(1, np.int64), source_type, known, edges, visitor)
