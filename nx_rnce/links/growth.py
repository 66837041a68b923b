"""A predictor's graph with new rows, and what its signals have learnt with the new nodes placed in it."""

from typing import Any

import numpy as np

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce.graph import typed
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.index import UNKNOWN, NodeIndex
from nx_rnce.io.changed_graph import changed_graph
from nx_rnce.links.embedding import encoded_features
from nx_rnce.links.preparation import with_users_as_sources
from nx_rnce.links.signals.catalogue import signal_named
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.state import PredictorState
from nx_rnce.links.workspace import Workspace
from nx_rnce.methods.new_nodes.placing import placed


def grown(state: PredictorState, known: NodeIndex, G: Any, keep: bool, options: GraphOptions) -> PredictorState:
    """Unless it is to `keep` the old rows, `G` is the whole graph."""
    graph, old_rows, has_new_features = changed_graph(state.snapshot.graph, known, G, keep, options)
    if state.snapshot.is_bipartite and not typed.is_bipartite(graph):
        raise ValueError(
            "A new row joins two nodes of one side, or an id has changed sides. "
            "To keep users and items apart, fit again with bipartite=True."
        )
    graph = with_users_as_sources(graph) if state.snapshot.is_bipartite else state.task.oriented(graph)
    return _carried_over(state, graph, old_rows, has_new_features)


def _carried_over(
    state: PredictorState, graph: CSRGraph, old_rows: np.ndarray, has_new_features: bool
) -> PredictorState:
    """The state on the new graph. `old_rows` holds each node's earlier row, or UNKNOWN."""
    old, old_workspace = state.snapshot, state.workspace
    relations = list(graph.relations or [None])
    if gone := [name for name in old.relations if name not in relations]:
        raise ValueError(f"The graph has no edge of the relation {gone[0]!r} any more. Fit again, or pass keep=True.")
    kind_of = dict(zip(old.relations or [None], old.conventions.kinds, strict=True))
    conventions = old.conventions._replace(kinds=[kind_of.get(name, 0) for name in relations])

    workspace = Workspace(old_workspace.stream, old_workspace.workers)
    features = None
    if old.features is not None and has_new_features:
        features = encoded_features(graph, workspace)
    elif old.features is not None:
        features = old.features[old_rows] * (old_rows != UNKNOWN)[:, None]
    snapshot = Snapshot(graph, conventions, features)

    if old_workspace.embedding is not None:
        workspace.embedding = placed(old_workspace.embedding, graph, old_rows, workspace.stream)[0]
    if snapshot.relations == old.relations:  # a new relation has no rules or vectors, so all are learnt again
        for name, learnt in old_workspace.learnt.items():
            if (carried := signal_named(name).grown(learnt, old_rows, snapshot)) is not None:
                workspace.learnt[name] = carried
    return state._replace(snapshot=snapshot, workspace=workspace)
