"""Positive pairs drawn by personalized PageRank or by SimRank."""

import math

import numpy as np

from nx_rnce._core.linalg.hints import prefetch_item
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.engine.sampling.alias import alias_table, pick
from nx_rnce.engine.sampling.steps import StepTable, degree, pick_edge, step_or_stay
from nx_rnce.engine.sampling.streams import Stream, uniform, word
from nx_rnce.engine.sampling.visits import Visits
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph

_WALKERS_AHEAD = 16
_AT_A_SINK = -1
# A walk's geometric length is drawn from an alias table up to this. A longer walk takes another draw.
_MAX_STEPS_PER_DRAW = 63


class PageRankSampler:
    """Pairs a source with every node on a walk that goes on with probability `damping`, and stays at a sink.

    A node's expected number of visits in such a walk is proportional to its personalized PageRank, so each
    step gives one sample. With `with_start`, the source itself is the walk's first node.
    """

    def __init__(self, graph: CSRGraph, visits: Visits, damping: float, with_start: bool) -> None:
        self._steps = StepTable.of(graph)
        self._visits = visits
        survival = damping ** np.arange(_MAX_STEPS_PER_DRAW + 1)
        self._length_table = alias_table(-np.diff(survival, append=0))
        self._with_start = with_start
        self.budget = visits.budget

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        visited = self._visits.draw(batch, stream)
        stream = stream.child(batch)
        length_key = stream.child("lengths").key
        sources, starts, stops = _draw_lengths(visited, self._visits.sizes, self._length_table, length_key)
        pairs = np.empty((stops[-1], 2), np.uint32)
        _fill_pairs(self._steps, sources, starts, stops, self._with_start, stream.key, pairs)
        return pairs


@compiled
def _draw_lengths(
    visited: np.ndarray, sizes: np.ndarray, length_table: np.ndarray, key: np.uint64
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Plan `sizes[node]` walks from each visited node. Returns each walk's source and its range of pairs."""
    count = 0
    for node in visited:
        count += sizes[node]
    sources = np.empty(count, np.uint32)
    starts = np.empty(count, np.int64)
    stops = np.empty(count, np.int64)
    draw_again = np.int64(len(length_table) - 1)
    walk, pair, counter = 0, np.int64(0), 0
    for node in visited:
        for _ in range(sizes[node]):
            sources[walk] = node
            starts[walk] = pair
            more_steps = draw_again
            while more_steps == draw_again:
                more_steps = np.int64(pick(length_table, np.int64(0), len(length_table), word(key, counter)))
                pair += more_steps
                counter += 1
            pair += 1
            stops[walk] = pair
            walk += 1
    return sources, starts, stops


@compiled
def _fill_pairs(
    steps: StepTable,
    sources: np.ndarray,
    cursors: np.ndarray,
    stops: np.ndarray,
    with_start: bool,
    key: np.uint64,
    pairs: np.ndarray,
) -> None:
    """Walk `w` writes the pairs from `cursors[w]` to `stops[w]`. The arrays of the walks are overwritten."""
    # All walkers take a step before any takes the next, so that their cache misses overlap.
    nodes = sources.copy()
    edges = np.empty(len(sources), np.int64)
    active = len(sources)
    skip_step = with_start
    while active:
        if not skip_step:
            _step_all(steps, nodes, cursors, active, key, edges)
        skip_step = False
        # Write one pair for each walk, and move the unfinished walks to the front.
        unfinished = 0
        for w in range(active):
            source, node, pair, stop = sources[w], nodes[w], cursors[w], stops[w]
            pairs[pair, 0], pairs[pair, 1] = source, node
            sources[unfinished] = source
            nodes[unfinished] = node
            cursors[unfinished] = pair + 1
            stops[unfinished] = stop
            unfinished += pair + 1 < stop
        active = unfinished


@inline
def _step_all(
    steps: StepTable, nodes: np.ndarray, cursors: np.ndarray, active: int, key: np.uint64, edges: np.ndarray
) -> None:
    """Move the first `active` walkers one step. It takes two passes, so that no draw waits for a cache miss."""
    for w in range(active):
        prefetch_item(steps.indptr, nodes[min(w + _WALKERS_AHEAD, active - 1)])
        if degree(steps, nodes[w]):
            edges[w] = np.int64(pick_edge(steps, nodes[w], word(key, cursors[w])))
        else:
            edges[w] = _AT_A_SINK
        prefetch_item(steps.indices, edges[w])
    for w in range(active):
        if edges[w] != _AT_A_SINK:
            nodes[w] = steps.indices[np.uint64(edges[w])]
            prefetch_item(steps.indptr, nodes[w])


class SimRankSampler:
    """Pairs a source with the end of a walk that takes some steps against the edges, and as many along them.

    The first half goes on with probability `damping`.
    """

    def __init__(self, graph: CSRGraph, visits: Visits, damping: float) -> None:
        self._forward = StepTable.of(graph)
        self._backward = StepTable.of(measures.reverse(graph)) if graph.directed else self._forward
        self._visits = visits
        self._damping = damping
        self.budget = visits.budget

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        sources = self._visits.draw(batch, stream)
        pairs = np.repeat(sources, 2 * self._visits.sizes[sources]).reshape(-1, 2)
        _walk_back_and_forth(self._backward, self._forward, self._damping, stream.child(batch).key, pairs)
        return pairs


@compiled
def _walk_back_and_forth(
    backward: StepTable, forward: StepTable, damping: float, key: np.uint64, pairs: np.ndarray
) -> None:
    """Set the context of each pair to the end of a SimRank walk from its source."""
    for i in range(len(pairs)):
        walk_key = word(key, i)
        length = int(math.log(1 - uniform(walk_key)) / math.log(damping))
        node = pairs[i, 0]
        taken = 0
        while taken < length and backward.indptr[node] < backward.indptr[node + 1]:
            node = step_or_stay(backward, node, word(walk_key, taken))
            taken += 1
        for step in range(taken, 2 * taken):
            node = step_or_stay(forward, node, word(walk_key, step))
        pairs[i, 1] = node
