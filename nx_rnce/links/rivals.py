"""Pairs that compete: where each node has a fixed number of edges, one more is absent or none is."""

import numpy as np

from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.links.model import NEW
from nx_rnce.links.ranking import Scorer, in_batches
from nx_rnce.links.views import QueryBatch, View
from nx_rnce.validation.ranking_metrics import entries

# Below this `View.exclusivity`, pairs are taken to be independent.
_MIN_EXCLUSIVITY = 0.5
# Beside a source's shortlist, so many evenly spaced candidates stand for all the others.
_SAMPLED_CANDIDATES = 64


def rival_shares(
    scorer: Scorer, view: View, sources: np.ndarray, targets: np.ndarray, threads: ThreadPool
) -> np.ndarray:
    """For each pair, the higher of its two ends' `rival_shares_of_batch`."""
    shares = np.zeros(len(sources))
    for end_view, ends in (view, sources), (view.opposite(), targets):
        is_exclusive = end_view.exclusivity[view.snapshot.types[ends]] >= _MIN_EXCLUSIVITY
        by_node = np.zeros(len(view.snapshot.graph))

        def fill(batch: QueryBatch, by_node: np.ndarray = by_node) -> None:
            by_node[batch.rows] = rival_shares_of_batch(scorer, batch)

        in_batches(end_view, np.unique(ends[is_exclusive]), fill, threads)
        shares = np.maximum(shares, by_node[ends])
    return shares


def rival_shares_of_batch(scorer: Scorer, batch: QueryBatch) -> np.ndarray:
    """For each source: the sum of its new pairs' chances of being a hidden edge, as far as those exclude each other."""
    exclusivity = batch.view.exclusivity[batch.type]
    pool, evidence = batch.view.pool(batch.type), scorer.evidence
    if exclusivity < _MIN_EXCLUSIVITY or len(pool.by_popularity) == 0:
        return np.zeros(len(batch.rows))

    def total(positions: np.ndarray, targets: np.ndarray) -> np.ndarray:
        chances = scorer.model.calibrations[NEW].probabilities(scorer(batch, positions, targets))
        return np.bincount(positions, chances, len(batch.rows))

    positions, targets = evidence.candidates(batch, pool, evidence.list_sizes(batch, 1))
    stride = -(-len(pool.by_popularity) // _SAMPLED_CANDIDATES)
    sample = pool.by_popularity[stride // 2 :: stride]
    other_positions, others = np.repeat(np.arange(len(batch.rows)), len(sample)), np.tile(sample, len(batch.rows))
    is_listed = np.isin(other_positions * len(pool.allowed) + others, positions * len(pool.allowed) + targets)
    is_other = ~is_listed & ~entries(batch.known, batch.rows[other_positions], others)
    return exclusivity * (total(positions, targets) + stride * total(other_positions[is_other], others[is_other]))
