"""Edges as positive pairs."""

import numpy as np

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.runtime.jit import compiled
from nx_rnce.sampling.sources import Visits
from nx_rnce.sampling.steps import Steps, pick_edge
from nx_rnce.sampling.streams import Stream


class EdgeSampler:
    """At each visit to a source, a streak of its edges, each drawn by weight.

    If the visits are weighted by out-strength, every pair is an edge drawn by weight. Pairs with one
    source cost the trainer far less than as many unrelated ones.
    """

    def __init__(self, graph: CSRGraph, visits: Visits) -> None:
        self._steps = Steps.of(graph)
        self._visits = visits
        self.budget = visits.budget

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        sources = self._visits.draw(batch, stream)
        sizes = self._visits.sizes[sources]
        pairs = np.empty((sizes.sum(), 2), np.uint32)
        _draw_edges(self._steps, sources, sizes, stream.child(batch).words(len(pairs)), pairs)
        return pairs


@compiled
def _draw_edges(steps: Steps, sources: np.ndarray, sizes: np.ndarray, words: np.ndarray, pairs: np.ndarray) -> None:
    i = np.uint64(0)
    for s in range(len(sources)):
        for _ in range(sizes[s]):
            pairs[i, 0], pairs[i, 1] = sources[s], pick_edge(steps, sources[s], words[i])
            i += np.uint64(1)
    # A loop of its own, so that its cache misses overlap.
    for p in range(len(pairs)):
        pairs[p, 1] = steps.indices[pairs[p, 1]]
