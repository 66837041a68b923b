"""Hierarchical softmax: predict a node by the turns that lead to it in a Huffman tree."""

from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.functions import sigmoid
from nx_rnce._core.linalg.padded import aligned_zeros, partial_sums, scratch_rows
from nx_rnce._core.linalg.rows import add, assign, fetch
from nx_rnce._core.linalg.simd import LANES, Rows, lane_sums, load, partial_dot, store, tile_count
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.training.model import CONTEXTS, NODES, Model, Readable

# A deeper Huffman tree needs counts that add up to more than 10¹³.
_DEEPEST = 64


class Tree(NamedTuple):
    """Leaves are numbered 0..n-1, and fork f is vertex n + f. The last vertex is the root."""

    parents: np.ndarray
    turns: np.ndarray

    @classmethod
    def huffman(cls, counts: np.ndarray) -> "Tree":
        tree = cls(np.zeros(2 * len(counts) - 1, np.int64), np.zeros(2 * len(counts) - 1, np.float32))
        _join_rarest(np.maximum(counts, 1), np.argsort(counts, kind="stable"), tree)
        return tree


@compiled
def _join_rarest(counts: np.ndarray, order: np.ndarray, tree: Tree) -> None:
    # Forks come into being in rising order of weight, so two queues do for a heap.
    leaves, leaf, fork = len(counts), 0, 0
    totals = np.zeros(leaves - 1, np.int64)
    for new in range(leaves - 1):
        for turn in range(2):
            if leaf < leaves and (fork == new or counts[order[leaf]] <= totals[fork]):
                child, weight = order[leaf], counts[order[leaf]]
                leaf += 1
            else:
                child, weight = leaves + fork, totals[fork]
                fork += 1
            tree.parents[child], tree.turns[child] = leaves + new, turn
            totals[new] += weight


class _Scratch(NamedTuple):
    forks: np.ndarray
    turns: np.ndarray
    steps: np.ndarray
    turn_lanes: Rows
    step_lanes: Rows
    path: Rows  # a private copy, so that threads do not fight over the rows near the root
    found: Rows  # that copy as it was taken
    partials: Rows


class HierarchicalSoftmax:
    """Each pair's context predicts its source. The context table holds the forks."""

    def __init__(self, counts: np.ndarray) -> None:
        self.tree = Tree.huffman(counts)

    def train(self, model: Model, pairs: np.ndarray, rate: float, stream: Stream) -> None:
        X = model.nodes.rows
        turns, steps = (aligned_zeros(_DEEPEST // LANES, LANES) for _ in range(2))
        copies = scratch_rows(X, _DEEPEST), scratch_rows(X, _DEEPEST)
        lanes = turns.ravel(), steps.ravel(), Rows(turns), Rows(steps)
        scratch = _Scratch(np.zeros(_DEEPEST, np.int64), *lanes, *copies, partial_sums(X, _DEEPEST))
        _train(X, model.contexts.rows, self.tree, pairs, rate, scratch)

    def measure(self, model: Readable, pairs: np.ndarray, stream: Stream) -> dict[str, float]:
        x, vertices, loss = model.take(NODES, pairs[:, 1]), pairs[:, 0].astype(np.int64), 0.0
        parents, turns = self.tree
        while len(vertices):
            scores = np.einsum("ij,ij->i", x, model.take(CONTEXTS, parents[vertices] - len(parents) // 2 - 1))
            loss += np.logaddexp(0, scores * (1 - 2 * turns[vertices])).sum()
            below_root = parents[vertices] < len(parents) - 1
            x, vertices = x[below_root], parents[vertices][below_root]
        return {"loss": float(loss / len(pairs))}


@compiled
def _train(X: Rows, F: Rows, tree: Tree, pairs: np.ndarray, rate: float, scratch: _Scratch) -> None:
    p, root = 0, len(tree.parents) - 1
    while p < len(pairs):
        source, vertex, depth = pairs[p, 0], np.int64(pairs[p, 0]), 0
        while vertex != root:
            scratch.turns[depth], vertex = tree.turns[vertex], tree.parents[vertex]
            scratch.forks[depth] = vertex - root // 2 - 1
            assign(scratch.found, depth, F, scratch.forks[depth])
            assign(scratch.path, depth, scratch.found, depth)
            depth += 1
        while p < len(pairs) and pairs[p, 0] == source:
            fetch(X, pairs[min(p + 2, len(pairs) - 1), 1])
            _step(X, pairs[p, 1], depth, rate, scratch)
            p += 1
        for d in range(depth):
            add(scratch.path, d, 1.0, -1.0, scratch.found, d)
            add(F, scratch.forks[d], 1.0, 1.0, scratch.path, d)


@inline
def _step(X: Rows, i: int, depth: int, rate: float, scratch: _Scratch) -> None:
    for t in range(tile_count(X)):
        x = load(X, i, t)
        for d in range(depth):
            store(scratch.partials, d, t, partial_dot(x, load(scratch.path, d, t)))
    for first in range(0, depth, LANES):
        errors = load(scratch.turn_lanes, first // LANES, 0) - sigmoid(lane_sums(scratch.partials, first))
        store(scratch.step_lanes, first // LANES, 0, rate * errors)
    for t in range(tile_count(X)):
        x = moved = load(X, i, t)
        for d in range(depth):
            fork = load(scratch.path, d, t)
            moved = moved + scratch.steps[d] * fork
            store(scratch.path, d, t, fork + scratch.steps[d] * x)
        store(X, i, t, moved)
