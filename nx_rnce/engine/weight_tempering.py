"""Tempering: heavy-tailed edge weights are compressed before training."""

import dataclasses

import numpy as np

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce.graph.csr import CSRGraph

# Weights within this factor of the median keep their ratios.
_ORDINARY_FACTOR = 4.0


def tempered(graph: CSRGraph) -> CSRGraph:
    """The graph with its extreme weights moved toward the median. Their order does not change.

    A weight that is r times beyond the ordinary range, above or below, ends up 1 + ln r times beyond it.
    Otherwise a few edges would take all the samples, and the other nodes would never be trained.
    """
    if not graph.weighted:
        return graph
    median = float(np.median(graph.weights))
    lightest, heaviest = median / _ORDINARY_FACTOR, median * _ORDINARY_FACTOR
    if lightest <= graph.weights.min() and graph.weights.max() <= heaviest:
        return graph
    weights = np.empty_like(graph.weights)
    for piece in row_slices(len(weights), 1):
        original = graph.weights[piece].astype(np.float64)
        ordinary = np.clip(original, lightest, heaviest)
        log_excess = np.log(original / ordinary)
        weights[piece] = ordinary / median * (1 + np.abs(log_excess)) ** np.sign(log_excess)
    weights /= np.float32(weights.mean(dtype=np.float64))
    return dataclasses.replace(graph, weights=weights)
