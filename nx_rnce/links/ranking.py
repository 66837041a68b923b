"""Ranked lists of pairs: find candidates in batches, score them, and keep the best."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.links.candidates import most_popular
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.model import REPEATS, LinkModel
from nx_rnce.links.views import CandidatePool, QueryBatch, View
from nx_rnce.validation.ranking_metrics import Scored, entries

Item = TypeVar("Item")
Result = TypeVar("Result")
# Gives a value or a row for each pair, from a batch, the positions of the sources in it, and the targets.
PairFunction = Callable[[QueryBatch, np.ndarray, np.ndarray], np.ndarray]

# A batch has at most so many sources and results, or so many given pairs. Its features then stay in the cache.
_SOURCES_PER_BATCH, _RESULTS_PER_BATCH, _PAIRS_PER_BATCH = 128, 8192, 4096


@dataclass(frozen=True)
class Scorer:
    """A model, with the signals that give its features."""

    evidence: Evidence
    model: LinkModel

    def __call__(self, batch: QueryBatch, positions: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Score the pairs of `batch.rows[positions]` and `targets`."""
        is_repeat = entries(batch.edges, batch.rows[positions], targets) if REPEATS in self.model.rankers else None
        features = self.evidence.pair_features(batch, positions, targets)
        return self.model.score(features, self.evidence.place, batch.view.relation, is_repeat)

    def shortlist(
        self, batch: QueryBatch, pool: CandidatePool, k: int, repeats: bool, by_degree: bool = False
    ) -> Scored:
        """Score the candidates for each source's best `k`."""
        sizes = self.evidence.list_sizes(batch, k, by_degree)
        positions, targets = self.evidence.candidates(batch, pool, sizes, repeats)
        return Scored(batch.rows[positions], targets, self(batch, positions, targets))


def map_in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], threads: ThreadPool | None
) -> list[Result]:
    """The result for each item, in their order. Without `threads`, the calling thread does all."""
    if threads is None:
        return [function(item) for item in items]
    results: dict[int, Result] = {}

    def run(position: int) -> None:
        results[position] = function(items[position])

    threads.for_each(run, range(len(items)))
    return [results[position] for position in range(len(items))]


