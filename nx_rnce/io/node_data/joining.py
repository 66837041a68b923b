"""The options `features` and `node_type`: what is known about nodes, joined to a graph once."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from nx_rnce._core.options.declarations import GraphOptions
from nx_rnce._core.runtime.frames import as_pandas
from nx_rnce._core.runtime.lazy import pd
from nx_rnce._core.runtime.messages import some, suggestion, warn
from nx_rnce._core.runtime.tensors import as_array, as_plain
from nx_rnce.graph import typed
from nx_rnce.graph.csr import CSRGraph, FeatureBlock, NodeTypes
from nx_rnce.graph.sides import with_sides_of_keys
from nx_rnce.io.cells.ids import as_index
from nx_rnce.io.node_data.attributes import attribute_items
from nx_rnce.io.node_data.blocks import matrix_block, table_blocks, with_blocks
from nx_rnce.io.node_data.keys import NodeKeys, rows_of_nodes, with_listed_nodes

_MOST_TYPES = 200


def with_node_data(graph: CSRGraph, G: Any, options: GraphOptions, is_table: bool) -> CSRGraph:
    """`G` has the attributes that the options may name. A table's graph gains the nodes that only they list."""
    graph, features, types = with_sides_of_keys(graph), options.features, options.node_type
    may_grow = is_table or isinstance(G, CSRGraph)
    if is_table and graph.reading and "source type" in graph.reading.roles:
        types = None
    if isinstance(types, str) and types in getattr(table := as_pandas(features), "columns", ()):
        table = _as_table(features, dataclasses.replace(graph, node_types=None) if _has_bare_keys(graph) else graph, G)
        features, types = table.drop(columns=types) if table.shape[1] > 1 else None, table[types]
    if types is not None:
        graph = _with_types(graph, types, G, is_table, may_grow)
    if features is None or features is False:
        return graph if features is None else dataclasses.replace(graph, features=None)
    blocks: list[FeatureBlock] = []
    for code, own in _by_type(features, graph):
        if isinstance(own := _as_frame(own, graph, G), pd.DataFrame):
            table, code = NodeKeys(graph).indexed(own, code)
            graph = with_listed_nodes(graph, table.index, "features", may_grow, code)
            rows = rows_of_nodes(graph, table.index)
            blocks += table_blocks(table if (rows >= 0).all() else table[rows >= 0], rows[rows >= 0])
        else:
            values = as_array(own)
            values = values.reshape(-1, 1) if values.ndim == 1 else values
            if values.ndim != 2:
                raise TypeError(f"features must be attributes' names, a table or a matrix, not {own!r:.60}.")
            graph, rows = _positions(graph, values.shape[0], "features", is_table, code)
            blocks.append(matrix_block("matrix", values, rows))
    return with_blocks(graph, blocks)


def are_names(given: Any) -> bool:
    """Whether an option names attributes, rather than holding values."""
    return isinstance(given, str) or (isinstance(given, list | tuple) and all(isinstance(name, str) for name in given))


def _has_bare_keys(graph: CSRGraph) -> bool:
    return not isinstance(graph.nodes[0], tuple)


def _as_table(features: Any, graph: CSRGraph, G: Any) -> pd.DataFrame:
    return NodeKeys(graph).indexed(_as_frame(features, graph, G))[0]


def _by_type(features: Any, graph: CSRGraph) -> list[tuple[int | None, Any]]:
    """A list or a dict may hold a table or a matrix for each type of node."""
    parts = list(features.values()) if isinstance(features, Mapping) else features
    are_several = isinstance(parts, list | tuple) and len(parts) > 0
    if not (are_several and all(hasattr(own, "columns") or getattr(own, "ndim", 0) == 2 for own in parts)):
        return [(None, features)]
    if not isinstance(features, Mapping):
        return [(None, own) for own in parts]
    keys = NodeKeys(graph)
    for name in features:
        if keys.type_named(name) is None:
            advice = suggestion(name, keys.types) if keys.types else "Pass bipartite=True or node_type."
            raise ValueError(f"features has a table for {name!r}, which is no type of node. {advice}")
    return [(keys.type_named(name), own) for name, own in features.items()]


def _series(items: Any) -> pd.Series:
    items = dict(items)
    return pd.Series(list(items.values()), as_index(list(map(as_plain, items))), object)


