"""Which nodes are the sources of pairs. Each visit to a source yields a streak of pairs."""

import numpy as np

from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.sampling.alias import DRAWS_AHEAD, alias_table, pick, prefetch_draw
from nx_rnce.engine.sampling.sampler import Budget
from nx_rnce.engine.sampling.streams import GOLDEN, Stream, below, word
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph

# For `OrderedVisits`.
_PAIRS_PER_NODE_AND_SWEEP = 32
_MIN_SWEEPS = 10
_SHUFFLE_WINDOW = 1024


def visit_sizes(graph: CSRGraph, streak: int, parts: int = 1) -> np.ndarray:
    """How many draws to make at a visit to each node, so that about `streak` fall into each of `parts` parts.

    A node with few edges gets at most `streak` draws per edge, or one group would repeat an edge many times.
    """
    if parts == 1:
        return np.full(len(graph), streak, np.uint32)
    effective_degrees = np.diff(graph.indptr)
    if graph.weighted:
        heaviest = graph.to_scipy().max(axis=1).toarray().ravel()
        effective_degrees = np.rint(measures.out_strength(graph) / np.where(heaviest > 0, heaviest, 1))
    return (streak * np.clip(effective_degrees, 1, parts)).astype(np.uint32)


class Visits:
    """Visits to nodes, of `sizes[node]` draws each, so that a node's share of the draws is proportional to `weights`.

    The visits follow the golden-ratio sequence, shuffled within a batch. Unlike independent draws, this
    low-discrepancy sequence gives even a rare node its expected number of visits in any part of the run.
    """

    def __init__(self, weights: np.ndarray, sizes: np.ndarray, samples: int, pairs_per_draw: float = 1) -> None:
        self.sizes = sizes
        frequencies = weights / sizes
        self._table = alias_table(frequencies)
        pairs_per_visit = pairs_per_draw * weights.sum() / frequencies.sum()
        self.budget = Budget(max(round(samples / pairs_per_visit), 1), pairs_per_visit)

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        """The nodes that one batch visits."""
        visits = self.budget.items(batch)
        nodes = np.empty(len(visits), np.uint32)
        _golden_ratio_sample(self._table, stream.key, visits.start, nodes)
        return nodes


class OrderedVisits(Visits):
    """Visits with the same frequencies, in `sweeps` passes over the nodes. A batch stays in one segment of `order`.

    If neighbours are close together in `order`, a batch finds most of its rows in the cache, and threads share few.
    """

    def __init__(
        self,
        weights: np.ndarray,
        sizes: np.ndarray,
        samples: int,
        pairs_per_draw: float,
        order: np.ndarray,
        sweeps: int,
    ) -> None:
        self.sizes = sizes
        frequencies = weights / sizes
        self._order = order[frequencies[order] > 0]
        self._cumulative = np.cumsum(frequencies[self._order], dtype=float)
        pairs_per_visit = pairs_per_draw * weights.sum() / frequencies.sum()
        visits_per_sweep = max(round(samples / pairs_per_visit / sweeps), 1)
        segments = Budget(visits_per_sweep * sweeps, pairs_per_visit).batches // sweeps + 1
        batch_size = max(round(visits_per_sweep / segments), 1)
        self.budget = Budget(batch_size * segments * sweeps, pairs_per_visit, batch_size)
        # Every sweep takes the segments in the same scattered order, so that each is visited at even intervals.
        self._segments = np.argsort(np.arange(segments, dtype=np.uint64) * GOLDEN)

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        sweep, turn = divmod(batch, len(self._segments))
        nodes = np.empty(self.budget.size, np.uint32)
        spacing = self._cumulative[-1] / (len(self._segments) * len(nodes))
        offset = (int(stream.key) + sweep * int(GOLDEN)) % 2**64 / 2**64
        start = (self._segments[turn] * len(nodes) + offset) * spacing
        first = min(int(np.searchsorted(self._cumulative, start)), len(self._cumulative) - 1)
        key = stream.child("order", batch).key
        _systematic_sample(self._order[first:], self._cumulative[first:], start, spacing, key, nodes)
        return nodes


def make_visits(
    weights: np.ndarray,
    sizes: np.ndarray,
    samples: int,
    pairs_per_draw: float = 1,
    order: np.ndarray | None = None,
    sweeps: int | None = None,
) -> Visits:
    """`OrderedVisits` if there is an `order`, and otherwise `Visits`."""
    if order is None:
        return Visits(weights, sizes, samples, pairs_per_draw)
    sweeps = sweeps or max(round(samples / (_PAIRS_PER_NODE_AND_SWEEP * np.count_nonzero(weights))), _MIN_SWEEPS)
    return OrderedVisits(weights, sizes, samples, pairs_per_draw, order, sweeps)


@compiled
def _systematic_sample(
    order: np.ndarray, cumulative: np.ndarray, start: float, spacing: float, key: np.uint64, nodes: np.ndarray
) -> None:
    """Fill `nodes` with those at evenly spaced points of the cumulative frequencies, shuffled within windows."""
    position = 0
    for i in range(len(nodes)):
        while cumulative[position] < start + i * spacing and position < len(cumulative) - 1:
            position += 1
        nodes[i] = order[position]
        j = i - below(word(key, i), i % _SHUFFLE_WINDOW + 1)
        nodes[i], nodes[j] = nodes[j], nodes[i]


@compiled
def _golden_ratio_sample(table: np.ndarray, key: np.uint64, first: int, nodes: np.ndarray) -> None:
    """Fill `nodes` from an alias table, by the golden-ratio sequence from its term `first` on, and shuffle them."""
    for i in range(len(nodes)):
        prefetch_draw(table, key + np.uint64(first + i + DRAWS_AHEAD) * GOLDEN)
        nodes[i] = pick(table, np.int64(0), len(table), key + np.uint64(first + i) * GOLDEN)
    for i in range(len(nodes)):
        j = below(word(key, first + i), i + 1)
        nodes[i], nodes[j] = nodes[j], nodes[i]
