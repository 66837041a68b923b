"""Edges as positive pairs."""

import numpy as np

from nx_rnce.graph.csr import CSRGraph
from nx_rnce.runtime.jit import kernel
from nx_rnce.sampling.alias import alias_table, draw_outcomes
from nx_rnce.sampling.sampler import Budget
from nx_rnce.sampling.steps import Steps, pick_edge
from nx_rnce.sampling.streams import Stream


class EdgeSampler:
    """`samples` edges: a source by `source_weights`, then `run` of its edges, each by weight.

    With the nodes' out-strengths as `source_weights`, every pair is an edge drawn by weight, whatever
    the `run`. Pairs with one source cost the trainer far less than as many unrelated ones.
    """

    def __init__(self, graph: CSRGraph, source_weights: np.ndarray, samples: int, run: int = 1) -> None:
        self._steps = Steps.of(graph)
        self._sources = alias_table(source_weights)
        self._run = run
        self._budget = Budget(samples)
        self.batches = self._budget.batches

    def draw(self, batch: int, stream: Stream) -> np.ndarray:
        pairs = np.empty((len(self._budget.items(batch)), 2), np.uint32)
        sources = draw_outcomes(self._sources, stream.child("sources"), -(-len(pairs) // self._run))
        _draw_edges(self._steps, sources, self._run, stream.words(len(pairs)), pairs)
        return pairs


@kernel
def _draw_edges(steps: Steps, sources: np.ndarray, run: int, words: np.ndarray, pairs: np.ndarray) -> None:
    for s in range(len(sources)):
        for i in range(s * run, min((s + 1) * run, len(pairs))):
            pairs[i, 0], pairs[i, 1] = sources[s], pick_edge(steps, sources[s], words[i])
    # A loop of its own, so that its cache misses overlap.
    for i in range(len(pairs)):
        pairs[i, 1] = steps.indices[pairs[i, 1]]
