"""Hierarchical softmax: predict a node by the turns that lead to it in a Huffman tree."""

from typing import NamedTuple

import numpy as np

from nx_rnce._core.linalg.functions import sigmoid
from nx_rnce._core.linalg.padded import aligned_zeros, partial_sums, scratch_rows
from nx_rnce._core.linalg.rows import add, assign, fetch
from nx_rnce._core.linalg.simd import LANES, TiledRows, lane_sums, load, partial_dot, store, tile_count
from nx_rnce._core.runtime.jit import compiled, inline
from nx_rnce.engine.sampling.streams import Stream
from nx_rnce.engine.training.model import CONTEXTS, NODES, EmbeddingModel, TableReader

# A deeper Huffman tree needs counts that add up to more than 10¹³.
_MAX_DEPTH = 64
_PAIRS_AHEAD = 2


class HuffmanTree(NamedTuple):
    """Leaves are the vertices 0..n-1, and fork (inner vertex) f is vertex n + f. The last vertex is the root."""

    parents: np.ndarray
    turns: np.ndarray  # 0 or 1: which child of its parent a vertex is

    @classmethod
    def of(cls, counts: np.ndarray) -> "HuffmanTree":
        vertices = 2 * len(counts) - 1
        tree = cls(np.zeros(vertices, np.int64), np.zeros(vertices, np.float32))
        _join_rarest(np.maximum(counts, 1), np.argsort(counts, kind="stable"), tree)
        return tree


@compiled
def _join_rarest(counts: np.ndarray, order: np.ndarray, tree: HuffmanTree) -> None:
    """Huffman's algorithm. Forks are created in ascending order of weight, so two queues replace a heap."""
    leaves = len(counts)
    totals = np.zeros(leaves - 1, np.int64)
    leaf = fork = 0  # the heads of the queues
    for new_fork in range(leaves - 1):
        for turn in range(2):
            if leaf < leaves and (fork == new_fork or counts[order[leaf]] <= totals[fork]):
                child, weight = order[leaf], counts[order[leaf]]
                leaf += 1
            else:
                child, weight = leaves + fork, totals[fork]
                fork += 1
            tree.parents[child] = leaves + new_fork
            tree.turns[child] = turn
            totals[new_fork] += weight


class _PathScratch(NamedTuple):
    """Working memory for the path from one leaf to the root. Everything is indexed by depth."""

    forks: np.ndarray
    turns: np.ndarray
    steps: np.ndarray  # rate × the error of the predicted turn
    turn_lanes: TiledRows  # `turns`, LANES at a time
    step_lanes: TiledRows  # `steps`, LANES at a time
    path: TiledRows  # a private copy of the forks' rows, so that threads do not contend for those near the root
    original: TiledRows  # that copy before training
    partials: TiledRows

    @classmethod
    def for_table(cls, X: TiledRows) -> "_PathScratch":
        turns = aligned_zeros(_MAX_DEPTH // LANES, LANES)
        steps = aligned_zeros(_MAX_DEPTH // LANES, LANES)
        return cls(
            forks=np.zeros(_MAX_DEPTH, np.int64),
            turns=turns.ravel(),
            steps=steps.ravel(),
            turn_lanes=TiledRows(turns),
            step_lanes=TiledRows(steps),
            path=scratch_rows(X, _MAX_DEPTH),
            original=scratch_rows(X, _MAX_DEPTH),
            partials=partial_sums(X, _MAX_DEPTH),
        )


class HierarchicalSoftmax:
    """A learner in which each pair's context predicts its source. The model's context table holds the forks."""

    def __init__(self, counts: np.ndarray) -> None:
        self.tree = HuffmanTree.of(counts)

    def train(self, model: EmbeddingModel, pairs: np.ndarray, rate: float, stream: Stream) -> None:
        X = model.nodes.rows
        _train_pairs(X, model.contexts.rows, self.tree, pairs, rate, _PathScratch.for_table(X))

    def measure(self, model: TableReader, pairs: np.ndarray, stream: Stream) -> dict[str, float]:
        parents, turns = self.tree
        root = len(parents) - 1
        leaves = root // 2 + 1
        x = model.take(NODES, pairs[:, 1])
        vertices = pairs[:, 0].astype(np.int64)
        loss = 0.0
        while len(vertices):
            scores = np.einsum("ij,ij->i", x, model.take(CONTEXTS, parents[vertices] - leaves))
            loss += np.logaddexp(0, scores * (1 - 2 * turns[vertices])).sum()
            below_root = parents[vertices] < root
            x, vertices = x[below_root], parents[vertices][below_root]
        return {"loss": float(loss / len(pairs))}


@compiled
def _train_pairs(
    X: TiledRows, F: TiledRows, tree: HuffmanTree, pairs: np.ndarray, rate: float, scratch: _PathScratch
) -> None:
    """For each streak: copy its source's path out of the forks' table F, train on the copy, and add the change back."""
    root = len(tree.parents) - 1
    leaves = root // 2 + 1
    p = 0
    while p < len(pairs):
        source = pairs[p, 0]
        vertex = np.int64(source)
        depth = 0
        while vertex != root:
            scratch.turns[depth] = tree.turns[vertex]
            vertex = tree.parents[vertex]
            scratch.forks[depth] = vertex - leaves
            assign(scratch.original, depth, F, scratch.forks[depth])
            assign(scratch.path, depth, scratch.original, depth)
            depth += 1
        while p < len(pairs) and pairs[p, 0] == source:
            fetch(X, pairs[min(p + _PAIRS_AHEAD, len(pairs) - 1), 1])
            _step(X, pairs[p, 1], depth, rate, scratch)
            p += 1
        for d in range(depth):
            add(scratch.path, d, 1.0, -1.0, scratch.original, d)
            add(F, scratch.forks[d], 1.0, 1.0, scratch.path, d)


@inline
def _step(X: TiledRows, i: int, depth: int, rate: float, scratch: _PathScratch) -> None:
    """One step of logistic regression for X[i] at every fork of the path."""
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
