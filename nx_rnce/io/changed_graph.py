"""A predictor's graph after an update: its old nodes first, with their features and any new ones."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.messages import some, warn
from nx_rnce.graph import typed
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.graph.growth import appended, warn_of_dropped_nodes, warn_of_dropped_rows
from nx_rnce.graph.index import UNKNOWN, NodeIndex
from nx_rnce.io.later_rows import grown_graph
from nx_rnce.io.node_data.blocks import with_more_rows


class ChangedGraph(NamedTuple):
    graph: CSRGraph
    old_rows: np.ndarray  # each node's earlier row, or UNKNOWN
    has_new_features: bool


def changed_graph(old: CSRGraph, known: NodeIndex, G: Any, keep: bool, options: GraphOptions) -> ChangedGraph:
    """Unless it is to `keep` the old rows, `G` is the whole graph."""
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
    _check_types(old, graph)
    old_rows = known.exact_rows(graph.nodes)
    if not keep:
        warn_of_dropped_nodes(known, graph, old_rows, "nodes")
        warn_of_dropped_rows(old, graph, old_rows)
    old_features = features = typed.renumbered_features(old.features, inverse_rows(old_rows, len(old)))
    if old_features and graph.features:  # those that are given take the place of a node's earlier ones
        features = with_more_rows(old_features, graph.features)
    has_new_features = not all(map(_are_equal, old_features or (), features or ()))
    graph = dataclasses.replace(graph, features=features, reading=old.reading)
    if added := [name for name in graph.relations or () if name not in (old.relations or ())]:
        warn(f"The relation {some(added)} is new, so nothing was learnt about it. Check its spelling, or fit again.")
    return ChangedGraph(graph, old_rows, has_new_features)


def inverse_rows(old_rows: np.ndarray, old_count: int) -> np.ndarray:
    """Each earlier node's row now, or UNKNOWN."""
    new_rows = np.full(old_count, UNKNOWN)
    new_rows[old_rows[old_rows != UNKNOWN]] = np.flatnonzero(old_rows != UNKNOWN)
    return new_rows


def _in_place_of(old: CSRGraph, known: NodeIndex, later: CSRGraph) -> CSRGraph:
    """The later graph with the old one's columns and direction, and its old nodes first, in their order."""
    old_rows = known.exact_rows(later.nodes)
    kept = old_rows[old_rows != UNKNOWN]
    if later.reading and later.reading.is_of_table:  # which cannot list the nodes that never had a row
        kept = np.append(kept, np.flatnonzero(~old.edge_table().node_flags(len(old))))
    no_edges = dataclasses.replace(old, log=old.edge_table().take(slice(0)))
    graph = appended(known, later, no_edges)
    return typed.with_rows(graph, np.union1d(kept, np.arange(len(known), len(graph))))


def _check_types(old: CSRGraph, graph: CSRGraph) -> None:
    old_types, types = old.node_types, graph.node_types
    if old_types and types and len(untyped := np.flatnonzero(~np.isin(types.codes, range(len(old_types.names))))):
        raise ValueError(
            f"The new node {graph.nodes[untyped[0]]!r} needs one of the types {list(old_types.names)}. "
            "Pass the types of the new nodes by node_type=."
        )


def _are_equal(first: FeatureBlock, second: FeatureBlock) -> bool:
    """Whether the same nodes have the same values, in whatever order."""
    if first is second or len(first.rows) != len(second.rows):
        return first is second
    left, right = first.values[np.argsort(first.rows)], second.values[np.argsort(second.rows)]
    return (left != right).nnz == 0 if sp.issparse(left) else np.array_equal(left, right, equal_nan=True)
