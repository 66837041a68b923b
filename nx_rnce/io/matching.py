"""Which vector belongs to which node of a graph that comes later."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp

from nx_rnce._core.options.declarations import DEFAULT_WEIGHT, OPTIONAL_ROLES, GraphOptions
from nx_rnce._core.runtime.extras import is_instance
from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.messages import warn
from nx_rnce.graph import build
from nx_rnce.graph.csr import CSRGraph
from nx_rnce.graph.typed import is_bipartite
from nx_rnce.io.convert import convert
from nx_rnce.io.later_rows import ENDS
from nx_rnce.io.node_data.joining import are_names
from nx_rnce.vectors.node_vectors import NodeVectors, types_of
from nx_rnce.vectors.word2vec import as_word


class _Default(str):
    """Equal to the same text when a user passes it, but not identical."""


# The default of `weight` in every function that takes vectors and their graph.
AS_EMBEDDED: str = _Default(DEFAULT_WEIGHT)


def as_embedded(kv: NodeVectors, G: Any, options: GraphOptions) -> CSRGraph:
    """The graph, read with the weight and the table's options that `kv` was made with, unless `options` has others."""
    options = dataclasses.replace(options, weight=remembered_weight(kv, G, options.weight))
    G = as_pandas(G)
    remembered = {"edge_type": kv.info.get("edge_type")} | kv.info.get("table", {})
    if is_instance(G, "pandas", "DataFrame"):
        columns = [*G.columns, *range(G.shape[1])]
        lacking = [role for role in OPTIONAL_ROLES if remembered.get(role) not in [False, *columns]]
        remembered = {name: value for name, value in remembered.items() if name not in lacking}
        had = {role: name for role, name in kv.info.get("columns", {}).items() if name in list(G.columns)}
        had = {role: name for role, name in had.items() if role not in ENDS or had.keys() >= {*ENDS}}
        if options.weight is AS_EMBEDDED or options.weight == DEFAULT_WEIGHT == kv.info.get("weight"):
            options = dataclasses.replace(options, weight=had.get("weight", options.weight))
        # The times matter only to the fit.
        remembered = {role: name for role, name in had.items() if role not in ("weight", "time")} | {
            role: name for role, name in remembered.items() if name is not None
        }
        if (types := types_of(kv)) and len(types.names) == 2 and isinstance(first := kv.index_to_key[0], tuple):
            # A few rows need not have an id under both names.
            remembered.setdefault("bipartite", (first[0] in types.names and {*types.names} <= {*columns}) or None)
    else:
        remembered = {role: False for role in OPTIONAL_ROLES if remembered.get(role) is False}
    neutral = kv.info.get("neutral_rating")
    graph = convert(G, options.with_defaults(GraphOptions(**remembered, neutral_rating=neutral)))
    if graph.log is not None and graph.log.ratings is not None and neutral not in (None, graph.log.neutral_rating):
        graph = build.with_edges(graph, graph.log.replace(neutral_rating=neutral))  # it was read by itself
    return _keyed_as(kv, graph)


def _keyed_as(kv: NodeVectors, graph: CSRGraph) -> CSRGraph:
    """Users and items are keyed like ("user", 5) only where an id is both, which may differ from table to table."""
    before, now = types_of(kv), graph.node_types
    if not (before and now and before.names == now.names and is_bipartite(graph)):
        return graph
    had_pairs, has_pairs = (
        type(own) is tuple and len(own) == 2 and own[0] in now.names for own in (kv.index_to_key[0], graph.nodes[0])
    )
    if had_pairs and not has_pairs:
        return dataclasses.replace(
            graph, nodes=[(now.names[code], node) for code, node in zip(now.codes.tolist(), graph.nodes, strict=True)]
        )
    if has_pairs and not had_pairs:
        ids = [node[1] for node in graph.nodes]  # type: ignore[index]
        if len(set(ids)) < len(ids):
            raise ValueError(
                f"An id now occurs as both {now.names[0]!r} and {now.names[1]!r}. "
                "To keep the two apart, fit again with bipartite=True."
            )
        return dataclasses.replace(graph, nodes=ids)
    return graph


