"""Random walks: plain, and biased as in node2vec and node2vec+."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy import uint64 as index  # numba checks a signed index for wrapping around

from nx_rnce._core.linalg.hints import prefetch_item
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.engine.sampling.edge_index import EdgeIndex, find_edge
from nx_rnce.engine.sampling.steps import StepTable, degree, pick_edge
from nx_rnce.engine.sampling.streams import Stream, uniform, word
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph

# Rejection sampling gives up after as many trials as the node has edges, plus this.
_EXTRA_TRIALS = 4


class WalkBatch(NamedTuple):
    """Walks or other sequences of nodes, end to end. Walk `w` is `nodes[bounds[w]:bounds[w + 1]]`."""

    nodes: np.ndarray
    bounds: np.ndarray

    @classmethod
    def allocate(cls, count: int, length: int) -> "WalkBatch":
        """Uninitialized space for `count` walks of up to `length` nodes."""
        return cls(np.empty(count * length, np.uint32), np.zeros(count + 1, np.int64))

    def trimmed(self) -> "WalkBatch":
        """Without the unused space that is left when walks end early."""
        return WalkBatch(self.nodes[: self.bounds[-1]], self.bounds)

    def shuffled(self, stream: Stream) -> "WalkBatch":
        """The same walks in a random order."""
        order = stream.generator().permutation(len(self.bounds) - 1)
        lengths = np.diff(self.bounds)[order]
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        positions = np.repeat(self.bounds[order] - bounds[:-1], lengths)
        positions += np.arange(len(positions))
        return WalkBatch(self.nodes[positions], bounds)


class Walker(Protocol):
    """Makes random walks on one graph."""

    def walk(self, starts: np.ndarray, length: int, stream: Stream) -> WalkBatch:
        """One walk of up to `length` nodes from each of `starts`."""


def walker(graph: CSRGraph, p: float = 1.0, q: float = 1.0, weighted_bias: bool = False) -> Walker:
    """A walker that follows the edges by weight, with node2vec's bias, and stops at a sink."""
    return _PlainWalker(graph) if p == q == 1 else _BiasedWalker(graph, p, q, weighted_bias)


class _PlainWalker:
    def __init__(self, graph: CSRGraph) -> None:
        self._steps = StepTable.of(graph)

    def walk(self, starts: np.ndarray, length: int, stream: Stream) -> WalkBatch:
        return unbiased_walks(self._steps, starts, length, stream)


def unbiased_walks(
    steps: StepTable, starts: np.ndarray, length: int, stream: Stream, layer_starts: np.ndarray | None = None
) -> WalkBatch:
    """Walks that follow the edges by weight, and end where there is none.

    If `steps` has layers, `layer_starts[w, i]` is the first row of the layer in which walk `w` leaves its node `i`.
    """
    walks = WalkBatch.allocate(len(starts), length)
    _walk_unbiased(steps, starts, length, layer_starts, stream.key, walks)
    return walks.trimmed()


@compiled
def _walk_unbiased(
    steps: StepTable, starts: np.ndarray, length: int, layer_starts: np.ndarray | None, key: np.uint64, walks: WalkBatch
) -> None:
    nodes = walks.nodes
    sizes = walks.bounds[1:]  # the walks' lengths, until they are summed at the end
    edges = np.empty(len(starts), np.uint64)
    for w in range(len(starts)):
        nodes[w * length] = starts[w]
        sizes[w] = 1
    # All walkers take a step before any takes the next, so that their cache misses overlap.
    for step in range(1, length):
        for w in range(len(starts)):
            if sizes[w] == step:
                position = w * length + step
                row = _row_in_layer(nodes[index(position - 1)], layer_starts, w, step - 1)
                if degree(steps, row):
                    edges[w] = pick_edge(steps, row, word(key, position))
                    prefetch_item(steps.indices, edges[w])
                    sizes[w] += 1
        for w in range(len(starts)):
            if sizes[w] > step:
                node = steps.indices[edges[w]]
                nodes[index(w * length + step)] = node
                prefetch_item(steps.indptr, _row_in_layer(node, layer_starts, w, step))
    # Close the gaps after the walks that ended early.
    for w in range(len(starts)):
        first = walks.bounds[w]
        if first < w * length:
            for step in range(sizes[w]):
                nodes[first + step] = nodes[w * length + step]
        walks.bounds[w + 1] += first


@inline
def _row_in_layer(node: np.uint32, layer_starts: np.ndarray | None, w: int, step: int) -> np.uint32:
    """The row of the step table from which walk `w` leaves `node`. numba compiles a version without layers."""
    if layer_starts is None:
        return node
    return np.uint32(layer_starts[index(w), index(step)] + node)


