"""A warning where weights span so many powers of ten that a paper's method leaves nodes poorly placed."""

import numpy as np

from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph

# These attend to a node in proportion to its weights, and neglect one whose edges are under this share of the mean.
_TOO_LIGHT = {"line1": 0.01, "line2": 0.01, "line": 0.01, "hope": 0.05, "arope": 0.05}
# These go by the chances of a walk's steps, and so learn nothing from the edges beside a far heavier one.
_BY_STEPS = {"deepwalk", "node2vec", "kernel", "verse", "netmf", "prone"}
_DOMINANT = 0.95
# The shares of the nodes from which each is worth a warning.
_MANY_LIGHT, _MANY_DOMINATED = 0.02, 0.1


def warn_of_heavy_weights(graph: CSRGraph, isolated: np.ndarray, method: str) -> None:
    """Warn if `method` will do poorly on many nodes because of the weights."""
    if method in _TOO_LIGHT and graph.weighted:
        harmed, many = (measures.mean_weight(graph) < _TOO_LIGHT[method]) & ~isolated, _MANY_LIGHT
        cause = f"whose edges weigh under {_TOO_LIGHT[method]:.0%} of the mean"
    elif method in _BY_STEPS and graph.weighted:
        harmed, many = _dominated(graph), _MANY_DOMINATED
        cause = f"at each of which one edge has over {_DOMINANT:.0%} of the weight"
    else:
        return
    rows = np.flatnonzero(harmed)
    if len(rows) >= many * np.count_nonzero(~isolated):
        warn(
            f"The weights are heavy-tailed, so {method} may place {len(rows):,} of {len(graph):,} nodes poorly, "
            f"{cause} ({some([graph.nodes[row] for row in rows[:6].tolist()])}). "
            "Take logarithms of the weights, or pass weight=None or method='auto'."
        )


def _dominated(graph: CSRGraph) -> np.ndarray:
    """Flag the nodes with three edges or more, of which a walk nearly always takes the same."""
    degrees = np.diff(graph.indptr)
    heaviest = np.zeros(len(graph))
    heaviest[degrees > 0] = np.maximum.reduceat(graph.weights, graph.indptr[:-1][degrees > 0])
    return (degrees >= 3) & (heaviest > _DOMINANT * measures.out_strength(graph))
