"""What follows what: how often the target came soon after, or soon before, the source's latest items."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce.engine.sampling.histories import in_order, latest_items
from nx_rnce.links.context import NEXT, CandidatePool, Context, QueryBatch, Visitor
from nx_rnce.links.paths.lanes import Edges, Pairs, Walks
from nx_rnce.links.paths.search import PathSearch
from nx_rnce.links.paths.steps import Steps
from nx_rnce.links.signals.signal import Candidates, Column, Reason, Signal

_REACH, _REMEMBERED, _WIDEST_NODE = 6, 24, 256
EVIDENCE, OWN = "often follows the latest items", "is among the latest items"
# For each lane: what an item counts for each later one, and the weights of the forward, next and backward counts.
_LANES = {
    "after the last": (0.0, 1, 0, 0),
    "right after the last": (0.0, 0, 1, 0),
    "before the last": (0.0, 0, 0, 1),
    "after the latest": (0.6, 1, 0, 0),
    "right after the latest": (0.6, 0, 1, 0),
    "before the latest": (0.6, 0, 0, 1),
    "beside the recent": (0.9, 1, 0, 0.5),
}
_FADING, _MIXES = np.array([own[0] for own in _LANES.values()]), np.array([own[1:] for own in _LANES.values()]).T
_GAP_DISCOUNT = 0.7
# Of a longer log, the latest third tells what will follow what in the next period.
_MANY_EVENTS = 100_000


class Profile(NamedTuple):
    latest: np.ndarray  # each source's items, the latest first, padded with -1
    edges: Edges
    search: Steps


class Transitions(Signal):
    name = "transitions"
    has_mirror = False

    @classmethod
    def settings_for(cls, context: Context, by_relation: bool) -> dict[str, Any] | None:
        return {} if context.setting.horizon == NEXT or (context.has_periods and context.is_bipartite) else None

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        events, count = in_order(context.likes), len(context.graph)
        self.nodes = self._profile(latest_items(events, count, _REMEMBERED))
        if context.has_periods and len(events) > _MANY_EVENTS:
            events = events.take(context.ages(events) * context.setting.events < max(len(events) / 3, _MANY_EVENTS))
        items, times = events.targets, np.asarray(events.times)
        counts = [sp.csr_array((count, count), dtype=np.float32)] * 2
        for gap in range(1, _REACH + 1):
            at = np.flatnonzero(events.sources[gap:] == events.sources[:-gap])
            # Items of one moment have no order, so they count half each way.
            is_tied = times[at] == times[at + gap]
            ends = np.append(items[at], items[at + gap][is_tied]), np.append(items[at + gap], items[at][is_tied])
            weights = np.append(np.where(is_tied, 0.5, 1), np.full(is_tied.sum(), 0.5)).astype(np.float32)
            found = sp.csr_array((weights, ends), shape=(count, count))
            counts = [counts[0] + found * _GAP_DISCOUNT ** (gap - 1), found if gap == 1 else counts[1]]
        parts = [own.tocoo() for own in (*counts, counts[0].T)]
        pairs = Pairs.of(*(np.concatenate([own.coords[end] for own in parts]) for end in (0, 1)))
        kinds, values = np.repeat(np.arange(3), [own.nnz for own in parts]), np.concatenate([own.data for own in parts])
        lanes, uses = (
            pairs.sums([values * (kinds == kind) for kind in range(3)]) @ _MIXES,
            np.bincount(items, minlength=count),
        )
        beside = lanes[:, -1].copy()
        lanes *= (uses[pairs.owners] ** -0.6 * uses[pairs.nodes] ** -0.2)[:, None]
        kept = pairs.strongest(lanes[:, -1], _WIDEST_NODE)
        # The last lane has the plain counts, which say how much the others rest on.
        self._follows = Edges.of(count, pairs.owners[kept], pairs.nodes[kept], np.column_stack([lanes, beside])[kept])
        self._walks, self._search = (
            Walks(self._follows),
            PathSearch(_steps(self._follows, len(_LANES) - 1), np.ones(count), far=False),
        )
        self.columns = [Column(name, EVIDENCE, True, weight=0.3) for name in [*_LANES, "times beside the latest"]]
        self.columns += [Column(f"own uses at {own}", OWN, True, weight=0.3) for own in (0.0, 0.6, 0.9)]

    def _profile(self, latest: np.ndarray) -> Profile:
        owners, ages = np.nonzero(latest >= 0)
        edges = Edges.of(len(latest), owners, latest[owners, ages], np.append(_FADING, 0.6) ** ages[:, None])
        return Profile(latest, edges, _steps(edges, -1))

    def visitor_profile(self, batch: QueryBatch, visitor: Visitor) -> Profile:
        return self._profile(latest_items(in_order(visitor.history.take(~visitor.history.dislikes())), 1, _REMEMBERED))

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        own = self.profile(batch)
        uses = (own.latest[sources] == targets[:, None]).astype(np.float32)
        fading = np.array([0.0, 0.6, 0.9], np.float32) ** np.arange(_REMEMBERED, dtype=np.float32)[:, None]
        return np.hstack([self._walks.sums(own.edges, sources, targets)[0], uses @ fading])

    def propose(self, batch: QueryBatch, pool: CandidatePool, sizes: np.ndarray) -> list[Candidates]:
        return [self._search.best(self.profile(batch).search, batch.known, batch.rows, sizes, pool.allowed)]

    def baselines(self, values: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
        return {"what follows the latest items": values[:, 3] + values[:, 5] / 2}

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        latest = self.nodes.latest[batch.rows[0]]
        if evidence == OWN:
            return Reason(evidence if target in latest else "is not among the latest items", [])
        singly = self._profile(latest[latest >= 0][:, None]).edges
        count = len(singly.indices)
        sums = self._walks.sums(singly, np.arange(count), np.full(count, target))[
            0, :, len(_LANES) - 1
        ] * 0.6 ** np.arange(count)
        via = list(dict.fromkeys(int(latest[at]) for at in np.argsort(-sums, kind="stable") if sums[at] > 0))[:3]
        return Reason(evidence if via else "never follows the latest items", via)


def _steps(edges: Edges, lane: int) -> Steps:
    return Steps(
        edges.indptr, edges.indices, edges.weights[:, lane] + np.float32(1e-9), np.zeros(len(edges.indices), np.uint8)
    )
