"""Lists of the best pairs: candidates, their evidence, and a model's scores."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from nx_rnce._core.runtime.threads import ThreadPool
from nx_rnce.links.context import CandidatePool, QueryBatch, View
from nx_rnce.links.evidence import Evidence
from nx_rnce.links.model import REPEATS, Model
from nx_rnce.links.paths.search import most_popular
from nx_rnce.validation.metrics import Scored, entries

Result = TypeVar("Result")

_SOURCES_A_TASK, _PAIRS_A_TASK = 128, 1 << 15


class Scorer(NamedTuple):
    evidence: Evidence
    model: Model

    def __call__(self, batch: QueryBatch, owners: np.ndarray, targets: np.ndarray) -> np.ndarray:
        is_repeat = entries(batch.edges, batch.rows[owners], targets) if REPEATS in self.model.rankers else None
        features = self.evidence.pair_features(batch, owners, targets)
        return self.model.score(features, self.evidence.place, batch.view.relation, is_repeat)

    def shortlist(
        self, batch: QueryBatch, pool: CandidatePool, k: int, repeats: bool, by_degree: bool = False
    ) -> Scored:
        owners, targets = self.evidence.candidates(batch, pool, self.evidence.list_sizes(batch, k, by_degree), repeats)
        return Scored(batch.rows[owners], targets, self(batch, owners, targets))


def in_batches(
    view: View, rows: np.ndarray, task: Callable[[QueryBatch], Result], threads: Any, k: int = 1
) -> list[Result]:
    """Call `task` on a few sources of one type at a time. The batches do not depend on the number of threads."""
    types, size = view.context.types[rows], int(np.clip(_PAIRS_A_TASK // 4 // k, 1, _SOURCES_A_TASK))
    groups = (rows[types == each] for each in np.flatnonzero(np.bincount(types)))
    batches = [view.batch(own[start : start + size]) for own in groups for start in range(0, len(own), size)]
    if threads is None:
        return list(map(task, batches))
    results: dict[int, Result] = {}
    threads.for_each(lambda at: results.update({at: task(batches[at])}), range(len(batches)))
    return [results[at] for at in range(len(batches))]


def pairs_in_batches(
    view: View,
    sources: np.ndarray,
    targets: np.ndarray,
    task: Callable[[QueryBatch, np.ndarray, np.ndarray], np.ndarray],
    out: np.ndarray,
    threads: ThreadPool,
) -> None:
    """Fill `out` with what `task` gives for each pair."""
    types, size = view.context.types, _PAIRS_A_TASK // 8
    order = np.lexsort((sources, types[sources]))
    groups = np.split(order, np.flatnonzero(np.diff(types[sources[order]])) + 1)

    def fill(some: np.ndarray) -> None:
        out[some] = task(view.batch(sources[some]), np.arange(len(some)), targets[some])

    threads.for_each(fill, [own[start : start + size] for own in groups for start in range(0, len(own), size)])


def top(
    scorer: Scorer, view: View, rows: np.ndarray, k: int, among: np.ndarray | None, repeats: bool, threads: ThreadPool
) -> Scored:
    """The best `k` targets of each of `rows`, in that order."""
    types = np.flatnonzero(np.bincount(view.context.types[rows]))
    pools = {each: view.pool(each, among) for each in types.tolist()}
    lists = in_batches(
        view, rows, lambda batch: scorer.shortlist(batch, pools[batch.type], k, repeats).top(k), threads, k
    )
    found = Scored.joined(lists)
    if len(types) <= 1:
        return found
    place = np.empty(len(view.context.graph), np.int64)
    place[rows] = np.arange(len(rows))
    return found.take(np.argsort(place[found.sources], kind="stable"))


def best(scorer: Scorer, view: View, count: int, repeats: bool, threads: ThreadPool) -> Scored:
    """The graph's best `count` pairs. An undirected pair comes once, with its end of the lower type first."""
    rows, types = view.usual_sources(), view.context.types
    k = -(-2 * count // len(rows))
    # Under this, a score cannot be among the best. Threads may see it late, which only keeps more for the end.
    threshold = [-np.inf]
    kept: list[Scored] = []

    def lists(batch: QueryBatch) -> None:
        found = scorer.shortlist(batch, view.pool(batch.type), k, repeats, by_degree=True)
        kept.append(found.take(found.scores >= threshold[0]))
        if len(kept).bit_count() == 1 and len(scores := Scored.joined(kept[:]).scores) > 2 * count:
            threshold[0] = np.partition(scores, -2 * count)[-2 * count]

    in_batches(view, rows, lists, threads, k)
    found = Scored.joined(kept)
    if not view.context.graph.directed:
        ends = np.array([found.sources, found.targets])
        is_turned = (types[ends[0]] > types[ends[1]]) | ((types[ends[0]] == types[ends[1]]) & (ends[0] > ends[1]))
        sources, targets = np.where(is_turned, ends[::-1], ends)
        found = Scored(sources, targets, found.scores)
    found = found.take(np.lexsort((found.targets, found.sources, -found.scores)))
    firsts = np.unique(found.sources * len(types) + found.targets, return_index=True)[1]
    return found.take(np.sort(firsts)[:count])


def plain_lists(
    evidence: Evidence,
    batch: QueryBatch,
    owners: np.ndarray,
    targets: np.ndarray,
    parts: list[np.ndarray],
    k: int,
    timed: bool,
) -> list[dict[str, Scored]]:
    """What the plain methods would offer of a shortlist with these columns: new pairs, and if it is `timed`, any."""
    view, is_new = batch.view, ~entries(batch.edges, batch.rows[owners], targets)
    scores = {
        name: own
        for signal, part in zip(evidence.signals, parts, strict=True)
        for name, own in signal.baselines(part, targets).items()
    }
    lists = []
    for barred, offered in [(batch.known, is_new), (view.barred, True)][: 1 + timed]:
        popular = most_popular(
            view.pool(batch.type).by_popularity,
            barred,
            batch.rows,
            np.full(len(batch.rows), min(k, len(view.popularity))),
        )
        found = {
            name: Scored(owners, targets, own).take(offered & np.greater(own, 0)).top(k) for name, own in scores.items()
        }
        lists.append(
            {"popularity": Scored(*popular, np.zeros(len(popular[0])))}
            | {name: own for name, own in found.items() if len(own.scores)}
        )
    return lists
