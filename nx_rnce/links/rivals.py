"""Pairs that compete, since only so many edges are missing: of one node, or of one relation.

Where each node has a fixed number of edges, one more is absent or none is.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.links.model import NEW
from nx_rnce.links.ranking import Scorer, in_batches
from nx_rnce.links.views import QueryBatch, View
from nx_rnce.validation.calibration import chance_of_missing
from nx_rnce.validation.ranking_metrics import entries

# Below this `View.exclusivity`, pairs are taken to be independent.
_MIN_EXCLUSIVITY = 0.5
# Beside a source's shortlist, so many evenly spaced candidates stand for all the others.
_SAMPLED_CANDIDATES = 64
_SAMPLED_SOURCES = 400
_MAX_EXCESS = 3.0


class _PairSample(NamedTuple):
    positions: np.ndarray  # of the sources in their batch
    scores: np.ndarray
    weights: np.ndarray  # how many pairs each stands for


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
    if exclusivity < _MIN_EXCLUSIVITY:
        return np.zeros(len(batch.rows))
    sample = _sample_new_pairs(scorer, batch)
    chances = scorer.model.calibrations[NEW].probabilities(sample.scores)
    return exclusivity * np.bincount(sample.positions, sample.weights * chances, len(batch.rows))


def excess_log_odds(scorer: Scorer, view: View, share: float, threads: ThreadPool) -> float:
    """By how much a relation's log-odds must fall, for its new pairs to add up to no more than the missing `share`.

    Relations are calibrated together, and on few edges of each, so one of them may promise too much.
    """
    sources = view.usual_sources()
    sizes = np.diff(view.edges.indptr)[sources] + view.edges.nnz / max(len(sources), 1)
    if not sizes.any():
        return 0.0
    # A systematic sample, in which a source with more edges is likelier.
    rates = np.minimum(_SAMPLED_SOURCES * sizes / sizes.sum(), 1)
    is_sampled = np.diff(np.floor(np.append(0, rates.cumsum()) + 0.5)) > 0
    source_weights = np.zeros(len(view.snapshot.graph))
    source_weights[sources] = 1 / rates

    def scores_and_weights(batch: QueryBatch) -> np.ndarray:
        sample = _sample_new_pairs(scorer, batch)
        return np.array([sample.scores, sample.weights * source_weights[batch.rows[sample.positions]]])

    scores, weights = np.hstack(in_batches(view, sources[is_sampled], scores_and_weights, threads))
    calibration = scorer.model.calibrations[NEW]
    # The sources of a bipartite graph are its users alone.
    missing = np.diff(view.edges.indptr)[sources].sum() * share / (1 - share)

    def surplus(excess: float) -> float:
        return weights @ chance_of_missing(calibration.lowered(excess).probabilities(scores), share) - missing

    if surplus(0) <= 0:
        return 0.0
    return brentq(surplus, 0, _MAX_EXCESS, xtol=1e-3) if surplus(_MAX_EXCESS) < 0 else _MAX_EXCESS


def _sample_new_pairs(scorer: Scorer, batch: QueryBatch) -> _PairSample:
    """Each source's shortlist, and evenly spaced candidates that stand for all the others."""
    pool, evidence = batch.view.pool(batch.type), scorer.evidence
    if len(pool.by_popularity) == 0:
        return _PairSample(np.empty(0, int), np.empty(0), np.empty(0))
    positions, targets = evidence.candidates(batch, pool, evidence.list_sizes(batch, 1))
    stride = -(-len(pool.by_popularity) // _SAMPLED_CANDIDATES)
    sample = pool.by_popularity[stride // 2 :: stride]
    other_positions, others = np.repeat(np.arange(len(batch.rows)), len(sample)), np.tile(sample, len(batch.rows))
    is_listed = np.isin(other_positions * len(pool.allowed) + others, positions * len(pool.allowed) + targets)
    is_other = ~is_listed & ~entries(batch.known, batch.rows[other_positions], others)
    other_positions, others = other_positions[is_other], others[is_other]
    return _PairSample(
        np.append(positions, other_positions),
        np.append(scorer(batch, positions, targets), scorer(batch, other_positions, others)),
        np.repeat([1, stride], [len(positions), len(others)]),
    )
