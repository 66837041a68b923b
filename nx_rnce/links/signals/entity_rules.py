"""Rules that name an entity, such as "who was born in Lyon speaks French". Each is counted when it is needed."""

import threading
from typing import Any, NamedTuple

import numpy as np

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.links.context import Context, QueryBatch, Visitor
from nx_rnce.links.paths.rule_walks import TypedSteps, kind_range
from nx_rnce.links.signals.relations import asked_kinds
from nx_rnce.links.signals.signal import Column, Reason, Signal, for_both_ends

EVIDENCE = "others like the {}"
# A node's peers share one of its edges, relation and other end. More than so many have too little in common.
_MOST_PEERS, _DOUBT = 600, 3.0
_BEST, _SECOND, _SUM, _EDGE, _HITS, _WIDTH = range(6)


class Peers(NamedTuple):
    """For each step, the range of the steps that lead back from its end in the same way."""

    starts: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, own: TypedSteps, steps: TypedSteps, directed: bool) -> "Peers":
        keys = np.repeat(np.arange(len(steps.indptr) - 1), np.diff(steps.indptr)) << 16 | steps.kinds
        starts, stops = (
            np.searchsorted(keys, own.nodes.astype(np.int64) << 16 | own.kinds ^ directed, side)
            for side in ("left", "right")
        )  # type: ignore[call-overload]
        return cls(starts, np.where(stops - starts > _MOST_PEERS, 0, stops - starts))


class EntityRules(Signal):
    name = "entity rules"

    @classmethod
    def settings_for(cls, context: Context, by_relation: bool) -> dict[str, Any] | None:
        return {} if by_relation else None

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._steps, self._own = context.typed_steps, threading.local()
        self.nodes = self._steps, Peers.of(self._steps, self._steps, context.graph.directed)
        self.columns = for_both_ends(
            [Column(f"{name} of the peers", EVIDENCE, True) for name in ("best share", "second share", "shares")]
        )

    def visitor_profile(self, batch: QueryBatch, visitor: Visitor) -> tuple[TypedSteps, Peers]:
        own = self._steps.for_visitor(visitor.history, self.context.graph.directed)
        return own, Peers.of(own, self._steps, self.context.graph.directed)

    def _count(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if not hasattr(self._own, "room"):
            self._own.room = (
                np.zeros((3, len(self.context.graph)), np.int32),
                np.zeros(len(self._steps.nodes) + 1, np.int32),
            )
        out = np.zeros((len(sources), 2, _WIDTH))
        _count(
            *self.profile(batch),
            *self.nodes,
            asked_kinds(batch)[0],
            batch.visitor is None,
            sources,
            targets,
            *self._own.room,
            out,
        )
        return out

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self._count(batch, sources, targets)[..., :_EDGE].reshape(len(sources), -1)

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        found = self._count(batch, batch.rows.astype(np.int64), np.array([target]))[0, int(evidence.endswith("target"))]
        if not found[_HITS]:
            return Reason(f"no {evidence} have it", [])
        edge = int(found[_EDGE])
        relation, others = self.context.relations[self._steps.kinds[edge] // 2], self.nodes[1].sizes[edge] - 1
        return Reason(
            f"{found[_HITS]:.0f} of {others} {evidence} have it, who share its {relation!r}",
            [int(self._steps.nodes[edge])],
        )


@inline
def _note(own: np.ndarray, edge: int, hits: int, others: int) -> None:
    share = hits / (others + _DOUBT)
    if share > own[_BEST]:
        own[_EDGE], own[_HITS] = edge, hits
    own[_SECOND] = max(own[_SECOND], min(own[_BEST], share))
    own[_BEST] = max(own[_BEST], share)
    own[_SUM] += share


@inline
def _mark_answers(
    first: TypedSteps, steps: TypedSteps, peers: Peers, source: int, kind: int, change: int, by_peers: np.ndarray
) -> None:
    """Count the source's answers in each group of peers."""
    start, stop = kind_range(first, source, kind)
    for e in range(start, stop):
        for f in range(steps.indptr[first.nodes[e]], steps.indptr[first.nodes[e] + 1]):
            by_peers[peers.starts[f]] += change


@compiled
def _count(
    first: TypedSteps,
    own_peers: Peers,
    steps: TypedSteps,
    peers: Peers,
    kind: int,
    are_nodes: bool,
    sources: np.ndarray,
    targets: np.ndarray,
    by_node: np.ndarray,
    by_peers: np.ndarray,
    out: np.ndarray,
) -> None:
    """For each pair: which share of the source's peers have the target, and of the target's peers the source."""
    marks, hits, touched, stop = by_node[0], by_node[1], by_node[2], 0
    while stop < len(sources):
        source, start = sources[stop], stop
        while stop < len(sources) and sources[stop] == source:
            marks[targets[stop]], stop = stop + 1, stop + 1
        for e in range(first.indptr[source], first.indptr[source + 1]):
            count = 0
            for f in range(own_peers.starts[e], own_peers.starts[e] + own_peers.sizes[e]):
                low, high = kind_range(steps, steps.nodes[f], kind)
                for g in range(low, low if are_nodes and steps.nodes[f] == source else high):
                    answer = steps.nodes[g]
                    if marks[answer] and not hits[answer]:
                        touched[count], count = answer, count + 1
                    hits[answer] += marks[answer] > 0
            for at in range(count):
                _note(out[marks[touched[at]] - 1, 0], e, hits[touched[at]], own_peers.sizes[e] - are_nodes)
                hits[touched[at]] = 0
        _mark_answers(first, steps, peers, source, kind, 1, by_peers)
        for p in range(start, stop):
            for column in range(_WIDTH):  # a pair may be asked twice
                out[p, 0, column] = out[marks[targets[p]] - 1, 0, column]
            for f in range(steps.indptr[targets[p]], steps.indptr[targets[p] + 1]):
                if peers.sizes[f] and by_peers[peers.starts[f]]:
                    _note(out[p, 1], f, by_peers[peers.starts[f]], peers.sizes[f] - 1)
        _mark_answers(first, steps, peers, source, kind, -1, by_peers)
        for p in range(start, stop):
            marks[targets[p]] = 0
