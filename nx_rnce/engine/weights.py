"""Weights with heavy tails, made fit to train on."""

import dataclasses

import numpy as np

from nx_rnce._core.linalg.dense import row_slices
from nx_rnce.graph.csr import CSRGraph

# Weights within this factor of the median keep their ratios.
_ORDINARY = 4.0


def tempered(graph: CSRGraph) -> CSRGraph:
    """The graph with its extreme weights drawn toward the median, in the same order.

    A weight that is r times beyond the ordinary range, above or below, ends up 1 + ln r times beyond it.
    Otherwise a few edges would take all the samples, and the other nodes would never be trained.
    """
    if not graph.weighted:
        return graph
    median = float(np.median(graph.weights))
    lightest, heaviest = median / _ORDINARY, median * _ORDINARY
    if lightest <= graph.weights.min() and graph.weights.max() <= heaviest:
        return graph
    weights = np.empty_like(graph.weights)
    for some in row_slices(len(weights), 1):
        own = graph.weights[some].astype(np.float64)
        ordinary = np.clip(own, lightest, heaviest)
        beyond = np.log(own / ordinary)
        weights[some] = ordinary / median * (1 + np.abs(beyond)) ** np.sign(beyond)
    weights /= np.float32(weights.mean(dtype=np.float64))
    return dataclasses.replace(graph, weights=weights)
