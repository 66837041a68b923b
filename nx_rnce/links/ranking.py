"""Lists of the best new edges, by any function of the evidence."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from nx_rnce.links.evidence import Asking, Evidence, Offer
from nx_rnce.links.metrics import Scored
from nx_rnce.links.path_types import HEURISTICS
from nx_rnce.links.shortlists import most_popular
from nx_rnce.runtime.threads import ThreadPool

Result = TypeVar("Result")
Scorer = Callable[[np.ndarray], np.ndarray]

_SOURCES_A_TASK, _PAIRS_A_TASK = 128, 1 << 15
_SHORTEST_LIST, _MOST_FOR_DEGREE = 20, 300


def list_sizes(evidence: Evidence, rows: np.ndarray, k: int, by_degree: bool = False) -> np.ndarray:
    """How many candidates to ask of each kind of search. A hub has more missing edges than other nodes."""
    extra = np.minimum(np.diff(evidence.known.indptr)[rows] // 3, _MOST_FOR_DEGREE) if by_degree else 0 * rows
    return max(3 * min(k, len(evidence.popularity)) // 2, _SHORTEST_LIST) + extra.astype(np.int64)


def for_sources(
    evidence: Evidence, rows: np.ndarray, task: Callable[[Asking], Result], pool: ThreadPool, k: int = 1
) -> list[Result]:
    """Call `task` on a few sources of one type at a time. The lots do not depend on the number of threads."""
    types, size = evidence.context.types[rows], int(np.clip(_PAIRS_A_TASK // k, 1, _SOURCES_A_TASK))
    groups = (rows[types == each] for each in np.flatnonzero(np.bincount(types)))
    lots = [own[start : start + size] for own in groups for start in range(0, len(own), size)]
    results: dict[int, Result] = {}
    pool.for_each(lambda lot: results.update({lot: task(evidence.asking(lots[lot]))}), range(len(lots)))
    return [results[lot] for lot in range(len(lots))]


def scored_shortlist(evidence: Evidence, scorer: Scorer, asking: Asking, offer: Offer, sizes: np.ndarray) -> Scored:
    owners, targets = evidence.shortlist(asking, offer, sizes)
    return Scored(asking.rows[owners], targets, scorer(evidence.about(asking, owners, targets)))


def top(
    evidence: Evidence, scorer: Scorer, rows: np.ndarray, k: int, pool: ThreadPool, among: np.ndarray | None = None
) -> Scored:
    """The best `k` new neighbours of each of `rows`, in that order."""
    types = np.flatnonzero(np.bincount(evidence.context.types[rows]))
    offers = {each: evidence.offer(each, among) for each in types.tolist()}

    def lists(asking: Asking) -> Scored:
        sizes = list_sizes(evidence, asking.rows, k)
        return scored_shortlist(evidence, scorer, asking, offers[asking.type], sizes).top(k)

    found = Scored.joined(for_sources(evidence, rows, lists, pool, k))
    if len(types) <= 1:
        return found
    place = np.empty(len(evidence.popularity), np.int64)
    place[rows] = np.arange(len(rows))
    return found.take(np.argsort(place[found.sources], kind="stable"))


def best(evidence: Evidence, scorer: Scorer, rows: np.ndarray, count: int, pool: ThreadPool) -> Scored:
    """The best `count` new pairs that begin at `rows`. An undirected pair comes once."""
    k = -(-2 * count // len(rows))
    # Under this, a score cannot be among the best. Threads may see it late, which only keeps more for the end.
    threshold = [-np.inf]
    kept: list[Scored] = []

    def lists(asking: Asking) -> None:
        sizes = list_sizes(evidence, asking.rows, k, by_degree=True)
        found = scored_shortlist(evidence, scorer, asking, evidence.offer(asking.type), sizes)
        kept.append(found.take(found.scores >= threshold[0]))
        if len(kept).bit_count() == 1 and len(scores := Scored.joined(kept[:]).scores) > 2 * count:
            threshold[0] = np.partition(scores, -2 * count)[-2 * count]

    for_sources(evidence, rows, lists, pool, k)
    found = Scored.joined(kept)
    found = found.take(np.lexsort((found.targets, found.sources, -found.scores)))
    if not evidence.context.graph.directed:
        low, high = np.minimum(found.sources, found.targets), np.maximum(found.sources, found.targets)
        found = found.take(np.sort(np.unique(low * len(evidence.popularity) + high, return_index=True)[1]))
    return found.take(np.arange(min(count, len(found.scores))))


def score_pairs(
    evidence: Evidence, scorer: Scorer, sources: np.ndarray, targets: np.ndarray, pool: ThreadPool
) -> np.ndarray:
    order = np.lexsort((sources, evidence.context.types[sources]))
    scores = np.empty(len(order), np.float32)
    groups = np.split(order, np.flatnonzero(np.diff(evidence.context.types[sources[order]])) + 1)
    size = _PAIRS_A_TASK // 8

    def score(some: np.ndarray) -> None:
        scores[some] = scorer(evidence.about(evidence.asking(sources[some]), np.arange(len(some)), targets[some]))

    pool.for_each(score, [own[start : start + size] for own in groups for start in range(0, len(own), size)])
    return scores


def plain_lists(evidence: Evidence, rows: np.ndarray, k: int, pool: ThreadPool) -> dict[str, Scored]:
    """What popularity and each path count would offer. A count that no pair has is left out."""

    def lists(asking: Asking) -> list[Scored]:
        offer, sizes = evidence.offer(asking.type), np.full(len(asking.rows), min(k, len(evidence.popularity)))
        owners, targets = most_popular(offer.by_popularity, asking.known, asking.rows, sizes)
        found = [Scored(asking.rows[owners], targets, evidence.popularity[targets].astype(np.float32))]
        sizes = list_sizes(evidence, asking.rows, 2 * k)
        owners, targets = evidence.context.search.best(
            asking.profiles.steps, asking.known, asking.rows, sizes, offer.allowed
        )
        owners, targets = np.divmod(np.unique(owners * len(offer.allowed) + targets), len(offer.allowed))
        for counts in evidence.about(asking, owners, targets).T[: len(HEURISTICS)]:
            found.append(Scored(asking.rows[owners], targets, counts).take(counts > 0).top(k))
        return found

    lots = for_sources(evidence, rows, lists, pool, k)
    joined = {name: Scored.joined([lot[at] for lot in lots]) for at, name in enumerate(["popularity", *HEURISTICS])}
    return {name: own for name, own in joined.items() if len(own.scores)}
