"""Asking for a source that the graph lacks: by its history, or by the nodes that have features like it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import expit, logit

from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.tensors import as_array
from nx_rnce.io.node_data.blocks import matrix_block, table_blocks, with_more_rows
from nx_rnce.links.ranking import Scorer
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import CandidatePool, QueryBatch, View, Visitor
from nx_rnce.methods.features.encoding import look_alikes
from nx_rnce.validation.ranking_metrics import Scored, entries

# Additive smoothing of a vote among similar nodes, whose weights sum to 1.
_EXTRA_VOTES = 0.1


class Voters(NamedTuple):
    """The nodes whose features are like those of a visitor without a history, and their weights."""

    batch: QueryBatch
    weights: np.ndarray

    def closest(self) -> list[int]:
        return self.batch.rows[np.argsort(-self.weights, kind="stable")[:3]].tolist()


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


def top_by_vote(scorer: Scorer, voters: Voters, pool: CandidatePool, k: int) -> Scored:
    """The targets that the voters have, or are likely to get."""
    existing = voters.batch.edges[voters.batch.rows].indices
    predicted = scorer.shortlist(voters.batch, pool, k, repeats=False).top(k).targets
    candidates = np.union1d(existing[pool.allowed[existing]], predicted)
    return Scored(np.zeros(len(candidates), np.int64), candidates, scores_by_vote(scorer, voters, candidates)).top(k)


def scores_by_vote(scorer: Scorer, voters: Voters, candidates: np.ndarray) -> np.ndarray:
    """For each candidate, the log-odds of the voters' mean probability of an edge to it."""
    batch, weights = voters
    positions = np.repeat(np.arange(len(weights)), len(candidates))
    candidate_numbers = np.tile(np.arange(len(candidates)), len(weights))
    sources, targets = batch.rows[positions], candidates[candidate_numbers]
    probabilities = np.where(entries(batch.edges, sources, targets), 1, expit(scorer(batch, positions, targets)))
    probabilities *= ~entries(batch.view.barred, sources, targets)
    votes = weights[positions] * (sources != targets)
    totals = np.bincount(candidate_numbers, votes * probabilities)
    shares = totals / (np.bincount(candidate_numbers, votes) + _EXTRA_VOTES)
    return logit(shares.clip(1e-12)).astype(np.float32)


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