class _WalkBias(NamedTuple):
    """What node2vec's second-order steps need."""

    back: float  # 1/p
    outward: float  # 1/q
    edges: EdgeIndex
    weights: np.ndarray
    strengths: np.ndarray
    thresholds: np.ndarray  # node2vec+: the mean weight at each node; empty for node2vec
    directed: bool


class _BiasedWalker:
    """Second-order steps by rejection sampling, which needs no table for each pair of edges."""

    def __init__(self, graph: CSRGraph, p: float, q: float, weighted_bias: bool) -> None:
        self._steps = StepTable.of(graph)
        # A little under the mean, so that rounding cannot put equal weights below their own mean.
        thresholds = measures.mean_weight(graph) * (1 - 1e-6) if weighted_bias else np.empty(0)
        strengths = measures.out_strength(graph)
        edges = EdgeIndex.of(graph)
        self._bias = _WalkBias(1 / p, 1 / q, edges, graph.weights, strengths, thresholds, graph.directed)

    def walk(self, starts: np.ndarray, length: int, stream: Stream) -> WalkBatch:
        walks = WalkBatch.allocate(len(starts), length)
        _walk_with_bias(self._steps, self._bias, starts, length, stream.key, walks)
        return walks.trimmed()


@compiled
def _walk_with_bias(
    steps: StepTable, bias: _WalkBias, starts: np.ndarray, length: int, key: np.uint64, walks: WalkBatch
) -> None:
    filled = 0
    for w in range(len(starts)):
        previous = node = starts[w]
        first = filled
        edge = -1  # the first step has no bias
        while True:
            walks.nodes[filled] = node
            filled += 1
            if filled == first + length or degree(steps, node) == 0:
                break
            if edge < 0 or degree(steps, node) == 1:
                edge = np.int64(pick_edge(steps, node, word(key, filled)))
            else:
                edge = _biased_edge(steps, bias, previous, node, edge, word(key, filled))
            previous, node = node, steps.indices[edge]
        walks.bounds[w + 1] = filled


@inline
def _bias_factor(bias: _WalkBias, previous: np.uint32, node: np.uint32, edge: int) -> float:
    """The factor on the weight of `edge`, which leaves `node`, for a walker that came from `previous`."""
    target = bias.edges.indices[edge]
    if target == previous:
        return bias.back
    shortcut = find_edge(bias.edges, previous, target)
    if len(bias.thresholds) == 0:
        return 1.0 if shortcut >= 0 else bias.outward
    closeness = bias.weights[shortcut] / bias.thresholds[target] if shortcut >= 0 else 0.0
    if closeness >= 1:
        return 1.0
    if bias.weights[edge] < bias.thresholds[node]:
        return min(1.0, bias.outward)
    return bias.outward + (1 - bias.outward) * closeness


@inline
def _biased_edge(
    steps: StepTable, bias: _WalkBias, previous: np.uint32, node: np.uint32, came_by: int, key: np.uint64
) -> int:
    """Draw the next edge: propose one by weight, and accept it if a uniform height is under its bias factor."""
    # The factors of all edges but the one back lie between these.
    floor, ceiling = min(1.0, bias.outward), max(1.0, bias.outward)
    # The back edge's mass above the ceiling is drawn separately. Otherwise a small p would reject nearly every trial.
    excess = 0.0
    if bias.back > ceiling:
        back_edge = find_edge(bias.edges, node, previous) if bias.directed else came_by
        if back_edge >= 0:
            excess = (bias.back - ceiling) * bias.weights[back_edge] / bias.strengths[node]
    for trial in range(degree(steps, node) + _EXTRA_TRIALS):
        height = uniform(word(key, 2 * trial)) * (ceiling + excess)
        if height >= ceiling and excess > 0:
            return find_edge(bias.edges, node, previous)
        edge = np.int64(pick_edge(steps, node, word(key, 2 * trial + 1)))
        if (height < floor and steps.indices[edge] != previous) or height < _bias_factor(bias, previous, node, edge):
            return edge
    return _biased_edge_by_scan(steps, bias, previous, node, key)


@inline
def _biased_edge_by_scan(
    steps: StepTable, bias: _WalkBias, previous: np.uint32, node: np.uint32, key: np.uint64
) -> int:
    """Draw from the same distribution by weighted reservoir sampling, after too many rejections."""
    total = 0.0
    chosen = np.int64(steps.indptr[node])
    for edge in range(chosen, chosen + degree(steps, node)):
        mass = bias.weights[edge] * _bias_factor(bias, previous, node, edge)
        total += mass
        if uniform(word(key, -2 - edge)) * total < mass:
            chosen = edge
    return chosen
