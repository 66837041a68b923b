"""Rules that name an entity, such as "who was born in Lyon speaks French". Each is counted when it is needed.

A node's step, such as "born in Lyon", gives it a group of peers: the nodes that have the same step. The evidence for a
pair is the share of the source's peers that have the relation with the target, and the same from the target's side.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce._core.runtime.messages import counted
from nx_rnce.links.paths.steps import TypedSteps, node_and_kind_codes
from nx_rnce.links.paths.walking import PerThread, end_of_source, kind_range, lower_bound
from nx_rnce.links.signals.relations import asked_kinds
from nx_rnce.links.signals.signal import Column, Reason, Signal, for_both_ends
from nx_rnce.links.signals.visitor_edges import liked_events
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.views import QueryBatch, Visitor

# A larger group has too little in common, and is slow to count.
_MAX_PEERS = 600
# Additive smoothing: a share is computed as if the group had so many more members without the relation.
_EXTRA_PEERS = 3.0
# What is recorded for each end of a pair: three columns; and for the best share, its step and its count.
_BEST_SHARE, _SECOND_SHARE, _SUM_OF_SHARES, _BEST_STEP, _BEST_HITS, _RECORD_SIZE = range(6)
_SOURCE, _TARGET = 0, 1


class _PeerGroups(NamedTuple):
    """Some nodes' steps, and each step's peers as a range of the graph's steps: those that lead back from its end."""

    steps: TypedSteps
    starts: np.ndarray
    sizes: np.ndarray  # 0 for a group that is too large

    @classmethod
    def of(cls, steps: TypedSteps, graph_steps: TypedSteps, directed: bool) -> "_PeerGroups":
        all_codes = node_and_kind_codes(graph_steps.sources(), graph_steps.kinds)
        codes_back = node_and_kind_codes(steps.nodes, steps.kinds ^ directed)
        starts = np.searchsorted(all_codes, codes_back)
        sizes = np.searchsorted(all_codes, codes_back, side="right") - starts
        return cls(steps, starts, np.where(sizes > _MAX_PEERS, 0, sizes))


class _PeerBuffers(NamedTuple):
    """One thread's working memory. The marks and the hits are zero between two sources."""

    marks: np.ndarray  # by target: 1 plus the row of its pair. If a pair is asked twice, that is the later row.
    hits_by_target: np.ndarray
    hit_targets: np.ndarray  # those whose hits are not zero
    hits_by_group: np.ndarray  # by the start of a group of peers

    @classmethod
    def zeros(cls, node_count: int, step_count: int) -> "_PeerBuffers":
        marks, hits_by_target, hit_targets = np.zeros((3, node_count), np.int32)
        return cls(marks, hits_by_target, hit_targets, np.zeros(step_count + 1, np.int32))


