"""Edges as positive pairs."""

import numpy as np
from numpy import uint64 as index  # numba checks a signed index for wrapping around

from nx_rnce._core.linalg.hints import prefetch_item
from nx_rnce._core.runtime.jit import compiled
from nx_rnce.engine.sampling.alias import pick
from nx_rnce.engine.sampling.steps import StepTable, degree
from nx_rnce.engine.sampling.streams import Stream, word
from nx_rnce.engine.sampling.visits import Visits
from nx_rnce.graph.csr import CSRGraph

_SOURCES_AHEAD = 8


class EdgeSampler:
    """Draws several of a source's edges, by weight, at each visit to it.

    If the visits are weighted by out-strength, every pair is an edge drawn by weight. A streak of pairs with one
    source trains much faster than as many unrelated pairs.
    """

    def __init__(self, graph: CSRGraph, visits: Visits) -> None:
        self._steps = StepTable.of(graph)
        self._visits = visits
        self.budget = visits.budget

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        sources = self._visits.draw(batch, stream)
        sizes = self._visits.sizes.take(sources)
        pairs = np.empty((sizes.sum(), 2), np.uint32)
        _draw_edges(self._steps, sources, sizes, stream.child(batch).key, pairs.reshape(-1))
        return pairs


@compiled
def _draw_edges(steps: StepTable, sources: np.ndarray, sizes: np.ndarray, key: np.uint64, ends: np.ndarray) -> None:
    """Fill `ends`, the flattened pairs, with `sizes[s]` edges from each `sources[s]`."""
    p = 0
    for s in range(len(sources)):
        prefetch_item(steps.indptr, sources[min(s + _SOURCES_AHEAD, len(sources) - 1)])
        source = sources[s]
        start = np.int64(steps.indptr[source])
        count = degree(steps, source)
        for _ in range(sizes[s]):
            edge = pick(steps.table, start, count, word(key, p))
            prefetch_item(steps.indices, edge)
            ends[index(2 * p)], ends[index(2 * p + 1)] = source, edge
            p += 1
    # Replace each edge's position by its target in a second pass, so that no draw waits for a cache miss.
    for p in range(len(ends) // 2):
        ends[index(2 * p + 1)] = steps.indices[ends[index(2 * p + 1)]]