def _as_frame(features: Any, graph: CSRGraph, G: Any) -> Any:
    """A DataFrame, unless the features are a matrix."""
    if are_names(features):
        names = [features] if isinstance(features, str) else features
        return pd.DataFrame({name: _series(attribute_items(G, name, "features")) for name in names} or None)
    if isinstance(features, Mapping) and features and all(isinstance(own, Mapping) for own in features.values()):
        return pd.DataFrame(list(features.values()), _series(features).index)
    if hasattr(features, "key_to_index"):  # vectors of gensim's or ours
        return pd.DataFrame(features.vectors, as_index(features.index_to_key))
    table = _series(features) if isinstance(features, Mapping) else as_pandas(features)
    if isinstance(table, pd.DataFrame) and table is not features and NodeKeys(graph).id_column(table) is None:
        # polars and Arrow have no index.
        rows = _positions(graph, len(table), "features", G is None, may_grow=False)[1]
        return table.set_axis(as_index([graph.nodes[row] for row in rows.tolist()]))
    return table.to_frame() if isinstance(table, pd.Series) else table


def _positions(
    graph: CSRGraph, count: int, option: str, is_table: bool, code: int | None = None, may_grow: bool = True
) -> tuple[CSRGraph, np.ndarray]:
    """The graph's row for each row of an array. Where a table's ids count from 0, row i is node i's."""
    members = np.arange(len(graph)) if code is None else np.flatnonzero(typed.type_codes(graph) == code)
    side = None if code is None or _has_bare_keys(graph) else graph.nodes[members[0]][0]  # type: ignore[index]
    ids = [graph.nodes[row] if side is None else graph.nodes[row][1] for row in members.tolist()]  # type: ignore[index]
    are_positions = all(type(each) is int and 0 <= each < count for each in ids)
    if are_positions and is_table and (may_grow or len(ids) == count):
        index = as_index([at if side is None else (side, at) for at in range(count)])
        graph = with_listed_nodes(graph, index, option, True, code)
        return graph, rows_of_nodes(graph, index)
    if count != len(members):
        raise ValueError(
            f"{option} has {count:,} rows, and the graph {len(members):,} nodes{' of that type' * (code is not None)}. "
            "Give a row for each node, in the graph's order, or pass a table that is indexed by node."
        )
    if are_positions and graph.reading and "source" in graph.reading.roles and ids != list(range(count)):
        warn(
            f"The rows of {option} are taken in the graph's order, {some(ids[:6])}. If row i belongs to node i, "
            "pass them with the table or the file, or as a DataFrame."
        )
    return graph, members


def _with_types(graph: CSRGraph, types: Any, G: Any, is_table: bool, may_grow: bool) -> CSRGraph:
    if isinstance(types, str) and (G is None or isinstance(G, CSRGraph)):
        raise ValueError(
            f"node_type={types!r} names no column of features. "
            "Pass a Series by node, or the two columns of an edge table that hold the ends' types."
        )
    types = _series(attribute_items(G, types, "node_type")) if isinstance(types, str) else types
    types = _series(types) if isinstance(types, Mapping) else types
    # The given types replace those that the graph has, so a new node need not fit those.
    graph = dataclasses.replace(graph, node_types=None)
    if isinstance(types, pd.Series):
        graph = with_listed_nodes(graph, types.index, "node_type", may_grow)
        rows, given = rows_of_nodes(graph, types.index), types.to_numpy(object)
    else:
        given = np.fromiter(types, object) if isinstance(types, list | tuple) else as_array(types)
        if given.ndim != 1:
            raise TypeError(f"node_type must be an attribute's name, a mapping or a flat array, not {types!r:.60}.")
        graph, rows = _positions(graph, len(given), "node_type", is_table)
    values = np.full(len(graph), None, object)
    values[rows[rows >= 0]] = given[rows >= 0]
    # Numbers rise, so that side 0 of a NetworkX bipartite graph is the first.
    codes, names = pd.factorize(values, sort=pd.api.types.infer_dtype(values) in ("integer", "boolean"))
    if codes.min() < 0:
        lacking: list[Hashable] = [graph.nodes[row] for row in np.flatnonzero(codes < 0).tolist()]
        raise ValueError(f"{len(lacking):,} nodes have no type ({some(lacking)}). Give every node one.")
    if len(names) > _MOST_TYPES:
        raise ValueError(f"node_type has {len(names):,} values, and the limit is {_MOST_TYPES}. Pass it as a feature.")
    return dataclasses.replace(graph, node_types=NodeTypes(codes.astype(np.int32), tuple(names.tolist())))