def in_batches(
    view: View, rows: np.ndarray, function: Callable[[QueryBatch], Result], threads: ThreadPool | None, k: int = 1
) -> list[Result]:
    """Call `function` on a few sources of one type at a time. The batches do not depend on the number of threads."""
    size = int(np.clip(_RESULTS_PER_BATCH // k, 1, _SOURCES_PER_BATCH))
    batches = [view.batch(part) for part in _split_by_type(rows, view.snapshot.types[rows], size)]
    return map_in_threads(function, batches, threads)


def pairs_in_batches(
    view: View,
    sources: np.ndarray,
    targets: np.ndarray,
    function: PairFunction,
    out: np.ndarray,
    threads: ThreadPool,
) -> None:
    """Fill `out` with what `function` gives for each pair."""

    def fill(pairs: np.ndarray) -> None:
        out[pairs] = function(view.batch(sources[pairs]), np.arange(len(pairs)), targets[pairs])

    order = np.argsort(sources, kind="stable")
    threads.for_each(fill, _split_by_type(order, view.snapshot.types[sources[order]], _PAIRS_PER_BATCH))


def _split_by_type(items: np.ndarray, types: np.ndarray, size: int) -> list[np.ndarray]:
    """Cut `items` into parts of one type and of at most this `size`, keeping their order within each type."""
    groups = [items[types == node_type] for node_type in _distinct_types(types)]
    return [group[start : start + size] for group in groups for start in range(0, len(group), size)]


def _distinct_types(types: np.ndarray) -> list[int]:
    return np.flatnonzero(np.bincount(types)).tolist()


def top(
    scorer: Scorer, view: View, rows: np.ndarray, k: int, among: np.ndarray | None, repeats: bool, threads: ThreadPool
) -> Scored:
    """The best `k` targets of each of `rows`, in the order of `rows`. `among` flags the nodes to choose from."""
    pools = {node_type: view.pool(node_type, among) for node_type in _distinct_types(view.snapshot.types[rows])}

    def top_of_batch(batch: QueryBatch) -> Scored:
        return scorer.shortlist(batch, pools[batch.type], k, repeats).top(k)

    found = Scored.joined(in_batches(view, rows, top_of_batch, threads, k))
    if len(pools) <= 1:
        return found
    position_of_row = np.empty(len(view.snapshot.graph), np.int64)
    position_of_row[rows] = np.arange(len(rows))
    return found.take(np.argsort(position_of_row[found.sources], kind="stable"))


def best(scorer: Scorer, view: View, count: int, repeats: bool, threads: ThreadPool) -> Scored:
    """The graph's best `count` pairs. An undirected pair comes once, with its end of the lower type first."""
    rows, types = view.usual_sources(), view.snapshot.types
    needed = 2 * count  # a pair may be found from both its ends
    k = math.ceil(needed / len(rows))
    kept: list[Scored] = []
    # A lower score cannot be among the best. A thread may see an old value, which only keeps more pairs.
    threshold = -np.inf

    def keep_best_of_batch(batch: QueryBatch) -> None:
        nonlocal threshold
        found = scorer.shortlist(batch, view.pool(batch.type), k, repeats, by_degree=True)
        kept.append(found.take(found.scores >= threshold))
        if len(kept).bit_count() == 1:  # whenever the number of batches has doubled
            scores = Scored.joined(kept.copy()).scores
            if len(scores) > needed:
                threshold = np.partition(scores, -needed)[-needed]

    in_batches(view, rows, keep_best_of_batch, threads, k)
    found = Scored.joined(kept)
    if not view.snapshot.graph.directed:
        found = _lower_end_first(found, types)
    found = found.take(np.lexsort((found.targets, found.sources, -found.scores)))
    firsts = np.unique(found.sources * len(types) + found.targets, return_index=True)[1]
    return found.take(np.sort(firsts)[:count])


def _lower_end_first(pairs: Scored, types: np.ndarray) -> Scored:
    """Begin each pair at its end of the lower type, or else of the lower row."""
    sources, targets, scores = pairs
    is_reversed = np.where(types[sources] == types[targets], sources > targets, types[sources] > types[targets])
    return Scored(np.where(is_reversed, targets, sources), np.where(is_reversed, sources, targets), scores)


def plain_lists(
    evidence: Evidence,
    batch: QueryBatch,
    positions: np.ndarray,
    targets: np.ndarray,
    parts: list[np.ndarray],
    k: int,
    repeats: bool,
) -> list[dict[str, Scored]]:
    """Each plain method's best `k` of a shortlist, whose `parts` are from `Evidence.as_asked`.

    The first dict has the lists of new pairs. With `repeats`, a second one has those of all pairs.
    """
    method_scores: dict[str, np.ndarray] = {}
    for signal, part in zip(evidence.signals, parts, strict=True):
        method_scores |= signal.baselines(part, targets)
    by_popularity = batch.view.pool(batch.type).by_popularity
    sizes = np.full(len(batch.rows), min(k, len(batch.view.popularity)))

    def lists(barred: sp.csr_array, is_offered: np.ndarray) -> dict[str, Scored]:
        popular = most_popular(by_popularity, barred, batch.rows, sizes)
        by_method = {"popularity": Scored(*popular, np.zeros(len(popular[0])))}
        for method, scores in method_scores.items():
            is_listed = is_offered & (scores > 0)
            if is_listed.any():
                by_method[method] = Scored(positions, targets, scores).take(is_listed).top(k)
        return by_method

    of_new_pairs = lists(batch.known, ~entries(batch.edges, batch.rows[positions], targets))
    return [of_new_pairs, lists(batch.view.barred, np.ones(len(targets), bool))] if repeats else [of_new_pairs]
