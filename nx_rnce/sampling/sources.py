"""Which nodes are the sources of pairs, and how many pairs each visit yields."""

import numpy as np

from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.runtime.jit import compiled
from nx_rnce.sampling.alias import DRAWS_AHEAD, alias_table, fetch_row, pick
from nx_rnce.sampling.sampler import Budget
from nx_rnce.sampling.streams import GOLDEN, Stream, below, word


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


@compiled
def _visit(table: np.ndarray, key: np.uint64, first: int, nodes: np.ndarray) -> None:
    for i in range(len(nodes)):
        fetch_row(table, key + np.uint64(first + i + DRAWS_AHEAD) * GOLDEN)
        nodes[i] = pick(table, np.int64(0), len(table), key + np.uint64(first + i) * GOLDEN)
    for i in range(len(nodes)):
        j = below(word(key, first + i), i + 1)
        nodes[i], nodes[j] = nodes[j], nodes[i]
