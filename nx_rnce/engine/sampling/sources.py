"""Which nodes are the sources of pairs, and how many pairs each visit yields."""

import numpy as np

from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.sampling.alias import DRAWS_AHEAD, alias_table, fetch_row, pick
from nx_rnce.engine.sampling.sampler import Budget
from nx_rnce.engine.sampling.streams import GOLDEN, Stream, below, word
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph

_PAIRS_A_NODE_AND_SWEEP, _FEWEST_SWEEPS, _SHUFFLED_TOGETHER = 32, 10, 1024


def visit_sizes(graph: CSRGraph, streak: int, parts: int = 1) -> np.ndarray:
    """How many draws to make from each node at a visit, so that about `streak` fall into one of `parts` parts.

    A node with few edges gets no more than `streak` for each, or one step would repeat an edge many times.
    """
    if parts == 1:
        return np.full(len(graph), streak, np.uint32)
    ways = np.diff(graph.indptr)
    if graph.weighted:
        heaviest = graph.to_scipy().max(axis=1).toarray().ravel()
        ways = np.rint(measures.out_strength(graph) / np.where(heaviest > 0, heaviest, 1))
    return (streak * np.clip(ways, 1, parts)).astype(np.uint32)


class Visits:
    """Visits to nodes, `sizes[node]` draws each, so that a node's share of the draws follows `weights`.

    The visits follow the golden-ratio sequence, shuffled within a batch. Unlike independent draws,
    that gives even a rare node its due over any stretch of the run.
    """

    def __init__(self, weights: np.ndarray, sizes: np.ndarray, samples: int, pairs_a_draw: float = 1) -> None:
        self.sizes = sizes
        shares = weights / sizes
        self._table = alias_table(shares)
        pairs_each = pairs_a_draw * weights.sum() / shares.sum()
        self.budget = Budget(max(round(samples / pairs_each), 1), pairs_each)

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        """The nodes that one batch visits."""
        items = self.budget.items(batch)
        nodes = np.empty(len(items), np.uint32)
        _visit(self._table, stream.key, items.start, nodes)
        return nodes


class OrderedVisits(Visits):
    """The same shares, in `sweeps` passes over the nodes. A batch keeps to one stretch of `order`.

    If neighbours stand close together there, a batch finds most of its rows in the cache, and threads share few.
    """

    def __init__(
        self, weights: np.ndarray, sizes: np.ndarray, samples: int, pairs_a_draw: float, order: np.ndarray, sweeps: int
    ) -> None:
        shares = weights / sizes
        self.sizes, self._order = sizes, order[shares[order] > 0]
        self._ends = np.cumsum(shares[self._order], dtype=float)
        pairs_each = pairs_a_draw * weights.sum() / shares.sum()
        a_sweep = max(round(samples / pairs_each / sweeps), 1)
        stretches = Budget(a_sweep * sweeps, pairs_each).batches // sweeps + 1
        size = max(round(a_sweep / stretches), 1)
        self.budget = Budget(size * stretches * sweeps, pairs_each, size)
        # Always the same turns, so that every stretch waits equally long for its next.
        self._turns = np.argsort(np.arange(stretches, dtype=np.uint64) * GOLDEN)

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        sweep, turn = divmod(batch, len(self._turns))
        nodes = np.empty(self.budget.size, np.uint32)
        spacing = self._ends[-1] / (len(self._turns) * len(nodes))
        offset = (int(stream.key) + sweep * int(GOLDEN)) % 2**64 / 2**64
        start = (self._turns[turn] * len(nodes) + offset) * spacing
        first = min(int(np.searchsorted(self._ends, start)), len(self._ends) - 1)
        _visit_evenly(self._order[first:], self._ends[first:], start, spacing, stream.child("order", batch).key, nodes)
        return nodes


def visits_of(
    weights: np.ndarray,
    sizes: np.ndarray,
    samples: int,
    pairs_a_draw: float = 1,
    order: np.ndarray | None = None,
    sweeps: int | None = None,
) -> Visits:
    """Visits that follow `order`, if there is one."""
    if order is None:
        return Visits(weights, sizes, samples, pairs_a_draw)
    sweeps = sweeps or max(round(samples / (_PAIRS_A_NODE_AND_SWEEP * np.count_nonzero(weights))), _FEWEST_SWEEPS)
    return OrderedVisits(weights, sizes, samples, pairs_a_draw, order, sweeps)


@compiled
def _visit_evenly(
    order: np.ndarray, ends: np.ndarray, start: float, spacing: float, key: np.uint64, nodes: np.ndarray
) -> None:
    """Systematic sampling: the nodes at evenly spaced points of their summed shares, shuffled a few at a time."""
    at = 0
    for i in range(len(nodes)):
        while ends[at] < start + i * spacing and at < len(ends) - 1:
            at += 1
        nodes[i] = order[at]
        j = i - below(word(key, i), i % _SHUFFLED_TOGETHER + 1)
        nodes[i], nodes[j] = nodes[j], nodes[i]


@compiled
def _visit(table: np.ndarray, key: np.uint64, first: int, nodes: np.ndarray) -> None:
    for i in range(len(nodes)):
        fetch_row(table, key + np.uint64(first + i + DRAWS_AHEAD) * GOLDEN)
        nodes[i] = pick(table, np.int64(0), len(table), key + np.uint64(first + i) * GOLDEN)
    for i in range(len(nodes)):
        j = below(word(key, first + i), i + 1)
        nodes[i], nodes[j] = nodes[j], nodes[i]