def edges_as_embedded(kv: NodeVectors, G: Any, weight: Hashable, **table: Any) -> CSRGraph:
    """`as_embedded`, to learn only which edges there are. For that, `G` need not have the remembered weight."""
    try:
        return as_embedded(kv, G, GraphOptions.checked(weight=weight, **table))
    except ValueError as error:
        if weight is not AS_EMBEDDED or remembered_weight(kv, G, weight) == DEFAULT_WEIGHT:
            raise
        try:
            return as_embedded(kv, G, GraphOptions.checked(weight=DEFAULT_WEIGHT, **table))
        except ValueError:
            raise error from None


def refuse_changed_sides(kv: NodeVectors, graph: CSRGraph, rows: np.ndarray) -> None:
    """Users and items have bare keys as long as no id is both. A later table may end that."""
    before, now = types_of(kv), graph.node_types
    if before and now and before.names == now.names and is_bipartite(graph):
        changed = np.flatnonzero((rows >= 0) & (before.codes[rows] == 1 - now.codes))
        for row in changed[:1].tolist():
            raise ValueError(
                f"{graph.nodes[row]!r} was of the type {now.names[1 - now.codes[row]]!r}, and is now of the type "
                f"{now.names[now.codes[row]]!r}. To keep the two apart, fit again with bipartite=True."
            )


def remembered_attributes(kv: NodeVectors, G: Any) -> GraphOptions:
    """The names that `kv` took its features and types from, where `G` could have them."""
    named: dict[str, Any] = {name: kv.info.get(name) for name in ("features", "node_type", "edge_type")}
    named = {name: value for name, value in named.items() if are_names(value) and not str(value).startswith("<")}
    if isinstance(G, nx.Graph) or is_instance(G, "igraph", "Graph"):
        # With a table of features, node_type named one of its columns.
        return GraphOptions() if kv.info.get("features") == "<DataFrame>" else GraphOptions(**named)
    return GraphOptions()


def remembered_weight(kv: NodeVectors, G: Any, weight: Hashable) -> Hashable:
    """`weight` if the user gave it, and otherwise that of `kv`, where it can apply to `G`."""
    if weight is not AS_EMBEDDED:
        return weight
    before = kv.info.get("weight", DEFAULT_WEIGHT)
    has_no_names = isinstance(G, CSRGraph | np.ndarray) or sp.issparse(G)
    # Of a name that is no plain value, `info` holds only the type, as "<type>".
    return DEFAULT_WEIGHT if (has_no_names and before is not None) or str(before).startswith("<") else before


def matching_rows(kv: NodeVectors, nodes: Sequence[Hashable]) -> np.ndarray:
    """Each node's row in `kv`, or -1. Of the nodes and rows that are left over, those spelt alike match.

    One id that is no integer turns all of a file's ids into text, and a text file of vectors spells every key.
    """
    rows = np.array([kv.key_to_index.get(node, -1) for node in nodes], np.intp)
    missing = np.flatnonzero(rows < 0)
    if len(missing) and len(nodes) - len(missing) < len(kv):
        left = np.setdiff1d(np.arange(len(kv)), rows).tolist()
        spell = _spelling if kv.info else _word
        unclaimed = {spell(kv.index_to_key[row]): row for row in left}
        rows[missing] = [unclaimed.pop(spell(nodes[at]), -1) for at in missing.tolist()]
        if kv.info and len(respelt := missing[rows[missing] >= 0]):
            warn(
                f"{len(respelt):,} nodes are matched to vectors by their spelling, such as {nodes[respelt[0]]!r} to "
                f"{kv.index_to_key[rows[respelt[0]]]!r}. If they are different nodes, rename them."
            )
    if (rows < 0).all():
        raise ValueError(
            f"The graph and the vectors have no node in common: one has {nodes[0]!r}, the other "
            f"{kv.index_to_key[0]!r}. Read the graph with the same options as for embedding it."
        )
    return rows


def _spelling(node: Hashable) -> Hashable:
    if isinstance(node, tuple):
        return tuple(map(_spelling, node))
    return str(node) if type(node) is int else node


def _word(node: Hashable) -> str:
    """The same for a node as for what CSV or word2vec's format makes of it."""
    return as_word(str(node)).replace(",_", ",")
