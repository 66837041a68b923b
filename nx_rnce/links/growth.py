"""A predictor's graph with new rows, and what its signals have learnt with the new nodes placed in it."""

import dataclasses
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.messages import warn
from nx_rnce.graph import build, typed
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.edge_table import EdgeTable
from nx_rnce.io.later_rows import LaterRows, later_rows
from nx_rnce.io.node_data.blocks import with_more_rows
from nx_rnce.io.node_data.joining import with_node_data
from nx_rnce.links.context import Context
from nx_rnce.links.queries import UNKNOWN, Nodes
from nx_rnce.links.setting import from_users
from nx_rnce.links.signals.catalogue import signal_named
from nx_rnce.methods.features.encoding import encode
from nx_rnce.methods.new_nodes.placing import placed

_FEWEST_KEPT = 0.75


def grown(context: Context, nodes: Nodes, G: Any, keep: bool, options: GraphOptions) -> Context:
    """Unless it is to `keep` the old rows, `G` is the whole graph."""
    before = context.graph
    later = later_rows(
        G,
        before,
        dataclasses.replace(
            options, features=None, node_type=None if isinstance(G, pd.DataFrame) else options.node_type
        ),
    )
    graph, table = on_known_nodes(before, nodes, later, options)
    table = _with_columns_of(before.edge_table(), table, before.reading.roles if before.reading else {})
    if keep:
        table = before.edge_table().replace(relation_names=table.relation_names).followed_by(table)
    graph = _with_features(build.with_edges(graph, table), later, nodes, options)
    rows = np.arange(len(graph))
    if not keep:
        rows = np.union1d(np.append(table.sources, table.targets), rows[len(before) :])
        graph = typed.with_rows(graph, rows)
        if (kept := np.count_nonzero(rows < len(before))) < _FEWEST_KEPT * len(before):
            warn(
                f"{len(before) - kept:,} of {len(before):,} nodes are dropped, as the graph lacks them. "
                "To add rows to the old ones, pass keep=True."
            )
    if context.is_bipartite and not typed.is_bipartite(graph):
        raise ValueError(
            "A new row joins two nodes of one side, or an id has changed sides. "
            "To keep users and items apart, fit again with bipartite=True."
        )
    return _carried_over(
        context, from_users(graph) if context.is_bipartite else graph, np.where(rows < len(before), rows, UNKNOWN)
    )


def on_known_nodes(
    graph: CSRGraph, nodes: Nodes, later: LaterRows, options: GraphOptions, any_type: bool = False
) -> tuple[CSRGraph, EdgeTable]:
    """The graph with the new nodes after its own, and the later rows between those."""
    has_sides, added, ends = typed.is_bipartite(graph), dict[Hashable, int](), []
    given_types = _given_types(later, options)
    for side, (ids, used) in enumerate(zip(later.ids, (later.table.sources, later.table.targets), strict=True)):
        rows, places = nodes.each(ids, [side] * has_sides), {key: place for place, key in enumerate(added)}
        unknown = np.flatnonzero(rows == UNKNOWN)
        for at in (unknown if later.graph is not None and not has_sides else np.intersect1d(unknown, used)).tolist():
            key, code = _new_node(
                ids.iloc[at : at + 1].tolist()[0], side if has_sides else 0 if any_type else None, nodes, given_types
            )
            added.setdefault(key, code)
            rows[at] = len(graph) + places.setdefault(key, len(places))
        ends.append(rows.astype(np.int32)[used])
    return typed.with_more_nodes(graph, list(added), list(added.values())), later.table.replace(
        sources=ends[0], targets=ends[1]
    )


def _given_types(later: LaterRows, options: GraphOptions) -> dict[Hashable, Hashable]:
    if later.graph is not None and (types := later.graph.node_types):
        return {node: types.names[code] for node, code in zip(later.graph.nodes, types.codes.tolist(), strict=True)}
    return dict(options.node_type) if hasattr(options.node_type, "items") else {}


def _new_node(node: Hashable, side: int | None, nodes: Nodes, types: dict[Hashable, Hashable]) -> tuple[Hashable, int]:
    """Its key, in the form that the others have, and its type."""
    if not nodes.names:
        return node, 0
    name, own = node if type(node) is tuple and len(node) == 2 and node[0] in nodes.names else (types.get(node), node)  # type: ignore[misc]
    if name not in nodes.names and side is None:
        raise ValueError(
            f"The new node {node!r} needs one of the types {list(nodes.names)}. "
            "Pass them by node_type, as a dict or Series."
        )
    code = nodes.names.index(name) if name in nodes.names else int(side or 0)
    return (nodes.names[code], own) if nodes.are_pairs else own, code


def _with_columns_of(old: EdgeTable, new: EdgeTable, roles: dict[str, Hashable]) -> EdgeTable:
    for role, column in ("time", "times"), ("edge_type", "relations"):
        if getattr(old, column) is not None and getattr(new, column) is None:
            raise ValueError(
                f"The new rows need a column {roles.get(role, role)!r}, as the old ones had. "
                f"Add it, or name it by {role}."
            )
    if old.times is not None and old.has_dates != new.has_dates:
        raise ValueError("Of the old and the new times, some are dates and some are numbers. Give them one form.")
    ratings = np.full(len(new), np.nan) if new.ratings is None else new.ratings
    if old.ratings is None and new.ratings is not None:
        raise ValueError("The new rows have ratings, and the old ones had none. Fit again, or drop that column.")
    changes: dict[str, Any] = {
        "ratings": None if old.ratings is None else ratings,
        "times": None if old.times is None else new.times,
        "relations": None,
    }
    names = tuple(dict.fromkeys(old.relation_names + new.relation_names)) if old.relations is not None else ()
    if names:
        numbers = {name: number for number, name in enumerate(names)}
        changes["relations"] = np.array([numbers[name] for name in new.relation_names], np.int32)[new.relations]
    return old.replace(sources=new.sources, targets=new.targets, weights=new.weights, relation_names=names, **changes)


def _with_features(graph: CSRGraph, later: LaterRows, nodes: Nodes, options: GraphOptions) -> CSRGraph:
    """Those that are given take the place of a node's earlier ones."""
    if options.features is None or options.features is False:
        if not (graph.features and later.graph is not None and later.graph.features):
            return graph
        rows = Nodes(graph.nodes, graph.node_types).each(later.ids[0])
        blocks = [
            own._replace(rows=rows[own.rows][rows[own.rows] >= 0], values=own.values[rows[own.rows] >= 0])
            for own in later.graph.features
        ]
        return dataclasses.replace(graph, features=with_more_rows(graph.features, blocks))
    if not graph.features:
        raise ValueError("This predictor has no features to compare the new ones with. Fit again, with features.")
    joined = with_node_data(graph, later.graph, GraphOptions(features=options.features), is_table=True)
    return dataclasses.replace(joined, features=with_more_rows(graph.features, joined.features or ()))


def _carried_over(old: Context, graph: CSRGraph, rows: np.ndarray) -> Context:
    """`rows` holds each node's earlier row, or UNKNOWN."""
    relations = list(graph.relations or [None])
    kind_of = dict(zip(old.relations or [None], old.setting.kinds, strict=True))
    if gone := [name for name in old.relations if name not in relations]:
        raise ValueError(f"The graph has no edge of the relation {gone[0]!r} any more. Fit again, or pass keep=True.")
    context = Context(
        graph,
        old.setting._replace(kinds=[kind_of.get(name, 0) for name in relations]),
        old.stream.child("update"),
        old.workers,
    )
    if old.features is not None and graph.features and graph.features is not old.graph.features:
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
