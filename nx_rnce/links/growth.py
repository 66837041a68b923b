"""A predictor's graph with new rows, and what its signals have learnt with the new nodes placed in it."""

import dataclasses
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph import typed
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.graph.growth import appended, warn_of_dropped_nodes
from nx_rnce.graph.index import UNKNOWN, NodeIndex
from nx_rnce.io.later_rows import grown_graph
from nx_rnce.io.node_data.blocks import with_more_rows
from nx_rnce.links.embedding import encoded_features
from nx_rnce.links.preparation import with_users_as_sources
from nx_rnce.links.signals.catalogue import signal_named
from nx_rnce.links.snapshot import Snapshot
from nx_rnce.links.state import PredictorState
from nx_rnce.links.workspace import Workspace
from nx_rnce.methods.new_nodes.placing import placed


def grown(state: PredictorState, known: NodeIndex, G: Any, keep: bool, options: GraphOptions) -> PredictorState:
    """Unless it is to `keep` the old rows, `G` is the whole graph."""
    old = state.snapshot.graph
    if options.features is not None and options.features is not False and not old.features:
        raise ValueError("This predictor has no features to compare the new ones with. Fit again, with features.")
    schema = typed.schema_of(old)
    if options.directed and schema.directed is False and not old.directed:
        raise ValueError("This predictor was fitted on an undirected graph. Fit again, with directed=True.")
    graph = grown_graph(G, known, schema, options, keep, old)
    if not keep:
        graph = _in_place_of(old, known, graph)
    if not old.node_types:
        graph = dataclasses.replace(graph, node_types=None)
    _check_types(state.snapshot, graph)
    old_rows = known.exact_rows(graph.nodes)
    warn_of_dropped_nodes(known, graph, old_rows, "nodes")
    old_features = features = _renumbered_features(old, old_rows)
    if old_features and graph.features:  # those that are given take the place of a node's earlier ones
        features = with_more_rows(old_features, graph.features)
    has_new_features = not all(map(_are_equal, old_features or (), features or ()))
    graph = dataclasses.replace(graph, features=features, reading=old.reading)
    graph = with_users_as_sources(graph) if state.snapshot.is_bipartite else state.task.oriented(graph)
    return _carried_over(state, graph, old_rows, has_new_features)


def _in_place_of(old: CSRGraph, known: NodeIndex, later: CSRGraph) -> CSRGraph:
    """The later graph with the old one's columns and direction, and its old nodes first, in their order."""
    old_rows = known.exact_rows(later.nodes)
    kept = old_rows[old_rows != UNKNOWN]
    if later.reading and later.reading.is_of_table:  # which cannot list the nodes that never had a row
        rows = old.edge_table()
        kept = np.append(kept, np.setdiff1d(np.arange(len(old)), np.append(rows.sources, rows.targets)))
    no_edges = dataclasses.replace(old, log=old.edge_table().take(slice(0)))
    graph = appended(known, later, no_edges)
    return typed.with_rows(graph, np.union1d(kept, np.arange(len(known), len(graph))))


def _check_types(snapshot: Snapshot, graph: CSRGraph) -> None:
    old_types, types = snapshot.graph.node_types, graph.node_types
    if old_types and types and len(untyped := np.flatnonzero(~np.isin(types.codes, range(len(old_types.names))))):
        raise ValueError(
            f"The new node {graph.nodes[untyped[0]]!r} needs one of the types {list(old_types.names)}. "
            "Pass the types of the new nodes by node_type=."
        )
    if snapshot.is_bipartite and not typed.is_bipartite(graph):
        raise ValueError(
            "A new row joins two nodes of one side, or an id has changed sides. "
            "To keep users and items apart, fit again with bipartite=True."
        )


def _renumbered_features(old: CSRGraph, old_rows: np.ndarray) -> tuple[FeatureBlock, ...] | None:
    new_rows = np.full(len(old), UNKNOWN)
    new_rows[old_rows[old_rows != UNKNOWN]] = np.flatnonzero(old_rows != UNKNOWN)
    return typed.renumbered_features(old.features, new_rows)


def _are_equal(first: FeatureBlock, second: FeatureBlock) -> bool:
    """Whether the same nodes have the same values, in whatever order."""
    if first is second or len(first.rows) != len(second.rows):
        return first is second
    left, right = first.values[np.argsort(first.rows)], second.values[np.argsort(second.rows)]
    return (left != right).nnz == 0 if sp.issparse(left) else np.array_equal(left, right, equal_nan=True)


def _carried_over(
    state: PredictorState, graph: CSRGraph, old_rows: np.ndarray, has_new_features: bool
) -> PredictorState:
    """The state on the new graph. `old_rows` holds each node's earlier row, or UNKNOWN."""
    old, old_workspace = state.snapshot, state.workspace
    relations = list(graph.relations or [None])
    if gone := [name for name in old.relations if name not in relations]:
        raise ValueError(f"The graph has no edge of the relation {gone[0]!r} any more. Fit again, or pass keep=True.")
    if added := [name for name in graph.relations or () if name not in old.relations]:
        warn(f"The relation {some(added)} is new, so nothing was learnt about it. Check its spelling, or fit again.")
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
