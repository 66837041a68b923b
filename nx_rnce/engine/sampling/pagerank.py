"""A source and the ends of its PageRank or SimRank walks as positive pairs."""

import math

import numpy as np

from nx_rnce._core.linalg.hints import prefetch_item
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.engine.sampling.alias import alias_table, pick
from nx_rnce.engine.sampling.sources import Visits
from nx_rnce.engine.sampling.steps import Steps, degree, pick_edge, step_or_stay
from nx_rnce.engine.sampling.streams import Stream, uniform, word
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph

_WALKERS_AHEAD, _AT_A_SINK = 16, -1
_LONGEST_DRAW = 63


class PageRankSampler:
    """Walks that go on with probability `damping`, and stay at a sink.

    A node's expected number of visits in such a walk is proportional to its personalized PageRank, so
    every node on the way is a sample, at one step each. `with_start` counts the source as the first.
    """

    def __init__(self, graph: CSRGraph, visits: Visits, damping: float, with_start: bool) -> None:
        self._steps = Steps.of(graph)
        self._visits = visits
        going_on = damping ** np.arange(_LONGEST_DRAW + 1)
        self._lengths = alias_table(-np.diff(going_on, append=0))
        self._with_start = with_start
        self.budget = visits.budget

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        sources = self._visits.draw(batch, stream)
        stream = stream.child(batch)
        sources, slots, stops = _plan_walks(sources, self._visits.sizes, self._lengths, stream.child("lengths").key)
        pairs = np.empty((stops[-1], 2), np.uint32)
        _walk_together(self._steps, sources, slots, stops, self._with_start, stream.key, pairs)
        return pairs


@compiled
def _plan_walks(
    visited: np.ndarray, sizes: np.ndarray, lengths: np.ndarray, key: np.uint64
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each walk's source, and where its pairs begin and end. The last outcome of `lengths` means that it goes on."""
    count = 0
    for node in visited:
        count += sizes[node]
    sources, slots, stops = np.empty(count, np.uint32), np.empty(count, np.int64), np.empty(count, np.int64)
    walk, slot, drawn, longest = 0, np.int64(0), 0, np.int64(len(lengths) - 1)
    for node in visited:
        for _ in range(sizes[node]):
            sources[walk], slots[walk], more = node, slot, longest
            while more == longest:
                more = np.int64(pick(lengths, np.int64(0), len(lengths), word(key, drawn)))
                slot, drawn = slot + more, drawn + 1
            slot += 1
            stops[walk], walk = slot, walk + 1
    return sources, slots, stops


@compiled
def _walk_together(
    steps: Steps,
    sources: np.ndarray,
    slots: np.ndarray,
    stops: np.ndarray,
    stand_first: bool,
    key: np.uint64,
    pairs: np.ndarray,
) -> None:
    # All walkers take a step before any takes the next, so that their cache misses overlap.
    at, edges, walking, standing = sources.copy(), np.empty(len(sources), np.int64), len(sources), stand_first
    while walking:
        if not standing:
            _step_together(steps, at, slots, walking, key, edges)
        standing, left = False, 0
        for w in range(walking):
            source, node, slot, stop = sources[w], at[w], slots[w], stops[w]
            pairs[slot, 0], pairs[slot, 1] = source, node
            sources[left], at[left], slots[left], stops[left] = source, node, slot + 1, stop
            left += slot + 1 < stop
        walking = left


@inline
def _step_together(
    steps: Steps, at: np.ndarray, slots: np.ndarray, walking: int, key: np.uint64, edges: np.ndarray
) -> None:
    """In two passes, so that no draw waits for memory."""
    for w in range(walking):
        prefetch_item(steps.indptr, at[min(w + _WALKERS_AHEAD, walking - 1)])
        edges[w] = np.int64(pick_edge(steps, at[w], word(key, slots[w]))) if degree(steps, at[w]) else _AT_A_SINK
        prefetch_item(steps.indices, edges[w])
    for w in range(walking):
        if edges[w] != _AT_A_SINK:
            at[w] = steps.indices[np.uint64(edges[w])]
            prefetch_item(steps.indptr, at[w])


class SimRankSampler:
    """Walks that go against the edges while a coin of `damping` holds, then as many steps along them."""

    def __init__(self, graph: CSRGraph, visits: Visits, damping: float) -> None:
        self._forward = Steps.of(graph)
        self._backward = Steps.of(measures.reverse(graph)) if graph.directed else self._forward
        self._visits = visits
        self._damping = damping
        self.budget = visits.budget

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        sources = self._visits.draw(batch, stream)
        pairs = np.repeat(sources, 2 * self._visits.sizes[sources]).reshape(-1, 2)
        _walk_back_and_forth(self._backward, self._forward, self._damping, stream.child(batch).key, pairs)
        return pairs


@compiled
def _walk_back_and_forth(backward: Steps, forward: Steps, damping: float, key: np.uint64, pairs: np.ndarray) -> None:
    for i in range(len(pairs)):
        own, node, taken = word(key, i), pairs[i, 0], 0
        length = int(math.log(1 - uniform(own)) / math.log(damping))
        while taken < length and backward.indptr[node] < backward.indptr[node + 1]:
            node = step_or_stay(backward, node, word(own, taken))
            taken += 1
        for step in range(taken, 2 * taken):
            node = step_or_stay(forward, node, word(own, step))
        pairs[i, 1] = node
