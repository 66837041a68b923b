"""A predictor's graph with new rows, and what its signals have learnt with the new nodes placed in it."""

import dataclasses
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce.graph import typed
from nx_rnce.graph.csr import CSRGraph, FeatureBlock
from nx_rnce.graph.growth import appended, warn_of_dropped_nodes
from nx_rnce.graph.index import UNKNOWN, NodeIndex
from nx_rnce.io.later_rows import grown_graph
from nx_rnce.io.node_data.blocks import with_more_rows
from nx_rnce.links.context import Context
from nx_rnce.links.setting import from_users
from nx_rnce.links.signals.catalogue import signal_named
from nx_rnce.methods.features.encoding import encode
from nx_rnce.methods.new_nodes.placing import placed


def grown(context: Context, known: NodeIndex, G: Any, keep: bool, options: GraphOptions) -> Context:
    """Unless it is to `keep` the old rows, `G` is the whole graph."""
    old = context.graph
    if options.features is not None and options.features is not False and not old.features:
        raise ValueError("This predictor has no features to compare the new ones with. Fit again, with features.")
    graph = grown_graph(G, known, typed.schema_of(old), options, keep, old)
    if not keep:
        graph = _in_place_of(old, known, graph)
    if not old.node_types:
        graph = dataclasses.replace(graph, node_types=None)
    _check_types(context, graph)
    old_rows = known.exact_rows(graph.nodes)
    warn_of_dropped_nodes(known, graph, old_rows, "nodes")
    old_features = features = _renumbered_features(old, old_rows)
    if old_features and graph.features:  # those that are given take the place of a node's earlier ones
        features = with_more_rows(old_features, graph.features)
    has_new_features = not all(map(_are_equal, old_features or (), features or ()))
    graph = dataclasses.replace(graph, features=features, reading=old.reading)
    return _carried_over(context, from_users(graph) if context.is_bipartite else graph, old_rows, has_new_features)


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


def _check_types(context: Context, graph: CSRGraph) -> None:
    old_types, types = context.graph.node_types, graph.node_types
    if old_types and types and len(untyped := np.flatnonzero(~np.isin(types.codes, range(len(old_types.names))))):
        raise ValueError(
            f"The new node {graph.nodes[untyped[0]]!r} needs one of the types {list(old_types.names)}. "
            "Pass them by node_type, as a dict or Series."
        )
    if context.is_bipartite and not typed.is_bipartite(graph):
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


def _carried_over(old: Context, graph: CSRGraph, rows: np.ndarray, has_new_features: bool) -> Context:
    """`rows` holds each node's earlier row, or UNKNOWN."""
    relations = list(graph.relations or [None])
    kind_of = dict(zip(old.relations or [None], old.setting.kinds, strict=True))
    if gone := [name for name in old.relations if name not in relations]:
        raise ValueError(f"The graph has no edge of the relation {gone[0]!r} any more. Fit again, or pass keep=True.")
    context = Context(
        graph,
        old.setting._replace(kinds=[kind_of.get(name, 0) for name in relations]),
        old.stream,
        old.workers,
    )
    if old.features is not None and has_new_features:
        with context.threads() as pool:
            context.features = encode(graph, 0, pool, old.stream.child("features").generator()).table.values
    elif old.features is not None:
        context.features = old.features[rows] * (rows != UNKNOWN)[:, None]
    if old.embedding is not None:
        context.embedding = placed(old.embedding, graph, rows, context.stream)[0]
    # A new relation has no rules or vectors yet, so those are learnt again.
    for name, learnt in old.learnt.items() if context.relations == old.relations else ():
        if (own := signal_named(name).grown(learnt, rows, context)) is not None:
            context.learnt[name] = own
    return context
