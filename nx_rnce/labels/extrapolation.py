"""Nodes whose features point beyond all known values. The blend stops near those, but a linear trend may go on."""

import numpy as np

from nx_rnce._core.runtime.messages import counted, some, warn
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.labels.freaks import GAP_RATIO
from nx_rnce.labels.models.own_units import OwnUnitsColumns, OwnUnitsRidge
from nx_rnce.labels.state import NodeState

# A trend is followed if it alone has this held-out R². Otherwise it may well flatten, and only widens the interval.
_MIN_R2 = 0.7


def with_extrapolation(state: NodeState, evidence: CSRGraph) -> NodeState:
    """Find how far a regressor's linear trend goes beyond the blend's reach. `evidence` lacks what is set aside."""
    scale, fitted = state.scale, state.models
    if not (scale and fitted and (linear := fitted.parameters.get(OwnUnitsRidge.name))):
        return state
    columns = OwnUnitsColumns(evidence, fitted.inputs["usual values"])
    trend = columns.times(np.arange(len(evidence)), linear["weights"]) + linear["intercept"]
    trend = trend.clip(scale.floor, scale.ceiling)
    # A straight line through a curve passes the known values even at known nodes.
    usual = np.append(trend[state.known.rows], [scale.reach_down, scale.reach_up])
    overshoots = (trend - trend.clip(usual.min(), usual.max())) * state.candidates

    in_known_ranges = np.abs(overshoots) / (scale.highest - scale.lowest)
    is_followed = (linear["r2"] >= _MIN_R2) & (in_known_ranges <= GAP_RATIO)  # further out, a feature may be a code
    if len(far := np.flatnonzero(in_known_ranges > 1)):
        named = some([evidence.nodes[row] for row in far[np.argsort(-in_known_ranges[far])].tolist()])
        warn(
            f"The features of {counted(len(far), 'node')} point far beyond all known values: {named}. "
            "Their values are guesses, with wide intervals. Check those features, or give such nodes a known value."
        )
    return state._replace(overshoots=overshoots, extrapolations=overshoots * is_followed)
