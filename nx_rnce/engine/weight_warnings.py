"""The warning that heavy-tailed weights will make a method place many nodes poorly."""

import numpy as np

from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph import measures
from nx_rnce.graph.csr import CSRGraph

# These methods train a node in proportion to its weights. They neglect those under this share of the mean.
_MIN_WEIGHT_SHARE = {"line1": 0.01, "line2": 0.01, "line": 0.01, "hope": 0.05, "arope": 0.05}
# These use the transition probabilities. They ignore a node's other edges if one has this share of the weight.
_RANDOM_WALK_METHODS = {"deepwalk", "node2vec", "kernel", "verse", "netmf", "prone"}
_DOMINANT_EDGE_SHARE = 0.95
# The warning is given if these shares of the nodes are affected.
_MANY_LIGHT_NODES = 0.02
_MANY_DOMINATED_NODES = 0.1


def warn_of_heavy_weights(graph: CSRGraph, isolated: np.ndarray, method: str) -> None:
    """Warn if `method` will do poorly on many nodes because of the weights."""
    if not graph.weighted:
        return
    if method in _MIN_WEIGHT_SHARE:
        is_affected = (measures.mean_weight(graph) < _MIN_WEIGHT_SHARE[method]) & ~isolated
        warning_share = _MANY_LIGHT_NODES
        cause = f"whose edges weigh under {_MIN_WEIGHT_SHARE[method]:.0%} of the mean"
    elif method in _RANDOM_WALK_METHODS:
        is_affected = _has_dominant_edge(graph)
        warning_share = _MANY_DOMINATED_NODES
        cause = f"at each of which one edge has over {_DOMINANT_EDGE_SHARE:.0%} of the weight"
    else:
        return
    rows = np.flatnonzero(is_affected)
    if len(rows) >= warning_share * np.count_nonzero(~isolated):
        warn(
            f"The weights are heavy-tailed, so {method} may place {len(rows):,} of {len(graph):,} nodes poorly, "
            f"{cause} ({some([graph.nodes[row] for row in rows[:6].tolist()])}). "
            "Take logarithms of the weights, or pass weight=None or method='auto'."
        )


def _has_dominant_edge(graph: CSRGraph) -> np.ndarray:
    """Flag the nodes with three edges or more, of which a walk nearly always takes the same one."""
    degrees = np.diff(graph.indptr)
    heaviest = np.zeros(len(graph))
    heaviest[degrees > 0] = np.maximum.reduceat(graph.weights, graph.indptr[:-1][degrees > 0])
    return (degrees >= 3) & (heaviest > _DOMINANT_EDGE_SHARE * measures.out_strength(graph))