class EntityRules(Signal):
    name = "entity rules"

    def __init__(self, snapshot: Snapshot, target_is_own_peer: bool = False) -> None:
        """Predictors of format 2 have learnt to score existing edges with the target among its own peers."""
        super().__init__(snapshot)
        self._own_hits = 0 if target_is_own_peer else 1
        self._steps = snapshot.typed_steps
        self._memory = PerThread(partial(_PeerBuffers.zeros, len(snapshot.graph), len(self._steps.nodes)))
        self.graph_profile = _PeerGroups.of(self._steps, self._steps, snapshot.graph.directed)
        names = "best share of the peers", "second share of the peers", "shares of the peers"
        self.columns = for_both_ends(
            [Column(name, "others like the {}", is_count=True, is_support=True) for name in names]
        )

    def visitor_profile(self, visitor: Visitor) -> _PeerGroups:
        directed = self.snapshot.graph.directed
        return _PeerGroups.of(self._steps.of_new_node(liked_events(visitor), directed), self._steps, directed)

    def _records(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        records = np.zeros((len(sources), 2, _RECORD_SIZE))
        kind, in_graph = asked_kinds(batch)[0], batch.visitor is None
        groups, buffers = (self.profile(batch), self.graph_profile), self._memory.buffers
        _count_peers(*groups, kind, in_graph, self._own_hits, sources, targets, buffers, records)
        return records

    def compute(self, batch: QueryBatch, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self._records(batch, sources, targets)[..., :_BEST_STEP].reshape(len(sources), -1)

    def describe(self, batch: QueryBatch, target: int, evidence: str) -> Reason:
        """Name the entity that the best group of peers has in common."""
        end = _TARGET if evidence.endswith("target") else _SOURCE
        record = self._records(batch, batch.rows.astype(np.int64), np.array([target]))[0, end]
        names = batch.names(target)
        kind = asked_kinds(batch)[end]
        asked = self._fact_in_words(kind, names[1 - end])
        if not record[_BEST_HITS]:
            return Reason(f"no node that is like {names[end]} has {asked}", [])
        groups = self.profile(batch) if end == _SOURCE else self.graph_profile
        step, hits = int(record[_BEST_STEP]), int(record[_BEST_HITS])
        entity = int(groups.steps.nodes[step])
        shared = self._fact_in_words(groups.steps.kinds[step], self.snapshot.name_of(entity))
        is_member = end == _TARGET or batch.visitor is None
        others = counted(groups.sizes[step] - 1 if is_member else groups.sizes[step], "other")
        return Reason(
            f"{names[end]} shares {shared} with {others}, and {hits:,} of those {_have(hits)} {asked}", [entity]
        )

    def _fact_in_words(self, kind: int, other_end: str) -> str:
        """A step to a node, such as "born → Lyon"."""
        arrow = "←" if kind % 2 else "→" if self.snapshot.graph.directed else "–"
        return f'"{self.snapshot.relations[kind // 2]} {arrow} {other_end}"'


def _have(count: int) -> str:
    return "has" if count == 1 else "have"


@compiled
def _count_peers(
    of_sources: _PeerGroups,
    of_graph: _PeerGroups,
    kind: int,
    in_graph: bool,
    own_hits: int,
    sources: np.ndarray,
    targets: np.ndarray,
    buffers: _PeerBuffers,
    records: np.ndarray,
) -> None:
    """Fill the `records` of both ends of each pair, for a step of this `kind` from its source to its target.

    If the pair has that step, the target is a hit in each of its groups, and `own_hits` are taken off.
    """
    marks, hits_by_group = buffers.marks, buffers.hits_by_group
    start = 0
    while start < len(sources):
        source, stop = sources[start], end_of_source(sources, start)
        for pair in range(start, stop):
            marks[targets[pair]] = pair + 1
        _count_peers_of_source(of_sources, of_graph.steps, source, kind, in_graph, buffers, records)
        _add_answers(of_sources.steps, of_graph, source, kind, 1, hits_by_group)
        first_answer, end_of_answers = kind_range(of_sources.steps, source, kind)
        for pair in range(start, stop):
            target = targets[pair]
            place = lower_bound(of_sources.steps.nodes, first_answer, end_of_answers, target)
            is_answer = place < end_of_answers and of_sources.steps.nodes[place] == target
            for column in range(_RECORD_SIZE):
                records[pair, _SOURCE, column] = records[marks[target] - 1, _SOURCE, column]
            for step in range(of_graph.steps.indptr[target], of_graph.steps.indptr[target + 1]):
                hits = hits_by_group[of_graph.starts[step]] - own_hits * is_answer
                if hits and of_graph.sizes[step]:
                    _record_group(records[pair, _TARGET], step, hits, of_graph.sizes[step] - 1)
        _add_answers(of_sources.steps, of_graph, source, kind, -1, hits_by_group)
        for pair in range(start, stop):
            marks[targets[pair]] = 0
        start = stop


@inline
def _count_peers_of_source(
    groups: _PeerGroups,
    steps: TypedSteps,
    source: int,
    kind: int,
    in_graph: bool,
    buffers: _PeerBuffers,
    records: np.ndarray,
) -> None:
    """In each group of the source's peers, count those that have a step of this `kind` to each marked target."""
    marks, hits, hit_targets, _ = buffers
    for step in range(groups.steps.indptr[source], groups.steps.indptr[source + 1]):
        count = 0
        for peer in steps.nodes[groups.starts[step] : groups.starts[step] + groups.sizes[step]]:
            if in_graph and peer == source:
                continue
            start, stop = kind_range(steps, peer, kind)
            for answer in steps.nodes[start:stop]:
                if marks[answer] and not hits[answer]:
                    hit_targets[count] = answer
                    count += 1
                hits[answer] += marks[answer] > 0
        peer_count = groups.sizes[step] - 1 if in_graph else groups.sizes[step]
        for target in hit_targets[:count]:
            _record_group(records[marks[target] - 1, _SOURCE], step, hits[target], peer_count)
            hits[target] = 0


@inline
def _add_answers(
    first: TypedSteps, groups: _PeerGroups, source: int, kind: int, change: int, hits_by_group: np.ndarray
) -> None:
    """For each node that the source has a step of this `kind` to, add `change` to all the groups that it is in."""
    start, stop = kind_range(first, source, kind)
    for answer in first.nodes[start:stop]:
        for step in range(groups.steps.indptr[answer], groups.steps.indptr[answer + 1]):
            hits_by_group[groups.starts[step]] += change


@inline
def _record_group(record: np.ndarray, step: int, hits: int, peer_count: int) -> None:
    share = hits / (peer_count + _EXTRA_PEERS)
    if share > record[_BEST_SHARE]:
        record[_BEST_STEP] = step
        record[_BEST_HITS] = hits
    record[_SECOND_SHARE] = max(record[_SECOND_SHARE], min(record[_BEST_SHARE], share))
    record[_BEST_SHARE] = max(record[_BEST_SHARE], share)
    record[_SUM_OF_SHARES] += share
